"""Bit-packed page masks: eight pixels per byte along x, in `np.packbits` order."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.vrtf.rules import DIAGONAL_STEP, STRAIGHT_STEP
from acopbench.model.page import Size

Mask = NDArray[np.uint8]
"""Rows are padded to a multiple of 64 bits."""
PixelRect = tuple[int, int, int, int]

_BAND_BYTES = 300_000  # a band and its shifted copies must fit in the CPU cache
_CACHE_LINE_BYTES = 64


def allocate_aligned_rows(row_count: int, length: int) -> NDArray[np.uint8]:
    """Returns uninitialized rows of at least `length` bytes, aligned to cache lines, which numpy writes faster."""
    length += -length % _CACHE_LINE_BYTES
    buffer = np.empty(row_count * length + _CACHE_LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % _CACHE_LINE_BYTES :][: row_count * length].reshape(row_count, length)


def create_mask(size: Size) -> Mask:
    return np.zeros((size[1], get_row_byte_count(size[0])), np.uint8)


def get_row_byte_count(width: int) -> int:
    return -(-width // 64) * 8


def pack_pixels(pixels: NDArray[np.bool_] | NDArray[np.uint8]) -> Mask:
    mask = create_mask((pixels.shape[1], pixels.shape[0]))
    paste_pixels(mask, pixels, 0, 0)
    return mask


def paste_pixels(mask: Mask, pixels: NDArray[np.bool_] | NDArray[np.uint8], x: int, y: int) -> None:
    packed = np.packbits(np.pad(pixels, ((0, 0), (x % 8, 0))) if x % 8 else pixels, axis=1)
    mask[y : y + len(packed), x // 8 : x // 8 + packed.shape[1]] |= packed


def crop_pixels(mask: Mask, rect: PixelRect) -> NDArray[np.bool_]:
    x1, y1, x2, y2 = rect
    return np.unpackbits(mask[y1:y2, x1 // 8 : -(-x2 // 8)], axis=1)[:, x1 % 8 : x1 % 8 + x2 - x1].view(bool)


def fill_rects(mask: Mask, rects: Sequence[PixelRect]) -> None:
    """`rects` must not be empty. The rows between two consecutive edges are equal, so each band is drawn once."""
    x1, y1, x2, y2 = zip(*rects, strict=True)
    edges, edge_indexes = np.unique(y1 + y2, return_inverse=True)
    bands = np.zeros((len(edges) - 1, 8 * mask.shape[1]), bool)
    for left, right, top, bottom in zip(x1, x2, *edge_indexes.reshape(2, -1).tolist(), strict=True):
        bands[top:bottom, left:right] = True
    mask[edges[0] : edges[-1]] |= np.packbits(bands, axis=1).repeat(np.diff(edges), axis=0)


def count_pixels(mask: Mask) -> int:
    return int(np.bitwise_count(mask.view(np.uint64)).sum(dtype=np.uint32))  # a scan has fewer than 2³² pixels


def dilate_mask(mask: Mask, distance: float) -> Mask:
    """Returns the pixels within chamfer `distance` of `mask`. Equal to thresholding the distance transform."""
    heights = _compute_half_heights(distance)
    radius = heights[0]
    margin = radius // 8 + 1
    row_count, width = mask.shape
    stride = width + margin
    padded = np.zeros((row_count + 2 * radius + 2, stride), np.uint8)
    padded[radius + 1 : radius + 1 + row_count, :width] = mask
    dilated = np.zeros_like(mask)
    band_rows = max(_BAND_BYTES // stride, 8 * radius)
    for top in range(0, row_count, band_rows):
        band = padded[top : min(top + band_rows, row_count) + 2 * radius + 2]
        if band.any():
            dilated_band = _dilate_band(band.reshape(-1), stride, heights)
            dilated[top : top + band_rows] = dilated_band.reshape(-1, stride)[:, :width]
    return dilated


def _compute_half_heights(distance: float) -> list[int]:
    """Returns the vertical radius of the chamfer kernel at each horizontal offset from its center."""
    steps = np.arange(int(distance / STRAIGHT_STEP) + 1)
    min_steps, max_steps = np.minimum.outer(steps, steps), np.maximum.outer(steps, steps)
    is_inside = min_steps * DIAGONAL_STEP + (max_steps - min_steps) * STRAIGHT_STEP <= distance
    return [height for height in (is_inside.sum(axis=1) - 1).tolist() if height >= 0]


def _dilate_band(band: Mask, stride: int, heights: list[int]) -> Mask:
    """Dilates a flattened `band`. Its `heights[0] + 1` padding rows at each end are omitted from the result.

    The kernel is built outward from its center column: dilate the partial result vertically, then add the next two
    columns. A horizontal shift is a slice of one of eight copies of `band`, shifted by 0 to 7 bits.
    """
    dilated, scratch, *copies = allocate_aligned_rows(9, len(band))[:, : len(band)]
    shifted = [band, *copies]
    scratch[0] = 0
    for previous, following in pairwise(shifted):
        np.multiply(previous[:-1], np.uint8(128), out=scratch[1:])
        np.right_shift(previous, np.uint8(1), out=following)
        following |= scratch

    dilated = dilated[: -2 * stride]
    dilated[:] = band[stride:-stride]
    start = stride
    for step, height in enumerate(heights):
        for x_shift in {step, -step} - {0}:
            offset = start - x_shift // 8
            dilated |= shifted[x_shift % 8][offset : offset + len(dilated)]
        growth = height - (heights[step + 1] if step + 1 < len(heights) else 0)
        kernel_height = 1
        while kernel_height <= 2 * growth:
            row_shift = min(kernel_height, 2 * growth + 1 - kernel_height)
            length = len(dilated) - row_shift * stride
            dilated, scratch = np.bitwise_or(dilated[:length], dilated[-length:], out=scratch[:length]), dilated
            kernel_height += row_shift
        start += growth * stride
    return dilated
