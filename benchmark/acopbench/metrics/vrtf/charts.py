"""Rendering of line charts from extracted data, in the style of the VRTF paper."""

import threading
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure
from numpy.typing import NDArray

from acopbench.model.json_types import JsonObject
from acopbench.model.page import GrayImage, Size

MAX_ITEM_COUNT = 200
"""Applies separately to series, annotations, the ticks of an axis, and points joined by straight lines."""
MAX_LABEL_LENGTH = 200
_DPI = 150
_CURVE_POINT_COUNT = 200
_LINE_STYLES = {"dashed": "--", "dotted": ":"}
_MATPLOTLIB_LOCK = threading.Lock()  # matplotlib's rcParams are global


def draw_chart(data: JsonObject, size: Size) -> GrayImage | None:
    """Returns a grayscale image in which lines of any color are dark, or None if the JSON `data` is invalid."""
    with _MATPLOTLIB_LOCK, matplotlib.style.context("default"):
        # Add half a pixel, so that rounding cannot reduce the size.
        figure = Figure(((size[0] + 0.5) / _DPI, (size[1] + 0.5) / _DPI), dpi=_DPI)
        canvas = FigureCanvasAgg(figure)
        try:
            if not data.get("series"):
                return None
            _plot_chart(figure.add_subplot(), data, size)
            figure.tight_layout(pad=0.3)
            canvas.draw()
        except ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError:
            return None  # `data` is not validated, so malformed values raise these
        return np.asarray(np.asarray(canvas.buffer_rgba())[..., :3].min(axis=2), np.uint8)


def _plot_chart(axes: Axes, data: JsonObject, size: Size) -> None:
    line_pt = min(max(size[0] / 300, 2.5), 5)
    font_pt = min(max(size[1] / 40, 6), 12)
    for series in _get_items(data, "series"):
        points = np.array([point[:2] for point in series.get("points") or ()], float)
        if len(points) > 1:
            style = _LINE_STYLES.get(series.get("style"), "-")
            axes.plot(*_interpolate_curve(points), linestyle=style, color=_get_color(series), linewidth=line_pt)
    for name in "xy":
        axis = data.get(f"{name}_axis") or {}
        if axis.get("scale") == "log":
            axes.set(**{f"{name}scale": "log"})
        if axis.get("min") is not None and axis.get("max") is not None:
            axes.set(**{f"{name}lim": (float(axis["min"]), float(axis["max"]))})
        if ticks := _get_items(data, f"{name}_ticks"):
            axes.set(**{f"{name}ticks": [float(tick) for tick in ticks]})
        if axis.get("label"):
            label = f"{axis['label']} [{axis['unit']}]" if axis.get("unit") else axis["label"]
            (axes.xaxis if name == "x" else axes.yaxis).set_label_text(_truncate_label(label), fontsize=font_pt)
    if data.get("grid"):
        axes.minorticks_on()
        axes.grid(which="major", color="black", linewidth=line_pt * 0.4, alpha=0.8)
        axes.grid(which="minor", color="gray", linewidth=line_pt * 0.25, alpha=0.6)
    axes.spines[:].set_linewidth(line_pt * 0.6)
    axes.tick_params(labelsize=max(6, font_pt - 1))
    for annotation in _get_items(data, "annotations"):
        if annotation.get("x") is not None and annotation.get("y") is not None:
            position = float(annotation["x"]), float(annotation["y"])
            axes.annotate(
                _truncate_label(annotation.get("text", "")),
                position,
                fontsize=max(5, font_pt - 2),
                color=_get_color(annotation),
            )
    if data.get("title"):
        axes.set_title(_truncate_label(data["title"]), fontsize=font_pt)


def _get_items(data: JsonObject, key: str) -> list[Any]:
    items = list(data.get(key) or ())
    if len(items) > MAX_ITEM_COUNT:
        raise ValueError(f"{key} must have at most {MAX_ITEM_COUNT} items, got {len(items)}")
    return items


def _truncate_label(value: Any) -> str:
    return str(value)[:MAX_LABEL_LENGTH]


def _get_color(item: JsonObject) -> Any:
    return item["color"] if is_color_like(item.get("color")) else "black"


def _interpolate_curve(points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the monotone cubic (PCHIP) through `points`, or `points` if there are under four distinct x values."""
    sorted_points = points[np.lexsort((points[:, 1], points[:, 0]))]
    xs, first_indexes = np.unique(sorted_points[:, 0], return_index=True)
    if len(xs) < 4 or not np.isfinite(points).all():
        if len(points) > MAX_ITEM_COUNT:
            raise ValueError(f"a polyline must have at most {MAX_ITEM_COUNT} points, got {len(points)}")
        return points[:, 0], points[:, 1]
    ys = sorted_points[first_indexes, 1]
    steps = np.diff(xs)
    slopes = np.diff(ys) / steps
    left_weights, right_weights = steps[:-1] + 2 * steps[1:], 2 * steps[:-1] + steps[1:]
    inner_tangents = np.where(
        slopes[:-1] * slopes[1:] > 0,
        (left_weights + right_weights) / (left_weights / slopes[:-1] + right_weights / slopes[1:]),
        0,
    )
    tangents = np.array(
        [_compute_end_tangent(steps, slopes), *inner_tangents, _compute_end_tangent(steps[::-1], slopes[::-1])]
    )
    x = np.linspace(xs[0], xs[-1], _CURVE_POINT_COUNT)
    segment = np.minimum(np.searchsorted(xs, x, "right") - 1, len(steps) - 1)
    t = (x - xs[segment]) / steps[segment]
    deviation = (1 - t) * (tangents[segment] - slopes[segment]) - t * (tangents[segment + 1] - slopes[segment])
    return x, ys[segment] + steps[segment] * t * (slopes[segment] + (1 - t) * deviation)


def _compute_end_tangent(steps: NDArray[np.float64], slopes: NDArray[np.float64]) -> float:
    """Returns the end slope of a parabola through three points, clamped to keep the curve monotone."""
    tangent = slopes[0] + steps[0] * (slopes[0] - slopes[1]) / (steps[0] + steps[1])
    return float(np.median([0, tangent, 3 * slopes[0]]))
