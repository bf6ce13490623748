"""Measurement of the skew, height and pitch of a page's text lines, from its ink alone.

The page is split into narrow vertical strips. In a strip, a text line is a *band*: a run of pixel rows with ink.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.profile import LineMetrics

FloatArray = NDArray[np.floating]

MAX_SKEW_DEGREES = 10.0
_STRIP_WIDTH = 10
"""In line heights."""
STRIP_OVERLAP = 3
"""The number of strips that contain each pixel. Overlap makes results insensitive to the strips' offset."""
_BAND_THRESHOLD = 0.1
_MIN_BAND_HEIGHT, _MAX_BAND_HEIGHT = 0.003, 0.09  # as fractions of the page's longer side
_MIN_BAND_COUNT = 3
_MAX_LEADING = 3
"""The largest pitch, in band heights, at which the typical band is assumed to be text."""
_LOG_BANDWIDTH = 0.2
"""The standard deviation of the Gaussian weights in `_compute_robust_mean`, on a log scale."""


class InkBands(NamedTuple):
    strip: NDArray[np.intp]
    top: FloatArray
    bottom: FloatArray
    ink: FloatArray


def measure_skew(ink: bits.Mask) -> float:
    """Returns degrees, positive if lines descend to the right.

    Only nearby strips are correlated, because the lines of different columns may be offset.
    """
    step = max(2, round(math.sqrt(8 * ink.size) / 400))
    edges = np.diff(_compute_strip_profiles(ink, step), axis=1)
    if min(edges.shape) < 2:
        return 0
    length = cv2.getOptimalDFTSize(edges.shape[1] + 64 * step // 4)
    spectra = np.fft.rfft(edges, length)[:, : length // 6]  # high frequencies are noise
    angles = np.linspace(-MAX_SKEW_DEGREES, MAX_SKEW_DEGREES, 401)
    scores = np.zeros(len(angles))
    for strip_distance in range(1, min(len(edges), 9)):
        correlation = np.fft.irfft(
            (spectra[strip_distance:] * spectra[:-strip_distance].conj()).sum(axis=0), 2 * length
        )
        shifts = 2 * strip_distance * step * 8 * np.tan(np.radians(angles))
        scores += np.interp(shifts % len(correlation), np.arange(len(correlation)), correlation)
    return float(angles[scores.argmax()]) if scores.max() > 0 else 0


def measure_lines(ink: bits.Mask) -> LineMetrics | None:
    """Returns None if the page has fewer than `_MIN_BAND_COUNT` bands of plausible height."""
    max_side = max(len(ink), 8 * ink.shape[1])
    height, lines = max_side / 70, None
    for _ in range(4):  # strip width scales with line height, so the result is independent of resolution
        bands = find_bands(ink, height)
        heights = bands.bottom - bands.top
        is_candidate = (heights >= max(_MIN_BAND_HEIGHT * max_side, 4)) & (heights <= _MAX_BAND_HEIGHT * max_side)
        if is_candidate.sum() < _MIN_BAND_COUNT * STRIP_OVERLAP:
            break
        lines = _fit_lines(bands, is_candidate)
        # Dot leaders and form blanks are much lower than their pitch. The taller bands are then the body text.
        is_taller = is_candidate & (heights >= 2 * lines.height) & (heights <= lines.pitch)
        if lines.pitch > _MAX_LEADING * lines.height and is_taller.sum() >= _MIN_BAND_COUNT * STRIP_OVERLAP:
            lines = _fit_lines(bands, is_taller)
        if abs(lines.height / height - 1) < 0.04:
            break
        height = lines.height
    return lines


def _fit_lines(bands: InkBands, is_included: NDArray[np.bool_]) -> LineMetrics:
    """Returns the typical height and pitch of the bands selected by `is_included`."""
    heights = bands.bottom - bands.top
    # Weighting by ink per row discounts noise, and weights a headline only by its length.
    height, weights = _compute_robust_mean(heights, is_included * bands.ink / heights)
    effective_count = weights.sum() ** 2 / (weights**2).sum() / STRIP_OVERLAP
    error = math.sqrt(np.average(np.log(heights / height) ** 2, weights=weights) / effective_count)
    pair_weights = (np.diff(bands.strip) == 0) * np.minimum(weights[1:], weights[:-1])
    pitches = np.diff(bands.top + bands.bottom).clip(1) / 2
    return LineMetrics(
        height,
        _compute_robust_mean(pitches, pair_weights)[0] if pair_weights.any() else 0,
        float(effective_count),
        error,
    )


def find_bands(ink: bits.Mask, line_height: float) -> InkBands:
    """Returns the runs of rows whose smoothed ink exceeds 10% of the local peak, with subpixel edges."""
    profiles = _compute_strip_profiles(ink, max(1, round(_STRIP_WIDTH * line_height / 8 / STRIP_OVERLAP)))
    profiles = np.pad(profiles, ((STRIP_OVERLAP - 1, STRIP_OVERLAP - 1), (1, 1)))
    rows = np.add.reduce(
        [profiles[offset : len(profiles) - STRIP_OVERLAP + 1 + offset] for offset in range(STRIP_OVERLAP)]
    )
    smoothed = cv2.GaussianBlur(rows, (2 * math.ceil(line_height / 4) + 1, 1), line_height / 11)
    window = np.ones((1, 2 * round(1.5 * line_height) + 1), np.uint8)
    peak, floor = cv2.dilate(smoothed, window), cv2.erode(smoothed, window)  # `floor` is the ink of any vertical rule
    excess = smoothed - floor - _BAND_THRESHOLD * np.maximum(peak - floor, line_height)
    excess[:, [0, -1]] = -1
    excess = excess.reshape(-1)
    is_above = excess > 0
    crossings = np.flatnonzero(is_above[1:] != is_above[:-1])
    strip, row = np.divmod(crossings, rows.shape[1])
    edges = row - 0.5 + excess[crossings] / (excess[crossings] - excess[crossings + 1])
    band_ink = np.add.reduceat((smoothed - floor).reshape(-1), crossings + 1)[::2] if len(crossings) else np.empty(0)
    return InkBands(strip[::2], edges[::2], edges[1::2], band_ink)


def _compute_strip_profiles(ink: bits.Mask, step: int) -> NDArray[np.float32]:
    """Returns ink pixel counts indexed by [strip, row], for strips that are `step` bytes wide."""
    counts = np.zeros((-(-ink.shape[1] // step) * step, len(ink)), np.uint8)
    counts[: ink.shape[1]] = cv2.transpose(np.bitwise_count(ink))
    return counts.reshape(-1, step, len(ink)).sum(axis=1, dtype=np.uint16).astype(np.float32)


def _compute_robust_mean(values: FloatArray, weights: FloatArray) -> tuple[float, FloatArray]:
    """Returns a mean that down-weights outliers, and each value's final weight. Unlike a mode, it is continuous."""
    logs = np.log(values.clip(1e-3))
    order = logs.argsort()
    center = logs[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]]
    for _ in range(4):
        kernel_weights = weights * np.exp(-0.5 * ((logs - center) / _LOG_BANDWIDTH) ** 2)
        center = (kernel_weights * logs).sum() / kernel_weights.sum()
    return math.exp(center), kernel_weights
