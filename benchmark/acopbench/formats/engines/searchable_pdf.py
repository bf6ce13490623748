"""The text layer of a PDF, as OCRmyPDF, Tesseract, ABBYY and scanners write it."""

import cmath
import ctypes
import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from acopbench.formats.content import Content, Format
from acopbench.formats.parsed import (
    PageBuilder,
    ParsedPage,
    ParseErrorCollector,
    check_character_count,
    check_page_count,
    parse_size,
)
from acopbench.images.pdfium_lock import PDFIUM_LOCK
from acopbench.model import limits
from acopbench.model.geometry import rotate_clockwise
from acopbench.model.page import Rect, compute_enclosing_rect
from acopbench.model.problems import create_validation_error

_MAX_CHARACTERS = 5 * limits.PAGE_CHARACTERS
_BASELINE_TOLERANCE = 0.5
"""As a fraction of the character height."""


@dataclass(slots=True)
class _PdfWord:
    rank: int
    """The index of its text object in the page's drawing order."""
    start: complex
    """Where its baseline begins, as x + iy."""
    direction: complex
    letters: list[str]
    rects: list[Rect]

    @property
    def text(self) -> str:
        """A character outside the Basic Multilingual Plane may come as two surrogates."""
        return "".join(self.letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def height(self) -> float:
        x1, y1, x2, y2 = self.rects[0]
        return abs(self.direction.real) * (y2 - y1) + abs(self.direction.imag) * (x2 - x1)


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    import pypdfium2

    pages, character_count = [], 0
    try:
        with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content.data)) as pdf:
            check_page_count(len(pdf))
            for index in range(len(pdf)):
                with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
                    check_character_count(text.count_chars())
                    if (character_count := character_count + text.count_chars()) > _MAX_CHARACTERS:
                        message = f"the PDF has more than the limit of {_MAX_CHARACTERS:,} characters. Split it."
                        raise create_validation_error("too-many-characters", message)
                    pages.append(_parse_page(page, text))
    except pypdfium2.PdfiumError as error:
        raise create_validation_error("bad-structure", f"the PDF cannot be opened. {error} Export it again.") from None
    if not any(page.words.texts for page in pages):
        message = "the PDF has no text layer, so it is scored as empty. Check that it is the engine's output."
        errors.add_error("empty-file", message, severity="warning")
    return pages


def _parse_page(page: Any, text: Any) -> ParsedPage:
    """Character coordinates have a bottom-left origin, and precede the page's cropping and rotation."""
    left, bottom, right, top = page.get_bbox()
    builder = PageBuilder()
    for row, line in enumerate(_group_lines(_extract_words(page, text))):
        for word in line:
            x1, y1, x2, y2 = compute_enclosing_rect(word.rects)
            builder.add_word(
                (x1 - left, top - y2, x2 - left, top - y1), str(row), word.text, f"word {len(builder.texts) + 1}"
            )
    parsed = builder.build_page(size=parse_size(*page.get_size()), unit="point")
    parsed.words.rects[:] = rotate_clockwise(parsed.words.rects, page.get_rotation(), (right - left, top - bottom))
    return parsed


def _extract_words(page: Any, text: Any) -> list[_PdfWord]:
    """In the order in which the PDF draws them. PDFium's own order and line breaks mix close or slanted lines."""
    from pypdfium2 import raw

    draw_order = {_get_address(part.raw): rank for rank, part in enumerate(page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))}
    words: list[_PdfWord] = []
    last = None
    count, text, box = text.count_chars(), text.raw, raw.FS_RECTF()  # pypdfium2's helpers are slow for every letter
    for index in range(count):
        # PDFium replaces a hyphen at a line's end with a flag.
        letter = "-" if raw.FPDFText_IsHyphen(text, index) == 1 else chr(raw.FPDFText_GetUnicode(text, index) or 0xFFFD)
        if letter.isspace():
            last = None
            continue
        rank = draw_order.get(_get_address(raw.FPDFText_GetTextObject(text, index)), len(draw_order))
        if not raw.FPDFText_GetLooseCharBox(text, index, box):
            raise ValueError("a character has no box")
        rect = box.left, box.bottom, box.right, box.top
        if not last or rank != last.rank:
            word = _PdfWord(rank, *_get_baseline(text, index), [letter], [rect])
            if not last or not _continues_baseline(last, word):  # else it is one word, drawn in pieces
                words.append(last := word)
                continue
        last.rank = rank
        last.letters.append(letter)
        last.rects.append(rect)
    return sorted(words, key=lambda word: word.rank)


def _get_baseline(text: Any, index: int) -> tuple[complex, complex]:
    """A character's origin, and the direction in which its text runs."""
    from pypdfium2 import raw

    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetMatrix(text, index, matrix)
    return complex(x.value, y.value), cmath.rect(1, math.atan2(matrix.b, matrix.a))


def _group_lines(words: list[_PdfWord]) -> list[list[_PdfWord]]:
    lines: list[list[_PdfWord]] = []
    for word in words:
        if not lines or not _continues_baseline(lines[-1][-1], word):
            lines.append([])
        lines[-1].append(word)
    return lines


def _continues_baseline(word: _PdfWord, following: _PdfWord) -> bool:
    """Whether the following word starts further along the same baseline."""
    step = (following.start - word.start) / word.direction
    return step.real >= 0 and abs(step.imag) <= _BASELINE_TOLERANCE * min(word.height, following.height)


def _get_address(pointer: Any) -> bytes:
    return bytes(pointer)


FORMAT = Format("pdf", "a PDF with a text layer", lambda content: content.data.startswith(b"%PDF-"), _read_pages)
