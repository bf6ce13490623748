"""MinerU-style content lists: blocks with a `type`, and a `bbox` on a 0-1000 grid."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from acopbench.formats.block_list import (
    BlockPageBuilder,
    check_text_key,
    distribute_paragraph,
    is_block_list,
    parse_block_rect,
    parse_block_text,
)
from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, check_page_count, format_value
from acopbench.model.prediction import Block, BlockKind

_KINDS: dict[str, BlockKind] = {
    "heading": "heading",
    "title": "heading",
    "equation": "equation",
    "interline_equation": "equation",
    "table": "table",
    "image": "image",
    "chart": "image",
    "discarded": "discarded",
}
"""Every other type (`list`, `code`, `header`, `footer`, `page_number`…) is text."""
_NON_PARAGRAPH_TYPES = ("header", "footer", "page_number", "aside_text", "page_footnote", "code")
_TEXT_KEYS = ("table_body", "code_body", "list_items", "text")
_CAPTION_KEYS = [
    f"{kind}_{part}" for kind in ("image", "img", "table", "chart", "code") for part in ("caption", "footnote")
]


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    records = content.json
    drafts: defaultdict[int, BlockPageBuilder] = defaultdict(BlockPageBuilder)
    # Up to release 3, a paragraph that continues in the next column or page has all of its text in its first block.
    paragraphs: list[list[tuple[int, int]]] = []
    for number, record in enumerate(records, 1):
        location = f"block {number}"
        index = str(record.get("page_idx") or 0).removesuffix(".0")
        if not index.isdecimal() or len(index) > 9:
            errors.add_error(
                "bad-page", f"its page_idx is {format_value(record['page_idx'])}. Number the pages from 0.", location
            )
        elif rect := parse_block_rect(record, location, errors):
            builder = drafts[int(index)]
            check_page_count(len(drafts))
            kind = _get_kind(record)
            if kind != "image":
                check_text_key(record, (*_TEXT_KEYS, "content"), location, errors)
            text = builder.count_characters(parse_block_text(_get_content(record, kind), location, errors))
            if kind not in ("equation", "table") and record.get("type") != "code":
                text = builder.strip_markdown(text)
            graph, svg = (
                _get_extraction(record, "graph_extraction", "data"),
                _get_extraction(record, "drawing_extraction", "svg"),
            )
            graph, svg = dict(graph) if isinstance(graph, Mapping) else None, svg if isinstance(svg, str) else ""
            builder.add_block(Block(kind, rect, text, str(record.get("img_path") or ""), graph, svg), location)
            if kind == "text" and str(record.get("type")).lower() not in _NON_PARAGRAPH_TYPES:
                if text.strip() or not paragraphs or not 0 <= int(index) - paragraphs[-1][-1][0] <= 1:
                    paragraphs.append([])
                paragraphs[-1].append((int(index), len(builder.blocks) - 1))
    for parts in paragraphs:
        page, first_block = parts[0]
        if len(parts) > 1 and drafts[page].blocks[first_block].text.strip():
            if len(on_first_page := [block for page_index, block in parts if page_index == page]) > 1:
                drafts[page].distribute_text(on_first_page)
            distribute_paragraph([(drafts[page_index], block) for page_index, block in parts])
    if any(record.get(key) for record in records for key in _CAPTION_KEYS):
        message = "captions and footnotes with no bbox of their own are not scored. To score one, make it a text block."
        errors.add_error("caption-without-box", message, severity="warning")
    return [builder.build_page(scale="1000", index=index) for index, builder in sorted(drafts.items())]


def _get_kind(record: Mapping[str, Any]) -> BlockKind:
    kind = _KINDS.get(str(record.get("type")).lower(), "text")
    return "heading" if kind == "text" and record.get("text_level") not in (None, 0, "0", "") else kind


def _get_content(record: Mapping[str, Any], kind: BlockKind) -> Any:
    # An image's `content` is a description of it, not printed text.
    keys = _TEXT_KEYS if kind == "image" else (*_TEXT_KEYS, "content")
    return next((record[key] for key in keys if record.get(key) not in (None, "", [])), None)


def _get_extraction(record: Mapping[str, Any], key: str, part: str) -> Any:
    result = record.get(key)
    return result.get(part) if isinstance(result, Mapping) and result.get("status") == "success" else None


FORMAT = Format(
    "mineru", "a MinerU-style block list", lambda content: is_block_list(content, "type", "page_idx"), _read_pages
)
