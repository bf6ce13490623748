"""The reporter of each metric."""

from collections.abc import Sequence

from acopbench.metrics.metric import AnyMetric
from acopbench.reporting.metrics.odd_text import OddTextReporter
from acopbench.reporting.metrics.page_cer.reporter import PageCerReporter
from acopbench.reporting.metrics.region_cer.reporter import RegionCerReporter
from acopbench.reporting.metrics.reporter import MetricReporter
from acopbench.reporting.metrics.vrtf.reporter import VrtfReporter
from acopbench.results.result import Score
from acopbench.text.number_formatting import TOO_LITTLE_TEXT, format_percent

REPORTER_TYPES: dict[str, type[MetricReporter]] = {
    "region_cer": RegionCerReporter,
    "page_cer": PageCerReporter,
    "vrtf": VrtfReporter,
    "odd_text_rate": OddTextReporter,
}
"""By metric name. Any other metric gets the default `MetricReporter`."""


def create_reporter(metric: AnyMetric, is_primary: bool = True) -> MetricReporter:
    return REPORTER_TYPES.get(metric.name, MetricReporter)(metric, is_primary)


def create_reporters(metrics: Sequence[AnyMetric]) -> list[MetricReporter]:
    """The first of `metrics` is the primary one."""
    return [create_reporter(metric, index == 0) for index, metric in enumerate(metrics)]


def format_value(value: float | None, metric: AnyMetric) -> str:
    return create_reporter(metric).format_value(value)


def format_interval(score: Score, metric: AnyMetric) -> str:
    """The short form for a table cell. Empty if `score` has no interval."""
    uses_percent = create_reporter(metric).uses_percent
    return "–".join(format_percent(bound, 1) if uses_percent else f"{bound:.3f}" for bound in score.interval or ())


def format_score(score: Score, metric: AnyMetric) -> str:
    return TOO_LITTLE_TEXT if score.has_too_little_text else format_value(score.value, metric)
