"""A store in a local directory."""

import os
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock

from acopbench.system.files import compute_digest
from acopboard.store.backend import (
    PREDICTIONS_FILE,
    RECENT_FILE,
    RECORD_FILE,
    StoreChange,
    StoreConflictError,
    StoreListing,
)

_SEEDING_MARKER = ".seeding"


class DirectoryBackend:
    """Each step of a change is an atomic rename, so a crash leaves only complete entries."""

    is_remote = False

    def __init__(self, path: Path, seed: Path | None = None) -> None:
        """Until `path` holds a store, reads fall back to `seed`. The first commit copies the entries of `seed`."""
        self.path = path.absolute()
        self._seed = seed

    @property
    def label(self) -> str:
        return str(self.path)

    def get_operator_name(self) -> str:
        return "local"

    def list_files(self) -> StoreListing:
        fingerprints = {
            path: fingerprint for root in self._get_roots() for path, fingerprint in _get_fingerprints(root).items()
        }
        return StoreListing(compute_digest(str(sorted(fingerprints.items()))), fingerprints)

    def read_file(self, path: str, listing: StoreListing) -> bytes:
        for root in reversed(self._get_roots()):
            with suppress(FileNotFoundError):
                return (root / path).read_bytes()
        raise StoreConflictError

    def commit_change(self, change: StoreChange, listing: StoreListing) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            if self.list_files().version != listing.version:
                raise StoreConflictError
            if len(self._get_roots()) > 1:
                (self.path / _SEEDING_MARKER).touch()
                _sync_directory(self.path)
                self._apply_change({path: self.read_file(path, listing) for path in listing.fingerprints}, [])
                (self.path / _SEEDING_MARKER).unlink()
            self._apply_change(change.files_to_write, change.directories_to_remove)

    def _apply_change(self, files_to_write: dict[str, bytes], directories_to_remove: list[str]) -> None:
        staging_directory = self.path / ".drafts"
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        for path, data in files_to_write.items():
            (staging_directory / path).parent.mkdir(exist_ok=True)
            with (staging_directory / path).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path in files_to_write:
            top_level_name = PurePosixPath(path).parts[0]
            path_to_move = path if (self.path / top_level_name).exists() else top_level_name
            if (staging_directory / path_to_move).exists():
                _sync_directory((staging_directory / path).parent)
                (staging_directory / path_to_move).replace(self.path / path_to_move)
                _sync_directory((self.path / path_to_move).parent)
        for directory in directories_to_remove:
            (self.path / directory).replace(staging_directory / f".{directory}")
            _sync_directory(self.path)
        shutil.rmtree(staging_directory, ignore_errors=True)

    def _get_roots(self) -> list[Path]:
        """Returns the directories to read entries from. They include the seed until it is fully copied."""
        is_store = (self.path / RECENT_FILE).exists() or any(self.path.glob(f"[!.]*/{RECORD_FILE}"))
        if self._seed is None or (is_store and not (self.path / _SEEDING_MARKER).exists()):
            return [self.path]
        return [self._seed, self.path]


def _get_fingerprints(root: Path) -> dict[str, str]:
    fingerprints = {}
    for path in [root / RECENT_FILE, *root.glob(f"[!.]*/{RECORD_FILE}"), *root.glob(f"[!.]*/{PREDICTIONS_FILE}")]:
        with suppress(FileNotFoundError):
            file_stat = path.stat()
            fingerprints[path.relative_to(root).as_posix()] = (
                f"{file_stat.st_ino}:{file_stat.st_mtime_ns}:{file_stat.st_size}"
            )
    return fingerprints


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot fsync a directory
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
