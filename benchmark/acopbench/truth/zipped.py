"""A dataset in a zip. It is extracted into the cache, since scans are opened by their paths."""

import os
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from acopbench.formats.zip_archives import create_corrupt_zip_error, list_zip_entries
from acopbench.model.problems import create_validation_error
from acopbench.system import cache, files
from acopbench.truth.splits import CARD_FILES, SAVED_DATASET_FILES, STANDARD_SPLITS, is_parquet

_MAX_FILE_COUNT = 500_000
_MAX_COMPRESSION_RATIO = 200
_RATIO_CHECK_THRESHOLD_BYTES = 1024**3
_RETENTION_SECONDS = 30 * 24 * 3600


def extract_zip(path: Path) -> Path:
    """Returns the directory of the extracted files. Files that an earlier run extracted are not written again."""
    entries = _list_entries(path)
    size = sum(entry.file_size for entry in entries.values())
    if size > max(_RATIO_CHECK_THRESHOLD_BYTES, _MAX_COMPRESSION_RATIO * path.stat().st_size):
        message = f"the zip unpacks to over {_MAX_COMPRESSION_RATIO} times its size. "
        message += "If that is expected, extract it and give the directory."
        raise create_validation_error("archive-too-large", message, path.name)
    key = files.compute_digest(*(f"{name} {entry.file_size} {entry.CRC}" for name, entry in entries.items()))
    cache_entry = cache.get_cache_directory() / "zips" / key[:32]
    directory = cache_entry / path.stem
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            os.utime(cache_entry)
        _remove_unused(cache_entry.parent)
        with zipfile.ZipFile(path) as archive:
            for name, entry in entries.items():
                if not (directory / name).is_relative_to(directory):  # on Windows, `c:name` is a path on another drive
                    raise create_corrupt_zip_error(path.name)
                if not (directory / name).is_file():
                    _extract_entry(archive, entry, directory / name)
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise create_corrupt_zip_error(path.name) from None
    except OSError as error:
        message = f"it cannot be unpacked into {cache_entry.parent} ({error.strerror})."
        raise create_validation_error(
            "unreadable-file", f"{message} Set ACOPBENCH_CACHE to another directory.", path.name
        ) from None
    return directory / _get_wrapper_directory(entries, path.stem)


def _list_entries(path: Path) -> dict[str, zipfile.ZipInfo]:
    """Entries by normalized name. Clutter is excluded, except for the hidden files that split resolution may read."""
    entries: dict[str, zipfile.ZipInfo] = {}
    for name, entry in list_zip_entries(path, _MAX_FILE_COUNT):
        member = PurePosixPath(name)
        is_split_input = member.name in CARD_FILES or (is_parquet(name) and not member.name.startswith("._"))
        if files.is_hidden_or_system_file(Path(name)) and not is_split_input:
            continue
        if entries.setdefault(str(member), entry).CRC != entry.CRC:
            raise create_validation_error(
                "two-files", f"the zip has two different files named {name}. Recreate the zip.", path.name
            )
    return entries


def _get_wrapper_directory(names: Collection[str], zip_stem: str) -> str:
    """The top directory that zipping a directory adds, or "" if there is none.

    `data` or a split's name is part of the dataset's layout, unless the zip is named after it or it holds the card.
    """
    top_name, *other_names = {name.partition("/")[0] for name in names} or {""}
    if other_names or top_name in names:
        return ""
    is_root = top_name == zip_stem or any(f"{top_name}/{name}" in names for name in (*CARD_FILES, *SAVED_DATASET_FILES))
    return top_name if is_root or top_name not in ("data", *STANDARD_SPLITS) else ""


def _extract_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path) -> None:
    """Writes `target` atomically, so that concurrent runs can extract the same zip."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
        with archive.open(entry) as source, Path(staging, "part").open("wb") as sink:
            shutil.copyfileobj(source, sink)
        Path(staging, "part").replace(target)


def _remove_unused(cache_directory: Path) -> None:
    for cache_entry in cache_directory.iterdir():
        with suppress(OSError):
            if cache_entry.stat().st_mtime < time.time() - _RETENTION_SECONDS:
                shutil.rmtree(cache_entry)
