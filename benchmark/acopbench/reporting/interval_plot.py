"""Plots a ranking table's scores and confidence intervals, for publication."""

import io
import textwrap
from pathlib import Path

from acopbench.model.problems import create_validation_error
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.reporting.statistics_text import format_unit_count
from acopbench.reporting.table import format_heading, format_rank_range, format_system_name, get_sampling
from acopbench.results.ranking_table import RankingTable
from acopbench.system.files import write_atomically
from acopbench.text.number_formatting import TOO_LITTLE_TEXT

PLOT_SUFFIXES = (".pdf", ".svg", ".png")
_MAX_NAME_WIDTH = 40
_PLOT_COLOR = "#1f4e79"
_STYLE = {
    "text.parse_math": False,  # a system name may contain dollar signs
    "font.size": 9,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
}


def write_plot(table: RankingTable, path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise create_validation_error(
            "bad-option",
            f"the plot's file name must end in one of {', '.join(PLOT_SUFFIXES)}, got {path.suffix!r}.",
            str(path),
        )
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    entries, y_positions = table.rows, range(len(table.rows))
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.5, 0.32 * len(entries) + 0.2))
        axes = figure.add_axes((0, 0, 1, 1))
        for y, entry in enumerate(entries):
            if entry.score.interval:
                axes.plot(entry.score.interval, [y, y], "|-", color=_PLOT_COLOR, linewidth=1.2, clip_on=False)
            if entry.score.value is not None:
                axes.plot(entry.score.value, y, "o", color=_PLOT_COLOR, markersize=4.5, clip_on=False)
            if entry.score.has_too_little_text:
                axes.text(0.5, y, TOO_LITTLE_TEXT, transform=axes.get_yaxis_transform(), ha="center", va="center")
        names = [
            textwrap.fill(format_system_name(entry), _MAX_NAME_WIDTH, max_lines=2, placeholder="…") for entry in entries
        ]
        axes.set_yticks(y_positions, names)
        label = format_heading(table)
        if any(entry.score.interval for entry in entries):
            label += f", with 95% intervals from {format_unit_count(*get_sampling(table))}"
        axes.set(xlim=(0, None), ylim=(len(entries) - 0.4, -0.6), xlabel=label)
        if entries[0].score.value is None:
            axes.set_xticks([])
        if create_reporter(table.metric).uses_percent:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(axis="y", length=0, pad=7)
        for y, text in [(-1, "Rank range"), *enumerate(map(format_rank_range, entries))]:
            axes.text(1.03, y, text, transform=axes.get_yaxis_transform(), va="center")
        buffer = io.BytesIO()
        figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=200, bbox_inches="tight")
    write_atomically(path, buffer.getvalue())
