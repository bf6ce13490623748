"""Matches file names to page names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

from acopbench.formats.documentation_files import has_uppercase_documentation_name
from acopbench.formats.engines import plain_text
from acopbench.images.scans import IMAGE_SUFFIXES
from acopbench.system.files import make_file_stem

_SCAN_SUFFIX = "|".join(map(re.escape, (*IMAGE_SUFFIXES, ".pdf")))
_SCAN_SUFFIX_PATTERN = re.compile(rf"(?:{_SCAN_SUFFIX})$", re.IGNORECASE)
# Suffixes that tools append to the scan's name. PaddleOCR and Document AI number the only page of a PDF 0.
_INNER_SUFFIX = re.compile(
    rf"(?:{_SCAN_SUFFIX}|\.(?:alto|page|hocr|csv|tsv|ocr|abbyy|middle)|_(?:content_list|middle|res|0_res|det|abbyy)|-0)$",
    re.IGNORECASE,
)
# Fixed file names that tools write into a directory named after the scan.
_FIXED_NAME = re.compile(r"/(?:middle_json|result|result_ori|analyzeDocResponse|detectDocumentTextResponse)$")
_SUFFIX = re.compile(r"\.[^./]*$")
_MIN_NAME_SIMILARITY = 60


def is_scan_or_backup(name: str) -> bool:
    return name.lower().endswith((*IMAGE_SUFFIXES, "~", ".bak"))


class PageNameIndex:
    """Looks up a page by its name, by the file stem that `pull` writes, or by an unambiguous normalized name."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_exact_name = {make_file_stem(name): name for name in names} | {name: name for name in names}
        self._by_normalized_name: dict[str, str | None] = {}
        for spelling, name in self._by_exact_name.items():
            for key in {_normalize_name(spelling), _normalize_name(_SCAN_SUFFIX_PATTERN.sub("", spelling))}:
                self._by_normalized_name[key] = name if self._by_normalized_name.get(key, name) == name else None
        self._by_file_name: dict[str, list[str]] = {}
        for name in names:
            self._by_file_name.setdefault(_normalize_name(name.rpartition("/")[2]), []).append(name)

    def match_bundle_key(self, name: str) -> str | None:
        """`name` is a page or scan name inside a bundle. Surya truncates such a name at its first dot."""
        return self.match_file_name(f"{name}.json") or self._by_truncated_name.get(name)

    @cached_property
    def _by_truncated_name(self) -> dict[str, str | None]:
        page_by_prefix: dict[str, str | None] = {}
        for name in self._names:
            prefix = make_file_stem(name).partition(".")[0]
            page_by_prefix[prefix] = None if prefix in page_by_prefix else name
        return page_by_prefix

    def match_file_name(self, file_name: str) -> str | None:
        if file_name.endswith(plain_text.SUFFIXES) and has_uppercase_documentation_name(file_name):
            # README.md is no prediction for a page named `readme`, so letter case must match.
            return next(filter(None, map(self._by_exact_name.get, _generate_stems(file_name))), None)
        for stem in _generate_stems(file_name):
            if (
                page := self._by_exact_name.get(stem) or self._by_normalized_name.get(_normalize_name(stem))
            ) is not None:
                return page
        # Directories below a batch may differ, as in 1925/scans/p1.tif and 1925/alto/p1.xml, or be omitted.
        batch = file_name.partition("/")[0] + "/" if "/" in file_name else ""
        for stem in _generate_stems(file_name):
            if (
                len(
                    pages := [
                        name for name in self._by_file_name.get(_normalize_name(stem), ()) if name.startswith(batch)
                    ]
                )
                == 1
            ):
                return pages[0]
        return None


def find_similar_page_name(file_name: str, page_names: Sequence[str]) -> str | None:
    """The page name most similar to `file_name`, or None if none reaches `_MIN_NAME_SIMILARITY`."""
    from rapidfuzz import fuzz, process

    stem = _SUFFIX.sub("", file_name.rpartition("/")[2])
    match = process.extractOne(stem, page_names, scorer=fuzz.ratio, score_cutoff=_MIN_NAME_SIMILARITY)
    return match[0] if match else None


def _generate_stems(file_name: str) -> Iterator[str]:
    """Candidate page names for `file_name`, longest first. A page name may contain slashes."""
    path = _SUFFIX.sub("", file_name)
    for parts in (candidate.split("/")[-8:] for candidate in dict.fromkeys((path, _FIXED_NAME.sub("", path)))):
        for start in range(len(parts)):
            stem = "/".join(parts[start:])
            yield stem
            yield stem.removesuffix("_res")  # before `_0_res`, for a page whose own name ends in _0
            for _ in range(2):
                stem = _INNER_SUFFIX.sub("", stem)
                yield stem


def _normalize_name(name: str) -> str:
    # Not casefold, which would make ﬓ and մն, or և and եւ, one name.
    return unicodedata.normalize("NFC", name).lower()
