"""DeepSeek-OCR's Markdown, in which a marker with a label and boxes on a 0-999 grid comes before each block."""

import re

from acopbench.formats.block_list import BlockPageBuilder
from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import parse_box, to_page_list
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector, check_character_count, format_value
from acopbench.formats.syntax import validate_utf8
from acopbench.model.page import Rect
from acopbench.model.prediction import BlockKind
from acopbench.model.problems import create_validation_error

_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(("title", "sub_title"), "heading"),
    **dict.fromkeys(("image", "figure"), "image"),
    **{"equation": "equation", "table": "table", "text": "text"},
}
# The second form remains when a server, such as Ollama, drops the special tokens.
_BARE = r"^([a-z_]{1,30})(\[\[\d+, ?\d+, ?\d+, ?\d+\][\d, \[\]]*+)[ \t\r]*$"
_MARKER = re.compile(
    rf"<\|ref\|>((?:(?!<\|).)*+)<\|/ref\|>\s*<\|det\|>([^<]*+)<\|/det\|>|{_BARE}", re.DOTALL | re.MULTILINE
)
_BARE_MARKER = re.compile(_BARE.encode(), re.MULTILINE)
_BROKEN_MARKER = re.compile(r"<\|/?(?:ref|det)|<\|[/a-z]*\s*\Z|^[a-z_]{1,30}\[\[[\d, \]\[]*\s*\Z", re.MULTILINE)
_BOX = re.compile(r"\[([^\[\]]*)\]")
_PAGE_BREAK = "<--- Page Split --->"
_END = "<｜end▁of▁sentence｜>"


def _is_deepseek(content: Content) -> bool:
    data = content.data
    if content.json is not None or content.table:
        return False
    return b"<|ref|>" in data or (b"[[" in data and _BARE_MARKER.search(data) is not None)


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    text = validate_utf8(content.data).decode().replace(_END, "").rstrip().removesuffix(_PAGE_BREAK)
    return [_parse_page(page, errors) for page in to_page_list(text.split(_PAGE_BREAK))]


def _parse_page(text: str, errors: ParseErrorCollector) -> ParsedPage:
    check_character_count(len(text))
    builder = BlockPageBuilder()
    parts = _MARKER.split(text)
    labels = [full or bare or "" for full, bare in zip(parts[1::5], parts[3::5], strict=True)]
    boxes = [full or bare or "" for full, bare in zip(parts[2::5], parts[4::5], strict=True)]
    preamble, *texts = (part.strip() for part in parts[::5])
    if any(map(_BROKEN_MARKER.search, (preamble, *texts))):
        message = "a marker is broken or cut off, so text may be missing. Raise the token limit and run the page again."
        raise create_validation_error("bad-structure", message)
    builder.add_without_box(builder.strip_markdown(preamble), "before the first marker", errors)
    if not any(texts) and not _KINDS.keys() >= set(labels):  # with the prompt "OCR this image", the label is the text
        labels, texts = ["text"] * len(labels), labels
    _reattach_tables(labels, texts)
    for number, (label, box_list, body) in enumerate(zip(labels, boxes, texts, strict=True), 1):
        kind, start = _KINDS.get(label, "text"), len(builder.texts)
        for index, rect in enumerate(_parse_rects(box_list)):
            builder.add_markdown(kind, rect, "" if index else body, f"block {number}")
        if len(builder.texts) > start + 1:
            builder.distribute_text(range(start, len(builder.texts)))
    return builder.build_page(scale="1000")


def _reattach_tables(labels: list[str], texts: list[str]) -> None:
    """The model writes a table's marker, then its caption and footnotes with theirs, and the table itself last."""
    table_index = None
    for index, label in enumerate(labels):
        if label == "table":
            table_index = None if texts[index] else index
        elif table_index is not None and (start := texts[index].find("<table")) >= 0:
            texts[index], texts[table_index], table_index = texts[index][:start].strip(), texts[index][start:], None


def _parse_rects(box_list: str) -> list[Rect]:
    if not (boxes := _BOX.findall(box_list)):
        raise ValueError(f"{format_value(box_list)} is not a list of boxes")
    return [parse_box([float(number) * 1000 / 999 for number in box.split(",")]) for box in boxes]


FORMAT = Format("deepseek-ocr", "DeepSeek-OCR's Markdown with markers", _is_deepseek, _read_pages)
