"""The alignment displayed in reports, in which a skipped passage is one gap.

Even the optimal alignment with the fewest gaps scatters adjacent words across a skipped passage, since a misrecognized
character usually occurs somewhere in it. A contiguous gap costs a few more edits than the distance.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Editops, Levenshtein

from acopbench.text.alignment import MIN_LONG_GAP_LENGTH, align_with_long_gaps, consolidate_gaps
from acopbench.text.levenshtein import Alignment, Gap, extract_gaps
from acopbench.text.span_search import NGRAM_SIZE, find_shared_ngrams

MIN_SKIP_LENGTH = 20
_CONFIRMING_NGRAM_COUNT = 3
_MAX_SPLIT_CANDIDATES = 60
_MAX_SPLIT_CELLS = _MAX_SPLIT_CANDIDATES * 3000**2
"""Each candidate split takes quadratic time, so fewer are evaluated for texts of over 3,000 characters."""
_MAX_SPLIT_CER = 0.7
_MAX_EXCESS_EDIT_RATIO = 0.5
"""The maximum of extra edits per skipped character. Above it, the texts differ in order and not by skips."""


def align_for_display(truth: str, prediction: str, editops: Editops) -> Alignment:
    """Builds the display alignment from optimal `editops`. Its `edits` may exceed the edit distance."""
    gaps = extract_gaps(editops)
    optimal = Alignment(truth, prediction, len(editops), gaps)
    long_gaps = [size for a, b, c, d in gaps if (size := b - a + d - c) >= MIN_LONG_GAP_LENGTH]
    if not (long_gaps and prediction):
        return optimal
    is_scattered = len(long_gaps) > 1 and sum(long_gaps) >= MIN_SKIP_LENGTH
    return (is_scattered and align_with_contiguous_skips(truth, prediction, optimal.edits)) or consolidate_gaps(optimal)


@lru_cache(32)  # region CER and page CER align some of the same boxes
def align_with_contiguous_skips(truth: str, prediction: str, distance: int) -> Alignment | None:
    """Aligns each skipped passage as one gap. None if there is none, or if the cost far exceeds `distance`."""
    skips = list(_find_skips(truth, prediction))
    if not skips:
        return None
    skipped_length = sum(b - a + d - c for a, b, c, d in skips)
    edits, gaps = skipped_length, list[Gap]()
    ends: list[Gap] = [(0, 0, 0, 0), *skips, (len(truth), len(truth), len(prediction), len(prediction))]
    for (_, truth_offset, _, prediction_offset), skip in pairwise(ends):
        between = align_with_long_gaps(truth[truth_offset : skip[0]], prediction[prediction_offset : skip[2]])
        edits += between.edits
        for gap in [
            (a + truth_offset, b + truth_offset, c + prediction_offset, d + prediction_offset)
            for a, b, c, d in between.gaps
        ] + [skip]:
            _append_gap(gaps, gap)
    is_close = edits - distance <= _MAX_EXCESS_EDIT_RATIO * skipped_length
    return Alignment(truth, prediction, edits, gaps, is_optimal=edits == distance) if is_close else None


def _append_gap(gaps: list[Gap], gap: Gap) -> None:
    """Appends `gap` to `gaps`, merging it with the last one if they are contiguous in the same text."""
    a, b, c, d = gap
    if gaps and (gaps[-1][1], gaps[-1][3]) == (a, c) and (a == gaps[-1][0] == b or c == gaps[-1][2] == d):
        gaps[-1] = gaps[-1][0], b, gaps[-1][2], d
    elif a < b or c < d:
        gaps.append(gap)


def _find_skips(truth: str, prediction: str) -> Iterator[Gap]:
    """Yields a gap wherever the texts' lengths between two anchors differ by at least `MIN_SKIP_LENGTH`."""
    anchors = [(0, 0), *_find_anchors(truth, prediction), (len(truth), len(prediction))]
    for (truth_offset, prediction_offset), (truth_end, prediction_end) in pairwise(anchors):
        size = (truth_end - truth_offset) - (prediction_end - prediction_offset)
        if size >= MIN_SKIP_LENGTH:
            split = _find_best_split(truth[truth_offset:truth_end], prediction[prediction_offset:prediction_end])
            yield (
                truth_offset + split,
                truth_offset + split + size,
                prediction_offset + split,
                prediction_offset + split,
            )
        elif -size >= MIN_SKIP_LENGTH:
            split = _find_best_split(prediction[prediction_offset:prediction_end], truth[truth_offset:truth_end])
            yield (
                truth_offset + split,
                truth_offset + split,
                prediction_offset + split,
                prediction_offset + split - size,
            )


def _find_anchors(truth: str, prediction: str) -> list[tuple[int, int]]:
    """The offset pairs of the longest increasing chain of n-grams that are unique in both texts.

    An n-gram counts only if the next few follow it in both texts, since a common word may be shared by chance.
    """
    all_truth_offsets, all_prediction_offsets, is_unique = find_shared_ngrams(truth, prediction)
    truth_offsets, prediction_offsets = all_truth_offsets[is_unique], all_prediction_offsets[is_unique]
    advances = truth_offsets[_CONFIRMING_NGRAM_COUNT:] - truth_offsets[:-_CONFIRMING_NGRAM_COUNT]
    confirmed = np.flatnonzero(
        (advances <= NGRAM_SIZE)
        & (advances == prediction_offsets[_CONFIRMING_NGRAM_COUNT:] - prediction_offsets[:-_CONFIRMING_NGRAM_COUNT])
    )
    truth_offsets, prediction_offsets = truth_offsets[confirmed], prediction_offsets[confirmed]
    if (np.diff(prediction_offsets) > 0).all():  # common case: only anchors next to a jump matter
        jumps = np.flatnonzero(np.diff(truth_offsets - prediction_offsets))
        ends = (
            np.unique(np.concatenate([[0, len(truth_offsets) - 1], jumps, jumps + 1])) if len(truth_offsets) else jumps
        )
        return list(zip(truth_offsets[ends].tolist(), prediction_offsets[ends].tolist(), strict=True))
    return _find_longest_chain(list(zip(truth_offsets.tolist(), prediction_offsets.tolist(), strict=True)))


def _find_longest_chain(anchors: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tails: list[int] = []  # per chain length, the minimum prediction offset at which a chain ends
    lengths = []
    for _, prediction_offset in anchors:
        lengths.append(length := bisect_left(tails, prediction_offset))
        tails[length : length + 1] = [prediction_offset]
    chain: list[tuple[int, int]] = []
    for anchor, length in zip(reversed(anchors), reversed(lengths), strict=True):
        if length == len(tails) - 1 - len(chain):
            chain.append(anchor)
    return chain[::-1]


def _find_best_split(longer: str, shorter: str) -> int:
    """The length of the prefix of `shorter` that aligns with the start of `longer`. The rest aligns with its end."""
    spaces = [offset + 1 for offset, char in enumerate(shorter) if char == " "]
    count = min(_MAX_SPLIT_CANDIDATES, _MAX_SPLIT_CELLS // max(len(shorter), 1) ** 2)
    edge_splits, inner_splits = [len(shorter), 0], spaces[:: len(spaces) // count + 1] if count else []
    size = len(longer) - len(shorter)

    @cache
    def compute_cost(split: int) -> tuple[int, bool]:
        """Returns the edit count, and whether the gap ends inside a word."""
        edits = Levenshtein.distance(longer[:split] + longer[split + size :], shorter)
        return edits, " " not in longer[split + size - 1 : split + size + 1]

    # Text that matches neither end, such as a model's refusal, is not split for a few coincidental matches.
    best = min(edge_splits + inner_splits, key=compute_cost)
    return best if compute_cost(best)[0] < _MAX_SPLIT_CER * len(shorter) else min(edge_splits, key=compute_cost)
