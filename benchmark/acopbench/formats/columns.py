"""Column names of a word table, and parsing of locale-formatted coordinates."""

import contextlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from acopbench.formats.parsed import MAX_PROBLEMS_PER_KIND, ParseErrorCollector, SourceLocation, format_value
from acopbench.model.page import Rects
from acopbench.model.problems import create_validation_error

EXPECTED_HEADER = "x1,y1,x2,y2,group_row,text"
CORNER_HEADERS = ("x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "minx miny maxx maxy", "left top right bottom")
SIZE_HEADERS = [
    f"{origin} {size}"
    for origin in ("left top", "x y", "xmin ymin", "x0 y0", "x1 y1")
    for size in ("width height", "w h")
]
QUAD_HEADERS = ("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3")
"""Four points, whose first two are not opposite corners."""
_TEXT_KEYS = ("text", "transcription", "word")
_CONFIDENCE_KEYS = ("confidence", "conf", "score")
_MAX_THOUSANDS = 30
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_WITH_DECIMALS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(?!\1)[.,]\d+")
_GROUP_SPACE = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_INTEGER_WITH_ZERO_FRACTION = re.compile(r"(-?\d+)[.,]0+")


@dataclass(frozen=True, slots=True)
class WordColumns:
    """The column index of each field of a word."""

    box: tuple[int, ...]
    has_size: bool
    """Whether the last two of `box` are a width and a height."""
    text: int
    row: int | None
    confidence: int | None


def normalize_column_name(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)[:100]).casefold()


def find_columns(keys: Sequence[str]) -> WordColumns | None:
    """Returns None unless `keys` include box columns and a text column."""
    text = next((key for key in _TEXT_KEYS if key in keys), None)
    if text and any(set(names.split()) <= set(keys) for names in QUAD_HEADERS):
        message = "the boxes are four points each. Write the rectangle around them, with the columns"
        raise create_validation_error("bad-header", f"{message} {EXPECTED_HEADER}.")
    for names in (*CORNER_HEADERS, *SIZE_HEADERS) if text else ():
        if all(name in keys for name in names.split()):
            row = keys.index("grouprow") if "grouprow" in keys else None
            confidence = next((keys.index(key) for key in _CONFIDENCE_KEYS if key in keys), None)
            return WordColumns(
                tuple(map(keys.index, names.split())), names in SIZE_HEADERS, keys.index(text), row, confidence
            )
    return None


def find_missing_columns(keys: Sequence[str]) -> list[str]:
    """Returns the smallest set of column names that would make `keys` a valid header."""
    boxes = ([name for name in names.split() if name not in keys] for names in (*CORNER_HEADERS, *SIZE_HEADERS))
    return min(boxes, key=len) + ([] if any(key in keys for key in _TEXT_KEYS) else ["text"])


def normalize_row_ids(cells: Sequence[str]) -> Sequence[str]:
    """Returns each cell's row id. ` 7`, `7` and `7.0` are the same id."""
    if "".join(cells).isalnum():
        return cells
    ids = {
        cell: match[1] if (match := _INTEGER_WITH_ZERO_FRACTION.fullmatch(cell.strip())) else cell.strip()
        for cell in set(cells)
    }
    return [ids[cell] for cell in cells]


def read_rects(
    cells: Sequence[Sequence[Any]],
    names: Sequence[str],
    has_size: bool,
    get_locations: Callable[[], Sequence[SourceLocation]],
    errors: ParseErrorCollector,
) -> Rects:
    """Parses four columns as corners. A record with an invalid cell is reported and gets an empty box at the origin."""
    numbers = _parse_numbers(cells)
    is_finite = np.isfinite(numbers)
    if not is_finite.all():
        locations = get_locations()
        for count, (record, side) in enumerate(np.argwhere(~is_finite.T).tolist()):
            value = format_value(cells[side][record]) if count < MAX_PROBLEMS_PER_KIND else ""
            errors.add_error(
                "bad-coordinate", f"{value} is not a number. Write a coordinate.", locations[record], names[side]
            )
        numbers[:, ~is_finite.all(axis=0)] = 0
    elif ambiguous_cell := _find_ambiguous_cell(cells, numbers):
        side, record = ambiguous_cell
        message = (
            f"in {format_value(cells[side][record])} the mark may separate thousands or decimals. "
            "Save the numbers without a thousands separator."
        )
        errors.add_error("ambiguous-number", message, get_locations()[record], names[side])
        numbers[:] = 0
    if has_size:
        with np.errstate(over="ignore"):
            numbers[2:] += numbers[:2]
    return np.ascontiguousarray(numbers.T)


def may_have_thousands(numbers: Rects) -> bool:
    """Whether `numbers` could come from parsing a thousands separator as a decimal point, as in 1.100 and 950."""
    return bool(
        numbers.size
        and numbers.max() < 1000
        and (numbers[numbers % 1 != 0] < _MAX_THOUSANDS).all()
        and (numbers < _MAX_THOUSANDS).any()
    )


def _parse_numbers(cells: Sequence[Sequence[Any]]) -> Rects:
    """Returns NaN for a non-numeric cell."""
    if isinstance(cells[0], np.ndarray):
        return np.array(cells)
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return np.fromiter(map(float, chain(*cells)), np.float64, 4 * len(cells[0])).reshape(4, -1)
    return np.array([list(map(_parse_number, column)) for column in cells])


def _parse_number(cell: Any) -> float:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if not isinstance(cell, str):
            return float(cell)
        cell = _GROUP_SPACE.sub("", cell.strip()).replace("\u2212", "-")
        if grouped := _GROUPED_WITH_DECIMALS.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        return float(cell.replace(",", "."))
    return math.nan


def _find_ambiguous_cell(cells: Sequence[Sequence[Any]], numbers: Rects) -> tuple[int, int] | None:
    """Returns (column, record) of the first cell like `1,234`, if every other cell is an integer below 1000."""
    if not may_have_thousands(numbers):
        return None
    grouped_cells = []
    for side, column in enumerate(cells):
        for record, cell in enumerate(column):
            if isinstance(cell, str) and ("," in cell or "." in cell):
                if not _GROUPED.fullmatch(cell.strip()) or numbers[side, record] >= _MAX_THOUSANDS:
                    return None
                grouped_cells.append((record, side))
    return min(grouped_cells)[::-1] if grouped_cells else None
