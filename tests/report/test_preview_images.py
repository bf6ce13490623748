import io

import numpy as np
import pytest
from PIL import Image

from acopbench.images.previews import create_overlay_background, encode_preview_jpeg


@pytest.mark.parametrize(
    ("shape", "preview_shape", "background_shape"),
    [
        ((300, 200), (300, 200), (300, 200)),
        ((5300, 3800), (4400, 3155), (1900, 1362)),
        ((1, 9001), (1, 4400), (1, 1900)),
        ((20000, 3), (4400, 1), (1900, 1)),
    ],
)
def test_an_image_keeps_its_aspect_ratio_within_the_size_limit(shape, preview_shape, background_shape):
    gray = np.full(shape, 220, np.uint8)
    assert Image.open(io.BytesIO(encode_preview_jpeg(gray))).size == preview_shape[::-1]
    assert create_overlay_background(gray).shape == background_shape


@pytest.mark.parametrize("height", [2500, 3799, 3800, 7000])
def test_downsampling_loses_no_rule_that_is_still_a_pixel_thick(height):
    gray = np.full((height, 400), 255, np.uint8)
    rows = range(50, height - 50, 101)
    for row in rows:
        gray[row : row + height // 1900 + 1] = 0
    column = create_overlay_background(gray)[:, 5] > 0
    assert np.count_nonzero(column[1:] & ~column[:-1]) == len(rows)


def test_a_noisy_scan_stays_within_the_file_size_limit():
    gray = np.random.default_rng(0).normal(200, 12, (4400, 3100)).clip(0, 255).astype(np.uint8)
    assert len(encode_preview_jpeg(gray)) <= 1_700_000
