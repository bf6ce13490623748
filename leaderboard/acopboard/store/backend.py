"""The interface between the store and its file storage."""

from dataclasses import dataclass, field
from typing import Protocol

from acopbench.results.storage import ENTRY_FILE

RECORD_FILE = ENTRY_FILE
PREDICTIONS_FILE = "predictions.zip"
RECENT_FILE = "recent.json"


class StoreConflictError(Exception):
    """Another writer changed the store after it was listed."""


@dataclass(frozen=True)
class StoreListing:
    version: str
    fingerprints: dict[str, str]
    """By path, a string that changes when the file changes."""


@dataclass(frozen=True)
class StoreChange:
    message: str
    files_to_write: dict[str, bytes] = field(default_factory=dict)
    directories_to_remove: list[str] = field(default_factory=list)
    """Directories to delete, in this order, after all writes."""


class StoreBackend(Protocol):
    is_remote: bool

    @property
    def label(self) -> str:
        """The store's location, for terminal messages."""

    def get_operator_name(self) -> str:
        """Returns the name of the user who runs this process."""

    def list_files(self) -> StoreListing: ...

    def read_file(self, path: str, listing: StoreListing) -> bytes: ...

    def commit_change(self, change: StoreChange, listing: StoreListing) -> None:
        """Applies `change` durably, or raises `StoreConflictError` if `listing` is stale."""
