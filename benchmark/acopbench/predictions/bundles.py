"""Splits a bundle (one JSON file of named pages, such as Surya's `results.json`) into one file per page."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import orjson

from acopbench.formats.content import Content, parse_content
from acopbench.formats.json_fields import has_keys
from acopbench.formats.json_parts import JsonPart, MalformedJsonError, iter_json_parts, read_first_byte
from acopbench.formats.parsed import check_page_count
from acopbench.formats.registry import detect_formats
from acopbench.formats.syntax import check_json_values, looks_like_json, parse_json
from acopbench.model import limits
from acopbench.model.problems import Refused, create_validation_error
from acopbench.predictions.file import DiskFile, PredictionFile, create_file_size_problem, create_read_error
from acopbench.predictions.names import PageNameIndex
from acopbench.system.files import make_file_stem

_MAX_PAGE_FIELD_COUNT = 24
"""No format has more top-level fields, so this many suffice to detect an object that is a single page."""


@dataclass(frozen=True)
class BundledFile(PredictionFile):
    source: bytes | tuple[Path, JsonPart]
    """The page's JSON, or the bundle's path and the page's byte range."""

    def read_bytes(self) -> bytes:
        if isinstance(self.source, bytes):
            data = self.source
        else:
            path, part = self.source
            try:
                with path.open("rb") as stream:
                    data = part.read_bytes(stream)
            except OSError as error:
                raise create_read_error(self.name, error) from None
        return str(parse_json(data, check_limits=False)).encode() if self.name.endswith(".txt") else data.strip()


def split_bundle(file: PredictionFile, names: PageNameIndex) -> list[PredictionFile]:
    """One file per entry, or none if no entry matches a page. Raises `Refused` on invalid JSON."""
    if isinstance(file, DiskFile) and file.size <= limits.ARCHIVE_BYTES:
        try:
            with file.path.open("rb") as stream:
                if read_first_byte(stream) in (b"[", b"{"):
                    return _split_json_stream(file, stream, names, file.path)
        except OSError as error:
            raise create_read_error(file.name, error) from None
        except MalformedJsonError:
            if file.size > limits.PREDICTION_FILE_BYTES:  # a smaller file is parsed whole, for the error's line number
                raise _create_invalid_json_error(file) from None
    data = file.read_bytes()
    if not looks_like_json(data.removeprefix(b"\xef\xbb\xbf")):
        return []
    with suppress(MalformedJsonError):
        return _split_json_stream(file, io.BytesIO(data), names)
    content = parse_content(data)
    if content.syntax_error:
        raise content.syntax_error
    return _split_json_stream(file, io.BytesIO(orjson.dumps(content.json)), names)  # the JSON was in a code fence


def _split_json_stream(
    file: PredictionFile, stream: IO[bytes], names: PageNameIndex, path: Path | None = None
) -> list[PredictionFile]:
    """Splits an object by key, unless it is a single page, or a list of PaddleOCR results by `input_path`."""
    page_files: list[PredictionFile] = []
    fields: dict[str, Any] = {}
    matches_a_page = False
    for part in iter_json_parts(stream):
        if part.end - part.start > limits.PREDICTION_FILE_BYTES:
            raise Refused(create_file_size_problem(file.name))
        data = part.read_bytes(stream)
        check_json_values(data)
        value = part.parse_value(stream)
        if (name := _get_scan_name(value) if part.key is None else part.key) is None:
            return []
        if part.key is not None and len(fields) < _MAX_PAGE_FIELD_COUNT:
            fields[part.key] = value
        page = names.match_bundle_key(name)
        matches_a_page |= bool(page)
        file_name = f"{file.name}/{make_file_stem(page or name)}.{'txt' if isinstance(value, str) else 'json'}"
        page_files.append(BundledFile(file_name, len(data), (path, part) if path else data, format=file.format))
        check_page_count(len(page_files))
    return page_files if matches_a_page and not (len(fields) > 1 and detect_formats(Content(json=fields))) else []


def _get_scan_name(item: Any) -> str | None:
    result = item["res"] if has_keys(item, "res") else item
    if has_keys(result, "input_path") and result.get("page_index") is None:
        return str(result["input_path"]).replace("\\", "/")
    return None


def _create_invalid_json_error(file: PredictionFile) -> Refused:
    return create_validation_error(
        "bad-json", "the JSON is broken or cut off. Export it again, or save one file per page.", file.name
    )
