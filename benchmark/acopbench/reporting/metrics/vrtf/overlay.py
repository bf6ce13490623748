"""The overlay image of a page's matched, missed, spurious and unread ink."""

import numpy as np
from numpy.typing import NDArray

from acopbench.images.legend import MAX_OVERLAY_SIDE, encode_png_with_legend
from acopbench.metrics.vrtf.frame import WorkingFrame

PackedInk = NDArray[np.uint8]
"""Ink, bit-packed along each row."""

INK_COLORS = {"matched": "#6fcf7f", "missed": "#a00d14", "spurious": "#2f7bf5", "unread": "#ff45dc"}
INK_LABELS = {"matched": "matched", "missed": "missed in a block", "spurious": "spurious", "unread": "unread"}
_LAYERS = ("matched", "spurious", "missed", "unread")
_PALETTE = ("#ffffff", *(INK_COLORS[name] for name in _LAYERS), "#000000")
_LEGEND_ENTRIES = [(_LAYERS.index(name) + 1, label) for name, label in INK_LABELS.items()]


def draw_vrtf_overlay(
    matched: PackedInk, missed: PackedInk, spurious: PackedInk, unread: PackedInk, frame: WorkingFrame
) -> bytes:
    """Returns a PNG with a legend, at the scan's skew. If downsampling merges layers, errors override matches."""
    factor = -(-max(frame.size) // MAX_OVERLAY_SIDE)
    image = _downsample_ink(matched, frame.size[0], factor)
    for color_index, ink in enumerate((spurious, missed, unread), 2):
        layer = _downsample_ink(ink, frame.size[0], factor)
        layer *= color_index
        np.maximum(image, layer, out=image)
    title = "VRTF: the scan's ink against the prediction's"
    return encode_png_with_legend(
        frame.rotate_image(image, inverse=True), _PALETTE, title, _LEGEND_ENTRIES, len(_PALETTE) - 1
    )


def _downsample_ink(ink: PackedInk, width: int, factor: int) -> NDArray[np.uint8]:
    """Returns 1 for each `factor` × `factor` square with any ink, so that thin strokes are preserved."""
    ink = ink[:, : -(-width // 8)]
    group_count = -(-ink.shape[1] // factor)
    rows = np.zeros((-(-len(ink) // factor), group_count * factor), np.uint8)
    for offset in range(factor):
        source_rows = ink[offset::factor]
        rows[: len(source_rows), : source_rows.shape[1]] |= source_rows

    # Each run of `factor` bytes becomes one byte.
    byte_columns = np.ascontiguousarray(rows.reshape(len(rows), group_count, factor).transpose(2, 0, 1))
    packed = np.zeros((len(rows), group_count), np.uint8)
    for byte_index, column in enumerate(byte_columns):
        masks = [0] * 8
        for bit in range(8):
            masks[(byte_index * 8 + bit) // factor] |= 128 >> bit
        for target_bit, mask in enumerate(masks):
            if mask:
                packed |= ((column & mask) != 0).view(np.uint8) * (128 >> target_bit)
    return np.unpackbits(packed, axis=1, count=-(-width // factor))
