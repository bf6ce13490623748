"""Checks that an output directory holds the answers of one model, and one answer for each scan."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from acopbench.engines.record_format import PageEntry
from acopbench.model.page import Page
from acopbench.model.problems import Problem, Refused
from acopbench.predictions.names import PageNameIndex
from acopbench.system import files
from acopbench.text.number_formatting import format_truncated_list

_MAX_LISTED_FILES = 5


def find_scan_conflicts(entries: Mapping[str, PageEntry], pages: Sequence[Page]) -> Iterator[Problem]:
    """Yields an error for each file of `entries` that would be scored for one of `pages`, but is of another scan."""
    scans = {page.name: page.scan for page in pages}
    page_names = PageNameIndex(list(scans))
    for file_name, entry in entries.items():
        page_name = entry.page_name if entry.page_name in scans else page_names.match_file_name(file_name)
        with suppress(Refused):  # an unreadable scan is reported when its page is attempted
            if page_name and (scan := scans[page_name]) and scan.compute_digest() != entry.scan_digest:
                message = (
                    f"the file is the answer for a different scan than that of page {page_name}. "
                    "Give a new --output-dir, or delete the file to read the new scan."
                )
                yield Problem("scan-changed", message, file_name)


def find_mixed_models(entries: Mapping[str, PageEntry]) -> Iterator[Problem]:
    """Yields an error if the files of `entries` are from several models, which acopbench 0.2.0 allowed."""
    files_by_model: dict[str, list[str]] = {}
    for file_name, entry in entries.items():
        if entry.served_model:
            files_by_model.setdefault(entry.served_model, []).append(file_name)
    if len(files_by_model) > 1:
        models = " and ".join(
            f"{model} ({format_truncated_list(names, _MAX_LISTED_FILES)})" for model, names in files_by_model.items()
        )
        message = f"the directory mixes answers from {models}. Give a new --output-dir, or keep one model's files."
        yield Problem("mixed-models", message)


def assign_file_stems(page_names: Iterable[str], recorded_names: Collection[str]) -> dict[str, str]:
    """Returns the relative path of each page's prediction, without its suffix.

    Names that differ only in letter case or Unicode normalization are one file on macOS and Windows, so each of them
    gets a subdirectory.
    """
    stems = {name: files.make_file_stem(name) for name in (*page_names, *recorded_names)}
    keys = {name: unicodedata.normalize("NFD", stem).casefold() for name, stem in stems.items()}
    key_counts = Counter(keys.values())
    return {
        name: stem
        if key_counts[keys[name]] == 1
        else f"{files.compute_digest(name)[: files.SHORT_DIGEST_LENGTH]}/{stem}"
        for name, stem in stems.items()
    }
