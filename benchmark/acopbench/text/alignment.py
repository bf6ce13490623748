"""Selects a minimum-cost alignment with few, long gaps, so that an omitted passage is one gap.

Levenshtein alignment can match the characters after an omitted passage with characters inside it. This module merges
gaps that can shift together, and realigns each cluster of gaps to minimize the gap count. The edit count never changes.
Ties between a few scattered characters are not resolved.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from acopbench.text.edit_distance import to_code_points
from acopbench.text.levenshtein import Alignment, Gap, align_approximately, ensure_optimal

MIN_LONG_GAP_LENGTH = 3
"""A gap of at least this many characters counts as missed or extra text. A shorter one counts as misread."""

_MAX_CLUSTER_SPACING = 12
_MIN_CLUSTER_SIZE = 6
_MAX_CLUSTER_CELLS = 400_000
_MAX_TOTAL_CELLS = 20_000_000
"""Limits on the dynamic-programming cells used for realignment: per cluster, and per pair of texts."""


def align_with_long_gaps(truth: str, prediction: str, boundaries: Collection[int] = ()) -> Alignment:
    """Aligns the texts. A long gap that can shift starts at one of `boundaries` (truth offsets), or at a space."""
    return consolidate_gaps(align_approximately(truth, prediction), boundaries)


def consolidate_gaps(alignment: Alignment, boundaries: Collection[int] = ()) -> Alignment:
    """Like `align_with_long_gaps`, but starts from a possibly suboptimal `alignment`."""
    alignment = ensure_optimal(alignment)
    truth, prediction = alignment.truth, alignment.prediction
    gaps = _merge_adjacent_gaps(truth, prediction, alignment.gaps)
    budget = _MAX_TOTAL_CELLS
    for first, stop in reversed(list(_find_gap_clusters(gaps))):
        (truth_start, _, prediction_start, _), (_, truth_end, _, prediction_end) = gaps[first], gaps[stop - 1]
        if (budget := budget - (truth_end - truth_start) * (prediction_end - prediction_start)) >= 0:
            cluster_gaps = _minimize_gap_count(
                truth[truth_start:truth_end], prediction[prediction_start:prediction_end]
            )
            gaps[first:stop] = [
                (a + truth_start, b + truth_start, c + prediction_start, d + prediction_start)
                for a, b, c, d in cluster_gaps
            ]
    _shift_gaps_to_boundaries(truth, prediction, gaps, boundaries)
    return Alignment(truth, prediction, alignment.edits, gaps)


def _merge_adjacent_gaps(truth: str, prediction: str, gaps: Sequence[Gap]) -> list[Gap]:
    """Merges two gaps in the same text if the substring between them also starts or ends their combined range."""
    merged: list[Gap] = []
    for gap in gaps:
        while merged:
            (a, b, c, d), (e, f, g, h) = merged[-1], gap
            if a == b and e == f:
                text, start, between, end = prediction, c, prediction[d:g], h
            elif c == d and g == h:
                text, start, between, end = truth, a, truth[b:e], f
            else:
                break
            if text.startswith(between, start):
                gap = a + len(between), f, c + len(between), h
            elif text.endswith(between, 0, end):
                gap = a, f - len(between), c, h - len(between)
            else:
                break
            merged.pop()
        merged.append(gap)
    return merged


def _find_gap_clusters(gaps: Sequence[Gap]) -> Iterator[tuple[int, int]]:
    """Yields the index ranges of `gaps` whose spacing is small relative to their total length."""
    first = cluster_size = last_end = 0
    for index, (start, end, prediction_start, prediction_end) in enumerate(gaps):
        size = end - start + prediction_end - prediction_start
        spacing = start - last_end
        if (
            spacing > cluster_size + size
            or spacing > _MAX_CLUSTER_SPACING
            or (end - gaps[first][0]) * (prediction_end - gaps[first][2]) > _MAX_CLUSTER_CELLS
        ):
            if cluster_size >= _MIN_CLUSTER_SIZE and index - first > 1:
                yield first, index
            first, cluster_size = index, 0
        cluster_size, last_end = cluster_size + size, end
    if cluster_size >= _MIN_CLUSTER_SIZE and len(gaps) - first > 1:
        yield first, len(gaps)


@lru_cache(32)  # a filter realigns the page, and most clusters are unchanged
def _minimize_gap_count(truth: str, prediction: str) -> list[Gap]:
    """The gaps of a minimum-cost alignment with the fewest gaps, by dynamic programming.

    The tables have one row per character of the shorter text. Compared with leaving both characters in gaps, a match
    saves two edits and a substitution saves one. A cell holds the maximum saving, where each gap costs 1 and
    `edit_weight` exceeds the cost of all gaps.
    """
    if len(truth) > len(prediction):
        return [(c, d, a, b) for a, b, c, d in _minimize_gap_count.__wrapped__(prediction, truth)]
    row_count, column_count = len(truth), len(prediction)
    edit_weight = row_count + 2
    # The best score per cell if the last step is a pair, and if it is a gap.
    pair_scores = np.full((row_count + 1, column_count + 1), -edit_weight, np.int32)
    gap_scores = np.full((row_count + 1, column_count + 1), -1, np.int32)
    pair_scores[0, 0] = 0
    savings = np.where(
        to_code_points(truth)[:, None] == to_code_points(prediction), np.int32(2 * edit_weight), np.int32(edit_weight)
    )
    for saving, pair_above, gap_above, pair, gap_left_above, gap in zip(
        savings,
        pair_scores[:, :-1],
        gap_scores[:, 1:],
        pair_scores[1:, 1:],
        gap_scores[:, :-1],
        gap_scores[1:, 1:],
        strict=False,
    ):
        np.add(np.maximum(pair_above, gap_left_above), saving, out=pair)
        np.maximum(np.maximum.accumulate(pair) - 1, gap_above, out=gap)

    gaps = []
    row, column = row_count, column_count
    while row or column:
        if pair_scores[row, column] > (gap_score := gap_scores[row, column]):
            row, column = row - 1, column - 1
            continue
        if gap_score < 0:
            start = 0, 0
        elif len(start_columns := np.flatnonzero(pair_scores[row, :column] == gap_score + 1)):
            start = row, int(start_columns[0])
        else:
            start = int(np.flatnonzero(pair_scores[:row, column] == gap_score + 1)[0]), column
        gaps.append((start[0], row, start[1], column))
        row, column = start
    return gaps[::-1]


def _shift_gaps_to_boundaries(truth: str, prediction: str, gaps: list[Gap], boundaries: Collection[int]) -> None:
    for index in [
        index for index, (a, b, c, d) in enumerate(gaps) if b - a >= MIN_LONG_GAP_LENGTH or d - c >= MIN_LONG_GAP_LENGTH
    ]:
        a, b, c, d = gaps[index]
        text, start, end = (truth, a, b) if a < b else (prediction, c, d)
        max_left_shift = a - (gaps[index - 1][1] if index else 0)
        max_right_shift = (gaps[index + 1][0] if index + 1 < len(gaps) else len(truth)) - b
        left = Postfix.similarity(text[start - max_left_shift : start], text[end - max_left_shift : end])
        right = Prefix.similarity(text[start : start + max_right_shift], text[end : end + max_right_shift])
        shift = max(
            range(-left, right + 1),
            key=lambda shift: (a + shift in boundaries, text[start + shift] == " " or not start + shift),
        )
        gaps[index] = a + shift, b + shift, c + shift, d + shift
