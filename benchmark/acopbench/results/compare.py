"""Compares two results: whether their scores differ significantly, and on which pages."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from acopbench.metrics.metric import AnyMetric, Ratio
from acopbench.metrics.registry import get_all_metrics
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.variants import UNFILTERED
from acopbench.results import stats
from acopbench.results.result import Result, get_scores
from acopbench.results.signature import parse_signature
from acopbench.results.storage import COMMAND_NAMES, read_result
from acopbench.text.number_formatting import compute_error_rate

MAX_LISTED_CHANGES = 10


@dataclass(frozen=True)
class ScoreChange:
    """The ratios of systems A and B on a page, or on some of its boxes."""

    page_name: str
    ratio_a: Ratio
    ratio_b: Ratio
    box_ids: Sequence[str] | None = None

    @property
    def values(self) -> tuple[float, float]:
        return compute_error_rate(*self.ratio_a), compute_error_rate(*self.ratio_b)

    @property
    def numerator_difference(self) -> int:
        return self.ratio_a[0] - self.ratio_b[0]

    @property
    def difference(self) -> float:
        return round(self.values[0] - self.values[1], 6)


@dataclass(frozen=True)
class MetricComparison:
    value_a: float | None
    value_b: float | None
    test: stats.Difference
    pages: list[ScoreChange]
    """The largest changes."""


@dataclass(frozen=True)
class Comparison:
    """Every difference is A minus B."""

    paths: tuple[Path, Path]
    results: tuple[Result, Result]
    primary_metric: AnyMetric
    variant: str | None
    """None if the results share no error rate."""
    metrics: Mapping[str, MetricComparison]
    """By metric name. A metric that scored nothing is absent."""
    not_compared: Mapping[str, str]
    """For each shared metric that is left out, the reason."""
    method: stats.SamplingMethod
    has_too_little_text: bool
    regions: list[ScoreChange] | None = None
    """The largest changes in the primary metric. None unless they were read from both results' reports."""

    @property
    def signature(self) -> str:
        result_a, result_b = self.results
        is_shared = result_a.signature == result_b.signature
        return result_a.signature if is_shared else result_a.get_signature(self.primary_metric)


def compare_scores(path_a: Path, path_b: Path, variant: str = UNFILTERED, metric_name: str | None = None) -> Comparison:
    """Compares each metric that both results have under one signature. By default the first is the primary one."""
    results = result_a, result_b = read_result(path_a), read_result(path_b)
    shared = [metric for metric in result_a.metrics if metric.name in result_b.scores]
    if metric_name is not None:
        _check_metric_name(result_a, result_b, metric_name)
        shared.sort(key=lambda metric: metric.name != metric_name)
    if result_a.pages.mode != result_b.pages.mode:
        command_a, command_b = (COMMAND_NAMES[result.pages.mode] for result in results)
        raise _create_incomparable_error(f"A is from `acopbench {command_a}` and B from `acopbench {command_b}`")
    if not shared:
        raise _create_incomparable_error("they have no metric in common")
    check_comparable(result_a, result_b, shared[0], variant)
    not_compared = {metric.name: reason for metric in shared if (reason := _diff_signatures(*results, metric))}
    unit_count = min(result.count_scored_units(shared[0], variant) for result in results)
    return Comparison(
        paths=(path_a, path_b),
        results=results,
        primary_metric=shared[0],
        variant=variant if any(metric.aggregation.is_error_rate for metric in shared) else None,
        metrics={
            metric.name: comparison
            for metric in shared
            if metric.name not in not_compared and (comparison := _compare_metric(*results, metric, variant))
        },
        not_compared=not_compared,
        method=replace(result_a.pages.sampling_method, resamples=stats.get_paired_resample_count(unit_count)),
        has_too_little_text=any(variant in result.pages.variants_with_too_little_text for result in results),
    )


def pair_pages(result_a: Result, result_b: Result, metric: AnyMetric, variant: str) -> list[ScoreChange]:
    """One item for each page, in the order of `result_a`. Both results must have the same pages."""
    ratios_b = {page.page_name: page.ratio for page in result_b.pages.get_ratios(metric, variant)}
    pages_a = result_a.pages.get_ratios(metric, variant)
    return [ScoreChange(page.page_name, page.ratio, ratios_b[page.page_name]) for page in pages_a]


def select_largest_changes(changes: Iterable[ScoreChange]) -> list[ScoreChange]:
    return heapq.nsmallest(
        MAX_LISTED_CHANGES,
        (change for change in changes if change.numerator_difference),
        key=lambda change: (-abs(change.numerator_difference), change.page_name),
    )


def check_comparable(result_a: Result, result_b: Result, metric: AnyMetric, variant: str) -> None:
    """Raises `Refused` unless their scores in `metric`, which both have, mean the same."""
    if reason := _diff_signatures(result_a, result_b, metric):
        raise _create_incomparable_error(reason)
    if unpaired_names := set(result_a.pages.page_names) ^ set(result_b.pages.page_names):
        raise _create_incomparable_error(f"only one of them has the page {min(unpaired_names)!r}")
    if metric.aggregation.is_error_rate:
        names = [name for name in result_a.variants if name in result_b.variants]
        if variant not in names:
            message = f"the two results do not both have the variant {variant!r}. Choose from {', '.join(names)}."
            raise create_validation_error("unknown-variant", message)
        filters_a, filters_b = (",".join(result.variants[variant].filters) for result in (result_a, result_b))
        if filters_a != filters_b:
            raise _create_incomparable_error(f"their filters differ (A: {filters_a}, B: {filters_b})")


def _compare_metric(result_a: Result, result_b: Result, metric: AnyMetric, variant: str) -> MetricComparison | None:
    test = result_a.run_paired_test(result_b, metric, variant)
    score_a, score_b = get_scores([result_a, result_b], metric, variant)
    if test.difference is None:
        has_too_little_text = score_a.has_too_little_text and score_b.has_too_little_text
        return MetricComparison(score_a.value, score_b.value, test, []) if has_too_little_text else None
    changes = pair_pages(result_a, result_b, metric, variant)
    if not metric.aggregation.is_error_rate:
        changes = [change for change in changes if change.ratio_a[1] and change.ratio_b[1]]
    return MetricComparison(score_a.value, score_b.value, test, select_largest_changes(changes))


def _diff_signatures(result_a: Result, result_b: Result, metric: AnyMetric) -> str:
    """A clause that lists the differing fields, or "" if there are none."""
    fields_a, fields_b = (parse_signature(result.get_signature(metric)) for result in (result_a, result_b))
    differences = "; ".join(
        f"{key} (A: {fields_a.get(key, 'none')}, B: {fields_b.get(key, 'none')})"
        for key in fields_a | fields_b
        if fields_a.get(key) != fields_b.get(key)
    )
    return differences and f"their signatures differ in {differences}"


def _check_metric_name(result_a: Result, result_b: Result, metric_name: str) -> None:
    titles = {metric.name: metric.title for metric in get_all_metrics()}
    if metric_name not in titles:
        message = f"there is no metric {metric_name!r}. Choose from {', '.join(titles)}."
        raise create_validation_error("unknown-metric", message)
    if sides := [side for side, result in (("A", result_a), ("B", result_b)) if metric_name not in result.scores]:
        shared = ", ".join(name for name in result_a.scores if name in result_b.scores) or "none"
        message = (
            f"there is no {titles[metric_name]} in {' or '.join(sides)}. The metrics that both have are: {shared}."
        )
        raise create_validation_error("incomparable", message)


def _create_incomparable_error(reason: str) -> Refused:
    message = f"the results cannot be compared: {reason}. Score both with the same settings."
    return create_validation_error("incomparable", message)
