"""Fits spans of a prediction to a reference text at word boundaries.

A shortest alignment matches stray characters in whatever text is adjacent. These functions match only whole words that
resemble the reference, so their result does not depend on the adjacent text.
"""

import re
from bisect import bisect_left
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from acopbench.text.span_search import Span

_WORD = re.compile("[^ ]+")
_SPACE = re.compile(" ")
_MAX_EXTENSION_CER = 2 / 3
_MAX_EDGE_CER = 0.3
_MAX_SCORE_DROP = 6
"""An extension stops once its score is this far below the best one."""
_MAX_EXTENSION_LENGTH = 300
_MAX_GAP_REFERENCE_LENGTH = 100


class SpanExtension(NamedTuple):
    """A span of the prediction, and the reference text before and after it that it does not match."""

    span: Span
    head: str
    tail: str


def extend_span(prediction: str, span: Span, head: str, tail: str, bounds: Span) -> SpanExtension:
    """Extends `span` within `bounds`: to word boundaries, then over the words that match `head` and `tail`."""
    start, end = span
    before, head_length = _match_prefix(head[::-1], prediction[bounds[0] : start][::-1])
    after, tail_length = _match_prefix(tail, prediction[end : bounds[1]])
    return SpanExtension((start - before, end + after), head[: len(head) - head_length], tail[tail_length:])


def _match_prefix(reference: str, text: str) -> tuple[int, int]:
    """The lengths of the prefixes of `text` and `reference`, up to word boundaries, that match best."""
    first_end = len(text) if (space := text.find(" ")) < 0 else space
    if not reference or not text:
        return first_end, 0
    reference = reference[:_MAX_EXTENSION_LENGTH]
    reference_ends = [0, *(match.start() for match in _SPACE.finditer(reference)), len(reference)]

    def score_prefix(length: int) -> tuple[float, int]:
        index = bisect_left(reference_ends, length)
        ends = reference_ends[max(index - 2, 0) : index + 2] if length else [0]
        return max(
            (_MAX_EXTENSION_CER * end - Levenshtein.distance(reference[:end], text[:length]), end) for end in ends
        )

    best_score, reference_length = score_prefix(first_end)
    best_lengths = first_end, reference_length
    for word in _WORD.finditer(text, first_end, 2 * _MAX_EXTENSION_LENGTH):
        score, reference_length = score_prefix(word.end())
        if score > best_score:
            best_score, best_lengths = score, (word.end(), reference_length)
        elif score < best_score - _MAX_SCORE_DROP:
            break
    return best_lengths


def match_edge_words(reference: str, text: str) -> int:
    """The length of the prefix of `text`, in whole words, that closely matches the first words of `reference`."""
    length, reference_length = _match_prefix(f" {reference}", f" {text}")
    distance = Levenshtein.distance(f" {reference}"[:reference_length], f" {text}"[:length])
    return length - 1 if length and distance <= _MAX_EDGE_CER * reference_length else 0


def fit_span(reference: str, prediction: str, span: Span, bounds: Span) -> tuple[int, Span]:
    """The edit distance and the span of the whole words near `span`, within `bounds`, that match `reference` best."""
    low, high = bounds
    starts = [max(prediction.rfind(" ", low, span[0] + 1) + 1, low)]
    starts += [space + 1] if (space := prediction.find(" ", starts[0], span[1])) >= 0 else []
    ends = [space if (space := prediction.find(" ", max(span[1] - 1, low), high)) >= 0 else high]
    ends += [space] if (space := prediction.rfind(" ", span[0], ends[0])) >= 0 else []
    if starts[0] > low + 1:
        starts.append(max(prediction.rfind(" ", low, starts[0] - 1) + 1, low))
    if ends[0] < high - 1:
        ends.append(space if (space := prediction.find(" ", ends[0] + 1, high)) >= 0 else high)
    limit = len(reference)
    spans = [(start, end) for start in starts for end in ends if start < end]
    fits = [(Levenshtein.distance(reference, prediction[slice(*span)], score_cutoff=limit), span) for span in spans]
    return min(fits, key=lambda fit: (fit[0], fit[1][1] - fit[1][0]), default=(limit + 1, span))


def find_inserted_words(reference: str, prediction: str, span: Span) -> Span | None:
    """The run of whole words in `span` whose removal leaves the text that is nearest to `reference`.

    `span` lies between two exact matches, and `reference` is the truth between them.
    """
    if len(reference) > _MAX_GAP_REFERENCE_LENGTH:
        return None
    start, end = span
    text, window_size = prediction[start:end], len(reference) + len(reference) // 2 + 3
    # Each candidate removes one adjacent space too. It can be the space of the match on either side.
    first_spaces = [match.start() for match in _SPACE.finditer(prediction, start - 1, min(start + window_size, end))]
    last_spaces = [match.start() for match in _SPACE.finditer(prediction, max(end - window_size, start), end + 1)]
    best_key, best_span = (Levenshtein.distance(reference, text), 0), None
    before, after = prediction[start - 1], prediction[end]
    for first in first_spaces:
        for last in last_spaces:
            if first < last:
                remainder = prediction[start - 1 : first] + prediction[last : end + 1]
                key = Levenshtein.distance(before + reference + after, remainder), last - first
                if key < best_key:
                    best_key, best_span = key, (first + 1, last)
    return best_span
