"""A run that resumes from checkpoints writes the same bytes as an uninterrupted one."""

import json
import shutil
from functools import partial
from unittest.mock import Mock

import pytest

from acopbench.model.options import Options
from acopbench.run import checkpoint
from acopbench.run.jobs import evaluate_delivery, evaluate_submission
from acopbench.truth import open_dataset
from builders import COLUMNS, SAMPLE, read_directory_contents, read_json

pytestmark = pytest.mark.slow

PAGE_COUNT, CHECKPOINT_COUNT = 6, 4
METADATA = {"genre": "թերթ", "year": 1925, "quality": 0.5, "skew": 2.0, "is_bound": True}


def interrupt_run(run_evaluation, output_directory):
    """Returns the paths of the checkpoints that the interrupted run leaves."""

    def interrupt_scoring(stage, completed_count, total_count):
        if stage == "Scoring" and completed_count > CHECKPOINT_COUNT:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_evaluation(output_directory, progress=interrupt_scoring)
    paths = sorted(output_directory.glob(".*/pages/*"))
    assert len(paths) == CHECKPOINT_COUNT
    return paths


def spy_on_function(monkeypatch, name):
    spy = Mock(wraps=getattr(checkpoint, name))
    monkeypatch.setattr(checkpoint, name, spy)
    return spy


def assert_resumed_output_is_identical(run_evaluation, tmp_path, monkeypatch):
    """Returns the summary of the resumed run."""
    run_evaluation(tmp_path / "uninterrupted")
    interrupt_run(run_evaluation, tmp_path / "resumed")
    score_page = spy_on_function(monkeypatch, "score_page")
    run_evaluation(tmp_path / "resumed")
    assert score_page.call_count == PAGE_COUNT - CHECKPOINT_COUNT
    assert read_directory_contents(tmp_path / "resumed") == read_directory_contents(tmp_path / "uninterrupted")
    return read_json(tmp_path / "resumed/summary.json")


@pytest.fixture
def evaluate_sample():
    return partial(evaluate_submission, open_dataset("sample"), COLUMNS, options=Options(jobs=1, overlays="none"))


def test_resuming_with_page_metadata_filters_and_a_missing_page(tmp_path, monkeypatch):
    dataset_directory = shutil.copytree(SAMPLE / "dataset", tmp_path / "dataset")
    for path in dataset_directory.glob("*.json"):
        path.write_text(json.dumps(read_json(path) | METADATA))
    dataset, predictions = open_dataset(dataset_directory), shutil.copytree(COLUMNS, tmp_path / "predictions")
    (predictions / f"{dataset.names[1]}.csv").unlink()
    options = Options(jobs=1, filters=("photo",), overlays="all")
    run_evaluation = partial(evaluate_submission, dataset, predictions, options=options)
    summary = assert_resumed_output_is_identical(run_evaluation, tmp_path, monkeypatch)
    assert all(page["metadata"].items() >= METADATA.items() for page in summary["pages"])
    assert summary["missing_pages"] == [dataset.names[1]]


def test_resuming_a_delivery_with_flagged_pages(tmp_path, monkeypatch):
    predictions = shutil.copytree(COLUMNS, tmp_path / "predictions")
    missing_path, corrupt_path, *_ = sorted(predictions.iterdir())
    missing_path.unlink()
    corrupt_path.write_text("x1,y1,x2,y2,text\na,b,c,d,e\n")
    options = Options(jobs=1, language_sample="sample")
    run_evaluation = partial(evaluate_delivery, SAMPLE / "dataset", predictions, options=options)
    summary = assert_resumed_output_is_identical(run_evaluation, tmp_path, monkeypatch)
    assert [page["check"][0].partition(":")[0] for page in summary["pages"][:2]] == ["no prediction", "broken file"]
    assert summary["pages"][2]["odd_text_rate"] is not None


@pytest.mark.parametrize("has_truth", [True, False])
def test_resuming_an_ablation(tmp_path, monkeypatch, has_truth):
    function, pages = (
        (evaluate_submission, open_dataset("sample")) if has_truth else (evaluate_delivery, SAMPLE / "dataset")
    )
    options = Options(jobs=1, overlays="none", ablate=("resize", "align"))
    assert_resumed_output_is_identical(partial(function, pages, COLUMNS, options=options), tmp_path, monkeypatch)
    assert read_json(tmp_path / "resumed/vrtf_report.json")["summary"]["ablation"]["vrtf"] > 0


def test_only_a_resumed_run_decodes_checkpoints(evaluate_sample, tmp_path, monkeypatch):
    spies = [spy_on_function(monkeypatch, name) for name in ("_load_checkpoint", "parse_pages")]
    for _ in range(2):  # the second run replaces a complete result
        evaluate_sample(tmp_path)
    interrupt_run(evaluate_sample, tmp_path)
    assert [spy.call_count for spy in spies] == [0, 0]
    evaluate_sample(tmp_path)
    assert [spy.call_count for spy in spies] == [CHECKPOINT_COUNT] * 2


def test_a_page_with_a_corrupt_checkpoint_is_scored_again(evaluate_sample, tmp_path, monkeypatch):
    evaluate_sample(tmp_path / "uninterrupted")
    empty_path, truncated_path, modified_path, _ = interrupt_run(evaluate_sample, tmp_path / "resumed")
    empty_path.write_bytes(b"")
    truncated_path.write_bytes(truncated_path.read_bytes()[:100])
    modified_path.write_bytes(modified_path.read_bytes().replace(b"1", b"2"))
    score_page = spy_on_function(monkeypatch, "score_page")
    evaluate_sample(tmp_path / "resumed")
    assert score_page.call_count == PAGE_COUNT - 1
    assert read_directory_contents(tmp_path / "resumed") == read_directory_contents(tmp_path / "uninterrupted")
