"""The axis of the plot that shows each system's CER with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from acopboard.ranking import Standing

_MAX_TICK_INTERVALS = 5


@dataclass(frozen=True)
class PlotAxis:
    ticks: list[float]
    """Round values, from zero to the end of the axis."""

    def format_position(self, value: float) -> str:
        """Returns the position of `value` as a percentage of the axis length, for SVG and CSS."""
        return f"{100 * value / self.ticks[-1]:.2f}%"


def build_axis(standings: Sequence[Standing]) -> PlotAxis:
    values = [
        value
        for standing in standings
        for value in (standing.primary_score.value or 0, *(standing.primary_score.interval or ()))
    ]
    max_value = max(*values, 0.01)
    power = 10 ** math.floor(math.log10(max_value / _MAX_TICK_INTERVALS))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= max_value / _MAX_TICK_INTERVALS)
    return PlotAxis([round(index * step, 9) for index in range(math.ceil(max_value / step) + 1)])
