"""The three steps that a worker runs on one page: validate, preprocess the scan, and score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from acopbench.images.scans import SCAN_ERROR_KINDS
from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.text_preparation import prepare_truth
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.options import Options
from acopbench.model.page import Page
from acopbench.model.prediction import Prediction
from acopbench.model.problems import Problem, Refused, has_errors
from acopbench.model.variants import Variant
from acopbench.predictions import ParsedPrediction, PredictionFile, read_prediction
from acopbench.predictions.corrupt_files import create_empty_page_warning, is_corrupt_file
from acopbench.reporting.metrics.registry import create_reporters
from acopbench.reporting.page_output import PageOutput, render_page_output
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.scale_check.evidence import ScaleEvidence, collect_scale_evidence
from acopbench.scale_check.ink import estimate_ink_scale
from acopbench.system.files import decode_os_string
from acopbench.truth.shard_scans import CANNOT_CACHE


@dataclass(frozen=True, slots=True)
class RunConfig:
    """What is the same for every page of a run."""

    mode: EvaluationMode
    metrics: Sequence[AnyMetric]
    options: Options
    variants: Mapping[str, Variant]
    writes_reports: bool = False

    @property
    def draws_images(self) -> bool:
        return self.writes_reports and self.options.overlays != "none"

    def create_table(self, rows: Sequence[PageResult] = ()) -> PageTable:
        has_error_rate = any(metric.aggregation.is_error_rate for metric in self.metrics)
        return PageTable(self.mode, self.metrics, self.variants if has_error_rate else {}, rows)


@dataclass(frozen=True, slots=True)
class PageJob:
    config: RunConfig
    page: Page
    file: PredictionFile | None
    scan_digest: str | None = None
    references: Mapping[str, object] = field(default_factory=dict)
    """The calibrated references of the metrics that require scans, by metric name."""
    is_validated: bool = False
    """Whether an earlier pass has tested the scale of its boxes."""
    scan_problem: Problem | None = None
    """Why preprocessing could not read its scan."""
    tests_ink_scale: bool = False
    """Whether preprocessing tests the scale of its boxes against the scan's ink."""


@dataclass(slots=True)
class PageValidation:
    page_name: str
    problems: list[Problem] = field(default_factory=list)
    """Those of the prediction."""
    scale_evidence: ScaleEvidence | None = None
    format_name: str | None = None
    has_boxes: bool | None = None
    """None if the prediction has no text."""
    is_unreadable: bool = False
    """Whether the prediction file is truncated or otherwise cannot be parsed."""
    has_truth_text: bool = False
    scan_problem: Problem | None = None


@dataclass(slots=True)
class PreprocessedScan:
    digest: str = ""
    references: dict[str, object] = field(default_factory=dict)
    """By metric name."""
    ink_scale: float | None = None
    problem: Problem | None = None


@dataclass(slots=True)
class ScoredPage:
    validation: PageValidation
    result: PageResult | None = None
    """None if the prediction is invalid or the scan is unreadable."""
    output: PageOutput | None = None
    """None unless the run writes reports."""


def validate_page(job: PageJob) -> PageValidation:
    try:
        return _load_and_validate(job)[1]
    except Refused as error:
        return PageValidation(job.page.name, scan_problem=_get_scan_problem(error))


def preprocess_scan(job: PageJob) -> PreprocessedScan:
    """Hashes the scan, and prepares the reference of each metric of `job.config`."""
    scan, config = PreprocessedScan(), job.config
    try:
        context, parsed = (
            _load_prediction(job) if config.metrics else (_create_context(job, job.page, Prediction()), None)
        )
        scan.digest = context.scan.digest
        scan.references = {metric.name: metric.prepare_reference(context) for metric in config.metrics}
        if job.tests_ink_scale and parsed:
            scan.ink_scale = estimate_ink_scale(parsed, context)
        if config.draws_images:  # now, so that scoring need not decode the scan again
            context.scan.cache_previews()
    except Refused as error:
        if error.kind == CANNOT_CACHE:  # every page would fail in turn
            raise
        scan.problem = error.problems[0] if config.mode.has_truth else _get_scan_problem(error)
    return scan


def score_page(job: PageJob) -> ScoredPage:
    if job.scan_problem:
        return ScoredPage(PageValidation(job.page.name, scan_problem=job.scan_problem))
    try:
        context, validation = _load_and_validate(job)
        return ScoredPage(validation) if has_errors(validation.problems) else _run_metrics(job, context, validation)
    except Refused as error:
        return ScoredPage(PageValidation(job.page.name, scan_problem=_get_scan_problem(error)))


def _run_metrics(job: PageJob, context: PageContext, validation: PageValidation) -> ScoredPage:
    config, page = job.config, job.page
    references = {
        metric.name: job.references[metric.name] if metric.name in job.references else metric.prepare_reference(context)
        for metric in config.metrics
    }
    result = PageResult(
        page_name=page.name,
        source=page.source,
        statistics={
            metric.name: metric.compute_statistics(context, references[metric.name]) for metric in config.metrics
        },
        is_missing=job.file is None,
        metadata=page.metadata,
        mean_confidence=context.prediction.words.compute_mean_confidence(),
    )
    if config.mode is EvaluationMode.DELIVERY:
        result.review_reasons = _get_review_reasons(result, validation)
    validation.has_truth_text = config.mode.has_truth and bool(context.get_or_compute(prepare_truth).texts)
    if not config.writes_reports:
        return ScoredPage(validation, result)
    return ScoredPage(
        validation, result, render_page_output(context, result, create_reporters(config.metrics), references)
    )


def _get_review_reasons(result: PageResult, validation: PageValidation) -> list[str]:
    if validation.is_unreadable:
        return [f"broken file: {validation.problems[0]}"]
    if result.is_missing:
        return ["no prediction"]
    return [reason for statistics in result.statistics.values() for reason in statistics.get_review_reasons()]


def _load_and_validate(job: PageJob) -> tuple[PageContext, PageValidation]:
    context, parsed = _load_prediction(job)
    validation = PageValidation(job.page.name, list(parsed.problems), format_name=parsed.format)
    prediction = parsed.prediction
    if prediction.words.texts or (prediction.text or "").strip():
        validation.has_boxes = prediction.text is None
    validation.is_unreadable = bool(parsed.problems) and is_corrupt_file(parsed.problems)
    if validation.is_unreadable and job.config.options.unreadable == "empty":
        validation.problems = [create_empty_page_warning(parsed.problems)]
    if not job.is_validated:
        validation.scale_evidence = collect_scale_evidence(parsed, context.page)
    try:
        for metric in job.config.metrics:
            metric.validate_prediction(context)
    except Refused as error:
        validation.problems += [replace(problem, file=context.file_name) for problem in error.problems]
    return context, validation


def _load_prediction(job: PageJob) -> tuple[PageContext, ParsedPrediction]:
    page, config = job.page, job.config
    if not config.mode.has_truth and page.scan and not page.size:
        page = replace(page, size=page.scan.read_size())
    parsed = (
        read_prediction(job.file, page, config.options.scale, config.mode)
        if job.file
        else ParsedPrediction(Prediction(), [])
    )
    return _create_context(job, page, parsed.prediction), parsed


def _create_context(job: PageJob, page: Page, prediction: Prediction) -> PageContext:
    config, file_name = job.config, job.file.name if job.file else None
    return PageContext(page, prediction, file_name, config.mode, config.options, config.variants, job.scan_digest)


def _get_scan_problem(error: Refused) -> Problem:
    """Raises `error` again unless it says that the scan cannot be read."""
    problem = error.problems[0]
    if problem.kind not in SCAN_ERROR_KINDS:
        raise error
    return replace(
        problem, description=decode_os_string(problem.description), file=decode_os_string(problem.file or "")
    )
