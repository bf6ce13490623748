"""Which files of a local dataset are pages, and warnings about those that are ignored or ambiguous."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from acopbench.formats.documentation_files import has_documentation_name, has_uppercase_documentation_name
from acopbench.formats.syntax import validate_utf8
from acopbench.model.page import Page
from acopbench.model.problems import Problem, raise_errors
from acopbench.text.number_formatting import format_truncated_list
from acopbench.text.same_content import has_same_content
from acopbench.truth.dataset import PackedPage
from acopbench.truth.plain_text import add_text_truth

GROUND_TRUTH_SUFFIX = ".gt.txt"
_EXPORT_METADATA_FILES = ("mets.xml", "metadata.xml")
_MAX_LISTED_FILES, _MAX_SAMPLED_PAGES, _SAMPLE_BYTES = 5, 5, 4096


def select_text_pages(
    root: Path, paths: Sequence[str], has_scan: Callable[[str], bool]
) -> tuple[list[str], list[Problem]]:
    """The `.txt` files among `paths` that are pages, and a warning for each whose name is ambiguous."""
    text_paths = [path for path in paths if path.lower().endswith(".txt")]
    ambiguous_paths = dict.fromkeys(
        path
        for path in text_paths
        if has_documentation_name(path) and not path.endswith(GROUND_TRUTH_SUFFIX) and not has_scan(path)
    )
    page_paths = [path for path in text_paths if path not in ambiguous_paths]

    def is_page(path: str) -> bool:
        if has_uppercase_documentation_name(path):
            return False
        directory = path.rpartition("/")[0]
        if not (siblings := [other for other in page_paths if other.rpartition("/")[0] == directory]):
            return not page_paths
        if all(other.endswith(GROUND_TRUTH_SUFFIX) for other in siblings):
            return False
        return _detect_script(root, [path]) == _detect_script(root, siblings[:_MAX_SAMPLED_PAGES])

    warnings, ignored_paths = [], set()
    for path in ambiguous_paths:
        stem = PurePosixPath(path).stem
        if is_page(path):
            message = f"it is read as a page. If it is documentation, rename it to {stem}.md; if not, to {stem}.gt.txt."
            warnings.append(Problem("doubtful-page", message, path, severity="warning"))
        else:
            ignored_paths.add(path)
            message = f"it is not read as a page. If it is one, rename it to {stem}.gt.txt; if not, to {stem}.md."
            warnings.append(Problem("ignored-truth", message, path, severity="warning"))
    return [path for path in text_paths if path not in ignored_paths], warnings


def check_ignored_files(
    root: Path, paths: Iterable[str], pages: Sequence[PackedPage], get_page_name: Callable[[str], str]
) -> list[Problem]:
    """One warning for the files among `paths` that produced none of `pages`.

    Raises `Refused` if one is a `.gt.txt` file, which is explicitly truth, and it contradicts the page that was read.
    """
    origins = {page.header.origin for page in pages}
    pages_by_name = {page.header.name: page for page in pages}
    descriptions, errors = [], []
    for path in paths:
        if path in origins or PurePosixPath(path).name.lower() in _EXPORT_METADATA_FILES:
            continue
        if (page := pages_by_name.get(get_page_name(path))) is None:
            descriptions.append(path)
            continue
        descriptions.append(f"{path} (page {page.header.name} is read from {page.header.origin})")
        if path.endswith(GROUND_TRUTH_SUFFIX) and not _is_same_truth(root / path, page):
            message = f"it and {page.header.origin} are both truth for page {page.header.name}, and their texts differ."
            errors.append(Problem("two-files", f"{message} Keep one.", path))
    raise_errors(errors)
    if not descriptions:
        return []
    subject = (
        "1 file in the dataset is" if len(descriptions) == 1 else f"{len(descriptions):,} files in the dataset are"
    )
    message = f"{subject} not read as truth: {format_truncated_list(descriptions, _MAX_LISTED_FILES)}"
    return [Problem("ignored-truth", message, severity="warning")]


def _is_same_truth(text_path: Path, page: PackedPage) -> bool:
    paragraphs = add_text_truth(Page(page.header.name), validate_utf8(text_path.read_bytes()).decode()).boxes
    return has_same_content(" ".join(box.text for box in paragraphs), (box.text for box in page.unpack_page().boxes))


def _detect_script(root: Path, paths: Sequence[str]) -> str | None:
    """The most frequent Unicode script of the letters at the start of the files, such as "ARMENIAN"."""
    sample = "".join((root / path).read_bytes()[:_SAMPLE_BYTES].decode(errors="ignore") for path in paths)
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in sample if letter.isalpha())
    return max(scripts, key=scripts.__getitem__, default=None)
