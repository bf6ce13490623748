"""Mistral OCR's response: pages of Markdown, with boxes if it has `blocks`."""

import re
from collections.abc import Mapping
from typing import Any

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.engines.plain_text import parse_text_page
from acopbench.formats.json_fields import JsonObject, get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, parse_size
from acopbench.model.prediction import BlockKind

_KINDS: dict[str, BlockKind] = {"title": "heading", "equation": "equation", "table": "table", "image": "image"}
_CORNERS = ("top_left_x", "top_left_y", "bottom_right_x", "bottom_right_y")
_TABLE_LINK = re.compile(r"\[([\w.-]{1,40})\]\(\1\)")


def _unwrap_pages(value: Any) -> Any:
    return value["pages"] if has_keys(value, "pages") else value


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    pages = []
    for page in to_page_list(_unwrap_pages(content.json)):
        tables = {table["id"]: table["content"] for table in page.get("tables") or ()}
        parsed = _parse_block_page(page, tables) if page.get("blocks") else _parse_text_page(page, tables)
        parsed.index = int(page["index"])
        pages.append(parsed)
    return pages


def _parse_text_page(page: JsonObject, tables: dict[str, str]) -> ParsedPage:
    """On request, the header and the footer are moved out of the Markdown."""
    parts = page.get("header") or "", _inline_tables(page["markdown"], tables), page.get("footer") or ""
    text = "\n\n".join(parts)
    # A page with no text has no blocks either, and must not turn a run with boxes into a text-only run.
    return parse_text_page(text, ".md") if text.strip() else ParsedPage()


def _parse_block_page(page: JsonObject, tables: dict[str, str]) -> ParsedPage:
    builder = BlockPageBuilder()
    for number, block in enumerate(page["blocks"], 1):
        text = tables.pop(block.get("table_id"), None) or _inline_tables(block["content"], tables)
        confidence = (block.get("confidence_scores") or {}).get("average_content_confidence_score")
        rect = parse_box([block[corner] for corner in _CORNERS])
        builder.add_markdown(_KINDS.get(block.get("type"), "text"), rect, text, f"block {number}", confidence)
    size: Mapping[str, Any] = page.get("dimensions") or {}
    return builder.build_page(size=parse_size(size.get("width"), size.get("height")))


def _inline_tables(markdown: str, tables: dict[str, str]) -> str:
    """With `table_format`, the Markdown has a link such as `[tbl-0.html](tbl-0.html)` where each table was."""
    return _TABLE_LINK.sub(lambda link: tables.pop(link[1], link[0]), markdown)


def _is_mistral(content: Content) -> bool:
    return has_keys(get_first_item(_unwrap_pages(content.json)), "index", "markdown")


FORMAT = Format("mistral", "Mistral OCR JSON", _is_mistral, _read_pages)
