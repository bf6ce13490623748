"""Accessors for fields and boxes in engine JSON. `convert_structure_errors` reports the exceptions they raise."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from acopbench.formats.annotations.shapes import compute_polygon_rect
from acopbench.formats.parsed import check_page_count, format_value
from acopbench.model.page import Rect
from acopbench.model.problems import Refused, create_validation_error

JsonObject = Mapping[str, Any]


def get_field(record: JsonObject, name: str) -> Any:
    """Looks up `name` in camel case (REST APIs) or snake case (client libraries). None if it is missing."""
    return record.get(name) or record.get(_to_snake_case(name))


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, Mapping) and all(key in value for key in keys)


def get_first_item(value: Any) -> Any:
    """Returns the first item of a non-empty list, and any other `value` unchanged."""
    return value[0] if isinstance(value, list | tuple) and value else value


def to_page_list(value: Any) -> list[Any]:
    """Converts a single page or a sequence of pages to a list, and checks its length."""
    pages = list(value) if isinstance(value, list | tuple) else [value]
    check_page_count(len(pages))
    return pages


def parse_box(box: Any) -> Rect:
    """Parses x1, y1, x2, y2, or a polygon: flat numbers, pairs, or objects with `x` and `y`, which may omit a 0."""
    if isinstance(box, str | Mapping):
        raise ValueError(f"{format_value(box)} is not a box")
    if isinstance(box[0], Mapping):
        return compute_polygon_rect(
            [float(point.get("x", 0)) for point in box], [float(point.get("y", 0)) for point in box]
        )
    if hasattr(box[0], "__len__") and not isinstance(box[0], str):
        return compute_polygon_rect([float(x) for x, _ in box], [float(y) for _, y in box])
    numbers = list(map(float, box))
    if len(numbers) > 4:
        return compute_polygon_rect(numbers[::2], numbers[1::2])
    x1, y1, x2, y2 = numbers
    return x1, y1, x2, y2


def create_engine_error(cause: Any) -> Refused:
    cause = cause.get("message", cause) if isinstance(cause, Mapping) else cause
    return create_validation_error(
        "engine-error", f"the file contains an error instead of text: {format_value(cause)}. Run the engine again."
    )


@cache
def _to_snake_case(name: str) -> str:
    return re.sub("([A-Z])", r"_\1", name).lower()
