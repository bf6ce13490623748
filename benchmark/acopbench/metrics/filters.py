"""Filters that exclude boxes from a score."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from acopbench.metrics import shared_rules as rules
from acopbench.model.page import HEADER_LABELS, IMAGE_LABELS, Box
from acopbench.model.problems import create_validation_error

NON_ARMENIAN = "non-armenian"
FILTER_LABELS: dict[str, tuple[str, ...]] = {
    NON_ARMENIAN: (),
    "graphics": ("Graphics",),
    "photo": ("Photo",),
    "image": IMAGE_LABELS,
    "header": HEADER_LABELS,
    "image-header": IMAGE_LABELS + HEADER_LABELS,
}


@dataclass(frozen=True, slots=True)
class LetterCounts:
    count: int
    foreign: int
    """The number of Latin or Cyrillic letters."""


def normalize_filters(filters: str | Iterable[str]) -> tuple[str, ...]:
    """Returns canonical filter names in a fixed order. `filters` is an iterable or a comma-separated string."""
    raw_names = filters.split(",") if isinstance(filters, str) else filters
    names = {str(name).strip().lower().replace("_", "-") for name in raw_names} - {""}
    if unknown := sorted(names - FILTER_LABELS.keys()):
        raise create_validation_error(
            "unknown-filter", f"there is no filter {unknown[0]!r}. Choose from {', '.join(FILTER_LABELS)}."
        )
    return tuple(name for name in FILTER_LABELS if name in names)


def get_excluded_labels(filters: Iterable[str]) -> list[str]:
    return sorted({label for name in filters for label in FILTER_LABELS[name]})


def are_numeric_labels(labels: Iterable[str]) -> bool:
    """Whether all `labels` are numeric class ids, which no filter can match."""
    return {label.isdigit() for label in labels} == {True}


def get_matching_filters(filters: Iterable[str], box: Box, letters: LetterCounts) -> list[str]:
    """The subset of `filters` that excludes `box`."""
    is_foreign = letters.count > 0 and letters.foreign / letters.count > rules.NON_ARMENIAN_SHARE
    return [name for name in filters if (is_foreign if name == NON_ARMENIAN else box.has_label(FILTER_LABELS[name]))]


def count_letters(texts: Sequence[str]) -> list[LetterCounts]:
    """Counts the letters in each of `texts`, which must all be non-empty."""
    if not texts:
        return []
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    distinct_codes = np.flatnonzero(np.bincount(codes) > 0)
    class_table = np.zeros(distinct_codes[-1] + 1, np.uint8)
    class_table[distinct_codes] = [_classify_character(code) for code in distinct_codes.tolist()]
    classes = class_table[codes]
    starts = np.cumsum([0, *map(len, texts[:-1])])
    letters, foreign = (np.add.reduceat(classes >= min_class, starts, dtype=np.int32).tolist() for min_class in (1, 2))
    return list(map(LetterCounts, letters, foreign, strict=True))


@cache
def _classify_character(code: int) -> int:
    """Returns 0 for a non-letter, 2 for a Latin or Cyrillic letter, and 1 for any other letter."""
    if not chr(code).isalpha():
        return 0
    return 2 if {"LATIN", "CYRILLIC"} & set(unicodedata.name(chr(code), "").split()) else 1
