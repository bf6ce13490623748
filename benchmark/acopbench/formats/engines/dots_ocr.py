"""dots.ocr's layout JSON: blocks with a `category`, Markdown text, and a `bbox` in pixels."""

from acopbench.formats.block_list import (
    BlockPageBuilder,
    check_text_key,
    is_block_list,
    parse_block_rect,
    parse_block_text,
)
from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector
from acopbench.model.prediction import Block, BlockKind

_KINDS: dict[str, BlockKind] = {
    "title": "heading",
    "section-header": "heading",
    "formula": "equation",
    "table": "table",
    "picture": "image",
}
"""Captions, footnotes, list items, page headers and page footers are text."""


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    builder = BlockPageBuilder()
    for number, record in enumerate(content.json, 1):
        location = f"block {number}"
        if rect := parse_block_rect(record, location, errors):
            category = str(record.get("category")).lower()
            kind = _KINDS.get(category, "text")
            if kind != "image":
                check_text_key(record, ["text"], location, errors)
            text = builder.count_characters(parse_block_text(record.get("text"), location, errors))
            if kind not in ("equation", "table"):
                text = builder.strip_markdown(text, bullets=category == "list-item")
            builder.add_block(Block(kind, rect, text), location)
    return [builder.build_page()]


FORMAT = Format("dots-ocr", "dots.ocr JSON", lambda content: is_block_list(content, "category"), _read_pages)
