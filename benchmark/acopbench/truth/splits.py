"""Which parquet files make up a split. `datasets` decides, and the result is cached because importing it is slow."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from acopbench.model.problems import Problem, Refused
from acopbench.system import cache, files
from acopbench.truth.options import DatasetOptions

README, STANDALONE_YAML = CARD_FILES = ("README.md", ".huggingface.yaml")
SAVED_DATASET_FILES = ("state.json", "dataset_dict.json")
"""One of these is at the root of what `save_to_disk` writes."""
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".gpq")
"""The suffixes that `datasets` reads as parquet."""
STANDARD_SPLITS = ("train", "validation", "test")
_LAYOUT_VERSION = "1"
_SHARD_COUNT = re.compile(r"-\d{5}-of-(\d{5})[^/]*$")


class NoSuchSplit(Refused):
    splits: Sequence[str] = ()
    """The available splits."""


@dataclass(frozen=True)
class SplitLayout:
    paths_by_split: dict[str, list[str]]
    has_named_splits: bool
    """False if neither the card nor a path names a split. `datasets` then puts every file in `train`."""
    has_row_filters: bool
    """Whether the card's `filters` select rows, so that the files alone do not define a split."""

    def select_split(self, dataset_name: str, options: DatasetOptions) -> str:
        """The key of `paths_by_split` for `options.split`. The default split stands for all of an unsplit dataset."""
        if not self.has_named_splits and options.split == DatasetOptions.split:
            return next(iter(self.paths_by_split))
        check_split(dataset_name, list(self.paths_by_split), options)
        return options.split


def get_split_paths(
    dataset_name: str,
    paths: Iterable[str],
    card_key: str,
    read_card: Callable[[], Mapping[str, bytes]],
    options: DatasetOptions,
) -> list[str]:
    """The split's parquet files among `paths`. If the list is empty, only `datasets` can load the split.

    `card_key` must change whenever the result of `read_card` does. That is called only on a cache miss.
    """
    from importlib.metadata import version

    parquet_paths = sorted(filter(is_parquet, paths))

    def compute_layout() -> bytes:
        from acopbench.truth.split_resolution import resolve_layout

        return orjson.dumps(resolve_layout(dataset_name, parquet_paths, read_card(), options.config))

    versions = _LAYOUT_VERSION, version("datasets"), version("fsspec")  # fsspec does the globbing
    key = files.compute_digest(*versions, card_key, options.config or "", *parquet_paths)
    layout = SplitLayout(**orjson.loads(cache.load_or_compute("split-layout", key, compute_layout)))
    split = layout.select_split(dataset_name, options)
    return [] if layout.has_row_filters else layout.paths_by_split[split]


def get_local_split_paths(dataset_name: str, root: Path, paths: Iterable[str], options: DatasetOptions) -> list[str]:
    """`get_split_paths` for the dataset in the directory `root`."""
    card_files = read_card_files(root)
    card_key = files.compute_digest(*(part for item in card_files.items() for part in item))
    return get_split_paths(dataset_name, paths, card_key, lambda: card_files, options)


def read_card_files(root: Path) -> dict[str, bytes]:
    return {name: (root / name).read_bytes() for name in CARD_FILES if (root / name).is_file()}


def is_parquet(path: str) -> bool:
    return path.lower().endswith(PARQUET_SUFFIXES)


def check_split(dataset: str, splits: Sequence[str], options: DatasetOptions) -> None:
    if splits and options.split not in splits:
        message = f"there is no split {options.split!r}. Choose one with --split: {', '.join(splits)}."
        error = NoSuchSplit(Problem("no-such-split", message, dataset))
        error.splits = splits
        raise error


def parse_shard_count(paths: Sequence[str]) -> int:
    """The shard count that names such as `test-00002-of-00006.parquet` state, or 0 if they state none."""
    counts = {int(match[1]) if (match := _SHARD_COUNT.search(path)) else 0 for path in paths}
    return counts.pop() if len(counts) == 1 else 0
