"""Decoding of an opened image to grayscale or RGB pixels, with its EXIF orientation applied."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from acopbench.images import tiff
from acopbench.model.page import GrayImage

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION_TAG = 0x0112
_DATA_LOSS_WARNING = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)
"""The libjpeg warnings that indicate missing image data."""
_JPEG_FORMATS = ("JPEG", "MPO")
_PNG_MODES = {"L": "mono", "RGB": "rgb", "RGBA": "rgba"}
_PNG_BIT_DEPTH = slice(24, 25)


def decode_gray(image: Image, reduction: int = 1, read_bytes: Callable[[], bytes] | None = None) -> GrayImage:
    """Each output pixel is the mean of a square whose side is `reduction`: 1, 2, 4 or 8.

    `read_bytes` returns the encoded file, which enables the faster JPEG and PNG decoders.
    """
    tiff.check_layout(image)
    if read_bytes and image.format in _JPEG_FORMATS:
        is_reducible = get_orientation(image) == 1 and image.mode != "CMYK" and min(image.size) >= 64
        gray = _decode_jpeg(read_bytes(), image, reduction if is_reducible else 1)
        if gray is not None and is_reducible:
            return gray
    elif read_bytes and image.format == "PNG":
        image = _decode_png(read_bytes(), image)
    return reduce_image(np.asarray(_convert_to_gray(apply_orientation(image))), reduction)


def decode_rgb(image: Image, read_bytes: Callable[[], bytes] | None = None) -> Image:
    from PIL import Image

    tiff.check_layout(image)
    if read_bytes and image.format in _JPEG_FORMATS:
        _decode_jpeg(read_bytes(), image, 8)  # called only to detect data loss
    image = apply_orientation(image)
    if image.mode[0] in "IF" or image.mode == "La":  # Pillow would clip samples of over 8 bits to white
        image = _convert_to_gray(image)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def reduce_image(gray: GrayImage, reduction: int) -> GrayImage:
    from PIL import Image

    if reduction != 2:
        return np.asarray(Image.fromarray(gray).reduce(reduction)) if reduction > 1 else gray
    import cv2  # twice as fast as Pillow, but rounds identically only if `reduction` is 2

    if gray.shape[0] % 2 or gray.shape[1] % 2:
        gray = np.pad(gray, [(0, side % 2) for side in gray.shape], "edge")
    return np.asarray(cv2.resize(gray, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def get_orientation(image: Image) -> int:
    """Returns the EXIF orientation that has not been applied yet, or 1 if there is none."""
    from PIL import Image

    if image.format == "TIFF":  # Pillow applies a TIFF's orientation itself
        return 1
    value = Image.Image.getexif(image).get(_ORIENTATION_TAG)  # the PNG override would decode the image
    return value if isinstance(value, int) and 1 < value < 9 else 1


def apply_orientation(image: Image) -> Image:
    from PIL import ImageOps

    return image if get_orientation(image) == 1 else ImageOps.exif_transpose(image)


def _decode_jpeg(data: bytes, image: Image, reduction: int) -> GrayImage | None:
    """Raises ValueError on data loss, which Pillow would fill with gray. Returns None on any other decoder error."""
    import simplejpeg

    width, height = (-(-side // reduction) for side in image.size)
    size_options = {"min_width": width, "min_height": height} if reduction > 1 else {}
    try:
        gray: GrayImage = simplejpeg.decode_jpeg(
            data, "CMYK" if image.mode == "CMYK" else "GRAY", strict=True, **size_options
        )
    except ValueError as error:
        if _DATA_LOSS_WARNING.search(str(error)):
            raise
        return None
    return gray[..., 0]


def _decode_png(data: bytes, image: Image) -> Image:
    """Decodes twice as fast as Pillow. Returns `image` unchanged for an unsupported or corrupt PNG."""
    from kornia_rs.io import decode_image_png_u8
    from PIL import Image

    is_supported = data[_PNG_BIT_DEPTH] == b"\x08" and "transparency" not in image.info and get_orientation(image) == 1
    if not is_supported or image.mode not in _PNG_MODES:
        return image
    try:
        pixels = decode_image_png_u8(data, image.size[::-1], _PNG_MODES[image.mode])
    except Exception:  # kornia_rs raises no more specific class
        return image
    return Image.fromarray(pixels[..., 0] if image.mode == "L" else pixels)


def _convert_to_gray(image: Image) -> Image:
    from PIL import Image

    if image.mode[0] in "IF":
        return Image.fromarray(_convert_to_8_bit(image))
    if image.has_transparency_data:
        gray_alpha = image.convert("LA") if image.mode == "La" else image.convert("RGBA").convert("LA")
        image = Image.new("L", image.size, 255)
        image.paste(gray_alpha.getchannel("L"), mask=gray_alpha.getchannel("A"))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    return image if image.mode == "L" else image.convert("L")


def _convert_to_8_bit(image: Image) -> GrayImage:
    original = samples = np.asarray(image)
    if image.mode == "F" and samples.max() <= 1:
        samples = samples * 255
    samples = samples.clip(0).astype(np.uint32) if image.mode in ("I", "F") else samples
    # 10- and 12-bit scans are stored in 16-bit files, so the bit depth is inferred from the maximum value.
    gray: GrayImage = (samples >> max(0, int(samples.max()).bit_length() - 8)).astype(np.uint8)
    if "transparency" in image.info:
        gray[original == image.info["transparency"]] = 255
    return ~gray if tiff.needs_inversion(image) else gray
