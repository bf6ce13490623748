"""Scale check without truth: tests whether pixel boxes correlate better with the scan's ink at another scale."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from acopbench.metrics.page_context import PageContext
from acopbench.metrics.vrtf.binarized_scan import BinarizedScan
from acopbench.metrics.vrtf.scan_measures import load_binarized_scan
from acopbench.model.advice import ProblemParameter
from acopbench.model.options import DEFAULT_DPI, Options
from acopbench.model.page import Rects
from acopbench.model.problems import Problem
from acopbench.predictions import ParsedPrediction

_MIN_BOXES, _MAX_BOXES = 5, 300
_MIN_CORRELATION_GAIN = 1.15
_SCALE_TOLERANCE = 0.02


def estimate_ink_scale(prediction: ParsedPrediction, context: PageContext) -> float | None:
    """The best scale factor. None if the page is inconclusive, or the file, its format or --scale sets the scale."""
    if (
        not prediction.applied_scale
        or prediction.applied_scale.is_explicit
        or prediction.applied_scale.scale != "pixels"
    ):
        return None
    return _find_best_scale(context.get_or_compute(load_binarized_scan), context.rows.rects)


def check_ink_scale(factors: Sequence[float], is_pdf: bool, options: Options) -> list[Problem]:
    """Returns a `wrong-scale` problem if most of the per-page `factors` agree on a factor other than 1."""
    median_factor = median_low(factors or [1])
    inliers = [factor for factor in factors if abs(factor / median_factor - 1) <= _SCALE_TOLERANCE]
    if abs(median_factor - 1) <= _SCALE_TOLERANCE or 2 * len(inliers) <= len(factors):
        return []
    dpi = options.dpi or DEFAULT_DPI
    parameters: dict[str, ProblemParameter] = {"applied_scale": "pixels"}
    if is_pdf:
        description = f"seem to be made at about {dpi / median_factor:.0f} dpi, and the pages are rendered at {dpi}"
        parameters |= {"estimated_dpi": round(dpi / median_factor), "dpi_factor": f"{median_factor:.2f}"}
    else:
        description = f"seem to be from scans resized to about {100 / median_factor:.0f}% of their width"
        parameters["resize_factor"] = f"{median_factor:.2f}"
    message = f"on {len(inliers)} of {len(factors)} pages tested, the boxes {description}."
    return [
        Problem(
            "wrong-scale", message, severity="warning" if is_pdf and options.dpi else "error", parameters=parameters
        )
    ]


def _find_best_scale(scan: BinarizedScan, rects: Rects) -> float | None:
    """The best factor for `rects`, or 1 if none exceeds `_MIN_CORRELATION_GAIN`. None if inconclusive."""
    if len(rects) < _MIN_BOXES or not scan.lines:
        return None
    import cv2

    ink = scan.frame.rotate_image(np.unpackbits(scan.ink, axis=1, count=scan.frame.size[0]), inverse=True)
    integral = cv2.integral(ink)
    step = -(-len(rects) // _MAX_BOXES)
    rects = rects[::step] / scan.frame.reduction
    factors = np.exp(np.arange(-350, 351) * 0.004)
    scaled = factors[:, None, None] * rects
    x1, y1, x2, y2 = np.rint(scaled).clip(0, scan.frame.size * 2).astype(np.intp).transpose(2, 0, 1)
    covered_ink = (integral[y2, x2] - integral[y1, x2] - integral[y2, x1] + integral[y1, x1]).sum(axis=1)
    area = (scaled[..., 2:] - scaled[..., :2]).prod(axis=2).sum(axis=1).clip(1)
    # Up to a constant, this is the correlation between the boxes and the ink.
    correlation = (covered_ink - integral[-1, -1] / ink.size * area) / np.sqrt(area)
    best_index, unscaled_correlation = correlation.argmax(), correlation[abs(factors - 1) <= _SCALE_TOLERANCE / 2].max()
    if correlation[best_index] <= _MIN_CORRELATION_GAIN * max(unscaled_correlation, 0):
        return 1
    # Boxes that cover at most half of the ink may match another part of the page by chance.
    return float(factors[best_index]) if 2 * step * covered_ink[best_index] > integral[-1, -1] else None
