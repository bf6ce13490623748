"""The paper's binarization, used with `raw_scans`."""

from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

from acopbench.metrics.vrtf import bits
from acopbench.model.page import GrayImage

MIN_WHITE_LEVEL = 240
_TILE_ROWS, _TILE_COLUMNS = 450, 650  # a tile must fit in the CPU cache


def extract_raw_ink(gray: GrayImage) -> bits.Mask:
    """Normalizes a non-white background, then applies Otsu's threshold, or 128 if ink is outside 2% to 98%."""
    dark_count = sum(np.count_nonzero(gray[top : top + 64] < MIN_WHITE_LEVEL) for top in range(0, len(gray), 64))
    if 2 * dark_count > gray.size:
        gray = normalize_background(gray)
    ink = bits.pack_pixels(threshold_otsu(gray))
    return ink if 0.02 <= bits.count_pixels(ink) / gray.size <= 0.98 else bits.pack_pixels(gray <= 128)


def threshold_otsu(gray: GrayImage) -> GrayImage:
    """Returns 1 for ink and 0 for background."""
    return np.asarray(cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1], np.uint8)


def normalize_background(gray: GrayImage) -> GrayImage:
    """Divides `gray` by its morphological closing, which estimates the background."""
    height, width = gray.shape
    radius = min(max(min(height, width) // 20, 15), 51) // 2
    normalized = np.empty_like(gray, order="C")  # OpenCV writes only into C-ordered arrays
    for top, bottom in _split_range(height, _TILE_ROWS):
        for left, right in _split_range(width, _TILE_COLUMNS):
            background = _compute_tile_closing(gray, (left, top, right, bottom), radius)
            cv2.divide(gray[top:bottom, left:right], background, normalized[top:bottom, left:right], scale=255)
    return normalized


def _split_range(length: int, max_length: int) -> Iterator[tuple[int, int]]:
    span_count = -(-length // max_length)
    return ((length * index // span_count, length * (index + 1) // span_count) for index in range(span_count))


def _compute_tile_closing(gray: GrayImage, tile: bits.PixelRect, radius: int) -> GrayImage:
    """Returns one `tile` of the closing of `gray`, at full resolution. Pixels outside the page are ignored."""
    left, top, right, bottom = tile
    padding = 2 * radius
    window = gray[max(top - padding, 0) : bottom + padding, max(left - padding, 0) : right + padding]
    height, width = bottom - top + 2 * padding + 1, right - left + 2 * padding
    buffers = cycle(bits.allocate_aligned_rows(2, height * width))
    padded = next(buffers)[: height * width].reshape(height, width)
    padded[:] = 0
    y, x = max(padding - top, 0), max(padding - left, 0)
    padded[y : y + window.shape[0], x : x + window.shape[1]] = window

    padded = _filter_octagon(np.maximum, padded, radius, buffers)
    y, x = radius - top, radius - left  # the page's origin in `padded`
    padded[: max(y, 0)] = padded[y + gray.shape[0] :] = 255
    padded[:, : max(x, 0)] = padded[:, x + gray.shape[1] :] = 255
    return _filter_octagon(np.minimum, padded, radius, buffers)[: bottom - top, : right - left]


def _filter_octagon(operation: np.ufunc, pixels: GrayImage, radius: int, buffers: Iterator[GrayImage]) -> GrayImage:
    """Returns at [y, x] the minimum or maximum (`operation`) over the octagon centered on [y + radius, x + radius].

    The octagon approximates a disk. It is the Minkowski sum of four lines, and each pass doubles a line's length.
    """
    width = pixels.shape[1]
    diagonal = round(radius * 0.3)
    straight = radius - 2 * diagonal
    values, length = pixels.reshape(-1), pixels.size
    for step, half_length in (width, straight), (width + 1, diagonal), (width - 1, diagonal), (1, straight):
        line_length = 1
        while line_length <= 2 * half_length:
            growth = min(line_length, 2 * half_length + 1 - line_length)
            length -= growth * step
            operation(
                values[:length], values[growth * step : growth * step + length], out=(output := next(buffers))[:length]
            )
            values = output
            line_length += growth
    row_count = len(pixels) - 2 * radius
    return values[2 * diagonal : 2 * diagonal + row_count * width].reshape(row_count, width)
