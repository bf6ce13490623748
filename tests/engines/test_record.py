"""The run record: model changes, warnings when scoring, and version 1.

`run-0.2.0.zip` is what acopbench 0.2.0 wrote against the mock server with `--max-tokens 10`, and never changes. In it
p1 is complete, p2 is cut off, p3 failed and p4 is empty.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import acopbench
from acopbench.cli import main
from acopbench.engines import RECORD_FILE_NAME
from acopbench.engines.record_format import parse_record, serialize_lines
from browser import chromium, tab  # noqa: F401
from builders import make_box, read_directory_contents, read_json, write_page
from chat_server import create_completion, create_error_response, get_chat_options, run_chat_server

RESPONSES = {101: create_completion("էջ", None), 102: create_completion("կես", "length"), 103: create_completion("")}
EXPECTED_WARNINGS = {"unknown-finish": ["p1"], "cut-off": ["p2"], "empty-answer": ["p3"]}


@pytest.fixture
def evaluate(scans, tmp_path, capsys):
    """Scores predictions against a truth for `scans`. Returns the pages of each `run_warnings` kind, and stderr."""

    def evaluate_predictions(predictions):
        for scan in scans.iterdir():
            with Image.open(scan) as image:
                write_page(tmp_path, scan.stem, [make_box("a", (0, 0, 100, 40), "էջ")], size=image.size)
            shutil.copy(scan, tmp_path / "truth")
        arguments = ["--dataset", tmp_path / "truth", "--predictions", predictions, "--output-dir", tmp_path / "result"]
        assert main(["evaluate", "--jobs", "1", *map(str, arguments)]) == 0
        warnings = read_json(tmp_path / "result/summary.json")["run_warnings"]
        return {warning["kind"]: warning["pages"] for warning in warnings}, capsys.readouterr().err

    return evaluate_predictions


@pytest.fixture
def predictions(run):
    with run_chat_server(lambda request: RESPONSES[request.image.width]) as server:
        return run(*get_chat_options(server, "--max-tokens", 10)).output_directory


@pytest.fixture
def version_1_directory(scans, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("run-0.2.0.zip"), tmp_path)
    for path in (tmp_path / "out").iterdir():
        os.utime(path, (1000, 1000))  # extraction does not restore modification times
    return tmp_path / "out"


def set_base_url(output_directory, base_url):
    """The mock's port differs from the recorded one."""
    record = output_directory / RECORD_FILE_NAME
    record.write_bytes(re.sub(rb"http://[^\"]+", base_url.encode(), record.read_bytes()))


def test_a_resumed_run_stops_if_the_served_model_has_changed(run):
    def handle_request(request):
        return (
            create_error_response(403, "denied")
            if model == "old" and request.image.width > 101
            else create_completion(model, model=model)
        )

    model = "old"
    with run_chat_server(handle_request) as server:
        run(*get_chat_options(server))
        model = "new"
        server.requests.clear()
        result = run(*get_chat_options(server, "--jobs", 1))
    assert (result.status, result.files, len(server.requests)) == (1, {"p1.md": "old"}, 1)
    assert "model new, but this directory holds answers from old" in result.stderr and "--output-dir" in result.stderr
    assert '"content": "new"' in result.archive


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_run_stops_if_the_served_model_changes_midway(run, jobs):
    def handle_request(request):
        model = "new" if request.image.width == 102 else "old"
        return create_completion(model, model=model)

    with run_chat_server(handle_request) as server:
        result = run(*get_chat_options(server, "--jobs", jobs))
    assert (result.status, len(set(result.files.values()))) == (1, 1)
    assert "answers from" in result.stderr


def test_every_scoring_interface_repeats_the_warnings(evaluate, predictions, tmp_path):
    warnings, stderr = evaluate(predictions)
    assert warnings == EXPECTED_WARNINGS
    assert "warning: 1 page with an answer that was cut off at the token limit: p2" in stderr
    validation = acopbench.validate(tmp_path / "truth", predictions, jobs=1)
    assert validation.ok and {problem.kind for problem in validation.problems} >= EXPECTED_WARNINGS.keys()
    with pytest.warns(UserWarning) as caught:
        acopbench.evaluate_dataset(tmp_path / "truth", predictions, tmp_path / "result", jobs=1)
    assert any("cut off" in str(warning.message) for warning in caught)


def test_vrtf_repeats_the_warnings(run, scans, tmp_path):
    blocks = json.dumps([{"bbox_2d": [100, 100, 900, 500], "text_content": "էջ"}])
    with run_chat_server(
        lambda request: create_completion(blocks, "length" if request.image.width == 102 else "stop")
    ) as server:
        result = run(*get_chat_options(server))
    with pytest.warns(UserWarning) as caught:
        summary = acopbench.score_document(scans, result.output_directory, tmp_path / "result", jobs=1)
    assert [warning["pages"] for warning in summary["run_warnings"]] == [["p2"]]
    assert any("cut off" in str(warning.message) for warning in caught)


def test_the_warnings_survive_a_zip_and_whitespace_changes(evaluate, predictions, tmp_path):
    (predictions / "p2.md").write_bytes("կես\r\n".encode("utf-8-sig"))
    archive = shutil.make_archive(str(tmp_path / "submission"), "zip", tmp_path, "out")
    assert evaluate(archive)[0] == EXPECTED_WARNINGS


@pytest.mark.parametrize("file_name", ["p2.md", "p2.txt"])
def test_a_replaced_file_gets_no_warning(evaluate, predictions, file_name):
    (predictions / "p2.md").unlink()
    (predictions / file_name).write_text("ամբողջ", "utf-8")
    warnings, stderr = evaluate(predictions)
    assert warnings == {"unknown-finish": ["p1"], "empty-answer": ["p3"]} and "cut off" not in stderr


def test_an_edited_answer_is_not_requested_again(run):
    with run_chat_server(lambda request: create_completion("կես", "length")) as server:
        (run(*get_chat_options(server, "--max-tokens", 10)).output_directory / "p2.md").write_text("edited")
        result = run(*get_chat_options(server, "--max-tokens", 20))
    assert (result.files["p2.md"], len(server.requests)) == ("edited", 5) and "p2" not in result.stderr


def test_an_answer_for_a_different_scan_is_reported_when_scored(evaluate, predictions, scans):
    Image.new("RGB", (101, 80), "blue").save(scans / "p1.png")
    assert evaluate(predictions)[0]["scan-changed"] == ["p1"]


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        (b'"format_version":2', b'"format_version":3', "format_version 3 needs a later release"),
        (b'"cut_off":true', b'"cut_off":[]', "line 3: cut_off"),
        (b'"file":"p2.md"', b'"file":"../p2.md"', "file must be inside the directory"),
        (b'{"page_name":"p1"', b"{", "line 2"),
    ],
)
def test_an_invalid_record_stops_a_run_but_not_scoring(evaluate, predictions, original, replacement, message):
    (predictions / RECORD_FILE_NAME).write_bytes(
        (predictions / RECORD_FILE_NAME).read_bytes().replace(original, replacement)
    )
    warnings, stderr = evaluate(predictions)
    assert list(warnings) == ["invalid-run-record"] and message in stderr
    expected_contents = read_directory_contents(predictions)
    arguments = ["--images", predictions.with_name("scans"), "--output-dir", predictions, "--engine", "builtins:repr"]
    assert (main(["run", *map(str, arguments)]), read_directory_contents(predictions)) == (1, expected_contents)


def test_unknown_settings_and_conditions_survive_a_rewrite():
    data = (
        b'{"engine":"chat","settings":{"model":"m","seed":1}}\n'
        b'{"page_name":"p1","conditions":{"max_tokens":null,"effort":"low"},"file":"p1.md"}\n'
    )
    header, entries = parse_record(data)
    assert serialize_lines([header, *entries.values()]) == data


def test_a_version_1_record_gives_warnings_until_the_file_is_replaced(evaluate, version_1_directory):
    expected_contents = read_directory_contents(version_1_directory)
    assert evaluate(version_1_directory)[0] == {"cut-off": ["p2"], "empty-answer": ["p4"]}
    assert read_directory_contents(version_1_directory) == expected_contents
    (version_1_directory / "p2.md").write_text("ամբողջ", "utf-8")
    assert evaluate(version_1_directory)[0] == {"empty-answer": ["p4"]}


def test_a_version_1_record_resumes_with_its_own_settings(run, version_1_directory):
    original_entry = json.loads((version_1_directory / RECORD_FILE_NAME).read_bytes().splitlines()[1])
    with run_chat_server(lambda request: create_completion("նոր")) as server:
        set_base_url(version_1_directory, server.url)
        result = run(*get_chat_options(server, "--max-tokens", 10))
        assert result.files == {"p1.md": "առաջին", "p2.md": "կես", "p3.md": "նոր", "p4.md": "նոր"}
        assert result.header["format_version"] == 2 and original_entry.items() <= result.pages["p1"].items()
        result = run(*get_chat_options(server, "--max-tokens", 20))
    assert (result.status, result.files["p2.md"]) == (0, "նոր") and "կես" in result.archive
    assert [request.detail for request in server.requests] == [None] * 3


def test_a_version_1_record_of_two_models_is_rejected_and_reported(run, evaluate, version_1_directory):
    record = version_1_directory / RECORD_FILE_NAME
    record.write_bytes(record.read_bytes().replace(b'"served"', b'"other"', 1))
    with run_chat_server(lambda request: create_completion("նոր")) as server:
        set_base_url(version_1_directory, server.url)
        result = run(*get_chat_options(server))
    assert (result.status, server.requests) == (1, []) and "other (p1.md) and served (p2.md, p4.md)" in result.stderr
    assert "1 page answered by other" in evaluate(version_1_directory)[1]


@pytest.mark.slow
def test_the_report_names_the_pages_with_cut_off_answers(predictions, evaluate, tmp_path, tab):  # noqa: F811
    evaluate(predictions)
    tab.goto((tmp_path / "result/report.html").as_uri())
    expect(tab.locator("header .notice", has_text="cut off")).to_contain_text("p2")
