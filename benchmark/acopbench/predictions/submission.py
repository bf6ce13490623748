"""Matches the files of a directory or a zip to a dataset's pages."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from acopbench.formats.parsed import ParsedPage, ParseErrorCollector
from acopbench.formats.result_filter import exclude_result_files
from acopbench.formats.syntax import parse_json, validate_utf8
from acopbench.formats.zip_archives import is_zip
from acopbench.model import limits
from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.predictions import archive
from acopbench.predictions.bundles import split_bundle
from acopbench.predictions.file import (
    DiskFile,
    ParsedFile,
    PredictionFile,
    Submission,
    create_file_size_problem,
    create_read_error,
)
from acopbench.predictions.file_selection import select_files
from acopbench.predictions.names import PageNameIndex, find_similar_page_name, is_scan_or_backup
from acopbench.predictions.numbering import PageNumberMatcher, match_by_page_number
from acopbench.system import files
from acopbench.text.number_formatting import format_truncated_list

_MAX_LISTED_NAMES = 3
_MAX_COMPARED_NAMES = 100


def open_submission(path: Path, page_names: Sequence[str], format: str | None = None) -> Submission:
    """`path` is a directory, a zip, or a single page's file. Parses no prediction; errors are in `problems`."""
    return _open_path(path, page_names, format, whole_document=False)


def open_document(
    path: Path,
    page_names: Sequence[str],
    numbered: bool = False,
    format: str | None = None,
    first_number: int | None = None,
) -> Submission:
    """Like `open_submission`, but `path` may also be one file with all pages, in the document's order.

    With `numbered`, files are matched to pages by number instead of name, counting from `first_number`.
    """
    return _open_path(
        path,
        page_names,
        format,
        whole_document=True,
        match_by_number=partial(match_by_page_number, first_number=first_number) if numbered else None,
    )


def _open_path(
    path: Path,
    page_names: Sequence[str],
    format: str | None,
    whole_document: bool,
    match_by_number: PageNumberMatcher | None = None,
) -> Submission:
    try:
        if not path.exists():
            raise create_validation_error(
                "no-predictions", "there is no such directory or file. Check the path.", str(path)
            )
        if not path.is_file() or is_zip(path):
            prediction_files = (
                _walk_directory(path) if path.is_dir() else archive.list_members(path) if path.is_file() else []
            )
            return _match_files(
                [replace(file, format=format) for file in prediction_files], page_names, match_by_number
            )
        file = DiskFile(_sanitize_file_name(path.name), path.stat().st_size, path.absolute(), format=format)
        with suppress(Refused):  # parsing the file as a page reports the error
            if parts := split_bundle(file, PageNameIndex(page_names)):
                return _match_files(parts, page_names)
        if len(page_names) == 1:
            return Submission({page_names[0]: file}, [])
        return _split_document(file, page_names) if whole_document else _match_files([file], page_names)
    except OSError as error:
        return Submission(
            {}, list(create_read_error(_sanitize_file_name(Path(error.filename or path).name), error).problems)
        )
    except Refused as error:
        return Submission({}, list(error.problems))


def _walk_directory(directory: Path, prefix: str = "") -> Iterator[PredictionFile]:
    with os.scandir(directory) as entries:
        for entry in entries:
            name, path = prefix + _sanitize_file_name(entry.name), Path(entry.path)
            if entry.is_file():
                yield DiskFile(name, entry.stat().st_size, path.absolute())
            elif files.is_hidden_or_system_file(Path(entry.name)):
                continue
            elif entry.is_dir(follow_symlinks=False):
                yield from _walk_directory(path, f"{name}/")


def _sanitize_file_name(name: str) -> str:
    """Replaces undecodable bytes, so that the name can be encoded as UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _filter_candidates(prediction_files: list[PredictionFile]) -> list[PredictionFile]:
    """Excludes files that are not predictions: system files, scans, backups, results and the truth."""
    non_result_names = set(exclude_result_files([file.name for file in prediction_files]))
    prediction_files = [
        file
        for file in prediction_files
        if file.name in non_result_names and not files.is_hidden_or_system_file(Path(file.name))
    ]
    prediction_files = [file for file in prediction_files if not is_scan_or_backup(file.name)]
    json_files = [file for file in prediction_files if file.name.lower().endswith(".json")]
    # If every file is JSON, keep the truth files, so that a dataset passed by mistake gets a specific error.
    if 0 < len(json_files) < len(prediction_files):
        truth_names = {file.name for file in json_files if _is_page_json(file)}
        return [file for file in prediction_files if file.name not in truth_names]
    return prediction_files


def _is_page_json(file: PredictionFile) -> bool:
    with suppress(Refused):
        if b'"annotations"' in (data := file.read_bytes()):
            content = parse_json(validate_utf8(data))
            return isinstance(content, dict) and "annotations" in content
    return False


def _match_files(
    prediction_files: list[PredictionFile], page_names: Sequence[str], match_by_number: PageNumberMatcher | None = None
) -> Submission:
    candidates = _filter_candidates(prediction_files)
    names = PageNameIndex(page_names)

    def create_matcher(files_to_match: list[PredictionFile]) -> Callable[[str], str | None]:
        return (
            match_by_number([file.name for file in files_to_match], page_names).get
            if match_by_number
            else names.match_file_name
        )

    # PDFs next to other predictions are the scans, or an engine's visualization of its boxes.
    pdfs = [file for file in candidates if _is_pdf(file)]
    prediction_files = [file for file in candidates if not _is_pdf(file)]
    match_page = create_matcher(prediction_files)
    prediction_files, problems = _expand_bundles(
        prediction_files, names, lambda file: match_page(file.name) is not None
    )
    if pdfs and not problems and all(match_page(file.name) is None for file in prediction_files):
        prediction_files, match_page, pdfs = prediction_files + pdfs, create_matcher(pdfs), []
    by_page: dict[str, list[PredictionFile]] = {}
    unmatched_names = []
    for file in sorted(prediction_files, key=lambda file: file.name):
        if (page := match_page(file.name)) is None:
            unmatched_names.append(file.name)
        else:
            by_page.setdefault(page, []).append(file)
    if not by_page:
        return Submission({}, problems or [_create_no_match_problem(unmatched_names, page_names)])
    pdf_names_by_page: dict[str, list[str]] = {}
    with suppress(Refused):  # the numbers in the names of scans need not be page numbers
        match_pdf_page = create_matcher(pdfs)
        for name in sorted(file.name for file in pdfs):
            if (page := match_pdf_page(name)) is not None:
                pdf_names_by_page.setdefault(page, []).append(name)
    selected, selection_problems = select_files(
        {page: by_page[page] for page in page_names if page in by_page}, pdf_names_by_page
    )
    problems += selection_problems
    problems += [
        create_file_size_problem(file.name) for file in selected.values() if file.size > limits.PREDICTION_FILE_BYTES
    ]
    if unmatched_names:
        problems.append(
            _create_unmatched_warning(unmatched_names, [page for page in page_names if page not in by_page])
        )
    return Submission(
        {page: file for page, file in selected.items() if file.size <= limits.PREDICTION_FILE_BYTES}, problems
    )


def _is_pdf(file: PredictionFile) -> bool:
    return file.name.lower().endswith(".pdf")


def _expand_bundles(
    prediction_files: list[PredictionFile], names: PageNameIndex, is_page: Callable[[PredictionFile], bool]
) -> tuple[list[PredictionFile], list[Problem]]:
    """Splits every `results.json`, and all other JSON files if no file name matches a page."""
    has_pages = any(map(is_page, prediction_files))
    expanded, problems = [], []
    for file in prediction_files:
        parts: list[PredictionFile] = []
        has_bundle_name = file.name.rpartition("/")[2] == "results.json"
        if not is_page(file) and (has_bundle_name or (not has_pages and file.name.lower().endswith(".json"))):
            try:
                parts = split_bundle(file, names)
            except Refused as error:
                if not has_pages and (has_bundle_name or len(prediction_files) == 1):
                    problems += [replace(problem, file=file.name) for problem in error.problems]
        expanded += parts or [file]
    return expanded, problems


def _format_names(names: Sequence[str]) -> str:
    return format_truncated_list(names, _MAX_LISTED_NAMES) or "none"


def _create_unmatched_warning(file_names: Sequence[str], missing_pages: Sequence[str]) -> Problem:
    """One warning for all unmatched files. It suggests a similar name from `missing_pages`, if there is one."""
    is_single_file = len(file_names) == 1
    message = "it matches no page, and is not scored."
    if not is_single_file:
        message = f"{len(file_names):,} files match no page, and are not scored: {_format_names(file_names)}"
        message += "." * (len(file_names) <= _MAX_LISTED_NAMES)
    for name in file_names[:_MAX_COMPARED_NAMES] if missing_pages else ():
        if page := find_similar_page_name(name, missing_pages):
            message += f" If {name} is for the page {page}, rename it."
            break
    return Problem("unknown-page", message, file_names[0] if is_single_file else None, severity="warning")


def _create_no_match_problem(file_names: Sequence[str], page_names: Sequence[str]) -> Problem:
    message = f"no file matches any page. Files: {_format_names(file_names)}. Pages: {_format_names(page_names)}."
    return Problem("no-predictions", f"{message} Name each file after its page, as in PAGE.csv or PAGE.txt.")


def _split_document(file: PredictionFile, page_names: Sequence[str]) -> Submission:
    errors = ParseErrorCollector()
    pages: list[ParsedPage] = []
    try:
        pages = file.parse_pages(errors)
    except Refused as error:
        errors.add_exception(error)
    if len(pages) == 1 and pages[0].index is None and PageNameIndex(page_names).match_file_name(file.name):
        return _match_files([file], page_names)
    indexes = [page.index for page in pages if page.index is not None]
    page_count = len(page_names)
    if len(pages) == page_count and (
        len(indexes) < page_count or sorted(indexes) == list(range(indexes[0], indexes[0] + page_count))
    ):
        by_index = dict(enumerate(pages))  # both sides may have the same page range at an offset
    elif len(set(indexes)) == len(pages) and all(0 <= index < page_count for index in indexes):
        by_index = dict(zip(indexes, pages, strict=True))
    else:
        page_range = f"pages {min(indexes) + 1} to {max(indexes) + 1}" if indexes else f"{len(pages)} page(s)"
        message = f"the file holds {page_range}, and there are {page_count} scans."
        errors.add_error(
            "page-count", f"{message} Give the same pages on both sides, or a directory with one file per page."
        )
        by_index = {}
    if any(page.blocks is not None and page.size is None for page in by_index.values()):
        # A block list leaves out a page that has no blocks, so a missing page is an empty one.
        by_index = {index: by_index.get(index, ParsedPage(blocks=())) for index in range(page_count)}
    file_by_page: dict[str, PredictionFile] = {
        page_names[index]: ParsedFile(file.name, 0, [replace(page, locations=page.get_word_locations())])
        for index, page in sorted(by_index.items())
    }
    return Submission(file_by_page, errors.get_problems(file.name))
