"""A DoclingDocument: its texts, tables and pictures, page by page."""

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import Extent, ParsedPage, ParseErrorCollector, check_page_count, parse_size
from acopbench.model.page import Rect
from acopbench.model.prediction import Block, BlockKind

_DoclingItem = Mapping[str, Any]
_KINDS: dict[str, BlockKind] = {"title": "heading", "section_header": "heading", "formula": "equation"}
_UNPRINTED_LAYERS = ("invisible", "notes")
_MAX_NESTING_DEPTH = 50
_MAX_TABLE_CELLS = 1_000_000


def _is_docling(content: Content) -> bool:
    value = content.json
    return isinstance(value, Mapping) and (
        value.get("schema_name") == "DoclingDocument" or {"body", "texts"} <= set(value)
    )


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    document = content.json
    check_page_count(len(document["pages"]))
    sizes = {
        int(number): parse_size(page["size"]["width"], page["size"]["height"])
        for number, page in document["pages"].items()
    }
    drafts = {number: BlockPageBuilder() for number in sorted(sizes)}
    parents = {
        item.get("self_ref"): _get_reference(item.get("parent"))
        for key in ("texts", "groups")
        for item in document.get(key, ())
    }
    filled = _find_filled_tables_and_cells(document.get("tables", ()))
    for key, number, item in _sort_items(document):
        if item.get("content_layer") in _UNPRINTED_LAYERS or (key == "texts" and _is_cell(item, parents, filled)):
            continue
        location, sources = f"{key}/{number}", item.get("prov") or ()
        if not sources and (item.get("text") or item.get("orig")):
            errors.add_error(
                "no-boxes", "it has no prov, and this metric needs boxes. Convert a scan or a PDF.", location
            )
        for source, (kind, text) in zip(sources, _get_box_contents(key, item, sources), strict=False):
            if (page := int(source["page_no"])) not in sizes:
                raise KeyError(f"the size of page {page}")
            builder = drafts[page]
            builder.add_block(
                Block(kind, _parse_rect(source["bbox"], sizes[page]), builder.count_characters(text)), location
            )
    return [
        builder.build_page(size=sizes[number], unit="point", index=number - 1) for number, builder in drafts.items()
    ]


def _sort_items(document: _DoclingItem) -> list[tuple[str, int, _DoclingItem]]:
    """Returns (list name, index, item) in the order of the tree under `body`. Items outside the tree come last."""
    items = {
        f"#/{key}/{number}": (key, number, item)
        for key in ("texts", "tables", "pictures", "groups")
        for number, item in enumerate(document.get(key, ()))
    }
    ordered, stack = [], list(reversed((document.get("body") or {}).get("children", ())))
    while stack:
        if entry := items.pop(_get_reference(stack.pop()) or "", None):
            ordered.append(entry)
            stack += reversed(entry[2].get("children", ()))
    return [entry for entry in (*ordered, *items.values()) if entry[0] != "groups"]


def _get_reference(link: _DoclingItem | None) -> str | None:
    return link.get("$ref") or link.get("cref") if link else None


def _find_filled_tables_and_cells(tables: Sequence[_DoclingItem]) -> dict[str | None, bool]:
    """Whether each table has text in its cells, and whether each cell that refers to a group has that group's text."""
    filled: dict[str | None, bool] = {}
    for number, table in enumerate(tables):
        cells = table["data"]["table_cells"]
        filled[f"#/tables/{number}"] = any(cell["text"].strip() for cell in cells)
        filled |= {_get_reference(cell["ref"]): bool(cell["text"].strip()) for cell in cells if cell.get("ref")}
    return filled


def _is_cell(item: _DoclingItem, parents: Mapping[Any, Any], filled: Mapping[str | None, bool]) -> bool:
    """Whether this text repeats a table's cell. If the table's cells are empty, its texts are read instead."""
    if item.get("label") in ("caption", "footnote"):
        return False
    reference = item.get("self_ref")
    for _ in range(_MAX_NESTING_DEPTH):
        reference = parents.get(reference)
        if not reference or reference in filled:
            return bool(reference) and filled[reference]
    return False


def _get_box_contents(key: str, item: _DoclingItem, sources: Sequence[_DoclingItem]) -> list[tuple[BlockKind, str]]:
    """Returns (kind, text) for each of the item's boxes."""
    if key == "pictures":
        return [("image", "")] * len(sources)
    if key == "tables":
        return [("table", _build_table_html(item["data"]["table_cells"]))]
    original, marker = item.get("orig") or "", item.get("marker")
    if "text" not in item and "orig" not in item:
        raise KeyError("text")
    segments = _split_paragraph(item.get("text") or original, [source["charspan"] for source in sources])
    if marker and original.startswith(marker) and not segments[0].startswith(marker):
        segments[0] = f"{marker} {segments[0]}"
    return [(_KINDS.get(item["label"], "text"), segment) for segment in segments]


def _split_paragraph(text: str, spans: Sequence[Sequence[int]]) -> list[str]:
    """Splits the `text` of a paragraph that spans columns or pages.

    Docling counts a span as if it had joined the parts with a space, also where it kept a hyphen or dropped it.
    """
    segments, position = [], 0
    for previous, (start, _) in pairwise(spans):
        hyphen = ""
        if start != previous[1] and start > 2 and not text[start - 1 : start].isspace():
            start, hyphen = (start - 1, "") if text[start - 2 : start - 1] == "-" else (start - 2, "-")
        start = max(start, position)
        segments.append(text[position:start].strip() + hyphen)
        position = start
    return [*segments, text[position:].strip()]


def _build_table_html(cells: Sequence[_DoclingItem]) -> str:
    starts = {(cell["start_row_offset_idx"], cell["start_col_offset_idx"]): cell for cell in cells}
    height = max((cell["end_row_offset_idx"] for cell in cells), default=0)
    width = max((cell["end_col_offset_idx"] for cell in cells), default=0)
    if max(height, 1) * max(width, 1) > _MAX_TABLE_CELLS:
        raise ValueError(f"a table has {height} × {width} cells")
    span_ends: defaultdict[int, int] = defaultdict(int)  # for each column, the row in which a cell above it ends
    parts = ["<table>"]
    for row in range(height):
        parts.append("<tr>")
        column = 0
        while column < width:
            step = 1
            if cell := starts.get((row, column)):
                step, end = max(cell["end_col_offset_idx"] - column, 1), cell["end_row_offset_idx"]
                span_ends.update(dict.fromkeys(range(column, column + step), int(end)))
                spans = "".join(f' {name}="{n}"' for name, n in (("rowspan", end - row), ("colspan", step)) if n > 1)
                parts.append(f"<td{spans}>{html.escape(cell['text'], quote=False)}</td>")
            elif span_ends[column] <= row:
                parts.append("<td></td>")
            column += step
        parts.append("</tr>")
    return "".join([*parts, "</table>"])


def _parse_rect(box: _DoclingItem, size: Extent | None) -> Rect:
    top, bottom = float(box["t"]), float(box["b"])
    if box.get("coord_origin") == "BOTTOMLEFT":
        if size is None:
            raise KeyError("the page's size")
        top, bottom = size[1] - top, size[1] - bottom
    return float(box["l"]), min(top, bottom), float(box["r"]), max(top, bottom)


FORMAT = Format("docling", "Docling JSON", _is_docling, _read_pages)
