"""Text with boxes as chat models write it in JSON: Qwen's `bbox_2d`, and Gemini's `box_2d`, which has y first."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from acopbench.formats.block_list import check_text_key, parse_block_text
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import has_keys, parse_box
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector
from acopbench.formats.syntax import parse_json
from acopbench.formats.words import add_line

_TEXT_KEYS = ("text_content", "text", "content", "transcription")
_FENCE = re.compile(rb"```(?:json)?\s*([\[{].*?)(?:^\s*```|```\s*\Z|\Z)", re.DOTALL | re.MULTILINE)
_MAX_OFF_GRID_FRACTION = 0.1


def _unwrap_records(value: Any) -> list[Any]:
    """A response schema often makes the list the only field of an object."""
    if isinstance(value, Mapping) and len(value) == 1:
        value = next(iter(value.values()))
    return value if isinstance(value, list) else [value]


def _find_fenced_json(content: Content, key: str) -> list[bytes]:
    """Returns the fenced JSON blocks that contain `key`, from a response that also has prose."""
    quoted = f'"{key}"'.encode()
    if content.json is not None or content.table or content.root is not None or quoted not in content.data:
        return []
    return [fence[1] for fence in _FENCE.finditer(content.data) if quoted in fence[1]]


def _has_key(key: str, content: Content) -> bool:
    return any(has_keys(record, key) for record in _unwrap_records(content.json)[:20]) or bool(
        _find_fenced_json(content, key)
    )


def _build_draft(content: Content, key: str, corners: tuple[int, ...], errors: ParseErrorCollector) -> PageBuilder:
    values = [parse_json(fence) for fence in _find_fenced_json(content, key)] or [content.json]
    records = [record for value in values for record in _unwrap_records(value)]
    # `label` is the text only where there is no other: beside one, it names the kind of block.
    text_keys = [name for name in _TEXT_KEYS if any(name in record for record in records)] or ["label"]
    builder = PageBuilder()
    for number, record in enumerate(records, 1):
        location = f"box {number}"
        check_text_key(record, _TEXT_KEYS, location, errors)
        text = parse_block_text(
            next((record[name] for name in text_keys if record.get(name) not in (None, "")), ""), location, errors
        )
        box = parse_box(record[key])
        add_line(builder, (parse_box([box[corner] for corner in corners]), text, location, record.get("confidence")))
    return builder


def _read_qwen(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    """Qwen3-VL writes on a 0-1000 grid, and Qwen2.5-VL in pixels. Many boxes past 1000 can only be pixels."""
    builder = _build_draft(content, "bbox_2d", (0, 1, 2, 3), errors)
    in_pixels = sum(max(rect) > 1000 for rect in builder.rects) > _MAX_OFF_GRID_FRACTION * len(builder.rects)
    return [builder.build_page(scale="pixels" if in_pixels else "1000")]


def _read_gemini(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    return [_build_draft(content, "box_2d", (1, 0, 3, 2), errors).build_page(scale="1000")]


QWEN = Format("qwen", "Qwen's JSON with bbox_2d", partial(_has_key, "bbox_2d"), _read_qwen)
GEMINI = Format("gemini", "Gemini's JSON with box_2d", partial(_has_key, "box_2d"), _read_gemini)
