"""Selects the file to score when several match one page, and reports the others."""

import re
from collections.abc import Mapping, Sequence

from acopbench.formats.parsed import ParseErrorCollector
from acopbench.model.problems import Problem, Refused
from acopbench.predictions.file import PredictionFile
from acopbench.text.number_formatting import format_truncated_list
from acopbench.text.same_content import has_same_content

_MINERU_MIDDLE = re.compile(r"[_.]middle\.json$")
_MAX_LISTED_FILES, _MAX_LISTED_PAGES = 10, 3


def select_files(
    files_by_page: Mapping[str, Sequence[PredictionFile]], pdf_names_by_page: Mapping[str, Sequence[str]]
) -> tuple[dict[str, PredictionFile], list[Problem]]:
    """One file for each page, an error for each ambiguous page, and one warning for all ignored files.

    `pdf_names_by_page` has the PDFs that were taken for scans, and so are never selected.
    """
    selected, descriptions = {}, []
    problems: list[Problem] = []
    for page_name, page_files in files_by_page.items():
        try:
            file = selected[page_name] = _select_file(page_name, page_files)
        except Refused as error:
            selected[page_name] = page_files[0]
            problems += error.problems
            continue
        ignored_names = [other.name for other in page_files if other is not file]
        if ignored_names := [*ignored_names, *pdf_names_by_page.get(page_name, ())]:
            descriptions.append(f"{file.name} is scored and not {' or '.join(ignored_names[:_MAX_LISTED_FILES])}")
    if descriptions:
        subject = "1 page has" if len(descriptions) == 1 else f"{len(descriptions):,} pages have"
        message = f"{subject} more than one file. To score another file, remove the one that is scored: "
        problems.append(
            Problem(
                "ignored-file", message + format_truncated_list(descriptions, _MAX_LISTED_PAGES), severity="warning"
            )
        )
    if pdf_names := [name for page, names in pdf_names_by_page.items() if page not in selected for name in names]:
        message = "PDFs beside other predictions are taken for scans, and are not scored: "
        problems.append(
            Problem("ignored-file", message + format_truncated_list(pdf_names, _MAX_LISTED_PAGES), severity="warning")
        )
    return selected, problems


def _select_file(page_name: str, page_files: Sequence[PredictionFile]) -> PredictionFile:
    """Raises `Refused` unless the files are one prediction: one file with boxes, and text exports of it."""
    # MinerU 2 and 3 write each prediction twice: as a content list and as middle JSON.
    content_lists = {file.name for file in page_files if file.name.endswith("_content_list.json")}
    candidates = [
        file
        for file in page_files
        if file.name in content_lists or _MINERU_MIDDLE.sub("_content_list.json", file.name) not in content_lists
    ]
    if len(candidates) == 1:
        return candidates[0]
    box_files: list[PredictionFile] = []
    text_files: list[PredictionFile] = []
    for file in candidates:
        (text_files if file.is_text() else box_files).append(file)
    if len(box_files) != 1:
        raise _create_conflict_error(box_files or text_files, f"are for the same page, {page_name}. Keep one.")
    if conflicting := _find_conflicting_files(box_files[0], text_files):
        cause = f"are for the same page, {page_name}, and their texts differ. Remove the one from another run."
        raise _create_conflict_error([*box_files, *conflicting], cause)
    return box_files[0]


def _find_conflicting_files(box_file: PredictionFile, text_files: Sequence[PredictionFile]) -> list[PredictionFile]:
    errors = ParseErrorCollector()
    box_texts = _read_texts(box_file, errors)
    if any(problem.kind == "caption-without-box" for problem in errors.get_problems(None)):
        return []  # the parser drops these captions, which the engine's Markdown has
    return [
        file
        for file in text_files
        if not has_same_content(" ".join(_read_texts(file, ParseErrorCollector())), box_texts)
    ]


def _read_texts(file: PredictionFile, errors: ParseErrorCollector) -> list[str]:
    """A file that cannot be parsed has no text."""
    try:
        return [text for page in file.parse_pages(errors) for text in (page.text or "", *page.words.texts)]
    except Refused:
        return []


def _create_conflict_error(conflicting: Sequence[PredictionFile], cause: str) -> Refused:
    names = " and ".join(file.name for file in conflicting[:_MAX_LISTED_FILES])
    return Refused(Problem("two-files", f"{names} {cause}", conflicting[0].name))
