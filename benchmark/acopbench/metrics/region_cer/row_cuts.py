"""Finds cuts: the points where one row ends and another continues on its right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.region_cer import rules
from acopbench.metrics.region_cer.links import NO_OWNER, RowLinks
from acopbench.model import geometry
from acopbench.model.geometry import Indices
from acopbench.model.page import Rects
from acopbench.model.rows import Rows

_CANDIDATE_COUNT = 6
"""The number of candidate words to the right per band. The bound keeps the search linear in the row count."""
_MAX_BAND_COUNT = 12
"""The maximum number of horizontal bands, each of the median word height, in which one word is indexed."""


@dataclass(frozen=True, slots=True)
class RowCuts:
    """One item for each cut. A row is on the left of at most one cut, and on the right of at most one."""

    left_rows: Indices
    right_rows: Indices
    left_boxes: Indices
    right_boxes: Indices
    """The owners of the words on either side."""
    is_in_line: NDArray[np.bool_]
    is_at_gutter: NDArray[np.bool_]
    """A cut between two columns inside one box is neither in a line nor at a gutter."""


def find_cuts(truth: ScoredBoxes, rows: Rows, links: RowLinks) -> RowCuts:
    """Only scored words count, so a stray mark between two rows does not separate them."""
    first_words, last_words = _find_end_words(rows, links)
    left_indices, right_indices = _pair_neighbors(rows.word_rects[last_words], rows.word_rects[first_words])
    left_words, right_words = last_words[left_indices], first_words[right_indices]
    left, right = rows.word_rects[left_words], rows.word_rects[right_words]
    left_boxes, right_boxes = links.owners[left_words], links.owners[right_words]
    heights = geometry.get_max_heights(left, right)

    # A record of several words may extend beyond its owner. It then ends inside a line of the next box.
    overhangs = np.maximum(left[:, 2] - truth.extents[left_boxes, 2], truth.extents[right_boxes, 0] - right[:, 0])
    is_at_gutter = (left_boxes != right_boxes) & (overhangs <= heights)
    is_in_line = ~is_at_gutter
    if (is_wide := is_in_line & (right[:, 0] - left[:, 2] > heights)).any():
        is_in_line[is_wide] = ~_is_column_gap(rows, links, left[is_wide], right[is_wide], left_boxes[is_wide])
    return RowCuts(
        rows.word_rows[left_words], rows.word_rows[right_words], left_boxes, right_boxes, is_in_line, is_at_gutter
    )


def _find_end_words(rows: Rows, links: RowLinks) -> tuple[Indices, Indices]:
    """The leftmost and the rightmost scored word of each row that is a horizontal line."""
    is_linked = np.array(list(map(bool, links.boxes)), bool)
    words = np.flatnonzero((links.owners != NO_OWNER) & is_linked[rows.word_rows])
    words = words[(rows.word_rows[words] + 1j * rows.word_rects[words, 0]).argsort(kind="stable")]
    word_rows = rows.word_rows[words]
    first_words, last_words = words[np.diff(word_rows, prepend=-1) != 0], words[np.diff(word_rows, append=-1) != 0]
    widths, heights = (rows.word_rects[first_words, 2:] - rows.word_rects[first_words, :2]).T
    lengths = np.array([len(rows.word_texts[word]) for word in first_words.tolist()])
    # A block or a vertical line has more characters than fit side by side at its height.
    is_line = (lengths - 3) * heights <= rules.MAX_CHARACTERS_PER_HEIGHT * widths
    return first_words[is_line], last_words[is_line]


def _pair_neighbors(ends: Rects, starts: Rects) -> tuple[Indices, Indices]:
    """Pairs `ends` one to one with the `starts` that can follow them on a line, nearest pairs first."""
    if not len(ends):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    band_height = max(float(np.median(starts[:, 3] - starts[:, 1])), 1)
    start_indices, start_keys = _index_by_band(starts, band_height)
    end_indices, end_keys = _index_by_band(ends, band_height)
    order = start_keys.argsort(kind="stable")
    offsets = start_keys[order].searchsorted(end_keys, side="right")[:, None] + np.arange(_CANDIDATE_COUNT)
    left, right = end_indices.repeat(_CANDIDATE_COUNT), start_indices[order].take(offsets.ravel(), mode="clip")
    end, start = ends.take(left, axis=0), starts.take(right, axis=0)
    is_next = geometry.are_level(end, start) & ~geometry.are_aligned(end, start, 0) & (start[:, 0] > end[:, 0])
    end, start, left, right = end[is_next], start[is_next], left[is_next], right[is_next]
    distances = start[:, 0] - end[:, 2] + rules.Y_OFFSET_WEIGHT * geometry.get_y_offsets(end, start)
    order = np.lexsort((start[:, 1], end[:, 1], distances))
    pairs: dict[int, int] = {}
    paired_starts = set()
    for end_index, start_index in zip(left[order].tolist(), right[order].tolist(), strict=True):
        if end_index not in pairs and start_index not in paired_starts:
            pairs[end_index] = start_index
            paired_starts.add(start_index)
    return np.fromiter(pairs, np.intp), np.fromiter(pairs.values(), np.intp)


def _index_by_band(rects: Rects, band_height: float) -> tuple[Indices, NDArray[np.complex128]]:
    """An index and a sort key for each horizontal band that a rectangle meets. Keys sort by band, then by x-centre."""
    first_bands, last_bands = (rects[:, 1::2] // band_height).T
    band_counts = np.minimum(last_bands - first_bands + 1, _MAX_BAND_COUNT).astype(np.intp)
    indices = np.arange(len(rects)).repeat(band_counts)
    bands = first_bands[indices] + np.arange(len(indices)) - (band_counts.cumsum() - band_counts)[indices]
    return indices, bands + 1j * (rects[:, 0] + rects[:, 2])[indices]


def _is_column_gap(rows: Rows, links: RowLinks, left: Rects, right: Rects, boxes: Indices) -> NDArray[np.bool_]:
    """Whether the gap between each `left` and `right` word is also blank in most other lines of its box."""
    word_starts, word_ends = (np.sort(links.owners + 1j * rows.word_rects[:, side]) for side in (0, 2))

    def count_words_at(x: NDArray[np.float64]) -> Indices:
        return word_starts.searchsorted(boxes + 1j * x, side="right") - word_ends.searchsorted(boxes + 1j * x)

    margin = geometry.get_max_heights(left, right) / 2
    gap_counts = count_words_at(np.stack([left[:, 2] + margin, (left[:, 2] + right[:, 0]) / 2, right[:, 0] - margin]))
    column_counts = count_words_at(np.stack([left[:, 0] + left[:, 2], right[:, 0] + right[:, 2]]) / 2)
    return gap_counts.min(axis=0) <= rules.COLUMN_GAP_SHARE * column_counts.max(axis=0)
