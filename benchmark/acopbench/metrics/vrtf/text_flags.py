"""Flags for predicted text that makes a page's VRTF meaningless. They never change the score."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from acopbench.metrics.vrtf.bits import Mask
from acopbench.metrics.vrtf.mark_widths import measure_mark_widths
from acopbench.metrics.vrtf.non_writing import MIN_PATTERN_LENGTH, BoolArray, PageText
from acopbench.metrics.vrtf.render import PageRendering, TypesetBlock, get_plain_text
from acopbench.metrics.vrtf.rules import PITCH_RATIO
from acopbench.text.table_cells import read_rows

MAX_NON_WRITING_RATE = 0.1
MAX_CLIPPED_RATE = 2 / 3
"""Correct text in condensed type loses up to half of its characters, because the font is wider."""
MIN_CHARACTER_COUNT = 100
"""More than one ornamental line or one clipped heading."""
_MAX_SHORT_PAGE_RATE = 0.5
"""Replaces `MAX_NON_WRITING_RATE` below `MIN_CHARACTER_COUNT`."""
_MAX_INFERRED_BODY_HEIGHT = 0.015
"""As a fraction of the page height: 12 pt on A4."""
_SCAN_TOLERANCE = 4
"""The factor by which a width on the scan may differ from the width that the text implies."""


def find_text_flags(rendering: PageRendering, scan_ink: Mask, line_pitch_px: float) -> list[str]:
    """Returns each flag as `kind: detail`. `line_pitch_px` is the scan's line spacing at the size of `scan_ink`."""
    blocks = [block for block in rendering.blocks if block.lines or (block.drawing and block.block.kind != "image")]
    blocks.sort(key=lambda block: (block.rect[1], block.rect[0]))
    page = _RenderedPage(blocks, rendering, scan_ink, line_pitch_px)
    flags = []
    if non_writing_rate := page.compute_excess_non_writing_rate():
        flags.append(f"not writing: {non_writing_rate:.0%} of the text is symbols, repetition or empty table cells")
    if clipped_rate := page.compute_excess_clipped_rate():
        flags.append(f"clipped text: {clipped_rate:.0%} of the text does not fit its blocks, and is not scored")
    return flags


class _RenderedPage:
    """Each rate is first computed from the text alone, as an upper bound, so that most pages need no scan analysis."""

    def __init__(
        self, blocks: Sequence[TypesetBlock], rendering: PageRendering, scan_ink: Mask, line_pitch_px: float
    ) -> None:
        self._blocks, self._rendering, self._scan_ink = blocks, rendering, scan_ink
        # On a page of leaders, calibration can measure the dots' height. The line spacing then gives the type size.
        spacing_body_px = min(line_pitch_px / 2, _MAX_INFERRED_BODY_HEIGHT * len(scan_ink))
        self._body_px = max(rendering.body_px, round(spacing_body_px))
        block_lines = list(map(_extract_lines, blocks))
        self._text = PageText([line for lines in block_lines for line in lines])
        line_counts = np.fromiter(map(len, block_lines), np.intp, len(blocks))
        self._block_indexes = np.repeat(np.arange(len(blocks)), line_counts)[self._text.line_indexes]
        self._character_counts = np.bincount(self._block_indexes, minlength=len(blocks))

    def compute_excess_non_writing_rate(self) -> float:
        """The fraction of the rendered characters that are not writing, or 0 if it is within the limit.

        Characters are weighted by font size, because a few at heading size can cover a page.
        """
        empty_cell_length = self._count_characters_under_empty_cells()
        body_px = self._rendering.body_px
        weights = np.array([block.lines[0].font_px if block.lines else body_px for block in self._blocks]) / body_px

        def compute_rate(is_leader: BoolArray | None) -> float:
            block_indexes = self._block_indexes[self._text.find_non_writing(is_leader)]
            count = len(block_indexes) + empty_cell_length
            if count < MIN_PATTERN_LENGTH:
                return 0
            total_weight = weights @ self._character_counts + empty_cell_length
            rate = float((weights[block_indexes].sum() + empty_cell_length) / total_weight)
            max_rate = MAX_NON_WRITING_RATE if count >= MIN_CHARACTER_COUNT else _MAX_SHORT_PAGE_RATE
            return rate if rate > max_rate else 0

        return compute_rate(None) and compute_rate(self._find_leaders())

    def compute_excess_clipped_rate(self) -> float:
        """The fraction of the characters that are not rendered, or 0 if it is within the limit."""
        rendered_counts = self._character_counts.copy()
        full_counts = rendered_counts.copy()
        for index, block in enumerate(self._blocks):
            if block.clipped and block.lines:
                full_counts[index] = len(block.block.text)
            elif block.clipped and block.block.kind == "table":
                width, height = block.size
                capacity = width / self._rendering.pitch * height / self._rendering.body_px
                rendered_counts[index] = min(int(rendered_counts[index]), int(capacity))

        def compute_rate() -> float:
            count = int((full_counts - rendered_counts).clip(0).sum())
            total_count = count + int(rendered_counts.sum())
            return count / total_count if count >= MIN_CHARACTER_COUNT and count > MAX_CLIPPED_RATE * total_count else 0

        if not compute_rate():
            return 0
        for index, block in enumerate(self._blocks):
            if block.clipped and block.lines:
                full_counts[index] = _count_spacing_characters(get_plain_text(block.block))
        # Printed leaders are several times as dense as the font's, so a correct table of contents overflows.
        has_leaders = self._block_indexes[self._find_leaders()]
        full_counts[has_leaders] = rendered_counts[has_leaders]
        return compute_rate()

    def _find_leaders(self) -> BoolArray:
        """The symbol runs of each block in which the scan has a matching proportion of flat marks."""
        is_candidate = self._text.find_leader_candidates()
        if not is_candidate.any():
            return is_candidate
        rects = [block.rect for block in self._blocks]
        letter_widths, flat_widths = measure_mark_widths(self._scan_ink, rects, self._body_px)
        candidate_counts = np.bincount(self._block_indexes, is_candidate, len(rects))
        candidate_rates = candidate_counts / self._character_counts.clip(1)
        flat_rates = flat_widths / (letter_widths + flat_widths).clip(1)
        has_flat_marks = _SCAN_TOLERANCE * flat_rates >= candidate_rates
        # Rules and specks are flat marks too, so the rest of the text must also account for the scan's letters.
        other_widths = (self._character_counts - candidate_counts) * PITCH_RATIO * self._body_px
        has_no_unread_letters = letter_widths <= _SCAN_TOLERANCE * other_widths + flat_widths / _SCAN_TOLERANCE
        return is_candidate & (has_flat_marks & has_no_unread_letters)[self._block_indexes]

    def _count_characters_under_empty_cells(self) -> int:
        """Estimates the printed characters that a table's text cannot account for. Its grid alone matches their ink."""
        indexes = [index for index, block in enumerate(self._blocks) if block.block.kind == "table"]
        if not indexes:
            return 0
        rects = [self._blocks[index].rect for index in indexes]
        letter_widths, _ = measure_mark_widths(self._scan_ink, rects, self._body_px)
        printed_counts = letter_widths / (PITCH_RATIO * self._body_px)
        excess_counts = printed_counts - _SCAN_TOLERANCE * self._character_counts[indexes]
        return int(excess_counts.clip(0).sum())


def _extract_lines(block: TypesetBlock) -> list[str]:
    """The rendered lines of text, the rows of a table, or the source of an equation."""
    if block.lines:
        return [line.text for line in block.lines]
    source = block.block.text
    is_table = block.block.kind == "table"
    lines = [" ".join(cell.text for cell in row) for row in read_rows(source)] if is_table else [source]
    return [" ".join(line.split()) for line in lines]


def _count_spacing_characters(text: str) -> int:
    """Excludes whitespace, and combining marks, which have no width in print."""
    return sum(not character.isspace() and unicodedata.category(character) != "Mn" for character in text)
