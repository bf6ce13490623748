"""The `diagnostics` of `summary.json`."""

from collections.abc import Iterable

from acopbench.metrics.metric import AnyMetric
from acopbench.model.json_types import JsonObject
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.metrics.reporter import DiagnosticTotals
from acopbench.results.page_table import PageTable
from acopbench.text.number_formatting import compute_error_rate

MAX_LISTED_CONFUSIONS = 30


def summarize_diagnostics(pages: PageTable, metric: AnyMetric, diagnostics: DiagnosticTotals) -> JsonObject:
    counters, tables = diagnostics.counters, diagnostics.characters.get_tables()
    totals = counters["totals"]
    by_label = ((label, counters["label_edits"][label], chars) for label, chars in counters["label_chars"].items())
    sources = pages.aggregate(metric, UNFILTERED, group_by=lambda page: page.source or page.page_name)
    by_source = ((str(source), total.numerator, total.denominator) for source, total in sources.items())
    return {
        "wer": compute_error_rate(totals["word_edits"], totals["words"]),
        "cer_unfolded": compute_error_rate(totals["unfolded_edits"], totals["unfolded_chars"]),
        "error_split": dict(counters["error_split"]),
        "cer_by_label": _sort_worst_first("label", by_label),
        "cer_by_source": _sort_worst_first("source", by_source),
        "confusions": [
            {key: confusion[key] for key in ("truth", "prediction", "count")}
            for confusion in tables[UNFILTERED]["confusions"][:MAX_LISTED_CONFUSIONS]
        ],
        "edit_classes": {variant: table["edit_classes"] for variant, table in tables.items()},
        "stray_characters": totals["stray_characters"],
    }


def _sort_worst_first(key: str, groups: Iterable[tuple[str, int, int]]) -> list[JsonObject]:
    """Each of `groups` is a name, an edit count and a character count. `key` is the field for the name."""
    records: list[JsonObject] = [
        {key: name, "cer": compute_error_rate(edits, chars), "edits": edits, "chars": chars}
        for name, edits, chars in groups
        if chars
    ]
    return sorted(records, key=lambda record: (-record["cer"], record[key]))
