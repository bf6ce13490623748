"""docTR's `export()` of a document or a page. Coordinates run from 0 to 1."""

from typing import Any

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import WordFragment, add_line

_DESKEW_ADVICE = "Run docTR on the scan itself, with straighten_pages=False or preserve_original_coords=True."


def _unwrap_pages(value: Any) -> Any:
    return value["pages"] if has_keys(value, "pages") else value


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    return list(map(_parse_page, to_page_list(_unwrap_pages(content.json))))


def _parse_page(page: JsonObject) -> ParsedPage:
    height, width = map(float, page["dimensions"])
    if not (size := parse_size(width, height)):
        raise ValueError("a page has no size")
    builder = PageBuilder()

    def parse_fragment(word: JsonObject) -> WordFragment:
        x1, y1, x2, y2 = parse_box(word["geometry"])
        rect = x1 * width, y1 * height, x2 * width, y2 * height
        return rect, word["value"].strip(), f"word {len(builder.texts) + 1}", word.get("confidence")

    for block in page["blocks"]:
        for line in block["lines"]:
            row = str(len(builder.texts))
            for rect, text, location, confidence in map(parse_fragment, line["words"]):
                builder.add_word(rect, row, text, location, confidence)
    for table in page.get("tables") or ():  # a table's words are in no block
        for cell in sorted(table["cells"], key=lambda cell: (cell["row_start"], cell["col_start"])):
            if cell["value"]:
                add_line(builder, parse_fragment(cell))
    parsed = builder.build_page(size=size)
    parsed.deskew_advice = _DESKEW_ADVICE
    return parsed


def _is_doctr(content: Content) -> bool:
    return has_keys(get_first_item(_unwrap_pages(content.json)), "page_idx", "dimensions", "blocks")


FORMAT = Format("doctr", "docTR JSON", _is_doctr, _read_pages)
