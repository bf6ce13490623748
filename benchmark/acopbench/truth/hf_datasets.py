"""Datasets that the `datasets` library holds, or that only it can load."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import tqdm

from acopbench.images.scans import EncodedScan, FileScan, create_unreadable_scan_error
from acopbench.model.page import Scan
from acopbench.model.problems import create_validation_error
from acopbench.system.files import is_hidden_or_system_file
from acopbench.truth.arrow import BATCH_ROWS, ArrowColumns, is_binary
from acopbench.truth.columns import DatasetRow
from acopbench.truth.dataset import ReadResult
from acopbench.truth.options import DatasetOptions
from acopbench.truth.rows import get_scan_stem, read_table
from acopbench.truth.split_resolution import resolve_layout
from acopbench.truth.splits import SAVED_DATASET_FILES, check_split, read_card_files

_BENCHMARK_FILE = "eval.yaml"
"""It registers a benchmark on the Hub. `datasets` takes it for the test split, and then finds no data in that."""


@dataclass(frozen=True)
class BufferScan(EncodedScan):
    """A view of an Arrow table's bytes. Pickling it copies this image alone."""

    buffer: pa.Buffer
    label: str

    @property
    def name(self) -> str:
        return self.label

    def read_bytes(self) -> bytes:
        return bytes(self.buffer)


@dataclass(frozen=True)
class ArchiveScan(EncodedScan):
    """An image that `datasets` references by a URL such as `zip://p1.png::/data/scans.zip`."""

    url: str

    @property
    def name(self) -> str:
        return self.url.split("::")[0]

    def read_bytes(self) -> bytes:
        from datasets.utils.file_utils import xopen

        try:
            with xopen(self.url, "rb") as file:
                return bytes(file.read())
        except (OSError, LookupError) as error:
            raise create_unreadable_scan_error(self.name, error) from None


def read_hf_dataset(hf_dataset: Any, name: str, options: DatasetOptions, root: Path | None = None) -> ReadResult:
    """A `Dataset` or a `DatasetDict`. With a `root`, images that are given by their path must lie under it."""
    if isinstance(hf_dataset, datasets.DatasetDict):
        check_split(name, list(map(str, hf_dataset)), options)
        hf_dataset = hf_dataset[options.split]
    if not isinstance(hf_dataset, datasets.Dataset):
        message = f"a {type(hf_dataset).__name__} is not a dataset. Give a Hub id, a path or a datasets.Dataset."
        raise create_validation_error("not-a-dataset", message)
    layout = ArrowColumns(hf_dataset.features.arrow_schema, options)
    pages, reader_info = read_table(_iterate_rows(hf_dataset, layout, root), layout.types, options, layout.image_column)
    return pages, {"format": "datasets", **layout.add_schema_info(reader_info)}


def read_repository(directory: Path, name: str, options: DatasetOptions) -> ReadResult:
    """Reads a directory that is laid out as a Hub repository, or that `save_to_disk` wrote."""
    tqdm.tqdm.monitor_interval = 0  # its thread would make a later fork unsafe
    if any((directory / marker).is_file() for marker in SAVED_DATASET_FILES):
        with _convert_loader_errors(name):
            hf_dataset = datasets.load_from_disk(str(directory))
        return read_hf_dataset(hf_dataset, name, options, directory)
    relative_paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    paths = {path.as_posix() for path in relative_paths if not is_hidden_or_system_file(path)}
    layout = resolve_layout(name, paths - {_BENCHMARK_FILE}, read_card_files(directory), options.config)
    split, data_files = layout.select_split(name, options), None
    if _BENCHMARK_FILE in paths and layout.paths_by_split[split]:
        data_files = {split: list(map(glob.escape, layout.paths_by_split[split]))}
    with _convert_loader_errors(name):
        hf_dataset = datasets.load_dataset(str(directory), options.config, data_files=data_files, split=split)
    return read_hf_dataset(hf_dataset, name, options, directory)


@contextmanager
def _convert_loader_errors(dataset_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its loaders raise whatever their parsers do
        cause = str(error.__cause__ or error).partition("\n")[0]
        message = f"`datasets` cannot load it ({cause[:300]}). Convert it to parquet or page JSON."
        raise create_validation_error("bad-dataset", message, dataset_name) from None


def _iterate_rows(hf_dataset: datasets.Dataset, layout: ArrowColumns, root: Path | None) -> Iterator[DatasetRow]:
    row_number = 0
    for batch in hf_dataset.with_format("arrow").iter(BATCH_ROWS):
        for index, values in enumerate(layout.decode_records(batch)):
            row_number += 1
            data, path = (
                _get_image_data_and_path(batch.column(layout.image_column)[index])
                if layout.image_column
                else (None, "")
            )
            scan = BufferScan(data, f"the image of row {row_number}") if data else _resolve_scan(path, root)
            yield DatasetRow(values, "", scan, get_scan_stem(path), layout.decode_timestamps(batch, index))


def _get_image_data_and_path(cell: pa.Scalar) -> tuple[pa.Buffer | None, str]:
    if not cell.is_valid:
        return None, ""
    if isinstance(cell, pa.StructScalar):
        return _get_image_data_and_path(cell["bytes"])[0], _get_image_data_and_path(cell["path"])[
            1
        ] if "path" in cell else ""
    return (cell.as_buffer(), "") if is_binary(cell.type) else (None, cell.as_py())


def _resolve_scan(url: str, root: Path | None) -> Scan | None:
    member_url, _, file_path = url.rpartition("::")
    path = Path(os.path.abspath((root or Path()) / file_path))  # noqa: PTH100 (the Hub's cache uses symlinks)
    if not os.path.isfile(path) or (root and not path.is_relative_to(root)):  # noqa: PTH113 (never raises)
        return None
    if member_url:
        return (
            ArchiveScan(f"{member_url}::{path}") if member_url.startswith("zip://") and "::" not in member_url else None
        )
    return FileScan(path)
