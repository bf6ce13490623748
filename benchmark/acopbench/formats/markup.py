"""XML and HTML parsing. No entity is expanded, and no external resource is loaded."""

import re
from itertools import islice
from typing import TYPE_CHECKING

from acopbench.formats.parsed import check_delimiter_count, create_word_limit_error
from acopbench.formats.syntax import validate_utf8
from acopbench.model import limits
from acopbench.model.problems import Problem, Refused, create_validation_error

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_MAX_TAGS_AND_ATTRIBUTES = 2_700_000
_HEAD_BYTES = 65536
_HTML_TAGS = re.compile(r"html|head|meta|title|body|div|span|p|h[1-6]|table|[ou]l|section|article|img|[abi]|br|center")
_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<[?!a-zA-Z]")
_FIRST_TAG = re.compile(rb"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([A-Za-z][\w.-]*)", re.DOTALL)
_DECLARATION = re.compile(rb"\s*<\?xml\s[^>]*>")
_STATES_ENCODING = re.compile(rb"""\xff\xfe|\xfe\xff|<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?8)""", re.IGNORECASE)


def detect_root_tag(data: bytes) -> str:
    """The name of the first element, in lower case. Empty if the data is not XML or HTML."""
    head = data[:_HEAD_BYTES].replace(b"\0", b"")
    if not _START.match(head):
        return ""
    return next((tag[1].lower().decode() for tag in _FIRST_TAG.finditer(head) if tag[1]), "html")


def parse_markup(data: bytes, tag: str) -> Element | None:
    """Uses the lenient HTML parser if the root `tag` is an HTML tag, and the XML parser otherwise."""
    return _parse_html(data) if _HTML_TAGS.fullmatch(tag) else parse_xml(data)


def parse_xml(data: bytes) -> Element:
    """UTF-8 is read as UTF-8 whatever the declaration says, since editors save a file again and leave that line."""
    from lxml import etree

    encoding: str | None = "utf-8"
    try:
        data = _strip_declaration(validate_utf8(data))
    except Refused:
        if not _STATES_ENCODING.match(data):
            raise
        encoding = None
    _check_markup(data)
    try:
        return _parse_xml(data, encoding, remove_blank_text=True)
    except etree.XMLSyntaxError as error:
        line, column = error.position
        cause = re.sub(r",? line \d+, column \d+$", "", error.msg or "").strip()[:200]
        message = f"the XML is broken or cut off here ({cause}). Correct it, or export it again."
        raise Refused(Problem("bad-xml", message, None, line, str(column))) from None


def _parse_html(data: bytes) -> Element | None:
    """Tries XHTML first, since an HTML parser does not close `<span/>`."""
    from lxml import etree

    data = _strip_declaration(validate_utf8(data))
    _check_markup(data)
    if not re.search(rb"&(?!#|amp;|lt;|gt;|quot;|apos;)", data):
        try:
            return _parse_xml(data, "utf-8", remove_blank_text=False)
        except etree.XMLSyntaxError:
            pass
    # An HTML parser accepts a truncated file, so only the closing tag shows that the file is complete.
    closing = rb"</(?:html|body)\s*>" if re.search(rb"<body", data, re.IGNORECASE) else rb"</div\s*>\s*\Z"
    if b"ocr" in data and not re.search(closing, data[-_HEAD_BYTES:], re.IGNORECASE):
        message = "the file is cut off here: its closing tags are missing. Run the engine again."
        raise create_validation_error("bad-xml", message, line=data.count(b"\n") + 1)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True)
    root = etree.fromstring(re.sub(rb"<(span|title|div)\b([^<>]*)/>", rb"<\1\2></\1>", data), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise create_validation_error(
            "bad-xml", f"the HTML is broken here ({fatal[0].message.strip()}). Export it again.", line=fatal[0].line
        )
    return root


def check_element_counts(page: Element, *names: str) -> None:
    """Raises `Refused` if `page` has more than `limits.PAGE_WORDS` elements with any one of `names`."""
    for name in names:
        if next(islice(page.iter(f"{{*}}{name}"), limits.PAGE_WORDS, None), None) is not None:
            raise create_word_limit_error()


def get_namespace(element: Element) -> str:
    """Returns the `{uri}` prefix of the element's tag, or an empty string."""
    return element.tag[: element.tag.find("}") + 1]


def _parse_xml(data: bytes, encoding: str | None, remove_blank_text: bool) -> Element:
    from lxml import etree

    # collect_ids=False must not be set: it makes libxml2 load the DTD.
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=remove_blank_text,
    )
    root = etree.fromstring(data, parser)
    if undeclared := parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        raise _create_entity_error(undeclared[0].line)
    return root


def _strip_declaration(data: bytes) -> bytes:
    match = _DECLARATION.match(data)
    return b"\n" * match[0].count(b"\n") + data[match.end() :] if match else data


def _check_markup(data: bytes) -> None:
    check_delimiter_count(data, b"<=", _MAX_TAGS_AND_ATTRIBUTES, "tags and attributes")
    without_nulls = data.replace(b"\0", b"") if b"\0" in data else data
    if b"!" in without_nulls and (match := re.search(rb"<!(?:ENTITY|ATTLIST|ELEMENT)", without_nulls)):
        raise _create_entity_error(without_nulls.count(b"\n", 0, match.start()) + 1)


def _create_entity_error(line: int) -> Refused:
    message = (
        "the XML uses custom entities or an internal DTD, which are not supported. Write the characters themselves."
    )
    return create_validation_error("xml-entities", message, line=line)
