"""Computes the owner box of each word and the linked boxes of each row."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.region_cer import rules, shapes, spanning
from acopbench.model import geometry
from acopbench.model.geometry import Indices
from acopbench.model.rows import Rows

Floats = NDArray[np.float64]
NO_OWNER = -1
_EPSILON = 1e-9


@dataclass(frozen=True, slots=True)
class RowLinks:
    """Boxes are identified by their index in `ScoredBoxes.boxes`."""

    owners: Indices
    """For each word, its box or `NO_OWNER`."""
    boxes: list[list[int]]
    """For each row, its linked boxes, best first. The row joins the lines of the first, its primary box."""
    is_fully_owned: list[bool]
    """For each row, whether every word has an owner."""
    coverage: list[float]
    """For each row, the maximum fraction of its words' area inside one box that they touch."""
    spanning: set[int]
    """The rows that link several boxes and hold a multi-word record, such as a whole line or block."""
    lines: dict[tuple[int, int], int]
    """For each (row, box), the index of the truth's line that the row matches, if there is one."""


def link_rows(rows: Rows, truth: ScoredBoxes) -> RowLinks:
    row_count = len(rows.ids)
    word, box = geometry.find_intersecting_pairs(rows.word_rects, truth.extents)
    word_rects = rows.word_rects.take(word, axis=0)  # several times faster than indexing
    overlap = geometry.compute_intersections(word_rects, truth.extents.take(box, axis=0))
    overlap_area = geometry.compute_areas(overlap)
    line_contacts = shapes.find_line_contacts(rows, truth)
    touching = shapes.compute_contact_mask(word_rects, word, box, truth, line_contacts)
    overlapping = word[overlap_area > 0], box[overlap_area > 0]

    # `pair_keys` encodes each (row, box) pair in which a word of the row intersects the box's extent.
    pair_keys, pair_index = np.unique(rows.word_rows[word] * len(truth.boxes) + box, return_inverse=True)
    pair_row, pair_box = np.divmod(pair_keys, max(len(truth.boxes), 1))
    row_area = np.bincount(rows.word_rows, geometry.compute_areas(rows.word_rects), row_count)
    coverage = np.bincount(pair_index, overlap_area, len(pair_keys)) / np.maximum(row_area[pair_row], 1e-300)
    word, pair_index = word.compress(touching), pair_index.compress(touching)
    overlap, overlap_area = overlap.compress(touching, axis=0), overlap_area.compress(touching)
    max_coverage = np.zeros(row_count)
    np.maximum.at(max_coverage, pair_row[pair_index], coverage[pair_index])

    fit = shapes.compute_fit_scores(rows, pair_keys, truth, line_contacts)
    ranked = _rank_pairs(truth, pair_row, pair_box, fit, coverage, max_coverage)
    rank = np.argsort(ranked)[pair_index]
    best_rank = np.full(len(rows.word_texts), len(ranked))
    np.minimum.at(best_rank, word, rank)
    owners = np.append(pair_box[ranked], NO_OWNER)[best_rank]

    in_owner = geometry.compute_areas(geometry.compute_intersections(overlap, truth.extents.take(owners[word], axis=0)))
    is_linked = np.zeros(len(ranked), bool)
    is_linked[rank[(rank == best_rank[word]) | (2 * in_owner < overlap_area)]] = True
    linked = ranked[is_linked]
    boxes: list[list[int]] = [[] for _ in range(row_count)]
    for row, linked_box in zip(pair_row[linked].tolist(), pair_box[linked].tolist(), strict=True):
        boxes[row].append(linked_box)
    multiword_records = spanning.find_multiword_records(rows)
    if multiword_records:
        _link_by_text(rows, truth, multiword_records, overlapping, boxes, owners)
    unowned = np.bincount(rows.word_rows[owners == NO_OWNER], minlength=row_count)
    spanning_rows = {row for row in rows.word_rows[multiword_records].tolist() if len(boxes[row]) > 1}
    lines = shapes.match_truth_lines(rows, line_contacts) if len(line_contacts.word) else {}
    return RowLinks(owners, boxes, (unowned == 0).tolist(), max_coverage.tolist(), spanning_rows, lines)


def _link_by_text(
    rows: Rows,
    truth: ScoredBoxes,
    records: list[int],
    overlapping: tuple[Indices, Indices],
    boxes: list[list[int]],
    owners: Indices,
) -> None:
    """Links a multi-word record to the boxes that it barely overlaps but whose text it contains."""
    is_record = np.isin(overlapping[0], records)
    word, box = (side[is_record].tolist() for side in overlapping)
    word_rows = rows.word_rows.tolist()
    linked = {row: set(boxes[row]) for row in {word_rows[record] for record in records}}
    others = defaultdict(list)
    for record, other in zip(word, box, strict=True):
        if other not in linked[word_rows[record]]:
            others[record].append(other)
    candidates = [
        (record, rows.word_texts[record], tuple(boxes[word_rows[record]]), box_indices)
        for record, box_indices in others.items()
    ]
    for record, contained_boxes in spanning.find_contained_boxes(candidates, truth.texts):
        if owners[record] == NO_OWNER and len(contained_boxes) > 1:  # its center lies between the boxes
            owners[record] = contained_boxes[0]
        if owners[record] != NO_OWNER:
            box_indices = boxes[word_rows[record]]
            box_indices[:] = dict.fromkeys([*box_indices, *contained_boxes])


def _rank_pairs(
    truth: ScoredBoxes, row: Indices, box: Indices, fit: Floats, coverage: Floats, max_coverage: Floats
) -> Indices:
    """Sorts (row, box) pairs by row, then by `fit`.

    Among equal fits, boxes within `COVERAGE_MARGIN` of `max_coverage` come first, smallest first. The others follow by
    descending `coverage`.
    """
    is_below_margin = coverage < max_coverage[row] - rules.COVERAGE_MARGIN - _EPSILON
    id_rank = np.argsort(sorted(range(len(truth.boxes)), key=lambda index: truth.boxes[index].id))
    tie_breaker = np.where(is_below_margin, -coverage, geometry.compute_areas(truth.rects)[box])
    return np.lexsort((id_rank[box], tie_breaker, is_below_margin, -fit, row))
