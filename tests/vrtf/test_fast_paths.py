"""Each optimized routine is compared with a straightforward implementation."""

import random
import textwrap

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from acopbench.images.glyphs import load_font
from acopbench.metrics.vrtf import bits, raw_binarization
from acopbench.metrics.vrtf.text_rasterization import PositionedLine, draw_lines
from acopbench.metrics.vrtf.wrapping import wrap_text


@pytest.mark.parametrize("tau", [0.5, 1, 2.5, 7, 8, 15.5, 33, 70.5])
@pytest.mark.parametrize("size", [(1, 1), (64, 40), (333, 210), (9001, 420)])
@pytest.mark.slow
def test_dilate_mask_is_a_threshold_on_the_chamfer_distance(tau, size):
    rng = np.random.default_rng(size[0])
    pixels = rng.random(size[::-1]) < 0.0003
    pixels[0, 0] = pixels[-1, -1] = True
    expected = cv2.distanceTransform((~pixels).view(np.uint8), cv2.DIST_L2, 3) <= tau
    assert np.array_equal(bits.crop_pixels(bits.dilate_mask(bits.pack_pixels(pixels), tau), (0, 0, *size)), expected)


def test_fill_joins_rectangles_that_overlap_or_share_edges():
    rng = random.Random(2)
    expected, filled = np.zeros((30, 200), bool), bits.create_mask((200, 30))
    for count in 1, 2, 5, 12:
        spans = [(sorted(rng.sample(range(201), 2)), sorted(rng.sample(range(0, 31, 3), 2))) for _ in range(count)]
        for (x1, x2), (y1, y2) in spans:
            expected[y1:y2, x1:x2] = True
        bits.fill_rects(filled, [(x1, y1, x2, y2) for (x1, x2), (y1, y2) in spans])
        assert np.array_equal(filled, bits.pack_pixels(expected))


def test_fill_and_paste_set_just_their_pixels():
    rng = random.Random(1)
    for _ in range(100):
        (x1, x2), (y1, y2) = sorted(rng.sample(range(201), 2)), sorted(rng.sample(range(10), 2))
        expected = np.zeros((9, 200), bool)
        expected[y1:y2, x1:x2] = True
        filled, pasted = bits.create_mask((200, 9)), bits.create_mask((200, 9))
        bits.fill_rects(filled, [(x1, y1, x2, y2)])
        bits.paste_pixels(pasted, expected[y1:y2, x1:x2], x1, y1)
        assert filled.tobytes() == pasted.tobytes() == bits.pack_pixels(expected).tobytes()
        assert bits.count_pixels(filled) == expected.sum()


@pytest.mark.parametrize(("size", "radius"), [((9, 5), 7), ((900, 650), 16), ((1700, 1300), 25)])
def test_tiled_background_normalization_matches_a_full_page_closing(size, radius):
    gray = cv2.resize(np.random.default_rng(0).integers(40, 230, (60, 60), np.uint8), size)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    octagon = abs(x) + abs(y) <= 2 * radius - 2 * round(0.3 * radius)
    background = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, octagon.view(np.uint8))
    assert np.array_equal(raw_binarization.normalize_background(gray), cv2.divide(gray, background, scale=255))


@pytest.mark.parametrize("seed", range(8))
def test_draw_lines_equals_drawing_each_character(seed):
    rng = random.Random(seed)
    font, size, pitch = load_font(), (500, 300), rng.randint(8, 40) * 36 / 64
    expected = np.zeros(size[::-1], bool)
    lines = []
    for _ in range(12):
        x, y, font_px = rng.randrange(400), rng.randrange(280), rng.choice([5, 17, 70])
        right, bottom = rng.randint(x + 1, 500), rng.randint(y + 1, 300)
        text = "".join(rng.choices("Ճջղֆ jWÅ_\u0301ď։", k=rng.randint(1, max(1, int((right - x) / pitch)))))
        lines.append(PositionedLine(text, font_px, x, y, right, bottom))
        strip = np.zeros((min(font_px, bottom - y), right - x), bool)
        for index, char in enumerate(text):
            image = Image.new("L", strip.shape[::-1])
            ImageDraw.Draw(image).text((int(index * pitch), 0), char, 255, font.get_face(font_px))
            strip |= np.asarray(image) >= 128
        expected[y : y + len(strip), x:right] |= strip
    mask = bits.create_mask(size)
    assert draw_lines(mask, lines, font, pitch) == 0
    assert mask.tobytes() == bits.pack_pixels(expected).tobytes()


def test_wrapping_agrees_with_textwrap():
    rng = random.Random(2)
    for _ in range(500):
        parts = ["ա" * rng.randint(2, 14) + rng.choice([" ", " ", " ", "-"]) for _ in range(rng.randrange(12))]
        text, width = "".join(parts) + "բբ", rng.randint(15, 30)
        assert list(wrap_text(text, width)) == textwrap.wrap(text, width)


def test_newlines_start_lines_and_long_words_are_split():
    assert list(wrap_text("ա  բ\r\n\nգ դդդդդդդդ", 4)) == ["ա բ", "գ դդ", "դդդդ", "դդ"]
    assert list(wrap_text("աբ գ", 1)) == ["ա", "բ", "գ"]


def test_the_ink_does_not_depend_on_the_pixels_order_in_memory():
    gray = np.random.default_rng(0).integers(0, 230, (500, 700), np.uint8)
    assert np.array_equal(
        raw_binarization.extract_raw_ink(np.asfortranarray(gray)), raw_binarization.extract_raw_ink(gray)
    )
