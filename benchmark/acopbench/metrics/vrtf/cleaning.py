"""Binarization that is robust to polarity, paper color, uneven illumination and borders.

Low-frequency quantities are estimated on a grid of cells, so only a few passes read every pixel.
"""

import math
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from acopbench.images.decoding import reduce_image
from acopbench.model.page import GrayImage

_CELLS_PER_SIDE = 288
_MAX_STROKE_WIDTH = 1 / 32
"""As a fraction of the page's mean side. A dark area that is wider on both axes is a shadow, border or image."""
_MIN_RELATIVE_BRIGHTNESS = 0.3
"""The brightness of the darkest shadow, as a fraction of the paper's."""
_MIN_INK_CONTRAST = 20
"""The minimum darkness of ink relative to its background, from 0 to 255."""
_MIN_BACKGROUND_LEVEL = 80
_NOISE_SIGMAS, _MIN_VOTE_SIGMAS = 6, 5
_MARGIN_FRACTION, _MIN_BORDER_CELLS = 0.07, 19  # the fraction is of the page's side


def extract_clean_ink(gray: GrayImage) -> GrayImage:
    """Returns 1 for ink and 0 for background."""
    height, width = gray.shape
    cell_px = 2 * max(1, round(math.sqrt(gray.size) / _CELLS_PER_SIDE / 2))
    gray = np.asarray(
        cv2.copyMakeBorder(gray, 0, -height % cell_px, 0, -width % cell_px, cv2.BORDER_REPLICATE), np.uint8
    )
    if _is_negative(gray, cell_px):
        np.invert(gray, out=gray)
    background = _estimate_background(gray, cell_px)
    brightness = float(np.percentile(background[::4, ::4], 90))
    is_lit = background > _MIN_RELATIVE_BRIGHTNESS * brightness
    min_background = max(_MIN_BACKGROUND_LEVEL, round(_MIN_RELATIVE_BRIGHTNESS * brightness))
    darkness = _compute_darkness(gray, background, min_background)
    ink = _threshold_darkness(darkness, cell_px, is_lit)
    _erase_cells(ink, _find_border_cells(ink, cell_px, background / max(brightness, 1)), cell_px)
    return ink[:height, :width]


def _is_negative(gray: GrayImage, cell_px: int) -> bool:
    """Detects inverted polarity from the sign of the local skewness: ink covers less area than the background.

    Each region with contrast has one vote, so that a border cannot outweigh faint ink. If the vote is not significant,
    as on a blank page, a mostly dark page is a negative.
    """
    sample = np.ascontiguousarray(gray[::cell_px, ::cell_px], np.float32)
    is_dark = bool(np.median(sample[::4, ::4]) < 128)
    sample -= cv2.blur(sample, (5, 5))
    squares = sample * sample
    variance, third_moment = (cv2.blur(power, (11, 11))[::5, ::5] for power in (squares, squares * sample))
    votes = np.sign(third_moment) * (variance / 25).clip(0, 1) ** 2
    vote_sum, vote_sigma = float(votes.sum()), math.sqrt((votes**2).sum())
    return vote_sum > 0 if abs(vote_sum) > _MIN_VOTE_SIGMAS * vote_sigma else is_dark


def _estimate_background(gray: GrayImage, cell_px: int) -> GrayImage:
    """Returns each cell's background brightness, estimated by morphological closing."""
    cell_maxima = _compute_cell_maxima(reduce_image(gray, 2), cell_px // 2)  # downsampling by 2 also halves the noise
    kernel_size = 2 * max(2, round(_MAX_STROKE_WIDTH * math.sqrt(cell_maxima.size) / 2 - 0.5)) + 1
    dilated = cv2.dilate(cell_maxima, _create_square_kernel(kernel_size))
    # Erode by one more cell, so that the edge of a dark area is not classified as ink.
    return np.asarray(cv2.erode(dilated, _create_square_kernel(kernel_size + 2)), np.uint8)


def _compute_darkness(gray: GrayImage, background: GrayImage, min_background: int) -> GrayImage:
    """Returns each pixel's darkness relative to `background`, where 255 is black. Overwrites `gray`."""
    background = np.asarray(cv2.resize(background, gray.shape[::-1], interpolation=cv2.INTER_LINEAR), np.uint8)
    cv2.subtract(background, gray, gray)
    # Division by a near-black background would amplify noise into ink.
    np.maximum(background, np.full(background.shape[1], min_background, np.uint8), out=background)
    return np.asarray(cv2.divide(gray, background, gray, scale=255), np.uint8)


def _threshold_darkness(darkness: GrayImage, cell_px: int, is_lit: NDArray[np.bool_]) -> GrayImage:
    """Applies Otsu's threshold, computed only near cells above the noise level, so that a few lines are enough."""
    sample = darkness[cell_px // 2 :: cell_px, cell_px // 2 :: cell_px]
    low, median = np.percentile(sample[is_lit], [16, 50]) if is_lit.any() else (0, 0)  # one standard deviation apart
    noise_ceiling = median + max(_MIN_INK_CONTRAST, _NOISE_SIGMAS * (median - low))
    has_ink = (is_lit & (_compute_cell_maxima(darkness, cell_px) > noise_ceiling)).view(np.uint8)
    is_near_ink = (cv2.dilate(has_ink, _create_square_kernel(3)) > 0) & is_lit
    if not is_near_ink.any():
        return np.zeros_like(darkness)
    is_interior = np.zeros_like(is_near_ink)
    top, left = (round(_MARGIN_FRACTION * side) for side in is_near_ink.shape)
    is_interior[top : len(is_near_ink) - top, left : is_near_ink.shape[1] - left] = True
    is_interior &= is_near_ink  # a black border must not determine the threshold for gray ink
    otsu = cv2.threshold(sample[is_interior if is_interior.any() else is_near_ink], 0, 1, cv2.THRESH_OTSU)[0]
    threshold = int(max(otsu, (median + noise_ceiling) / 2))
    ink = np.greater(darkness, threshold, out=darkness.view(bool)).view(np.uint8)
    if threshold < noise_ceiling:  # faint ink needs a threshold within the noise range
        _erase_cells(ink, ~is_near_ink, cell_px)
    return ink


def _find_border_cells(ink: GrayImage, cell_px: int, relative_brightness: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Returns the cells of long continuous bars near an edge: scanner borders, the paper's edge and the gutter."""
    is_dark, borders = relative_brightness <= _MIN_RELATIVE_BRIGHTNESS, np.zeros(relative_brightness.shape, bool)
    is_off_paper = (relative_brightness < 0.6) | (ink[::cell_px, ::cell_px] > 0)
    # The top and bottom margins are narrower, because pages often have a rule or an image there.
    sides = (
        (ink, is_dark, is_off_paper, borders, _MARGIN_FRACTION / 2),
        (ink.T, is_dark.T, is_off_paper.T, borders.T, _MARGIN_FRACTION),
    )
    for pixels, side_is_dark, side_is_off_paper, side_borders, margin_fraction in sides:
        # Margins start at the paper's edge, excluding the scanner bed.
        is_on_paper = side_is_off_paper.mean(axis=1) < 0.8
        top, bottom = (
            int(rows.argmax() + margin_fraction * len(side_borders)) + 1 for rows in (is_on_paper, is_on_paper[::-1])
        )
        for start, end in (0, top), (max(len(side_borders) - bottom, 0), len(side_borders)):
            if (strip := pixels[start * cell_px : end * cell_px]).any():
                side_borders[start:end] |= _find_bar_cells(strip, side_is_dark[start:end], cell_px)
    return borders


def _find_bar_cells(ink: GrayImage, is_dark: NDArray[np.bool_], cell_px: int) -> NDArray[np.bool_]:
    """Returns the cells in long horizontal runs with ink in every pixel column, which no line of text has."""
    has_ink = np.ascontiguousarray(reduce(np.maximum, (ink[offset::cell_px] for offset in range(cell_px))))
    has_ink[1:] |= has_ink[:-1].copy()  # merge adjacent rows, because a skewed bar crosses between them
    is_spanned = has_ink.reshape(len(is_dark), -1, cell_px).all(axis=2) | is_dark
    kernel = np.ones((1, _MIN_BORDER_CELLS), np.uint8)
    bars = cv2.morphologyEx(is_spanned.view(np.uint8), cv2.MORPH_OPEN, kernel, borderValue=(0,)) > 0
    bars[:-1] |= bars[1:].copy()
    return bars


def _erase_cells(ink: GrayImage, cells: NDArray[np.bool_], cell_px: int) -> None:
    rows, columns = np.nonzero(cells)
    ink.reshape(len(cells), cell_px, -1, cell_px)[rows, :, columns] = 0


def _compute_cell_maxima(pixels: GrayImage, cell_px: int) -> GrayImage:
    """Returns the maximum of each `cell_px` × `cell_px` square."""
    rows = pixels.reshape(-1, cell_px, pixels.shape[1]).max(axis=1)
    return reduce(np.maximum, (rows[:, offset::cell_px] for offset in range(cell_px)))


def _create_square_kernel(side: int) -> GrayImage:
    return np.ones((side, side), np.uint8)
