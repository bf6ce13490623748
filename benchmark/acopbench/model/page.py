"""A page and its truth.

Coordinates are pixels of the upright scan, from its top left corner.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

    from acopbench.model.prediction import Block

Rect = tuple[float, float, float, float]
"""x1, y1, x2, y2."""
Point = tuple[float, float]
Size = tuple[int, int]
"""Width, height."""
Rects = NDArray[np.float64]
"""One `Rect` a row."""
GrayImage = NDArray[np.uint8]
"""A grayscale image, from 0 (black) to 255 (white)."""
MetadataValue = str | int | float | bool

IMAGE_LABELS = ("Photo", "Graphics", "SealFigure", "FrontPicture")
HEADER_LABELS = ("Headline", "Kicker", "Banner", "Deck", "Subhead", "Nameplate", "Masthead", "FrontStory")


class Scan(Protocol):
    """A handle to a page's image. Cheap to pickle, so that each worker reads its pages itself."""

    @property
    def name(self) -> str:
        """The scan's name in messages."""

    def read_size(self) -> Size:
        """The upright size, without decoding."""

    def read_gray(self, reduction: int = 1) -> GrayImage:
        """The upright pixels. With a reduction of 2, 4 or 8, each side is divided by it and rounded up."""

    def read_color(self) -> Image:
        """The upright image in RGB, as input for an engine."""

    def compute_digest(self) -> str:
        """A hash of the content."""


@dataclass(frozen=True, slots=True)
class Box:
    """One annotation of the truth. Its text is empty if nobody transcribed it."""

    id: str
    labels: tuple[str, ...]
    rect: Rect
    text: str
    outline: tuple[Point, ...] = ()
    """Its polygon, if that is not the rectangle itself."""
    lines: tuple[Rect, ...] = ()
    """The rectangle of each text line, in text order, if the truth has them."""

    def has_label(self, labels: tuple[str, ...]) -> bool:
        """Whether the box has any of `labels`, ignoring case."""
        return _have_common_label(self.labels, labels)


def get_rects(boxes: Iterable[Box | Block]) -> Rects:
    return np.fromiter(chain.from_iterable([box.rect for box in boxes]), np.float64).reshape(-1, 4)


def compute_extents(boxes: Iterable[Box]) -> Rects:
    """The rectangle of each box, expanded to contain its lines."""
    extents = [compute_enclosing_rect([box.rect, *box.lines]) if box.lines else box.rect for box in boxes]
    return np.array(extents, np.float64).reshape(-1, 4)


def compute_enclosing_rect(rects: Iterable[Sequence[float]]) -> Rect:
    x1, y1, x2, y2 = zip(*rects, strict=True)
    return min(x1), min(y1), max(x2), max(y2)


@lru_cache(1024)
def _have_common_label(labels: tuple[str, ...], other_labels: tuple[str, ...]) -> bool:
    return not set(map(str.casefold, labels)).isdisjoint(map(str.casefold, other_labels))


@dataclass(frozen=True, slots=True)
class Page:
    """One page of a dataset. The ids of its boxes are distinct."""

    name: str
    boxes: Sequence[Box] = ()
    size: Size | None = None
    """None where the dataset does not state it; the scan's header then does."""
    source: str | None = None
    """The issue or book that the page is from."""
    scan: Scan | None = None
    origin: str = ""
    """The file that holds the truth, relative to the dataset."""
    status: str = ""
    """The transcription status, as Transkribus records it."""
    has_boxes: bool = True
    """False where the truth is text alone. Its `boxes` are then its paragraphs, whose rectangles mean nothing."""
    metadata: Mapping[str, MetadataValue] = field(default_factory=dict)
    """The dataset's other scalar fields for this page. They change no score and no signature."""
