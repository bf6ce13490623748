"""Writes the HTML report that compares two systems, from their output directories."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import orjson

from acopbench.metrics.metric import AnyMetric
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import create_validation_error
from acopbench.model.result_files import PAGE_FILES, SUMMARY, WEB_REPORT, is_result_name
from acopbench.reporting.comparison_json import serialize_regions
from acopbench.reporting.html import describe_metric, render_report_document
from acopbench.reporting.output import stage_output
from acopbench.reporting.page_data import VIEW_VERSION, encode_page_script, get_script_path, read_page_script
from acopbench.reporting.statistics_text import describe_paired_test, describe_verdict
from acopbench.results.compare import Comparison, pair_pages
from acopbench.results.result import Result, get_scores
from acopbench.results.storage import convert_read_errors
from acopbench.system.files import decode_os_string, encode_os_string, make_file_stem


def write_comparison(comparison: Comparison, output_directory: Path) -> Path:
    """Returns the path of the report in `output_directory`."""
    paths, results = comparison.paths, comparison.results
    if (output_directory / SUMMARY).exists():
        raise create_validation_error(
            "output-in-the-way",
            f"this directory holds a result ({SUMMARY}). Give another output directory for the comparison.",
            str(output_directory),
        )
    with stage_output(output_directory, [WEB_REPORT]) as stage:
        (stage.result_directory / PAGE_FILES).mkdir()
        for page in results[0].pages:
            views = [_read_page_view(result, path, page.page_name) for result, path in zip(results, paths, strict=True)]
            _copy_images(views, results, stage.result_directory)
            _join_utf8_path(stage.result_directory, get_script_path(page.page_name)).write_bytes(
                encode_page_script(orjson.dumps(views))
            )
        (stage.result_directory / WEB_REPORT).write_bytes(
            render_report_document("comparison.js", _build_report_data(comparison), results[0])
        )
    return output_directory / WEB_REPORT


def _join_utf8_path(directory: Path, name: str) -> Path:
    """Encodes `name` as UTF-8 on disk, regardless of the locale."""
    return directory / encode_os_string(name)


def _read_page_view(result: Result, path: Path, page_name: str) -> JsonObject:
    if result.directory and (script := _join_utf8_path(result.directory, get_script_path(page_name))).is_file():
        with convert_read_errors(script):
            if (view := read_page_script(script)).get("version") == VIEW_VERSION:
                return view
    message = (
        f"a comparison report needs {get_script_path(page_name)} with page view version {VIEW_VERSION}, "
        "but this result's file is missing or has another version. Score it again."
    )
    raise create_validation_error("no-page-data", message, str(path))


def _copy_images(views: Sequence[JsonObject], results: Sequence[Result], output_directory: Path) -> None:
    """Copies the scan once and each system's overlay, and updates their paths in `views`."""
    for side, view, result in zip("ab", views, results, strict=True):
        for kind in "scan", "overlay":
            image = view.pop(kind, None)
            if not (image and result.directory) or (kind == "scan" and kind in views[0]):
                continue
            source = _join_utf8_path(result.directory, image["path"])
            if _is_result_image(source, result.directory):
                path = f"{PAGE_FILES}/{side}/{make_file_stem(view['name'])}{source.suffix}"
                (output_directory / PAGE_FILES / side).mkdir(exist_ok=True)
                shutil.copyfile(source, _join_utf8_path(output_directory, path))
                view[kind] = image | {"path": path}


def _is_result_image(path: Path, directory: Path) -> bool:
    """Whether `path` is a file in a result subdirectory of `directory`. Paths from a result are untrusted input."""
    parent = path.resolve().parent
    return path.is_file() and parent.parent == directory.resolve() and is_result_name(parent.name)


def _build_report_data(comparison: Comparison) -> JsonObject:
    result_a, result_b = comparison.results
    shared_names = result_b.scores.keys() - comparison.not_compared.keys()
    metrics = [metric for metric in result_a.metrics if metric.name in shared_names]
    metrics.sort(key=lambda metric: metric is not comparison.primary_metric)
    variants = {
        name: variant.title for name, variant in result_a.variants.items() if result_b.variants.get(name) == variant
    }
    names = [result.name for result in comparison.results]
    if not all(names) or names[0] == names[1]:
        names = [decode_os_string(str(path)) for path in comparison.paths]
    titles = {metric.name: metric.title for metric in result_a.metrics}
    return {
        "names": names,
        "dataset": result_a.dataset_name,
        "signature": comparison.signature,
        "too_little_text": [
            name for result in comparison.results for name in result.pages.variants_with_too_little_text
        ],
        "notices": [f"{titles[name]} is not compared: {reason}." for name, reason in comparison.not_compared.items()],
        "variants": variants,
        "variant": comparison.variant,
        "pages": [{"page_name": page.page_name, "source": page.source} for page in result_a.pages],
        "metrics": [
            describe_metric(metric) | {"tests": _run_tests(comparison, metric, variants)} for metric in metrics
        ],
        "regions": [region for region in serialize_regions(comparison) if region["box_ids"]],
    }


def _run_tests(comparison: Comparison, metric: AnyMetric, variants: Iterable[str]) -> JsonObject:
    """Returns, by variant: both scores, the paired test, and both systems' ratios for each page of result A."""
    result_a, result_b = comparison.results
    method, tests = result_a.pages.sampling_method, {}
    for variant in variants if metric.aggregation.is_error_rate else result_a.scores[metric.name]:
        test = result_a.run_paired_test(result_b, metric, variant)
        tests[variant] = {
            "values": [score.value for score in get_scores(comparison.results, metric, variant)],
            "test": test,
            "verdict": describe_verdict(metric, test, method),
            "method": describe_paired_test(method, test.unit_count),
            "pages": [(page.ratio_a, page.ratio_b) for page in pair_pages(result_a, result_b, metric, variant)],
        }
    return tests
