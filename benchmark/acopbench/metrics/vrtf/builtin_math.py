"""Formula rendering without TeX: mathra lays out a formula in its bundled font, and resvg rasterizes it."""

import math
import re

import cv2
import mathra
import numpy as np
import resvg_py

from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.metrics.vrtf.formula import TOKEN
from acopbench.metrics.vrtf.raw_binarization import threshold_otsu
from acopbench.model.page import Size

_EM = 1000  # in the units of mathra's SVG
_EM_INCHES = 10 / 72.27
_BORDER = _EM / 5
_WIDTH_SCALE = 1.06  # the width of TeX's Computer Modern relative to mathra's STIX Two
_STROKE_REDUCTION = 16  # Computer Modern's strokes are thinner by about this many SVG units

# Substitutes for the commands that mathra does not support.
_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega")
_SUBSTITUTIONS = {
    **{rf"\var{name}": rf"\mathit{{\{name}}}" for name in _CAPITALS},
    **dict.fromkeys((r"\injlim", r"\projlim", r"\varinjlim", r"\varprojlim", r"\varliminf", r"\varlimsup"), r"\lim "),
    **dict.fromkeys((r"\hfil", r"\nobreak", r"\vcenter", r"\em", r"\sl", r"\textcircled"), " "),
    **dict.fromkeys((r"\boldmath", r"\unboldmath", r"\newline", r"\/", r"\-"), " "),
    **dict.fromkeys((r"\space", "\\\n", "\\\t"), r"\ "),
    **{r"\bold": r"\mathbf ", r"\frak": r"\mathfrak ", r"\makebox": r"\mbox ", r"\And": r"\;\&\;"},
    **{r"\cdotp": r"\cdot ", r"\ldotp": ".", r"\intop": r"\int ", r"\ointop": r"\oint ", r"\vline": "|"},
    **{r"\nobreakspace": "~", r"\lgroup": "(", r"\rgroup": ")", r"\backepsilon": r"\ni "},
}
_BRACED_DELIMITER = re.compile(r"(\\[bB]igg?[lrm]?)\s*\{\s*(\\[a-zA-Z]+|\\.|[^\s{}\\])\s*\}")
_VIEW_BOX = re.compile(r'viewBox="([^"]+)"')


def draw_formula(formula: str, size: Size, dpi: int) -> Drawing | None:
    """`formula` must come from `sanitize_formula`. Returns None if it cannot be typeset."""
    try:
        svg = mathra.tex_to_svg(_convert_for_mathra(formula), strict=True)
    except ValueError:
        return None
    view_box = _VIEW_BOX.search(svg)
    assert view_box
    left, top, width, height = map(float, view_box[1].split())
    scale = dpi * _EM_INCHES / _EM
    full_size = ((width * _WIDTH_SCALE + 2 * _BORDER) * scale, (height + 2 * _BORDER) * scale)
    if not all(0 < side < math.inf for side in full_size):
        return None
    width_px, height_px = (min(math.ceil(side), max_side) for side, max_side in zip(full_size, size, strict=True))
    # The glyph outlines are between the accessibility metadata and a layer of invisible text.
    outlines = svg.partition("</metadata>")[2].removesuffix("</svg>")
    outlines = outlines.replace('stroke="none"', f'stroke="white" stroke-width="{_STROKE_REDUCTION}"')
    transform = f"scale({scale}) translate({_BORDER} {_BORDER}) scale({_WIDTH_SCALE} 1) translate({-left} {-top})"
    png = resvg_py.svg_to_bytes(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width_px}" height="{height_px}">'
        f'<g transform="{transform}">{outlines}</g></svg>',
        background="white",
        skip_system_fonts=True,
    )
    gray = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)
    return Drawing(threshold_otsu(gray) > 0, clipped=full_size[0] > size[0] or full_size[1] > size[1])


def _convert_for_mathra(formula: str) -> str:
    """Rewrites `formula` so that mathra typesets it as TeX would. Raises ValueError if TeX would reject it."""
    tokens = [match[0] for match in TOKEN.finditer(formula)]
    if not any(token.startswith((r"\begin", r"\substack")) for token in tokens):
        if "&" in tokens:
            raise ValueError("column separator & outside an array environment")
        tokens = [" " if token == "\\\\" else token for token in tokens]
    formula = "".join(_SUBSTITUTIONS.get(token, token) for token in tokens)
    # The braces keep mathra from parsing a formula that starts with `<math` as MathML.
    return "{" + _BRACED_DELIMITER.sub(r"\1 \2 ", formula) + "}"
