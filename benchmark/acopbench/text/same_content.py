"""Tests whether two files for one page hold the same prediction in different formats."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

MIN_WORD_COVERAGE = 0.95
"""Below 1 to tolerate an exporter's markup."""
_WORD = re.compile(r"[^\W_]+")


def has_same_content(text: str, box_texts: Iterable[str]) -> bool:
    """Whether at least `MIN_WORD_COVERAGE` of the words of `text` occur in `box_texts`.

    `text` may omit words, as a Markdown export omits page headers, and may join a word that a line break divides.
    """
    words, box_words = _split_words(text), _split_words(" ".join(box_texts))
    vocabulary = {*box_words, *map("".join, pairwise(box_words))}
    return sum(map(vocabulary.__contains__, words)) >= MIN_WORD_COVERAGE * len(words)


def _split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())
