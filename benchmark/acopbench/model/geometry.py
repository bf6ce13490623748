"""Alignment, touch and reading order of rectangles."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from acopbench.model.page import Box, Rects

Indices = NDArray[np.intp]

_BAND_SIZE = 512


def compute_areas(rects: Rects) -> NDArray[np.float64]:
    """Zero for an intersection that is empty."""
    return np.maximum(rects[:, 2] - rects[:, 0], 0) * np.maximum(rects[:, 3] - rects[:, 1], 0)


def compute_intersections(a: Rects, b: Rects) -> Rects:
    common = np.maximum(a, b)
    for side in 2, 3:  # numpy is several times slower on two columns at once
        np.minimum(a[:, side], b[:, side], out=common[:, side])
    return common


def compute_ious(a: Rects, b: Rects) -> NDArray[np.float64]:
    """Elementwise intersection over union."""
    common = compute_areas(compute_intersections(a, b))
    return common / np.maximum(compute_areas(a) + compute_areas(b) - common, 1e-300)


def are_aligned(a: Rects, b: Rects, axis: int) -> NDArray[np.bool_]:
    """Elementwise, whether the center of the shorter interval on `axis` lies in the longer one, inclusive."""
    (a_low, a_high), (b_low, b_high) = a[:, axis::2].T, b[:, axis::2].T
    return abs((a_low + a_high) - (b_low + b_high)) <= np.maximum(a_high - a_low, b_high - b_low)


def get_max_heights(a: Rects, b: Rects) -> NDArray[np.float64]:
    return np.maximum(a[:, 3] - a[:, 1], b[:, 3] - b[:, 1])


def get_y_offsets(a: Rects, b: Rects) -> NDArray[np.float64]:
    """The elementwise vertical distance between the centers."""
    return abs(a[:, 1] + a[:, 3] - b[:, 1] - b[:, 3]) / 2


def are_level(a: Rects, b: Rects) -> NDArray[np.bool_]:
    """Elementwise, whether two words can be in one row. It allows for columns whose baselines differ."""
    return get_y_offsets(a, b) <= get_max_heights(a, b)


def are_touching(a: Rects, b: Rects) -> NDArray[np.bool_]:
    return are_aligned(a, b, 0) & are_aligned(a, b, 1)


def find_touching_pairs(a: Rects, b: Rects) -> tuple[Indices, Indices]:
    first, second = find_intersecting_pairs(a, b)
    touching = are_touching(a[first], b[second])
    return first[touching], second[touching]


def find_intersecting_pairs(a: Rects, b: Rects) -> tuple[Indices, Indices]:
    """The indices of all pairs that share a point, sorted."""
    return np.divmod(np.sort(np.concatenate([np.empty(0, np.intp), *_generate_intersections(a, b)])), max(len(b), 1))


def exceeds_intersection_count(a: Rects, b: Rects, count: int) -> bool:
    """Whether more than `count` pairs share a point. Returns as soon as `count` is exceeded."""
    return any(total > count for total in accumulate(map(len, _generate_intersections(a, b))))


def _generate_intersections(a: Rects, b: Rects) -> Iterator[Indices]:
    """Encodes pair (i, j) as `i * len(b) + j`. Each band of `a` is tested only against nearby rects of `b`."""
    by_top = np.argsort(a[: len(a) if len(b) else 0, 1])
    for start in range(0, len(by_top), _BAND_SIZE):
        band = by_top[start : start + _BAND_SIZE]
        x1, y1, x2, y2 = np.ascontiguousarray(a.take(band, axis=0).T)
        near = np.flatnonzero((b[:, 1] <= y2.max()) & (b[:, 3] >= y1[0]))
        left, top, right, bottom = b[near].T[:, :, None]
        hits = np.flatnonzero((x1 <= right) & (x2 >= left) & (y1 <= bottom) & (y2 >= top))
        yield band[hits % len(band)] * len(b) + near[hits // len(band)]


def sort_in_reading_order(boxes: Sequence[Box], axis: int = 0) -> list[Box]:
    """Columns from the left, then bands from the top, and so on inside each. With axis 1, bands come first."""
    ordered: list[Box] = []
    pending = [list(boxes)]
    while pending:
        group = pending.pop()
        if len(group) > 1 and (
            len(parts := _group_by_alignment(group, axis)) > 1 or len(parts := _group_by_alignment(group, 1 - axis)) > 1
        ):
            pending += reversed(parts)
        else:
            ordered += sorted(group, key=lambda box: (box.rect[1], box.rect[0], box.id))
    return ordered


def _group_by_alignment(boxes: list[Box], axis: int) -> list[list[Box]]:
    """The connected components of alignment on `axis`, in coordinate order.

    Sorted by center, a component ends where no interval crosses the gap to a center on the other side.
    """
    boxes = sorted(boxes, key=lambda box: box.rect[axis] + box.rect[axis + 2])
    centers = [(box.rect[axis] + box.rect[axis + 2]) / 2 for box in boxes]
    prefix_max_end = list(accumulate((box.rect[axis + 2] for box in boxes), max))
    suffix_min_start = list(accumulate((box.rect[axis] for box in reversed(boxes)), min))[::-1]
    groups = [[boxes[0]]]
    for index in range(1, len(boxes)):
        if prefix_max_end[index - 1] < centers[index] and suffix_min_start[index] > centers[index - 1]:
            groups.append([])
        groups[-1].append(boxes[index])
    return groups


def have_same_aspect_ratio(first_size: Sequence[float], second_size: Sequence[float]) -> bool:
    """Whether two sizes have the same aspect ratio, within the rounding error of a resized page."""
    return abs(first_size[0] * second_size[1] / (first_size[1] * second_size[0]) - 1) <= 0.02


def rotate_clockwise(rects: Rects, degrees: int, size: tuple[float, float]) -> Rects:
    """Rotates `rects` with their page of `size` (width, height). `degrees` is a multiple of 90."""
    width, height = size
    for _ in range(degrees // 90 % 4):
        rects = rects[:, [3, 0, 1, 2]] * [-1, 1, -1, 1] + [height, 0, height, 0]
        width, height = height, width
    return rects
