"""File names and arguments that the locale cannot decode."""

import os

import pytest
from PIL import Image

from builders import make_box, make_word, read_directory_contents, read_json, run_command, write_page

ASCII_ENVIRONMENT = {"LC_ALL": "POSIX", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}


@pytest.fixture
def dataset_directory(tmp_path):
    rect = [10, 10, 900, 900]
    write_page(
        tmp_path,
        "էջ",
        [make_box("a", rect, "բառ")],
        [make_word(rect, 0, "բառ"), make_word([20, 20, 90, 40], 1, "կնիք")],
    )
    directory = (tmp_path / "truth").rename(tmp_path / "գիրք")
    Image.new("L", (1000, 1000), "white").save(directory / "էջ.png")
    return directory


@pytest.mark.parametrize("command", ["evaluate", "vrtf"])
@pytest.mark.slow
def test_an_ascii_locale_gives_the_same_files(dataset_directory, tmp_path, command):
    arguments = ["vrtf", "--images", dataset_directory, "--predictions"]
    if command == "evaluate":
        arguments = ["evaluate", "--dataset", dataset_directory, "--watermark", "կնիք", "--predictions-dir"]
    for name, env in ("utf-8", {}), ("ascii", ASCII_ENVIRONMENT):
        assert (
            run_command(*arguments, tmp_path / "predictions", "--output-dir", tmp_path / name, env=env).returncode == 0
        )
    assert read_directory_contents(tmp_path / "ascii") == read_directory_contents(tmp_path / "utf-8")


def test_an_unreadable_scan_whose_name_is_not_utf_8(dataset_directory, tmp_path):
    (dataset_directory / os.fsdecode(b"caf\xe9.png")).write_bytes(b"damaged")
    output_directory = tmp_path / "out"
    process = run_command(
        "vrtf",
        "--images",
        dataset_directory,
        "--predictions",
        tmp_path / "predictions",
        "--output-dir",
        output_directory,
    )
    assert process.returncode == 1
    assert read_json(output_directory / "summary.json")["unreadable_pages"] == ["caf\ufffd"]
