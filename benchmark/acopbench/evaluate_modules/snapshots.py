"""Snapshots of the pages that are added to an evaluate module, stored until `compute`.

A caller may reuse one list, image or file for every page, and a book's decoded scans may not fit in memory. So
snapshots are stored on disk, except for short texts.
"""

import os
import pickle
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from acopbench.images.scans import BytesScan, MemoryScan
from acopbench.model.page import Size
from acopbench.model.problems import create_validation_error
from acopbench.predictions.python_values import LazyValues
from acopbench.system.files import find_existing_file

MAX_IN_MEMORY_TEXT_LENGTH = 1000
"""Texts up to this length stay in memory, since a file for each line of a large dataset would cost more."""


class _SavedImage(NamedTuple):
    size: Size
    file: Path | None = None
    """The file of grayscale pixels, if stored. All images share one, because each memory-mapped file stays open."""
    offset: int = 0


class TextSnapshot(NamedTuple):
    """Marks a string as a page's text, as opposed to the path of a file or snapshot."""

    text: str


def save_snapshot(value: Any, directory: Path, is_truth: bool) -> str:
    """Writes `value`, and any file that it names, to `directory`. Only the size of a truth image is stored."""

    def save_image(image: Any) -> Any:
        if is_truth and isinstance(image, Mapping) and image.get("bytes"):
            return _SavedImage(BytesScan(image["bytes"], "an added image").read_size())
        if not isinstance(image, Image.Image):
            return image
        scan = MemoryScan(image, "an added image")
        if is_truth:
            return _SavedImage(scan.read_size())
        with (directory / "pixels").open("ab") as file:
            saved = _SavedImage(scan.read_size(), directory / "pixels", file.tell())
            file.write(scan.read_gray().data)
        return saved

    path = directory / uuid.uuid4().hex
    value = _map_cells(save_image, value if is_truth else _copy_referenced_file(value, path.with_suffix(".files")))
    try:
        path.write_bytes(pickle.dumps(value))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        message = f"a page cannot be pickled for compute ({error}). Give lists, dicts, paths or PIL images."
        raise create_validation_error("wrong-shape", message) from None
    return str(path)


def load_snapshots(snapshots: Sequence[str | TextSnapshot]) -> LazyValues:
    """Lazily loads each of `snapshots`, which is a short text or a path from `save_snapshot`."""
    map_file = cache(lambda file: np.memmap(file, np.uint8, "r"))

    def load_image(saved: Any) -> Any:
        if not isinstance(saved, _SavedImage):
            return saved
        if saved.file is None:
            return Image.new("1", saved.size, None)  # its pixels are never written, so they take no memory
        width, height = saved.size
        return Image.fromarray(map_file(saved.file)[saved.offset :][: width * height].reshape(height, width))

    def load_value(snapshot: str | TextSnapshot) -> Any:
        value = snapshot if isinstance(snapshot, TextSnapshot) else pickle.loads(Path(snapshot).read_bytes())
        return value.text if isinstance(value, TextSnapshot) else _map_cells(load_image, value)

    return LazyValues(snapshots, load_value)


def _map_cells(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies the function to each cell of a dataset's row, or to any other value as a whole."""
    return {name: function(cell) for name, cell in value.items()} if isinstance(value, Mapping) else function(value)


def _copy_referenced_file(value: Any, directory: Path) -> Any:
    """If the value is a path, or holds one as `path` or `image`, copies the file and refers to the copy."""
    if isinstance(value, str | os.PathLike) and (file := find_existing_file(value)):
        directory.mkdir()
        return str(shutil.copyfile(file, directory / file.name))
    if isinstance(value, Mapping) and not value.get("bytes"):
        for key in ("path", "image"):
            if key in value:
                return {**value, key: _copy_referenced_file(value[key], directory)}
    return value
