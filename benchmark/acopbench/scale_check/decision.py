"""Decides from the evidence of all pages whether a submission has the wrong scale."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from acopbench.model.problems import Problem
from acopbench.model.scale import SWAP_PREFIX, format_factors, split_swap_prefix
from acopbench.scale_check.evidence import MIN_CER_GAIN, ScaleEvidence
from acopbench.text.number_formatting import format_truncated_list

_MAX_LISTED_FILES = 3
_MIN_PAGES_FOR_ESTIMATE = 3
_FITTED_TOLERANCE, _ESTIMATED_TOLERANCE = 0.02, 0.1
_MAX_RESIZE_FACTOR = 20
_SEVERE_CER_GAIN = 0.05
"""The CER reduction by a better scale above which a mismatch is severe."""
_SCALE_DESCRIPTIONS = {"pixels": "in the scan's pixels", "unit": "on a 0-1 grid", "1000": "on a 0-1000 grid"}


class _ScaleDiagnosis(NamedTuple):
    description: str
    """Completes "the boxes seem to be"."""
    scale: str | None = None
    """The value of --scale that corrects the boxes, if there is one."""
    is_resize: bool = False
    remedy: str = ""
    """What to do if `scale` is None."""


def find_scale_problems(evidence: Sequence[ScaleEvidence | None], verify_explicit_scale: bool = False) -> list[Problem]:
    """A few outlier pages that barely change the corpus CER get only a warning.

    With `verify_explicit_scale`, a severe mismatch is an error even if the user specified the scale.
    """
    pages = [page for page in evidence if page]
    conclusive = [page for page in pages if page.is_conclusive]
    mismatches = [page for page in conclusive if page.suggested_scale]
    if mismatches:
        edit_reduction, char_count = (
            sum(page.edit_reduction for page in mismatches),
            sum(page.truth_char_count for page in pages),
        )
        changes_score = edit_reduction > MIN_CER_GAIN * char_count
        is_error = changes_score or 2 * len(mismatches) >= len(conclusive) or any(page.overflows for page in mismatches)
        is_severe = (
            verify_explicit_scale
            and edit_reduction > _SEVERE_CER_GAIN * char_count
            and not any(page.shift for page in mismatches)
        )
        return [_create_scale_problem(mismatches, len(pages), is_error, is_severe)]
    # Without truth, the only evidence of a smaller scale is that no page has boxes near its right or bottom edge.
    if pages and all(page.suggested_scale for page in pages):
        widest = max(pages, key=lambda page: page.extent)
        is_error = widest.suggested_scale == "1000" or len(pages) >= _MIN_PAGES_FOR_ESTIMATE
        return [
            _create_scale_problem(
                [replace(page, suggested_scale=widest.suggested_scale) for page in pages], len(pages), is_error
            )
        ]
    return []


def _create_scale_problem(
    mismatches: list[ScaleEvidence], page_count: int, is_error: bool, is_severe: bool = False
) -> Problem:
    diagnosis = _diagnose_mismatch(mismatches)
    file_list = format_truncated_list(sorted({page.file for page in mismatches}), _MAX_LISTED_FILES)
    sentences = [
        f"the boxes of {len(mismatches)} of {page_count} pages ({file_list}) seem to be {diagnosis.description}."
    ]
    parameters: dict[str, str] = {}
    are_outliers = 2 * len(mismatches) < page_count and not any(page.shift for page in mismatches)
    if are_outliers:
        sentences.append("If the others are right, write these files at their scale.")
    if diagnosis.scale is None:
        sentences.append(diagnosis.remedy)
    elif are_outliers:
        parameters["outlier_scale"] = diagnosis.scale
    else:
        parameters["resize_factor" if diagnosis.is_resize else "scale"] = diagnosis.scale
    if is_severe:
        return Problem("wrong-scale", " ".join(sentences), parameters=parameters)
    parameters["applied_scale"] = mismatches[0].applied_scale
    # Unless the mismatch is severe, an explicit scale is trusted.
    is_error = is_error and not any(page.is_explicit for page in mismatches)
    return Problem(
        "wrong-scale", " ".join(sentences), severity="error" if is_error else "warning", parameters=parameters
    )


def _diagnose_mismatch(mismatches: list[ScaleEvidence]) -> _ScaleDiagnosis:
    if 2 * len(shifted := [page for page in mismatches if page.shift]) > len(mismatches):
        page = shifted[0]
        shift_x, shift_y = page.shift or (0, 0)
        return _ScaleDiagnosis(
            f"from a cropped, padded or flipped scan: {page.file} fits at the scale {page.suggested_scale}, "
            f"with {shift_x} added to x and {shift_y} to y",
            remedy="Write the boxes in the pixels of the whole scan, from its top left corner.",
        )
    scales = [split_swap_prefix(page.suggested_scale) for page in mismatches if not page.shift]
    swapped = 2 * sum(is_swapped for is_swapped, _ in scales) > len(scales)
    order, prefix = ("written with y before x, ", f"{SWAP_PREFIX}:") if swapped else ("", "")
    values = [value or "" for is_swapped, value in scales if is_swapped == swapped]
    most_common = Counter(sorted(values)).most_common(1)[0][0]
    if most_common in _SCALE_DESCRIPTIONS:
        return _ScaleDiagnosis(order + _SCALE_DESCRIPTIONS[most_common], prefix + most_common)
    factors = np.array(
        [(value.split("x") * 2)[:2] for value in values if value not in _SCALE_DESCRIPTIONS], dtype=float
    )
    median = np.median(factors, axis=0)
    tolerance = _FITTED_TOLERANCE if all(page.edit_reduction for page in mismatches) else _ESTIMATED_TOLERANCE
    if (np.abs(factors - median) > tolerance * median).any(axis=1).mean() > 0.25:
        remedy = "No single scale fits: write each page's boxes in its pixels."
        return _ScaleDiagnosis(f"{order}from scans resized by different factors", remedy=remedy)
    scale = prefix + format_factors(*median)
    if abs(median[0] / median[1] - 1) > _ESTIMATED_TOLERANCE or median[0] > _MAX_RESIZE_FACTOR:
        return _ScaleDiagnosis(f"{order}on a grid", scale)
    description = f"{order}from a scan resized to about {100 / max(median[0], 1e-3):.0f}% of its width"
    return _ScaleDiagnosis(description, scale, is_resize=True)
