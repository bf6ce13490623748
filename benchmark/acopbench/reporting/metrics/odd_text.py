"""The presentation of the odd text rate."""

from acopbench.metrics.odd_text.metric import OddText
from acopbench.model.json_types import JsonObject
from acopbench.reporting.metrics.reporter import DiagnosticTotals, MetricReporter
from acopbench.results.page_table import PageTable


class OddTextReporter(MetricReporter):
    metric: OddText
    winner_verdict = "has significantly less odd text"
    uses_percent = True

    def summarize_run(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        return {"sample_odd_text_rate": self.metric.sample_rate}

    def get_terminal_columns(self, summary: JsonObject, variant: str) -> dict[str, str]:
        return {"the sample's own": self.format_value(summary["sample_odd_text_rate"])}
