"""Plain text, Markdown and HTML, which have no boxes."""

import re

from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, check_character_count
from acopbench.formats.syntax import validate_utf8
from acopbench.text.plain_text import html_to_text, is_markdown, markdown_to_text

_MARKDOWN, _HTML = (".md", ".markdown", ".mmd"), (".html",)
SUFFIXES = (".txt", *_MARKDOWN, *_HTML)
_OTHER_MARKUP = re.compile(rb"<\?xml|xmlns|ocr_(?:page|line)|<(?:alto|PcGts)\b")
_HEAD_BYTES = 4096
_EMBEDDED_IMAGE = re.compile(r"data:image/[\w+.-]{1,20};base64,[\w+/=]*")


def parse_text_page(text: str, suffix: str = ".txt") -> ParsedPage:
    """Returns a page with the printed text. If `suffix` names no markup language, Markdown is detected from `text`."""
    is_marked_up = suffix in _MARKDOWN or suffix in _HTML or is_markdown(text)
    if is_marked_up and ";base64," in text:
        text = _EMBEDDED_IMAGE.sub("picture", text)
    check_character_count(len(text))
    if suffix in _HTML:
        text = html_to_text(text)
    elif is_marked_up:
        text = markdown_to_text(text)
    return ParsedPage(text=text, format=FORMAT.name)


def _is_text(content: Content) -> bool:
    """False for JSON, and for a malformed file of a format with boxes."""
    if content.suffix not in SUFFIXES or content.json is not None:
        return False
    kind = content.syntax_error.problems[0].kind if content.syntax_error else None
    if kind == "bad-header":
        return content.suffix != ".txt"
    if kind == "bad-xml" or (content.tag and content.tag != "html"):
        return not _OTHER_MARKUP.search(content.data, 0, _HEAD_BYTES)
    return kind is None


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    return [parse_text_page(validate_utf8(content.data).decode(), content.suffix)]


FORMAT = Format("text", "text, Markdown or HTML", _is_text, _read_pages, is_fallback=True)
