"""Measurement of the ink that forms text lines, in a scan or in its unread ink."""

from acopbench.metrics.vrtf import bits

_MIN_LINE_HEIGHT, _MAX_LINE_HEIGHT = 0.75, 1.6  # in body heights
_MIN_LINE_INK = 0.6  # in units of body height squared; about a word of three or four letters


def count_line_pixels(ink: bits.Mask, line_height: float) -> float:
    """Counts the pixels in bands about `line_height` high. Rules, images, mastheads and noise form few such bands."""
    from acopbench.metrics.vrtf.line_measurement import STRIP_OVERLAP, find_bands

    bands = find_bands(ink, line_height)
    heights = (bands.bottom - bands.top) / line_height
    is_line = (heights > _MIN_LINE_HEIGHT) & (heights < _MAX_LINE_HEIGHT) & (bands.ink > _MIN_LINE_INK * line_height**2)
    return float(bands.ink[is_line].sum()) / STRIP_OVERLAP
