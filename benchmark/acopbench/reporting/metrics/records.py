"""The records that a `MetricReporter` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acopbench.metrics.characters import CharacterCounts
from acopbench.model.json_types import JsonObject


@dataclass(slots=True)
class PageDiagnostics:
    """Additive counts that explain a page's errors. They are computed only for reports."""

    characters: list[CharacterCounts]
    counters: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(slots=True)
class MetricPageReport:
    """What one metric adds to the reports for one page."""

    list_items: dict[tuple[str, str], list[object]] = field(default_factory=dict)
    """Items of the JSON reports, by the report's file name and the list's key."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By path in the output directory."""
    view: JsonObject = field(default_factory=dict)
    """Data for the page view of report.html."""
    summary_fields: JsonObject = field(default_factory=dict)
    """More fields for the page's item of `summary.json`."""
    diagnostics: PageDiagnostics | None = None


class ReportFields(NamedTuple):
    """The fields of a JSON report that come before and after its lists."""

    header: JsonObject
    footer: JsonObject


class LeaderboardColumn(NamedTuple):
    """A rate that the leaderboard shows beside a metric's score."""

    key: str
    """Its name in `Statistics.get_secondary_ratios`."""
    title: str
    description: str
    digits: int


class RegionEdits(NamedTuple):
    box_ids: list[str]
    edits: int
    chars: int


class DataTable(NamedTuple):
    """A table for `load_result`."""

    columns: Sequence[str]
    records: Iterable[JsonObject]
