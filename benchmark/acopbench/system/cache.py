"""A disk cache for data that does not depend on the submission. A missing or corrupt entry is recomputed."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import zstandard

from acopbench.system.files import write_atomically

MAX_CACHE_BYTES = 20 * 1024**3
_PRUNE_INTERVAL_BYTES = 1024**3


def get_cache_directory() -> Path:
    return Path(os.environ.get("ACOPBENCH_CACHE") or platformdirs.user_cache_dir("acopbench")).expanduser()


def load_entry(kind: str, key: str) -> bytes | None:
    """Returns None if the entry is missing or corrupt. `key` is a digest of all inputs of the entry."""
    path = _get_entry_path(kind, key)
    with suppress(OSError):
        os.utime(path)
    return _read_compressed_file(path)


def has_entry(kind: str, key: str) -> bool:
    """Does not read the entry, so it may still be corrupt."""
    return os.path.exists(_get_entry_path(kind, key))  # noqa: PTH110 (never raises)


def try_write_entry(kind: str, key: str, data: bytes | memoryview) -> None:
    """Like `write_entry`, but ignores `OSError`. For entries that are cheap to recompute."""
    with suppress(OSError):
        write_entry(kind, key, data)


def write_entry(kind: str, key: str, data: bytes | memoryview) -> None:
    compressed = zstandard.ZstdCompressor(level=-4, write_checksum=True).compress(data)
    # Prune at random, about once per `_PRUNE_INTERVAL_BYTES` written, so that no counter has to be stored.
    if int.from_bytes(os.urandom(8)) % _PRUNE_INTERVAL_BYTES < len(compressed):
        prune_entries()
    write_atomically(_get_entry_path(kind, key), compressed)


def _read_compressed_file(path: Path) -> bytes | None:
    try:
        return zstandard.ZstdDecompressor().decompress(path.read_bytes())
    except OSError, MemoryError, OverflowError, zstandard.ZstdError:  # a corrupt header may declare any size
        return None


def load_or_compute(kind: str, key: str, compute: Callable[[], bytes]) -> bytes:
    """Returns the cached entry. On a miss, calls `compute` and caches its result."""
    data = load_entry(kind, key)
    if data is None:
        data = compute()
        try_write_entry(kind, key, data)
    return data


def prune_entries() -> None:
    """Deletes the least recently used entries until the total size is at most `MAX_CACHE_BYTES`."""
    entries = []
    for path in (get_cache_directory() / "entries").glob("*/*"):
        with suppress(OSError):
            file_stat = path.stat()
            entries.append((file_stat.st_mtime, file_stat.st_size, path))
    excess_bytes = sum(size for _, size, _ in entries) - MAX_CACHE_BYTES
    for _, size, path in sorted(entries):
        if excess_bytes <= 0:
            break
        with suppress(OSError):
            path.unlink()
        excess_bytes -= size


def _get_entry_path(kind: str, key: str) -> Path:
    return get_cache_directory() / "entries" / kind / f"{key}.zst"
