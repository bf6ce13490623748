"""The pipeline of every run: validate the predictions, preprocess the scans, and score the pages into a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from acopbench import __version__
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.options import Progress
from acopbench.model.problems import Problem, Refused, create_no_truth_text_error, has_errors, raise_errors
from acopbench.reporting.page_output import PageOutput
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.run.checkpoint import score_pages
from acopbench.run.page_steps import PageJob, PageValidation, PreprocessedScan, RunConfig, validate_page
from acopbench.run.scan_preprocessing import preprocess_scans
from acopbench.run.sources import PageSource
from acopbench.run.submission_problems import collect_problems, describe_missing_pages
from acopbench.run.workers import Workers
from acopbench.scale_check.ink import check_ink_scale
from acopbench.system import cache, files


@dataclass(frozen=True)
class PipelineOutput:
    pages: PageTable
    validations: list[PageValidation]
    """One for each page that was selected, scored or not."""
    scan_digests: dict[str, str]
    """By page name."""
    missing_pages: list[str]
    problems: list[Problem]
    """What did not stop the run: warnings, and the unreadable scans of a delivery."""


class Pipeline:
    """One run. Only statistics stay in memory: a page's reports and images are passed on and dropped."""

    def __init__(
        self, source: PageSource, config: RunConfig, progress: Progress | None = None, max_workers: int | None = None
    ) -> None:
        self._source, self._config = source, config
        self._workers = Workers(config.options, len(source.pages) if max_workers is None else max_workers, progress)
        self._missing_pages = set(source.missing_pages)
        signatures = [metric.get_signature(config.options) for metric in config.metrics]
        self._run_key = repr((signatures, source.dataset and source.dataset.content))

    def validate_predictions(self) -> list[Problem]:
        source = self._source
        with self._workers:
            problems = self._validate_pages(range(len(source.pages)))
        has_predictions = len(self._missing_pages) < len(source.pages)
        return problems + describe_missing_pages(source.missing_pages if has_predictions else (), self._config)

    def score_predictions(
        self,
        write_page: Callable[[str, PageOutput], None] | None = None,
        checkpoint_directory: Path | None = None,
        page_index: int | None = None,
    ) -> PipelineOutput:
        """Scores every page, or only the one at `page_index`. Raises `Refused` if the input cannot be scored."""
        source, config = self._source, self._config
        indexes = [page_index] if page_index is not None else list(range(len(source.pages)))
        if config.options.skip_missing and config.mode.has_truth:
            indexes = [index for index in indexes if source.pages[index].name not in self._missing_pages]
        rows, validations = list[PageResult](), list[PageValidation]()
        with self._workers:
            scans, early_problems = self._prepare_pages(indexes)
            jobs = (self._create_job(index, scans.get(index), early_problems is not None) for index in indexes)
            for page in score_pages(jobs, len(indexes), self._workers, checkpoint_directory, self._run_key):
                validations.append(page.validation)
                if page.result:
                    rows.append(page.result)
                if page.output and write_page:
                    write_page(page.validation.page_name, page.output)
        raise_errors(problems := collect_problems(source, config, validations))
        scan_problems = {page.page_name: page.scan_problem for page in validations if page.scan_problem}
        is_delivery, unreadable_count = (
            config.mode is EvaluationMode.DELIVERY,
            sum(page.is_unreadable for page in validations),
        )
        if is_delivery and 0 < unreadable_count == sum(not page.is_missing for page in rows):
            message = "no prediction can be read, so there is nothing to check."
            raise Refused(Problem("no-predictions", message), *problems)
        if not rows or (scan_problems and not is_delivery):
            raise Refused(*scan_problems.values())
        if config.mode.has_truth and page_index is None and not any(page.has_truth_text for page in validations):
            raise create_no_truth_text_error()
        missing_pages = [name for name in source.missing_pages if name not in scan_problems]
        problems = problems if early_problems is None else early_problems
        return PipelineOutput(
            pages=config.create_table(rows),
            validations=validations,
            scan_digests={source.pages[index].name: scan.digest for index, scan in scans.items() if scan.digest},
            missing_pages=missing_pages,
            problems=[*problems, *describe_missing_pages(missing_pages, config), *scan_problems.values()],
        )

    def _prepare_pages(self, indexes: Sequence[int]) -> tuple[dict[int, PreprocessedScan], list[Problem] | None]:
        """Returns the scans by page index, and the warnings of the validation pass, or None if it was skipped.

        Scoring validates each file as it reads it. The separate pass lets an invalid submission fail before any scan
        is decoded, so it is skipped if no scans are read, or if an earlier run left a marker that they are cached.
        """
        source, config = self._source, self._config
        reads_scans = config.draws_images or any("scan" in metric.requirements for metric in config.metrics)
        marker_key = (
            files.compute_digest(__version__, self._run_key) if source.dataset and not config.draws_images else None
        )
        problems, scans = None, {}
        if has_errors(source.problems) or (
            reads_scans and not (marker_key and cache.load_entry("surveyed", marker_key))
        ):
            raise_errors(problems := self._validate_pages(indexes))
        if reads_scans:
            scans = preprocess_scans(source, indexes, config, self._workers)
            if marker_key:
                cache.try_write_entry("surveyed", marker_key, b"yes")
        if problems is not None:
            ink_scales = [scan.ink_scale for scan in scans.values() if scan.ink_scale]
            raise_errors(problems := problems + check_ink_scale(ink_scales, source.is_pdf, config.options))
        return scans, problems

    def _validate_pages(self, indexes: Sequence[int]) -> list[Problem]:
        indexes = [index for index in indexes if self._source.pages[index].name not in self._missing_pages]
        jobs = map(self._create_job, indexes)
        if self._config.mode is EvaluationMode.IMAGES:  # sending an image to a worker costs more than validating here
            validations = list(map(validate_page, jobs))
        else:
            validations = list(self._workers.map_in_order(validate_page, jobs, "Checking", len(indexes)))
        return collect_problems(self._source, self._config, validations)

    def _create_job(self, index: int, scan: PreprocessedScan | None = None, is_validated: bool = False) -> PageJob:
        scan = scan or PreprocessedScan()
        page, file = self._source.pages[index], self._source.get_file(index)
        return PageJob(self._config, page, file, scan.digest or None, scan.references, is_validated, scan.problem)
