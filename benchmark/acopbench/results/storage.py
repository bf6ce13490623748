"""Reads a `Result` from the `summary.json` or the leaderboard entry of any release, and serializes one for an entry."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import orjson

from acopbench.metrics.metric import AnyMetric, Count
from acopbench.metrics.registry import get_all_metrics
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.result_files import FORMAT_VERSION, SUMMARY
from acopbench.model.variants import CUSTOM, UNFILTERED, get_run_variants
from acopbench.results import stats
from acopbench.results.page_result import PAGE_TABLE_VERSION, check_page_table_version, parse_pages, serialize_page
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result, Score

ENTRY_FILE = "submission.json"
ENTRY_VERSION = 2
JSON_SHAPE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What reading JSON of the wrong shape raises."""
COMMAND_NAMES = {EvaluationMode.BENCHMARK: "evaluate", EvaluationMode.DELIVERY: "vrtf"}
"""The `kind` of `summary.json`, by mode."""

_Scores = dict[str, dict[str, Score]]


class _Header(msgspec.Struct):
    """The fields that a summary and an entry's result share."""

    signature: str
    acopbench_version: str
    missing_page_count: Count
    revision: str | None = None
    name: str | None = None


def get_summary_key(metric: AnyMetric) -> str:
    """The field of `summary.json` that holds the score of `metric`. Region CER's is the upstream kit's."""
    return "ocr_region_cer" if metric.name == "region_cer" else metric.name


def get_interval_key(metric: AnyMetric) -> str:
    """The field of `metric` under `intervals` in `summary.json`."""
    return "cer" if metric.name == "region_cer" else metric.name


def read_result(path: Path) -> Result:
    """`path` is an output directory or its `summary.json`, or an entry's directory or its `submission.json`."""
    path = find_result_file(path)
    with convert_read_errors(path):
        stored = read_json(path)
        is_entry = "result" in stored
        if (version := stored["format_version"]) > (max_version := ENTRY_VERSION if is_entry else FORMAT_VERSION):
            message = f"a newer acopbench wrote this result: format_version is {version}, and this release reads up to"
            raise create_validation_error("newer-format", f"{message} {max_version}. Upgrade to read it.", str(path))
        if is_entry:
            return replace(parse_entry_result(stored["result"]), name=str(stored["details"]["name"]))
        return replace(_parse_summary(stored), directory=path.parent if path.name == SUMMARY else None)


def find_result_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    return path / (ENTRY_FILE if (path / ENTRY_FILE).exists() and not (path / SUMMARY).exists() else SUMMARY)


def read_json(path: Path) -> JsonObject:
    return orjson.loads(path.read_text(encoding="utf-8-sig"))


@contextmanager
def convert_read_errors(path: Path) -> Iterator[None]:
    """Converts any error in reading the result file at `path` to `Refused`."""
    advice = "Pass a run's output directory, or its summary.json."
    try:
        yield
    except Refused:
        raise
    except OSError as error:
        message = f"the result cannot be read ({error.strerror}). {advice}"
        raise create_validation_error("unreadable-results", message, str(path)) from None
    except JSON_SHAPE_ERRORS as error:
        reason = f"missing field {error}" if isinstance(error, KeyError) else str(error) or "unexpected content"
        message = f"the result file is damaged, or acopbench did not write it ({reason}). {advice}"
        raise create_validation_error("damaged-results", message, str(path)) from None


def parse_entry_result(stored: JsonObject) -> Result:
    """Parses the `result` of a leaderboard entry. Raises one of `JSON_SHAPE_ERRORS` if it is invalid."""
    scores = msgspec.convert(stored["scores"] if "scores" in stored else _migrate_version_1_scores(stored), _Scores)
    result = _create_result(stored, scores, EvaluationMode.BENCHMARK, ())
    return _upgrade_intervals(result, stored.get("interval_version"))


def serialize_entry_result(result: Result) -> JsonObject:
    return {
        "signature": result.signature,
        "acopbench_version": result.acopbench_version,
        "revision": result.revision,
        "missing_page_count": result.missing_page_count,
        "interval_version": stats.METHOD_VERSION,
        "page_table_version": PAGE_TABLE_VERSION,
        "scores": {
            metric_name: {
                variant: {"value": score.value, "interval": score.interval, "columns": score.columns}
                for variant, score in variants.items()
            }
            for metric_name, variants in result.scores.items()
        },
        "pages": list(map(serialize_page, result.pages)),
    }


def _parse_summary(summary: JsonObject) -> Result:
    if len(summary["pages"]) != summary["page_count"]:
        raise ValueError(f"page_count is {summary['page_count']!r}, but pages has {len(summary['pages'])} items")
    stored_scores = {}
    for metric in get_all_metrics():
        intervals = summary["intervals"].get(get_interval_key(metric))
        if metric.aggregation.is_error_rate and intervals:
            stored_scores[metric.name] = {variant: {"interval": interval} for variant, interval in intervals.items()}
        elif not metric.aggregation.is_error_rate and (value := summary.get(get_summary_key(metric))) is not None:
            stored_scores[metric.name] = {UNFILTERED: {"value": value, "interval": intervals}}
    scores = msgspec.convert(stored_scores, _Scores)
    custom_variant = summary.get("variants", {}).get(CUSTOM)
    filters = tuple(custom_variant["filter"]["filters"] if custom_variant else summary.get("filters", ()))
    is_delivery = summary.get("kind") == COMMAND_NAMES[EvaluationMode.DELIVERY]
    result = _create_result(
        summary, scores, EvaluationMode.DELIVERY if is_delivery else EvaluationMode.BENCHMARK, filters
    )
    for metric in result.metrics:
        if metric.aggregation.is_error_rate:
            for variant, score in scores[metric.name].items():
                scores[metric.name][variant] = replace(score, value=result.pages.compute_total(metric, variant).value)
    dataset = summary["dataset"]
    result = replace(result, scores=scores, revision=dataset.get("revision"), dataset_name=dataset["name"])
    return _upgrade_intervals(result, summary["intervals"].get("method", {}).get("version"))


def _create_result(stored: JsonObject, scores: _Scores, mode: EvaluationMode, filters: tuple[str, ...]) -> Result:
    """Validates all that the statistics depend on."""
    check_page_table_version(stored)
    if not (metrics := [metric for metric in get_all_metrics() if metric.name in scores]):
        raise ValueError("no metric has a score")
    variant_names = {name for metric in metrics if metric.aggregation.is_error_rate for name in scores[metric.name]}
    variants = {name: variant for name, variant in get_run_variants(filters).items() if name in variant_names}
    pages = PageTable(mode, metrics, variants, parse_pages(stored["pages"], metrics))
    if not 0 < len(set(pages.page_names)) == len(pages):
        raise ValueError("pages must not be empty, and each page_name must be unique")
    for metric in metrics:
        for variant in {*scores[metric.name], *pages.get_variant_names(metric), UNFILTERED}:
            for page in pages:
                page.statistics[metric.name].get_ratio(variant)  # raises KeyError if the page lacks the variant
    return Result(pages, scores, **msgspec.structs.asdict(msgspec.convert(stored, _Header)))


def _upgrade_intervals(result: Result, stored_version: int | None) -> Result:
    """Recomputes the intervals from the pages if another version of the statistics computed them."""
    if stored_version == stats.METHOD_VERSION:
        return result
    scores: dict[str, Mapping[str, Score]] = dict(result.scores)
    for metric in result.metrics:
        scores[metric.name] = {
            variant: replace(score, interval=stats.compute_interval(result.pages.get_ratios(metric, variant)))
            for variant, score in scores[metric.name].items()
        }
    return replace(result, scores=scores)


def _migrate_version_1_scores(stored: JsonObject) -> JsonObject:
    """Version 1 of an entry had fixed fields for its two metrics."""
    region_cer = {}
    for variant, figures in stored["variants"].items():
        columns = {key: value for key, value in figures.items() if key not in ("cer", "interval")}
        region_cer[variant] = {"value": figures["cer"], "interval": figures["interval"], "columns": columns}
    vrtf = {} if stored["vrtf"] is None else {"vrtf": {UNFILTERED: {"value": stored["vrtf"]}}}
    return {"region_cer": region_cer, **vrtf}
