"""Hyphenation points for Armenian and Russian words."""

import re

_VOWEL = "(?:ու|[աեէըիոօևаеёиоуыэюя])"
_CONSONANT = "(?:[բգդզթժլխծկհձղճմյնշչպջռսվտրցփքֆбвгджзклмнпрстфхцчшщ])"
_SYLLABLE_START = re.compile(f"(?={_CONSONANT}{_VOWEL})")
_MIN_FRAGMENT_LETTERS = 3


def find_break_points(word: str) -> list[int]:
    """Return descending syllable offsets that leave a vowel and _MIN_FRAGMENT_LETTERS letters on each side."""
    starts = [match.start() for match in _SYLLABLE_START.finditer(word)]
    max_offset = len(word.rstrip(",.։՝")) - _MIN_FRAGMENT_LETTERS
    return [
        offset
        for offset in reversed(starts)
        if _MIN_FRAGMENT_LETTERS <= offset <= max_offset and re.search(_VOWEL, word[:offset].lower())
    ]
