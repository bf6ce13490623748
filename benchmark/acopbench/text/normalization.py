"""Text normalization, applied to the truth and the prediction before comparison."""

import re
import unicodedata
from collections.abc import Sequence

from acopbench.model.rows import INVISIBLE

_SEPARATOR = "\u2420"
_SOFT_HYPHEN = "\u00ad"
_HYPHENS = "-֊‐‑¬⸗" + _SOFT_HYPHEN
_FOLDS = {
    "։": ":",
    "․": ".",
    "՝": "`",
    "՚": "'",
    "’": "'",
    **dict.fromkeys(_HYPHENS[1:], "-"),
    # One step of decomposition: NFKC would go on to turn the long s of U+FB05 into a round one.
    **{
        chr(code): "".join(chr(int(part, 16)) for part in unicodedata.decomposition(chr(code)).split()[1:])
        for code in (*range(0xFB00, 0xFB07), *range(0xFB13, 0xFB18))
    },
}
_INNER_SOFT_HYPHEN = re.compile(rf"{_SOFT_HYPHEN}(?=\S)")
_LINE_END_HYPHENS = [(hyphen, re.compile(rf"{hyphen} (?=\w)")) for hyphen in _HYPHENS]


def normalize_text(text: str) -> str:
    return fold_characters(clean_text(text))


def normalize_texts(texts: Sequence[str]) -> list[str]:
    """Normalizes `texts` in one pass, which is much faster than one call per short text."""
    joined = normalize_text(f" {_SEPARATOR} ".join(texts))
    if joined.count(_SEPARATOR) != len(texts) - 1:
        return list(map(normalize_text, texts))
    return list(map(str.strip, joined.split(_SEPARATOR)))


def clean_text(text: str) -> str:
    """Applies every normalization rule except `fold_characters`."""
    text = unicodedata.normalize("NFC", text).replace("\n", " ")
    if "  " in text or not text.isprintable():  # otherwise it has no invisible characters or irregular whitespace
        for char in INVISIBLE:
            text = text.replace(char, "")
        text = " ".join(_INNER_SOFT_HYPHEN.sub("", text).split())
    text = text.strip()
    for hyphen, at_line_end in _LINE_END_HYPHENS:
        if hyphen in text:
            text = at_line_end.sub(_join_letters, text)
    return text.replace("եւ", "և")


def fold_characters(text: str) -> str:
    """Maps homoglyphs and ligatures to one form. `text` must be a result of `clean_text`."""
    folded = text
    for char in _FOLDS:
        if char in text:
            folded = folded.replace(char, _FOLDS[char])
    return folded if folded is text else folded.replace("եւ", "և")


def get_fold_replacements() -> list[tuple[str, str]]:
    """The `(old, new)` replacements that `fold_characters` applies, in order."""
    return [*_FOLDS.items(), ("եւ", "և")]


def _join_letters(hyphen: re.Match[str]) -> str:
    text, start, end = hyphen.string, hyphen.start(), hyphen.end()
    return "" if start and text[start - 1].isalpha() and text[end].isalpha() else hyphen[0]
