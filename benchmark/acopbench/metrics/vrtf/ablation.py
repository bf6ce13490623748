"""Source-aware ablations: the renderer reads the scan, to measure how much that inflates a score."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.confusion import ScanInk, compute_pixel_confusion
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.render import PageRendering, RenderStyle, TypesetBlock, get_plain_text
from acopbench.metrics.vrtf.text_rasterization import PositionedLine, draw_lines
from acopbench.metrics.vrtf.wrapping import wrap_text

InkPixels = NDArray[np.bool_]

_MAX_COMPRESSION = 4  # text is truncated at this multiple of its box's capacity


def fit_blocks_to_scan(
    scan: ScanInk, rendering: PageRendering, profile: TypographyProfile, style: RenderStyle, steps: Collection[str]
) -> bits.Mask:
    """Resizes or aligns each block to the scan's ink in its box, if that raises the block's VRTF.

    `steps` contains "resize", "align" or both.
    """
    page_mask = bits.create_mask(scan.size)
    pitch = rendering.pitch
    for block in rendering.blocks:
        x, y = block.rect[:2]
        if block.drawing is not None:
            ink = _paste_into_box(block.drawing.ink, block, 0, 0)
        elif block.lines:
            local_lines = [PositionedLine(line.text, line.font_px, 0, line.y - y, *block.size) for line in block.lines]
            ink = _render_lines(local_lines, style, pitch)
        else:
            continue
        target = bits.crop_pixels(scan.ink, block.rect)
        if ink.any() and target.any():
            box_scan = replace(
                scan,
                size=block.size,
                ink=bits.pack_pixels(target),
                dilated_ink=bits.pack_pixels(bits.crop_pixels(scan.dilated_ink, block.rect)),
            )
            if "resize" in steps:
                ink_height = _get_bounding_rect(target)[3]
                unclipped_ink = _render_unclipped_text(block, ink_height, profile, style, pitch) if block.lines else ink
                resized_ink = _resize_to_target(unclipped_ink if unclipped_ink.any() else ink, target, block)
                ink = _select_best_ink(box_scan, ink, resized_ink)
            if "align" in steps:
                ink = _select_best_ink(box_scan, ink, _align_to_target(ink, target, block, rendering.body_px))
        bits.paste_pixels(page_mask, ink, x, y)
    return page_mask


def _select_best_ink(box_scan: ScanInk, *candidates: InkPixels) -> InkPixels:
    return max(candidates, key=lambda ink: compute_pixel_confusion(box_scan, bits.pack_pixels(ink)).count_pixels().vrtf)


def _render_unclipped_text(
    block: TypesetBlock, ink_height: int, profile: TypographyProfile, style: RenderStyle, pitch: float
) -> InkPixels:
    """Renders the block's text on as many lines as fit in `ink_height` pixels."""
    font_px = block.lines[0].font_px
    line_px = profile.get_line_px(font_px)
    line_count = max(1, round(ink_height / line_px))
    text = get_plain_text(block.block)[: _MAX_COMPRESSION * line_count * (int(block.size[0] / pitch) + 1)]
    width = -(-len(text) // line_count)
    texts = list(wrap_text(text, width + width // 10))[: _MAX_COMPRESSION * line_count] or [" "]
    size = int((max(map(len, texts)) + 1) * pitch) + font_px, len(texts) * line_px
    return _render_lines(
        [PositionedLine(text, font_px, 0, row * line_px, *size) for row, text in enumerate(texts)], style, pitch
    )


def _render_lines(lines: list[PositionedLine], style: RenderStyle, pitch: float) -> InkPixels:
    size = lines[0].right, lines[0].bottom
    mask = bits.create_mask(size)
    draw_lines(mask, lines, style.font, pitch)
    return bits.crop_pixels(mask, (0, 0, *size))


def _resize_to_target(ink: InkPixels, target: InkPixels, block: TypesetBlock) -> InkPixels:
    x, y, width, height = _get_bounding_rect(ink)
    left, top, *size = _get_bounding_rect(target)
    stretched = cv2.resize(ink[y : y + height, x : x + width].view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    return _paste_into_box(stretched > 0, block, left, top)


def _align_to_target(ink: InkPixels, target: InkPixels, block: TypesetBlock, max_shift_px: int) -> InkPixels:
    """Shifts `ink` to the peak of its cross-correlation with `target`, by at most `max_shift_px` on each axis."""
    correlation = cv2.matchTemplate(np.pad(target, max_shift_px).view(np.uint8), ink.astype(np.uint8), cv2.TM_CCORR)
    peak_y, peak_x = divmod(int(correlation.round().argmax()), correlation.shape[1])
    return _paste_into_box(ink, block, peak_x - max_shift_px, peak_y - max_shift_px)


def _get_bounding_rect(ink: InkPixels) -> tuple[int, ...]:
    """Returns `(left, top, width, height)`."""
    return tuple(cv2.boundingRect(ink.astype(np.uint8)))


def _paste_into_box(ink: InkPixels, block: TypesetBlock, x: int, y: int) -> InkPixels:
    box = np.zeros(block.size[::-1], bool)
    destination = box[max(y, 0) :, max(x, 0) :]
    source = ink[max(-y, 0) :, max(-x, 0) :][: destination.shape[0], : destination.shape[1]]
    destination[: source.shape[0], : source.shape[1]] = source
    return box
