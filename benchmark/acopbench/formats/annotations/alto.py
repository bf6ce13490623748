"""ALTO, in any version: words as a prediction, and text blocks as truth."""

import math
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from acopbench.formats.annotations.regions import AnnotatedLine, AnnotatedPage, build_box_from_lines, map_region_type
from acopbench.formats.annotations.shapes import estimate_baseline_rect, parse_points_outline, parse_points_rect
from acopbench.formats.content import Content, Format
from acopbench.formats.markup import check_element_counts, get_namespace
from acopbench.formats.parsed import (
    MAX_PAGES,
    PageBuilder,
    ParsedPage,
    ParseErrorCollector,
    check_page_count,
    format_value,
    parse_size,
)
from acopbench.formats.words import get_min_confidence
from acopbench.model.page import Box, Point, Rect, compute_enclosing_rect
from acopbench.model.problems import create_validation_error

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_GEOMETRY = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
_HYPHENS = tuple("-\u00ad֊‐‑¬⸗")


def read_alto(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    root: Element = content.root
    references = root.iterfind("{*}ReadingOrder//{*}ElementRef")
    ordered_ids = dict.fromkeys(id_ for reference in references for id_ in reference.get("REF", "").split())
    ranks = {id_: rank for rank, id_ in enumerate(ordered_ids)}
    pages = []
    for page in _find_pages(root):
        builder = PageBuilder()
        lines = _sort_lines(page, ranks)
        for number, line in enumerate(lines):
            strings, texts, merged_indexes = _parse_words(line)
            rects = [_parse_rect(string, errors) for string in strings]
            confidences = [string.get("WC") for string in strings]
            for index in merged_indexes:
                pair = slice(index - 1, index + 1)
                rects[pair], confidences[pair] = [_merge_rects(rects[pair])], [get_min_confidence(confidences[pair])]
                del strings[index]
            if None not in rects:
                builder.add_row(rects, str(number), texts, [string.sourceline for string in strings], confidences)
            elif (parsed_line := _parse_line(line, errors)).rect:
                builder.add_word(parsed_line.rect, str(number), parsed_line.text, line.sourceline)
            elif parsed_line.text.strip():
                _report_no_box(line, errors)
        size = parse_size(page.get("WIDTH"), page.get("HEIGHT"))
        pages.append(
            builder.build_page(size=size, unit=_get_unit(root), columns=_GEOMETRY, text_element_count=len(lines))
        )
    return pages


def read_alto_truth(root: Element, errors: ParseErrorCollector) -> list[AnnotatedPage]:
    types = {tag.get("ID"): tag.get("LABEL") for tag in root.iterfind("{*}Tags/*") if tag.get("LABEL")}
    image = root.findtext("{*}Description/{*}sourceImageInformation/{*}fileName") or ""
    pages = []
    for page in _find_pages(root):
        boxes: list[Box] = []
        for block in page.iter("{*}TextBlock", "{*}Illustration"):
            labels = _get_labels(block, types)
            elements = list(block.iter("{*}TextLine"))
            rect = _parse_rect(block, errors)
            # If the block has a box, invalid line boxes are ignored.
            lines = [_parse_line(element, ParseErrorCollector() if rect else errors) for element in elements]
            if rect:
                boxes.append(build_box_from_lines(block.get("ID", ""), labels, rect, _parse_outline(block), lines))
                continue
            # eScriptorium keeps the lines that are in no region in a block without a box. They may be far apart.
            for element, line in zip(elements, lines, strict=True):
                if line.rect:
                    boxes.append(build_box_from_lines(element.get("ID", ""), labels, line.rect, (), [line]))
                elif line.text.strip():
                    _report_no_box(element, errors)
        pages.append(AnnotatedPage(boxes, parse_size(page.get("WIDTH"), page.get("HEIGHT")), image, _get_unit(root)))
    return pages


def _find_pages(root: Element) -> list[Element]:
    pages = list(islice(root.iterfind("{*}Layout/{*}Page"), MAX_PAGES + 1))
    if not pages:
        raise create_validation_error(
            "bad-structure", "this ALTO file has no Layout with a Page in it. Export it again."
        )
    check_page_count(len(pages))
    for page in pages:
        check_element_counts(page, "String", "TextLine")
    return pages


def _sort_lines(page: Element, ranks: dict[str, int]) -> list[Element]:
    """Sorts by ReadingOrder, which may reference a line or an ancestor block. Unreferenced lines come last."""

    def get_rank(line: Element) -> int:
        ids = (element.get("ID") for element in (line, *line.iterancestors()))
        return next((ranks[id_] for id_ in ids if id_ in ranks), len(ranks))

    lines = list(page.iter(f"{get_namespace(page)}TextLine"))
    return sorted(lines, key=get_rank) if ranks else lines


def _get_unit(root: Element) -> str:
    return (root.findtext("{*}Description/{*}MeasurementUnit") or "").strip().lower() or "pixel"


def _parse_words(line: Element) -> tuple[list[Element], list[str], list[int]]:
    """The String elements, and each word's text as printed: the hyphen once, and no SUBS_CONTENT.

    In a line that marks its spaces, a punctuation mark with no space beside it belongs to its word. The third list has
    the index of each String that is merged with its predecessor, in descending order.
    """
    prefix = get_namespace(line)
    strings = list(line.iterchildren(f"{prefix}String"))
    texts = [string.get("CONTENT", "") for string in strings]
    if strings and not texts[-1].endswith(_HYPHENS):
        hyphen = next(line.iterchildren(f"{prefix}HYP"), None)
        if hyphen is not None or strings[-1].get("SUBS_TYPE") == "HypPart1":
            hyphen_text = "" if hyphen is None else hyphen.get("CONTENT", "")
            texts[-1] += hyphen_text if len(hyphen_text) == 1 else "-"  # some writers give the code point
    merged_indexes = []
    if len(line) < 2 * len(strings) - 1 and line.find(f"{prefix}SP") is not None:
        for index in range(len(strings) - 1, 0, -1):
            is_adjacent = strings[index].getprevious() is strings[index - 1]
            if is_adjacent and not all(any(map(str.isalnum, text)) for text in texts[index - 1 : index + 1]):
                merged_indexes.append(index)
    for index in merged_indexes:
        texts[index - 1] += texts.pop(index)
    return strings, texts, merged_indexes


def _parse_line(line: Element, errors: ParseErrorCollector) -> AnnotatedLine:
    """The box is the line's, else the bounding box of its words, else an estimate from its baseline."""
    strings, texts, _ = _parse_words(line)
    text = " ".join(texts)
    rect = _parse_rect(line, errors) or _merge_rects([_parse_rect(string, errors) for string in strings])
    if not rect:
        with suppress(ValueError):  # before version 4.2, BASELINE is one number
            rect = estimate_baseline_rect(line.get("BASELINE", ""), text)
    return AnnotatedLine(rect, text)


def _parse_outline(block: Element) -> tuple[Point, ...]:
    polygon = block.find("{*}Shape/{*}Polygon")
    with suppress(ValueError):
        return parse_points_outline("" if polygon is None else polygon.get("POINTS", ""))
    return ()


def _parse_rect(element: Element, errors: ParseErrorCollector) -> Rect | None:
    """Returns None if `element` has no box, or after reporting an invalid one."""
    get = element.get
    try:
        x, y = float(get("HPOS")), float(get("VPOS"))
        return x, y, x + float(get("WIDTH")), y + float(get("HEIGHT"))
    except TypeError, ValueError:
        pass
    numbers = []
    for name in _GEOMETRY:
        try:
            numbers.append(float((get(name) or "nan").replace(",", ".")))
        except ValueError:
            errors.add_error(
                "bad-coordinate",
                f"{format_value(get(name))} is not a number. Write a coordinate.",
                element.sourceline,
                name,
            )
            return None
    x, y, width, height = numbers
    if not math.isnan(sum(numbers)):
        return x, y, x + width, y + height
    polygon = element.find("{*}Shape/{*}Polygon")
    try:
        return None if polygon is None else parse_points_rect(polygon.get("POINTS", ""))
    except ValueError:
        message = f"{format_value(polygon.get('POINTS', ''))} is not a list of points. Write pairs of numbers."
        errors.add_error("bad-coordinate", message, polygon.sourceline, "POINTS")
        return None


def _merge_rects(rects: list[Rect | None]) -> Rect | None:
    return compute_enclosing_rect(filter(None, rects)) if any(rects) else None


def _report_no_box(line: Element, errors: ParseErrorCollector) -> None:
    message = "this line's text has no box, and this metric needs boxes. Give it HPOS, VPOS, WIDTH and HEIGHT."
    errors.add_error("no-boxes", message, line.sourceline)


def _get_labels(block: Element, types: dict[str, str]) -> tuple[str, ...]:
    """Returns labels from the block's TYPE and tags, then from those of its ComposedBlock ancestors."""
    names = []
    for element in (block, *block.iterancestors("{*}ComposedBlock")):
        names += [element.get("TYPE"), *map(types.get, element.get("TAGREFS", "").split())]
    if block.tag.endswith("Illustration"):
        names.append("illustration")
    return tuple(dict.fromkeys(map(map_region_type, filter(None, names)))) or ("Text",)


FORMAT = Format("alto", "ALTO", lambda content: content.tag == "alto", read_alto)
