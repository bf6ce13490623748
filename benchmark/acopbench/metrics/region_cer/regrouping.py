"""Joins rows that are split regardless of layout. Otherwise the truth boxes would separate the columns."""

from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics import word_order
from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.region_cer import rules
from acopbench.metrics.region_cer.links import NO_OWNER, RowLinks
from acopbench.metrics.region_cer.row_cuts import RowCuts
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.rows import Rows, regroup_words


def may_have_cuts(truth: ScoredBoxes, rows: Rows, links: RowLinks, lines: list[list[list[int]]]) -> bool:
    """A fast precheck that lets most pages skip `find_cuts`. `lines` has the rows of each line of each box.

    A row that ends inside a line shares that line with another row, links several boxes, or extends beyond its box.
    """
    owned = np.flatnonzero(links.owners != NO_OWNER)
    words, extents = rows.word_rects.take(owned, axis=0), truth.extents.take(links.owners[owned], axis=0)
    overhangs = np.maximum(words[:, 2] - extents[:, 2], extents[:, 0] - words[:, 0])
    link_count = sum(map(len, links.boxes))
    max_cut_count = link_count - sum(map(len, lines)) + np.count_nonzero(overhangs > words[:, 3] - words[:, 1])
    return bool(max_cut_count > rules.IRREGULAR_ROW_SHARE * link_count)


def is_ungrouped(cuts: RowCuts, links: RowLinks) -> bool:
    """Whether so many rows end inside a line, in two lines or more, that the rows do not state the engine's lines."""
    if _compute_cuts_per_line(cuts, links) <= rules.UNGROUPED_CUTS_PER_LINE:
        return False
    return len(np.setdiff1d(cuts.left_rows[cuts.is_in_line], cuts.right_rows[cuts.is_in_line])) > 1


def create_ungrouped_error() -> Refused:
    return create_validation_error(
        "ungrouped-words",
        "most lines are split across several group_row values, and the record order does not follow the lines either, "
        "so the engine's layout is unknown. Give all words of each detected line the same group_row, or write the "
        "records in the engine's reading order.",
    )


def rejoin_merged_lines(truth: ScoredBoxes, rows: Rows, cuts: RowCuts, links: RowLinks) -> Rows | None:
    """Joins the fragments of each line that crosses a gutter into one row. None if no row changes."""
    is_undone = _select_cuts_to_undo(truth, cuts, links)
    next_rows = dict(zip(cuts.left_rows[is_undone].tolist(), cuts.right_rows[is_undone].tolist(), strict=True))
    merged_lines = []
    for first_row in sorted(next_rows.keys() - next_rows.values()):
        line = [first_row]
        while line[-1] in next_rows:
            line.append(next_rows[line[-1]])
        if len({box for row in line for box in links.boxes[row]}) > 1:
            merged_lines.append(word_order.to_logical_order(line, rows.texts))
    return _join_rows(rows, merged_lines) if merged_lines else None


def _compute_cuts_per_line(cuts: RowCuts, links: RowLinks) -> float:
    """In-line cuts per printed line. A row holds a fragment of one line for each box that it links."""
    cut_count = int(cuts.is_in_line.sum())
    return cut_count / max(sum(map(len, links.boxes)) - cut_count, 1)


def _select_cuts_to_undo(truth: ScoredBoxes, cuts: RowCuts, links: RowLinks) -> NDArray[np.bool_]:
    """Compares how often the rows stop at gutters with how often they cross them and stop inside lines."""
    no_cuts = np.zeros_like(cuts.is_in_line)
    cuts_per_line = _compute_cuts_per_line(cuts, links)
    if cuts_per_line <= rules.NEGLIGIBLE_CUTS_PER_LINE or not (crossings := _count_crossings(truth, cuts, links)):
        return no_cuts
    gutter_cut_count = int(cuts.is_at_gutter.sum())
    stop_rate = gutter_cut_count / (gutter_cut_count + crossings.total())
    if cuts_per_line > rules.UNGROUPED_CUTS_PER_LINE * stop_rate:
        return cuts.is_in_line | cuts.is_at_gutter
    if gutter_cut_count > rules.STOPS_PER_CROSSING * crossings.total():
        return no_cuts
    gutters = list(zip(cuts.left_boxes.tolist(), cuts.right_boxes.tolist(), strict=True))
    stops = Counter(gutters)
    is_crossed = np.array([stops[gutter] <= rules.STOPS_PER_CROSSING * crossings[gutter] for gutter in gutters], bool)
    return cuts.is_in_line | (cuts.is_at_gutter & is_crossed)


def _count_crossings(truth: ScoredBoxes, cuts: RowCuts, links: RowLinks) -> Counter[tuple[int, int]]:
    """Counts the predicted lines that cross each gutter, keyed by `(left_box, right_box)`."""
    left_edges = truth.extents[:, 0].tolist()
    crossings = Counter(pair for boxes in links.boxes for pair in pairwise(sorted(boxes, key=left_edges.__getitem__)))
    overhanging = np.stack([cuts.left_rows, cuts.right_rows, cuts.left_boxes, cuts.right_boxes], axis=1)
    for left_row, right_row, left_box, right_box in overhanging[cuts.is_in_line].tolist():
        if set(links.boxes[left_row]).isdisjoint(links.boxes[right_row]):
            crossings[left_box, right_box] += 1
    return crossings


def _join_rows(rows: Rows, lines: list[list[int]]) -> Rows:
    """Each of `lines` lists rows in reading order, and becomes one row with the id of the first."""
    joined_rows = {row for line in lines for row in line}
    lines = [*lines, *([row] for row in range(len(rows.ids)) if row not in joined_rows)]
    words = [word for line in lines for row in line for word in rows.get_word_indices(row)]
    ids = [rows.ids[line[0]] for line in lines for row in line for _ in rows.get_word_indices(row)]
    return regroup_words(rows, words, ids)
