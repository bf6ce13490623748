"""Scans in uncommon encodings are decoded correctly or rejected."""

import io
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import acopbench
from acopbench.images.documents import list_document_pages
from acopbench.images.scans import BytesScan, FileScan, MemoryScan
from acopbench.truth import open_dataset
from acopbench.truth.pull import pull_dataset
from builders import SAMPLE

GRAY = np.asarray(Image.open(SAMPLE / "dataset/rules.jpg"))[100:401, 200:703]
GRAY_16_BIT, OPAQUE = GRAY.astype(np.uint16) * 257, np.full_like(GRAY, 255)
PLANAR = {"planarconfig": "separate"}
TIFFS = {
    "16-bit WhiteIsZero": (~GRAY_16_BIT, {"photometric": "miniswhite"}),
    "float WhiteIsZero": (1 - GRAY.astype(np.float32) / 255, {"photometric": "miniswhite"}),
    "planar RGB": (np.stack([GRAY] * 3), {"photometric": "rgb", **PLANAR}),
    "16-bit planar RGB": (np.stack([GRAY_16_BIT & 0xFF00] * 3), {"photometric": "rgb", **PLANAR}),
    "gray with alpha": (np.dstack([GRAY, OPAQUE]), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}),
    "premultiplied": (np.dstack([GRAY, OPAQUE]), {"photometric": "minisblack", "extrasamples": ["assocalpha"]}),
    "planar alpha": (np.stack([GRAY, OPAQUE]), {"photometric": "minisblack", "extrasamples": ["unassalpha"], **PLANAR}),
}


def encode_tiff(pixels, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, pixels, **options)
    return stream.getvalue()


def encode_image(image_format, mode="L", **options):
    stream = io.BytesIO()
    Image.fromarray(GRAY).convert(mode).save(stream, image_format, **options)
    return stream.getvalue()


def compute_mean_error(gray, expected=GRAY):
    return abs(gray.astype(int) - expected).mean()


@pytest.mark.parametrize("kind", TIFFS)
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", "<>")
def test_a_tiff_is_decoded_correctly_or_rejected(kind, compression, order):
    pixels, options = TIFFS[kind]
    try:
        gray = BytesScan(encode_tiff(pixels, compression=compression, byteorder=order, **options), "scan").read_gray()
    except acopbench.Refused:
        assert order == ">" or kind in ("16-bit planar RGB", "planar alpha", "premultiplied")
    else:
        assert compute_mean_error(gray) < 1


@pytest.mark.parametrize("marked", [True, False])
def test_a_thumbnail_before_the_page_is_skipped(tmp_path, marked):
    (tmp_path / "set").mkdir()
    shutil.copy(SAMPLE / "dataset/rules.json", tmp_path / "set")
    page, path = np.asarray(Image.open(SAMPLE / "dataset/rules.jpg")), tmp_path / "set/rules.tif"
    with tifffile.TiffWriter(path) as writer:
        writer.write(page[::10, ::10], subfiletype=int(marked))
        writer.write(page)
    assert np.array_equal(FileScan(path).read_gray(), page)
    assert [document_page.scan.read_size() for document_page in list_document_pages(path, 200)] == [(1400, 1600)]
    pull_dataset(open_dataset(tmp_path / "set"), tmp_path / "pulled")
    assert np.array_equal(Image.open(tmp_path / "pulled/rules.png"), page)


def test_a_tiff_with_only_a_thumbnail_is_rejected():
    data = encode_tiff(GRAY, subfiletype=1)
    for scan in BytesScan(data, "scan"), MemoryScan(Image.open(io.BytesIO(data)), "scan"):
        with pytest.raises(acopbench.Refused, match="thumbnail"):
            scan.read_gray()


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(50_000)], ids=["truncated", "closed", "padded"])
@pytest.mark.parametrize(("mode", "progressive"), [("L", False), ("RGB", True), ("CMYK", False)])
def test_a_truncated_jpeg_is_rejected(ending, mode, progressive):
    data = encode_image("JPEG", mode, progressive=progressive)
    with pytest.raises(acopbench.Refused, match=r"(?i)premature end"):
        BytesScan(data[: len(data) // 2] + ending, "scan").read_gray()


def test_extraneous_bytes_in_a_jpeg_are_ignored():
    data = encode_image("JPEG", quality=95)
    assert compute_mean_error(BytesScan(data[:-2] + b"spare" * 9 + data[-2:], "scan").read_gray()) < 2


@pytest.mark.parametrize("name", ["page.j2k", "page.jpx"])
def test_alternative_jpeg_2000_suffixes_are_accepted(tmp_path, name):
    Image.fromarray(GRAY).save(tmp_path / name)
    assert [compute_mean_error(page.scan.read_gray()) for page in list_document_pages(tmp_path, 200)] == [0]


@pytest.mark.parametrize("reduction", [2, 4, 8])
@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "L"), ("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "RGB")])
def test_every_format_is_reduced_alike(kind, mode, reduction):
    gray = BytesScan(encode_image(kind, mode, quality=95), "scan").read_gray(reduction)
    assert compute_mean_error(gray, np.asarray(Image.fromarray(GRAY).reduce(reduction))) < 2
