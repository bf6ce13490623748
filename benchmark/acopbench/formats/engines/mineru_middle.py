"""MinerU's middle JSON: `pdf_info` in points up to release 3, and `pages` on a 0-1 grid from release 4."""

from typing import Any

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, parse_size
from acopbench.model.prediction import Block, BlockKind

_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("title", "doc_title", "paragraph_title"), "heading"),
    **dict.fromkeys(("equation", "interline_equation"), "equation"),
    **dict.fromkeys(("image", "image_body", "chart", "chart_body"), "image"),
    **dict.fromkeys(("table", "table_body"), "table"),
    "discarded": "discarded",
}
_CONTAINERS = ("list", "index", "image", "table", "chart", "code")
_INLINE_FORMULAS = ("inline_equation", "equation_inline")


def _is_middle(content: Content) -> bool:
    value = content.json
    return has_keys(value, "pdf_info") or (
        has_keys(value, "schema", "pages") and str(value["schema"]).endswith("middle")
    )


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    has_pdf_info = "pdf_info" in content.json
    pages = []
    for page in to_page_list(content.json["pdf_info" if has_pdf_info else "pages"]):
        if has_pdf_info:
            # In `para_blocks`, the end of a paragraph has been moved to the column or page where it begins.
            blocks = [*(page.get("preproc_blocks") or page["para_blocks"]), *(page.get("discarded_blocks") or ())]
            page_fields: dict[str, Any] = {"size": parse_size(*page["page_size"]), "unit": "point"}
        else:
            blocks, page_fields = page.get("blocks") or [], {"scale": "unit"}
        builder = BlockPageBuilder()
        for number, block in enumerate(blocks, 1):
            _add_block(builder, block, block.get("bbox"), f"block {number}", errors)
        pages.append(builder.build_page(index=int(page["page_idx"]), **page_fields))
    return pages


def _add_block(
    builder: BlockPageBuilder, block: JsonObject, box: Any, location: str, errors: ParseErrorCollector
) -> None:
    children = _get_children(block)
    is_list = block["type"] in ("list", "index")
    if children and (not is_list or all(child.get("bbox") for child in children)):
        for child in sorted(children, key=lambda child: child.get("index") or 0):
            is_body = child["type"].endswith("_body")
            _add_block(builder, child, child.get("bbox") or (box if is_body else None), location, errors)
        return
    kind = _KINDS.get(block["type"], "text")
    text = (
        "" if kind == "image" else builder.count_characters(_get_block_text(block))
    )  # an image's content describes it
    if box:
        builder.add_block(Block(kind, parse_box(box), text, str(block.get("image_path") or "")), location)
    else:
        builder.add_without_box(text, location, errors)


def _get_children(block: JsonObject) -> Any:
    return (block.get("blocks") or block.get("content") or ()) if block["type"] in _CONTAINERS else ()


def _get_block_text(block: JsonObject) -> str:
    if children := _get_children(block):
        return "\n".join(map(_get_block_text, children))
    if "lines" in block:
        return "\n".join(" ".join(_get_span_text(span).strip() for span in line["spans"]) for line in block["lines"])
    return _get_span_text(block)


def _get_span_text(span: JsonObject) -> str:
    """A table's span has `html`. In release 4, a text or a link holds a list of spans."""
    content = span.get("html") or span.get("content") or ""
    if not isinstance(content, str):
        return "".join(map(_get_span_text, content))
    return rf"\({' '.join(content.split())}\)" if content and span["type"] in _INLINE_FORMULAS else content


FORMAT = Format("mineru-middle", "MinerU's middle JSON", _is_middle, _read_pages)
