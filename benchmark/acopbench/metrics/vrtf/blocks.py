"""Construction of blocks from rows of words or from truth boxes, and their conversion to pixel coordinates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from unicodedata import is_normalized, normalize

import numpy as np

from acopbench.metrics.vrtf.bits import PixelRect
from acopbench.metrics.vrtf.rules import HEADING_ROW_RATIO
from acopbench.model.page import HEADER_LABELS, IMAGE_LABELS, Box, Rects, Size, get_rects
from acopbench.model.prediction import Block, Prediction
from acopbench.model.rows import Rows, group_into_rows

RectTransform = Callable[[Rects], Rects]
"""Maps rectangles from page coordinates to the deskewed scan."""


def create_row_blocks(rows: Rows) -> list[Block]:
    """Returns one block per row, top to bottom.

    A row is a heading if its line height is at least `HEADING_ROW_RATIO` times the page's median.
    """
    x1, y1, x2, y2 = rows.rects.T
    heights = (y2 - y1) / [text.strip().count("\n") + 1 for text in rows.texts]
    min_heading_height = HEADING_ROW_RATIO * median(heights.tolist() or [0])
    sorted_rows = sorted(
        zip(*np.array([y1, x1, x2, y2]).tolist(), rows.texts, (heights >= min_heading_height).tolist(), strict=True)
    )
    return [
        Block("heading" if is_tall else "text", (x1, y1, x2, y2), text) for y1, x1, x2, y2, text, is_tall in sorted_rows
    ]


def create_truth_blocks(boxes: Iterable[Box], by_line: bool = False) -> list[Block]:
    """Returns a block per transcribed non-image box, or with `by_line`, per line of a box that has line rectangles."""
    blocks = []
    for box in boxes:
        if box.text.strip() and not box.has_label(IMAGE_LABELS):
            lines = box.text.split("\n")
            is_split = by_line and len(lines) == len(box.lines)
            for rect, text in zip(box.lines, lines, strict=True) if is_split else [(box.rect, box.text)]:
                blocks.append(Block("heading" if box.has_label(HEADER_LABELS) else "text", rect, text))
    return blocks


def clip_blocks_to_pixels(blocks: Sequence[Block], size: Size) -> list[tuple[Block, PixelRect]]:
    """Pairs each block with its rectangle, truncated to integers and clipped to `size`. Omits empty rectangles."""
    pairs = zip(blocks, get_rects(blocks).clip(0, size * 2).astype(int).tolist(), strict=True)
    return [(block, (x1, y1, x2, y2)) for block, (x1, y1, x2, y2) in pairs if x1 < x2 and y1 < y2]


def reduce_rect(rect: PixelRect, reduction: int) -> PixelRect:
    """Converts `rect` from scan pixels to working pixels, rounding outward."""
    return rect[0] // reduction, rect[1] // reduction, -(-rect[2] // reduction), -(-rect[3] // reduction)


def create_predicted_blocks(
    prediction: Prediction, rows: Rows | None = None, transform: RectTransform = np.asarray
) -> list[Block]:
    """Returns `prediction.blocks`, or else one block per row. Pass `rows` if they are already computed."""
    if prediction.blocks is not None:
        return transform_blocks(prediction.blocks, transform)
    rows = rows or group_into_rows(prediction.words)
    return create_row_blocks(replace(rows, rects=transform(rows.rects)))


def normalize_block_text(blocks: Iterable[Block]) -> list[Block]:
    """Normalizes the text to NFC, because a combining accent would occupy a character cell."""
    return [
        block if is_normalized("NFC", block.text) else replace(block, text=normalize("NFC", block.text))
        for block in blocks
    ]


def transform_blocks(blocks: Sequence[Block], transform: RectTransform) -> list[Block]:
    rects = map(tuple, transform(get_rects(blocks)).tolist())
    return [
        block if rect == block.rect else replace(block, rect=rect) for block, rect in zip(blocks, rects, strict=True)
    ]
