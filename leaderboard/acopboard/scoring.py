"""Validates and scores entries with acopbench. Every entry is scored with the same options, on every page."""

import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from acopbench.metrics.registry import METRICS
from acopbench.model.json_types import JsonObject
from acopbench.model.options import Options, Progress
from acopbench.model.problems import Problem, create_validation_error, raise_errors
from acopbench.predictions import open_submission
from acopbench.predictions.archive import write_archive
from acopbench.results.result import Result
from acopbench.results.signature import get_metric_signature
from acopbench.run.jobs import (
    Validation,
    compute_dataset_signature,
    compute_result,
    evaluate_submission,
    render_page_view,
    validate_submission,
)
from acopbench.system.files import compute_digest
from acopbench.truth import Dataset, DatasetOptions
from acopboard.boards import describe_dataset_source
from acopboard.entry import Entry, EntryDataset, SystemDetails, create_entry_id, get_utc_now
from acopboard.page_changes import check_added_pages, check_replaced_pages
from acopboard.store.backend import PREDICTIONS_FILE

NO_PREDICTIONS_KIND = "no-predictions"
"""The `Problem.kind` of a submission in which no file matches a page."""


@dataclass(frozen=True)
class ValidatedSubmission:
    """Predictions that can be scored."""

    dataset: EntryDataset
    predictions: bytes
    """A zip of only the submitted files that match a page."""
    scale: str | None
    warnings: list[Problem]
    page_count: int
    missing_pages: list[str]

    @property
    def missing_page_count(self) -> int:
        return len(self.missing_pages)

    def create_entry(self, board: str, details: SystemDetails, owner: str, result: Result | None = None) -> Entry:
        return Entry(
            id=create_entry_id(details.name),
            board=board,
            dataset=self.dataset,
            details=details,
            owner=owner,
            submitted_at=get_utc_now(),
            scale=self.scale,
            predictions_digest=compute_digest(self.predictions),
            missing_pages=self.missing_pages,
            result=result,
        )


def validate_predictions(
    dataset: Dataset, dataset_options: DatasetOptions, path: Path, scale: str | None, progress: Progress | None = None
) -> ValidatedSubmission:
    with _validate_and_archive(dataset, path, scale, progress) as (validation, archive_path):
        return _create_submission(describe_dataset_source(dataset, dataset_options), archive_path, scale, validation)


def validate_and_score(
    dataset: Dataset, dataset_options: DatasetOptions, path: Path, scale: str | None, progress: Progress | None = None
) -> tuple[ValidatedSubmission, Result]:
    """Like `validate_predictions`, then `score_entry`, but the zip stays on disk until the workers exit."""
    with _validate_and_archive(dataset, path, scale, progress) as (validation, archive_path):
        source = describe_dataset_source(dataset, dataset_options)
        result = compute_result(dataset, archive_path, _create_options(dataset, scale), progress)
        return _create_submission(source, archive_path, scale, validation), result


@contextmanager
def _validate_and_archive(
    dataset: Dataset, path: Path, scale: str | None, progress: Progress | None
) -> Iterator[tuple[Validation, Path]]:
    # The scale check skips the scale "pixels", so pass the equivalent factor 1, which it does check.
    options = replace(_create_options(dataset, scale and scale.replace("pixels", "1")), doubts_scale=True)
    validation = validate_submission(dataset, path, options, progress)
    raise_errors(validation.problems)
    with _write_temporary_archive(b"") as archive_path:
        write_archive(open_submission(path, dataset.names), archive_path)
        yield validation, archive_path


def _create_submission(
    source: EntryDataset, archive_path: Path, scale: str | None, validation: Validation
) -> ValidatedSubmission:
    return ValidatedSubmission(
        source,
        archive_path.read_bytes(),
        scale,
        list(validation.problems),
        validation.page_count,
        validation.missing_pages,
    )


def check_other_boards(
    path: Path, board: str, pages_by_board: Mapping[str, Sequence[str]], progress: Progress | None = None
) -> None:
    """For files that match no page of `board`: raises `Refused` if they match a page in `pages_by_board`."""
    match_counts = {
        name: len(open_submission(path, pages).files) for name, pages in pages_by_board.items() if len(pages) > 0
    }
    if any(match_counts.values()):
        best_board = max(match_counts, key=match_counts.__getitem__)
        matched = f"{match_counts[best_board]} of the {len(pages_by_board[best_board])} pages of {best_board}"
        raise create_validation_error(
            "wrong-board", f"no file matches a page of {board}, but they match {matched}. Choose that dataset."
        )


def score_entry(dataset: Dataset, entry: Entry, predictions: bytes, progress: Progress | None = None) -> Result:
    """Scores a stored entry. Raises `Refused` if `dataset` has pages that its predictions were not made for."""
    with _write_temporary_archive(predictions) as path:
        submission = open_submission(path, dataset.names)
        if all(problem.kind == NO_PREDICTIONS_KIND or problem.severity == "warning" for problem in submission.problems):
            check_added_pages(entry, [name for name in dataset.names if name not in submission.files])
        result = compute_result(dataset, path, _create_options(dataset, entry.scale), progress)
    check_replaced_pages(entry, result)
    return result


def write_reports(
    dataset: Dataset, entry: Entry, predictions: bytes, output_path: Path, progress: Progress | None = None
) -> None:
    """Writes the output directory of `evaluate` for `entry` to `output_path`, as a zip."""
    verify_signature(dataset, entry)
    with _write_temporary_archive(predictions) as predictions_path:
        directory = predictions_path.with_name("results")
        evaluate_submission(dataset, predictions_path, directory, _create_report_options(dataset, entry), progress)
        with zipfile.ZipFile(output_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in sorted(directory.rglob("[!.]*")):
                archive.write(path, path.relative_to(directory))


def build_page_view(dataset: Dataset, entry: Entry, predictions: bytes, page_name: str) -> JsonObject:
    with _write_temporary_archive(predictions) as path:
        return render_page_view(dataset, path, page_name, replace(_create_report_options(dataset, entry), jobs=1))


def compute_current_signature(dataset: Dataset) -> str:
    return compute_dataset_signature(dataset, _create_options(dataset, None))


def matches_signature(entry: Entry, signature: str) -> bool:
    """Whether every metric of `entry` was scored under `signature`."""
    result = entry.result
    return bool(
        result
        and all(result.get_signature(metric) == get_metric_signature(signature, metric) for metric in result.metrics)
    )


def verify_signature(dataset: Dataset, entry: Entry) -> str:
    """Returns the current signature of `dataset`. Raises `Refused` if `entry` was scored under a different one."""
    if not matches_signature(entry, signature := compute_current_signature(dataset)):
        message = "the dataset or the rules have changed since this entry was scored. Ask a maintainer to rescore."
        raise create_validation_error("stale-entry", message, entry.details.name)
    return signature


def _create_report_options(dataset: Dataset, entry: Entry) -> Options:
    return replace(_create_options(dataset, entry.scale), name=entry.details.name)


def _create_options(dataset: Dataset, scale: str | None) -> Options:
    has_scans = dataset.read_info["pages_with_scan"] == len(dataset.names)
    without = tuple(metric.name for metric in METRICS if "scan" in metric.requirements and not has_scans)
    return Options(without=without, scale=scale, unreadable="refuse")


@contextmanager
def _write_temporary_archive(predictions: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="acopboard-") as directory:
        path = Path(directory, PREDICTIONS_FILE)
        path.write_bytes(predictions)
        yield path
