"""The format of the run record, and its migration from version 1, which acopbench 0.2.0 wrote.

It is JSON Lines. The first line describes the engine, and each other line one page.
"""

import codecs
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Self

import orjson
from pydantic import BaseModel, ValidationError, model_validator

from acopbench.engines.engine import EngineConditions, EngineSettings
from acopbench.system import files

FORMAT_VERSION = 2


class RecordHeader(BaseModel, extra="allow"):
    format_version: int = 1
    engine: str
    settings: EngineSettings
    acopbench: str | None = None


class PageEntry(BaseModel, extra="allow"):
    """One page's line. `docs/engines.md` describes the fields. Those that an engine adds are kept as extras."""

    page_name: str
    scan_digest: str | None = None
    size: tuple[int, int] | None = None
    conditions: EngineConditions = {}
    file: str | None = None
    error: str | None = None
    content_digest: str | None = None
    seconds: float = 0
    seconds_waited: float = 0
    cut_off: bool = False
    empty: bool = False
    unknown_finish: bool = False
    attempt_count: int = 1
    reduced_to: tuple[int, int] | None = None
    served_model: str | None = None
    finish_reason: str | None = None
    max_tokens: int | None = None
    output_tokens: int | None = None
    response_files: list[str] = []

    @model_validator(mode="after")
    def check_file(self) -> Self:
        if self.file is None and self.error is None:
            raise ValueError("a page must have the field file or error")
        path = PureWindowsPath(self.file or "")  # it splits at both separators
        if path.anchor or ".." in path.parts:
            raise ValueError(f"file must be inside the directory, got {self.file!r}")
        return self


def hash_content(data: bytes) -> str:
    """Ignores whitespace and a BOM, which editors and version control change without changing the answer."""
    return files.compute_digest(b"".join(data.removeprefix(codecs.BOM_UTF8).split()))


def serialize_lines(lines: Iterable[RecordHeader | PageEntry]) -> bytes:
    return b"".join(
        orjson.dumps(line.model_dump(exclude_unset=True), option=orjson.OPT_APPEND_NEWLINE) for line in lines
    )


def parse_record(data: bytes) -> tuple[RecordHeader, dict[str, PageEntry]]:
    """Returns the header, and the last entry of each page by name. Raises `ValueError` for an invalid record."""
    lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    try:
        orjson.loads(lines[-1])
    except orjson.JSONDecodeError:
        lines.pop()  # an unterminated last line is a write that a crash interrupted
    numbered_lines = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not numbered_lines:
        raise ValueError("the header line is missing")
    header = _parse_line(RecordHeader, *numbered_lines[0])
    if header.format_version > FORMAT_VERSION:
        raise ValueError(f"format_version {header.format_version} needs a later release of acopbench")
    entries = (_parse_line(PageEntry, *line) for line in numbered_lines[1:])
    return header, {entry.page_name: entry for entry in entries}


def load_record(path: Path) -> tuple[RecordHeader, dict[str, PageEntry]]:
    """As `parse_record`, with a version 1 record migrated in memory."""
    header, entries = parse_record(path.read_bytes())
    if header.format_version == 1:
        # Version 1 has no content_digest. A file that is newer than the record may have been replaced, and gets none.
        record_mtime = path.stat().st_mtime_ns
        for entry in entries.values():
            with suppress(OSError):
                if entry.file and (file := path.parent / entry.file).stat().st_mtime_ns <= record_mtime:
                    data = file.read_bytes()
                    entry.content_digest, entry.empty = hash_content(data), not data.strip()
        header.format_version = FORMAT_VERSION
    return header, entries


def _parse_line[T: BaseModel](model: type[T], line_number: int, line: bytes) -> T:
    try:
        return model.model_validate_json(line)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise ValueError(
            ": ".join(map(str, (f"line {line_number}", *first_error["loc"], first_error["msg"])))
        ) from None
