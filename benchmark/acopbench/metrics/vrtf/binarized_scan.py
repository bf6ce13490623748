"""VRTF's input from a scan: its ink at the working size, and its line metrics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import orjson

from acopbench.images.cached_scan import compute_max_reduction, get_default_reduction
from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.frame import WorkingFrame
from acopbench.metrics.vrtf.line_ink import count_line_pixels
from acopbench.metrics.vrtf.profile import LineMetrics
from acopbench.model.page import GrayImage, Size

_MIN_DECODED_LINE_PX, _MIN_WORKING_LINE_PX = 10, 16
_MAX_IGNORED_SKEW = 0.5
_MAX_BLANK_INK_FRACTION = 2e-4
"""The maximum fraction of a blank page that ink may cover."""


class BinarizedScan(NamedTuple):
    frame: WorkingFrame
    ink: bits.Mask
    lines: LineMetrics | None
    """In scan pixels. None if the page has too few lines to measure."""
    is_blank: bool = False
    line_pixel_count: float = 0
    """The number of ink pixels in lines of the typical height."""

    def to_bytes(self) -> bytes:
        return orjson.dumps([list(self.frame), self.lines and list(self.lines), *self[3:]]) + b"\n" + self.ink.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> BinarizedScan:
        start = data.index(b"\n") + 1
        ((width, height), *frame_fields), lines, *other_fields = orjson.loads(data[:start])
        frame = WorkingFrame((width, height), *frame_fields)
        ink = np.frombuffer(data[start:], np.uint8).reshape(frame.size[1], -1)
        return cls(frame, ink, lines and LineMetrics(*lines), *other_fields)


def binarize_clean_scan(read_gray: Callable[[int], GrayImage], size: Size) -> BinarizedScan:
    """`read_gray(reduction)` decodes the scan. It is called again only if the lines are too small to measure."""
    from acopbench.metrics.vrtf.cleaning import extract_clean_ink
    from acopbench.metrics.vrtf.line_measurement import measure_lines, measure_skew

    reduction = get_default_reduction(size)
    while True:
        pixels = extract_clean_ink(read_gray(reduction))
        ink = bits.pack_pixels(pixels)
        is_blank = bits.count_pixels(ink) <= _MAX_BLANK_INK_FRACTION * pixels.size
        skew = 0 if is_blank else measure_skew(ink)
        # The correction ramps up from `_MAX_IGNORED_SKEW` degrees, so that the score is continuous in the skew.
        frame = WorkingFrame(size, reduction, round(skew * min(max(abs(skew) / _MAX_IGNORED_SKEW - 1, 0), 1), 3))
        if frame.skew:
            pixels = frame.rotate_image(pixels)
            ink = bits.pack_pixels(pixels)
        lines = None if is_blank else measure_lines(ink)
        if reduction == 1 or not lines or lines.height >= _MIN_DECODED_LINE_PX:
            break
        reduction //= 2
    if not lines:
        return BinarizedScan(frame, ink, None, is_blank)
    # Subsampling preserves the weight of thin strokes, which averaging would not.
    if (step := compute_max_reduction(lines.height, _MIN_WORKING_LINE_PX)) > 1:
        ink = bits.pack_pixels(np.ascontiguousarray(pixels[::step, ::step]))
    line_pixel_count = count_line_pixels(ink, lines.height / step)
    lines = lines._replace(height=lines.height * reduction, pitch=lines.pitch * reduction)
    return BinarizedScan(frame._replace(reduction=reduction * step), ink, lines, line_pixel_count=line_pixel_count)


def binarize_raw_scan(read_gray: Callable[[int], GrayImage], size: Size) -> BinarizedScan:
    """Binarizes at full size, as in the VRTF paper. Lines are measured on a cleaned copy, for the same profile."""
    from acopbench.metrics.vrtf.raw_binarization import extract_raw_ink

    ink, lines = extract_raw_ink(read_gray(1)), binarize_clean_scan(read_gray, size).lines
    return BinarizedScan(
        WorkingFrame(size), ink, lines, line_pixel_count=count_line_pixels(ink, lines.height) if lines else 0
    )
