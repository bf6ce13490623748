"""Azure's OCR: Document Intelligence, the older Read and Form Recognizer 2 results, and Image Analysis 4."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import JsonObject, get_field, get_first_item, has_keys, parse_box, to_page_list
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import WordFragment, add_line
from acopbench.text.unicode_math import convert_formula


def _unwrap_result(value: JsonObject) -> Any:
    return get_field(value, "analyzeResult") or value


def _is_azure(content: Content) -> bool:
    if not isinstance(content.json, Mapping) or not isinstance(result := _unwrap_result(content.json), Mapping):
        return False
    page = get_first_item(result.get("pages"))
    return bool(get_field(result, "readResults") or get_field(result, "readResult")) or has_keys(page, "spans", "unit")


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    result = _unwrap_result(content.json)
    if image := get_field(result, "readResult"):
        lines = [line for block in image["blocks"] for line in block["lines"]]
        return [_parse_page({**result["metadata"], "lines": lines})]
    return list(map(_parse_page, to_page_list(get_field(result, "readResults") or result["pages"])))


def _parse_page(page: JsonObject) -> ParsedPage:
    builder = PageBuilder()
    lines = _attach_words(page) if "spans" in page else page.get("lines") or ()
    for number, line in enumerate(lines, 1):
        location = f"line {number}"
        add_line(
            builder,
            _parse_fragment(line, location),
            [_parse_fragment(word, location) for word in line.get("words") or ()],
        )
    page_number = get_field(page, "pageNumber") or page.get("page")
    size, unit = parse_size(page.get("width"), page.get("height")), str(page.get("unit") or "pixel")
    return builder.build_page(size=size, unit=unit, index=int(page_number) - 1 if page_number else None)


def _attach_words(page: JsonObject) -> list[JsonObject]:
    """The lines in reading order, each with its words. Both refer by offsets to the text of the whole document."""
    words = sorted(page.get("words") or (), key=lambda word: _get_offset(word))
    offsets = [_get_offset(word) for word in words]
    formulas = {_get_offset(formula): formula["value"] for formula in page.get("formulas") or ()}
    lines, unused = [], dict(enumerate(words))
    for line in page.get("lines") or ():
        spans = [(int(span["offset"]), int(span["offset"]) + int(span["length"])) for span in line["spans"]]
        word_indexes = [
            index for start, end in spans for index in range(bisect_left(offsets, start), bisect_left(offsets, end))
        ]
        line_words = [unused.pop(index) for index in word_indexes if index in unused]
        lines.append((spans[0][0] if spans else 0, line, line_words))
    lines += [(offsets[index], word, [word]) for index, word in unused.items()]
    ordered_lines: list[JsonObject] = []
    for _, line, line_words in sorted(lines, key=lambda item: item[0]):
        text = line["content"]
        for word in line_words:  # the add-ons put a placeholder where the formula or the barcode is
            if word["content"] in (":formula:", ":barcode:"):
                text = text.replace(word["content"], convert_formula(formulas.get(_get_offset(word), "")), 1)
        ordered_lines.append({**line, "content": text, "words": line_words})
    return ordered_lines


def _get_offset(part: JsonObject) -> int:
    return int(part["span"]["offset"])


def _parse_fragment(part: JsonObject, location: str) -> WordFragment:
    box = part.get("polygon") or get_field(part, "boundingBox") or get_field(part, "boundingPolygon")
    return parse_box(box), part["content" if "content" in part else "text"], location, part.get("confidence")


FORMAT = Format("azure", "Azure JSON", _is_azure, _read_pages)
