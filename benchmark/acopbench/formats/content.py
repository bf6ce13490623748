"""`Format` and its input, `Content`: a file whose syntax is parsed once for all formats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from acopbench.formats import markup, syntax
from acopbench.formats.delimited import DelimitedTable, find_table
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector
from acopbench.model.problems import Refused

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


@dataclass
class Content:
    """At most one of `json`, `root`, `table` and `syntax_error` is set. Plain text has none."""

    data: bytes = b""
    json: Any = None
    root: Element | None = None
    """The root element of XML or HTML."""
    tag: str = ""
    """The root element's name, in lower case and without its namespace."""
    table: DelimitedTable | None = None
    syntax_error: Refused | None = None
    """Reported unless a format parses `data` itself."""
    suffix: str = ""
    """The file name's suffix, in lower case."""

    @cached_property
    def record_keys(self) -> set[Any]:
        """If the JSON is a list of objects, the keys that have a value in any of them."""
        if isinstance(self.json, list) and all(isinstance(record, Mapping) for record in self.json):
            return {key for record in self.json for key, value in record.items() if value is not None}
        return set()


@dataclass(frozen=True)
class Format:
    name: str
    """The value of --format."""
    title: str
    """The display name, used in messages."""
    detect: Callable[[Content], bool]
    """Whether the content is of this format. It must be false for the files of every other format."""
    read: Callable[[Content, ParseErrorCollector], list[ParsedPage]]
    is_fallback: bool = False
    """If true, it is selected only when no other format matches, and --format bypasses `detect`."""


def parse_content(data: bytes, name: str = "") -> Content:
    content = _parse_syntax(data)
    content.suffix = PurePosixPath(name).suffix.lower()
    return content


def _parse_syntax(data: bytes) -> Content:
    try:
        if tag := markup.detect_root_tag(data):
            return Content(data, root=markup.parse_markup(data, tag), tag=tag)
        data = syntax.validate_utf8(data)
        if syntax.looks_like_json(data):
            return Content(data, json=syntax.parse_json(data))
        return Content(data, table=find_table(data))
    except Refused as error:
        return Content(data, syntax_error=error)
