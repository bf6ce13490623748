"""A run removes and replaces only what a run wrote."""

import itertools
import json
import shutil
import threading

import pytest

import acopbench
from acopbench.reporting import output
from builders import (
    COLUMNS,
    NO_COLUMNS,
    SAMPLE,
    inject_path_failure,
    make_box,
    make_word,
    read_directory_contents,
    run_command,
    unpack_release,
    write_page,
)
from polling import wait_until

KIT_REPORT = "overall_accuracy_report.json"


@pytest.fixture
def run(tmp_path):
    def evaluate_page(output_dir, page="p", **options):
        write_page(tmp_path / page, page, [make_box("a", (0, 0, 90, 30), "օր")], [make_word((0, 0, 90, 30), 0, "օր")])
        truth, predictions = tmp_path / page / "truth", tmp_path / page / "predictions"
        acopbench.evaluate_dataset(truth, predictions, output_dir, vrtf=False, jobs=1, **options)
        return read_directory_contents(output_dir)

    return evaluate_page


def write_user_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text('{"summary": "mine"}')
    return {name: (directory / name).read_bytes() for name in names}


def drop_hidden_files(contents):
    return {name: data for name, data in contents.items() if not name.startswith(".")}


@pytest.mark.parametrize("earlier", ["none", "this release's", "one with no manifest"])
@pytest.mark.parametrize(
    "name", [KIT_REPORT, "summary.json", "report.html", "report_files/p.js", "region_overlays/unfiltered/p.png"]
)
@pytest.mark.slow
def test_a_users_file_is_not_overwritten(run, tmp_path, name, earlier):
    directory = tmp_path / "out"
    if earlier != "none":
        run(directory, "other" if "/" in name else "p")
    if earlier == "one with no manifest":
        (directory / ".acopbench-files.json").unlink()
    write_user_files(directory, name)
    before = read_directory_contents(directory)
    with pytest.raises(acopbench.Refused) as error:
        run(directory)
    assert any(f"{name}: acopbench did not write this" in str(problem) for problem in error.value.problems)
    assert read_directory_contents(directory) == before


def test_user_files_are_preserved_and_the_earlier_result_is_removed(run, tmp_path):
    names = ("notes.txt", "region_overlays/mine/fig.png", "region_overlays/all/fig.png", "report_files/fig.png")
    user_files = write_user_files(tmp_path / "out", *names, "vrtf_report.json")
    run(tmp_path / "out", "earlier", overlays="all", filters="photo")
    user_files |= write_user_files(tmp_path / "out", "region_overlays/all/earlier.png")
    assert run(tmp_path / "out") == run(tmp_path / "fresh") | user_files
    assert not (tmp_path / "out/region_overlays/custom").exists()


def test_vrtf_beside_the_upstream_kits_reports_leaves_them(tmp_path):
    user_files = write_user_files(tmp_path, KIT_REPORT, "region_overlays/unfiltered/rules.png")
    for _ in range(2):
        acopbench.score_document(SAMPLE / "dataset", COLUMNS, tmp_path, overlays="none", jobs=1)
    assert user_files.items() < read_directory_contents(tmp_path).items()


@pytest.mark.parametrize("result", ["columns", "no-columns", "vrtf"])
def test_a_result_of_the_first_release_is_replaced(run, tmp_path, result):
    directory = unpack_release("0.1.0", tmp_path / "old") / result
    user_files = write_user_files(directory, "region_overlays/mine/fig.png", "region_overlays/unfiltered/fig.png")
    assert run(directory) == run(tmp_path / "fresh") | user_files


def test_a_manifest_or_a_link_cannot_lead_outside_the_result(run, tmp_path):
    directory = tmp_path / "out"
    run(directory)
    moved_directory = shutil.move(directory / "region_overlays", tmp_path / "moved")
    (directory / "region_overlays").symlink_to(moved_directory)
    shutil.copy(directory / KIT_REPORT, tmp_path / "copy.json")
    manifest = json.loads((directory / ".acopbench-files.json").read_bytes())
    for name in "../copy.json", "report_files/../../copy.json", str(tmp_path / "copy.json"):
        manifest["files"][name] = manifest["files"][KIT_REPORT]
    (directory / ".acopbench-files.json").write_text(json.dumps(manifest))
    with pytest.raises(acopbench.Refused, match="region_overlays"):
        run(directory)
    run(directory, overlays="none")
    assert (tmp_path / "copy.json").exists() and len(read_directory_contents(moved_directory)) == 2


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.slow
def test_a_kill_at_any_step_of_the_move_loses_nothing(run, tmp_path, monkeypatch, has_manifest):
    user_files = write_user_files(tmp_path / "start", "region_overlays/mine/fig.png")
    earlier, expected = run(tmp_path / "start", "earlier"), run(tmp_path / "fresh") | user_files
    if not has_manifest:
        (tmp_path / "start/.acopbench-files.json").unlink()
    for step in itertools.count():
        directory = shutil.copytree(tmp_path / "start", tmp_path / f"out{step}")
        try:
            with inject_path_failure(monkeypatch, step, "rename", "replace", "unlink"):
                run(directory)
            break
        except KeyboardInterrupt:
            visible_files = drop_hidden_files(read_directory_contents(directory))
        if "summary.json" in visible_files:
            assert any(visible_files == drop_hidden_files(contents) for contents in (earlier, expected))
        assert run(directory) == expected
    assert step > 20


def test_a_second_run_is_refused_after_the_lock_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_LOCK_SECONDS", 0)
    with output.stage_output(tmp_path), pytest.raises(acopbench.Refused, match="another run"):
        acopbench.evaluate_dataset("sample", COLUMNS, tmp_path)


def test_runs_that_contend_for_the_lock_all_finish(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_LOCK_SECONDS", 60)
    completed_runs = []

    def write_results(number):
        for _ in range(10):
            with output.stage_output(tmp_path / "out") as stage:
                for name in "report.html", "summary.json":
                    (stage.result_directory / name).write_text(str(number))
            completed_runs.append(number)

    threads = [threading.Thread(target=write_results, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    wait_until(lambda: not any(thread.is_alive() for thread in threads))
    contents = read_directory_contents(tmp_path / "out")
    assert len(completed_runs) == 40 and len(contents) == 3 and contents["report.html"] == contents["summary.json"]


@pytest.mark.slow
def test_a_tilde_is_the_home_directory(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / "home")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    predictions, fast_options = "~/predictions/tesseract-columns", {"overlays": "none", "jobs": 1}
    assert acopbench.validate("~/dataset", predictions).ok
    acopbench.evaluate_dataset("~/dataset", predictions, "~/a", vrtf=False, **fast_options)
    acopbench.score_document("~/dataset/rules.jpg", f"{predictions}/rules.csv", "~/v", **fast_options)
    assert acopbench.vrtf_score([f"{predictions}/rules.csv"], ["~/dataset/rules.jpg"])["vrtf"] > 0.5
    run_command("evaluate", "--dataset=sample", "--predictions-dir", NO_COLUMNS, "--output-dir=~/b", "--no-vrtf")
    assert acopbench.compare_results("~/a", "~/b")["cer_difference"] < 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
