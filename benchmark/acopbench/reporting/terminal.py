"""A result as text for the terminal."""

from collections.abc import Iterable, Sequence

from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import escape_control_characters
from acopbench.model.result_files import PAGE_TABLE
from acopbench.model.variants import UNFILTERED
from acopbench.reporting import statistics_text
from acopbench.reporting.metrics.registry import create_reporters, format_score
from acopbench.reporting.metrics.reporter import MetricReporter
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result, get_scores
from acopbench.text.number_formatting import MISSING_VALUE, format_columns, format_percent

_MAX_LISTED_PAGES = 20
_SMALL_VARIANT_SHARE = 0.1
"""A variant that keeps less than this share of the text shows its size, since its rate can be far over 100%."""


def format_result(result: Result, summary: JsonObject) -> str:
    """`summary` is the content of the result's `summary.json`."""
    paragraphs = [[f"{result.dataset_name}: {_describe_pages(summary)}", *filter(None, [summary["not_scored"]])]]
    reporters, unit_count = create_reporters(result.metrics), result.count_run_units()
    for reporter in reporters:
        paragraphs += [
            _format_scores(result, summary, reporter, unit_count),
            *reporter.get_terminal_paragraphs(summary),
        ]
    if (confidence := summary["mean_confidence"]) is not None:
        paragraphs.append([f"The engine's mean confidence: {format_percent(confidence, 1)}"])
    if result.pages.mode is EvaluationMode.DELIVERY:
        paragraphs += [_format_batches(summary["batches"], reporters), _format_flagged_pages(result.pages)]
    intervals = statistics_text.describe_intervals(result.pages.sampling_method, unit_count)
    return join_paragraphs([*paragraphs, [intervals, f"Signature: {result.signature}"]])


def join_paragraphs(paragraphs: Iterable[list[str]]) -> str:
    return escape_control_characters("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def _describe_pages(summary: JsonObject) -> str:
    notes = [f"{summary['page_count']} page{'s' * (summary['page_count'] != 1)} scored"]
    for key, description in (
        ("missing_pages", "with no prediction"),
        ("regrouped_pages", "with cut rows joined"),
        ("unreadable_predictions", "with an unreadable prediction"),
        ("unreadable_pages", "unreadable"),
    ):
        if page_names := summary.get(key):
            notes.append(f"{len(page_names)} {description}")
    return ", ".join(notes) + (" (partial result)" if summary["partial"] else "")


def _format_batches(batches: Sequence[JsonObject], reporters: Sequence[MetricReporter]) -> list[str]:
    rows = [["Batch", "pages", "to check", *(reporter.metric.title for reporter in reporters)]]
    for batch in batches:
        values = (reporter.format_value(batch[reporter.metric.name]) for reporter in reporters)
        rows.append([batch["source"] or ".", str(batch["page_count"]), str(batch["flagged_page_count"]), *values])
    return format_columns(rows) if batches else []


def _format_flagged_pages(pages: PageTable) -> list[str]:
    flagged = [f"  {page.page_name}  {'; '.join(page.review_reasons)}" for page in pages if page.review_reasons]
    lines = [f"Pages to check: {len(flagged)} of {len(pages)}. {PAGE_TABLE} has every page's figures."]
    omitted_count = len(flagged) - _MAX_LISTED_PAGES
    return lines + flagged[:_MAX_LISTED_PAGES] + [f"  and {omitted_count} more"] * (omitted_count > 0)


def _format_scores(result: Result, summary: JsonObject, reporter: MetricReporter, run_unit_count: int) -> list[str]:
    """One row per variant. A row states its unit count if that differs from `run_unit_count`."""
    metric = reporter.metric
    is_error_rate = metric.aggregation.is_error_rate
    rows = [[metric.title, "corpus" if is_error_rate else "mean", "95% interval"]]
    rows[0] += reporter.get_terminal_columns(summary, UNFILTERED)
    sizes = {variant: result.pages.compute_total(metric, variant).denominator for variant in result.scores[metric.name]}
    for variant, size in sizes.items():
        (score,) = get_scores([result], metric, variant)
        title = result.variants[variant].title if is_error_rate else "All pages"
        if 0 < size < _SMALL_VARIANT_SHARE * sizes[UNFILTERED]:
            title += f" ({size:,} of {sizes[UNFILTERED]:,} characters)"
        interval = " to ".join(map(reporter.format_value, score.interval)) if score.interval else MISSING_VALUE
        columns = list(reporter.get_terminal_columns(summary, variant).values())
        if score.has_too_little_text:
            interval, columns = "", [""] * len(columns)
        elif (unit_count := result.count_scored_units(metric, variant)) != run_unit_count:
            interval += f" ({statistics_text.format_unit_count(result.pages.sampling_method, unit_count)})"
        rows.append([title, format_score(score, metric), interval, *columns])
    return format_columns(rows)
