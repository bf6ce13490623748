"""The colors shared by the overlays and report.html, and the legend under an overlay.

The colors of each set differ in lightness, so they are distinguishable in grayscale.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from acopbench.images.glyphs import load_font
from acopbench.images.png import encode_indexed_png

CER_BUCKET_STYLES = {
    "lt_0_1": ("under 10%", "#9fd8ee"),
    "0_1_to_0_3": ("10 to 30%", "#f0a830"),
    "0_3_to_0_6": ("30 to 60%", "#dd5f1c"),
    "0_6_to_1": ("60 to 100%", "#a81c3a"),
    "gt_1": ("over 100%", "#40125a"),
}

MAX_OVERLAY_SIDE = 1900
"""In pixels. With the tallest legend, the total height is 2,000 px."""
_MIN_LEGEND_WIDTH = 360

IndexedImage = NDArray[np.uint8]
"""An image of palette indexes, where index 0 is the background."""


@lru_cache(4096)
def render_label(text: str, font_px: int) -> NDArray[np.bool_]:
    """Returns the ink of one line of `text`."""
    font = load_font()
    pitch = font.get_advance("0", font_px)
    line = np.zeros((font_px * 5 // 4 + 1, int(pitch * len(text)) + 2), bool)
    for index, char in enumerate(text):
        glyph = font.get_glyph(char, font_px)
        paint_mask(line, glyph.ink, round(index * pitch) + glyph.left + 1, glyph.top, True)
    return line


def paint_mask(image: NDArray[np.generic], ink: NDArray[np.bool_], x: int, y: int, color_index: int) -> None:
    """Sets the pixels of `ink` to `color_index`, with its top left corner at (`x`, `y`), clipped to `image`."""
    destination = image[max(y, 0) :, max(x, 0) :][: ink.shape[0], : ink.shape[1]]
    destination[ink[: destination.shape[0], : destination.shape[1]]] = color_index


def encode_png_with_legend(
    image: IndexedImage, palette: Sequence[str], title: str, entries: Sequence[tuple[int, str]], black_index: int
) -> bytes:
    """Returns a PNG of `image` above `title` and a row of `entries`, each `(palette_index, label)`."""
    height, width = image.shape
    character_count = max(len(title), sum(len(label) + 4 for _, label in entries)) + 2
    width = max(width, _MIN_LEGEND_WIDTH, character_count * 6)
    font_px = min(24, int(width / character_count / 0.61))
    canvas = np.zeros((height + 4 * font_px, width), np.uint8)
    canvas[:height, : image.shape[1]] = image
    canvas[height] = black_index
    paint_mask(canvas, render_label(title, font_px), font_px // 2, height + font_px // 2, black_index)
    x, y = font_px // 2, height + font_px * 9 // 4
    for color_index, label in entries:
        canvas[y : y + font_px * 9 // 8, x : x + font_px * 9 // 8] = color_index
        ink = render_label(label, font_px)
        paint_mask(canvas, ink, x + font_px * 11 // 8, y, black_index)
        x += ink.shape[1] + 2 * font_px

    return encode_indexed_png(canvas, palette)
