"""`submit` and `rescore` store the figures of `evaluate`, and render no report."""

import json
import shutil
from pathlib import Path

import pytest

import acopbench
from acopbench.cli import main
from acopbench.reporting import output, writer
from acopbench.run import page_steps
from builders import COLUMNS, SAMPLE, read_json
from dataset_factories import omit_keys

pytestmark = pytest.mark.slow

REPORT_ONLY_FIELDS = ("error_split", "odd_text_rate")


def run_without_reports(monkeypatch, *arguments):
    """Runs a command on `dataset` and `store` in this process, and returns the `result` of the only entry."""

    def fail_test(*_):
        pytest.fail(f"{arguments[0]} rendered or wrote a report")

    with monkeypatch.context() as patch:
        patch.setattr("acopbench.run.workers.count_usable_cores", lambda: 1)  # a spawned worker would lack the patches
        patch.setattr(page_steps, "render_page_output", fail_test)
        patch.setattr(writer, "ReportWriter", fail_test)
        patch.setattr(output, "stage_output", fail_test)
        assert main([*arguments, "--dataset", "dataset", "--store", "store"]) == 0
    assert sorted(path.name for path in Path().iterdir()) == ["dataset", "store"]
    assert sorted(path.name for path in Path("store").glob("*/*")) == ["predictions.zip", "submission.json"]
    return read_json(next(Path("store").glob("*/submission.json")))["result"]


def assert_matches_evaluate(result, output_directory):
    acopbench.evaluate_dataset("dataset", COLUMNS, output_directory, jobs=1)
    summary = read_json(output_directory / "summary.json")
    assert result["signature"] == summary["signature"]
    assert result["pages"] == [omit_keys(page, *REPORT_ONLY_FIELDS) for page in summary["pages"]]
    assert list(result["scores"]) == ["region_cer", "page_cer", "vrtf"]
    vrtf_score = result["scores"]["vrtf"]["unfiltered"]
    assert (vrtf_score["value"], vrtf_score["interval"]) == (summary["vrtf"], summary["intervals"]["vrtf"])
    assert result["scores"]["region_cer"].keys() == result["scores"]["page_cer"].keys() == summary["variants"].keys()
    for variant, figures in summary["variants"].items():
        assert result["scores"]["region_cer"][variant] == {
            "value": figures["ocr_region_cer"],
            "interval": summary["intervals"]["cer"][variant],
            "columns": {
                "clean_box_cer": figures["normal_single_box_region"]["cer"],
                "merged_rows": figures["multiple_boxes_rate"],
                "split_rows": figures["split_line_rows_rate"],
                "stray_rows": figures["no_box_rate"],
            },
        }
        assert result["scores"]["page_cer"][variant] == {
            "value": summary["page_cer_summary"]["variants"][variant]["page_cer"],
            "interval": summary["intervals"]["page_cer"][variant],
            "columns": {},
        }


def test_submit_and_rescore_match_evaluate_and_write_no_report(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE / "dataset", tmp_path / "work/dataset").parent)
    submitted = run_without_reports(monkeypatch, "submit", "--predictions-dir", str(COLUMNS), "--name", "system")
    assert_matches_evaluate(submitted, tmp_path / "submitted")

    page = read_json("dataset/rules.json")
    page["annotations"][0]["transcription"] += " նոր"
    Path("dataset/rules.json").write_text(json.dumps(page))
    rescored = run_without_reports(monkeypatch, "rescore")
    assert rescored["scores"] != submitted["scores"]
    assert_matches_evaluate(rescored, tmp_path / "rescored")
