"""Rendering of image blocks that have chart data or SVG."""

from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.metrics.vrtf.raw_binarization import threshold_otsu
from acopbench.model.page import Size
from acopbench.model.prediction import Block

_MIN_INK_FRACTION, _MAX_INK_FRACTION = 0.02, 0.98


def draw_figure(block: Block, size: Size) -> Drawing | None:
    """Returns None if `block` has neither `graph` nor `svg`, or if they are malformed or exceed a limit."""
    gray = None
    if block.graph is not None:
        from acopbench.metrics.vrtf.charts import draw_chart

        gray = draw_chart(block.graph, size)
    if gray is None and block.svg:
        from acopbench.metrics.vrtf.svg import draw_svg

        gray = draw_svg(block.svg, size)
    if gray is None:
        return None
    ink = threshold_otsu(gray) > 0
    return Drawing(ink if _MIN_INK_FRACTION <= ink.mean() <= _MAX_INK_FRACTION else gray <= 128)
