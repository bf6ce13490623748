import io
import unicodedata
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import acopbench
from acopbench.images.glyphs import load_font
from acopbench.images.scans import BytesScan, MemoryScan
from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.binarized_scan import BinarizedScan
from acopbench.metrics.vrtf.blocks import create_row_blocks
from acopbench.metrics.vrtf.confusion import ScanInk
from acopbench.metrics.vrtf.frame import WorkingFrame
from acopbench.metrics.vrtf.profile import LineMetrics, PageTypography, TypographyProfile, calibrate_profiles
from acopbench.metrics.vrtf.render import RenderStyle, render_page
from acopbench.metrics.vrtf.score import score_ink
from acopbench.model.prediction import Block, Words
from acopbench.model.rows import group_into_rows
from builders import make_word

SIZE = (800, 1000)
PROFILE = TypographyProfile(20, 1.2, ((50, 60), (25, 30)))
BLANK_SCAN = BinarizedScan(WorkingFrame(SIZE), bits.create_mask(SIZE), None)
STYLE = RenderStyle(load_font())
TEXT = Block("text", (50, 100, 750, 300), "Գարունը եկավ, ձյունը հալվեց։ " * 8)


def create_scan_ink(pixels):
    ink = bits.pack_pixels(pixels)
    return ScanInk(SIZE, ink, 10, bits.dilate_mask(ink, 10))


def render_pixels(*blocks):
    return bits.crop_pixels(render_page(blocks, SIZE, PROFILE, STYLE).ink, (0, 0, *SIZE))


def score_blocks(pixels, *blocks, ablate=()):
    return score_ink(BLANK_SCAN, create_scan_ink(pixels), blocks, PROFILE, STYLE, ablate)[0]


def test_a_scan_equal_to_the_rendering_scores_one():
    assert score_blocks(render_pixels(TEXT), TEXT).vrtf == 1


def test_no_blocks_score_zero_unless_the_page_is_blank():
    statistics = score_blocks(render_pixels(TEXT))
    assert (statistics.vrtf, statistics.precision, statistics.recall) == (0, 0, 0)
    assert score_blocks(render_pixels()).vrtf == 1
    assert score_blocks(render_pixels(), TEXT).vrtf == 0


def test_the_rendering_is_independent_of_the_scan():
    blocks = [
        TEXT,
        Block("heading", (50, 10, 750, 80), "ՕՐԸ"),
        Block("table", (50, 400, 750, 600), "| ա | բ |\n|---|---|\n| 1 | 2 |"),
        Block("equation", (50, 700, 750, 800), r"$$\frac{a}{b}$$"),
    ]
    rendered = render_page(blocks, SIZE, PROFILE, STYLE).ink
    for density in 0, 0.0005, 0.01, 1:
        scan = create_scan_ink(np.random.default_rng(0).random(SIZE[::-1]) < density)
        confusion = score_ink(BLANK_SCAN, scan, blocks, PROFILE, STYLE)[1].confusion
        assert np.array_equal(confusion.spurious, rendered & ~scan.dilated_ink)
        assert np.array_equal(confusion.matched, bits.dilate_mask(rendered, scan.tau) & scan.ink)


def test_the_gap_is_broken_down_by_block_kind():
    pixels = render_pixels(TEXT).copy()
    pixels[500:520, 100:130] = pixels[900:910, 100:110] = True
    spurious_block = Block("heading", (50, 700, 750, 730), "ՉԿԱ")
    statistics = score_blocks(pixels, TEXT, spurious_block, Block("image", (90, 490, 200, 600)))
    details = statistics.details
    assert details.gap["missed"] == {"heading": 0, "text": 0, "image": 600, "outside": 100}
    assert details.gap["spurious"]["heading"] == details.spurious == render_pixels(spurious_block).sum()
    assert statistics.vrtf == round(2 * details.matched / (2 * details.matched + 700 + details.spurious), 6)


def test_a_character_with_no_glyph_draws_a_box_and_is_counted():
    block = replace(TEXT, text="中文 \u2024\u058f\ufb13")
    assert score_blocks(render_pixels(), block).details.glyphless_characters == 2
    assert render_pixels(replace(TEXT, text="中")).any()


def test_text_is_clipped_to_its_box_and_counted():
    block = replace(TEXT, text="ա" * 1_000_000)
    pixels = render_pixels(block)
    assert pixels.sum() == pixels[100:300, 50:750].sum() > 0
    assert [score_blocks(pixels, candidate).details.clipped_blocks for candidate in (block, TEXT)] == [1, 0]
    expected = {"fault": "clipped", "type": "text", "bbox": [50, 100, 750, 300], "text": "ա" * 60}
    assert msgspec.to_builtins(score_blocks(pixels, block).details.faulty_blocks) == [expected]


def test_unread_ink_is_the_ink_outside_non_empty_blocks():
    pixels = np.zeros(SIZE[::-1], bool)
    pixels[200:210, 100:130] = pixels[900:910, 100:110] = True
    footer = Block("text", (0, 800, 800, 1000), " ")
    rates = [
        score_blocks(pixels, TEXT, *extra_blocks).unread_ink_rate
        for extra_blocks in ([], [footer], [replace(footer, kind="image")])
    ]
    assert rates == [0.25, 0.25, 0]


def test_decomposed_text_is_drawn_as_composed_text_is():
    text = "Été à Zürich, ёлка. " * 5
    forms = [[make_word(TEXT.rect, 1, unicodedata.normalize(form, text))] for form in ("NFC", "NFD")]
    scan = Image.fromarray(~render_pixels(replace(TEXT, text=text)))
    composed, decomposed = acopbench.vrtf_score(forms, [scan] * 2, scale="pixels")["pages"]
    assert composed["matched"] == decomposed["matched"] > 0
    assert composed["spurious"] == decomposed["spurious"]


@pytest.mark.parametrize("steps", [["resize"], ["align"], ["resize", "align"]])
def test_ablation_inflates_a_misplaced_block_without_changing_vrtf(steps):
    pixels = render_pixels(Block("text", (70, 118, 750, 300), "Գարունը եկավ"))
    block = replace(TEXT, text="Գարունը եկավ")
    statistics = score_blocks(pixels, block, ablate=steps)
    assert statistics.vrtf == score_blocks(pixels, block).vrtf < 0.8
    assert statistics.details.ablation.vrtf > 0.95
    assert statistics.details.ablation.inflation == round(statistics.details.ablation.vrtf - statistics.vrtf, 6)


def create_page_typography(height, pitch=0, band_count=100, headings=()):
    return PageTypography(1000, LineMetrics(height, pitch, band_count, 0.005), headings)


def test_only_pages_with_the_same_type_size_share_a_profile():
    book = [create_page_typography(9.9, 13.86), create_page_typography(10.1, 14.14), PageTypography(1000, None)]
    profiles = calibrate_profiles(
        [create_page_typography(14, 21, band_count=20), *book, create_page_typography(10, 20, band_count=50)]
    )
    assert profiles == [TypographyProfile(14, 1.5), *[TypographyProfile(10, 1.4)] * 3, TypographyProfile(10, 2)]
    assert calibrate_profiles([PageTypography(1000, None)]) == [TypographyProfile(12, 1.2, degenerate=True)]


@given(st.lists(st.floats(3, 90), min_size=1, max_size=30))
def test_each_profile_is_close_to_the_measured_line_height(heights):
    for height, profile in zip(
        heights, calibrate_profiles([create_page_typography(height) for height in heights]), strict=True
    ):
        assert profile.body_h_norm == pytest.approx(height, rel=0.075)


def test_heading_levels():
    [profile] = calibrate_profiles([create_page_typography(10, headings=[2.0, 14.0, 16.0, 29.0, 31.0, 58.0, 62.0] * 2)])
    assert profile.heading_levels == ((58, 60), (29, 30), (14, 15))
    assert [profile.get_heading_px(height, 2000) for height in (10, 57, 58, 500)] == [30, 30, 60, 120]


def test_tall_rows_are_headings_but_paragraphs_are_not():
    rects = np.array([[0, 100 * n, 90, 100 * n + height] for n, height in enumerate([36, 35, 20, 20, 20, 60])], float)
    rows = group_into_rows(Words(rects, list("abcdef"), ["ա"] * 5 + ["ա\nբ\nգ"]))
    assert [block.kind for block in create_row_blocks(rows)] == ["heading"] + ["text"] * 5


def _encode_image(image, image_format, **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


def _convert_to_alpha(image):
    ink = Image.new("RGBA", image.size)
    ink.putalpha(ImageOps.invert(image))
    return ink


def _encode_rotated_image(image, image_format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return _encode_image(image.transpose(Image.Transpose.ROTATE_90), image_format, exif=exif, quality=95)


ENCODINGS = {
    "1-bit": lambda image: _encode_image(image.convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"),
    "4-bit": lambda image: _encode_image(image.quantize(16), "PNG", bits=4),
    "16-bit": lambda image: _encode_image(Image.fromarray(np.asarray(image).astype(np.uint16) * 257), "PNG"),
    "12-bit": lambda image: _encode_image(Image.fromarray(np.asarray(image).astype(np.uint16) * 16), "TIFF"),
    "palette": lambda image: _encode_image(image.convert("RGB").quantize(200), "PNG"),
    "CMYK": lambda image: _encode_image(image.convert("CMYK"), "JPEG", quality=95),
    "alpha": lambda image: _encode_image(_convert_to_alpha(image), "PNG"),
    "rotated JPEG": lambda image: _encode_rotated_image(image.convert("RGB"), "JPEG"),
    "rotated PNG": lambda image: _encode_rotated_image(image, "PNG"),
    "rotated TIFF": lambda image: _encode_image(
        image.transpose(Image.Transpose.ROTATE_90), "TIFF", tiffinfo={0x0112: 6}
    ),
    "in memory": lambda image: image.convert("RGB"),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_decodes_to_the_same_pixels(encoding):
    gray = np.kron(np.random.default_rng(0).integers(0, 2, (5, 3)), np.full((16, 16), 255)).astype(np.uint8)
    encoded = ENCODINGS[encoding](Image.fromarray(gray))
    scan = BytesScan(encoded, "scan") if isinstance(encoded, bytes) else MemoryScan(encoded, "scan")
    assert scan.read_size() == (48, 80)
    assert abs(scan.read_gray().astype(int) - gray).max() <= 2


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.slow
def test_real_page_score_is_invariant_to_the_encoding(real_data, encoding):
    path, predictions = real_data / "armenian/dataset/book_2.png", [real_data / "armenian/tesseract/book_2.csv"]
    encoded = ENCODINGS[encoding](Image.open(path).convert("L"))
    expected = acopbench.vrtf_score(predictions, [path])["vrtf"]
    assert acopbench.vrtf_score(predictions, [encoded])["vrtf"] == pytest.approx(expected, abs=0.01)


def test_an_oversized_scan_is_rejected_from_its_header():
    with pytest.raises(acopbench.Refused, match="400 MP"):
        acopbench.vrtf_score([[]], [b"P4 30000 20000 "])


def test_an_unreadable_font_is_an_error(tmp_path):
    (tmp_path / "font.ttf").write_text("not a font")
    with pytest.raises(acopbench.Refused, match="font cannot be read"):
        acopbench.vrtf_score(
            [[make_word((0, 0, 50, 20), 0, "ա")]], [Image.new("L", (60, 60))], font=tmp_path / "font.ttf"
        )
