"""Parses and formats values of --scale, which defines a file's coordinate system if the file does not."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acopbench.model.page import Rects

Pair = tuple[float, float]
"""An (x, y) pair."""

GRIDS = {"unit": 1.0, "1000": 1000.0}
SWAP_PREFIX = "yx"
_FACTORS = re.compile(r"(\d+\.?\d*|\.\d+)(?:x(\d+\.?\d*|\.\d+))?")


@dataclass(frozen=True, slots=True)
class ScaleTransform:
    """Maps file coordinates to pixels: swaps x and y if `swapped`, multiplies by `factors`, adds `shift`."""

    factors: Pair
    swapped: bool = False
    shift: Pair = (0, 0)

    def apply(self, rects: Rects) -> Rects:
        rects = np.asfortranarray(rects[:, [1, 0, 3, 2]] if self.swapped else rects)  # numpy is slow on short rows
        transformed = rects * (self.factors * 2) + self.shift * 2
        return np.hstack(
            [np.minimum(transformed[:, :2], transformed[:, 2:]), np.maximum(transformed[:, :2], transformed[:, 2:])]
        )

    def apply_inverse(self, rects: Rects) -> Rects:
        return ScaleTransform((1, 1), self.swapped).apply(
            (np.asfortranarray(rects) - self.shift * 2) / (self.factors * 2)
        )


def check_scale(text: str) -> None:
    """Raises ValueError unless `text` is a valid value of --scale."""
    resolve_scale(split_swap_prefix(text)[1] or ("pixels" if text else ""), lambda: (1, 1))


def split_swap_prefix(scale: str | None) -> tuple[bool, str | None]:
    """Whether `scale` has the `yx` prefix, and the value without it."""
    first, colon, rest = str(scale).partition(":")
    return (True, rest or None) if first == SWAP_PREFIX and bool(colon) == bool(rest) else (False, scale)


def format_factors(factor_x: float, factor_y: float) -> str:
    """Two factors as a value of --scale."""
    sides = (np.format_float_positional(factor, 4, fractional=False, trim="-") for factor in (factor_x, factor_y))
    return "x".join(dict.fromkeys(sides))


def resolve_scale(scale: str, get_page_size: Callable[[], Pair]) -> tuple[Pair, Pair]:
    """A size in file coordinates and the same size in scan pixels. Only a grid calls `get_page_size`."""
    if scale == "pixels":
        return (1, 1), (1, 1)
    if scale in GRIDS:
        return (GRIDS[scale], GRIDS[scale]), get_page_size()
    if match := _FACTORS.fullmatch(str(scale)):
        factors = float(match[1]), float(match[2] or match[1])
        if all(1e-3 <= factor <= 1e5 for factor in factors):
            return (1, 1), factors
    raise ValueError(
        f"{scale!r} is not a scale. Give pixels, unit (a 0-1 grid), 1000 (a 0-1000 grid), "
        "or the factor that gives the scan's pixels, such as 2 or 2x2.01. "
        "If y comes before x, give yx, or put yx: before the scale."
    )
