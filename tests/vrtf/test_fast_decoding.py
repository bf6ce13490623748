"""The optimized decoder and downsampling produce the same pixels as Pillow."""

import io
import random
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from acopbench.images.decoding import reduce_image
from acopbench.images.scans import BytesScan, MemoryScan
from acopbench.model.problems import Refused

NOISE = np.random.default_rng(0).integers(0, 256, (37, 52, 4), np.uint8)
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def encode_png(mode, **options):
    stream = io.BytesIO()
    Image.fromarray(NOISE).convert(mode).save(stream, "PNG", **options)
    return stream.getvalue()


def encode_gray_png(rows, width, depth=8, interlaced=False):
    """Pillow writes neither interlaced PNGs nor 2- or 4-bit grayscale ones."""
    header = struct.pack(">IIBxxx?", width, len(NOISE), depth, interlaced)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def encode_rotated_png():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_png("L", exif=exif)


PNGS = {
    **{mode: encode_png(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "a transparent gray": encode_png("L", transparency=128),
    "a transparent color": encode_png("RGB", transparency=tuple(NOISE[0, 0, :3].tolist())),
    "16-bit color": cv2.imencode(".png", NOISE[..., :3].astype(np.uint16) * 255)[1].tobytes(),
    "4-bit gray": encode_gray_png(NOISE[..., 0], 104, depth=4),
    "interlaced": encode_gray_png(
        [row for x, y, dx, dy in ADAM7 for row in NOISE[y::dy, x::dx, 0]], 52, interlaced=True
    ),
    "animated": encode_png("RGB", save_all=True, append_images=[Image.new("RGB", (52, 37))]),
    "rotated": encode_rotated_png(),
}


def decode_with_pillow(data):
    return MemoryScan(Image.open(io.BytesIO(data)), "scan").read_gray()


@pytest.mark.parametrize("kind", PNGS)
def test_every_kind_of_png(kind):
    assert np.array_equal(BytesScan(PNGS[kind], "scan").read_gray(), decode_with_pillow(PNGS[kind]))


@pytest.mark.parametrize("kind", ["L", "RGB", "RGBA", "interlaced"])
def test_common_png_types_are_not_decoded_by_pillow(kind, monkeypatch):
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", lambda _: pytest.fail("Pillow decoded it"))
    assert BytesScan(PNGS[kind], "scan").read_gray().shape == NOISE.shape[:2]


@pytest.mark.parametrize("kind", ["L", "RGB"])
def test_a_corrupt_png_is_rejected_or_matches_pillow(kind):
    rng, rejected_count = random.Random(0), 0
    for trial in range(200):
        data, offset = bytearray(PNGS[kind]), rng.randrange(50, len(PNGS[kind]))
        data[offset] ^= 1 << rng.randrange(8)
        data = bytes(data[:offset] if trial % 2 else data)
        try:
            gray = BytesScan(data, "scan").read_gray()
        except Refused:
            rejected_count += 1
        else:
            assert np.array_equal(gray, decode_with_pillow(data))
    assert rejected_count >= 100


@pytest.mark.parametrize("reduction", [1, 2, 4, 8])
def test_reduce_image_matches_pillow_at_any_size(reduction):
    rng = np.random.default_rng(reduction)
    for size in [(1, 1), (1, 2), (2, 1), *rng.integers(1, 200, (60, 2))]:
        gray = rng.integers(0, 256, size, np.uint8)
        assert np.array_equal(reduce_image(gray, reduction), Image.fromarray(gray).reduce(reduction))
