"""Rendering of equation blocks at body size, from the top left corner of their boxes."""

from collections.abc import Sequence
from typing import Literal, get_args

from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.metrics.vrtf.formula import sanitize_formula
from acopbench.model.page import Size
from acopbench.model.problems import create_validation_error

EquationRendererName = Literal["builtin", "pdflatex"]

# These three values come from the paper, and its scores depend on them.
MAX_BOX_HEIGHT_PX = 500
_MIN_DPI, _MAX_DPI = 150, 600
_DPI_PER_BODY_PX = 7.2  # for a 10 pt font


def check_renderer(renderer: str) -> None:
    """Raises a validation error if `renderer` is unknown or not installed."""
    if renderer not in get_args(EquationRendererName):
        raise create_validation_error(
            "unknown-renderer", f"the equation renderer must be builtin or pdflatex, got {renderer!r}."
        )
    if renderer == "pdflatex":
        from acopbench.metrics.vrtf import pdflatex

        pdflatex.check_installation()


def draw_equations(
    jobs: Sequence[tuple[str, Size]], body_px: int, renderer: EquationRendererName, reduction: int = 1
) -> list[Drawing | None]:
    """Returns a drawing for each `(formula, box_size)` in `jobs`, or None if that formula cannot be typeset."""
    dpi = min(max(round(body_px * _DPI_PER_BODY_PX), _MIN_DPI), _MAX_DPI)
    valid_jobs = {
        index: (formula, size)
        for index, (source, size) in enumerate(jobs)
        if 0 < size[1] <= MAX_BOX_HEIGHT_PX * reduction and size[0] > 0 and (formula := sanitize_formula(source))
    }
    if not valid_jobs:
        return [None] * len(jobs)
    if renderer == "pdflatex":
        from acopbench.metrics.vrtf import pdflatex

        drawings = pdflatex.draw_formulas(list(valid_jobs.values()), dpi)
    else:
        from acopbench.metrics.vrtf import builtin_math

        drawings = [builtin_math.draw_formula(formula, size, dpi) for formula, size in valid_jobs.values()]
    drawings_by_index = dict(zip(valid_jobs, drawings, strict=True))
    return [drawings_by_index.get(index) for index in range(len(jobs))]
