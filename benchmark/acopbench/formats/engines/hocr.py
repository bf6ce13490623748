"""hOCR: the smallest elements that have a box, whether words, lines or paragraphs."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import (
    PageBuilder,
    ParsedPage,
    ParseErrorCollector,
    check_page_count,
    format_value,
    parse_size,
)
from acopbench.model.page import Rect

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_WORDS = {"ocrx_word", "ocr_word"}
# Tesseract writes a line as a header, caption or float according to its block.
_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
_CHARACTERS = {"ocrx_cinfo", "ocr_cinfo", "ocr_glyph", "ocr_glyphs", "ocr_symbol"}
# kraken ends a property with a comma, where the standard has a semicolon.
_BBOX = re.compile(r"(?:^|[;,])\s*bbox\s+([^;,]*)")
_CONFIDENCE = re.compile(r"x_wconf\s+([\d.]+)")
_COMMON_TITLE = re.compile(r"bbox ([0-9]+) ([0-9]+) ([0-9]+) ([0-9]+)(?:; x_wconf ([0-9.]+))?")
_QUOTED = re.compile(r'"[^"]*"')


def _is_hocr(content: Content) -> bool:
    hocr_classes = {"ocr_page", *_WORDS, *_LINES}
    return (
        content.root is not None
        and b"ocr" in content.data
        and any(_get_classes(part) & hocr_classes for part in content.root.iter("*"))
    )


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    root: Element = content.root
    pages = _find_by_class(root, "ocr_page")
    check_page_count(len(pages))
    head = next(root.iterchildren("{*}head"), ())
    from_ocropus = any(meta.get("content", "").lower().startswith("ocropus") for meta in head)
    parsed = []
    for page in pages or [root]:
        builder = PageBuilder()
        if not _collect_child_words(page, "", builder, errors) and pages:
            _report_no_box(page, errors)
        box = _parse_bbox(page, ParseErrorCollector())  # an engine that does not know the page's size writes `bbox 0 0`
        size = parse_size(*box[2:]) if box and box[:2] == (0, 0) else None
        empty_count = 0 if any(builder.texts) else _count_empty_elements(page)
        y_up = from_ocropus and _has_inverted_y_axis(builder)
        parsed.append(
            builder.build_page(
                size=size, y_up=y_up, columns=("bbox",) * 4, text_element_count=empty_count, confidence_unit=100
            )
        )
    return parsed


def _count_empty_elements(page: Element) -> int:
    """Counts the empty words and lines. Tesseract reads a speck as a word of one space, which shows that it did run."""
    if any(_get_classes(element) & _WORDS and (element.text or "").isspace() for element in page.iter("*")):
        return 0
    return sum(bool(_get_classes(element) & (_WORDS | _LINES)) for element in page.iter("*"))


def _find_by_class(element: Element, name: str) -> list[Element]:
    """The outermost elements of a class."""
    if name in _get_classes(element):
        return [element]
    return [descendant for child in element for descendant in _find_by_class(child, name)]


def _get_classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _collect_words(element: Element, row: str, builder: PageBuilder, errors: ParseErrorCollector) -> bool:
    """Adds the words in `element` to `draft`. Returns False if it has text that needs an ancestor's box."""
    name = element.get("class", "")
    if name == "ocrx_word" or (classes := set(name.split())) & _WORDS:
        text = _get_word_text(element) if len(element) else element.text or ""
        if text.isspace() and len(element.getparent()) > 1:  # kraken gives the spaces boxes too
            return True
        if match := _COMMON_TITLE.fullmatch(element.get("title", "")):  # one match is faster than the two searches
            x1, y1, x2, y2, percent = match.groups()
            builder.add_word(
                (float(x1), float(y1), float(x2), float(y2)), row, text.strip(), element.sourceline, percent
            )
            return True
        if box := _parse_bbox(element, errors):
            confidence = _CONFIDENCE.search(element.get("title"))
            builder.add_word(box, row, text.strip(), element.sourceline, confidence and confidence[1])
        return bool(box) or not text.strip()
    if classes & _CHARACTERS:
        return False
    is_line = bool(classes & _LINES)
    start_index = len(builder.texts)
    row = str(start_index) if is_line else row
    if _collect_child_words(element, row, builder, errors):
        return True
    if not is_line and not name.startswith("ocr"):
        return False
    box = _parse_bbox(element, errors)
    if box and (is_line or len(builder.texts) == start_index):
        builder.truncate_words(start_index)
        builder.add_word(box, row, " ".join(_get_full_text(element).split()), element.sourceline)
    elif is_line or box:
        _report_no_box(element, errors)
    return bool(is_line or box)


def _collect_child_words(element: Element, row: str, builder: PageBuilder, errors: ParseErrorCollector) -> bool:
    has_boxes = not (element.text or "").strip()
    for child in element:
        has_boxes &= _collect_words(child, row, builder, errors) and not (child.tail or "").strip()
    return has_boxes


def _report_no_box(element: Element, errors: ParseErrorCollector) -> None:
    message = "some text in this element has no bbox, and this metric needs boxes. Put it in an ocr_line that has one."
    errors.add_error("no-boxes", message, element.sourceline)


def _get_full_text(element: Element) -> str:
    """Returns the element's text, without alternatives (`del`)."""
    inner = (("" if _has_tag(child, "del") else _get_full_text(child)) + (child.tail or "") for child in element)
    return "\n" if _has_tag(element, "br") else (element.text or "") + "".join(inner)


def _has_tag(element: Element, tag: str) -> bool:
    return bool(element.tag.rpartition("}")[2] == tag)


def _get_word_text(element: Element) -> str:
    """Returns the word's text, without alternatives and without the white space between character elements."""
    segments = [element.text or ""]
    for child in element:
        is_choice = (
            _get_classes(child) & _CHARACTERS and "bbox" not in child.get("title", "") and "".join(segments).strip()
        )
        if not is_choice and not _has_tag(child, "del"):
            segments.append(_get_word_text(child))
        segments.append(child.tail or "")
    return "".join(segment.strip() for segment in segments)


def _parse_bbox(element: Element, errors: ParseErrorCollector) -> Rect | None:
    title = element.get("title", "")
    match = _BBOX.search(_QUOTED.sub("", title) if '"' in title else title)
    if not match:
        return None
    try:
        x1, y1, x2, y2 = map(float, match[1].split())
    except ValueError:
        errors.add_error(
            "bad-coordinate", f"{format_value(match[1])} is not a box. Write four numbers.", element.sourceline, "bbox"
        )
        return 0, 0, 0, 0
    return x1, y1, x2, y2


def _has_inverted_y_axis(builder: PageBuilder) -> bool:
    """Whether y decreases from line to line, as it does when OCRopus measures it from the bottom of the page."""
    tops = [rect[1] for rect in builder.rects]
    return sum((after > before) - (after < before) for before, after in pairwise(tops)) <= 0


FORMAT = Format("hocr", "hOCR", _is_hocr, _read_pages)
