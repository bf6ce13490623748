"""PAGE-XML, in any version: words or lines as a prediction, and regions as truth.

A prediction's regions follow its ReadingOrder. Regions that it omits come last.
"""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from acopbench.formats.annotations.regions import AnnotatedLine, AnnotatedPage, build_box_from_lines, map_region_type
from acopbench.formats.annotations.shapes import estimate_baseline_rect, parse_points_outline, parse_points_rect
from acopbench.formats.content import Content, Format
from acopbench.formats.markup import check_element_counts, get_namespace
from acopbench.formats.parsed import Extent, PageBuilder, ParsedPage, ParseErrorCollector, format_value, parse_size
from acopbench.formats.words import WordFragment, group_into_words
from acopbench.model.page import IMAGE_LABELS, Point, Rect, compute_enclosing_rect
from acopbench.model.problems import create_validation_error

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_TEXT_REGIONS = ("{*}TextRegion", "{*}TableCell")
_IMAGE_REGIONS = tuple(f"{{*}}{kind}Region" for kind in ("Image", "Graphic", "LineDrawing", "Chart", "Map"))
_STRUCTURE = re.compile(r"structure\s*\{[^{}]*?\btype:\s*([^;{}]+)")
_INDEX = re.compile(r"readingOrder\s*\{\s*index:\s*(\d{1,9})")


class _PageXmlNode:
    """A region, line or word, with its children grouped by tag in one pass."""

    __slots__ = ("confidence", "coords", "element", "lines", "text", "words")

    def __init__(self, element: Element, namespace_length: int | None = None) -> None:
        self.element = element
        self.coords: Element | None = None
        self.lines: list[Element] = []
        self.words: list[Element] = []
        text_equivs = []
        prefix_length = len(get_namespace(element)) if namespace_length is None else namespace_length
        for child in element[:]:  # in lxml, slicing is faster than iterating
            tag = child.tag[prefix_length:]
            if tag == "Coords":
                self.coords = child
            elif tag == "TextEquiv":
                text_equivs.append(child)
            elif tag == "Word":
                self.words.append(child)
            elif tag == "TextLine":
                self.lines.append(child)
        self.text, self.confidence = _select_text_equiv(text_equivs) if text_equivs else ("", None)

    def parse_rect(self, errors: ParseErrorCollector) -> Rect | None:
        """None if it has neither an outline nor a baseline, or after reporting invalid points."""
        source = self.coords
        if not (points := _get_points(source)):
            points = _get_points(source := self.element.find("{*}Baseline"))
        if source is None or not points:
            return None
        try:
            return parse_points_rect(points) if source is self.coords else estimate_baseline_rect(points, self.text)
        except ValueError:
            message = f"{format_value(points)} are not points. Write them as x,y x,y …"
            errors.add_error("bad-coordinate", message, source.sourceline, "points")
            return None

    def parse_outline(self) -> tuple[Point, ...]:
        with suppress(ValueError):  # `parse_rect` reports it
            return parse_points_outline(_get_points(self.coords))
        return ()

    def get_order_index(self) -> int | None:
        """Its reading order index among its siblings, as PAGE or Transkribus states it."""
        if (index := self.element.get("index", "")).isdecimal():
            return int(index)
        return int(match[1]) if (match := _INDEX.search(self.element.get("custom", "")[:2000])) else None

    def to_fragments(self, rect: Rect | None, text: str, errors: ParseErrorCollector) -> list[WordFragment]:
        """Returns the element as one fragment. If `rect` is None, reports any `text` and returns an empty list."""
        if not rect and text.strip():
            self.report_no_box(errors)
        return [(rect, text, self.element.sourceline, self.confidence)] if rect else []

    def report_no_box(self, errors: ParseErrorCollector) -> None:
        message = "this text has no outline, and this metric needs boxes. Give it Coords."
        errors.add_error("no-boxes", message, self.element.sourceline)


def read_page_xml(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    page = _find_page(content.root)
    builder = PageBuilder()
    row_count = 0
    regions = _sort_regions(page)
    for region in map(_PageXmlNode, regions):
        nodes = list(map(_PageXmlNode, region.lines))
        if None not in (indexes := [node.get_order_index() for node in nodes]):
            nodes = [node for _, node in sorted(zip(indexes, nodes, strict=True), key=lambda item: item[0] or 0)]
        lines = [_parse_line_fragments(node, errors) for node in nodes]
        has_text = any(text.strip() for line in lines for _, text, _, _ in line)
        if not has_text and (text := _get_region_text(region)):
            lines = [region.to_fragments(region.parse_rect(errors), text, errors)]
        for line in lines:
            if line:
                rects, texts, locations, confidences = zip(*line, strict=True)
                builder.add_row(rects, str(row_count), texts, locations, confidences)
            row_count += 1
    return [builder.build_page(size=_parse_page_size(page), columns=("points",) * 4, text_element_count=len(regions))]


def _sort_regions(page: Element) -> list[Element]:
    """A region that ReadingOrder does not list inherits the rank of its nearest listed ancestor."""
    ranks: dict[str | None, int] = {}
    pending = page.findall("{*}ReadingOrder")
    while pending:
        member = pending.pop()
        ranks.setdefault(member.get("regionRef"), len(ranks))
        pending += sorted(member.iterchildren("{*}*"), key=lambda inner: _PageXmlNode(inner).get_order_index() or 0)[
            ::-1
        ]

    def get_rank(region: Element) -> float:
        names = (element.get("id") for element in (region, *region.iterancestors()))
        return next((ranks[name] for name in names if name and name in ranks), math.inf)

    regions = list(page.iter(*_TEXT_REGIONS))
    return sorted(regions, key=get_rank) if ranks else regions


def read_page_xml_truth(root: Element, errors: ParseErrorCollector) -> list[AnnotatedPage]:
    page = _find_page(root)
    boxes = []
    for region in map(_PageXmlNode, page.iter(*_TEXT_REGIONS, *_IMAGE_REGIONS)):
        lines, text = _parse_truth_lines(region), ""
        if not any(line.text.strip() for line in lines):
            text = _get_region_text(region)
        if rects := [rect] if (rect := region.parse_rect(errors)) else [line.rect for line in lines if line.rect]:
            name, labels = region.element.get("id", ""), _get_labels(region.element)
            box = build_box_from_lines(name, labels, compute_enclosing_rect(rects), region.parse_outline(), lines)
            boxes.append(replace(box, text=text) if text else box)
        elif text.strip() or any(line.text.strip() for line in lines):
            region.report_no_box(errors)
    metadata = root.find("{*}Metadata/{*}TranskribusMetadata")
    status = "" if metadata is None else metadata.get("status", "").strip().upper()
    return [AnnotatedPage(boxes, _parse_page_size(page), page.get("imageFilename", ""), status=status)]


def _parse_truth_lines(region: _PageXmlNode) -> list[AnnotatedLine]:
    """Ranks the lines by their indexes, or else by their order in the region's text, if it consists of them."""
    lines, errors = [], ParseErrorCollector()  # a line with invalid points is still in its region
    for line in map(_PageXmlNode, region.lines):
        words = [] if line.text.strip() and _get_points(line.coords) else list(map(_PageXmlNode, line.words))
        rects = (
            [rect]
            if (rect := line.parse_rect(errors))
            else [rect for word in words if (rect := word.parse_rect(errors))]
        )
        text = line.text if line.text.strip() else " ".join(word.text for word in words)
        lines.append(AnnotatedLine(compute_enclosing_rect(rects) if rects else None, text, line.get_order_index()))
    lines = [line for line in lines if line.text.strip()] or lines
    if all(line.rank is not None for line in lines):
        return lines
    texts = ["".join(line.text.split()) for line in lines]
    if "".join(texts) == "".join(region.text.split()):
        return [line._replace(rank=rank) for rank, line in enumerate(lines)]
    ranks = {"".join(text.split()): rank for rank, text in enumerate(region.text.splitlines())}
    distinct = len(set(texts)) == len(texts)
    return [line._replace(rank=ranks.get(text) if distinct else None) for line, text in zip(lines, texts, strict=True)]


def _get_points(element: Element | None) -> str:
    if element is None:
        return ""
    return element.get("points", "").strip() or " ".join(f"{point.get('x')},{point.get('y')}" for point in element)


def _find_page(root: Element) -> Element:
    pages = root.findall("{*}Page")
    if len(pages) != 1:
        raise create_validation_error(
            "bad-structure", f"a PAGE-XML file has one Page, and this has {len(pages)}. Export it again."
        )
    check_element_counts(pages[0], "Word", "TextLine", "TextRegion", "TableCell")
    return pages[0]


def _parse_page_size(page: Element) -> Extent | None:
    return parse_size(page.get("imageWidth"), page.get("imageHeight"))


def _select_text_equiv(text_equivs: list[Element]) -> tuple[str, str | None]:
    """The text and its confidence. Of several TextEquivs, the one with the lowest index counts."""
    main = (
        text_equivs[0] if len(text_equivs) == 1 else min(text_equivs, key=lambda equiv: int(equiv.get("index", 10**9)))
    )
    text = ""
    for child in main[:]:  # PlainText, if there is one, comes before Unicode
        text = child.text or text
    return text, main.get("conf")


def _parse_line_fragments(line: _PageXmlNode, errors: ParseErrorCollector) -> list[WordFragment]:
    """The line's words; or the line as one word, if its text was corrected and theirs was not."""
    namespace_length = len(get_namespace(line.element))
    words = [_PageXmlNode(word, namespace_length) for word in line.words]
    joined_text = " ".join([word.text for word in words])
    letters = "".join(line.text.split())
    rects = [word.parse_rect(errors) for word in words]
    if words and all(rects) and (not letters or letters == "".join(joined_text.split())):
        word_rects = zip(words, filter(None, rects), strict=True)
        fragments: list[WordFragment] = [
            (rect, word.text, word.element.sourceline, word.confidence) for word, rect in word_rects
        ]
        if not letters or joined_text == line.text or (fragments := group_into_words(line.text, fragments)):
            return fragments
    rect = line.parse_rect(errors) or (compute_enclosing_rect(filter(None, rects)) if any(rects) else None)
    return line.to_fragments(rect, line.text if letters else joined_text, errors)


def _get_region_text(region: _PageXmlNode) -> str:
    """The region's text, unless it only repeats that of the regions inside it."""
    inner = (inner.iterfind(".//{*}Unicode") for inner in region.element.iterdescendants(*_TEXT_REGIONS))
    repeats = region.text and any((text.text or "").strip() for texts in inner for text in texts)
    return "" if repeats else region.text


def _get_labels(region: Element) -> tuple[str, ...]:
    """Returns the region's label, and those of any image regions that contain it."""
    image_regions = [
        element
        for element in (region, *region.iterancestors())
        if not _is_text(element) and _get_label(element) in IMAGE_LABELS
    ]
    return tuple(dict.fromkeys(map(_get_label, (region, *image_regions))))


def _is_text(element: Element) -> bool:
    return element.tag.endswith(("TextRegion", "TableCell"))


def _get_label(region: Element) -> str:
    structure = _STRUCTURE.search(region.get("custom", "")[:2000])
    label = map_region_type(structure[1].strip() if structure else region.get("type", ""))
    if _is_text(region):
        return label or "Text"
    return label if label in IMAGE_LABELS else map_region_type(region.tag.rpartition("}")[2])


FORMAT = Format("page-xml", "PAGE-XML", lambda content: content.tag == "pcgts", read_page_xml)
