import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from acopbench.images.legend import CER_BUCKET_STYLES
from acopbench.images.previews import create_overlay_background
from acopbench.metrics import shared_rules as rules
from acopbench.metrics.vrtf.frame import WorkingFrame
from acopbench.model.page import Box
from acopbench.reporting.metrics.box_overlay import OverlayRegion, render_box_overlay
from acopbench.reporting.metrics.vrtf.overlay import INK_COLORS, draw_vrtf_overlay


def decode_png(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def match_color(image, color):
    return (image == ImageColor.getrgb(color)).all(axis=2)


def create_regions(*regions):
    return [OverlayRegion([Box(f"r{i}", (), box, "")], round(cer * 1e4), 10**4) for i, (box, cer) in enumerate(regions)]


@given(st.integers(1, 20_000), st.integers(1, 30), st.booleans(), st.data())
def test_one_pixel_of_ink_survives_downsampling_at_its_position(long_side, short_side, is_portrait, data):
    height, width = (long_side, short_side) if is_portrait else (short_side, long_side)
    y, x = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    kind = data.draw(st.sampled_from(list(INK_COLORS)))
    planes = {name: np.zeros((height, width // 8 + 3), np.uint8) for name in INK_COLORS}
    planes[kind][y, x // 8] = 128 >> x % 8
    image = decode_png(draw_vrtf_overlay(**planes, frame=WorkingFrame((width, height))))
    factor = -(-max(height, width) // 1900)
    assert max(image.shape) <= 2000
    assert np.argwhere(match_color(image[: -(-height // factor)], INK_COLORS[kind])).tolist() == [
        [y // factor, x // factor]
    ]


def test_an_error_shows_over_matched_ink_and_the_legend_fits():
    matched, missed, empty = np.zeros((3, 3800, 475), np.uint8)
    matched[0, 0], missed[1, 0] = 128, 64
    image = decode_png(draw_vrtf_overlay(matched, missed, empty, empty, WorkingFrame((3800, 3800))))
    assert match_color(image, INK_COLORS["missed"])[0, 0]
    assert len(image) <= 2000
    assert all(match_color(image[1900:], color).any() for color in INK_COLORS.values())


@pytest.mark.parametrize("colors", [list(INK_COLORS.values()), [color for _, color in CER_BUCKET_STYLES.values()]])
def test_colors_are_distinct_in_grayscale(colors):
    assert np.diff(sorted(ImageColor.getcolor(color, "L") for color in colors)).min() >= 20


def test_regions_take_their_buckets_color_and_the_scan_shows_through():
    cers = [0.0, 0.1, 0.3, 1.0, 1.5]
    thumbnail = np.full((1900, 1000), 200, np.uint8)
    thumbnail[:, 500:520] = 20
    regions = [([200, 700 * i + 100, 1800, 700 * i + 600], cer) for i, cer in enumerate(cers)]
    png, legend = render_box_overlay(
        create_overlay_background(thumbnail), (2000, 3800), "էջ", create_regions(*regions), "unfiltered", "Title"
    )
    image = decode_png(png)
    assert max(image.shape) <= 2000
    assert [region["bucket"] for region in legend["regions"]] == list(legend["buckets"]) == list(rules.BUCKETS)
    for i, entry in enumerate(legend["buckets"].values()):
        y = 350 * i + 200
        assert entry["count"] == 1
        assert match_color(image, entry["color"])[y, 100]
        assert image[y, 510].max() < 100 < image[y, 400].min()


@pytest.mark.parametrize("size", [(1, 1), (9000, 3), (3, 9000), (6000, 6000)])
def test_any_page_with_no_scan_and_boxes_off_its_edge_gives_an_image(size):
    regions = create_regions(([-50, -50, 1e7, 1e7], 0.5), ([1e6, 1e6, 2e6, 2e6], 80.0), ([2, 2, 2, 2], 0.0))
    image = decode_png(render_box_overlay(None, size, "էջ", regions, "non_armenian", "Title")[0])
    assert max(image.shape) <= 2000
    assert all(match_color(image, color).any() for _, color in CER_BUCKET_STYLES.values())
