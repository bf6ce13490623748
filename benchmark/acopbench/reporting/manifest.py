"""The manifest of the files that a run wrote to its output directory. No other file is replaced or removed."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import orjson
from isal import isal_zlib

from acopbench.model.result_files import (
    FORMAT_VERSION,
    MANIFEST,
    PAGE_FILES,
    PAGE_TABLE,
    SUMMARY,
    WEB_REPORT,
    is_result_name,
)
from acopbench.reporting.metrics.registry import create_reporters
from acopbench.reporting.metrics.reporter import DiagnosticTotals
from acopbench.results.storage import JSON_SHAPE_ERRORS, read_result
from acopbench.system.files import encode_json, encode_os_string, make_file_stem, write_atomically

_ACOPBENCH_FIELD_PATTERN = re.compile(rb'"(?:redundant_box_count|acopbench_version|format_version)"')
_CHUNK_BYTES = 1024**2


def list_files(directory: Path) -> list[str]:
    """Returns the sorted relative POSIX paths of all files under `directory`."""
    listings = ((Path(parent).relative_to(directory), names) for parent, _, names in os.walk(directory))
    return sorted((prefix / name).as_posix() for prefix, names in listings for name in names)


def write_manifest(directory: Path, names: Iterable[str]) -> None:
    checksums = {os.fsencode(name).decode(): _compute_checksum(directory / name) for name in names}
    write_atomically(directory / MANIFEST, encode_json({"format_version": FORMAT_VERSION, "files": checksums}))


def list_result_files(directory: Path, candidates: Collection[str] | None = None) -> set[str]:
    """Returns the files of the result in `directory`, except those modified since it was written.

    Each file is read to verify its checksum. `candidates` limits the check to the given names.
    """

    def is_candidate(name: str) -> bool:
        return (candidates is None or name in candidates) and _is_result_file(directory, name)

    if not (directory / MANIFEST).exists():
        with suppress(OSError, *JSON_SHAPE_ERRORS):
            return set(filter(is_candidate, map(encode_os_string, _infer_result_files(directory))))
    with suppress(OSError, *JSON_SHAPE_ERRORS):
        manifest = orjson.loads((directory / MANIFEST).read_bytes())
        checksums = {encode_os_string(name): checksum for name, checksum in manifest["files"].items()}
        return {
            name for name in checksums if is_candidate(name) and _compute_checksum(directory / name) == checksums[name]
        }
    return set()


def _infer_result_files(directory: Path) -> Iterator[str]:
    """Yields the files of a result with no manifest: one written by 0.1.0, or copied without its hidden files."""
    result = read_result(directory / SUMMARY)
    yield SUMMARY
    # The upstream kit uses the same file names, so each report must contain a field that only acopbench writes.
    reporters, empty_table = create_reporters(result.metrics), replace(result.pages, rows=())
    reports = [name for reporter in reporters for name in reporter.get_report_fields(empty_table, DiagnosticTotals(()))]
    for name in WEB_REPORT, *reports:
        with suppress(OSError), (directory / name).open("rb") as file:
            if _ACOPBENCH_FIELD_PATTERN.search(file.read(_CHUNK_BYTES)):
                yield name
    with suppress(OSError), (directory / PAGE_TABLE).open("rb") as file:
        if file.readline(_CHUNK_BYTES).startswith(b"\xef\xbb\xbfpage_name,source,"):
            yield PAGE_TABLE
    stems = {encode_os_string(make_file_stem(page.page_name)) for page in result.pages}
    for subdirectory in PAGE_FILES, *filter(None, (reporter.overlay_directory for reporter in reporters)):
        for name in list_files(directory / subdirectory):
            if Path(name).stem in stems and Path(name).suffix in (".js", ".jpg", ".png", ".json"):
                yield f"{subdirectory}/{os.fsencode(name).decode()}"


def _is_result_file(directory: Path, name: str) -> bool:
    """Whether `name` is a result file inside `directory`, reached by no symlink. A manifest is untrusted input."""
    parts = name.replace("\\", "/").split("/")
    if not is_result_name(parts[0]) or ".." in parts:
        return False
    has_symlink = any(directory.joinpath(*parts[:depth]).is_symlink() for depth in range(1, len(parts) + 1))
    return not has_symlink and (directory / name).is_file()


def _compute_checksum(path: Path) -> str:
    """Returns `size:crc32`, which detects a modified file at a fraction of a cryptographic hash's cost."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = isal_zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"
