import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from packaging.requirements import Requirement

import acopbench
import acopboard
from acopbench.cli import main
from acopboard.entry import get_utc_now
from acopboard.store import open_store
from board_entries import COLUMNS, add_entry, create_hub_pages, create_zip, make_result
from board_server import create_client, create_session_cookie, start_space, wait_for_result
from polling import wait_until

BOARD = "org/acopbench-leaderboard"
RESULTS = "org/acopbench-results"
DATASET = "RLALT/ACoPPer"


def run_publish(*options):
    assert main(["publish", "--namespace", "org", *options]) == 0


def parse_card_header(space):
    return yaml.safe_load(space.files["README.md"].decode().split("---\n")[1])


def build_session_options(name):
    return {"headers": {"Cookie": f"session={create_session_cookie(name)}"}}


def create_submit_function(dataset, predictions, directory):
    (directory / "p.zip").write_bytes(predictions)
    return lambda api, name: api.predict(dataset, handle_file(directory / "p.zip"), name, api_name="/submit")["id"]


def test_a_dry_run_lists_the_files_and_sends_no_hub_request(hub, capfd):
    run_publish("--dry-run")
    output = capfd.readouterr()
    assert all(text in output.out for text in (BOARD, RESULTS, "org/vrtf", "org/ocr_region_cer", "acopboard/rules.py"))
    assert "secret HF_TOKEN" in output.err
    assert hub.requests == []


def test_each_space_carries_its_source_and_requirements_and_no_secret(hub):
    run_publish("--maintainer", "user1")
    for name in ("acopbench-leaderboard", "ocr_region_cer", "vrtf"):
        space = hub.get_repo(f"org/{name}", "space")
        requirements = {
            requirement.name: requirement
            for requirement in map(Requirement, space.files["requirements.txt"].decode().splitlines())
        }
        assert {"numpy", "rapidfuzz"} <= requirements.keys()
        assert not {"acopbench", "pytest", "dask"} & requirements.keys()
        assert parse_card_header(space)["sdk_version"] in requirements["gradio"].specifier
        assert {"app.py", "acopbench/api.py", "acopbench/sample/dataset/rules.jpg"} <= space.files.keys()
        assert not [path for path in space.files if "__pycache__" in path or "_shipped" in path]
        assert not any(hub.token.encode() in data for data in space.files.values())
    board = hub.get_repo(BOARD, "space")
    assert parse_card_header(board)["hf_oauth"] is True
    settings = json.loads(board.files["board.json"])
    assert (settings["maintainers"], settings["datasets"]) == (
        ["maintainer1", "user1"],
        ["RLALT/ACoPPer", "RLALT/ACoPDoc"],
    )


def test_the_space_lacks_no_file_of_either_package(hub):
    """Publishing uploads only `_SOURCE_SUFFIXES`, so a new file type must be added there."""
    run_publish()
    for root in (Path(package.__file__).parent for package in (acopbench, acopboard)):
        files = {path.relative_to(root.parent).as_posix() for path in root.rglob("[!.]*") if path.is_file()}
        expected_paths = {name for name in files if not re.search("/(__pycache__|_shipped)/", name)}
        assert expected_paths - hub.get_repo(BOARD, "space").files.keys() == set()


def test_publishing_again_keeps_the_store_and_drops_only_stale_source(hub):
    run_publish()
    add_entry(open_store(RESULTS), "system", make_result())
    hub.get_repo(RESULTS).create_commit({"README.md": b"Edited"})
    hub.get_repo(BOARD, "space").create_commit({"acopboard/gone.py": b"", "NOTES.md": b"Mine"})
    heads = hub.get_repo(RESULTS).head, hub.get_repo("org/vrtf", "space").head
    run_publish()
    assert (hub.get_repo(RESULTS).head, hub.get_repo("org/vrtf", "space").head) == heads
    assert {"acopboard/gone.py", "NOTES.md"} & hub.get_repo(BOARD, "space").files.keys() == {"NOTES.md"}


def test_static_spaces_show_the_store_and_still_hold_the_metric_scripts(hub):
    run_publish("--static")
    add_entry(open_store(RESULTS), "A stored system", make_result())
    run_publish("--static")
    spaces = [repo for repo in hub.repos.values() if repo.type == "space"]
    assert [(space.sdk, parse_card_header(space)["sdk"]) for space in spaces] == [("static", "static")] * 4
    assert b"A stored system" in hub.get_repo(BOARD, "space").files["index.html"]
    assert "vrtf.py" in hub.get_repo("org/vrtf", "space").files


def test_the_static_board_has_its_date_and_a_contact(hub):
    run_publish("--static", "--contact", "board@example.org")
    page = hub.get_repo(BOARD, "space").files["index.html"].decode()
    assert f"Published on {get_utc_now().date()}" in page and 'href="mailto:board@example.org"' in page


@pytest.mark.parametrize("kind", [["--static"], []], ids=["static", "gradio"])
def test_a_typo_creates_no_repository_and_empties_no_board(hub, capfd, kind):
    hub.add_repo(RESULTS)
    hub.add_repo("org/empty")
    add_entry(open_store(RESULTS), "A stored system", make_result())
    run_publish(*kind, "--dataset", "sample")
    assert "sample: 1 entry\n  A stored system" in capfd.readouterr().err
    before = {key: repo.head for key, repo in hub.repos.items()}
    for options in (
        ["--dataset", "sample", "--store", "org/acopbench-result"],
        ["--dataset", "sample", "--store", "org/empty"],
        ["--dataset", "org/sampel"],
        ["--dataset", "sample", "org/sampel"],
    ):
        assert main(["publish", "--namespace", "org", *kind, *options]) == 1
        assert "--allow-empty" in capfd.readouterr().err
    assert {key: repo.head for key, repo in hub.repos.items()} == before
    run_publish(*kind, "--dataset", "sample", "--store", "org/empty", "--allow-empty")
    assert "sample: 0 entries" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--namespace", "others"], "denied access"), (["--store", "./here"], "cannot read this machine's directories")],
)
def test_invalid_publish_options_create_no_repository(hub, capfd, options, message):
    assert main(["publish", "--namespace", "org", *options]) == 1
    assert message in capfd.readouterr().err
    assert hub.repos == {}


@pytest.mark.slow
def test_a_published_metric_loads_by_its_name(hub, tmp_path):
    run_publish()
    code = """import evaluate
word = dict(x1=10, y1=10, x2=90, y2=40, group_row=0, text="abcx")
box = dict(id="a", label="Text", bbox=[0, 0, 400, 200], transcription="abcd")
print(evaluate.load("org/ocr_region_cer").compute(predictions=[[word]], references=[[box]])["ocr_region_cer"])"""
    environment = hub.build_env(HF_EVALUATE_OFFLINE="0", HF_HOME=str(tmp_path))
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment).strip() == b"0.25"


@pytest.mark.slow
def test_a_space_authenticates_and_authorizes_callers(hub, tmp_path):
    files, predictions = create_hub_pages(1)
    hub.add_repo(DATASET, files)
    submit = create_submit_function(DATASET, predictions, tmp_path)
    run_publish("--daily-limit", "1")
    with start_space(hub, tmp_path / "disk") as url:
        anonymous, user1 = create_client(url), create_client(url, **build_session_options("user1"))
        user2, maintainer = (
            create_client(url, oauth_token=hub.add_user("user2")),
            create_client(url, oauth_token=hub.token),
        )
        assert wait_for_result(anonymous, submit(user1, "System"))["owner"] == "user1"
        before = hub.get_repo(RESULTS).head
        for call, message in [
            (lambda: submit(anonymous, "other"), "sign in"),
            (lambda: anonymous.predict(DATASET, "System", api_name="/withdraw"), "sign in"),
            (lambda: submit(create_client(url, oauth_token="hf_expired"), "other"), "does not know this token"),
            (lambda: submit(user2, "SYSTEM"), "belongs to user1"),
            (lambda: user2.predict(DATASET, "System", api_name="/withdraw"), "belongs to user1"),
            (lambda: user2.predict(DATASET, "System", link="https://a.test", api_name="/edit"), "belongs to user1"),
            (lambda: submit(maintainer, "System"), "confirm that you replace their entry"),
            (lambda: submit(user1, "second"), "1 of your 1 submissions in 24 hours"),
        ]:
            with pytest.raises(AppError, match=message):
                call()
        assert hub.get_repo(RESULTS).head == before
        user1.predict(DATASET, "System", authors="Us", api_name="/edit")
        assert anonymous.predict(DATASET, metric="page_cer", api_name="/ranking")[0]["authors"] == "Us"
        assert "user1's scored entry" in maintainer.predict(DATASET, "System", api_name="/withdraw")
        assert anonymous.predict(DATASET, api_name="/ranking") == []


@pytest.mark.slow
def test_ten_concurrent_submissions_survive_a_kill_during_scoring(hub, tmp_path):
    submit = create_submit_function("sample", create_zip(COLUMNS), tmp_path)
    run_publish("--dataset", "sample")
    with start_space(hub, tmp_path / "first disk") as url, ThreadPoolExecutor(10) as pool:
        api = create_client(url, oauth_token=hub.token)
        ids = list(pool.map(lambda number: submit(api, f"system {number}"), range(10)))
        ids.append(submit(api, "last"))
        wait_until(
            lambda: (
                api.predict(open_store(RESULTS).refresh_snapshot().get_pending_entries()[0].id, api_name="/status")[
                    "state"
                ]
                == "scoring"
            )
        )
    assert open_store(RESULTS).refresh_snapshot().get_pending_entries()
    with start_space(hub, tmp_path / "second disk") as url:
        api = create_client(url)
        assert [wait_for_result(api, entry_id)["rank"] for entry_id in ids] == [1] * 11
    assert open_store(RESULTS).refresh_snapshot().problems == []
    stored = {path for path in hub.get_repo(RESULTS).files if "/" in path}
    assert stored == {f"{entry_id}/{name}" for entry_id in ids for name in ("submission.json", "predictions.zip")}
