"""The store: one directory for each submission, in a local directory or a Hub repository."""

import random
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.system.files import compute_digest, expand_user_path
from acopboard.entry import Entry
from acopboard.package_data import get_data_path
from acopboard.store.backend import (
    PREDICTIONS_FILE,
    RECENT_FILE,
    RECORD_FILE,
    StoreBackend,
    StoreChange,
    StoreConflictError,
    StoreListing,
)
from acopboard.store.directory import DirectoryBackend
from acopboard.store.snapshot import RecentSubmissions, StoreSnapshot

DEFAULT_DIRECTORY = "submissions"
RESEND_SECONDS = (0.5, 2.0)
"""The delays before each retry of a commit that got no response. A retry first checks if it was applied."""
OUTCOME_UNKNOWN = "outcome-unknown"
_MAX_ATTEMPTS = 30


class Store:
    """Thread-safe, and safe to use while other processes write to the same backend."""

    def __init__(self, backend: StoreBackend) -> None:
        self.backend = backend
        self.last_snapshot = StoreSnapshot()
        """The result of the last successful `refresh`."""
        self.is_current = False
        """False after a failed read, when `last_snapshot` may lack even this process's changes."""
        self._parsed_files: dict[tuple[str, str], Entry | RecentSubmissions | Problem] = {}
        self._read_lock = threading.Lock()
        self._write_lock = threading.Lock()

    def refresh_snapshot(self) -> StoreSnapshot:
        with self._read_lock:
            try:
                self.last_snapshot, self.is_current = self._retry_on_conflict(self._load_snapshot), True
            except BaseException:
                self.is_current = False
                raise
            return self.last_snapshot

    def commit_change(self, build_change: Callable[[StoreSnapshot], StoreChange | None]) -> None:
        """Commits `build_change(snapshot)`, and calls it again with a new snapshot after a conflict.

        A commit can be applied without a response, so `build_change` must return None once its change is stored.
        `Refused` means that the change was not applied, unless its kind is `OUTCOME_UNKNOWN`.
        """
        sent_changes: list[StoreChange] = []

        def try_commit() -> None:
            snapshot = self.refresh_snapshot()
            if change := build_change(snapshot):
                sent_changes.append(change)
                self.backend.commit_change(change, snapshot.listing)

        with self._write_lock:
            is_outcome_unknown = False
            for delay_seconds in (*RESEND_SECONDS, None):
                try:
                    self._retry_on_conflict(try_commit)
                    break
                except (Refused, OSError) as error:
                    is_outcome_unknown |= bool(sent_changes) and (
                        isinstance(error, OSError) or error.kind == "hub-unreachable"
                    )
                    if not is_outcome_unknown or (delay_seconds is None and build_change(self._refresh_after_commit())):
                        raise
                time.sleep(delay_seconds or 0)
            with suppress(Refused, OSError):  # the change is committed, and the next refresh loads it
                self.refresh_snapshot()

    def read_predictions(self, entry: Entry) -> bytes:
        """Returns the entry's predictions.zip, verified against `entry.predictions_digest`."""
        path = f"{entry.id}/{PREDICTIONS_FILE}"

        def read_archive() -> bytes:
            listing = self.last_snapshot.listing if self.backend.is_remote else self.backend.list_files()
            return self.backend.read_file(path, listing) if path in listing.fingerprints else b""

        data = self._retry_on_conflict(read_archive)
        if compute_digest(data) != entry.predictions_digest:
            raise create_validation_error(
                "damaged-entry", "it is missing or damaged. Restore it, or submit the system again.", path
            )
        return data

    def _refresh_after_commit(self) -> StoreSnapshot:
        try:
            return self.refresh_snapshot()
        except Refused, OSError:
            message = "the store stopped responding, so it is not known whether the change was made. Check later."
            raise create_validation_error(OUTCOME_UNKNOWN, message) from None

    def _load_snapshot(self) -> StoreSnapshot:
        listing = self.backend.list_files()
        if listing.version == self.last_snapshot.listing.version:
            return self.last_snapshot
        files = [
            item
            for item in listing.fingerprints.items()
            if item[0] == RECENT_FILE or item[0].partition("/")[2] == RECORD_FILE
        ]
        with ThreadPoolExecutor(8 if self.backend.is_remote else 1) as pool:
            parsed = list(
                pool.map(lambda file: self._parsed_files.get(file) or self._parse_file(file[0], listing), files)
            )
        self._parsed_files = dict(zip(files, parsed, strict=True))
        entries = sorted(
            (record for record in parsed if isinstance(record, Entry)),
            key=lambda record: (record.submitted_at, record.id),
        )
        return StoreSnapshot(
            listing,
            {entry.id: entry for entry in entries},
            next((record for record in parsed if isinstance(record, RecentSubmissions)), RecentSubmissions()),
            [record for record in parsed if isinstance(record, Problem)],
        )

    def _parse_file(self, path: str, listing: StoreListing) -> Entry | RecentSubmissions | Problem:
        try:
            data = self.backend.read_file(path, listing)
        except (PermissionError, IsADirectoryError) as error:
            return Problem("damaged-entry", f"it cannot be read ({error.strerror}), and is skipped.", path)
        try:
            if path == RECENT_FILE:
                return RecentSubmissions.from_file(data, path)
            # The directory name is the id, even if the directory was renamed.
            return Entry.from_file(data, path).model_copy(update={"id": path.partition("/")[0]})
        except Refused as error:
            return error.problems[0]

    def _retry_on_conflict[T](self, action: Callable[[], T]) -> T:
        for attempt in range(_MAX_ATTEMPTS):
            try:
                return action()
            except StoreConflictError:
                time.sleep(random.uniform(0, 0.05 * attempt))
        raise create_validation_error(
            "store-busy", f"nothing was changed: {_MAX_ATTEMPTS} attempts conflicted with other writers. Try again."
        )


def open_store(location: str | None) -> Store:
    """If `location` is None, opens `DEFAULT_DIRECTORY`, seeded with the sample's entries."""
    if location is None:
        return Store(DirectoryBackend(Path(DEFAULT_DIRECTORY), seed=get_data_path("submissions")))
    path = expand_user_path(location)
    if is_hub_location(location):
        from acopboard.store.repo import RepoBackend

        return Store(RepoBackend(location))
    if path.exists() and not path.is_dir():
        raise create_validation_error(
            "bad-store", "this is a file. --store must be a directory, or a Hub repository as ORG/NAME.", location
        )
    return Store(DirectoryBackend(path))


def is_hub_location(location: str) -> bool:
    """`ORG/NAME` is a Hub repository unless `ORG` is a local directory."""
    return is_repo_id(location) and not Path(location).parent.is_dir()


def is_repo_id(location: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", location, re.ASCII) is not None
