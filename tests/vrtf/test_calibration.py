"""Calibration does not measure leaders or rules as body text."""

import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import acopbench
from acopbench.metrics.vrtf.binarized_scan import binarize_clean_scan
from flag_pages import FONT_DIRECTORY, typeset_page


def measure_body_height(scan):
    return binarize_clean_scan(lambda reduction: np.array(scan.reduce(reduction)), scan.size).lines.height


@pytest.mark.parametrize("seed", range(5))
def test_a_table_of_contents_has_the_body_height_of_prose_in_its_font(seed):
    scan, records = typeset_page(random.Random(seed), "contents")
    prose_scan, _ = typeset_page(random.Random(seed), "prose")
    assert measure_body_height(scan) == pytest.approx(measure_body_height(prose_scan), rel=0.1)
    assert acopbench.vrtf_score([records], [scan], scale="pixels", jobs=1)["vrtf"] > 0.7


def test_ruled_rows_have_the_body_height_of_their_text():
    scan = Image.new("L", (1400, 500), "white")
    draw, font = ImageDraw.Draw(scan), ImageFont.truetype(FONT_DIRECTORY / "DejaVuSans.ttf", 20)
    for top in range(20, 440, 52):
        draw.text((40, top + 14), "Line 12 - Column 3", "black", font)
    expected = measure_body_height(scan)
    for top in range(20, 490, 52):
        draw.line((30, top, 1300, top), "black", 2)
    assert measure_body_height(scan) == pytest.approx(expected, rel=0.1)
