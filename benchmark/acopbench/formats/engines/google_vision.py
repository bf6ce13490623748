"""Google Cloud Vision responses, as the REST API or a client library writes them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import create_engine_error, get_field, parse_box
from acopbench.formats.parsed import Extent, PageBuilder, ParsedPage, ParseErrorCollector, check_page_count, parse_size
from acopbench.formats.words import merge_fragments
from acopbench.model.page import Rect

_VisionMessage = Mapping[str, Any]
_VisionWord = tuple[Rect, str, str, Any]
"""A box, its text, the white space after it, and its confidence."""
_KEYS = {"responses", "fullTextAnnotation", "full_text_annotation", "textAnnotations", "text_annotations"}
# The separator after a word, by the name and by the enum value of its break type.
_BREAKS = {"SPACE": " ", "SURE_SPACE": " ", "EOL_SURE_SPACE": "\n", "HYPHEN": "-\n", "LINE_BREAK": "\n"}
_BREAK_NUMBERS = dict(enumerate(_BREAKS.values(), 1))
_GAP = re.compile(r"\s*")


def _is_vision(content: Content) -> bool:
    """One response or a list of them. The response for a page with no text is `{}`."""
    return all(
        isinstance(value, Mapping)
        and (not value or not _KEYS.isdisjoint(value) or value.get("error") or _is_full_text(value))
        for value in (content.json if content.record_keys else [content.json])
    )


def _read_response(response: Any, errors: ParseErrorCollector) -> list[ParsedPage]:
    if isinstance(responses := response if isinstance(response, list) else response.get("responses"), list):
        check_page_count(len(responses))
        return [page for inner in responses for page in _read_response(inner, errors)]
    if "responses" in response:
        raise ValueError("responses is not a list")
    if error := response.get("error"):
        raise create_engine_error(error)
    full = response if _is_full_text(response) else get_field(response, "fullTextAnnotation")
    if full and full.get("pages"):
        check_page_count(len(full["pages"]))
        pages = list(map(_parse_full_text_page, full["pages"]))
        if full.get("text", "").strip():
            pages[0].text_element_count = 1
    else:
        pages = [_parse_text_annotations(get_field(response, "textAnnotations") or [], errors)]
    if number := get_field(response.get("context") or {}, "pageNumber"):
        pages[0].index = int(number) - 1
    return pages


def _is_full_text(message: _VisionMessage) -> bool:
    pages = message.get("pages")
    return (
        isinstance(pages, list)
        and "text" in message
        and all(isinstance(page, Mapping) and "blocks" in page for page in pages)
        and not any("dimension" in page or "layout" in page for page in pages)  # as Document AI's pages have
    )


def _parse_full_text_page(page: _VisionMessage) -> ParsedPage:
    size = parse_size(page.get("width"), page.get("height"))
    words = []
    for block in page.get("blocks", ()):
        for paragraph in block.get("paragraphs", ()):
            for word in paragraph.get("words", ()):
                symbols = word["symbols"]
                text = "".join([symbol.get("text", "") for symbol in symbols])
                rect = _parse_rect(get_field(word, "boundingBox"), size)
                words.append(
                    (rect, text, _get_separator(symbols[-1]) or _get_separator(word), word.get("confidence") or None)
                )
            if words and "\n" not in words[-1][2]:
                words[-1] = (*words[-1][:2], "\n", words[-1][3])
    return _merge_words(words).build_page(size=size)


def _get_separator(part: _VisionMessage) -> str:
    detected_break = get_field(part.get("property") or {}, "detectedBreak")
    kind = detected_break and (detected_break.get("type") or detected_break.get("type_"))
    return _BREAKS.get(kind) or _BREAK_NUMBERS.get(kind, "") if kind else ""


def _parse_text_annotations(annotations: Sequence[_VisionMessage], errors: ParseErrorCollector) -> ParsedPage:
    """The first annotation is the whole text. Its white space marks line ends and unseparated words."""
    full_text = annotations[0]["description"].lstrip() if annotations else ""
    words: list[_VisionWord] = []
    position = 0
    matches_text = True
    for annotation in annotations[1:] or annotations[: bool(full_text)]:
        text = annotation["description"].strip()
        matches_text = matches_text and full_text.startswith(text, position)
        gap = _GAP.match(full_text, position + len(text)) if matches_text else None
        position = gap.end() if gap else position
        words.append((_parse_rect(get_field(annotation, "boundingPoly"), None), text, gap[0] if gap else "", None))
    if not matches_text:
        message = "the words do not match the first annotation's text, so lines are unknown and each word is a row."
        errors.add_error("no-lines", f"{message} Save the whole response, with fullTextAnnotation.", severity="warning")
        words = [(rect, text, "\n", None) for rect, text, _, _ in words]
    return _merge_words(words).build_page()


def _merge_words(words: Sequence[_VisionWord]) -> PageBuilder:
    """Vision makes punctuation a separate word. Merges words that have no break between them."""
    builder = PageBuilder()
    row = start = 0
    for end, (rect, text, separator, confidence) in enumerate(words, 1):
        if not separator and end < len(words):
            continue
        if end - start > 1:
            rect, text, _, confidence = merge_fragments(words[start:end])
        builder.add_word(
            rect, str(row), text + "-" * (separator == "-\n" and not text.endswith("-")), f"word {end}", confidence
        )
        row, start = row + ("\n" in separator), end
    return builder


def _parse_rect(polygon: _VisionMessage | None, size: Extent | None) -> Rect:
    """A coordinate of 0 is left out of its vertex."""
    vertices, (width, height) = polygon and polygon.get("vertices"), (1.0, 1.0)
    if polygon and not vertices:
        vertices, (width, height) = get_field(polygon, "normalizedVertices"), size or (1, 1)
    if not vertices:
        raise ValueError("a word has no vertices")
    x1, y1, x2, y2 = parse_box(vertices)
    return x1 * width, y1 * height, x2 * width, y2 * height


FORMAT = Format(
    "google-vision", "Google Vision JSON", _is_vision, lambda content, errors: _read_response(content.json, errors)
)
