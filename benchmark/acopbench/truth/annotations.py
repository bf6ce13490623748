"""Parses one page's annotations. Coordinates stay raw until the dataset's box format and units are known."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from acopbench.formats.annotations.shapes import compute_polygon_rect
from acopbench.model.page import Rects, Size
from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.truth.fields import BoxFieldRoles, PositionFields, find_coordinate_fields, find_fields, match_names
from acopbench.truth.flattening import CONTROL_NAME_FIELD, ValuesByField, flatten_boxes, format_cell, parse_cell
from acopbench.truth.options import DatasetOptions

UNSTATED, CORNERS, XYWH, POINTS = range(4)
_FORMAT_CODES = {None: UNSTATED, "corners": CORNERS, "xywh": XYWH, "points": POINTS}
_MAX_MAGNITUDE = 1e9
_CONVERSION_ERRORS = (TypeError, ValueError, LookupError, OverflowError)


@dataclass(frozen=True, slots=True)
class RawGeometry:
    numbers: Rects
    """Four raw coordinates per box; for a polygon, the corners of its bounding rectangle."""
    formats: NDArray[np.int8]
    """Each box's format (`CORNERS`, `XYWH`, `POINTS`) if its field names imply one, else `UNSTATED`."""
    rotations: NDArray[np.float64]
    polygons: dict[int, list[float]]
    """Vertices by box index: x, y, x, y, …"""
    lines: dict[int, Rects]


@dataclass(frozen=True, slots=True)
class RawAnnotations:
    ids: list[str]
    labels: list[tuple[str, ...]]
    texts: list[str]
    geometry: RawGeometry
    size: Size | None
    field_names: tuple[str, ...]
    """The names of all the fields that the boxes have."""
    fields: BoxFieldRoles


def read_annotations(value: Any, options: DatasetOptions) -> RawAnnotations:
    values = flatten_boxes(value, options)
    fields = find_fields(tuple(values), options)
    box_count = max(map(len, values.values()), default=0)
    if box_count and not fields.positions:
        field_list = ", ".join(map(str, values))
        message = f"no field contains the box coordinates. The fields are: {field_list}."
        raise create_validation_error("no-box-field", message, field_names=field_list)

    problems: list[Problem] = []

    def read_field(
        names: tuple[str, ...], convert: Callable[[Any], Any], expected: str, target_type: type | None = None
    ) -> list[Any]:
        cells = _coalesce_fields(values, names, box_count)
        return cells if set(map(type, cells)) == {target_type} else _convert_cells(cells, convert, expected, problems)

    ids = read_field(fields.id[:1], convert_to_text, "an id", str)
    labels = read_field(fields.label, _parse_labels, "a label or a list of labels")
    texts = read_field(fields.text, convert_to_text, "text", str)
    rotations = (
        read_field(fields.rotation, _parse_angle, "a rotation in degrees") if fields.rotation else [0.0] * box_count
    )
    numbers, formats = _parse_positions(values, fields.positions, box_count, problems)
    polygons = _parse_polygons(values, fields.positions)
    lines = (
        dict(enumerate(read_field(fields.lines, _parse_line_rects, "a list of [x1, y1, x2, y2] line boxes")))
        if fields.lines
        else {}
    )
    if problems:
        raise Refused(*problems)
    sizes = zip(*(values[name] for name in fields.page_size), strict=True) if len(fields.page_size) == 2 else ()
    size = next((size for pair in sizes if (size := parse_size(*pair))), None)
    geometry = RawGeometry(numbers, formats, np.where(formats == POINTS, 0.0, rotations), polygons, lines)
    return RawAnnotations(_deduplicate_ids(ids), labels, texts, geometry, size, tuple(values), fields)


def contains_boxes(value: Any, options: DatasetOptions) -> bool:
    if isinstance(value, str) and not value.lstrip("\ufeff \t\r\n").startswith(("[", "{")):
        return False
    try:
        return bool(find_fields(tuple(flatten_boxes(value, options)), options).positions)
    except Refused:
        return False


def is_label_studio_result(names: tuple[str, ...]) -> bool:
    return CONTROL_NAME_FIELD in names and "original_width" in names


def convert_to_text(value: Any) -> str:
    """Formats a number or date, joins a list with newlines, and returns "" for a missing value."""
    if isinstance(value, str):
        return str(value)
    value = value if isinstance(value, bytes) else parse_cell(value)
    if isinstance(value, list):
        return "\n".join(map(convert_to_text, value))
    if value is None or value != value:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(int(value) if value == int(value) else value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError


def parse_size(width: Any, height: Any) -> Size | None:
    """None if `width` or `height` is missing or zero."""
    if width in (None, "") or height in (None, "") or width != width or height != height:
        return None
    with suppress(*_CONVERSION_ERRORS):
        size = round(float(width)), round(float(height))
        if min(size) >= 0 and max(size) < _MAX_MAGNITUDE:
            return size if min(size) else None
    raise create_validation_error(
        "bad-size",
        f"{format_cell(width)} by {format_cell(height)} is not a valid page size. Give the width and height in pixels.",
    )


def _coalesce_fields(values: ValuesByField, names: tuple[str, ...], box_count: int) -> list[Any]:
    """The values of `names[0]`. A later field is a synonym, and fills the empty cells, if no box has both."""
    cells = values[names[0]] if names else [None] * box_count
    for name in names[1:]:
        pairs = list(zip(cells, values[name], strict=True))
        if not any(_is_nonempty(first) and _is_nonempty(other) for first, other in pairs):
            cells = [first if _is_nonempty(first) else other for first, other in pairs]
    return cells


def _is_nonempty(cell: Any) -> bool:
    return cell is not None and (not hasattr(cell, "__len__") or len(cell) > 0)


def _convert_cells(
    cells: list[Any], convert: Callable[[Any], Any], expected: str, problems: list[Problem]
) -> list[Any]:
    converted = []
    for number, cell in enumerate(cells, 1):
        try:
            converted.append(convert(cell))
        except _CONVERSION_ERRORS:
            problems.append(Problem("bad-box", f"box {number}: {format_cell(cell)} is not {expected}. Correct it."))
    return converted


def _parse_labels(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and value[:2] not in ('["', "[]"):
        return (label,) if (label := value.strip()) else ()
    value = parse_cell(value)
    if isinstance(value, Mapping):
        return _parse_labels(value[match_names(value, "labels label name")[0]])
    return tuple(
        filter(None, (convert_to_text(item).strip() for item in (value if isinstance(value, list) else [value])))
    )


def _parse_angle(value: Any) -> float:
    if not abs(angle := float(value or 0)) < _MAX_MAGNITUDE:
        raise ValueError
    return (angle + 180) % 360 - 180 if abs(angle) > 180 else angle


def _get_position_cells(values: ValuesByField, position: PositionFields) -> list[Any]:
    columns = [values[name] for name in position.names]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def _parse_positions(
    values: ValuesByField, positions: tuple[PositionFields, ...], box_count: int, problems: list[Problem]
) -> tuple[Rects, NDArray[np.int8]]:
    get_cells = partial(_get_position_cells, values)
    if not box_count:
        return np.empty((0, 4)), np.empty(0, np.int8)
    with suppress(*_CONVERSION_ERRORS):  # fast path: one field has four numbers for every box
        numbers = np.array(get_cells(positions[0]), dtype=float)
        if (
            numbers.shape == (box_count, 4)
            and positions[0].format != "points"
            and np.abs(numbers).max() < _MAX_MAGNITUDE
        ):
            return numbers, np.full(box_count, _FORMAT_CODES[positions[0].format], np.int8)

    def parse_first_position(candidate_cells: Any) -> tuple[float, ...]:
        for position, cell in zip(positions, candidate_cells if len(positions) > 1 else [candidate_cells], strict=True):
            if coordinates := _parse_position(cell, position.format):
                return coordinates
        raise ValueError

    candidate_cells = (
        get_cells(positions[0]) if len(positions) == 1 else list(zip(*map(get_cells, positions), strict=True))
    )
    parsed_positions = np.array(
        _convert_cells(candidate_cells, parse_first_position, "four numbers or a list of points", problems)
    ).reshape(-1, 5)
    return parsed_positions[:, :4], parsed_positions[:, 4].astype(np.int8)


def _parse_position(cell: Any, box_format: str | None) -> tuple[float, ...] | None:
    """Four coordinates and their format code, or None if the cell is empty."""
    numbers, box_format = _parse_coordinates(cell, box_format)
    if box_format == "points" and numbers:
        return *compute_polygon_rect(numbers[::2], numbers[1::2]), POINTS
    return (*numbers, _FORMAT_CODES[box_format]) if numbers else None


def _parse_coordinates(cell: Any, box_format: str | None) -> tuple[list[float], str | None]:
    """Four numbers or a polygon's coordinates, and their format. An empty cell gives `[], None`."""
    if isinstance(cell, str):
        cell = orjson.loads(cell) if "{" in cell else cell.translate(str.maketrans("[](),;", "      ")).split()
    cell = parse_cell(cell)
    if isinstance(cell, Mapping):
        if coordinate_fields := find_coordinate_fields(tuple(cell)):
            return _parse_coordinates([cell[name] for name in coordinate_fields[0].names], coordinate_fields[0].format)
        cell = [list(point) for point in zip(cell["x"], cell["y"], strict=True)]
    if cell is None or all(item is None for item in cell):
        return [], None
    if hasattr(cell[0], "__len__") and not isinstance(cell[0], str):
        points = [(item["x"], item["y"]) if isinstance(item, Mapping) else item for item in cell]
        cell, box_format = list(chain.from_iterable((x, y) for x, y in points)), "points"
    numbers = list(map(float, cell))
    if not all(abs(number) < _MAX_MAGNITUDE for number in numbers):
        raise ValueError
    if len(numbers) == 4 and box_format != "points":
        return numbers, box_format
    if len(numbers) < (4 if box_format == "points" else 8) or len(numbers) % 2:
        raise ValueError
    return numbers, "points"


def _parse_polygons(values: ValuesByField, positions: tuple[PositionFields, ...]) -> dict[int, list[float]]:
    """Each box's first polygon, whether or not the box also has a rectangle."""
    polygons: dict[int, list[float]] = {}
    for position in (position for position in positions if position.format in (None, "points")):
        for index, cell in enumerate(_get_position_cells(values, position)):
            if position.format or type(cell) is not list or len(cell) != 4 or not isinstance(cell[0], int | float):
                with suppress(Refused, *_CONVERSION_ERRORS):  # a malformed polygon beside a rectangle is ignored
                    numbers, box_format = _parse_coordinates(cell, position.format)
                    if box_format == "points":
                        polygons.setdefault(index, numbers)
    return polygons


def _parse_line_rects(value: Any) -> Rects:
    lines = list(map(parse_cell, parse_cell(value) or ()))
    rects = np.array(lines, dtype=float).reshape(len(lines), 4)
    if not ((np.abs(rects) < _MAX_MAGNITUDE).all() and (rects[:, :2] <= rects[:, 2:]).all()):
        raise ValueError
    return rects


def _deduplicate_ids(ids: list[str]) -> list[str]:
    """Appends `#N`, the box's 1-based position on its page, to each empty or duplicate id."""
    used_ids = set(ids)
    if len(used_ids) == len(ids) and "" not in used_ids:
        return ids
    unique_ids: dict[str, None] = {}
    for number, original_id in enumerate(ids, 1):
        unique_id = original_id
        if not original_id or original_id in unique_ids:
            unique_id = f"{original_id}#{number}"
            while unique_id in used_ids:
                unique_id += "#"
            used_ids.add(unique_id)
        unique_ids[unique_id] = None
    return list(unique_ids)
