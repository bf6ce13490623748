"""Rendering of blocks with a document's typography. This module never reads the scan."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from acopbench.images.glyphs import Font, substitute_characters
from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.blocks import clip_blocks_to_pixels, reduce_rect
from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.metrics.vrtf.frame import WorkingFrame
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.text_rasterization import PositionedLine, draw_lines
from acopbench.metrics.vrtf.wrapping import wrap_text
from acopbench.model.page import Size
from acopbench.model.prediction import Block
from acopbench.text.flat_latex import flatten_latex


@dataclass(frozen=True, slots=True)
class RenderStyle:
    """The inputs of a rendering other than the blocks and the profile."""

    font: Font
    equations: Literal["builtin", "pdflatex"] = "builtin"
    figures: bool = False
    formulas: Mapping[str, str] = field(default_factory=dict)
    """Replacement LaTeX by `img_path`, for formulas that fail to render."""


@dataclass(slots=True)
class TypesetBlock:
    """A block after layout, with either text `lines` or a `drawing`."""

    block: Block
    rect: bits.PixelRect
    lines: list[PositionedLine] = field(default_factory=list)
    drawing: Drawing | None = None
    clipped: bool = False
    failed: bool = False

    @property
    def size(self) -> Size:
        return self.rect[2] - self.rect[0], self.rect[3] - self.rect[1]


@dataclass(frozen=True, slots=True)
class PageRendering:
    ink: bits.Mask
    blocks: list[TypesetBlock]
    missing_glyph_count: int
    body_px: int
    pitch: float


def render_page(
    blocks: Iterable[Block], size: Size, profile: TypographyProfile, style: RenderStyle, reduction: int = 1
) -> PageRendering:
    """Layout uses the scan's `size`, so `reduction` changes no line break. The result is in working pixels."""
    typeset_blocks = [TypesetBlock(block, rect) for block, rect in clip_blocks_to_pixels(list(blocks), size)]
    body_px, pitch = profile.get_body_px(size[1]), profile.get_pitch_px(size[1])
    line_px = profile.get_line_px(body_px)
    if equations := [
        typeset_block
        for typeset_block in typeset_blocks
        if typeset_block.block.kind == "equation" and typeset_block.block.text.strip()
    ]:
        _draw_equations(equations, body_px, style, reduction)
    for typeset_block in typeset_blocks:
        block = typeset_block.block
        if block.kind == "table" and block.text.strip():
            from acopbench.metrics.vrtf.tables import draw_table

            typeset_block.drawing = draw_table(
                block.text, typeset_block.size, style.font, body_px, profile.body_leading
            )
            typeset_block.failed = typeset_block.drawing is None
        elif block.kind == "image" and style.figures and (block.graph is not None or block.svg):
            from acopbench.metrics.vrtf.figures import draw_figure

            typeset_block.drawing = draw_figure(block, typeset_block.size)
            typeset_block.failed = typeset_block.drawing is None
        elif block.kind == "heading":
            font_px = profile.get_heading_px(block.rect[3] - block.rect[1], size[1])
            _lay_out_text(typeset_block, font_px, profile.get_line_px(font_px), pitch, reduction)
        elif block.kind == "text" or typeset_block.failed:
            _lay_out_text(typeset_block, body_px, line_px, pitch, reduction)
        if reduction > 1:
            _reduce_block(typeset_block, reduction)

    ink = bits.create_mask(WorkingFrame(size, reduction).size)
    missing_glyph_count = draw_lines(
        ink, [line for typeset_block in typeset_blocks for line in typeset_block.lines], style.font, pitch / reduction
    )
    for typeset_block in typeset_blocks:
        if typeset_block.drawing is not None:
            bits.paste_pixels(ink, typeset_block.drawing.ink, *typeset_block.rect[:2])
            typeset_block.clipped = typeset_block.drawing.clipped
            missing_glyph_count += typeset_block.drawing.missing_glyph_count
    return PageRendering(
        ink, typeset_blocks, missing_glyph_count, max(1, round(body_px / reduction)), pitch / reduction
    )


def get_plain_text(block: Block) -> str:
    return substitute_characters(flatten_latex(block.text))


def _reduce_block(typeset_block: TypesetBlock, reduction: int) -> None:
    typeset_block.rect = reduce_rect(typeset_block.rect, reduction)
    if typeset_block.drawing is not None:
        ink = typeset_block.drawing.ink
        if typeset_block.block.kind == "table" and ink.size:  # subsampling would drop the one-pixel grid
            for axis in 0, 1:
                ink = np.logical_or.reduceat(ink, np.arange(0, ink.shape[axis], reduction), axis)
        else:
            ink = ink[::reduction, ::reduction]
        typeset_block.drawing = replace(typeset_block.drawing, ink=ink)


def _lay_out_text(typeset_block: TypesetBlock, font_px: int, line_px: int, pitch: float, reduction: int) -> None:
    x1, top, x2, y2 = typeset_block.rect
    left, _, right, bottom = reduce_rect(typeset_block.rect, reduction)
    font_px = round(font_px / reduction) or 1
    for text in wrap_text(get_plain_text(typeset_block.block), int((x2 - x1) / pitch) or 1):
        if top >= y2:
            typeset_block.clipped = True
            break
        typeset_block.lines.append(PositionedLine(text, font_px, left, top // reduction, right, bottom))
        top += line_px


def _draw_equations(equations: list[TypesetBlock], body_px: int, style: RenderStyle, reduction: int) -> None:
    from acopbench.metrics.vrtf.equations import draw_equations

    def draw_batch(formulas: list[tuple[TypesetBlock, str]]) -> None:
        jobs = [(latex, typeset_block.size) for typeset_block, latex in formulas]
        drawings = draw_equations(jobs, body_px, style.equations, reduction)
        for (typeset_block, _), drawing in zip(formulas, drawings, strict=True):
            typeset_block.drawing, typeset_block.failed = drawing, drawing is None

    draw_batch([(typeset_block, typeset_block.block.text) for typeset_block in equations])
    failed = (typeset_block for typeset_block in equations if typeset_block.failed and typeset_block.block.img_path)
    if replacements := [
        (typeset_block, latex)
        for typeset_block in failed
        if (latex := style.formulas.get(typeset_block.block.img_path))
    ]:
        draw_batch(replacements)
