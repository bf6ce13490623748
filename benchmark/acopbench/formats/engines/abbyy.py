"""ABBYY FineReader's native XML, in which a line holds characters and there are no elements for words."""

from itertools import groupby
from typing import TYPE_CHECKING

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import to_page_list
from acopbench.formats.markup import check_element_counts, get_namespace
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, parse_size
from acopbench.formats.words import WordFragment, add_line, merge_fragments
from acopbench.model.page import Rect
from acopbench.model.problems import create_validation_error

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_TRUE = ("1", "true")


def _is_abbyy(content: Content) -> bool:
    root: Element = content.root
    return content.tag == "document" and (
        "abbyy" in get_namespace(root).lower() or root.find("{*}page/{*}block[@blockType]") is not None
    )


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    root: Element = content.root
    return list(map(_parse_page, to_page_list(root.findall("{*}page"))))


def _parse_page(page: Element) -> ParsedPage:
    check_element_counts(page, "line")
    builder = PageBuilder()
    for block in page.iterchildren("{*}block"):
        if block.get("isHidden") not in _TRUE:
            for line in block.iter("{*}line"):
                _add_line_element(builder, line)
    if builder.texts and page.get("originalCoords") not in _TRUE:
        message = "the boxes are on ABBYY's straightened copy of the scan, since originalCoords is not true."
        advice = "Export the XML with the coordinates of the original image."
        raise create_validation_error("moved-scan", f"{message} {advice}", line=page.sourceline)
    size = parse_size(page.get("width"), page.get("height"))
    return builder.build_page(size=size, columns=tuple("ltrb"), confidence_unit=100)


def _add_line_element(builder: PageBuilder, line: Element) -> None:
    """Reads only a run's direct children, since `wordRecVariants` holds the characters of alternative results."""
    text = ""
    characters: list[WordFragment] = []
    for run in line.iterchildren("{*}formatting"):
        run_characters = list(map(_parse_character, run.iterchildren("{*}charParams")))
        text += (
            "".join([fragment[1] for fragment in run_characters]) if run_characters else run.text or ""
        )  # a plain export has only the text
        characters += run_characters
    runs = groupby(characters, key=lambda fragment: fragment[1].isspace())
    words = [merge_fragments(list(letters)) for is_space, letters in runs if not is_space]
    add_line(builder, (_parse_rect(line), " ".join(text.split()), line.sourceline, None), words)


def _parse_character(element: Element) -> WordFragment:
    """An element with only white space in it is a space. The letter may follow a list of recognition variants."""
    text = element.text or ""
    if len(element):
        text += "".join(child.tail or "" for child in element)
    return _parse_rect(element), text.strip() or " ", element.sourceline, element.get("charConfidence")


def _parse_rect(element: Element) -> Rect:
    attributes = element.attrib
    return float(attributes["l"]), float(attributes["t"]), float(attributes["r"]), float(attributes["b"])


FORMAT = Format("abbyy", "ABBYY FineReader XML", _is_abbyy, _read_pages)
