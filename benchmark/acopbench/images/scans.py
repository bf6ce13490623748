"""Page images from files, bytes or memory, decoded to upright pixels.

Upright means that the EXIF orientation is applied, as browsers, Label Studio and `datasets` do.
"""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from acopbench.images import tiff
from acopbench.images.decoding import decode_gray, decode_rgb, get_orientation
from acopbench.model import limits
from acopbench.model.page import GrayImage, Size
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system import files

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".jp2", ".j2k", ".j2c", ".jpx", ".jpf"),
    *(".webp", ".bmp", ".gif", ".pbm", ".pgm", ".ppm"),
)
_FORMATS = ("PNG", "JPEG", "TIFF", "JPEG2000", "WEBP", "BMP", "GIF", "PPM")
SCAN_ERROR_KINDS = ("unreadable-scan", "scan-too-large")
"""The problem kinds that affect only one scan."""
_THUMBNAIL_MESSAGE = "the TIFF's frame is a thumbnail, not a page"


class EncodedScan(ABC):
    """A scan stored as an encoded image file, in any storage."""

    frame = 0
    """0 selects a TIFF's first page, even if a thumbnail precedes it."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def read_bytes(self) -> bytes:
        """Returns the encoded image file."""

    def compute_digest(self) -> str:
        return files.compute_digest(hashlib.sha256(self.read_bytes()).hexdigest(), str(self.frame))

    def read_size(self) -> Size:
        with self.open_image() as image:
            return _get_upright_size(image)

    def read_gray(self, reduction: int = 1) -> GrayImage:
        with self.open_image() as image:
            return decode_gray(image, reduction, self.read_bytes)

    def read_color(self) -> Image:
        with self.open_image() as image:
            return decode_rgb(image, self.read_bytes)

    @contextmanager
    def open_image(self) -> Iterator[Image]:
        """Yields the image without decoding it. Decoding failures are raised as validation errors."""
        from PIL import Image

        if Image.MAX_IMAGE_PIXELS is not None:
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.SCAN_PIXELS)
        try:
            with self._open_stream() as stream, Image.open(stream, formats=_FORMATS) as image:
                if self.frame:
                    image.seek(self.frame)
                elif image.format == "TIFF":
                    if (first_frame := next(tiff.iterate_page_frames(image), None)) is None:
                        raise ValueError(_THUMBNAIL_MESSAGE)
                    image.seek(first_frame)
                check_size(image.size, self.name)
                yield image
        except Refused:
            raise
        except Image.DecompressionBombError:
            raise _create_too_large_error(self.name) from None
        except Image.UnidentifiedImageError:
            raise create_unreadable_scan_error(
                self.name, "it is damaged, or not PNG, JPEG, TIFF or another scan format"
            ) from None
        except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
            raise create_unreadable_scan_error(self.name, error) from None

    def _open_stream(self) -> BinaryIO:
        return io.BytesIO(self.read_bytes())


@dataclass(frozen=True)
class FileScan(EncodedScan):
    path: Path
    frame: int = 0
    """The frame index in a multi-page TIFF."""

    @property
    def name(self) -> str:
        return f"{self.path.name}, frame {self.frame + 1}" if self.frame else self.path.name

    def read_bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise create_unreadable_scan_error(self.name, error) from None

    def list_page_frames(self) -> list[int]:
        """Returns the indexes of the TIFF frames that are pages, excluding previews and masks."""
        with suppress(Refused), self.open_image() as image:
            if image.format == "TIFF":
                return [0, *list(tiff.iterate_page_frames(image))[1:]]
        return [0]

    def compute_digest(self) -> str:
        try:
            return files.compute_digest(files.compute_file_digest(self.path), str(self.frame))
        except OSError as error:
            raise create_unreadable_scan_error(self.name, error) from None

    def _open_stream(self) -> BinaryIO:
        # Given a path, Pillow memory-maps an uncompressed TIFF, and corrupts one with a 90° orientation.
        return self.path.open("rb")


@dataclass(frozen=True)
class BytesScan(EncodedScan):
    data: bytes
    label: str

    @property
    def name(self) -> str:
        return self.label

    def read_bytes(self) -> bytes:
        return self.data


@dataclass(frozen=True)
class MemoryScan:
    """A PIL image owned by the caller. It is never encoded or modified."""

    image: Image
    name: str

    def read_size(self) -> Size:
        check_size(self.image.size, self.name)
        if tiff.is_preview(self.image):
            raise create_unreadable_scan_error(self.name, f"{_THUMBNAIL_MESSAGE}: pass the file's path or bytes")
        return _get_upright_size(self.image)

    def read_gray(self, reduction: int = 1) -> GrayImage:
        self.read_size()
        try:
            return decode_gray(self.image, reduction)
        except (OSError, ValueError) as error:
            raise create_unreadable_scan_error(self.name, error) from None

    def read_color(self) -> Image:
        return decode_rgb(self.image)

    def compute_digest(self) -> str:
        gray = self.read_gray()
        return files.compute_digest(np.ascontiguousarray(gray).reshape(-1).data, str(gray.shape))


def check_size(size: Size, name: str) -> None:
    if size[0] * size[1] > limits.SCAN_PIXELS:
        raise _create_too_large_error(name)


def create_unreadable_scan_error(name: str, cause: object) -> Refused:
    reason = getattr(cause, "strerror", None) or cause
    return create_validation_error(
        "unreadable-scan", f"the scan cannot be read ({reason}). Replace it with a valid image file.", name
    )


def _get_upright_size(image: Image) -> Size:
    width, height = image.size
    return (height, width) if get_orientation(image) > 4 else (width, height)


def _create_too_large_error(name: str) -> Refused:
    return create_validation_error(
        "scan-too-large", f"the scan exceeds the limit of {limits.SCAN_PIXELS // 10**6} MP. Downscale it.", name
    )
