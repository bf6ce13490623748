"""Surya's pages: `text_lines` from its earlier releases, or `blocks` of HTML from the later ones."""

import html
import re
from collections.abc import Mapping
from typing import Any

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import add_line
from acopbench.model.prediction import Block, BlockKind
from acopbench.text.table_cells import extract_html_text
from acopbench.text.unicode_math import convert_formula

_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("Picture", "Figure", "Diagram", "BlankPage"), "image"),
    **{"SectionHeader": "heading", "Equation": "equation", "Table": "table"},
}
_MATH = re.compile(r"<math\b[^<>]*>((?:(?!</?math\b).)*+)</math>", re.DOTALL)
_STYLE = re.compile(r"</?(?:b|i|u|del|mark|small|sub|sup)>")
_BREAK = re.compile(r"<br ?/?>")


def _unwrap_pages(value: Any) -> Any:
    """`results.json` has a list of pages under the name of each input file."""
    return next(iter(value.values())) if isinstance(value, Mapping) and len(value) == 1 else value


def _is_surya(content: Content) -> bool:
    page = get_first_item(_unwrap_pages(content.json))
    return has_keys(page, "image_bbox", "text_lines") or has_keys(page, "image_bbox", "blocks")


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    """`page` only counts the pages that were run, so it is not their index in the document."""
    return [
        (_parse_lines(page) if "text_lines" in page else _parse_blocks(page, errors)).build_page(
            size=parse_size(*page["image_bbox"][2:])
        )
        for page in to_page_list(_unwrap_pages(content.json))
    ]


def _parse_lines(page: JsonObject) -> PageBuilder:
    """A line is plain text with a few tags in it. Nothing is escaped, so any other `<` is printed."""
    builder = PageBuilder()
    for number, line in enumerate(page["text_lines"], 1):
        text = _MATH.sub(lambda math: convert_formula(math[1]), _BREAK.sub("\n", _STYLE.sub("", line["text"])))
        add_line(builder, (parse_box(line["polygon"]), text, f"line {number}", line.get("confidence")))
    return builder


def _parse_blocks(page: JsonObject, errors: ParseErrorCollector) -> PageBuilder:
    builder = BlockPageBuilder()
    for number, block in sorted(enumerate(page["blocks"], 1), key=lambda item: item[1].get("reading_order", 0)):
        kind, location = _KINDS.get(block["label"], "text"), f"block {number}"
        if block.get("error"):
            errors.add_error("engine-error", "Surya failed on it, so it has no text.", location, severity="warning")
        text = _replace_math_tags(
            builder.count_characters(block.get("html") or ""), "{}" if kind == "equation" else r"\({}\)"
        )
        text = text if kind == "table" else extract_html_text(text).strip()
        builder.add_block(Block(kind, parse_box(block["polygon"]), text), location, block.get("confidence"))
    return builder


def _replace_math_tags(source: str, template: str) -> str:
    return _MATH.sub(lambda math: template.format(html.escape(" ".join(html.unescape(math[1]).split()), False)), source)


FORMAT = Format("surya", "Surya JSON", _is_surya, _read_pages)
