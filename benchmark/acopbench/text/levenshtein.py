"""Minimum-cost Levenshtein alignment, optimized for page-length texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import Editops, Levenshtein

from acopbench.text.edit_distance import MIN_LONG_TEXT_LENGTH, compute_distance, compute_editops, encode_compactly

Gap = tuple[int, int, int, int]
"""A substring that only one text has: `(truth_start, truth_end, prediction_start, prediction_end)`."""

_CHUNK_LENGTH = 200
_ANCHOR_LENGTH = 16
_MIN_REPETITION_RATIO = 10
"""A prediction at least this many times as long as the truth is aligned by `_align_repetitive`."""


@dataclass(slots=True)
class Alignment:
    truth: str
    prediction: str
    edits: int
    gaps: list[Gap]
    """Sorted by offset. Between gaps, the texts are paired character by character."""
    is_optimal: bool = True


def align_approximately(truth: str, prediction: str) -> Alignment:
    """Splits long texts at shared substrings and aligns each chunk. The result is almost always optimal."""
    if len(truth) < MIN_LONG_TEXT_LENGTH:
        return _align_exactly(truth, prediction)
    if len(prediction) >= _MIN_REPETITION_RATIO * len(truth):
        return _align_repetitive(truth, prediction) or _align_exactly(truth, prediction)
    encoded_truth, encoded_prediction = encode_compactly(truth, prediction)
    split_points = _find_split_points(encoded_truth, encoded_prediction)
    if len(split_points) == 2:
        return _align_exactly(truth, prediction)
    edits, gaps = 0, []
    for (truth_offset, prediction_offset), (truth_end, prediction_end) in pairwise(split_points):
        editops = Levenshtein.editops(
            encoded_truth[truth_offset:truth_end], encoded_prediction[prediction_offset:prediction_end]
        )
        edits += len(editops)
        gaps += extract_gaps(editops, truth_offset, prediction_offset)
    return Alignment(truth, prediction, edits, gaps, is_optimal=not edits)


def ensure_optimal(approximate: Alignment) -> Alignment:
    """Returns `approximate` if its edit count equals the distance, otherwise an exact alignment.

    The check takes a fifth of the time of realigning.
    """
    truth, prediction, edits = approximate.truth, approximate.prediction, approximate.edits
    if approximate.is_optimal or compute_distance(truth, prediction, max_distance=edits) == edits:
        return Alignment(truth, prediction, edits, approximate.gaps)
    return _align_exactly(truth, prediction)


def compute_page_distance(truth: str, prediction: str, max_distance: int) -> int:
    """The edit distance, exact up to `max_distance`. Has a fast path for repetitive predictions."""
    alignment = _align_repetitive(truth, prediction)
    return alignment.edits if alignment else compute_distance(truth, prediction, max_distance=max_distance)


def extract_gaps(editops: Editops, truth_offset: int = 0, prediction_offset: int = 0) -> list[Gap]:
    """The gaps of `editops`, shifted by `truth_offset` and `prediction_offset`."""
    opcodes = editops.as_opcodes().as_list()
    return [
        (a + truth_offset, b + truth_offset, c + prediction_offset, d + prediction_offset)
        for _, a, b, c, d in opcodes
        if a == b or c == d
    ]


def _align_exactly(truth: str, prediction: str) -> Alignment:
    editops = compute_editops(truth, prediction)
    return Alignment(truth, prediction, len(editops), extract_gaps(editops))


def _find_split_points(truth: Any, prediction: Any) -> list[tuple[int, int]]:
    """Offset pairs at the midpoints of shared substrings, plus the starts and the ends of both texts.

    No split point is near a long gap, since an optimal alignment scatters the adjacent text across the gap.
    """
    split_points = [(0, 0)]
    truth_offset = prediction_offset = min_split_offset = 0  # the last anchor; the next allowed split

    def avoid_gap(next_truth_offset: int, next_prediction_offset: int) -> int:
        margin = abs((next_truth_offset - truth_offset) - (next_prediction_offset - prediction_offset)) // 3
        while len(split_points) > 1 and split_points[-1][0] > truth_offset - margin + _ANCHOR_LENGTH // 2:
            split_points.pop()
        return next_truth_offset + margin - _ANCHOR_LENGTH // 2

    offset = _CHUNK_LENGTH
    while offset + _ANCHOR_LENGTH < len(truth):
        match_offset = prediction.find(
            truth[offset : offset + _ANCHOR_LENGTH],
            prediction_offset,
            prediction_offset + 2 * (offset - truth_offset) + _ANCHOR_LENGTH,
        )
        if match_offset < 0:
            offset += _ANCHOR_LENGTH // 2 + (offset - truth_offset) // 32
            continue
        middle = offset + _ANCHOR_LENGTH // 2, match_offset + _ANCHOR_LENGTH // 2
        min_split_offset = max(min_split_offset, avoid_gap(*middle))
        truth_offset, prediction_offset = middle
        if truth_offset >= min_split_offset:
            split_points.append(middle)
        offset = truth_offset + _CHUNK_LENGTH
    avoid_gap(len(truth), len(prediction))
    return [*split_points, (len(truth), len(prediction))]


def _align_repetitive(truth: str, prediction: str) -> Alignment | None:
    """An optimal alignment that skips the middle of a very long `prediction`, or None if that does not apply.

    At best, the middle matches every truth character that occurs in it, so it is replaced by a short `substitute` that
    does exactly that. If the real middle matches the same characters in order, the result is optimal.
    """
    size = len(truth)
    if size < MIN_LONG_TEXT_LENGTH or len(prediction) < _MIN_REPETITION_RATIO * size:
        return None
    head, tail = 2 * size, len(prediction) - 2 * size
    middle = prediction[head:tail]
    absent = {char for char in set(truth) if char not in middle}
    substitute = truth.translate(dict.fromkeys(map(ord, absent), middle[0]))
    best = _align_exactly(truth, prediction[:head] + substitute + prediction[tail:])
    gaps = best.gaps
    start, end = _map_to_truth_offset(gaps, head), _map_to_truth_offset(gaps, head + size)

    inner, position = [], head
    for offset in range(start, end):
        match = position if truth[offset] in absent else prediction.find(truth[offset], position, tail)
        if not position <= match < tail:
            return None
        inner.append((offset, offset, position, match))
        position = match + 1
    shift = len(middle) - size
    before = [(a, b, c, min(d, head)) for a, b, c, d in gaps if c < head]
    after = [(a, b, max(c + shift, tail), d + shift) for a, b, c, d in gaps if d > head + size or c == head + size]
    merged: list[Gap] = []
    for gap in (*before, *inner, (end, end, position, tail), *after):
        if merged and (merged[-1][0], merged[-1][3]) == (gap[1], gap[2]):
            merged[-1] = (*merged[-1][:3], gap[3])
        elif gap[0] < gap[1] or gap[2] < gap[3]:
            merged.append(gap)
    return Alignment(truth, prediction, best.edits + shift, merged)


def _map_to_truth_offset(gaps: Sequence[Gap], offset: int) -> int:
    """The first truth offset that is aligned with `offset` in the prediction."""
    _, truth_end, _, prediction_end = next((gap for gap in reversed(gaps) if gap[2] < offset), (0, 0, 0, 0))
    return truth_end + max(offset - prediction_end, 0)
