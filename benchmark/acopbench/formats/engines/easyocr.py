"""EasyOCR's lines: `[points, text, confidence]`, or objects. RapidOCR 1 and PaddleOCR 2 give the same lists."""

import re
from collections.abc import Mapping
from typing import Any

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector
from acopbench.formats.syntax import parse_json, parse_json_lines
from acopbench.formats.words import add_line

_OBJECT_PREFIX = '{"boxes":'
_CLI_OUTPUT = re.compile(rb'\s*\{[^{\n]{0,2000}"boxes": ?\[\[[^\n]*\}\s*$', re.MULTILINE)
"""The command line prints one object a line."""


def _is_line(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) in (2, 3) and hasattr(value[0], "__len__") and len(value[0]) == 4 and _has_text(value)
    return has_keys(value, "boxes", "text") or (isinstance(value, str) and value.startswith(_OBJECT_PREFIX))


def _has_text(line: Any) -> bool:
    return isinstance(get_first_item(line[1]), str) and not isinstance(line[0], str)


def _is_easyocr(content: Content) -> bool:
    if has_keys(content.json, "boxes", "text") or (content.syntax_error and _CLI_OUTPUT.match(content.data)):
        return True
    return isinstance(content.json, list) and any(
        _is_line(item) or _is_line(get_first_item(item)) for item in content.json[:3]
    )


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    value = parse_json_lines(content.data) if content.syntax_error else content.json
    value = value if isinstance(value, list) else [value]
    return [_parse_page(lines or ()) for lines in ([value] if any(map(_is_line, value[:3])) else to_page_list(value))]


def _parse_page(lines: Any) -> ParsedPage:
    builder = PageBuilder()
    for number, line in enumerate(lines, 1):
        line = parse_json(line.encode()) if isinstance(line, str) else line
        if isinstance(line, Mapping):
            box, text, confidence = line["boxes"], line["text"], line.get("confident")
        elif isinstance(line[1], list | tuple):
            box, (text, confidence) = line
        else:
            box, text, confidence = (*line, None)[:3]  # paragraphs have no confidence
        add_line(builder, (parse_box(box), text, f"line {number}", confidence))
    return builder.build_page()


FORMAT = Format("easyocr", "EasyOCR JSON", _is_easyocr, _read_pages)
