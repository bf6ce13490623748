"""Estimates a page's scale from geometry alone, when there is no truth or no word is shared with it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.formats.parsed import Extent
from acopbench.model.page import Page, Rects, Scan
from acopbench.model.prediction import Words
from acopbench.model.problems import Refused

FloatPair = NDArray[np.float64]
"""An (x, y) pair."""

COMMON_FACTORS = [1 / size for size in (0.5, 2, 0.75, 0.25, 1.5, 1 / 3, 2 / 3, 3, 4, 1.25, 0.8, 0.6, 0.4, 0.9)]
_MAX_SAMPLED_WORDS, _MIN_WORD_COUNT, _SUFFICIENT_WORD_COUNT = 200, 4, 12
_MAX_PAIR_COUNT = 40_000
_MIN_FIT, _MIN_FIT_GAIN = 0.7, 0.05
_MIN_FULL_PAGE_EXTENT = 0.77


class ScaleEstimate(NamedTuple):
    factors: FloatPair | None
    """The factors by which the boxes would fit better, if there are any."""
    is_conclusive: bool
    """Whether this page alone proves that the scale is wrong."""
    overflows: bool
    """Whether many words lie off the page."""
    extent: float
    """The maximum x or y of the words, as a fraction of the page."""


def estimate_scale(
    words: Words, applied_factors: FloatPair, boxes: Rects, page: Page, size: Extent | None
) -> ScaleEstimate | None:
    """`words` are in pixels, after `applied_factors`. `boxes` are the truth's. None if there is no evidence."""
    rects = words.rects[[bool(text.strip()) for text in words.texts]]
    if not len(rects):
        return None
    start, end = words.rects[:, :2].min(axis=0), words.rects[:, 2:].max(axis=0)
    page_size = np.array(size, dtype=float) if size else boxes[:, 2:].max(axis=0, initial=1)
    grids = {
        "pixels": 1 / applied_factors,
        "unit": page_size / applied_factors,
        "1000": page_size / 1000 / applied_factors,
    }
    grids = {
        name: candidate
        for name, candidate in grids.items()
        if (end * candidate <= 1.1 * page_size).all() and (candidate != 1).any()
    }
    off_page = (rects[:, :2] + rects[:, 2:] > 2 * page_size).any(axis=1)
    overflows = bool(size and off_page.sum() >= max(3, 0.1 * len(rects)))
    extent = float((end / page_size).max())
    # The factor that would give the text equal margins on opposite sides.
    centering_factor = float((page_size / np.maximum(start.clip(0) + end, 1e-3)).min())
    margin_factors = np.full(
        2, next((factor for factor in COMMON_FACTORS if abs(centering_factor / factor - 1) < 0.06), centering_factor)
    )

    factors = None
    if "unit" in grids and end.min() > 0 and page_size.min() > 20:
        factors = grids["unit"]
    elif len(boxes):
        factors = _fit_to_truth_boxes(rects, boxes, list(grids.values()), overflows)
    if overflows and factors is None:
        factors = grids.get("pixels", margin_factors)
    if factors is not None or not size or len(boxes) or (applied_factors != 1).any():
        return ScaleEstimate(factors, factors is not None, overflows, extent)

    if len(rects) < _MIN_WORD_COUNT and extent < _MIN_FULL_PAGE_EXTENT:
        return None
    fills_1000_grid = 700 < end.min() <= end.max() <= 1005 and abs(start[0] + end[0] - 1000) < 120
    if fills_1000_grid and (end / page_size).min() < 0.7:
        factors = page_size / 1000
    elif extent < _MIN_FULL_PAGE_EXTENT and margin_factors[0] >= 1.25:
        factors = margin_factors
    if factors is not None and page.scan:
        covered, total = _count_ink(page.scan, end / page_size)
        if not total:
            return None
        factors = None if covered >= 0.9 * total else factors  # the page has text in one corner only
    return ScaleEstimate(factors, False, overflows, extent)


def _fit_to_truth_boxes(rects: Rects, boxes: Rects, grids: list[FloatPair], overflows: bool) -> FloatPair | None:
    """The factors that put clearly more of the words inside the truth's boxes, if there are any."""
    # Any words fit when shrunk into one large box, so their extent must also match that of the truth.
    extent_ratio = boxes[:, 2:].max(axis=0) / np.maximum(rects[:, 2:].max(axis=0), 1e-3)
    candidates = [*grids, *(np.full(2, factor) for factor in (*COMMON_FACTORS, *extent_ratio))]
    candidates += [extent_ratio] if len(rects) >= _SUFFICIENT_WORD_COUNT else []
    candidates = [candidate for candidate in candidates if (abs(candidate - extent_ratio) < 0.12 * extent_ratio).all()]
    candidates = [
        candidate
        for candidate in candidates
        if candidate.min() > 1.1 or (overflows and abs(candidate - 1).max() > 0.04)
    ]
    if not candidates or len(rects) < 2:
        return None
    count = min(_MAX_SAMPLED_WORDS, max(_SUFFICIENT_WORD_COUNT, _MAX_PAIR_COUNT // len(boxes)))
    rects = rects[np.lexsort(rects.T)][:: len(rects) // count + 1]
    fit, *fits = (
        _compute_inside_fraction(rects * np.tile(candidate, 2), boxes) for candidate in (np.ones(2), *candidates)
    )
    best = int(np.argmax(np.array(fits) >= max(fits) - 0.02))
    is_significant = fits[best] - fit >= max(_MIN_FIT_GAIN, (1 - fit) / 2, 1.5 / len(rects))
    return (
        candidates[best]
        if is_significant and fits[best] >= (_MIN_FIT if len(rects) >= _SUFFICIENT_WORD_COUNT else 1)
        else None
    )


def _compute_inside_fraction(rects: Rects, boxes: Rects) -> float:
    """The fraction of `rects` that lie inside one of `boxes`, or contain one."""
    words = rects[:, None]
    offsets = np.abs(words[..., :2] + words[..., 2:] - boxes[:, :2] - boxes[:, 2:])
    word_sizes, box_sizes = words[..., 2:] - words[..., :2], boxes[:, 2:] - boxes[:, :2]
    inside = offsets <= np.maximum(word_sizes, box_sizes) - (0.6, 0.3) * np.minimum(word_sizes, box_sizes)
    return float(np.any(inside.all(axis=2), axis=1).mean())


def _count_ink(scan: Scan, extent: FloatPair) -> tuple[int, int]:
    """Approximate ink pixel counts: from the origin to the fractions `extent` of the sides, and in total."""
    try:
        gray = scan.read_gray()[::2, ::2]
    except Refused:
        return 0, 0
    ink = gray < 0.6 * np.median(gray[::4, ::4])
    right, bottom = ((extent + 0.03).clip(0, 1) * ink.shape[::-1]).astype(int)
    return int(ink[:bottom, :right].sum()), int(ink.sum())
