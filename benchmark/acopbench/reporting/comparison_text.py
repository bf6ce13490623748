"""A comparison as text for the terminal."""

from collections.abc import Sequence

from acopbench.metrics.registry import get_all_metrics
from acopbench.model.variants import UNFILTERED, get_variant_title
from acopbench.reporting import statistics_text
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.reporting.metrics.reporter import MetricReporter
from acopbench.reporting.terminal import join_paragraphs
from acopbench.results import stats
from acopbench.results.compare import Comparison, ScoreChange
from acopbench.text.number_formatting import MISSING_VALUE, TOO_LITTLE_TEXT


def format_comparison(comparison: Comparison) -> str:
    verdicts, change_tables, unit_counts = list[str](), list[list[str]](), list[int]()
    for metric in sorted(get_all_metrics(), key=lambda metric: metric is not comparison.primary_metric):
        reporter, metric_comparison = create_reporter(metric), comparison.metrics.get(metric.name)
        is_error_rate = metric.aggregation.is_error_rate
        has_regions = is_error_rate and metric is comparison.primary_metric
        title = (
            f"{metric.title} ({get_variant_title(comparison.variant or UNFILTERED)})" if is_error_rate else metric.title
        )
        if reason := comparison.not_compared.get(metric.name):
            verdicts.append(f"{metric.title} is not compared: {reason}.")
        elif not (metric_comparison or has_regions):
            continue
        elif is_error_rate and comparison.has_too_little_text:
            verdicts.append(f"{title}  {TOO_LITTLE_TEXT}")
        elif not metric_comparison or metric_comparison.test.difference is None:
            verdicts.append(f"{title}  {MISSING_VALUE}  (no text was scored)")
        else:
            value_a, value_b = map(reporter.format_value, (metric_comparison.value_a, metric_comparison.value_b))
            verdicts += [
                f"{title}  A {value_a}  B {value_b}",
                *_format_test(reporter, metric_comparison.test, comparison.method),
            ]
            unit_counts.append(metric_comparison.test.unit_count)
            change_tables.append(
                _format_changes(f"Pages whose {metric.title} moved most", metric_comparison.pages, reporter)
            )
            if has_regions and comparison.regions is None:
                change_tables.append(["Regions are listed when the reports are beside each summary.json."])
            elif has_regions:
                change_tables.append(_format_changes("Regions that moved most", comparison.regions or [], reporter))
    methods = (statistics_text.describe_paired_test(comparison.method, count) for count in dict.fromkeys(unit_counts))
    verdicts += filter(None, methods)
    if comparison.has_too_little_text:
        verdicts.append(statistics_text.TOO_LITTLE_TEXT_NOTICE)
    return join_paragraphs([[f"A: {comparison.paths[0]}", f"B: {comparison.paths[1]}"], verdicts, *change_tables])


def _format_test(reporter: MetricReporter, test: stats.Difference, method: stats.SamplingMethod) -> list[str]:
    difference = f"  A - B = {reporter.format_value(test.difference, '+')}"
    verdict = statistics_text.describe_verdict(reporter.metric, test, method)
    if test.interval is None:
        return [f"{difference}. {verdict}"]
    low, high = (reporter.format_value(bound, "+") for bound in test.interval)
    units = statistics_text.format_unit_count(method, test.unit_count)
    return [f"{difference}, 95% interval {low} to {high}, p = {test.p_value:.3g}, from {units}", f"  {verdict}"]


def _format_changes(title: str, changes: Sequence[ScoreChange], reporter: MetricReporter) -> list[str]:
    is_error_rate = reporter.metric.aggregation.is_error_rate
    lines = [title, f"{'edits A-B' if is_error_rate else 'A-B':>11}{'A':>9}{'B':>9}"]
    for change in changes:
        difference = (
            f"{change.numerator_difference:+,}" if is_error_rate else reporter.format_value(change.difference, "+")
        )
        location = change.page_name
        if box_ids := change.box_ids:
            location += f", box {box_ids[0]}" + (f" and {len(box_ids) - 1} more" if len(box_ids) > 1 else "")
        value_a, value_b = map(reporter.format_value, change.values)
        lines.append(f"{difference:>11}{value_a:>9}{value_b:>9}  {location}")
    return lines if changes else []
