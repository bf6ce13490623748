"""Polygons, rotated rectangles and baselines: their bounding rectangles and their outlines."""

import math
from collections.abc import Iterable, Sequence

from acopbench.model.page import Point, Rect

_LETTERS_PER_LINE_HEIGHT = 2
_MIN_LETTERS = 12


def compute_polygon_rect(xs: Sequence[float], ys: Sequence[float]) -> Rect:
    """Raises ValueError unless there are points, each of two finite numbers."""
    if not xs or len(xs) != len(ys) or not math.isfinite(sum(xs) + sum(ys)):
        raise ValueError("expected a non-empty list of points with finite x and y")
    return min(xs), min(ys), max(xs), max(ys)


def compute_corners_rect(points: Sequence[Sequence[float]]) -> Rect:
    return compute_polygon_rect([x for x, _ in points], [y for _, y in points])


def parse_points_rect(points: str) -> Rect:
    """Parses `x,y x,y …` or `x y x y …`. Raises ValueError for anything else."""
    numbers = _parse_numbers(points)
    if len(numbers) == 8:  # most words are axis-aligned rectangles, whose corners start at the top left
        x1, y1, x2, top, right, y2, left, bottom = numbers
        if -math.inf < x1 == left <= x2 == right < math.inf and -math.inf < y1 == top <= y2 == bottom < math.inf:
            return x1, y1, x2, y2
    return compute_polygon_rect(numbers[::2], numbers[1::2])


def parse_points_outline(points: str) -> tuple[Point, ...]:
    """Accepts the same syntax as `parse_points_rect`."""
    numbers = _parse_numbers(points)
    return normalize_outline(zip(numbers[::2], numbers[1::2], strict=True))


def normalize_outline(points: Iterable[Sequence[float]]) -> tuple[Point, ...]:
    """Returns the rounded polygon, or () if it adds no information to its bounding rectangle."""
    rounded = [(round(float(x), 2) + 0.0, round(float(y), 2) + 0.0) for x, y in points]
    corners = [point for point, following in zip(rounded, rounded[1:] + rounded[:1], strict=True) if point != following]
    if len(corners) < 3:
        return ()
    triples = zip(corners, corners[1:] + corners[:1], corners[2:] + corners[:2], strict=True)
    left_turns = sum((b[0] - a[0]) * (c[1] - b[1]) > (b[1] - a[1]) * (c[0] - b[0]) for a, b, c in triples)
    is_axis_aligned = len({x for x, _ in corners}) == len({y for _, y in corners}) == 2
    # Two turns each way are four corners listed row by row, whose edges cross.
    return () if len(corners) == 4 and (is_axis_aligned or left_turns == 2) else tuple(corners)


def compute_rotated_corners(x: float, y: float, width: float, height: float, degrees: float) -> list[Point]:
    """Rotates a rectangle clockwise about its top left corner (x, y). Both axes must have the same unit."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = ((0, 0), (width, 0), (width, height), (0, height))
    return [(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in corners]


def estimate_baseline_rect(points: str, text: str) -> Rect:
    """Estimates the box of a line that has only a baseline. The height is derived from the mean character width."""
    x1, y1, x2, y2 = parse_points_rect(points)
    height = _LETTERS_PER_LINE_HEIGHT * math.hypot(x2 - x1, y2 - y1) / max(len(text), _MIN_LETTERS)
    if y2 - y1 > x2 - x1:
        return x1 - round(height / 2), y1, x2 + round(height / 2), y2
    return x1, y1 - round(0.75 * height), x2, y2 + round(0.25 * height)


def _parse_numbers(points: str) -> list[float]:
    return list(map(float, points.replace(",", " ").split()))
