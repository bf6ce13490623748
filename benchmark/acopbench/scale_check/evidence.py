"""Tests whether one page's boxes fit better after scaling or translation.

The evidence, strongest first: words shared with the truth, the truth's boxes, the page bounds.
An inaccurate or partial prediction still has its words at their positions in the truth.
"""

from dataclasses import dataclass, replace

import numpy as np

from acopbench.metrics.boxes import select_scored_boxes
from acopbench.metrics.region_cer.assignment import assign_rows
from acopbench.metrics.region_cer.regions import form_regions
from acopbench.model.page import Page, compute_extents
from acopbench.model.prediction import Words
from acopbench.model.problems import Refused
from acopbench.model.rows import group_into_rows
from acopbench.model.scale import SWAP_PREFIX, Pair, ScaleTransform, format_factors
from acopbench.predictions import ParsedPrediction
from acopbench.predictions.checks import check_overlaps
from acopbench.scale_check.anchors import ScaleAnchors, find_anchors
from acopbench.scale_check.estimation import COMMON_FACTORS, estimate_scale

MIN_CER_GAIN = 0.005
"""The smallest CER reduction that counts as significant."""
_MIN_EDIT_REDUCTION = 5
_LARGE_FIT_GAIN, _LARGE_DISPLACEMENT = 0.3, 0.025


@dataclass
class ScaleEvidence:
    """One page's evidence about the scale of a submission."""

    file: str
    applied_scale: str
    """The value of --scale that its boxes were read with."""
    is_explicit: bool
    """Whether the user specified `applied_scale`."""
    truth_char_count: int
    suggested_scale: str | None = None
    """A value of --scale that fits better."""
    shift: list[int] | None = None
    """The x and y translation to apply after `suggested_scale`."""
    edit_reduction: int = 0
    """The reduction in edit count with `suggested_scale`, out of `truth_char_count`."""
    is_conclusive: bool = True
    """False if `suggested_scale` is only an estimate."""
    overflows: bool = False
    """Whether many boxes are off the page."""
    extent: float = 1
    """The fraction of the page's width or height that the boxes extend to."""


@np.errstate(all="ignore")
def collect_scale_evidence(parsed: ParsedPrediction, page: Page) -> ScaleEvidence | None:
    """None if the page has no evidence, or if its file states its page size."""
    if not (applied_scale := parsed.applied_scale) or not applied_scale.words.texts:
        return None
    pixel_words, applied, size = applied_scale.words, applied_scale.transform, applied_scale.page_size
    words = replace(pixel_words, rects=applied.apply_inverse(pixel_words.rects))
    truth = [box for box in page.boxes if box.text.strip()]
    extents = compute_extents(truth)
    width, height = size or extents[:, 2:].max(axis=0, initial=1).tolist()
    grids: dict[str, Pair] = {"pixels": (1, 1), "unit": (width, height), "1000": (width / 1000, height / 1000)}
    evidence = ScaleEvidence(
        parsed.name, applied_scale.scale, applied_scale.is_explicit, sum(len(box.text) for box in truth)
    )
    better = None
    if truth and (anchors := find_anchors(words, truth, extents)).are_sufficient():
        known_factors = [*grids.values(), *((factor, factor) for factor in COMMON_FACTORS)]
        if better := anchors.find_better_transform(applied, known_factors, height):
            edit_reduction = _count_edits(words, applied, page) - _count_edits(words, better, page)
            if edit_reduction < max(
                MIN_CER_GAIN * evidence.truth_char_count, _MIN_EDIT_REDUCTION
            ) and not _is_large_displacement(anchors, applied, better):
                return evidence
            evidence.edit_reduction = max(edit_reduction, 0)
        elif anchors.compute_fit(applied) >= 0.5:
            return evidence
    if not better:
        estimate = estimate_scale(pixel_words, np.array(applied.factors), extents, page, size)
        if estimate is None:
            return None
        evidence.is_conclusive, evidence.overflows, evidence.extent = (
            estimate.is_conclusive,
            estimate.overflows,
            round(estimate.extent, 3),
        )
        if estimate.factors is None:
            return evidence
        factor_x, factor_y = (estimate.factors * applied.factors).tolist()
        better = ScaleTransform((factor_x, factor_y), applied.swapped)
    grid_names = (name for name, factors in grids.items() if np.allclose(better.factors, factors, 0.005, 0))
    evidence.suggested_scale = f"{SWAP_PREFIX}:" * better.swapped + (
        next(grid_names, None) or format_factors(*better.factors)
    )
    evidence.shift = shift if any(shift := list(map(round, better.shift))) else None
    return evidence


def _count_edits(words: Words, transform: ScaleTransform, page: Page) -> int:
    words = replace(words, rects=transform.apply(words.rects))
    try:
        check_overlaps(words.rects, page.boxes)
        assignment = assign_rows(
            select_scored_boxes(page.boxes), group_into_rows(words).sort_in_reading_order(), (), ()
        )
        return sum(region.edits for region in form_regions(assignment))
    except Refused:
        return sum(len(box.text) for box in page.boxes)


def _is_large_displacement(anchors: ScaleAnchors, applied: ScaleTransform, better: ScaleTransform) -> bool:
    """Blocks can be far from their true position with no change in CER, but would be drawn incorrectly."""
    return (
        anchors.compute_displacement(applied, better) >= _LARGE_DISPLACEMENT
        and anchors.compute_fit(better) - anchors.compute_fit(applied) >= _LARGE_FIT_GAIN
    )
