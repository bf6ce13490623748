"""The content of `summary.json`."""

from collections.abc import Mapping
from dataclasses import asdict

from acopbench.metrics.registry import get_all_metrics
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.json_types import JsonObject
from acopbench.model.result_files import FORMAT_VERSION
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.reporting.page_columns import summarize_delivery
from acopbench.results.page_result import PAGE_TABLE_VERSION, serialize_page
from acopbench.results.page_table import compute_mean
from acopbench.results.result import Result, Score
from acopbench.results.run_info import RunInfo
from acopbench.results.storage import COMMAND_NAMES, get_interval_key, get_summary_key


def build_summary(
    result: Result, info: RunInfo, metric_fields: Mapping[str, JsonObject], page_fields: Mapping[str, JsonObject]
) -> JsonObject:
    """`metric_fields` has each reporter's fields by metric name, and `page_fields` their fields by page name.

    A metric that did not run has its fields too, and they are empty.
    """
    pages, is_delivery = result.pages, result.pages.mode is EvaluationMode.DELIVERY
    values: JsonObject = {}
    intervals: JsonObject = {"method": asdict(pages.sampling_method)}
    details: JsonObject = {}
    null_page_scores: JsonObject = {}
    for metric in get_all_metrics():
        scores = result.scores.get(metric.name, {})
        values[get_summary_key(metric)] = scores.get(UNFILTERED, Score()).value
        if metric.aggregation.is_error_rate:
            intervals[get_interval_key(metric)] = {variant: score.interval for variant, score in scores.items()}
        else:
            intervals[get_interval_key(metric)] = scores.get(UNFILTERED, Score()).interval
            if metric.name not in metric_fields:
                null_page_scores[metric.name] = None
        details |= metric_fields.get(metric.name, create_reporter(metric).absent_summary_fields)
    return {
        "format_version": FORMAT_VERSION,
        "kind": COMMAND_NAMES[pages.mode],
        "name": result.name,
        "acopbench_version": result.acopbench_version,
        "signature": result.signature,
        "dataset": dict(info.dataset),
        "formats": dict(info.format_counts),
        "page_count": len(pages),
        "missing_page_count": result.missing_page_count,
        "missing_pages": list(info.missing_pages),
        "unreadable_predictions": list(info.unreadable_predictions),
        "run_warnings": list(map(asdict, info.warnings)),
        "filters": list(info.filters),
        "not_scored": info.skipped_metrics_notice,
        "partial": info.is_partial,
        **({"unreadable_pages": list(info.unreadable_scans)} if is_delivery else {}),
        "signatures": {metric.name: result.get_signature(metric) for metric in pages.metrics},
        **values,
        "too_little_text": pages.variants_with_too_little_text,
        "intervals": intervals,
        **details,
        "mean_confidence": compute_mean(page.mean_confidence for page in pages),
        **(summarize_delivery(pages) if is_delivery else {}),
        "page_table_version": PAGE_TABLE_VERSION,
        "pages": [serialize_page(page) | page_fields.get(page.page_name, {}) | null_page_scores for page in pages],
    }
