"""The store's content at one moment."""

from dataclasses import dataclass, field

from pydantic import AwareDatetime

from acopbench.model.problems import Problem, create_validation_error
from acopboard.entry import Entry, StoredModel, get_name_key
from acopboard.store.backend import StoreListing


class RecentSubmissions(StoredModel):
    """Each user's submission times in the last 24 hours. Separate from entries, so a withdrawal resets no limit."""

    times: dict[str, list[AwareDatetime]] = {}  # noqa: RUF012


@dataclass(frozen=True)
class StoreSnapshot:
    listing: StoreListing = field(default_factory=lambda: StoreListing("", {}))
    entries: dict[str, Entry] = field(default_factory=dict)
    """By id, oldest first."""
    recent: RecentSubmissions = field(default_factory=RecentSubmissions)
    problems: list[Problem] = field(default_factory=list)
    """One problem for each file that could not be loaded."""

    def get_scored_entries(self, board: str | None = None) -> list[Entry]:
        """Returns the latest scored version of each system."""
        latest = {entry.key: entry for entry in self.entries.values() if entry.result}
        return [entry for entry in latest.values() if board in (None, entry.board)]

    def get_pending_entries(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if not entry.result]

    def get_versions(self, board: str, name: str) -> list[Entry]:
        """Returns every version of a system, including pending ones, oldest first."""
        key = board, get_name_key(name)
        return [entry for entry in self.entries.values() if entry.key == key]

    def get_latest_version(self, board: str, name: str) -> Entry:
        """Returns a system's newest version, which may be pending."""
        if not (versions := self.get_versions(board, name)):
            raise create_validation_error(
                "no-entry", f"{board} has no entry named “{name}”. Check the name and the dataset."
            )
        return versions[-1]

    def get_page_names(self) -> dict[str, list[str]]:
        """Returns the page names of each board that has a scored entry."""
        results = {entry.board: entry.result for entry in self.entries.values() if entry.result}
        return {board: result.pages.page_names for board, result in results.items()}

    def get_board_names(self) -> list[str]:
        return sorted({entry.board for entry in self.entries.values()})
