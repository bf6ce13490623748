"""What a run records about its input, beside the page results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class RunWarning:
    """One item of `run_warnings` in `summary.json`."""

    kind: str
    description: str
    """A phrase that follows a page count, as in "2 pages with an empty answer"."""
    pages: list[str]


@dataclass(frozen=True)
class RunInfo:
    dataset: Mapping[str, str]
    """Its `name` and, in a benchmark, its `revision` and `split`."""
    format_counts: Mapping[str, int]
    """The number of predictions in each format."""
    missing_pages: Sequence[str]
    unreadable_predictions: Sequence[str]
    unreadable_scans: Mapping[str, str | None]
    """The source of each page that was skipped, by page name."""
    warnings: Sequence[RunWarning]
    filters: Sequence[str]
    skipped_metrics_notice: str | None
    is_partial: bool
