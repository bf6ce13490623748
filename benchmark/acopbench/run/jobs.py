"""The pipeline's entry points: write an output directory, compute a result, validate, and render one page."""

import base64
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from acopbench import __version__
from acopbench.metrics.filters import normalize_filters
from acopbench.metrics.metric import ALL_REQUIREMENTS, AnyMetric
from acopbench.metrics.registry import OPTIONAL_METRICS, select_metrics
from acopbench.model.json_types import JsonObject
from acopbench.model.options import DEFAULTS, Options, Progress
from acopbench.model.problems import Problem, create_validation_error, has_errors
from acopbench.model.variants import CUSTOM, UNFILTERED, VARIANTS, get_run_variants
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.reporting.metrics.reporter import DiagnosticTotals
from acopbench.reporting.page_output import PageOutput
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result, compute_scores
from acopbench.results.run_info import RunInfo
from acopbench.results.signature import build_signature
from acopbench.run.page_steps import RunConfig
from acopbench.run.pipeline import Pipeline, PipelineOutput
from acopbench.run.run_warnings import convert_to_problem, get_run_warnings
from acopbench.run.sources import PageSource, create_dataset_source, create_document_source
from acopbench.system.files import decode_os_string

if TYPE_CHECKING:
    from acopbench.truth import Dataset

# Fewer pages than these are scored before a worker would have started.
_MIN_PAGES_PER_WORKER, _MIN_SCANS_PER_WORKER = 60, 4


@dataclass(frozen=True)
class RunOutcome:
    result: Result
    summary: JsonObject
    """The content of `summary.json`."""
    problems: list[Problem]
    """What did not stop the run: warnings, and the unreadable scans of a delivery."""


@dataclass(frozen=True)
class Validation:
    problems: list[Problem]
    page_count: int
    missing_pages: list[str]
    has_boxes: bool = True

    @property
    def ok(self) -> bool:
        return not has_errors(self.problems)


def evaluate_submission(
    dataset: Dataset, predictions: Path, output_dir: Path, options: Options = DEFAULTS, progress: Progress | None = None
) -> RunOutcome:
    """Writes every report to `output_dir`. If it raises `Refused`, nothing is written."""
    return _write_reports(
        create_dataset_source(dataset, predictions, options), predictions, output_dir, options, progress
    )


def evaluate_delivery(
    images: Path, predictions: Path, output_dir: Path, options: Options = DEFAULTS, progress: Progress | None = None
) -> RunOutcome:
    """A page with an unreadable scan is skipped. By default, one with an unreadable prediction is scored as empty."""
    options = replace(options, unreadable=options.unreadable or "empty")
    return _write_reports(
        create_document_source(images, predictions, options), predictions, output_dir, options, progress
    )


def compute_result(
    dataset: Dataset, predictions: Path, options: Options = DEFAULTS, progress: Progress | None = None
) -> Result:
    """Returns the result of `evaluate_submission`, and neither renders nor writes any report."""
    source = create_dataset_source(dataset, predictions, options)
    output = Pipeline(source, _create_config(source, options), progress).score_predictions()
    return _create_result(source, output, options, options.name)


def validate_submission(
    dataset: Dataset, predictions: Path, options: Options = DEFAULTS, progress: Progress | None = None
) -> Validation:
    source = create_dataset_source(dataset, predictions, options)
    metrics = select_metrics(source.available_inputs - {"scan"}, options)
    problems = Pipeline(source, RunConfig(source.mode, metrics, options, VARIANTS), progress).validate_predictions()
    problems += map(convert_to_problem, get_run_warnings(source, predictions, {}))
    return Validation(problems, len(source.pages), list(source.missing_pages), not source.side_without_boxes)


def score_with_metric(source: PageSource, metric: AnyMetric, options: Options) -> tuple[PageTable, list[Problem]]:
    """Returns the table and the warnings. The only variant, named `UNFILTERED`, is that of `options.filters`."""
    variant = get_run_variants(normalize_filters(options.filters)).get(CUSTOM, VARIANTS[UNFILTERED])
    metrics = [metric, *filter(None, (optional.apply_options(options) for optional in OPTIONAL_METRICS))]
    max_workers = len(source.pages) // (
        _MIN_SCANS_PER_WORKER if "scan" in metric.requirements else _MIN_PAGES_PER_WORKER
    )
    config = RunConfig(source.mode, metrics, options, {UNFILTERED: variant})
    output = Pipeline(source, config, max_workers=max_workers).score_predictions()
    return output.pages, output.problems + create_reporter(metric).get_warnings(output.pages, DiagnosticTotals(()))


def render_page_view(dataset: Dataset, predictions: Path, page_name: str, options: Options = DEFAULTS) -> JsonObject:
    """Returns the data of the report's page view, with its images as data URLs."""
    if page_name not in dataset.names:
        raise create_validation_error("unknown-page", f"the dataset has no page {page_name!r}.")
    source, outputs = create_dataset_source(dataset, predictions, options), dict[str, PageOutput]()
    pipeline = Pipeline(source, replace(_create_config(source, options), writes_reports=True), max_workers=1)
    pipeline.score_predictions(outputs.__setitem__, page_index=dataset.names.index(page_name))
    view, files = orjson.loads(outputs[page_name].view), outputs[page_name].files
    for image in view.values():
        if isinstance(image, dict) and (path := image.get("path")):
            subtype = "png" if path.endswith(".png") else "jpeg"
            image["url"] = f"data:image/{subtype};base64,{base64.b64encode(files[path]).decode()}"
    return view


def compute_dataset_signature(dataset: Dataset, options: Options = DEFAULTS) -> str:
    """Returns the signature that a submission with boxes for every page of `dataset` would get."""
    metrics = select_metrics(ALL_REQUIREMENTS, options)
    hashes_scans = not dataset.on_hub and any("scan" in metric.requirements for metric in metrics)
    scan_digests = {page.name: page.scan.compute_digest() for page in dataset.pages if hashes_scans and page.scan}
    return build_signature(dataset, metrics, options, dataset.names, scan_digests)


def _create_config(source: PageSource, options: Options) -> RunConfig:
    metrics = select_metrics(source.available_inputs, options)
    return RunConfig(source.mode, metrics, options, get_run_variants(normalize_filters(options.filters)))


def _create_result(source: PageSource, output: PipelineOutput, options: Options, name: str | None) -> Result:
    pages = output.pages
    return Result(
        pages=pages,
        scores=compute_scores(pages),
        signature=build_signature(source.dataset, pages.metrics, options, pages.page_names, output.scan_digests),
        acopbench_version=__version__,
        revision=source.dataset_info.get("revision"),
        missing_page_count=len(output.missing_pages),
        name=name,
        dataset_name=source.dataset_info["name"],
    )


def _write_reports(
    source: PageSource, predictions: Path, directory: Path, options: Options, progress: Progress | None
) -> RunOutcome:
    from acopbench.reporting.output import stage_output
    from acopbench.reporting.writer import ReportWriter

    path = Path(os.path.abspath(predictions))  # noqa: PTH100 (Path.resolve would follow a link to another name)
    system_name = decode_os_string(str(options.name or (path.name if path.is_dir() else path.stem)))
    config = replace(_create_config(source, options), writes_reports=True)
    pipeline, writer = Pipeline(source, config, progress), ReportWriter(config.create_table())
    with stage_output(directory, writer.file_names) as stage, writer:
        writer.open_reports(stage.result_directory)
        output = pipeline.score_predictions(writer.write_page, stage.journal_directory)
        result = _create_result(source, output, options, system_name)
        info = _collect_run_info(source, predictions, output, options)
        summary = writer.finish_reports(result, info)
    warnings = [*writer.get_warnings(result.pages), *map(convert_to_problem, info.warnings)]
    return RunOutcome(result, summary, output.problems + warnings)


def _collect_run_info(source: PageSource, predictions: Path, output: PipelineOutput, options: Options) -> RunInfo:
    unreadable_scans = {page.page_name for page in output.validations if page.scan_problem}
    return RunInfo(
        dataset=source.dataset_info,
        format_counts=dict(Counter(page.format_name for page in output.validations if page.format_name).most_common()),
        missing_pages=output.missing_pages,
        unreadable_predictions=[page.page_name for page in output.validations if page.is_unreadable],
        unreadable_scans={page.name: page.source for page in source.pages if page.name in unreadable_scans}
        if unreadable_scans
        else {},
        warnings=get_run_warnings(source, predictions, output.scan_digests),
        filters=normalize_filters(options.filters),
        skipped_metrics_notice=_describe_skipped_metrics(source, options),
        is_partial=len(output.pages) < len(source.pages),
    )


def _describe_skipped_metrics(source: PageSource, options: Options) -> str | None:
    """One sentence on the metrics that cannot run because the truth or the predictions have no boxes."""
    if not source.side_without_boxes:
        return None
    titles = [metric.title for metric in select_metrics(ALL_REQUIREMENTS, options) if "boxes" in metric.requirements]
    subject = "the truth has" if source.side_without_boxes == "truth" else "the predictions have"
    return f"{' and '.join(titles)} need{'s' * (len(titles) == 1)} boxes, and {subject} none." if titles else None
