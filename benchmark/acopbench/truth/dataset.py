"""An opened dataset. Its pages are stored serialized, and deserialized on access."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np
import orjson
import zstandard

from acopbench.model.page import Box, Page, Point, Rects, get_rects
from acopbench.model.problems import Problem, create_validation_error
from acopbench.model.rows import has_text
from acopbench.system import files
from acopbench.truth.options import DatasetOptions
from acopbench.truth.read_info import DatasetReadInfo, ReaderInfo
from acopbench.truth.status import select_statuses

ShapesByBox = dict[int, tuple[Sequence[Point], Sequence[Sequence[float]]]]
"""(outline, line rectangles) by box index."""


@dataclass(frozen=True)
class Dataset:
    name: str
    """The Hub id, `sample`, or the name of a local file or directory."""
    on_hub: bool
    split: str
    revision: str
    """The Hub commit, or else `content`."""
    content: str
    """A hash of the pages' names, sources and boxes as parsed. It is independent of file format and page order."""
    names: tuple[str, ...] = field(repr=False)
    pages: Sequence[Page] = field(repr=False)
    read_info: DatasetReadInfo = field(repr=False)
    """The format, columns and box convention that were detected, which `acopbench inspect` shows."""

    @property
    def warnings(self) -> list[Problem]:
        """Warnings about files in the dataset that were not read, or that may not be pages."""
        return [Problem.from_json(fields) for fields in self.read_info.get("warnings", ())]


@dataclass(frozen=True, slots=True)
class PackedPage:
    header: Page
    """The page without its boxes."""
    rects: Rects
    box_json: bytes
    """The boxes' ids, labels and texts, as JSON."""
    has_text: bool
    digest: str
    """The hash of `box_json` before compression."""
    is_compressed: bool = False
    shapes: bytes = b""
    """`ShapesByBox` as JSON, if any box has one."""

    def replace_geometry(self, rects: Rects, shapes: ShapesByBox) -> PackedPage:
        shape_records = [(box, outline, np.array(lines, float).tolist()) for box, (outline, lines) in shapes.items()]
        return replace(self, rects=rects, shapes=bytes(memoryview(orjson.dumps(shape_records))) if shapes else b"")

    def compress_boxes(self) -> PackedPage:
        # The copy frees the compressor's buffer, which is as large as its input.
        return replace(self, box_json=bytes(memoryview(zstandard.compress(self.box_json, 1))), is_compressed=True)

    def unpack_page(self) -> Page:
        return replace(self.header, boxes=PackedBoxes(self.rects, self.box_json, self.is_compressed, self.shapes))


ReadResult = tuple[list[PackedPage], ReaderInfo]


class PackedBoxes(Sequence[Box]):
    """A page's boxes, decoded on first use so that they are cheap to send to a worker."""

    def __init__(self, rects: Rects, box_json: bytes, is_compressed: bool, shapes: bytes) -> None:
        self._parts = rects, box_json, is_compressed, shapes

    @cached_property
    def _boxes(self) -> tuple[Box, ...]:
        rects, box_json, is_compressed, shapes = self._parts
        ids, labels, texts = orjson.loads(zstandard.decompress(box_json) if is_compressed else box_json)
        corners: Any = map(tuple, rects.tolist())
        boxes = list(map(Box, ids, map(tuple, labels), corners, texts, strict=True))
        for index, outline, lines in orjson.loads(shapes) if shapes else ():
            boxes[index] = replace(boxes[index], outline=tuple(map(tuple, outline)), lines=tuple(map(tuple, lines)))
        return tuple(boxes)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedBoxes, self._parts

    def __len__(self) -> int:
        return len(self._parts[0])

    def __getitem__(self, index: Any) -> Any:
        return self._boxes[index]

    def __iter__(self) -> Iterator[Box]:
        return iter(self._boxes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._boxes == tuple(other)

    def __repr__(self) -> str:
        return repr(self._boxes)


class PackedPages(Sequence[Page]):
    def __init__(self, pages: Sequence[PackedPage]) -> None:
        self._pages = pages

    def __len__(self) -> int:
        return len(self._pages)

    @overload
    def __getitem__(self, index: int) -> Page: ...
    @overload
    def __getitem__(self, index: slice) -> PackedPages: ...
    def __getitem__(self, index: int | slice) -> Page | PackedPages:
        return PackedPages(self._pages[index]) if isinstance(index, slice) else self._pages[index].unpack_page()


def pack_boxes(
    header: Page, rects: Rects, ids: list[str], labels: list[tuple[str, ...]], texts: list[str]
) -> PackedPage:
    data = orjson.dumps([ids, labels, texts])
    return PackedPage(header, rects, data, any(map(has_text, texts)), files.compute_digest(data))


def pack_page(page: Page) -> PackedPage:
    boxes = page.boxes
    ids, labels, texts = [box.id for box in boxes], [box.labels for box in boxes], [box.text for box in boxes]
    shapes: ShapesByBox = {
        index: (box.outline, box.lines) for index, box in enumerate(boxes) if box.outline or box.lines
    }
    rects = get_rects(boxes)
    return (
        pack_boxes(replace(page, boxes=()), rects, ids, labels, texts).replace_geometry(rects, shapes).compress_boxes()
    )


def build_dataset(
    name: str, options: DatasetOptions, pages: Sequence[PackedPage], reader_info: ReaderInfo, commit: str | None = None
) -> Dataset:
    """Filters `pages` by status and hashes them. `commit` is None unless the dataset is on the Hub."""
    if not pages:
        raise create_validation_error("empty-dataset", "the dataset has no pages. Check its name and --split.", name)
    statuses = select_statuses([page.header.status for page in pages], options.page_status, name)
    pages = [page for page in pages if page.header.status in statuses]
    names = tuple(page.header.name for page in pages)
    read_info: DatasetReadInfo = {
        **reader_info,
        "pages_with_scan": sum(page.header.scan is not None for page in pages),
        "pages_with_text": sum(page.has_text for page in pages),
    }
    content = _compute_content_hash(pages)
    return Dataset(
        name, commit is not None, options.split, commit or content, content, names, PackedPages(pages), read_info
    )


def check_duplicate_names(pages: Sequence[Page]) -> list[Problem]:
    origins: dict[str, list[str]] = {}
    for page in pages:
        origins.setdefault(unicodedata.normalize("NFC", page.name), []).append(page.origin)
    return [
        Problem(
            "repeated-page",
            f"{len(page_origins)} pages are named {name!r}. "
            "Give each page its own id, or name another --page-id-column.",
            " and ".join(list(Counter(page_origins))[:3]),
        )
        for name, page_origins in origins.items()
        if len(page_origins) > 1
    ]


def _compute_content_hash(pages: Sequence[PackedPage]) -> str:
    parts: list[bytes | str] = []
    for page in sorted(pages, key=lambda page: page.header.name):
        rects = (page.rects + 0.0).astype("<f8").tobytes()  # adding 0.0 turns -0.0 into 0.0
        parts += [page.header.name, page.header.source or "", rects, page.digest, *filter(None, [page.shapes])]
    return files.compute_digest(*parts)[:40]
