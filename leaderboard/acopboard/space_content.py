"""The current content of a leaderboard Space, and its content after publishing."""

from collections.abc import Sequence
from dataclasses import dataclass

import lxml.html

from acopbench.model.problems import Refused, create_validation_error
from acopboard.boards import OFFICIAL_DATASETS, resolve_boards
from acopboard.hub import HUB_MISSING, download_file, open_hub_client
from acopboard.settings import SETTINGS_FILE, BoardSettings
from acopboard.store import Store, is_hub_location
from acopboard.store.repo import RepoBackend
from acopboard.store.snapshot import StoreSnapshot


@dataclass(frozen=True)
class SpaceContent:
    board_names: list[str]
    snapshot: StoreSnapshot

    @classmethod
    def from_snapshot(cls, snapshot: StoreSnapshot, datasets: Sequence[str], static: bool) -> SpaceContent:
        names = [board.name for board in resolve_boards(datasets or OFFICIAL_DATASETS, snapshot)]
        return cls(
            list(dict.fromkeys([*(snapshot.get_board_names() if static and not datasets else ()), *names])), snapshot
        )

    def get_system_names(self) -> dict[str, list[str]]:
        """Returns the system names of the scored entries, by board name."""
        return {
            name: sorted(entry.details.name for entry in self.snapshot.get_scored_entries(name))
            for name in self.board_names
        }


def read_repository(repo: str) -> StoreSnapshot | None:
    """Returns a snapshot of the store in `repo`, or None if the repository does not exist."""
    try:
        return Store(RepoBackend(repo)).refresh_snapshot()
    except Refused as error:
        if error.kind != HUB_MISSING:
            raise
        return None


def check_not_emptied(space: str, content: SpaceContent) -> None:
    """Raises `Refused` if a board of `space` would lose all its entries, or an empty board's dataset does not exist."""
    systems = content.get_system_names()
    if emptied_boards := sorted(name for name in _fetch_nonempty_board_names(space) if not systems.get(name)):
        message = f"it shows entries on {', '.join(emptied_boards)}, and would show none there. "
        raise create_validation_error(
            "would-empty", message + "Check --store and --dataset, or pass --allow-empty.", space
        )
    for name, entries in systems.items():
        if not entries and name not in OFFICIAL_DATASETS and is_hub_location(name):
            with open_hub_client(name) as api:
                if not api.repo_exists(name, repo_type="dataset"):
                    message = "the Hub has no such dataset. Check the spelling, or pass --allow-empty."
                    raise create_validation_error("dataset-not-found", message, name)


def _fetch_nonempty_board_names(space: str) -> set[str]:
    with open_hub_client(space) as api:
        if not api.repo_exists(space, repo_type="space"):
            return set()
        commit = str(api.space_info(space).sha)
        files = api.list_repo_files(space, repo_type="space", revision=commit)

    def read_space_file(path: str) -> bytes:
        return download_file(space, "space", commit, path)

    # A Space that was published both as static and as Gradio has both files. Its README names the active SDK.
    if "index.html" in files and b"\nsdk: static" in read_space_file("README.md"):
        return set(lxml.html.fromstring(read_space_file("index.html").decode()).xpath("//*[.//tbody/tr]/@data-dataset"))
    if SETTINGS_FILE not in files:
        return set()
    settings = BoardSettings.from_file(read_space_file(SETTINGS_FILE), SETTINGS_FILE)
    snapshot = read_repository(settings.store) if settings.store else None
    published_systems = (
        SpaceContent.from_snapshot(snapshot, settings.datasets, static=False).get_system_names() if snapshot else {}
    )
    return {name for name, entries in published_systems.items() if entries}
