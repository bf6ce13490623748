"""A page's scan, with a disk cache for the data derived from it."""

import io
import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import orjson
import PIL

from acopbench import __version__
from acopbench.images import previews
from acopbench.images.decoding import reduce_image
from acopbench.images.legend import IndexedImage
from acopbench.model.geometry import have_same_aspect_ratio
from acopbench.model.page import GrayImage, Page, Size
from acopbench.model.problems import create_validation_error
from acopbench.system import cache, files

_MIN_DECODED_SIDE = 3800
"""A large scan is decoded at 1/2, 1/4 or 1/8 scale, down to this side in pixels. Changing it changes VRTF."""
_MIN_MEASURED_SIDE, _MAX_REDUCTION = 1600, 8


def get_default_reduction(size: Size) -> int:
    """Returns the reduction at which a scan of `size` is measured. It keeps enough detail for most type sizes."""
    return min(compute_max_reduction(math.sqrt(size[0] * size[1]), _MIN_MEASURED_SIDE), _MAX_REDUCTION)


def compute_max_reduction(length: float, min_length: float) -> int:
    """Returns the largest power of two for which `length / result >= min_length`, or 1 if there is none."""
    return 1 << max(0, int(length / min_length).bit_length() - 1)


class CachedScan:
    """The cache key is the scan's content hash, so the scan is decoded only on a cache miss."""

    def __init__(self, page: Page, digest: str | None = None) -> None:
        assert page.scan
        self._scan = page.scan
        self.declared_size = page.size
        self.digest = digest or page.scan.compute_digest()
        self._decoded: dict[int, GrayImage] = {}

    @cached_property
    def size(self) -> Size:
        width, height = orjson.loads(self.load_or_compute("size", lambda: orjson.dumps(self._scan.read_size())))
        declared_size = self.declared_size or (width, height)
        if not have_same_aspect_ratio(declared_size, (width, height)):
            raise create_validation_error(
                "scan-shape",
                f"the truth is for a page of {declared_size[0]} × {declared_size[1]}, "
                f"and the upright scan is {width} × {height}. "
                "Correct the page's size, or the scan's rotation or cropping.",
                self._scan.name,
            )
        return width, height

    def read_gray(self, reduction: int = 1) -> GrayImage:
        """A `reduction` above the preview's is computed from the preview's pixels, so the scan is decoded once."""
        if reduction not in self._decoded:
            if reduction > (base_reduction := self._decoded_reduction):
                self._decoded[reduction] = reduce_image(self.read_gray(base_reduction), reduction // base_reduction)
            else:
                self._decoded[reduction] = self._scan.read_gray(reduction)
        return self._decoded[reduction]

    def cache_previews(self) -> None:
        for kind, load in ("picture", self.load_preview_jpeg), ("backdrop", self.load_background):
            if not cache.has_entry(kind, self._compute_key()):
                load()

    def load_background(self) -> IndexedImage:
        """Returns the image on which overlays are drawn."""

        def encode_background() -> bytes:
            np.save(
                stream := io.BytesIO(),
                previews.create_overlay_background(self.read_gray(get_default_reduction(self.size))),
            )
            return stream.getvalue()

        return np.load(io.BytesIO(self.load_or_compute("backdrop", encode_background)))

    def load_preview_jpeg(self) -> bytes:
        """Returns the zoomable JPEG for the report."""
        return self.load_or_compute(
            "picture", lambda: previews.encode_preview_jpeg(self.read_gray(self._decoded_reduction))
        )

    @property
    def _decoded_reduction(self) -> int:
        return min(compute_max_reduction(max(self.size), _MIN_DECODED_SIDE), _MAX_REDUCTION)

    def load_or_compute(self, kind: str, compute: Callable[[], bytes], *inputs: bytes | str) -> bytes:
        """Returns the cached result of `compute`. `inputs` must include all its dependencies other than the scan."""
        return cache.load_or_compute(kind, self._compute_key(*inputs), compute)

    def _compute_key(self, *inputs: bytes | str) -> str:
        return files.compute_digest(__version__, PIL.__version__, self.digest, *inputs)
