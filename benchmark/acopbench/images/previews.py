"""Downscaled scans for display. No score depends on them."""

import io

import numpy as np

from acopbench.images.decoding import reduce_image
from acopbench.images.legend import MAX_OVERLAY_SIDE, IndexedImage
from acopbench.model.page import GrayImage

_MAX_PREVIEW_SIDE, _MAX_PREVIEW_BYTES = 4400, 1_700_000
"""Small type on a newspaper page stays legible, and the page's files stay under 4 MB."""
_JPEG_QUALITIES = (70, 45, 28, 18)
_LARGE_SIDE = 3800
"""An image with a side of this many pixels rarely fits `_MAX_PREVIEW_BYTES` at the highest quality."""


def encode_preview_jpeg(gray: GrayImage) -> bytes:
    """Uses the highest of `_JPEG_QUALITIES` that fits `_MAX_PREVIEW_BYTES`, or else the lowest."""
    from PIL import Image

    image = Image.fromarray(_downscale_image(gray, _MAX_PREVIEW_SIDE))
    for quality in _JPEG_QUALITIES[max(image.size) >= _LARGE_SIDE :]:
        image.save(stream := io.BytesIO(), "JPEG", quality=quality)
        if stream.tell() <= _MAX_PREVIEW_BYTES:
            break
    return stream.getvalue()


def create_overlay_background(gray: GrayImage) -> IndexedImage:
    """Quantizes to four levels, with 0 for paper. Removing the noise makes the PNG smaller and faster to encode."""
    gray = _downscale_image(gray, MAX_OVERLAY_SIDE)
    ink_level, paper_level = (int(value) for value in np.percentile(gray[::13, ::13], (0.5, 75)))
    contrast = max(paper_level - ink_level, 80)
    levels = np.zeros(gray.shape, np.uint8)
    for fraction in (0.2, 0.45, 0.7):
        levels += (gray < max(0, round(paper_level - fraction * contrast))).view(np.uint8)
    return levels


def _downscale_image(gray: GrayImage, max_side: int) -> GrayImage:
    """Linear interpolation skips pixels below half scale, so `gray` is first halved as often as needed."""
    if (scale := max_side / max(gray.shape)) >= 1:
        return gray
    import cv2

    size = [max(1, round(length * scale)) for length in gray.shape[::-1]]
    while max(gray.shape) >= 2 * max_side:
        gray = reduce_image(gray, 2)
    return np.asarray(cv2.resize(gray, size, interpolation=cv2.INTER_LINEAR), np.uint8)
