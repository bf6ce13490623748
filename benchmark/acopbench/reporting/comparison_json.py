"""A comparison as `acopbench compare --json` prints it."""

from dataclasses import asdict

from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.registry import get_all_metrics
from acopbench.model.json_types import JsonObject
from acopbench.results.compare import Comparison, MetricComparison, ScoreChange


def serialize_comparison(comparison: Comparison) -> JsonObject:
    """A primary error rate's fields are at the top level. Any other metric's are under its name."""
    record: JsonObject = {
        "a": str(comparison.paths[0]),
        "b": str(comparison.paths[1]),
        "metric": comparison.primary_metric.name,
        "signature": comparison.signature,
        "method": asdict(comparison.method),
        "too_little_text": comparison.has_too_little_text,
        "variant": comparison.variant,
        **dict.fromkeys(("cer_a", "cer_b", "cer_difference", "interval", "p_value", "scored_units")),
        "pages": [],
        "regions": None if comparison.regions is None else serialize_regions(comparison),
    }
    for metric in get_all_metrics():
        metric_comparison = comparison.metrics.get(metric.name)
        if metric is comparison.primary_metric and metric.aggregation.is_error_rate:
            record |= _serialize_metric(metric_comparison, metric, "cer") if metric_comparison else {}
        else:
            record[metric.name] = metric_comparison and _serialize_metric(metric_comparison, metric, metric.name)
    return record | {"not_compared": dict(comparison.not_compared)}


def serialize_regions(comparison: Comparison) -> list[JsonObject]:
    return [_serialize_change(change, comparison.primary_metric, "cer") for change in comparison.regions or ()]


def _serialize_metric(metric_comparison: MetricComparison, metric: AnyMetric, prefix: str) -> JsonObject:
    return {
        f"{prefix}_a": metric_comparison.value_a,
        f"{prefix}_b": metric_comparison.value_b,
        f"{prefix}_difference": metric_comparison.test.difference,
        "difference": metric_comparison.test.difference,
        "interval": metric_comparison.test.interval,
        "p_value": metric_comparison.test.p_value,
        "scored_units": metric_comparison.test.unit_count,
        "pages": [_serialize_change(change, metric, prefix) for change in metric_comparison.pages],
    }


def _serialize_change(change: ScoreChange, metric: AnyMetric, prefix: str) -> JsonObject:
    record: JsonObject = {"page_name": change.page_name}
    if change.box_ids is not None:
        record["box_ids"] = change.box_ids
    values = dict(zip((f"{prefix}_a", f"{prefix}_b"), change.values, strict=True))
    if metric.aggregation.is_error_rate:
        return record | {"edit_difference": change.numerator_difference} | values
    return record | values | {f"{prefix}_difference": change.difference}
