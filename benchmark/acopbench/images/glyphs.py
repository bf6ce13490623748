"""Font loading and cached glyph rasterization."""

import io
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from acopbench.model.problems import create_validation_error
from acopbench.model.rows import INVISIBLE
from acopbench.system.files import compute_digest

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

DEFAULT_FONT = "DejaVuSansMono-Bold.ttf"
_SUBSTITUTIONS = {
    "\u2024": ".",
    "\u058f": "Դ",
    "\u2e17": "-",
    **{chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB13, 0xFB18)},
    **dict.fromkeys(INVISIBLE, ""),
}
_SUBSTITUTED_CHARACTER = re.compile(f"[{''.join(_SUBSTITUTIONS)}]")
UNASSIGNED_CHARACTER = "\U0010fffd"


@dataclass(frozen=True, slots=True)
class Glyph:
    """A character's ink, and its offset from the pen, which is at the top left of the line."""

    ink: NDArray[np.bool_]
    left: int
    top: int


class Font:
    """Create instances with `load_font`, so that the glyph caches are shared."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.digest = compute_digest(data)
        self._data = data
        self.get_face = lru_cache(64)(self._load_face)
        self.get_glyph = lru_cache(8192)(self._create_glyph)
        self.get_advance = lru_cache(8192)(self._measure_advance)
        self.has_glyph = cache(self._has_glyph)

    def _load_face(self, font_px: int) -> FreeTypeFont:
        from PIL import ImageFont

        # The basic layout is in every Pillow build, so it gives the same pixels everywhere.
        return ImageFont.truetype(io.BytesIO(self._data), font_px, layout_engine=ImageFont.Layout.BASIC)

    def _measure_advance(self, char: str, font_px: int) -> float:
        return self.get_face(font_px).getlength(char)

    def _has_glyph(self, char: str) -> bool:
        """A font draws its .notdef glyph for a missing character, so `char` is compared with an unassigned one."""
        return char.isspace() or not np.array_equal(
            self._rasterize_character(char, 32)[0], self._rasterize_character(UNASSIGNED_CHARACTER, 32)[0]
        )

    def _create_glyph(self, char: str, font_px: int) -> Glyph:
        if char.isspace():
            return Glyph(np.zeros((0, 0), bool), 0, 0)
        coverage, left, top = self._rasterize_character(char, font_px)
        if coverage.any() or self.has_glyph(char):
            return Glyph(coverage >= 128, left, top)
        # Some fonts draw nothing for a character that they lack.
        box = np.ones((max(1, font_px * 3 // 4), max(1, font_px // 2)), bool)
        border_px = max(1, font_px // 16)
        box[border_px:-border_px, border_px:-border_px] = False
        return Glyph(box, 0, font_px // 5)

    def _rasterize_character(self, char: str, font_px: int) -> tuple[NDArray[np.uint8], int, int]:
        mask, (left, top) = self.get_face(font_px).getmask2(char, mode="L")
        width, height = mask.size
        return np.frombuffer(bytes(mask), np.uint8).reshape(height, width), left, top


def load_font(path: Path | None = None) -> Font:
    """Loads the font at `path`, or by default matplotlib's copy of DejaVu Sans Mono Bold."""
    if path is None:
        return _load_default_font()
    try:
        return _parse_font(path.stem, path.read_bytes())
    except OSError as error:
        reason = error.strerror or error
        raise create_validation_error(
            "unreadable-font", f"the font cannot be read ({reason}). Specify a TTF or OTF file.", str(path)
        ) from None


@cache
def _load_default_font() -> Font:
    spec = find_spec("matplotlib")  # importing it would take longer than scoring a page
    assert spec and spec.origin
    return load_font(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / DEFAULT_FONT)


@lru_cache(4)
def _parse_font(name: str, data: bytes) -> Font:
    font = Font(name, data)
    font.get_face(32)
    return font


def substitute_characters(text: str) -> str:
    """Replaces characters that the default font lacks with visually similar ones, and removes invisible ones."""
    return _SUBSTITUTED_CHARACTER.sub(lambda match: _SUBSTITUTIONS[match[0]], text)
