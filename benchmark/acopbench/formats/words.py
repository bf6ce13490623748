"""Word fragments, and merging of fragments that have no space between them."""

from collections.abc import Sequence
from typing import Any

from acopbench.formats.parsed import PageBuilder, SourceLocation, parse_confidences
from acopbench.model.page import Rect, compute_enclosing_rect

WordFragment = tuple[Rect, str, SourceLocation, Any]
"""A word or a part of one: (box, text, location in the file, raw confidence)."""


def merge_fragments(fragments: Sequence[WordFragment]) -> WordFragment:
    """Merges `fragments` into one word, with their minimum confidence."""
    if len(fragments) == 1:
        return fragments[0]
    rects, texts, locations, confidences = zip(*fragments, strict=True)
    return compute_enclosing_rect(rects), "".join(texts), locations[0], get_min_confidence(confidences)


def get_min_confidence(confidences: Sequence[Any]) -> Any:
    try:
        numbers = [float(value) for value in confidences if value is not None]
    except TypeError, ValueError, OverflowError:
        numbers = parse_confidences(confidences).tolist()
    return min([number for number in numbers if number >= 0], default=None)


def group_into_words(text: str, fragments: Sequence[WordFragment]) -> list[WordFragment]:
    """Merges `fragments` into the words of `text`. Empty if their concatenation does not match `text`."""
    text, position = " ".join(text.split()), 0
    words: list[list[WordFragment]] = []
    for rect, word, location, confidence in fragments:
        if not (word := " ".join(word.split())):
            continue
        has_space = text.startswith(" ", position)
        if not text.startswith(word, position + has_space):
            return []
        if has_space or not position:
            words.append([])
        words[-1].append((rect, word, location, confidence))
        position += len(word) + has_space
    return list(map(merge_fragments, words)) if position == len(text) else []


def add_line(builder: PageBuilder, line: WordFragment, fragments: Sequence[WordFragment] = ()) -> None:
    """Adds a row: the line's words, or the line as one word if they are missing or do not match its text."""
    text = line[1]
    if not isinstance(text, str):
        raise TypeError(f"line text must be a string, got {type(text).__name__}")
    row = str(len(builder.texts))
    is_exact_match = fragments and " ".join([fragment[1] for fragment in fragments]) == text
    for rect, word, location, confidence in (
        fragments if is_exact_match else group_into_words(text, fragments) or [line]
    ):
        builder.add_word(rect, row, word, location, confidence)
