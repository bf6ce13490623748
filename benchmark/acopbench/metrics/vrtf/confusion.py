"""Pixel-level comparison of a rendering with a scan's ink."""

from dataclasses import dataclass
from typing import NamedTuple

from acopbench.metrics.vrtf import bits
from acopbench.model.page import Size


@dataclass(frozen=True, slots=True)
class ScanInk:
    """The reference for a comparison. It does not depend on the prediction."""

    size: Size
    ink: bits.Mask
    tau: float
    dilated_ink: bits.Mask
    """The pixels within `tau` of `ink`."""


class PixelCounts(NamedTuple):
    matched: int
    missed: int
    spurious: int

    @property
    def vrtf(self) -> float:
        return self._compute_ratio(2 * self.matched, self.missed + self.spurious)

    @property
    def precision(self) -> float:
        return self._compute_ratio(self.matched, self.spurious)

    @property
    def recall(self) -> float:
        return self._compute_ratio(self.matched, self.missed)

    def _compute_ratio(self, correct_count: int, error_count: int) -> float:
        """With no matched pixels the ratio is 0, or 1 for a blank rendering of a blank page."""
        return correct_count / (correct_count + error_count) if correct_count else float(not any(self))


class ConfusionMasks(NamedTuple):
    matched: bits.Mask
    """Scan ink within τ of rendered ink."""
    missed: bits.Mask
    """Scan ink farther than τ from rendered ink."""
    spurious: bits.Mask
    """Rendered ink farther than τ from scan ink."""

    def count_pixels(self) -> PixelCounts:
        return PixelCounts(*map(bits.count_pixels, self))


def compute_pixel_confusion(scan: ScanInk, rendered: bits.Mask) -> ConfusionMasks:
    matched = bits.dilate_mask(rendered, scan.tau)
    matched &= scan.ink
    spurious = rendered & scan.dilated_ink
    spurious ^= rendered
    return ConfusionMasks(matched, scan.ink ^ matched, spurious)
