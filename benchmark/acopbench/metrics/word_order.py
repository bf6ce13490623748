"""Infers the reading order of words when the prediction format does not specify it."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from acopbench.model import geometry
from acopbench.model.rows import Rows, regroup_words

_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066a-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")


def is_right_to_left(text: str) -> bool:
    return _RIGHT_TO_LEFT.search(text) is not None


def find_right_to_left_rows(rows: Rows) -> list[int]:
    if not is_right_to_left("".join(rows.texts)):
        return []
    return [row for row, text in enumerate(rows.texts) if is_right_to_left(text)]


def to_logical_order(words: list[int], texts: Sequence[str]) -> list[int]:
    """Converts `words` from visual to logical order. The base direction is that of the majority of letters."""
    text = "".join(texts[word] for word in words)
    is_rtl = 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(_LETTER.findall(text))

    def has_opposite_direction(word: int) -> bool:
        return _LETTER.search(texts[word]) is not None and is_right_to_left(texts[word]) != is_rtl

    runs = groupby(words[::-1] if is_rtl else words, has_opposite_direction)
    return [word for is_opposite, run in runs for word in list(run)[:: -1 if is_opposite else 1]]


def find_vertical_rows(rows: Rows) -> set[int]:
    """The indices of the rows whose aspect ratio and text length indicate one vertical line of text."""
    width, height = (rows.rects[:, 2:] - rows.rects[:, :2]).T
    tall_rows = np.flatnonzero(height > 2 * width).tolist()
    return {row for row in tall_rows if 3 < len(rows.texts[row]) < 6 * height[row] / max(width[row], 1e-9)}


def regroup_by_file_order(rows: Rows) -> Rows:
    """Regroups words in file order. A word joins the previous word's row if they share a row or it follows inline."""
    order = np.argsort(rows.word_file_indices)
    rects, texts = rows.word_rects[order], [rows.word_texts[word] for word in order.tolist()]
    before, after = rects[:-1], rects[1:]
    rightward = after[:, 0] + after[:, 2] > before[:, 0] + before[:, 2]
    is_rtl = np.array(list(map(is_right_to_left, texts)))
    is_forward = np.where(is_rtl[:-1] & is_rtl[1:], ~rightward, rightward)
    is_same_row = np.diff(rows.word_rows[order]) == 0
    is_level = np.where(
        geometry.are_aligned(before, after, 0),
        geometry.are_aligned(before, after, 1),
        geometry.are_level(before, after),
    )
    row_numbers = np.cumsum([0, *~(is_same_row | (is_level & is_forward))])
    return regroup_words(rows, order.tolist(), list(map(str, row_numbers.tolist())))
