import shutil

import pytest

import acopbench
from builders import SAMPLE

pytestmark = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")


@pytest.mark.slow
@pytest.mark.parametrize(("psm", "merges_columns"), [(3, False), (6, True)])
def test_tesseract_reads_a_dataset(run, tmp_path, psm, merges_columns):
    (tmp_path / "dataset").mkdir()
    for path in (SAMPLE / "dataset").glob("announcement.*"):
        shutil.copy(path, tmp_path / "dataset")
    result = run("--engine", "tesseract", "--psm", psm, source=("--dataset", tmp_path / "dataset"))
    assert (result.status, result.header["settings"]["lang"], result.header["settings"]["psm"]) == (0, "hye", psm)
    summary = acopbench.evaluate_dataset(
        tmp_path / "dataset", result.output_directory, tmp_path / "result", vrtf=False, jobs=1
    )
    scores = summary["variants"]["non_armenian"]
    assert (scores["multiple_boxes"] > 0, scores["ocr_region_cer"] > 0.1) == (merges_columns, merges_columns)


def test_a_missing_language_is_rejected_even_with_an_installed_one(run):
    result = run("--engine", "tesseract", "--lang", "hye+nope")
    assert (result.status, result.output_directory.exists()) == (1, False) and "no model nope" in result.stderr
