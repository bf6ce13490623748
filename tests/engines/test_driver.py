"""Writing a predictions directory, with Python functions as engines."""

import sys

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

import acopbench
from builders import make_box, read_directory_contents, write_page


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """Writes a module in the working directory whose function `read` has `body`. Returns the `--engine` option."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_module(body):
        sys.modules.pop("my_ocr", None)
        (tmp_path / "my_ocr.py").write_text(f"import numpy as np\n\ndef read(image):\n    {body}\n", "utf-8")
        return "--engine", "my_ocr:read"

    return write_module


def test_words_with_numpy_numbers_score_as_they_are(run, engine, scans, tmp_path):
    write_page(tmp_path, "../1901/1", [make_box("a", (0, 0, 100, 40), "բարի")], size=(101, 80), stem="p1")
    (scans / "p1.png").rename(tmp_path / "truth/p1.png")
    words = "[{'bbox': np.array([0, 0, 100, 40]), 'group_row': np.int64(0), 'text': 'բարի'}]"
    result = run(*engine(f"return {words}"), source=("--dataset", tmp_path / "truth"))
    assert (result.status, len(result.files)) == (0, 1)
    assert not acopbench.validate(tmp_path / "truth", result.output_directory, jobs=1).problems
    summary = acopbench.evaluate_dataset(
        tmp_path / "truth", result.output_directory, tmp_path / "result", vrtf=False, jobs=1
    )
    assert summary["variants"]["unfiltered"]["ocr_region_cer"] == 0


def test_every_kind_of_scan_arrives_upright_and_in_color(run, engine, scans):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (80, 40), "blue").save(scans / "rotated.png", exif=exif)
    Image.new("RGBA", (9, 9), (0, 0, 0, 0)).save(scans / "transparent.png")
    Image.fromarray(np.array([[0x8000, 0xFFFF]], np.uint16)).save(scans / "16-bit.png")
    Image.new("RGB", (72, 36), "red").save(scans / "book.pdf")
    files = run(*engine("return f'{image.size} {image.getpixel((0, 0))}'"), "--dpi", 144).files
    assert files["p1.txt"] == "(101, 80) (255, 0, 0)"
    assert files["rotated.txt"] == "(40, 80) (0, 0, 255)"
    assert files["transparent.txt"] == "(9, 9) (255, 255, 255)"
    assert files["16-bit.txt"] == "(2, 1) (128, 128, 128)"
    assert files["book.txt"].startswith("(144, 72) (25")


def test_a_second_run_reads_only_pages_whose_file_is_missing(run, engine, scans):
    first = run(*engine("return 'first'"))
    assert first.header["settings"] == {"function": "my_ocr:read"} and first.pages["p1"]["seconds"] >= 0
    (first.output_directory / "p1.txt").unlink()
    (first.output_directory / "p2.txt").unlink()
    Image.new("RGB", (5, 5)).save(scans / "p2.png")
    second = run(*engine("return []"))
    assert second.files == {"p1.json": "[]\n", "p2.json": "[]\n", "p3.txt": "first"}
    assert "p3: an earlier version of the function wrote this answer" in second.stderr
    assert "3 of 3 pages" in second.stdout and "1 from an earlier run" in second.stdout


@pytest.mark.parametrize("scan_name", ["p2.png", "p2.jpg", "P2.png", "batch/p2.png"])
def test_a_different_scan_of_the_same_name_is_rejected_before_any_page_is_read(run, engine, scans, scan_name):
    first = run(*engine("return 'first'"))
    expected_contents = read_directory_contents(first.output_directory)
    (scans / "p2.png").unlink()
    (scans / "batch").mkdir()
    for name in scan_name, "new.png":
        Image.new("RGB", (5, 5)).save(scans / name)
    second = run(*engine("return 'second'"))
    assert (second.status, read_directory_contents(second.output_directory)) == (1, expected_contents)
    assert "p2.txt: the file is the answer for a different scan" in second.stderr and "--output-dir" in second.stderr
    (first.output_directory / "p2.txt").unlink()
    assert run(*engine("return 'second'")).status == 0


def test_scans_that_differ_only_in_suffix_are_rejected(run, engine, scans):
    Image.new("RGB", (5, 5)).save(scans / "p2.jpg")
    result = run(*engine("return 'text'"))
    assert (result.status, result.files) == (1, {}) and "are both the page p2" in result.stderr


def test_names_that_differ_only_in_case_get_distinct_paths_and_score_correctly(run, engine, tmp_path):
    for index, name in enumerate(["page", "Page", "page.png"]):
        write_page(
            tmp_path,
            name,
            [make_box("a", (0, 0, 100, 40), f"էջ {101 + index}")],
            size=(101 + index, 80),
            stem=index + 1,
        )
        Image.new("RGB", (101 + index, 80)).save(tmp_path / "truth" / f"{index + 1}.png")
    for _ in range(2):
        result = run(*engine("return f'էջ {image.width}'"), source=("--dataset", tmp_path / "truth"))
    assert "3 from an earlier run" in result.stdout
    assert len({page["file"].casefold() for page in result.pages.values()}) == 3
    assert (
        acopbench.evaluate_dataset(tmp_path / "truth", result.output_directory, tmp_path / "result", jobs=1)["page_cer"]
        == 0
    )


def test_a_file_that_a_run_replaces_is_archived(run, engine):
    (run(*engine("return 1 / 0 if image.width == 102 else 'first'")).output_directory / "p2.txt").write_text(
        "user text"
    )
    result = run(*engine("return 'second'"))
    assert (result.files["p2.txt"], result.archive) == ("second", "user text")


def test_an_interrupted_run_keeps_its_pages(run, engine):
    result = run(*engine("if image.width == 103: raise KeyboardInterrupt\n    return 'first'"))
    assert result.status == 130
    with (result.output_directory / ".acopbench-run.jsonl").open("a") as record:
        record.write('{"page_name": "p3", "fi')
    assert run(*engine("return 'second'")).files == {"p1.txt": "first", "p2.txt": "first", "p3.txt": "second"}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (my_ocr.py, line 4)"),
        ("__import__('sys').exit(3)", "SystemExit"),
        ("None", "Return text, or a list"),
        ("[{'text': 'ա'}]", "cannot be scored"),
        ("[object()]", "cannot be saved"),
    ],
)
def test_a_function_error_on_one_page_does_not_stop_the_others(run, engine, expression, message, jobs):
    result = run(*engine(f"return {expression} if image.width == 102 else ''"), "--jobs", jobs)
    assert (result.status, sorted(result.files)) == (1, ["p1.txt", "p3.txt"])
    assert result.stderr.startswith("error: p2: ") and message in result.stderr


def test_a_corrupt_scan_is_reported(run, engine, scans):
    (scans / "p2.png").write_bytes(b"not an image")
    result = run(*engine("return ''"))
    assert (result.status, len(result.files)) == (1, 2) and "p2: the scan cannot be read" in result.stderr


def test_two_systems_are_never_mixed_in_a_directory(run, engine, tmp_path):
    first = run(*engine("return 'first'"))
    other = run("--engine", "builtins:repr")
    assert (other.status, other.files) == (1, first.files) and "a different function (my_ocr:read)" in other.stderr
    with FileLock(first.output_directory / ".acopbench-run.lock"):
        assert "another run" in run(*engine("return ''")).stderr
    (first.output_directory / ".acopbench-run.jsonl").unlink()
    unknown = run(*engine("return 'second'"))
    assert (unknown.status, unknown.files) == (1, first.files) and "did not write" in unknown.stderr


def test_a_function_may_be_named_by_its_file(run, engine, tmp_path):
    engine("return 'ա'")
    assert run("--engine", f"{tmp_path / 'my_ocr.py'}:read").files["p1.txt"] == "ա"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--engine", "tesseract4"], 2, "there is no engine"),
        (["--engine", "json:dumps", "--lang", "hye"], 2, "--lang is an option of --engine tesseract"),
        (["--engine", "no_such_module:read"], 1, "No module named"),
        (["--engine", "json:read"], 1, "no attribute"),
        (["--engine", "json:__name__"], 1, "expected a function, got str"),
    ],
)
def test_an_invalid_engine_is_rejected_before_anything_is_written(run, engine, arguments, status, message):
    result = run(*arguments)
    assert (result.status, result.output_directory.exists()) == (status, False) and message in result.stderr


def test_a_dataset_with_no_scans_is_rejected(run, engine, tmp_path):
    write_page(tmp_path, "p1", [make_box("a", (0, 0, 100, 40), "բարի")])
    assert "no scans" in run(*engine("return ''"), source=("--dataset", tmp_path / "truth")).stderr
