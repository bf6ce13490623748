"""The output of every reader: pages in the file's units, and the problems detected during parsing."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from acopbench.model import limits
from acopbench.model.prediction import Block, Words
from acopbench.model.problems import Problem, Refused, create_validation_error

MAX_PROBLEMS_PER_KIND = 20
MAX_PAGES = 20_000
Extent = tuple[float, float]
"""Width and height, in a file's units."""
SourceLocation = int | str | None
"""A line number, or a description such as "block 3" where the format has no lines."""


class ParseErrorCollector:
    """Collects one file's problems. Stores the first `MAX_PROBLEMS_PER_KIND` of each kind and counts the rest."""

    def __init__(self) -> None:
        self._problems: list[Problem] = []
        self._counts: Counter[tuple[str, Literal["error", "warning"]]] = Counter()

    def add_error(
        self,
        kind: str,
        message: str,
        location: SourceLocation = None,
        column: str | None = None,
        severity: Literal["error", "warning"] = "error",
    ) -> None:
        self._counts[kind, severity] += 1
        if self._counts[kind, severity] <= MAX_PROBLEMS_PER_KIND:
            line, message = (None, f"{location}: {message}") if isinstance(location, str) else (location, message)
            self._problems.append(Problem(kind, message, None, line, column, severity))

    def add_exception(self, error: Refused) -> None:
        self._problems += error.problems

    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self._problems)

    def get_problems(self, file: str | None) -> list[Problem]:
        summaries = [
            Problem(kind, f"and {count - MAX_PROBLEMS_PER_KIND:,} more of this kind in this file.", severity=severity)
            for (kind, severity), count in self._counts.items()
            if count > MAX_PROBLEMS_PER_KIND
        ]
        return [replace(problem, file=problem.file or file) for problem in self._problems + summaries]


@dataclass(slots=True)
class ParsedPage:
    """One page of a prediction file, before validation and conversion to scan coordinates."""

    words: Words = field(default_factory=Words)
    """A word whose row is "" forms a separate row."""
    blocks: Sequence[Block] | None = None
    """In a block format, the block of each word. A block without text has an empty word."""
    text: str | None = field(default=None, kw_only=True)
    """The page's printed text, in a format with no boxes."""
    size: Extent | None = None
    """The page's size, where the file states it."""
    unit: str = "pixel"
    """Any other unit needs `size`, and the scan's, to become pixels."""
    scale: str = "pixels"
    """The format's coordinate system when it states no size, as a value of --scale."""
    y_up: bool = False
    rotation_degrees: int = 0
    """The counterclockwise rotation that the engine applied to the scan before detecting the boxes."""
    deskew_advice: str = ""
    """Advice for the error message, for an engine whose deskewing shows only as a slightly different `size`."""
    index: int | None = None
    """The zero-based page index in the document, if the file numbers its pages."""
    locations: Sequence[SourceLocation] | Callable[[], Sequence[SourceLocation]] = ()
    """Each word's location in the file, or a function that computes the locations when a message needs them."""
    columns: Sequence[str | None] = (None, None, None, None)
    """The file's names for the four coordinates."""
    has_user_rows: bool = False
    """Whether the rows come from `group_row`, and not from an engine's own lines."""
    text_element_count: int | None = None
    """The number of elements that should contain text, if it differs from the word count."""
    lacks_text: bool = False
    """Whether the file has boxes that should hold text, and no text in any."""
    format: str = ""
    """The name of the format that read it. Empty for an empty page that any format could have written."""

    def get_word_locations(self) -> Sequence[SourceLocation]:
        return self.locations() if callable(self.locations) else self.locations


class PageBuilder:
    """Accumulates the words or blocks of one page."""

    def __init__(self) -> None:
        self.rects: list[Sequence[float]] = []
        self.rows: list[str] = []
        self.texts: list[str] = []
        self.locations: list[SourceLocation] = []
        self.confidences: list[Any] = []
        self.blocks: list[Block] = []

    def add_word(
        self, rect: Sequence[float], row: str, text: str, location: SourceLocation, confidence: Any = None
    ) -> None:
        self.rects.append(rect)
        self.rows.append(row)
        self.texts.append(text)
        self.locations.append(location)
        self.confidences.append(confidence)
        if len(self.texts) > limits.PAGE_WORDS:
            raise create_word_limit_error()

    def add_row(
        self,
        rects: Sequence[Any],
        row: str,
        texts: Sequence[str],
        locations: Sequence[SourceLocation],
        confidences: Sequence[Any],
    ) -> None:
        """Equivalent to calling `add` for each word of a row, but faster."""
        self.rects += rects
        self.rows += [row] * len(texts)
        self.texts += texts
        self.locations += locations
        self.confidences += confidences
        if len(self.texts) > limits.PAGE_WORDS:
            raise create_word_limit_error()

    def truncate_words(self, count: int) -> None:
        for column in (self.rects, self.rows, self.texts, self.locations, self.confidences):
            del column[count:]

    def build_page(self, confidence_unit: float = 1, **page_fields: Any) -> ParsedPage:
        """`confidence_unit` is the format's maximum confidence. `page_fields` are passed to `ParsedPage`."""
        rects = np.array(self.rects, dtype=np.float64).reshape(-1, 4)
        words = Words(rects, self.rows, self.texts, True, normalize_confidences(self.confidences, confidence_unit))
        return ParsedPage(words, locations=self.locations, **page_fields)


def parse_confidences(values: Sequence[Any]) -> NDArray[np.float64]:
    """Returns NaN for a non-numeric value. No score depends on confidences, so invalid ones are not reported."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return np.array(values, dtype=np.float64).reshape(len(values))
    numbers = np.full(len(values), math.nan)
    for index, value in enumerate(values):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            numbers[index] = float(value.replace(",", ".") if isinstance(value, str) else value)
    return numbers


def normalize_confidences(values: Sequence[Any], unit: float | None) -> NDArray[np.float64] | None:
    """Scales `values` to 0-1. With no `unit`, they are percentages if any exceeds 1. Engines write -1 for unknown."""
    if all(value is None for value in values):
        return None
    numbers = parse_confidences(values)
    numbers /= unit or (100 if (numbers > 1).any() else 1)
    is_valid = (numbers >= 0) & (numbers <= 1)
    return np.where(is_valid, numbers, math.nan) if is_valid.any() else None


def parse_size(width: Any, height: Any) -> Extent | None:
    """None unless both are positive numbers: writers that don't know the size leave it out or write 0."""
    try:
        size = float(width), float(height)
    except TypeError, ValueError, OverflowError:
        return None
    return size if all(1e-3 < side < 1e9 for side in size) else None


def format_value(value: object) -> str:
    """Returns `repr(value)`, truncated to 60 characters for a message."""
    text = repr(value[:60] if isinstance(value, str | list) else value)
    return text if len(text) <= 60 else f"{text[:59]}…"


def create_word_limit_error() -> Refused:
    message = f"the page has more than the limit of {limits.PAGE_WORDS:,} words. Check that it holds one page, once."
    return create_validation_error("too-many-words", message)


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise create_validation_error(
            "page-count", f"the file has more than the limit of {MAX_PAGES:,} pages. Save one file a page."
        )


def check_character_count(count: int) -> None:
    if count > limits.PAGE_CHARACTERS:
        raise create_validation_error(
            "too-many-characters",
            f"the page has more than the limit of {limits.PAGE_CHARACTERS:,} characters. "
            "Check that the engine did not repeat itself.",
        )


def check_delimiter_count(data: bytes, delimiters: bytes, limit: int, item_name: str) -> None:
    """Raises `Refused` if `data` has more than `limit` of the `delimiters`, since parsing it could exhaust memory."""
    if len(data) > limit and sum(map(data.count, delimiters)) > limit:
        raise create_validation_error(
            "too-many-parts",
            f"the file has more than the limit of {limit:,} {item_name}, more than a page at the limit of "
            f"{limits.PAGE_WORDS:,} words needs. Save one page a file.",
        )
