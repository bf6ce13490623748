"""The order of a prediction's rows: by id where the ids state an order, otherwise by position in the file."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from acopbench.model import geometry
from acopbench.model.page import Rects
from acopbench.model.prediction import Words
from acopbench.model.rows import Rows

_DIGITS = re.compile(r"(\d+)")
_MAX_COUNTER_STEP = 20
"""A numeric field is a counter if its range is at most this many times the row count."""
_COUNTER_DIGITS = 18

NaturalKey = list[str | tuple[int, str]]
"""Alternating text and numbers, from text to text. A number is its length and its digits, so it has no size limit."""


def sort_rows(rows: Rows, words: Words) -> list[int]:
    """The indices of `rows`, which were gathered from `words`, in reading order.

    Ids that are numbers or counters are always sorted naturally. Other ids may be hashes or names, so their natural
    order is used only if it follows the page's layout better than the file's order does.
    """
    indices = range(len(rows.ids))
    file_order: list[int] = np.argsort(np.minimum.reduceat(rows.word_file_indices, rows.starts[:-1])).tolist()
    has_generated_ids = not words.numbered_rows and "".join(words.rows).isdecimal()
    if words.in_order or has_generated_ids:
        return file_order
    if "".join(rows.ids).isdecimal():
        numbers = list(map(_parse_number, rows.ids))
        return sorted(indices, key=numbers.__getitem__)
    keys = list(map(_parse_natural_key, rows.ids))
    id_order = sorted(indices, key=keys.__getitem__)  # `rows.ids` is sorted, which breaks ties such as `1` and `01`
    if id_order == file_order or _are_counters(keys):
        return id_order
    return min(file_order, id_order, key=lambda order: _count_layout_breaks(rows.rects[order]))


def _parse_natural_key(row_id: str) -> NaturalKey:
    parts = _DIGITS.split(row_id)
    return [_parse_number(part) if index % 2 else part for index, part in enumerate(parts)]


def _parse_number(digits: str) -> tuple[int, str]:
    if not digits.isascii():
        digits = "".join(str(unicodedata.decimal(digit)) for digit in digits)
    digits = digits.lstrip("0")
    return len(digits), digits


def _are_counters(keys: Sequence[NaturalKey]) -> bool:
    """Whether the ids differ only in dense numeric fields. An id may omit trailing fields, as `2` does in `2.1`."""
    for field in zip_longest(*(key if key[-1] else key[:-1] for key in keys)):
        values = set(field) - {None}
        numbers = [value[1] for value in values if isinstance(value, tuple)]
        if len(values) == 1:
            continue
        if not numbers or len({number[:-_COUNTER_DIGITS] for number in numbers}) > 1:
            return False
        counters = [int(number[-_COUNTER_DIGITS:] or 0) for number in numbers]
        if max(counters) - min(counters) > _MAX_COUNTER_STEP * len(keys):
            return False
    return True


def _count_layout_breaks(rects: Rects) -> int:
    """The number of rows that neither continue the previous row's line nor start the line below it."""
    previous, current = rects[:-1], rects[1:]
    max_gap = np.minimum(previous[:, 3] - previous[:, 1], current[:, 3] - current[:, 1])
    is_same_line = geometry.are_aligned(previous, current, 1)
    continues_line = is_same_line & (abs(current[:, 0] - previous[:, 2]) <= max_gap)
    is_below = ~is_same_line & (current[:, 1] > previous[:, 1]) & (current[:, 1] - previous[:, 3] <= max_gap)
    starts_next_line = is_below & (current[:, 0] < previous[:, 2])
    return int(np.count_nonzero(~(continues_line | starts_next_line)))
