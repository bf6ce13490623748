"""Typesets labelled text in justified columns, and records the position of every box and word."""

import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acopbench.model.page import Size
from synthetic.halftone import generate_landscape
from synthetic.hyphenation import find_break_points

Corners = tuple[int, int, int, int]
Item = Sequence[str]
"""A label and a text."""
LEADING = 1.36


@dataclass(frozen=True)
class TextStyle:
    scale: float = 1
    """The font size relative to the body text."""
    bold: bool = False
    centered: bool = True
    frame: str = ""
    """The `ImageDraw` shape around the text."""


STYLES = {
    "Text": TextStyle(centered=False),
    "Notice": TextStyle(centered=False, frame="rectangle"),
    "Caption": TextStyle(),
    "Nameplate": TextStyle(3.4, bold=True),
    "Masthead": TextStyle(),
    "Banner": TextStyle(2, bold=True),
    "Headline": TextStyle(1.5, bold=True),
    "Kicker": TextStyle(1.15),
    "Deck": TextStyle(1.1),
    "Subhead": TextStyle(1.15, bold=True),
    "Graphics": TextStyle(1.3, bold=True, frame="rounded_rectangle"),
    "SealFigure": TextStyle(1.1, bold=True, frame="ellipse"),
    "Photo": TextStyle(),
}


@dataclass(frozen=True)
class TypesetWord:
    box: Corners
    row: int
    text: str


@dataclass(frozen=True)
class _LayoutChunk:
    """A unit that no column break may split: one or two lines of body text, or any other whole item."""

    item_index: int
    label: str
    lines: list[list[str]]
    height: int
    """A multiple of the body's line pitch, so that adjacent columns share their baselines."""
    top_padding: int = 0
    """The space above the content, included in `height`."""
    indent: int = 0
    ends_item: bool = True


def load_sample_layouts() -> list[dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("sample.toml").read_text(encoding="utf-8"))["pages"]


@lru_cache
def load_font(family: str, bold: bool, px: int) -> ImageFont.FreeTypeFont:
    """DejaVu as matplotlib ships it, so that no system font is needed."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVu{family}{'-Bold' * bold}.ttf")
    return ImageFont.truetype(path, px, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=20_000)
def _render_word(face: ImageFont.FreeTypeFont, text: str) -> tuple[Image.Image, int, int]:
    """Return the word's bitmap and its (left, top) offset from the text origin."""
    left, top, right, bottom = map(int, face.getbbox(text))
    ink = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(ink).text((-left, -top), text, 255, face)
    return ink, left, top


@lru_cache(maxsize=100_000)
def _measure_text(face: ImageFont.FreeTypeFont, text: str) -> float:
    return face.getlength(text)


def wrap_text(text: str, face: ImageFont.FreeTypeFont, width: int, hyphenate: bool, indent: int = 0) -> list[list[str]]:
    lines: list[list[str]] = []
    for paragraph in text.split("\n"):
        lines.append([])
        remaining_width = float(width - indent)
        for word in paragraph.split():
            if _measure_text(face, word) > remaining_width and lines[-1]:
                cuts = find_break_points(word) if hyphenate else []
                if break_point := next(
                    (offset for offset in cuts if _measure_text(face, word[:offset] + "-") <= remaining_width), 0
                ):
                    lines[-1].append(word[:break_point] + "-")
                word, remaining_width = word[break_point:], width
                lines.append([])
            lines[-1].append(word)
            remaining_width -= _measure_text(face, word) + _measure_text(face, " ")
    return lines


@dataclass
class PageTypesetter:
    """A page that fills from the top, band by band. `ink` is coverage, from 0 (none) to 255."""

    size: Size
    body_px: int
    rng: np.random.Generator
    family: str = "Serif"
    annotations: list[dict[str, Any]] = field(default_factory=list)
    words: list[TypesetWord] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ink = Image.new("L", self.size)
        self._draw = ImageDraw.Draw(self.ink)
        self._margin = self._top = 3 * self.body_px
        self._gutter = round(1.6 * self.body_px)
        self._row_count = 0

    def add_band(self, columns: int, items: Sequence[Item]) -> None:
        """Lay out `items` in balanced columns, below a horizontal rule."""
        left, right = self._margin, self.size[0] - self._margin
        if self.annotations:
            self._top += self.body_px // 2
            self._draw.line((left, self._top, right, self._top), 255, max(1, self.body_px // 9))
            self._top += self.body_px * 2 // 3
        width = self._get_column_width(columns)
        chunks = [
            chunk for index, item in enumerate(items) for chunk in self._split_item(index, item[0], item[1], width)
        ]
        bottom = self._top
        for column, column_chunks in enumerate(_balance_columns(chunks, columns)):
            y = self._top
            for _, run in groupby(column_chunks, lambda chunk: chunk.item_index):
                y = self._draw_item(list(run), left + column * (width + self._gutter), y, width)
            bottom = max(bottom, y)
        if bottom > self.size[1] - self._margin:
            raise ValueError(
                f"The text ends at y={bottom}, past y={self.size[1] - self._margin}. Increase the page height."
            )
        self._top = bottom

    def fill_band(self, columns: int, items: Iterator[Item], height_fraction: float) -> None:
        """Add a band of as many `items` as fit in `height_fraction` of the remaining height."""
        max_height = height_fraction * (self.size[1] - self._margin - self._top) - 2 * self.body_px
        band_items: list[Item] = []
        chunks: list[_LayoutChunk] = []
        while sum(chunk.height for chunk in chunks) < max_height * columns:
            band_items.append(next(items))
            chunks += self._split_item(
                len(band_items) - 1, band_items[-1][0], band_items[-1][1], self._get_column_width(columns)
            )
        while any(sum(chunk.height for chunk in column) > max_height for column in _balance_columns(chunks, columns)):
            band_items.pop()
            chunks = [chunk for chunk in chunks if chunk.item_index < len(band_items)]
        self.add_band(columns, band_items)

    def add_watermark(self, text: str) -> None:
        """Draw `text` in the bottom margin without adding it to the truth."""
        center = (self.size[0] // 2, self.size[1] - self._margin * 2 // 3)
        self._draw.text(center, text, 200, load_font("Sans", False, self.body_px), anchor="mm")

    def to_page_json(self, name: str, source: str) -> dict[str, Any]:
        size = {"image_width": self.size[0], "image_height": self.size[1]}
        return {"page_id": name, "source": source, **size, "annotations": self.annotations}

    def _get_column_width(self, columns: int) -> int:
        return (self.size[0] - 2 * self._margin + self._gutter) // columns - self._gutter

    def _get_style_metrics(self, style: TextStyle) -> tuple[ImageFont.FreeTypeFont, int, int]:
        """Return the font, the line pitch and the frame's padding."""
        px = round(style.scale * self.body_px)
        inset = {"": 0, "ellipse": 2 * px}.get(style.frame, px * 2 // 3)
        return load_font(self.family, style.bold, px), round(px * LEADING), inset

    def _split_item(self, index: int, label: str, text: str, width: int) -> list[_LayoutChunk]:
        face, pitch, inset = self._get_style_metrics(STYLES[label])
        indent = self.body_px if label == "Text" else 0
        lines = wrap_text(text, face, width - 2 * inset, not STYLES[label].centered, indent)
        if label == "Text":
            boundaries = [0, *range(2, len(lines) - 1), len(lines)]  # no widows or orphans
            return [
                _LayoutChunk(
                    index, label, lines[a:b], (b - a) * pitch, indent=0 if a else indent, ends_item=b == len(lines)
                )
                for a, b in pairwise(boundaries)
            ]
        grid = round(self.body_px * LEADING)
        content = width * 2 // 3 if label == "Photo" else len(lines) * pitch + 2 * inset
        height = math.ceil(content / grid + 0.3) * grid
        return [
            _LayoutChunk(index, label, lines, height, top_padding=0 if label == "Caption" else (height - content) // 2)
        ]

    def _draw_item(self, chunks: list[_LayoutChunk], x: int, y: int, width: int) -> int:
        """Draw one item's `chunks` in a column as one box, and return the y coordinate of the next item."""
        label, style = chunks[0].label, STYLES[chunks[0].label]
        lines = [line for chunk in chunks for line in chunk.lines]
        end, y = y + sum(chunk.height for chunk in chunks), y + chunks[0].top_padding
        if label == "Photo":
            box = (x, y, x + width, y + width * 2 // 3)
            self.ink.paste(Image.fromarray(generate_landscape((width, box[3] - y), self.rng)), box)
        else:
            face, pitch, inset = self._get_style_metrics(style)
            first_word = len(self.words)
            for index, line in enumerate(lines):
                justified = not style.centered and not (index == len(lines) - 1 and chunks[-1].ends_item)
                indent = 0 if index else chunks[0].indent
                origin = (x + inset + indent, y + inset + index * pitch)
                self._draw_line(line, face, origin, width - 2 * inset - indent, style, justified)
            corners = np.array([word.box for word in self.words[first_word:]])
            pad = inset or self.body_px // 8
            box = (*(corners[:, :2].min(0) - pad).tolist(), *(corners[:, 2:].max(0) + pad).tolist())
            if style.frame:
                rounding = {"radius": inset} if style.frame == "rounded_rectangle" else {}
                getattr(self._draw, style.frame)(box, outline=255, width=max(1, self.body_px // 9), **rounding)
        text = "\n".join(" ".join(line) for line in lines)
        self.annotations.append(
            {"id": f"b{len(self.annotations) + 1}", "label": label, "bbox": list(box), "transcription": text}
        )
        return end

    def _draw_line(
        self, line: list[str], face: ImageFont.FreeTypeFont, origin: Size, width: int, style: TextStyle, justified: bool
    ) -> None:
        space = _measure_text(face, " ")
        slack = width - sum(_measure_text(face, word) for word in line) - space * (len(line) - 1)
        if justified and len(line) > 1:
            space = min(space + slack / (len(line) - 1), 5 * space)
        x = origin[0] + (slack / 2 if style.centered else 0)
        self._row_count += 1
        for word in line:
            ink, left, top = _render_word(face, word)
            left, top = round(x) + left, origin[1] + top
            self.ink.paste(255, (left, top), ink)
            self.words.append(TypesetWord((left, top, left + ink.width, top + ink.height), self._row_count, word))
            x += _measure_text(face, word) + space


def _balance_columns(chunks: list[_LayoutChunk], columns: int) -> list[list[_LayoutChunk]]:
    """Split `chunks` into columns of similar height, never after a heading or between a photo and its caption."""
    ends = list(accumulate(chunk.height for chunk in chunks))
    breaks = [index + 1 for index, chunk in enumerate(chunks) if chunk.label in ("Text", "Caption", "Notice")]
    boundaries = [
        min(breaks, key=lambda boundary: abs(ends[boundary - 1] - ends[-1] * n / columns)) for n in range(1, columns)
    ]
    return [chunks[start:stop] for start, stop in pairwise([0, *boundaries, len(chunks)])]
