"""Datasets on the Hub. Only the truth's byte ranges of a parquet file are fetched until a scan is needed.

`HfFileSystem` can read byte ranges too, but it has no disk cache and does not work offline.
"""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from acopbench.model.problems import create_validation_error
from acopbench.system import files
from acopbench.truth.dataset import Dataset, ReadResult, build_dataset
from acopbench.truth.hub import DatasetRepository, RepositoryListing, list_files
from acopbench.truth.local import has_truth_with_scans, is_image_folder, read_directory
from acopbench.truth.options import DatasetOptions
from acopbench.truth.shards import Shard, open_local_parquet
from acopbench.truth.splits import CARD_FILES, get_split_paths, is_parquet

_FOOTER_GUESS_BYTES = 8192
_MAX_CONCURRENT_REQUESTS = 8


def open_hub_dataset(repo_id: str, options: DatasetOptions) -> Dataset:
    listing = list_files(repo_id, options)
    repo_id = listing.id or repo_id
    pages, reader_info = _read_pages(DatasetRepository(repo_id, listing.commit), listing, options)
    return build_dataset(repo_id, options, pages, reader_info, listing.commit)


def _read_pages(repo: DatasetRepository, listing: RepositoryListing, options: DatasetOptions) -> ReadResult:
    def download_card() -> dict[str, bytes]:
        return {name: repo.download_file(name).read_bytes() for name in CARD_FILES if name in listing.sizes}

    paths = [path for path in listing.sizes if not files.is_hidden_or_system_file(Path(path))]
    is_parquet_dataset = any(map(is_parquet, paths)) and not is_image_folder(paths)
    if is_parquet_dataset and (
        names := get_split_paths(repo.id, listing.sizes, repo.get_cache_key(), download_card, options)
    ):
        from acopbench.truth.parquet import read_parquet

        return read_parquet([HubShard(repo, name, listing.sizes[name]) for name in names], options)
    if has_truth_with_scans(paths):
        return read_directory(repo.download_snapshot(), options)
    from acopbench.truth.hf_datasets import read_repository

    return read_repository(repo.download_snapshot(), repo.id, options)


@dataclass(frozen=True)
class HubShard(Shard):
    repo: DatasetRepository
    name: str
    size: int

    def get_cache_key(self) -> str:
        return self.repo.get_cache_key(self.name)

    def get_local_path(self) -> Path:
        return self._get_cached_path() or self.repo.download_file(self.name)

    @contextmanager
    def open_file(self) -> Iterator[tuple[Any, Any]]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        if path := self._get_cached_path():
            with open_local_parquet(path) as opened:
                yield opened
            return
        footer = self._read_tail(_FOOTER_GUESS_BYTES)
        if not footer.endswith(b"PAR1"):
            raise create_validation_error(
                "bad-parquet", "this is not a complete parquet file. Try another --revision.", self.name
            )
        if (length := int.from_bytes(footer[-8:-4], "little") + 8) > len(footer):
            footer = self._read_tail(length)
        yield _SparseFile(self.size), pq.read_metadata(pa.BufferReader(footer))

    def prefetch_ranges(self, source: Any, byte_ranges: Sequence[tuple[int, int]]) -> None:
        if isinstance(source, _SparseFile):
            with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:
                chunks = pool.map(lambda byte_range: self.repo.read_range(self.name, *byte_range), byte_ranges)
                source.chunks = dict(zip((start for start, _ in byte_ranges), chunks, strict=True))

    def _read_tail(self, length: int) -> bytes:
        return self.repo.read_range(self.name, max(0, self.size - length), self.size) if self.size else b""

    def _get_cached_path(self) -> Path | None:
        path = try_to_load_from_cache(self.repo.id, self.name, revision=self.repo.commit, repo_type="dataset")
        return Path(path) if isinstance(path, str) else None


class _SparseFile(io.RawIOBase):
    """A read-only file that holds only the byte ranges that were fetched."""

    def __init__(self, size: int) -> None:
        self.size, self.position = size, 0
        self.chunks: dict[int, bytes] = {}
        """The fetched ranges, by their offset in the file."""

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        start = max((start for start in self.chunks if start <= self.position), default=0)
        data = self.chunks.get(start, b"")[self.position - start :][:size]
        self.position += len(data)
        return data
