"""The scan's ink in a rectangle, split into letter-height marks and flat marks such as dot leaders and underlines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.vrtf.bits import Mask, PixelRect

_MIN_LETTER_HEIGHT = 1 / 3
"""In body heights. A full stop is about 1/6 high, and a lowercase letter at least 1/2."""
_COLUMN_PX = 8


def measure_mark_widths(ink: Mask, rects: Sequence[PixelRect], body_px: int) -> NDArray[np.int64]:
    """Returns two rows with one column for each of `rects`: the total width in pixels of letters, and of flat marks.

    A mark is a vertical run of non-zero bytes of `ink`, so it is 8 pixels wide. Flat marks next to a letter are
    accents, serifs or punctuation, and are not counted.
    """
    import cv2

    left, top, right, bottom = np.array(rects).T
    left, right = left // _COLUMN_PX, -(-right // _COLUMN_PX)
    row_offset = max(0, top.min() - body_px)
    is_inked = (ink[row_offset : bottom.max() + body_px] != 0).view(np.uint8)
    top, bottom = top - row_offset, bottom - row_offset
    letter_kernel = np.ones((round(_MIN_LETTER_HEIGHT * body_px) | 1, 1), np.uint8)
    is_letter = cv2.morphologyEx(is_inked, cv2.MORPH_OPEN, letter_kernel)
    is_near_letter = cv2.dilate(is_letter, np.ones((body_px // 2 | 1, 3), np.uint8))
    widths = []
    for is_mark in is_letter > 0, is_inked > is_near_letter:
        # The marks in a rectangle are those that cross its first row, plus those that start below that row.
        is_start = is_mark.copy()
        is_start[1:] &= ~is_mark[:-1]
        mark_counts = np.zeros(len(rects), np.int64)
        for mask, first_row, end_row in (is_mark, top, top + 1), (is_start, top + 1, bottom):
            sums = cv2.integral(mask.view(np.uint8))
            mark_counts += sums[end_row, right] - sums[end_row, left] - sums[first_row, right] + sums[first_row, left]
        widths.append(mark_counts * _COLUMN_PX)
    return np.array(widths)
