"""Real pages of text, against the `vrtf` package."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import acopbench
from acopbench.metrics.vrtf.blocks import create_predicted_blocks, create_truth_blocks
from acopbench.truth import open_dataset
from builders import read_json, read_value
from reference_vrtf import compute_reference_profile, compute_reference_score, convert_to_grid_blocks


def score_pages(directory, engine, output_directory):
    acopbench.evaluate_dataset(
        directory / "dataset", directory / engine, output_directory, overlays="none", jobs=1, raw_scans=True
    )
    return read_json(output_directory / "vrtf_report.json")["pages"]


@pytest.mark.parametrize(
    ("name", "engine"),
    [("nzz", "tesseract"), ("argus", "tesseract"), ("argus", "truth-blocks"), ("armenian", "tesseract")],
)
@pytest.mark.slow
def test_scores_match_the_reference(real_data, tmp_path, name, engine):
    directory = real_data / name
    differences = []
    for page, actual in zip(
        open_dataset(directory / "dataset").pages, score_pages(directory, engine, tmp_path), strict=True
    ):
        blocks = create_predicted_blocks(read_value(directory / engine / f"{page.name}.csv", page).prediction)
        differences.append(
            abs(
                actual["vrtf"]
                - compute_reference_score(page.scan.path, convert_to_grid_blocks(blocks, page.size), actual["profile"])
            )
        )
    assert max(differences) <= 0.01
    assert sum(differences) / len(differences) <= 0.005


@pytest.mark.parametrize("name", ["nzz", "armenian"])
def test_calibration_matches_the_reference(real_data, name):
    """The package finds no lines in a column-height block, so each block is split into strips.

    Its body height is a mode, which varies by 10% with how the blocks are split.
    """
    for page in open_dataset(real_data / name / "dataset").pages:
        blocks = []
        for block in create_truth_blocks(page.boxes):
            x1, y1, x2, y2 = block.rect
            boundaries = np.linspace(y1, y2, int(8 * (y2 - y1) / page.size[1]) + 2).round()
            blocks += [replace(block, rect=(x1, top, x2, bottom)) for top, bottom in pairwise(boundaries)]
        actual = acopbench.vrtf_score([[]], [page.scan.path], raw_scans=True)["pages"][0]["profile"]
        expected = compute_reference_profile([(page.scan.path, convert_to_grid_blocks(blocks, page.size))])
        assert actual["body_h_norm"] == pytest.approx(expected.body_h_norm, rel=0.12)
        assert actual["body_leading"] == pytest.approx(expected.body_leading, abs=0.12)


def test_lines_are_found_in_column_tall_boxes(real_data, tmp_path):
    for page in score_pages(real_data / "argus", "tesseract", tmp_path):
        assert 8 <= page["profile"]["body_h_norm"] <= 11


def test_an_accurate_armenian_prediction_scores_high(real_data, tmp_path):
    assert score_pages(real_data / "armenian", "tesseract", tmp_path)[0]["vrtf"] > 0.9


def test_every_submission_has_the_same_tau(real_data, tmp_path):
    engines = "abbyy", "tesseract", "truth-lines", "truth-blocks"
    runs = [[page["tau_px"] for page in score_pages(real_data / "nzz", engine, tmp_path)] for engine in engines]
    assert runs == runs[:1] * 4
