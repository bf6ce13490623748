"""Warnings about predictions, from the run record that `acopbench run` wrote to their directory."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from acopbench.engines import RECORD_FILE_NAME
from acopbench.model.problems import Problem, Refused
from acopbench.predictions import PredictionFile
from acopbench.predictions.archive import ZipMember, list_members
from acopbench.results.run_info import RunWarning
from acopbench.run.sources import PageSource
from acopbench.text.number_formatting import format_truncated_list

if TYPE_CHECKING:
    from acopbench.engines.record_format import PageEntry

_MAX_LISTED_PAGES = 50


def convert_to_problem(warning: RunWarning) -> Problem:
    page_count = f"{len(warning.pages):,} page{'s' * (len(warning.pages) != 1)}"
    message = f"{page_count} {warning.description}: {format_truncated_list(warning.pages, _MAX_LISTED_PAGES)}"
    return Problem(warning.kind, message, severity="warning")


def get_run_warnings(source: PageSource, predictions: Path, scan_digests: Mapping[str, str]) -> list[RunWarning]:
    """Skips files whose digest no longer matches the record. `scan_digests` is by page name."""
    page_files = {page.name: file for index, page in enumerate(source.pages) if (file := source.get_file(index))}
    try:
        entries = dict(_match_entries(predictions, page_files))
    except (ValueError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        description = f"not checked for cut-off answers, since {RECORD_FILE_NAME} cannot be read ({reason})"
        return [RunWarning("invalid-run-record", description, list(page_files))]
    warnings: dict[tuple[str, str], list[str]] = {}
    has_mixed_models = len({entry.served_model for entry in entries.values()} - {None}) > 1
    for page_name, entry in entries.items():
        keys = []
        if entry.cut_off:
            keys.append(("cut-off", "with an answer that was cut off at the token limit"))
        elif entry.empty:
            keys.append(("empty-answer", "with an empty answer"))
        elif entry.unknown_finish:
            keys.append(("unknown-finish", "with an unknown finish reason, so the answer may be incomplete"))
        if scan_digests.get(page_name, entry.scan_digest) != entry.scan_digest:
            keys.append(("scan-changed", "with an answer that was read from a different scan file"))
        if has_mixed_models and entry.served_model:
            keys.append(("mixed-models", f"answered by {entry.served_model}, which is one of several models"))
        for key in keys:
            warnings.setdefault(key, []).append(page_name)
    return [RunWarning(kind, description, pages) for (kind, description), pages in warnings.items()]


def _match_entries(predictions: Path, page_files: Mapping[str, PredictionFile]) -> Iterator[tuple[str, PageEntry]]:
    """Yields (page name, entry) for each file whose digest equals its entry's `content_digest`."""
    if not (entries := _load_entries(predictions, page_files)):
        return
    from acopbench.engines.record_format import hash_content

    for page_name, file in page_files.items():
        with suppress(Refused):  # the pipeline reports an unreadable file
            if (entry := entries.get(file.name)) and entry.content_digest == hash_content(file.read_bytes()):
                yield page_name, entry


def _load_entries(predictions: Path, page_files: Mapping[str, PredictionFile]) -> dict[str, PageEntry]:
    """The entries of all records in ancestor directories of `page_files`, by file name in the submission."""
    record_names = {
        str(parent / RECORD_FILE_NAME) for file in page_files.values() for parent in PurePosixPath(file.name).parents
    }
    records: dict[str, Path | PredictionFile]
    if any(isinstance(file, ZipMember) for file in page_files.values()):
        records = {member.name: member for member in list_members(predictions) if member.name in record_names}
    else:
        root = predictions if predictions.is_dir() else predictions.parent
        records = {name: root / name for name in sorted(record_names) if (root / name).is_file()}
    entries: dict[str, PageEntry] = {}
    for name, record in records.items():
        from acopbench.engines.record_format import load_record, parse_record  # pydantic is slow to import

        _, pages = load_record(record) if isinstance(record, Path) else parse_record(record.read_bytes())
        entries |= {name.removesuffix(RECORD_FILE_NAME) + entry.file: entry for entry in pages.values() if entry.file}
    return entries
