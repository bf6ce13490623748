"""RapidOCR's `to_json()`: lines with four points in the scan's pixels."""

from acopbench.formats.content import Content, Format
from acopbench.formats.json_fields import parse_box
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector
from acopbench.formats.words import add_line


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    builder = PageBuilder()
    for number, line in enumerate(content.json, 1):
        add_line(builder, (parse_box(line["box"]), line["txt"], f"line {number}", line.get("score")))
    return [builder.build_page()]


FORMAT = Format("rapidocr", "RapidOCR JSON", lambda content: {"box", "txt"} <= content.record_keys, _read_pages)
