"""The default presentation of a metric, which a metric with reports of its own extends."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.page_context import PageContext
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Problem
from acopbench.model.variants import UNFILTERED, Variant
from acopbench.reporting.metrics.character_tables import CharacterTotals
from acopbench.reporting.metrics.records import (
    DataTable,
    LeaderboardColumn,
    MetricPageReport,
    PageDiagnostics,
    RegionEdits,
    ReportFields,
)
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.text.number_formatting import MISSING_VALUE, compute_rate_or_none, format_percent


class DiagnosticTotals:
    """The running sum of one metric's `PageDiagnostics`."""

    def __init__(self, variants: Iterable[str]) -> None:
        self.characters = CharacterTotals(variants)
        self.counters: dict[str, Counter[str]] = defaultdict(Counter)

    def add_page(self, diagnostics: PageDiagnostics) -> None:
        self.characters.add_page(diagnostics.characters)
        for name, counts in diagnostics.counters.items():
            self.counters[name].update(counts)


class MetricReporter:
    """A reporter is stateless: the workers and the main process each create their own."""

    overlay_directory: ClassVar[str | None] = None
    """The directory of its images. The name ends in `_overlays`."""
    leaderboard_columns: ClassVar[tuple[LeaderboardColumn, ...]] = ()
    absent_summary_fields: ClassVar[JsonObject] = {}
    """What `summary.json` holds in place of `summarize_run`'s fields if the metric did not run."""
    winner_verdict = "is significantly better"
    """What a comparison says of the system that is significantly ahead."""

    def __init__(self, metric: AnyMetric, is_primary: bool = True) -> None:
        """Only the primary metric's reporter writes the details that two metrics would repeat."""
        self.metric, self.is_primary = metric, is_primary

    @property
    def uses_percent(self) -> bool:
        return self.metric.aggregation.is_error_rate

    def format_value(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return MISSING_VALUE
        return format_percent(value, sign=sign) if self.uses_percent else f"{value:{sign}.4f}"

    def render_page(self, context: PageContext, reference: Any, page: PageResult) -> MetricPageReport:
        """Runs in the worker that scored `page`, and may call `metric.explain_page(context, reference)`."""
        return MetricPageReport()

    def summarize_run(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        """Its fields of `summary.json`, beside the score and the interval."""
        return {}

    def get_report_fields(self, pages: PageTable, diagnostics: DiagnosticTotals) -> dict[str, ReportFields]:
        """By the file name of each of its JSON reports. It is also called with no rows, before the first page."""
        return {}

    def get_view_data(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        """What its script in report.html needs beside the summary."""
        return {}

    def get_warnings(self, pages: PageTable, diagnostics: DiagnosticTotals) -> list[Problem]:
        return []

    def get_page_columns(self, page: PageResult, variants: Iterable[str]) -> dict[str, float | None]:
        """Its cells of `pages.csv`, by column name."""
        metric, statistics = self.metric, page.statistics[self.metric.name]
        cells: dict[str, float | None] = {}
        for variant in variants if metric.aggregation.is_error_rate else [UNFILTERED]:
            numerator, denominator = statistics.get_ratio(variant)
            name = metric.name if variant == UNFILTERED else f"{metric.name}_{variant}"
            cells[name] = compute_rate_or_none(numerator, denominator)
            if variant == UNFILTERED and metric.aggregation.is_error_rate:
                cells |= {f"{name}_edits": numerator, f"{name}_chars": denominator}
        return cells

    def get_terminal_columns(self, summary: JsonObject, variant: str) -> dict[str, str]:
        """More cells for its row of the terminal's table, by heading."""
        return {}

    def get_terminal_paragraphs(self, summary: JsonObject) -> list[list[str]]:
        """The lines to print below that table."""
        return []

    def read_regions(self, directory: Path, variant: Variant) -> Iterator[tuple[str, list[RegionEdits]]] | None:
        """Yields each page's name and regions from the reports in `directory`. None if there is no such report."""
        return None

    def read_table(self, name: str, directory: Path, variant_name: str, variant: Variant) -> DataTable | None:
        """Reads `regions`, `confusions`, `letters` or `edit_classes` from `directory`. None if it has none."""
        return None
