"""Wrapping of text to a fixed number of characters per line."""

import re
from collections.abc import Iterator

_BREAK = re.compile(r"(?= |$)|(?<=[^\W\d]{2}-)(?=[^\W\d]{2})")


def wrap_text(text: str, width: int) -> Iterator[str]:
    """Breaks at newlines, at spaces and after a compound's hyphen. A word longer than `width` is split."""
    for paragraph in text.split("\n"):
        is_normalized = paragraph.isprintable() and "  " not in paragraph  # testing is faster than normalizing
        paragraph = paragraph.strip() if is_normalized else " ".join(paragraph.split())
        start = 0
        while len(paragraph) - start > width:
            end = _find_line_end(paragraph, start, width)
            yield paragraph[start:end]
            start = end + (paragraph[end] == " ")
        if start < len(paragraph):
            yield paragraph[start:]


def _find_line_end(text: str, start: int, width: int) -> int:
    limit = start + width
    end = max(text.rfind(" ", start, limit + 1), start)
    hyphen = text.rfind("-", end, limit)
    if hyphen >= 0 and _BREAK.match(text, hyphen + 1):
        end = hyphen + 1
    word_start = end + (text[end] == " ")
    if word_start >= limit:
        return end
    # The search extends past `width`, so that the end of its window does not match as the end of the word.
    word_end = _BREAK.search(text, word_start + 1, word_start + width + 3)
    return end if word_end and word_end.start() - word_start <= width and end > start else limit
