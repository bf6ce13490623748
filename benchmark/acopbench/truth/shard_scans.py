"""Scans inside parquet files.

Reading one image means decompressing its whole data page, which may be the whole shard. So a pass over many scans
uses `stream_scans`, which reads each shard once. Otherwise, the first process that needs a scan *unpacks* the
shard: it copies all of its images into the cache. Either way, each row's digest and size are cached.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import orjson

from acopbench.images.scans import BytesScan, EncodedScan, create_unreadable_scan_error
from acopbench.model.page import Scan, Size
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system import cache, files
from acopbench.truth.shards import Shard, convert_parquet_errors

PACKED, CANNOT_CACHE = "packed-scan", "cannot-cache"
"""Values of `Problem.kind`."""
_HEADER_ENTRY, _IMAGE_ENTRY = "shard-row", "scan"
"""Cache entry kinds."""
_LARGE_SHARD_BYTES = 400 * 10**6


@dataclass(frozen=True)
class ParquetScan(EncodedScan):
    shard: Shard
    column: str
    row: int
    data: bytes | None = field(default=None, repr=False)
    """The image, if it was streamed. It is empty for a row that has none."""
    may_unpack: bool = True

    @property
    def name(self) -> str:
        return f"{self.shard.name}, row {self.row + 1}"

    def compute_digest(self) -> str:
        return self._get_header()[0]

    def read_size(self) -> Size:
        size = self._get_header()[1]
        return (size[0], size[1]) if size else super().read_size()

    def read_bytes(self) -> bytes:
        return self.data or self._load_or_unpack(_IMAGE_ENTRY, self.compute_digest())

    def _get_header(self) -> tuple[str, Size | None]:
        """The digest and, if the image's header is valid, the size."""
        if self.data is None:
            entry = self._load_or_unpack(_HEADER_ENTRY, self._get_cache_key())
        else:
            entry = cache.load_entry(_HEADER_ENTRY, self._get_cache_key()) or self._store_header(self.data)
        digest, size = orjson.loads(entry)
        if not digest:
            raise create_unreadable_scan_error(self.name, "the row has no image")
        return digest, size

    def _store_header(self, image: bytes) -> bytes:
        scan, size = BytesScan(image, ""), None
        with suppress(Refused):
            size = scan.read_size()
        entry = orjson.dumps([scan.compute_digest() if image else None, size])
        with _convert_cache_errors():
            cache.write_entry(_HEADER_ENTRY, self._get_cache_key(), entry)
        return entry

    def _get_cache_key(self) -> str:
        return files.compute_digest(self.shard.get_cache_key(), self.column, str(self.row))

    def _load_or_unpack(self, kind: str, key: str) -> bytes:
        """The cache entry. On a miss, unpacks the shard under an inter-process lock."""
        if entry := cache.load_entry(kind, key):
            return entry
        if not self.may_unpack:
            raise create_validation_error(PACKED, "the scan is still in its shard.", self.name)
        from filelock import FileLock

        # Unpacking takes twice a data page's size in memory, so all large shards share one lock.
        is_large = download_shard(self) > _LARGE_SHARD_BYTES
        lock = "large" if is_large else files.compute_digest(self.shard.get_cache_key())[:2]
        with _convert_cache_errors(), FileLock(cache.get_cache_directory() / f"acopbench-unpacking-{lock}.lock"):
            return cache.load_entry(kind, key) or self._unpack_shard()[kind]

    def _unpack_shard(self) -> dict[str, bytes]:
        """Caches every row of the shard, and returns this row's cache entries by kind."""
        entries = {}
        with _release_memory_on_exit():
            for row, image in enumerate(_iterate_images(self.shard, self.column)):
                header = replace(self, row=row)._store_header(image)
                if (digest := orjson.loads(header)[0]) and cache.load_entry(_IMAGE_ENTRY, digest) is None:
                    cache.write_entry(_IMAGE_ENTRY, digest, image)
                if row == self.row:
                    entries = {_HEADER_ENTRY: header, _IMAGE_ENTRY: image}
        return entries


def disable_unpacking(scan: Scan | None) -> Scan | None:
    """A copy of `scan` that raises `Refused` with kind `PACKED` instead of unpacking its shard."""
    return replace(scan, may_unpack=False) if isinstance(scan, ParquetScan) else scan


def download_shard(scan: Any) -> int:
    """Downloads the scan's shard if it is not local, and returns its size in bytes."""
    with convert_parquet_errors(scan.shard.name):
        return int(scan.shard.get_local_path().stat().st_size)


def stream_scans(scans: Iterable[Any]) -> Iterator[ParquetScan]:
    """Yields each of `scans` with `data` set. `scans` must be grouped by shard, and sorted by row within a shard."""
    for (shard, column), shard_scans in groupby(scans, lambda scan: (scan.shard, scan.column)):
        with _release_memory_on_exit(), closing(_iterate_images(shard, column)) as images:
            rows = enumerate(images)
            for scan in shard_scans:
                yield replace(scan, data=next(data for row, data in rows if row == scan.row))


@contextmanager
def _convert_cache_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = (
            f"scans in parquet files need the cache, which cannot be written ({error.strerror}). "
            "Free disk space, or set ACOPBENCH_CACHE to another directory."
        )
        raise create_validation_error(CANNOT_CACHE, message, str(cache.get_cache_directory())) from None


@contextmanager
def _release_memory_on_exit() -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    finally:
        pa.default_memory_pool().release_unused()


def _iterate_images(shard: Shard, column: str) -> Generator[bytes]:
    """Yields each row's image bytes, which are empty if the row has no image."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # With a small buffer, pyarrow does not hold the file's bytes in addition to the decompressed data.
    with (
        convert_parquet_errors(shard.name),
        pq.ParquetFile(shard.get_local_path(), pre_buffer=False, buffer_size=2**16) as file,
    ):
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(1, row_groups=[group], columns=[column], use_threads=False):
                cell = batch.column(0)[0]
                yield (cell["bytes"] if isinstance(cell, pa.StructScalar) and cell.is_valid else cell).as_py() or b""
