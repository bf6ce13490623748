"""Simulates the scan of an old print. There is no geometric distortion, so the truth's boxes stay exact."""

import cv2
import numpy as np

from acopbench.model.page import GrayImage

_INK_GRAY = 28
_SPECKS_PER_MEGAPIXEL = 25


def simulate_aged_scan(ink: GrayImage, paper_gray: int, rng: np.random.Generator, grain: int = 4) -> GrayImage:
    """Add uneven inking, specks, stains around `paper_gray`, and noise of up to ±`grain` gray levels."""
    height, width = ink.shape

    def generate_smooth_noise(cells: int, low: int, high: int) -> np.ndarray:
        return cv2.resize(rng.integers(low, high, (cells, cells), np.uint8), (width, height))

    printed = cv2.multiply(ink, generate_smooth_noise(40, 205, 256), scale=1 / 255)
    for _ in range(ink.size * _SPECKS_PER_MEGAPIXEL // 10**6):
        center = (int(rng.integers(width)), int(rng.integers(height)))
        cv2.circle(printed, center, int(rng.integers(1, 3)), int(rng.integers(40, 150)), cv2.FILLED)
    bleed_through = cv2.blur(cv2.flip(ink, 1), (7, 7))
    reflectance = cv2.addWeighted(
        cv2.GaussianBlur(printed, (0, 0), 0.7), _INK_GRAY / paper_gray - 1, bleed_through, -0.06, 255
    )
    background = cv2.addWeighted(
        generate_smooth_noise(5, paper_gray - 16, paper_gray + 12),
        0.7,
        generate_smooth_noise(24, paper_gray - 12, paper_gray + 12),
        0.3,
        -grain,
    )
    noise = rng.integers(0, 2 * grain + 1, ink.shape, np.uint8)
    return np.asarray(cv2.add(cv2.multiply(background, reflectance, scale=1 / 255), noise), np.uint8)
