"""The embedded sample is reproducible, and demonstrates the filters and layout errors."""

import subprocess
import sys
from pathlib import Path

import pytest

import acopbench
from acopbench import truth
from acopbench.model.options import Options
from acopbench.run.jobs import evaluate_submission

SCRIPTS = Path(__file__).parents[2] / "scripts"
SAMPLE = Path(acopbench.__file__).with_name("sample")


def run_script(script, *arguments):
    return subprocess.run([sys.executable, SCRIPTS / script, *arguments], capture_output=True, text=True)


def compute_summary(dataset, predictions, output):
    return evaluate_submission(
        truth.open_dataset(dataset), predictions, output, Options(without=("vrtf",), overlays="none", jobs=1)
    ).summary


def test_the_sample_is_under_3_mb():
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*")) < 3 * 10**6


@pytest.mark.slow
def test_the_builder_is_seeded_and_gives_the_samples_text(tmp_path):
    for name in ("a", "b"):
        assert run_script("build_sample.py", "--output-dir", tmp_path / name).returncode == 0
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("a", "b"))
    assert first == second

    def extract_letters(dataset):
        """Line breaks may move with the version of FreeType."""
        return ["".join(filter(str.isalnum, "".join(box.text for box in page.boxes))) for page in dataset.pages]

    assert extract_letters(truth.open_dataset(tmp_path / "a")) == extract_letters(truth.open_dataset("sample"))


@pytest.mark.parametrize("system", ["tesseract-columns", "tesseract-no-columns"])
def test_the_four_variants_differ_and_watermark_rows_are_ignored(system, tmp_path):
    variants = compute_summary("sample", SAMPLE / "predictions" / system, tmp_path)["variants"]
    assert len({variant["ocr_region_cer"] for variant in variants.values()}) == 4
    assert variants["unfiltered"]["ignored_watermark_rows"] == 3


def test_errors_without_column_detection_are_mostly_layout_errors(tmp_path):
    split = compute_summary("sample", SAMPLE / "predictions/tesseract-no-columns", tmp_path)["diagnostics"][
        "error_split"
    ]
    assert split["layout"] > split["missed"] + split["recognition"]
