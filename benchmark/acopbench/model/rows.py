"""Groups a page's words into rows, in an order that is independent of the order of the file's records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from acopbench.model.page import Rects
from acopbench.model.prediction import Words

INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_BLANK = INVISIBLE + "".join(char for char in map(chr, range(0x3001)) if char.isspace())


@dataclass(frozen=True, slots=True)
class Rows:
    """Rows sorted by id. Non-empty words are concatenated: row `i` has those from `starts[i]` to `starts[i + 1]`."""

    ids: list[str]
    rects: Rects
    texts: list[str]
    starts: list[int]
    word_rows: NDArray[np.intp]
    word_rects: Rects
    word_texts: list[str]
    word_file_indices: NDArray[np.intp]
    """Each word's index in the file."""
    empty_word_rects: Rects
    in_order: bool
    """Whether the file's order of a row's words is their reading order."""

    def get_word_indices(self, row: int) -> range:
        return range(self.starts[row], self.starts[row + 1])

    def reorder_words(self, order: NDArray[np.intp]) -> Rows:
        """`order` moves words only within their rows."""
        reordered = replace(self, word_rects=self.word_rects[order], word_file_indices=self.word_file_indices[order])
        return reordered.replace_texts([self.word_texts[word] for word in order.tolist()])

    def replace_texts(self, word_texts: list[str]) -> Rows:
        return replace(self, word_texts=word_texts, texts=_join_row_texts(word_texts, self.starts))

    def sort_in_reading_order(self) -> Rows:
        """With each row's words in the file's order, if that is their reading order."""
        if not self.in_order:
            return self
        order = np.lexsort((self.word_file_indices, self.word_rows))
        return self if (np.diff(order) == 1).all() else self.reorder_words(order)


def group_into_rows(words: Words) -> Rows:
    """Within a row, words are sorted by x1, y1, x2, y2 and text."""
    text_mask = _compute_text_mask(words.texts)
    all_ids = sorted(sorted(dict.fromkeys(words.rows)), key=len)  # sorts decimal ids numerically
    numbers = compute_ranks(all_ids, words.rows)
    # Complex numbers sort by one part and then the other, and quickly if they are nearly in order.
    sort_keys = np.column_stack([numbers, words.rects[:, 0]]).astype(np.float64, order="C").view(np.complex128)[:, 0]
    order = sort_keys.argsort(kind="stable")
    if (sort_keys[order[1:]] == sort_keys[order[:-1]]).any():
        order = np.lexsort((compute_ranks(sorted(set(words.texts)), words.texts), *words.rects.T[::-1], numbers))
    order = order[text_mask[order]]

    numbers, rects = numbers[order], words.rects.take(order, axis=0)
    texts = list(map(words.texts.__getitem__, order.tolist()))
    is_row_start = np.diff(numbers, prepend=-1) != 0
    row_starts = np.flatnonzero(is_row_start)
    starts = [*row_starts.tolist(), len(texts)]
    return Rows(
        ids=[all_ids[number] for number in numbers[row_starts].tolist()],
        rects=np.hstack([np.minimum.reduceat(rects[:, :2], row_starts), np.maximum.reduceat(rects[:, 2:], row_starts)]),
        texts=_join_row_texts(texts, starts),
        starts=starts,
        word_rows=np.cumsum(is_row_start) - 1,
        word_rects=rects,
        word_texts=texts,
        word_file_indices=order,
        empty_word_rects=words.rects[~text_mask],
        in_order=words.in_order,
    )


def regroup_words(rows: Rows, words: list[int], row_ids: list[str]) -> Rows:
    """New rows from all the words of `rows`. `words` lists their indices in reading order, with an id for each."""
    empty_count = len(rows.empty_word_rects)
    rects = np.vstack([rows.word_rects[words], rows.empty_word_rects])
    texts = [rows.word_texts[word] for word in words] + [""] * empty_count
    return group_into_rows(
        Words(rects, row_ids + row_ids[:1] * empty_count, texts, rows.in_order)
    ).sort_in_reading_order()


def _join_row_texts(texts: list[str], starts: list[int]) -> list[str]:
    return [" ".join(texts[start:stop]) for start, stop in pairwise(starts)]


def has_text(text: str) -> bool:
    return bool(text.strip(_BLANK))


def _compute_text_mask(texts: Sequence[str]) -> NDArray[np.bool_]:
    joined = "".join(texts)
    blank = _BLANK if any(char in joined for char in INVISIBLE) else None
    stripped = list(map(str.strip, texts, repeat(blank)))
    return np.ones(len(texts), bool) if all(stripped) else np.array(list(map(bool, stripped)))


def compute_ranks(distinct: Iterable[str], values: Sequence[str]) -> NDArray[np.intp]:
    """The index in `distinct` of each of `values`."""
    return np.fromiter(map(dict(zip(distinct, count())).__getitem__, values), np.intp, len(values))
