"""File names, hashes, JSON and atomic writes."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

_UNSAFE_NAME_PATTERN = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]|[. ]$|^(?i:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)')
_MAX_STEM_BYTES = 180
SHORT_DIGEST_LENGTH = 12


def make_file_stem(page_name: str) -> str:
    """Returns `page_name` if it is a safe file name, else a sanitized form with a hash suffix that keeps it unique."""
    safe_stem = _UNSAFE_NAME_PATTERN.sub("_", page_name).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return page_name if safe_stem and safe_stem == page_name else f"{safe_stem}-{compute_digest(page_name)[:8]}"


def decode_os_string(name: str) -> str:
    """Decodes the surrogate escapes in a file name or command-line argument as UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def encode_os_string(name: str) -> str:
    """The inverse of `decode_os_string`: a file name that is UTF-8 on disk in any locale."""
    return os.fsdecode(name.encode())


def expand_user_path(raw_path: str | os.PathLike[str]) -> Path:
    """Expands `~` to the home directory, for paths that no shell has expanded."""
    return Path(os.path.expanduser(raw_path))  # noqa: PTH111 (Path.expanduser raises on an unknown ~name)


def find_existing_file(raw_path: str | os.PathLike[str]) -> Path | None:
    """Returns None unless `raw_path` names a file. Accepts any string, of any length."""
    with suppress(OSError, ValueError):
        if (path := expand_user_path(raw_path)).is_file():
            return path
    return None


def is_hidden_or_system_file(relative_path: Path) -> bool:
    """Whether the path is hidden, or is metadata that an operating system or editor writes."""
    return any(
        part.startswith((".", "~$")) or part.lower() in ("__macosx", "thumbs.db", "desktop.ini")
        for part in relative_path.parts
    )


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `p2` before `p10`."""
    parts = re.split(r"([0-9]{1,100})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def compute_digest(*parts: bytes | memoryview | str) -> str:
    """Returns the SHA-256 of the length-prefixed `parts`, so their boundaries affect it."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()


def compute_short_digest(values: Iterable[str]) -> str:
    """Returns a short digest for a signature, independent of the order of `values`."""
    return compute_digest(*sorted(values))[:SHORT_DIGEST_LENGTH]


def compute_file_digest(path: Path) -> str:
    """Returns the file's SHA-256. It is memoized for large files, which may hold many pages."""
    is_large = path.stat().st_size > 16 * 1024**2  # a small file can change without a new timestamp
    return (_compute_cached_file_digest if is_large else _compute_cached_file_digest.__wrapped__)(
        path, get_file_fingerprint(path)
    )


@lru_cache(8)
def _compute_cached_file_digest(path: Path, _fingerprint: str) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def get_file_fingerprint(path: Path) -> str:
    """Returns the file's inode, size and timestamps, which detect a change without reading it."""
    file_stat = path.stat()
    return f"{file_stat.st_ino}:{file_stat.st_size}:{file_stat.st_mtime_ns}:{file_stat.st_ctime_ns}"


def encode_json(value: Any) -> bytes:
    """Returns strict, indented UTF-8 JSON, with non-ASCII characters unescaped."""
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def write_atomically(path: Path, data: bytes) -> None:
    """Writes a temporary file and renames it to `path`, so that no reader sees a partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(data)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
