"""Markdown result tables. Each row is flushed, so that a long run shows partial results."""

import os
import platform
import re
from pathlib import Path

import psutil

from speed.stopwatch import CommandTiming

TIMING_COLUMNS = ("seconds", "pages a second", "peak MB", "cores used")


def print_header(title: str, note: str, *columns: str) -> None:
    print(f"\n## {title}\n\n{note}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def format_timing_cells(timing: CommandTiming, page_count: int | None) -> list[str]:
    rate = f"{page_count / timing.seconds:.2f}" if page_count else ""
    return [f"{timing.seconds:.2f}", rate, f"{timing.peak_bytes / 1e6:,.0f}", f"{timing.cores:.1f}"]


def describe_hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}. "
        f"Load before the run: {os.getloadavg()[0]:.1f}."
    )
