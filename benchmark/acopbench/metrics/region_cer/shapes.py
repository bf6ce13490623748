"""Word-to-box geometry for truth boxes that have line rectangles or a polygon outline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.region_cer import rules
from acopbench.model import geometry
from acopbench.model.geometry import Indices
from acopbench.model.page import Point, Rects
from acopbench.model.rows import Rows


class LineContacts(NamedTuple):
    """Parallel arrays with one element per pair of a word and a truth line that it touches."""

    word: Indices
    line: Indices
    box: Indices
    fit: NDArray[np.float64]
    """The IoU of the line and the word's row."""


def find_line_contacts(rows: Rows, truth: ScoredBoxes) -> LineContacts:
    word, line = geometry.find_touching_pairs(rows.word_rects, truth.line_rects)
    fit = geometry.compute_ious(rows.rects[rows.word_rows[word]], truth.line_rects[line])
    return LineContacts(word, line, truth.line_boxes[line], fit)


def compute_contact_mask(
    rects: Rects, word: Indices, box: Indices, truth: ScoredBoxes, contacts: LineContacts
) -> NDArray[np.bool_]:
    """For each (word, box) pair, whether they touch. `rects` holds each pair's word rectangle."""
    touching = geometry.are_touching(rects, truth.rects.take(box, axis=0))
    is_on_line = np.zeros(len(word), bool)
    if len(contacts.word):
        is_on_line = np.isin(word * len(truth.boxes) + box, contacts.word * len(truth.boxes) + contacts.box)
    candidates = np.flatnonzero(touching & ~is_on_line)
    outlines = ((index, truth_box.outline) for index, truth_box in enumerate(truth.boxes) if truth_box.outline)
    for index, outline in outlines:
        if len(pairs := candidates[box[candidates] == index]):
            *overlaps, outline_area = _compute_polygon_overlaps(outline, np.vstack([rects[pairs], truth.rects[index]]))
            smaller_areas = np.minimum(geometry.compute_areas(rects[pairs]), outline_area)
            touching[pairs] = overlaps >= rules.MIN_OUTLINE_OVERLAP * smaller_areas
    return touching | is_on_line


def compute_fit_scores(
    rows: Rows, pair_keys: Indices, truth: ScoredBoxes, contacts: LineContacts
) -> NDArray[np.float64]:
    """The fit score of each (row, box) pair in the sorted `pair_keys`. All are 0 if `truth` has no lines.

    A row that matches one of the box's lines, or the whole box, scores their IoU. Any other row on its lines scores
    `MIN_LINE_IOU / 2`.
    """
    scores = np.zeros(len(pair_keys))
    if len(truth.line_rects):
        row, box = np.divmod(pair_keys, len(truth.boxes))
        scores = geometry.compute_ious(rows.rects[row], truth.rects[box])
        contact_pairs = np.searchsorted(pair_keys, rows.word_rows[contacts.word] * len(truth.boxes) + contacts.box)
        np.maximum.at(scores, contact_pairs, contacts.fit)
        scores[scores < rules.MIN_LINE_IOU] = 0
        scores[contact_pairs] = np.maximum(scores[contact_pairs], rules.MIN_LINE_IOU / 2)
    return scores


def match_truth_lines(rows: Rows, contacts: LineContacts) -> dict[tuple[int, int], int]:
    """For each (row, box), the truth's line that the row fits, or else the only one that it touches."""
    row = rows.word_rows[contacts.word]
    _, first_indices = np.unique(row * (contacts.line.max(initial=0) + 1) + contacts.line, return_index=True)
    first_indices = first_indices[np.argsort(-contacts.fit[first_indices], kind="stable")]
    columns = (column[first_indices].tolist() for column in (row, contacts.box, contacts.line, contacts.fit))
    best: dict[tuple[int, int], tuple[int, float]] = {}
    ambiguous = set()
    for row_index, box, line, fit in zip(*columns, strict=True):
        if best.setdefault((row_index, box), (line, fit))[0] != line:
            ambiguous.add((row_index, box))
    return {key: line for key, (line, fit) in best.items() if fit >= rules.MIN_LINE_IOU or key not in ambiguous}


def _compute_polygon_overlaps(outline: Sequence[Point], rects: Rects) -> NDArray[np.float64]:
    """The intersection area of `outline` with each of `rects`, as a signed sum over the polygon's edges."""
    left, top, right, bottom = rects.T
    total = np.zeros(len(rects))
    for (x1, y1), (x2, y2) in zip(outline, (*outline[1:], outline[0]), strict=True):
        if x1 == x2:
            continue
        start, end = np.clip(x1, left, right), np.clip(x2, left, right)
        ends = [y1 + (y2 - y1) * (x - x1) / (x2 - x1) for x in (start, end)]
        total += (end - start) * (_compute_mean_excess(top, *ends) - _compute_mean_excess(bottom, *ends))
    return np.abs(total)


def _compute_mean_excess(level: Rects, first: Rects, last: Rects) -> Rects:
    """The mean of max(y - level, 0) along a straight edge from y = first to y = last."""
    high, low = np.maximum(first, last) - level, np.minimum(first, last) - level
    crossing = np.maximum(high, 0) ** 2 / np.maximum(2 * (high - low), 1e-9)
    return np.where(low >= 0, (high + low) / 2, crossing)
