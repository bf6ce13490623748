"""Detection of characters that are not writing in any language: symbol runs and repeated patterns."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]

MIN_RUN_LENGTH = 4
"""Spelling repeats a letter at most three times, and an ellipsis has three dots."""
MIN_PATTERN_LENGTH = 16
"""Longer than a number in a table cell, or than a table row of check marks. Must be a power of two."""
MIN_PERIOD_COUNT = 3
MIN_NGRAM_COUNT = 8
"""Above the count of a refrain or of a duplicated page."""
MIN_PASSAGE_LENGTH = 200
"""Longer than a table row, so that a row label ends a passage of repeated cells."""

_SYMBOL, _LETTER, _DIGIT, _MODIFIER = range(4)
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


class PageText:
    """A page's lines. Every array has one element for each character other than a space or a newline."""

    def __init__(self, lines: Sequence[str]) -> None:
        """`lines` are in top-to-bottom order, and contain no whitespace other than U+0020."""
        self._lines = lines
        text = "\n".join(lines)
        self._compact_lines = text.replace(" ", "").split("\n")
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        offsets = np.flatnonzero((code_points != ord(" ")) & (code_points != ord("\n")))
        self._code_points = code_points[offsets].astype(np.intp)
        self._continues_word = np.diff(offsets, prepend=-2) == 1
        line_lengths = np.fromiter(map(len, self._compact_lines), np.intp, len(lines))
        self.line_indexes = np.repeat(np.arange(len(lines)), line_lengths)
        self._continues_line = np.diff(self.line_indexes, prepend=-1) == 0
        self._line_ends = line_lengths.cumsum()
        self._classes = _classify_code_points(self._code_points)
        self._is_symbol: BoolArray = self._classes == _SYMBOL

    def find_leader_candidates(self) -> BoolArray:
        """Symbol runs, with or without spaces, which could be dot leaders or the blanks of a form."""
        return _find_runs(self._is_symbol, MIN_RUN_LENGTH, self._continues_line)

    def find_non_writing(self, is_leader: BoolArray | None = None) -> BoolArray:
        """Characters in `is_leader` count as writing. Setting an element of it never adds to the result."""
        is_symbol = self._is_symbol if is_leader is None else self._is_symbol & ~is_leader
        repeats_previous = self._continues_word & (np.diff(self._code_points, prepend=-1) == 0)
        is_non_writing = (
            _find_runs(is_symbol, MIN_RUN_LENGTH, self._continues_word)
            | _find_runs(is_symbol, MIN_PATTERN_LENGTH, self._continues_line)
            | _find_runs(self._classes == _LETTER, MIN_RUN_LENGTH, repeats_previous)
            | _find_runs(is_symbol | self._find_frequent_ngrams(), MIN_PASSAGE_LENGTH)
        )
        for index, (line, compact_line) in enumerate(zip(self._lines, self._compact_lines, strict=False)):
            if len(line) >= MIN_PATTERN_LENGTH and _is_periodic(compact_line) and not _is_numeric_row(line):
                span = slice(self._line_ends[index] - len(compact_line), self._line_ends[index])
                if is_leader is None or not is_leader[span].any():
                    is_non_writing[span] = True
        return is_non_writing

    def _find_frequent_ngrams(self) -> BoolArray:
        """Characters in an n-gram that occurs `MIN_NGRAM_COUNT` times or more, with symbols ignored."""
        is_covered = np.zeros(len(self._is_symbol), bool)
        offsets = np.flatnonzero(~self._is_symbol)
        hashes = self._code_points[offsets].astype(np.uint64)
        for power in range(MIN_PATTERN_LENGTH.bit_length() - 1):
            length = 2**power
            hashes = hashes[:-length] * np.uint64(pow(_HASH_MULTIPLIER, length, 2**64)) + hashes[length:]
        sorted_hashes, distance = np.sort(hashes), MIN_NGRAM_COUNT - 1
        frequent_hashes = sorted_hashes[distance:][sorted_hashes[distance:] == sorted_hashes[:-distance]]
        if len(frequent_hashes):
            is_start = np.isin(hashes, frequent_hashes)
            is_covered[offsets] = np.convolve(is_start, np.ones(MIN_PATTERN_LENGTH, bool))
        return is_covered


def _classify_code_points(code_points: NDArray[np.intp]) -> NDArray[np.uint8]:
    counts = np.bincount(code_points)
    used_code_points = np.flatnonzero(counts > 0).tolist()
    classes = np.zeros(len(counts), np.uint8)
    classes[used_code_points] = list(map(_classify_code_point, used_code_points))
    return classes[code_points]


@lru_cache(8192)
def _classify_code_point(code_point: int) -> int:
    category = unicodedata.category(chr(code_point))
    if category[0] == "M" or category == "Lm":  # Lm includes the tatweel, which is repeated to justify Arabic.
        return _MODIFIER
    if category[0] == "L" or category == "Co":  # Transcriptions of old print use private-use ligatures.
        return _LETTER
    return _DIGIT if category[0] == "N" else _SYMBOL


def _find_runs(is_member: BoolArray, min_length: int, continues_previous: BoolArray | None = None) -> BoolArray:
    """Runs of `min_length` or more members. A run also ends before an element whose `continues_previous` is false."""
    is_linked = is_member[1:] & is_member[:-1]
    if continues_previous is not None:
        is_linked &= continues_previous[1:]
    starts, ends = np.flatnonzero(np.diff(is_linked, prepend=False, append=False)).reshape(-1, 2).T
    is_long = ends + 1 - starts >= min_length
    is_in_run = np.zeros(len(is_member), bool)
    for start, end in zip(starts[is_long].tolist(), ends[is_long].tolist(), strict=True):
        is_in_run[start : end + 1] = True
    return is_in_run


def _is_periodic(line: str) -> bool:
    period = line.find(line[: len(line) // 2], 1)
    return 0 < period <= len(line) // MIN_PERIOD_COUNT and line.startswith(line[period:])


def _is_numeric_row(line: str) -> bool:
    """Whether the periodic `line` could be a table row of equal numbers, such as `0 0 0` or `0 % 0 % 0 %`."""
    words = set(line.split())
    is_numeric = any(map(str.isdigit, line)) and not any(map(str.isalpha, line))
    return is_numeric and len(words) <= 2 and max(map(len, words)) < MIN_PATTERN_LENGTH
