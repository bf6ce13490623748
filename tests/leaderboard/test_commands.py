import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from acopbench.cli import main
from acopbench.results.storage import parse_entry_result, serialize_entry_result
from acopbench.run.jobs import evaluate_submission
from acopbench.truth import open_dataset
from acopboard.boards import resolve_boards
from acopboard.package_data import get_data_path
from acopboard.store import open_store
from acopboard.store.snapshot import StoreSnapshot
from board_entries import COLUMNS, NO_COLUMNS, create_hub_pages
from builders import read_directory_contents


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        return capfd.readouterr()

    return run_command


def write_pages(directory, **texts):
    """A dataset with no scans and one box a page, and beside it predictions that read every page as `abcd`."""
    for name, text in texts.items():
        box = {"id": "a", "label": "Text", "bbox": [0, 0, 2000, 2000], "transcription": text}
        page = {"page_id": name, "image_width": 2000, "image_height": 2000, "annotations": [box]}
        for path, content in [
            (f"dataset/{name}.json", json.dumps(page)),
            (f"words/{name}.csv", "x1,y1,x2,y2,group_row,text\n100,100,1900,1900,0,abcd\n"),
        ]:
            Path(directory, path).parent.mkdir(parents=True, exist_ok=True)
            Path(directory, path).write_text(content)
    return "--dataset", Path(directory, "dataset"), "--predictions-dir", Path(directory, "words")


def get_ranking_rows(run, *options):
    rows = json.loads(run("leaderboard", "--json", *options).out)
    return [(row["dataset"], row["rank"], row["name"], row["ocr_region_cer"]) for row in rows]


def test_the_shipped_entries_are_what_the_sample_scores_today(tmp_path):
    """If this fails, run `acopbench rescore`; if the sample's predictions changed, submit them again."""
    store, sample = open_store(str(get_data_path("submissions"))), open_dataset("sample")
    entries = {entry.details.name: entry for entry in store.refresh_snapshot().get_scored_entries("sample")}
    text = get_data_path("submissions") / entries["Tesseract, text only"].id / "predictions.zip"
    for name, directory in [("columns", COLUMNS), ("no columns", NO_COLUMNS), ("text only", text)]:
        outcome = evaluate_submission(sample, directory, tmp_path / name)
        stored = replace(entries[f"Tesseract, {name}"].result, acopbench_version=outcome.result.acopbench_version)
        assert stored == parse_entry_result(serialize_entry_result(outcome.result))
        for page, summary_page in zip(stored.pages, outcome.summary["pages"], strict=True):
            assert page.other_fields.items() <= summary_page.items()


@pytest.mark.slow
def test_rescore_leaves_the_shipped_entries_byte_identical(run):
    expected = read_directory_contents(shutil.copytree(get_data_path("submissions"), Path("store")))
    assert run("rescore", "--store", "store").out.count("unchanged") == 3
    assert read_directory_contents(Path("store")).items() >= expected.items()


def test_page_cer_ranks_every_entry_and_region_cer_says_how_many_it_leaves_out(run):
    assert "Region CER leaves out 1 system with no boxes" in run("leaderboard", "--json").err
    rows = json.loads(run("leaderboard", "--json", "--metric", "page_cer", "--variant", "all").out)
    assert [row["rank"] for row in sorted(rows, key=lambda row: row["page_cer"])] == [1, 2, 3]
    assert {(row["metric"], row["variant"], len(row["rank_range"])) for row in rows} == {("page_cer", "all", 2)}
    assert [row["name"] for row in rows if row["ocr_region_cer"] is None] == ["Tesseract, text only"]


def test_an_empty_directory_shows_the_shipped_entries_and_stays_empty(run, tmp_path):
    rows = json.loads(run("leaderboard", "--json").out)
    assert [(row["rank"], row["name"]) for row in rows] == [(1, "Tesseract, columns"), (2, "Tesseract, no columns")]
    assert all(0 < row["vrtf"] <= 1 for row in rows)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_submit_replace_and_withdraw(run, store_location):
    arguments = *write_pages("mine", p1="abcd", p2="abcx"), "--store", store_location
    assert "rank 1 of 1 on mine, Region CER 12.50%" in run("submit", *arguments, "--name", "Mine").out
    Path("mine/words/p1.csv").rename("mine/words/summary.json")
    assert "Replaced" in run("submit", *arguments, "--name", "MINE").err
    assert get_ranking_rows(run, "--store", store_location) == [("mine", 1, "MINE", 0.625)]
    run("withdraw", "--dataset", "mine/dataset", "--name", "mine", "--store", store_location)
    assert get_ranking_rows(run, "--store", store_location) == []


def test_refused_predictions_leave_nothing(run):
    arguments = write_pages("mine", p1="abcd")
    Path("mine/words/p1.csv").write_text("x1,y1,x2,y2,group_row,text\nten,1,2,3,0,a\n")
    assert "p1.csv, line 2" in run("submit", *arguments, "--name", "A", "--store", "store", status=1).err
    assert not Path("store").exists()


@pytest.mark.slow
def test_rescore_brings_every_entry_to_the_changed_dataset_with_its_scale(run, store_location):
    arguments = *write_pages("mine", p1="abcd"), "--store", store_location
    Path("mine/words/p1.csv").write_text("x1,y1,x2,y2,group_row,text\n0.1,0.1,0.9,0.9,0,abcd\n")
    run("submit", *arguments, "--name", "old", "--scale", "unit")
    write_pages("mine", p1="abcx")
    Path("mine/words/p1.csv").write_text("x1,y1,x2,y2,group_row,text\n100,100,1900,1900,0,abcx\n")
    run("submit", *arguments, "--name", "new")
    assert get_ranking_rows(run, "--store", store_location) == [("mine", 1, "new", 0)]
    assert "their signature differs: old" in run("leaderboard", "--json", "--store", store_location).err
    assert "Give its path with --dataset" in run("rescore", "--store", store_location, status=1).err
    assert "old: rescored" in run("rescore", "--store", store_location, "--dataset", "mine/dataset").out
    assert get_ranking_rows(run, "--store", store_location) == [("mine", 1, "new", 0), ("mine", 2, "old", 0.25)]
    before = open_store(store_location).refresh_snapshot().listing
    assert "rescored" not in run("rescore", "--store", store_location, "--dataset", "mine/dataset").out
    assert open_store(store_location).refresh_snapshot().listing == before


def test_rescore_names_an_entry_that_it_cannot_score_and_goes_on(run):
    arguments = *write_pages("mine", p1="abcd"), "--store", "store"
    for name in ("sound", "broken"):
        run("submit", *arguments, "--name", name)
    next(Path("store").glob("broken*/predictions.zip")).unlink()
    write_pages("mine", p1="abcx")
    assert "broken is left as it was" in run("rescore", "--store", "store", "--dataset", "mine/dataset", status=1).err
    assert get_ranking_rows(run, "--store", "store") == [("mine", 1, "sound", 0.25)]


def test_local_boards_are_named_after_their_directories_and_survive_a_move(run):
    for directory, pages in [
        ("a", {"a1": "abcd"}),
        ("b", {"b1": "abcx"}),
        ("b", {"b1": "abxx"}),
        ("c/b", {"c1": "abcd"}),
    ]:
        run("submit", *write_pages(directory, **pages), "--name", "system", "--store", "store")
    shutil.move("a", "moved")
    assert get_ranking_rows(run, "--store", "store") == [
        ("a", 1, "system", 0),
        ("b", 1, "system", 0.5),
        ("b (c)", 1, "system", 0),
    ]
    assert get_ranking_rows(run, "--store", "store", "--dataset", "moved/dataset") == [("a", 1, "system", 0)]
    mismatched_arguments = (
        "--dataset",
        "moved/dataset",
        "--predictions-dir",
        "b/words",
        "--name",
        "system",
        "--store",
        "store",
    )
    assert "they match 1 of the 1 pages of b. Choose that dataset" in run("submit", *mismatched_arguments, status=1).err


def test_a_directory_named_sample_is_not_the_built_in_sample(run):
    write_pages("mine", p1="abcd")
    Path("mine/dataset").rename("mine/sample")
    run("submit", "--dataset", "mine/sample", "--predictions-dir", "mine/words", "--name", "system", "--store", "store")
    assert get_ranking_rows(run, "--store", "store") == [("sample (mine)", 1, "system", 0)]


@pytest.mark.slow
def test_a_dataset_has_one_board_whatever_the_case_of_its_id_and_the_name_of_its_only_split(run, hub):
    files, predictions = create_hub_pages(1, "train")
    hub.add_repo("Org/Pages", files)
    Path("p.zip").write_bytes(predictions)
    assert [board.name for board in resolve_boards(["org/pages", "ORG/PAGES"], StoreSnapshot())] == ["Org/Pages"]
    for name, *dataset in [("a", "org/pages"), ("b", "ORG/pages", "--split", "train")]:
        run("submit", "--dataset", *dataset, "--predictions-dir", "p.zip", "--name", name, "--store", "store")
    expected = [("Org/Pages", 1, "a", 0), ("Org/Pages", 1, "b", 0)]
    assert get_ranking_rows(run, "--store", "store", "--dataset", "org/PAGES") == expected
    assert run("rescore", "--store", "store").out.count("unchanged") == 2


def test_edit_changes_only_what_it_is_given(run):
    entry = "--dataset", "sample", "--name", "tesseract, columns"
    before = json.loads(run("leaderboard", "--json").out)[0]
    assert "nothing was given" in run("edit", *entry, status=1).err
    run("edit", *entry, "--description", "", "--new-name", "Best")
    assert json.loads(run("leaderboard", "--json").out)[0] == before | {"name": "Best", "description": ""}


def test_replacing_another_users_entry_in_a_repository_requires_as_maintainer(run, hub, monkeypatch):
    hub.add_repo("org/results")
    arguments = "submit", *write_pages("mine", p1="abcd"), "--store", "org/results", "--name", "system"
    run(*arguments)
    monkeypatch.setenv("HF_TOKEN", hub.add_user("user2", orgs=["org"]))
    assert "belongs to maintainer1" in run(*arguments, status=1).err
    assert "Replaced" in run(*arguments, "--as-maintainer").err
