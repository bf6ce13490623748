"""Handles multi-word records, such as lines and blocks, which may hold the text of several boxes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np

from acopbench.metrics.region_cer import rules
from acopbench.model.rows import Rows
from acopbench.text.edit_distance import compute_editops
from acopbench.text.normalization import normalize_text, normalize_texts


def find_multiword_records(rows: Rows) -> list[int]:
    """The indices in `rows.word_texts` of the records that hold several words."""
    joined = "".join(rows.word_texts)
    if " " not in joined and joined.isprintable():
        return []
    return [word for word, text in enumerate(rows.word_texts) if len(text.split(maxsplit=1)) > 1]


def find_contained_boxes(
    records: Iterable[tuple[int, str, Sequence[int], Sequence[int]]], texts: Sequence[str]
) -> Iterator[tuple[int, list[int]]]:
    """Yields each record with the overlapped boxes whose words it contains, ignoring its linked boxes' words.

    Each of `records` is `(index, text, linked_boxes, other_overlapped_boxes)`.
    """

    @cache
    def count_words(*boxes: int) -> Counter[str]:
        return Counter(chain.from_iterable(texts[box].split() for box in boxes))

    def contains_box_words(words: dict[str, int], box: int) -> bool:
        box_words = count_words(box)
        matched_length = sum(
            (len(word) + 1) * min(words[word], box_words[word]) for word in box_words.keys() & words.keys()
        )
        return matched_length > min(rules.EVIDENCE_CHARACTERS, len(texts[box]))

    for record, text, linked, others in records:
        linked_words = count_words(*linked)
        counts = Counter(normalize_text(text).split())
        surplus = {word: count - linked_words[word] for word, count in counts.items() if count > linked_words[word]}
        if contained := [box for box in others if surplus and contains_box_words(surplus, box)]:
            yield record, contained


def mark_aligned_words(words: Sequence[str], texts: Sequence[str], selected: Collection[int]) -> list[bool]:
    """For each of `words`, whether most of it aligns with a text whose index is in `selected`.

    A word that is inserted between two texts belongs to neither.
    """
    words = normalize_texts(words)
    if not words or not texts:
        return [False] * len(words)
    is_selected = np.repeat([index in selected for index in range(len(texts))], [len(text) + 1 for text in texts])
    is_selected[np.cumsum([len(text) + 1 for text in texts]) - 1] = False  # the spaces between the texts
    prediction = " ".join(words)
    marked = np.zeros(len(prediction) + 1, np.intp)
    for kind, start, end, first, last in compute_editops(" ".join(texts), prediction).as_opcodes().as_list():
        if kind == "insert":
            marked[first:last] = is_selected[start - 1] and is_selected[start]
        elif kind != "delete":
            marked[first:last] = is_selected[start:end]
    lengths = np.array([len(word) for word in words])
    ends = np.cumsum(lengths + 1) - 1
    marked[ends] = 0
    return list(2 * np.add.reduceat(marked, ends - lengths) > lengths)
