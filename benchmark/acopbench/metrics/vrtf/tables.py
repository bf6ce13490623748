"""Table blocks: a one-pixel grid from the top left of the box, with columns as wide as their content.

The grid runs through a merged cell, whose text is in its first row and column.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from acopbench.images.glyphs import Font, Glyph, substitute_characters
from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.model.page import Size
from acopbench.text.table_cells import TableCell, read_rows

_MIN_COLUMN_PX = 12
_PADDING_PX = 6
_INSET_PX = 2


def draw_table(source: str, size: Size, font: Font, font_px: int, leading: float) -> Drawing | None:
    """Returns None if `source` contains no table."""
    rows = read_rows(source)
    if not rows:
        return None
    width, height = size
    row_px = max(font_px + 2 * _INSET_PX, round(font_px * leading))
    column_widths: list[int] = []
    visible_cells = []
    for row, column, cell in _position_cells(rows, max_column_count=width // _MIN_COLUMN_PX + 1):
        column_widths += [_MIN_COLUMN_PX] * (column + cell.columns - len(column_widths))
        text = substitute_characters(cell.text[:width])
        if text and column_widths[column] <= width:
            text_px = int(sum(font.get_advance(char, font_px) for char in text))
            column_widths[column] = max(column_widths[column], text_px + _PADDING_PX)
        if row * row_px < height:
            visible_cells.append((row, column, text))

    column_offsets = [0, *accumulate(column_widths)]
    right, bottom = column_offsets[-1], len(rows) * row_px
    ink = np.zeros((min(height, bottom + row_px), min(width, right + font_px)), bool)
    ink[: bottom + 1 : row_px, :right] = True
    ink[:bottom, [left for left in column_offsets if left < width]] = True
    missing_glyph_count = 0
    for row, column, text in visible_cells:
        pen_x = float(column_offsets[column] + _INSET_PX)
        for char in text:
            if pen_x >= width:
                break
            _draw_glyph(ink, font.get_glyph(char, font_px), round(pen_x), row * row_px + _INSET_PX)
            missing_glyph_count += not font.has_glyph(char)
            pen_x += font.get_advance(char, font_px)
    return Drawing(ink, clipped=right > width or bottom > height, missing_glyph_count=missing_glyph_count)


def _position_cells(rows: Sequence[Sequence[TableCell]], max_column_count: int) -> Iterator[tuple[int, int, TableCell]]:
    """Yields `(row, column, cell)` for columns below `max_column_count`. Occupied columns are tracked as bit masks."""
    occupied_mask = 0
    release_masks: dict[int, int] = defaultdict(int)
    for row, cells in enumerate(rows):
        occupied_mask &= ~release_masks.pop(row, 0)
        for cell in cells:
            column = (~occupied_mask & (occupied_mask + 1)).bit_length() - 1  # the first unoccupied column
            if column >= max_column_count:
                break
            column_span = min(cell.columns, max_column_count - column)
            cell_mask = ((1 << column_span) - 1) << column & ~occupied_mask
            occupied_mask |= cell_mask
            release_masks[row + cell.rows] |= cell_mask
            yield row, column, TableCell(cell.text, cell.rows, column_span)


def _draw_glyph(ink: NDArray[np.bool_], glyph: Glyph, x: int, y: int) -> None:
    left, top = x + glyph.left, y + glyph.top
    source = glyph.ink[max(0, -top) :, max(0, -left) :]
    target = ink[max(0, top) :, max(0, left) :][: source.shape[0], : source.shape[1]]
    target |= source[: target.shape[0], : target.shape[1]]
