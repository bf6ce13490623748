"""A synthetic photograph: mountain ridges, printed as a halftone."""

import cv2
import numpy as np

from acopbench.model.page import GrayImage, Size

_SCREEN_PX = 6


def generate_landscape(size: Size, rng: np.random.Generator) -> GrayImage:
    """Return ink coverage, from 0 (none) to 255."""
    width, height = size
    y, x = np.mgrid[:height, :width].astype(np.float32)
    darkness = 0.3 - 0.35 * y / height
    for top, shade in ((0.3, 0.35), (0.55, 0.6), (0.8, 0.85)):
        ridge = top * height + sum(
            np.interp(x[0], np.linspace(0, width, knots), rng.uniform(-1, 1, knots)) * height / knots
            for knots in (6, 14, 40)
        )
        darkness = np.where(y > ridge, shade + 0.3 * (y - ridge) / height, darkness)
    screen = 0.5 + (np.cos((x + y) * np.pi / _SCREEN_PX * 1.4) + np.cos((x - y) * np.pi / _SCREEN_PX * 1.4)) / 4
    dots = np.where(darkness > screen, 255, 0).astype(np.uint8)
    return np.asarray(cv2.GaussianBlur(dots, (0, 0), 1.6), np.uint8)
