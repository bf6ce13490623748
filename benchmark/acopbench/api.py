"""The Python API. Bad input raises `acopbench.Refused`, a `ValueError` whose `problems` lists every error."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from acopbench.model.json_types import JsonObject
from acopbench.model.options import parse_options
from acopbench.model.variants import UNFILTERED
from acopbench.system.files import expand_user_path

if TYPE_CHECKING:
    from acopbench.model.problems import Problem
    from acopbench.reporting.frames import ResultFrames
    from acopbench.run.jobs import Validation
    from acopbench.truth import Dataset

StrPath = str | os.PathLike[str]


def region_cer(
    predictions: Iterable[Any],
    references: Iterable[Any],
    filters: Iterable[str] | None = (),
    watermarks: Iterable[str] | None = (),
    scale: str | None = None,
    jobs: int | None = None,
    format: str | None = None,
    unreadable: str | None = None,
) -> JsonObject:
    """Returns the `summary` of a region CER report.

    For each page, a prediction is a list of words, a list of blocks or a file's path, and a reference is the page's
    annotations or its whole row of a dataset.
    """
    from acopbench.metrics.region_cer.metric import RegionCer
    from acopbench.reporting.metrics.region_cer.summary import clear_empty_rates, summarize_variant
    from acopbench.run import jobs as run
    from acopbench.run import sources

    input_options = {"scale": scale, "format": format, "unreadable": unreadable}
    options = parse_options(input_options | {"filters": filters, "watermarks": watermarks, "jobs": jobs})
    source = sources.create_references_source(predictions, references, options)
    pages, problems = run.score_with_metric(source, RegionCer(), options)
    _emit_warnings(problems)
    return clear_empty_rates(summarize_variant(pages, UNFILTERED))


def page_cer(
    predictions: Iterable[Any],
    references: Iterable[Any],
    filters: Iterable[str] | None = (),
    watermarks: Iterable[str] | None = (),
    scale: str | None = None,
    jobs: int | None = None,
    format: str | None = None,
    unreadable: str | None = None,
) -> JsonObject:
    """Returns scalars: `page_cer`, `wer`, the edits by kind, and the underlying counts.

    For each page, a prediction and a reference are each a text, or anything that `region_cer` takes.
    """
    from acopbench.metrics.page_cer.metric import PageCer
    from acopbench.reporting.metrics.page_cer.reporter import summarize_page_cer
    from acopbench.run import jobs as run
    from acopbench.run import sources

    input_options = {"scale": scale, "format": format, "unreadable": unreadable}
    options = parse_options(input_options | {"filters": filters, "watermarks": watermarks, "jobs": jobs})
    source = sources.create_references_source(predictions, references, options, takes_text=True)
    pages, problems = run.score_with_metric(source, PageCer(), options)
    _emit_warnings(problems)
    return {name: value for name, value in summarize_page_cer(pages).items() if not isinstance(value, list | dict)}


def normalize(text: str) -> str:
    """Applies the text normalization of region CER and page CER."""
    from acopbench.text.normalization import normalize_text

    return normalize_text(text)


def vrtf_score(
    predictions: Iterable[Any],
    images: Iterable[Any],
    font: StrPath | None = None,
    equations: str = "builtin",
    figures: bool = False,
    scale: str | None = None,
    jobs: int | None = None,
    formulas: StrPath | None = None,
    ablate: Iterable[str] = (),
    format: str | None = None,
    unreadable: str | None = None,
    raw_scans: bool = False,
    language_sample: Any = None,
) -> JsonObject:
    """Returns the `summary` of a VRTF report, with its `pages`. The pages are calibrated together, as one document.

    An image is a path, a PIL image, an image file's bytes or a row of a dataset.
    """
    from acopbench.metrics.vrtf.metric import Vrtf
    from acopbench.reporting.metrics.vrtf.summary import build_page_record, summarize_vrtf
    from acopbench.run import jobs as run
    from acopbench.run import sources

    render_options = {"font": font, "equations": equations, "figures": figures, "formulas": formulas, "ablate": ablate}
    input_options = {"scale": scale, "format": format, "unreadable": unreadable, "raw_scans": raw_scans}
    options = parse_options(render_options | input_options | {"jobs": jobs, "language_sample": language_sample})
    pages, problems = run.score_with_metric(sources.create_images_source(predictions, images, options), Vrtf(), options)
    _emit_warnings(problems)
    return summarize_vrtf(pages) | {"pages": list(map(build_page_record, pages))}


def evaluate_dataset(dataset: Any, predictions: StrPath, output_dir: StrPath, **options: Any) -> JsonObject:
    """Runs `acopbench evaluate` and returns its summary. `dataset` may also be a `datasets.Dataset`."""
    from acopbench.run.jobs import evaluate_submission

    paths = expand_user_path(predictions), expand_user_path(output_dir)
    outcome = evaluate_submission(_open_dataset(dataset, options), *paths, parse_options(options))
    _emit_warnings(outcome.problems)
    return outcome.summary


def validate(dataset: Any, predictions: StrPath, **options: Any) -> Validation:
    """Runs `acopbench validate`. The result has `ok`, `problems` and `missing_pages`."""
    from acopbench.run import jobs

    return jobs.validate_submission(
        _open_dataset(dataset, options), expand_user_path(predictions), parse_options(options)
    )


def score_document(images: StrPath, predictions: StrPath, output_dir: StrPath, **options: Any) -> JsonObject:
    """Runs `acopbench vrtf` and returns its summary."""
    from acopbench.run import jobs

    paths = expand_user_path(images), expand_user_path(predictions), expand_user_path(output_dir)
    outcome = jobs.evaluate_delivery(*paths, parse_options(options))
    _emit_warnings(outcome.problems)
    return outcome.summary


def compare_results(
    results_a: StrPath,
    results_b: StrPath,
    variant: str = UNFILTERED,
    metric: str | None = None,
    output_dir: StrPath | None = None,
) -> JsonObject:
    """Returns the output of `acopbench compare --json`. Writes a comparison report to `output_dir`, if set."""
    from acopbench.reporting.comparison_json import serialize_comparison
    from acopbench.reporting.region_changes import compare_with_regions

    comparison = compare_with_regions(expand_user_path(results_a), expand_user_path(results_b), variant, metric)
    if output_dir is not None:
        from acopbench.reporting.comparison_report import write_comparison

        write_comparison(comparison, expand_user_path(output_dir))
    return serialize_comparison(comparison)


def load_result(path: StrPath, variant: str = UNFILTERED, metric: str | None = None) -> ResultFrames:
    """Loads an output directory as DataFrames: `pages`, `regions`, `confusions`, `letters` and `edit_classes`."""
    from acopbench.reporting.frames import ResultFrames

    return ResultFrames(expand_user_path(path), variant, metric)


def _open_dataset(dataset: Any, options: dict[str, Any]) -> Dataset:
    """Removes the `DatasetOptions` fields from `options`, and opens `dataset` with them."""
    from acopbench.truth import DatasetOptions, open_dataset

    dataset_options = {field.name: options.pop(field.name) for field in fields(DatasetOptions) if field.name in options}
    return open_dataset(dataset, DatasetOptions(**dataset_options))


def _emit_warnings(problems: Iterable[Problem]) -> None:
    for problem in problems:
        warnings.warn(str(problem), stacklevel=3)
