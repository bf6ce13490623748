"""Orders a page's boxes and aligns them with the prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from acopbench.text import box_order
from acopbench.text.alignment import consolidate_gaps
from acopbench.text.edit_distance import to_code_points
from acopbench.text.levenshtein import Alignment, align_approximately
from acopbench.text.span_search import Span, locate_remaining_texts

_MAX_ALIGNED_BOX_CER = 0.38
"""A box with a higher CER may be out of order, and is searched for again."""
_MAX_FUZZY_SEARCH_LENGTH = 2000
_MAX_RELOCATION_ROUNDS = 4
_MAX_RELOCATION_CELLS = 6 * 10**9
"""The maximum number of edit-distance cells across all relocation rounds."""


@dataclass
class PageAlignment:
    """The boxes in one order, aligned with the prediction."""

    texts: Sequence[str]
    order: list[int]
    alignment: Alignment
    starts: list[int]
    """The truth offset of each box in `order`, including its leading space, followed by the truth's length."""

    @cached_property
    def gaps(self) -> NDArray[np.intp]:
        """`alignment.gaps` as an array of shape `(gap_count, 4)`."""
        gaps = self.alignment.gaps
        return np.fromiter(chain.from_iterable(gaps), np.intp, 4 * len(gaps)).reshape(-1, 4)

    @cached_property
    def substitutions(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The offsets of the substituted characters in the truth and in the prediction."""
        truth, prediction = to_code_points(self.alignment.truth), to_code_points(self.alignment.prediction)
        truth_offsets = _get_paired_offsets(self.gaps[:, :2], len(truth))
        prediction_offsets = _get_paired_offsets(self.gaps[:, 2:], len(prediction))
        mismatches = (truth[truth_offsets] != prediction[prediction_offsets]).nonzero()[0]
        return truth_offsets[mismatches], prediction_offsets[mismatches]

    def find_matching_blocks(self) -> NDArray[np.intp]:
        """One row for each run of equal characters: its offset in the truth, its offset in the prediction, its size."""
        truth_substitutions, prediction_substitutions = self.substitutions
        truth_starts = np.sort(np.concatenate([[0], self.gaps[:, 1], truth_substitutions + 1]))
        prediction_starts = np.sort(np.concatenate([[0], self.gaps[:, 3], prediction_substitutions + 1]))
        truth_ends = np.sort(np.concatenate([self.gaps[:, 0], truth_substitutions, self.starts[-1:]]))
        return np.column_stack([truth_starts, prediction_starts, truth_ends - truth_starts])[truth_ends > truth_starts]

    @cached_property
    def spans(self) -> tuple[NDArray[np.intp], ...]:
        """Four arrays indexed like `order`: the boxes' start and end offsets in the truth, then in the prediction."""
        starts, truth = np.array(self.starts), self.alignment.truth
        text_starts = np.array([start + truth.startswith(" ", start) for start in self.starts[:-1]], np.intp)
        prediction_starts = self._map_to_prediction(text_starts, 1)
        prediction_ends = np.maximum(self._map_to_prediction(starts[1:], 0), prediction_starts)
        return text_starts, starts[1:], prediction_starts, prediction_ends

    def _map_to_prediction(self, offsets: NDArray[np.intp], side: int) -> NDArray[np.intp]:
        """Maps truth `offsets` to the prediction: before any insertion there if `side` is 0, after it if 1."""
        gaps = np.vstack([np.zeros((1, 4), np.intp), self.gaps])
        last = gaps[np.searchsorted(gaps[1:, 0], offsets + side)]
        return last[:, 3] + np.maximum(offsets - last[:, 1], 0)


def align_in_best_order(texts: Sequence[str], prediction: str) -> PageAlignment:
    """Aligns normalized `texts` with `prediction` in the best order found, never worse than the input order."""
    input_order = list(range(len(texts)))
    if len(texts) < 2:
        return align_in_order(texts, input_order, prediction)
    best = _create_approximate_alignment(texts, box_order.order_by_location(texts, prediction).order, prediction)
    if not prediction or not best.alignment.edits:
        return _finalize_alignment(best)
    if exact := box_order.find_exact_order(texts, prediction):
        return align_in_order(texts, exact, prediction)
    cells_per_round = best.alignment.edits * len(best.alignment.truth)
    for _ in range(min(_MAX_RELOCATION_ROUNDS, _MAX_RELOCATION_CELLS // cells_per_round)):
        new_order = _relocate_boxes(best)
        if new_order == best.order:
            break
        candidate = _create_approximate_alignment(texts, new_order, prediction)
        if candidate.alignment.edits >= best.alignment.edits:
            break
        best = candidate
    best = _finalize_alignment(best)
    order, edits = best.order, best.alignment.edits
    if (
        edits
        and order != input_order
        and (input_order_edits := box_order.compute_order_distance(texts, input_order, prediction, edits - 1)) < edits
    ):
        order, edits = input_order, input_order_edits
    order = box_order.refine_order(texts, order, prediction, edits)
    return best if order == best.order else align_in_order(texts, order, prediction)


def align_lines(texts: Sequence[str], lines: Sequence[Sequence[int]], prediction: str) -> PageAlignment:
    """Like `align_in_best_order`, but each of `lines` lists indices into `texts` that stay adjacent and in order."""
    line_alignment = align_in_best_order([box_order.join_texts(texts, line) for line in lines], prediction)
    order = [box for line in line_alignment.order for box in lines[line]]
    parts = box_order.get_joined_parts(texts, order)
    if "".join(parts) != line_alignment.alignment.truth:  # a chain of hyphenated one-letter boxes can join differently
        return align_in_order(texts, order, prediction)
    return PageAlignment(texts, order, line_alignment.alignment, list(accumulate(map(len, parts), initial=0)))


def align_in_order(texts: Sequence[str], order: list[int], prediction: str) -> PageAlignment:
    """Aligns `texts` in the fixed `order`, which may omit boxes."""
    return _finalize_alignment(_create_approximate_alignment(texts, order, prediction))


def _finalize_alignment(approximate: PageAlignment) -> PageAlignment:
    return replace(approximate, alignment=consolidate_gaps(approximate.alignment, set(approximate.starts)))


def _create_approximate_alignment(texts: Sequence[str], order: list[int], prediction: str) -> PageAlignment:
    parts = box_order.get_joined_parts(texts, order)
    starts = list(accumulate(map(len, parts), initial=0))
    return PageAlignment(texts, order, align_approximately("".join(parts), prediction), starts)


def _relocate_boxes(best: PageAlignment) -> list[int]:
    """A new order. Well-aligned boxes keep their spans, and the others are searched for in the remaining text."""
    (text_starts, ends, prediction_starts, prediction_ends), prediction = best.spans, best.alignment.prediction
    paired = _get_paired_offsets(best.gaps[:, :2], best.starts[-1])
    pair_counts, substitution_counts = (
        np.searchsorted(offsets, ends) - np.searchsorted(offsets, text_starts)
        for offsets in (paired, best.substitutions[0])
    )
    edits = (
        substitution_counts + (ends - text_starts - pair_counts) + (prediction_ends - prediction_starts - pair_counts)
    )
    well_aligned = (edits <= _MAX_ALIGNED_BOX_CER * (ends - text_starts)).tolist()
    if all(well_aligned):
        return best.order
    box_spans = zip(best.order, well_aligned, prediction_starts.tolist(), prediction_ends.tolist(), strict=True)
    spans: dict[int, Span] = {box: (first, end) for box, is_aligned, first, end in box_spans if is_aligned}
    spans = locate_remaining_texts(best.texts, prediction, spans, _MAX_FUZZY_SEARCH_LENGTH)
    return box_order.order_by_spans(best.texts, spans, len(prediction)).order


def _get_paired_offsets(ranges: NDArray[np.intp], length: int) -> NDArray[np.intp]:
    """The offsets in `[0, length)` that are outside all `ranges`."""
    skipped = ranges[:, 1] - ranges[:, 0]
    total = np.concatenate([[0], skipped.cumsum()])
    counts = np.concatenate([ranges[:, 0], [length]]) - np.concatenate([[0], ranges[:, 1]])
    return np.arange(length - total[-1]) + total.repeat(counts)
