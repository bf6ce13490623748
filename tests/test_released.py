"""Results and stores that earlier releases wrote load without loss."""

import json
import re

import pytest

import acopbench
from acopbench.metrics.region_cer.metric import RegionCer
from acopbench.results import stats
from acopbench.results.storage import read_result
from acopboard.store import open_store
from builders import COLUMNS, read_json, run_command, unpack_release


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release_directory(request, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_release(request.param, tmp_path))
    return tmp_path


def get_ranking_rows():
    return json.loads(run_command("leaderboard", "--json").stdout)


def test_results_compare_as_they_did(release_directory):
    comparison, stored_comparison = acopbench.compare_results("columns", "no-columns"), read_json("compare.json")
    assert all(
        comparison[field] == stored_comparison[field] for field in ("cer_a", "cer_b", "p_value", "pages", "regions")
    )
    assert all(comparison["vrtf"][field] == stored_comparison["vrtf"][field] for field in ("p_value", "pages"))
    vrtf_a, vrtf_b = (read_json(f"{name}/summary.json")["vrtf"] for name in ("columns", "no-columns"))
    expected = [vrtf_a, vrtf_b, round(vrtf_a - vrtf_b, 6)]
    assert [comparison["vrtf"][field] for field in ("vrtf_a", "vrtf_b", "difference")] == expected
    assert acopbench.compare_results("vrtf", "vrtf")["vrtf"]["vrtf_a"] == read_json("vrtf/summary.json")["vrtf"]


@pytest.mark.parametrize("release_directory", ["0.2.0"], indirect=True)
def test_a_result_with_no_boxes_compares_by_page_cer(release_directory):
    assert acopbench.compare_results("text", "columns")["cer_a"] == read_json("text/summary.json")["page_cer"]


def test_stored_page_level_intervals_are_replaced_by_source_level_ones(release_directory):
    record, stored_record = get_ranking_rows()[0], read_json("leaderboard.json")[0]
    result = read_result(release_directory / "submissions" / record["id"])
    expected = stats.compute_interval(result.pages.get_ratios(RegionCer()))
    assert (record["unit"], record["scored_units"]) == ("source", 4)
    assert [record["cer_low"], record["cer_high"]] == expected
    assert record["cer_high"] > stored_record["cer_high"]


def test_entries_load_as_results(release_directory):
    comparison = acopbench.compare_results(*sorted(release_directory.glob("submissions/*/submission.json"))[:2])
    stored_records = read_json("leaderboard.json")
    assert [comparison["cer_a"], comparison["cer_b"]] == [record["ocr_region_cer"] for record in stored_records]
    assert [comparison["vrtf"]["vrtf_a"], comparison["vrtf"]["vrtf_b"]] == [record["vrtf"] for record in stored_records]


@pytest.mark.parametrize("release_directory", ["0.1.0"], indirect=True)
def test_a_result_under_other_rules_is_not_compared(release_directory):
    acopbench.evaluate_dataset("sample", COLUMNS, "new", overlays="none", jobs=1)
    with pytest.raises(acopbench.Refused, match=r"rules \(A: 1, B: "):
        acopbench.compare_results("columns", "new")


@pytest.mark.slow
def test_editing_an_entry_keeps_every_field_of_its_pages(release_directory):
    paths = sorted(release_directory.glob("submissions/*/submission.json"))
    assert len(paths) >= 2
    for path in paths:
        original = read_json(path)
        process = run_command("edit", "--dataset", "sample", "--name", original["details"]["name"], "--authors", "Us")
        assert process.returncode == 0, process.stderr
        edited = read_json(path)
        assert edited["details"] == original["details"] | {"authors": "Us"}
        assert edited["result"]["pages"] == original["result"]["pages"]


@pytest.mark.slow
def test_the_store_opens_and_rescore_brings_it_up_to_date(release_directory):
    before = open_store(None).refresh_snapshot()
    stored_records = read_json("leaderboard.json")
    # Those releases resampled the 6 pages of the sample, and this one resamples its 4 sources.
    fields = stored_records[0].keys() - {"cer_low", "cer_high", "on_par_with", "rank_range"}
    for record, stored_record in zip(get_ranking_rows(), stored_records, strict=True):
        assert {field: record[field] for field in fields} == {field: stored_record[field] for field in fields}
    assert len(re.findall("rescored|unchanged", run_command("rescore").stdout)) == len(before.entries)
    after = open_store(None).refresh_snapshot()
    current_summary = acopbench.evaluate_dataset("sample", COLUMNS, "new", overlays="none", jobs=1)
    assert [(record["name"], record["signature"]) for record in get_ranking_rows()] == [
        (record["name"], current_summary["signature"]) for record in stored_records
    ]
    assert get_ranking_rows()[0]["ocr_region_cer"] == current_summary["ocr_region_cer"]
    for entry_id, entry in before.entries.items():
        assert (
            after.entries[entry_id].model_copy(update={"result": entry.result, "scored_at": entry.scored_at}) == entry
        )
