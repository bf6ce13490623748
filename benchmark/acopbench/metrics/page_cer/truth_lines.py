"""Groups the truth's word boxes into lines, so that the word order within a line is fixed.

A false join penalizes a perfect prediction, while a false split only permits one more reordering. Two boxes are
therefore joined only on clear evidence.
"""

import re

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics import word_order
from acopbench.metrics.boxes import ScoredBoxes
from acopbench.model import geometry
from acopbench.model.geometry import Indices
from acopbench.model.page import Box, Rects, compute_enclosing_rect

_TABLE_LABEL = re.compile("table|cell", re.IGNORECASE)
_MAX_HEIGHT_RATIO = 2.5
_MIN_GUTTER_LINES = 4
_MIN_SKEW_SAMPLES = 10

# These are multiples of a word's height.
_MIN_CHARACTER_WIDTH, _MAX_CHARACTER_WIDTH = 0.12, 1.5
_MAX_WORD_GAP = 1.2
_MIN_VERTICAL_OVERLAP = 0.3
_BOX_PADDING = 0.1
_EDGE_TOLERANCE = 0.05
_GUTTER_SEARCH_HEIGHT = 7
_GUTTER_RAGGEDNESS = 0.5


def group_into_lines(truth: ScoredBoxes) -> list[list[int]]:
    """Indices into `truth.boxes`, with the groups in the geometric reading order. Any other box is its own group."""
    if not truth.has_coordinates:
        return [[index] for index in range(len(truth.boxes))]
    next_word = _link_words(truth)
    lines, line_boxes = {}, []
    for first in sorted(set(range(len(truth.boxes))) - set(next_word.values())):
        line, box = [first], truth.boxes[first]
        while line[-1] in next_word:
            line.append(next_word[line[-1]])
        if len(line) > 1:
            box = Box(box.id, (), compute_enclosing_rect(truth.boxes[index].rect for index in line), "")
            if any(word_order.is_right_to_left(truth.texts[index]) for index in line):
                line = word_order.to_logical_order(line, truth.texts)
        lines[box.id] = line
        line_boxes.append(box)
    return [lines[box.id] for box in geometry.sort_in_reading_order(line_boxes)]


def _link_words(truth: ScoredBoxes) -> dict[int, int]:
    """Maps a word box to the next one on its right. Empty unless word boxes hold most of the page's characters."""
    rects, lengths = truth.rects, np.array(list(map(len, truth.texts)))
    widths, heights = (rects[:, 2:] - rects[:, :2]).T
    is_word = np.array([" " not in text for text in truth.texts], bool)
    is_word &= (widths > _MIN_CHARACTER_WIDTH * heights * lengths) & (widths < _MAX_CHARACTER_WIDTH * heights * lengths)
    if 2 * lengths[is_word].sum() <= lengths.sum():
        return {}
    labels = [box.labels for box in truth.boxes]
    is_word &= [not _TABLE_LABEL.search(" ".join(box_labels)) for box_labels in labels]

    left, right = _find_neighbors(rects)
    is_link = is_word[left] & is_word[right] & geometry.are_aligned(rects[left], rects[right], 1)
    is_link &= abs(np.log(heights[left] / heights[right])) <= np.log(_MAX_HEIGHT_RATIO)
    is_link &= np.array([labels[a] == labels[b] for a, b in zip(left, right, strict=True)], bool)
    left, right = left[is_link], right[is_link]
    if not len(left):
        return {}
    is_space = ~_detect_gutters(rects, rects[left], rects[right])
    return dict(zip(left[is_space].tolist(), right[is_space].tolist(), strict=True))


def _find_neighbors(rects: Rects) -> tuple[Indices, Indices]:
    """The pairs of boxes, left and right, that are each other's nearest box at the same height."""
    x1, y1, x2, y2 = rects.T
    heights, centers = y2 - y1, (x1 + x2) / 2
    left, right = geometry.find_intersecting_pairs(np.column_stack([x2, y1, x2 + _MAX_WORD_GAP * heights, y2]), rects)
    overlaps = np.minimum(y2[left], y2[right]) - np.maximum(y1[left], y1[right])
    is_beside = (centers[right] > x2[left]) & (centers[left] < x1[right])
    is_beside &= overlaps > _MIN_VERTICAL_OVERLAP * np.minimum(heights[left], heights[right])
    left, right = left[is_beside], right[is_beside]
    by_gap = np.argsort(x1[right] - x2[left], kind="stable")
    left, right = left[by_gap], right[by_gap]
    nearest = np.intersect1d(np.unique(left, return_index=True)[1], np.unique(right, return_index=True)[1])
    return left[nearest], right[nearest]


def _detect_gutters(rects: Rects, left: Rects, right: Rects) -> NDArray[np.bool_]:
    """For each gap between `left[i]` and `right[i]`, whether it separates columns.

    A gutter can be as narrow as a space. It differs in that a vertical line through it passes between the words of
    the lines above and below. Such lines are probed at three offsets, both upright and at the page's skew.
    """
    gap_count = len(left)
    heights = geometry.get_max_heights(left, right)
    gap_y = (left[:, 1] + left[:, 3] + right[:, 1] + right[:, 3]) / 4
    search_height = _GUTTER_SEARCH_HEIGHT * heights
    windows = np.column_stack(
        [left[:, 2] - heights, gap_y - search_height, right[:, 0] + heights, gap_y + search_height]
    )
    gaps, boxes = geometry.find_intersecting_pairs(windows, rects)
    height, gap_start, gap_end = heights[gaps], left[gaps, 2], right[gaps, 0]
    dy = (rects[boxes, 1] + rects[boxes, 3]) / 2 - gap_y[gaps]
    padding, raggedness, is_other_line = _BOX_PADDING * height, _GUTTER_RAGGEDNESS * height, abs(dy) > height / 2

    def count_per_gap(mask: NDArray[np.bool_]) -> Indices:
        return np.bincount(gaps[mask & is_other_line], minlength=gap_count)

    is_gutter = np.zeros(gap_count, bool)
    for skew in {0.0, _estimate_skew(left, right)}:
        x1, x2 = rects[boxes, 0] + skew * dy, rects[boxes, 2] + skew * dy
        for fraction in 0.2, 0.5, 0.8:
            x = gap_start + fraction * (gap_end - gap_start)
            is_blocking = is_other_line & (x1 + padding < x) & (x < x2 - padding)
            top, bottom = np.full(gap_count, -np.inf), np.full(gap_count, np.inf)
            np.maximum.at(top, gaps[is_blocking & (dy < 0)], dy[is_blocking & (dy < 0)])
            np.minimum.at(bottom, gaps[is_blocking & (dy > 0)], dy[is_blocking & (dy > 0)])
            is_open = (dy > top[gaps] + height / 2) & (dy < bottom[gaps] - height / 2)
            is_left, is_right = is_open & (x1 + x2 < 2 * x), is_open & (x1 + x2 >= 2 * x)
            line_count = 1 + np.maximum(
                count_per_gap(is_left & (x2 > gap_start - raggedness)),
                count_per_gap(is_right & (x1 < gap_end + raggedness)),
            )
            # Fewer lines suffice if no adjacent line crosses the gap, or if both of its edges recur exactly.
            is_uncrossed = np.minimum(-top, bottom) > line_count * 2 * heights
            aligned_count = np.minimum(
                count_per_gap(is_left & (abs(x2 - gap_start) <= _EDGE_TOLERANCE * height)),
                count_per_gap(is_right & (abs(x1 - gap_end) <= _EDGE_TOLERANCE * height)),
            )
            is_gutter |= (line_count >= _MIN_GUTTER_LINES) | ((line_count > 1) & is_uncrossed) | (aligned_count > 0)
    return is_gutter


def _estimate_skew(left: Rects, right: Rects) -> float:
    """The median slope between the centers of adjacent words."""
    offsets = right - left
    slopes = (offsets[:, 1] + offsets[:, 3]) / (offsets[:, 0] + offsets[:, 2])
    return float(np.median(slopes)) if len(slopes) >= _MIN_SKEW_SAMPLES else 0.0
