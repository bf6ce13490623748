"""Calibration of typography from line heights. A profile's sizes are in thousandths of the page height."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acopbench.metrics.vrtf.rules import PITCH_RATIO, TAU_RATIO

_MAX_HEADING_HEIGHT = 160
_DEFAULT_BODY_HEIGHT, _DEFAULT_LEADING = 12.0, 1.2
_MAX_HEADING_LEVELS = 3
_SIZE_TOLERANCE, _LEADING_TOLERANCE = 0.03, 0.12
"""The maximum log difference between a page and its profile, in addition to the measurement error."""


class LineMetrics(NamedTuple):
    """The dimensions of a page's typical text line, in pixels."""

    height: float
    pitch: float
    """The distance between consecutive lines, or 0 if there are none."""
    band_count: float
    """The effective number of bands from which `height` was estimated."""
    relative_error: float
    """The standard error of `height`, as a fraction of it."""


class PageTypography(NamedTuple):
    """One page's input to calibration."""

    page_height: int
    lines: LineMetrics | None
    heading_heights: Sequence[float] = ()
    """The height in pixels of each heading line."""


@dataclass(frozen=True, slots=True)
class TypographyProfile:
    """The field names are keys of `profile` in `vrtf_report.json`."""

    body_h_norm: float
    body_leading: float
    heading_levels: tuple[tuple[float, float], ...] = ()
    """`(min_box_height, font_size)` for each heading level, largest first."""
    degenerate: bool = False
    """True if too few lines were found, so that `body_h_norm` is the default."""
    whole_pixels: bool = True
    """Whether pitch and τ use the body size rounded to pixels, as in the paper. Rounding makes VRTF discontinuous."""

    def get_body_px(self, page_height: int) -> int:
        return _convert_to_pixels(self.body_h_norm, page_height)

    def get_pitch_px(self, page_height: int) -> float:
        return max(1.0, PITCH_RATIO * self._get_body_size(page_height))

    def get_tau_px(self, page_height: int) -> float:
        return TAU_RATIO * self._get_body_size(page_height)

    def get_heading_px(self, box_height: float, page_height: int) -> int:
        size = self.body_h_norm
        for min_height, size in self.heading_levels:  # noqa: B007 - the last size applies if no level matches
            if round(box_height * 1000 / page_height, 6) >= min_height:
                break
        return _convert_to_pixels(size, page_height)

    def get_line_px(self, font_px: int) -> int:
        return max(font_px + 1, round(font_px * self.body_leading))

    def _get_body_size(self, page_height: int) -> float:
        return (
            self.get_body_px(page_height)
            if self.whole_pixels
            else max(1, round(self.body_h_norm * page_height / 1000, 2))
        )


def calibrate_profiles(pages: Sequence[PageTypography]) -> list[TypographyProfile]:
    """Returns a profile for each of a document's `pages`. Pages with the same type size share a profile."""
    profiles: dict[int, TypographyProfile] = {}
    for group in _group_by_type_size(pages):
        profiles |= dict.fromkeys(group, _fit_profile([pages[index] for index in group]))
    fallback = next(iter(profiles.values()), TypographyProfile(_DEFAULT_BODY_HEIGHT, _DEFAULT_LEADING, degenerate=True))
    return [profiles.get(index, fallback) for index in range(len(pages))]


def _group_by_type_size(pages: Sequence[PageTypography]) -> list[list[int]]:
    """Returns groups of indexes of the measured `pages`, starting with the type size that has the most lines."""
    rows = [(*page.lines, page.page_height, index) for index, page in enumerate(pages) if page.lines]
    remaining, groups = np.array(sorted(rows, key=lambda row: (row[0] / row[4], row))), []
    while len(remaining):
        heights, pitches, weights, errors, page_heights, indexes = remaining.T
        is_in_group = _select_near_mode(np.log(heights / page_heights), weights, _SIZE_TOLERANCE, errors)
        if (has_pitch := is_in_group & (pitches > 0)).any():
            leadings = np.log(pitches[has_pitch] / heights[has_pitch])
            is_in_group[has_pitch] = _select_near_mode(
                leadings, weights[has_pitch], _LEADING_TOLERANCE, errors[has_pitch]
            )
        groups.append(indexes[is_in_group].astype(int).tolist())
        remaining = remaining[~is_in_group]
    return groups


def _select_near_mode(values: np.ndarray, weights: np.ndarray, tolerance: float, errors: np.ndarray) -> np.ndarray:
    """Selects the `values` within `tolerance + errors` of the mean of their densest range. Selects at least one."""
    order = values.argsort(kind="stable")
    ends = np.searchsorted(values[order], values[order] + 2 * tolerance)
    cumulative_weights = np.cumsum([0, *weights[order]])
    start = int((cumulative_weights[ends] - cumulative_weights[:-1]).argmax())
    densest = order[start : ends[start]]
    return abs(values - np.average(values[densest], weights=weights[densest])) <= tolerance + errors


def _fit_profile(pages: Sequence[PageTypography]) -> TypographyProfile:
    measurements = [(page.lines, 1000 / page.page_height) for page in pages if page.lines]
    body_height = float(
        np.average(
            [lines.height * scale for lines, scale in measurements],
            weights=[lines.band_count for lines, _ in measurements],
        )
    )
    lines_with_pitch = [lines for lines, _ in measurements if lines.pitch]
    leading = _DEFAULT_LEADING
    if lines_with_pitch:
        leading = float(
            np.average(
                [page.pitch / page.height for page in lines_with_pitch],
                weights=[page.band_count for page in lines_with_pitch],
            )
        )
    headings = [height * 1000 / page.page_height for page in pages for height in page.heading_heights]
    # A band much lower than the body height is a rule, an accent or noise.
    headings = [height for height in headings if 0.7 * body_height <= height <= _MAX_HEADING_HEIGHT]
    levels = [
        (round(float(group.min()), 2), round(float(group.mean()), 2)) for group in _cluster_heights(headings)[::-1]
    ]
    return TypographyProfile(round(body_height, 4), round(min(max(leading, 1.0), 2.5), 4), tuple(levels))


def _convert_to_pixels(size: float, page_height: int) -> int:
    return max(1, round(size * (page_height / 1000)))


def _cluster_heights(heights: list[float]) -> list[np.ndarray]:
    """Returns up to `_MAX_HEADING_LEVELS` k-means clusters, ascending. Quantile initialization is deterministic."""
    if not heights:
        return []
    values = np.sort(heights)
    centers = np.unique(values)
    if len(centers) > _MAX_HEADING_LEVELS:
        centers = np.quantile(values, (np.arange(_MAX_HEADING_LEVELS) + 0.5) / _MAX_HEADING_LEVELS)
    for _ in range(50):
        groups = np.split(values, np.searchsorted(values, (centers[:-1] + centers[1:]) / 2, side="right"))
        new_centers = np.sort(
            [group.mean() if len(group) else center for group, center in zip(groups, centers, strict=True)]
        )
        if np.allclose(new_centers, centers):
            break
        centers = new_centers
    return [group for group in groups if len(group)]
