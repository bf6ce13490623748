"""Batched rasterization of text lines into a mask.

Characters have a fixed pitch, so the n-th character of every line has the same offset. One array operation therefore
draws a column of characters, from glyphs that are prepacked at each bit offset.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from acopbench.images.glyphs import UNASSIGNED_CHARACTER, Font
from acopbench.metrics.vrtf.bits import Mask

_SHIFT_COUNT = 15  # a line starts 0 to 7 bits into a byte, and a character 0 to 7 bits further
_BATCH_ROWS = 12_000  # the maximum of line count × line height in a batch


@dataclass(slots=True)
class PositionedLine:
    text: str
    font_px: int
    x: int
    y: int
    right: int
    bottom: int
    """The line is clipped at `right` and `bottom`."""


def draw_lines(mask: Mask, lines: Sequence[PositionedLine], font: Font, pitch: float) -> int:
    """Draws `lines` into `mask`, and returns the number of characters that have no glyph in `font`."""
    lines_by_size = defaultdict(list)
    for line in lines:
        lines_by_size[line.font_px].append(line)
    missing_glyph_count = 0
    for font_px, group in lines_by_size.items():
        group.sort(key=lambda line: -len(line.text))
        batch_size = max(1, _BATCH_ROWS // font_px)
        for start in range(0, len(group), batch_size):
            missing_glyph_count += _draw_batch(mask, group[start : start + batch_size], font, pitch)
    return missing_glyph_count


def _draw_batch(mask: Mask, lines: list[PositionedLine], font: Font, pitch: float) -> int:
    """`lines` must have the same `font_px`, and be sorted by descending length."""
    font_px, max_length = lines[0].font_px, len(lines[0].text)
    padded = "".join(line.text.ljust(max_length) for line in lines).encode("utf-32-le", "surrogatepass")
    code_points = np.frombuffer(padded, np.uint32).astype(np.intp).reshape(len(lines), max_length)
    counts = np.bincount(code_points.reshape(-1))
    used_code_points = np.flatnonzero(counts > 0).tolist()
    supported = [code_point for code_point in used_code_points if font.has_glyph(chr(code_point))]
    slots = np.full(len(counts), len(supported))
    slots[supported] = range(len(supported))
    missing_glyph_count = int(counts.sum() - counts[supported].sum())
    atlas, margin = _build_atlas(font, [*map(chr, supported), UNASSIGNED_CHARACTER], font_px)

    offsets = (np.arange(max_length) * pitch).astype(np.intp)
    x, right = np.array([[line.x for line in lines], [line.right for line in lines]])
    atlas_indexes = (slots[code_points] * _SHIFT_COUNT + (x % 8)[:, None] + offsets % 8).T.copy()
    line_counts = np.searchsorted([-len(line.text) for line in lines], -np.arange(max_length)).tolist()
    strips = np.zeros((offsets[-1] // 8 + len(atlas) + 1, len(lines), font_px), np.uint8)
    for column, byte_offset, line_count in zip(atlas_indexes, (offsets // 8).tolist(), line_counts, strict=True):
        cells = strips[byte_offset : byte_offset + len(atlas), :line_count]
        cells |= atlas.take(column[:line_count], axis=1)

    strips = strips[margin:]
    strips[0] &= (0xFF >> x % 8).astype(np.uint8)[:, None]
    widths = -(-right // 8) - x // 8
    clipped_indexes = np.flatnonzero(widths <= len(strips))
    strips[widths[clipped_indexes] - 1, clipped_indexes] &= (0xFF << -right[clipped_indexes] % 8).astype(np.uint8)[
        :, None
    ]
    for line, strip, width in zip(
        lines, strips.transpose(1, 2, 0).copy(), widths.clip(max=len(strips)).tolist(), strict=True
    ):
        destination = mask[line.y : line.bottom, line.x // 8 : line.x // 8 + width][:font_px]
        destination |= strip[: len(destination), :width]
    return missing_glyph_count


def _build_atlas(font: Font, chars: list[str], font_px: int) -> tuple[NDArray[np.uint8], int]:
    """Returns the packed glyphs, indexed by [byte column, glyph and shift, row], and the left margin in bytes."""
    bitmaps = [_pack_glyph(font, char, font_px) for char in chars]
    margin = max(0, *(-byte_offset for byte_offset, _ in bitmaps))
    width = margin + max(1, *(byte_offset + len(bitmap) for byte_offset, bitmap in bitmaps))
    atlas = np.zeros((width, len(chars), _SHIFT_COUNT, font_px), np.uint8)
    for slot, (byte_offset, bitmap) in enumerate(bitmaps):
        atlas[margin + byte_offset : margin + byte_offset + len(bitmap), slot] = bitmap
    return atlas.reshape(width, -1, font_px), margin


@lru_cache(8192)
def _pack_glyph(font: Font, char: str, font_px: int) -> tuple[int, NDArray[np.uint8]]:
    """Returns the glyph's byte offset from the pen, and its packed pixels at each bit shift, clipped to `font_px`."""
    glyph = font.get_glyph(char, font_px)
    ink = glyph.ink[max(-glyph.top, 0) : max(font_px - glyph.top, 0)]
    byte_offset, offset = divmod(glyph.left, 8)
    width = -(-(offset + ink.shape[1] + _SHIFT_COUNT - 1) // 8) * 8
    cell = np.zeros((font_px, _SHIFT_COUNT - 1 + width), bool)
    top, left = max(glyph.top, 0), _SHIFT_COUNT - 1 + offset
    cell[top : top + len(ink), left : left + ink.shape[1]] = ink
    shifted = sliding_window_view(cell, width, axis=1)[:, ::-1]
    return byte_offset, np.packbits(shifted.reshape(-1)).reshape(font_px, _SHIFT_COUNT, -1).transpose().copy()
