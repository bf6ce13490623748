"""Assigns a page's rows to its boxes. The assignment is independent of filters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from acopbench.metrics import word_order
from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.region_cer import direction, regrouping
from acopbench.metrics.region_cer.links import RowLinks, link_rows
from acopbench.metrics.region_cer.row_cuts import find_cuts
from acopbench.metrics.watermarks import find_watermarks
from acopbench.model import geometry
from acopbench.model.lines import form_lines, sort_by_truth_lines
from acopbench.model.page import compute_enclosing_rect
from acopbench.model.rows import Rows

RowStatus = Literal["exactly_one_box", "multiple_boxes", "no_box", "split_line", "watermark"]


@dataclass(frozen=True, slots=True)
class RowAssignment:
    """Rows and boxes are identified by index."""

    truth: ScoredBoxes
    rows: Rows
    row_rects: list[list[float]]
    links: RowLinks
    statuses: list[RowStatus]
    lines: list[list[list[int]]]
    """For each box, its lines; for each line, its rows."""
    split_lines: list[tuple[int, list[int]]]
    """`(box, rows)` for each line that is split into several rows."""
    non_ltr_rows: set[int]
    """The rows that are right-to-left or rotated."""
    regrouped: bool = False
    """Whether rows were joined, by the file's order or by their geometry."""


def assign_rows(
    truth: ScoredBoxes, rows: Rows, watermark_rows: Collection[int], watermarks: Sequence[str]
) -> RowAssignment:
    """Raises `Refused` if neither the rows nor the file order determine which words share a line.

    `watermarks` holds the phrases, which are matched again if the rows are regrouped.
    """

    def assign_joined_rows(new_rows: Rows) -> RowAssignment:
        new_watermark_rows = find_watermarks(new_rows.texts, new_rows.rects, truth, watermarks)
        return replace(_compute_assignment(truth, new_rows, new_watermark_rows), regrouped=True)

    assignment = _compute_assignment(truth, rows, watermark_rows)
    if not regrouping.may_have_cuts(truth, assignment.rows, assignment.links, assignment.lines):
        return assignment
    cuts = find_cuts(truth, assignment.rows, assignment.links)
    if regrouping.is_ungrouped(cuts, assignment.links):
        assignment = assign_joined_rows(word_order.regroup_by_file_order(rows))
        cuts = find_cuts(truth, assignment.rows, assignment.links)
        if regrouping.is_ungrouped(cuts, assignment.links):
            raise regrouping.create_ungrouped_error()
    rejoined_rows = regrouping.rejoin_merged_lines(truth, assignment.rows, cuts, assignment.links)
    return assign_joined_rows(rejoined_rows) if rejoined_rows else assignment


def _compute_assignment(truth: ScoredBoxes, rows: Rows, watermark_rows: Collection[int]) -> RowAssignment:
    links = link_rows(rows, truth)
    statuses: list[RowStatus] = [
        "multiple_boxes" if len(linked) > 1 else "exactly_one_box" if linked and is_fully_owned else "no_box"
        for linked, is_fully_owned in zip(links.boxes, links.is_fully_owned, strict=True)
    ]
    for row in watermark_rows:
        statuses[row] = "watermark"
        links.boxes[row].clear()

    row_rects = rows.rects.tolist()
    lines, word_orders = _form_box_lines(truth, rows, row_rects, links)
    if word_orders:
        order = np.arange(len(rows.word_texts))
        for row, words in word_orders.items():
            order[rows.get_word_indices(row)] = words
        rows, links = rows.reorder_words(order), replace(links, owners=links.owners[order])

    split_lines = []
    for box, box_lines in enumerate(lines):
        for line in box_lines:
            if len(line) > 1 and len(fragments := [row for row in line if statuses[row] == "exactly_one_box"]) > 1:
                split_lines.append((box, fragments))
                for row in fragments:
                    statuses[row] = "split_line"
    return RowAssignment(truth, rows, row_rects, links, statuses, lines, split_lines, set(word_orders))


def _form_box_lines(
    truth: ScoredBoxes, rows: Rows, row_rects: list[list[float]], links: RowLinks
) -> tuple[list[list[list[int]]], dict[int, list[int]]]:
    """Returns each box's lines, and the word order of each right-to-left or rotated row."""
    rows_by_primary_box: list[list[int]] = [[] for _ in truth.boxes]
    rects = row_rects.copy()
    for row, linked in enumerate(links.boxes):
        if linked:
            rows_by_primary_box[linked[0]].append(row)
            if row in links.spanning:  # sort it within its primary box by the part inside that box
                parts = geometry.compute_intersections(
                    rows.word_rects[rows.get_word_indices(row)], truth.extents[linked[:1]]
                )
                rects[row] = list(
                    compute_enclosing_rect(parts[geometry.compute_areas(parts) > 0].tolist() or [rects[row]])
                )

    rtl_rows, vertical_rows = set(word_order.find_right_to_left_rows(rows)), word_order.find_vertical_rows(rows)
    word_orders = {row: list(rows.get_word_indices(row)) for row in rtl_rows}
    if not rows.in_order:
        word_orders = {row: word_order.to_logical_order(words, rows.word_texts) for row, words in word_orders.items()}
    lines = []
    for box, members in enumerate(rows_by_primary_box):
        box_lines = form_lines(members, rects, rows.texts)
        if rtl_rows:
            box_lines = [word_order.to_logical_order(line, rows.texts) for line in box_lines]
        if vertical_rows and sum(len(rows.texts[row]) * (1 if row in vertical_rows else -1) for row in members) > 0:
            box_lines, rotated_word_orders = direction.find_best_rotation(rows, box_lines, truth.texts[box])
            word_orders |= rotated_word_orders
        if truth.boxes[box].lines:
            box_lines = sort_by_truth_lines(box_lines, {row: links.lines.get((row, box)) for row in members})
        lines.append(box_lines)
    return lines, word_orders
