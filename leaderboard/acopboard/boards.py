"""A board: the entries for one dataset, with the location and options that open that dataset."""

import itertools
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from acopbench.model.options import Progress
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system.files import expand_user_path
from acopbench.system.pool import run_in_process
from acopbench.truth import Dataset, DatasetOptions, open_dataset
from acopbench.truth.splits import NoSuchSplit
from acopboard.entry import Entry, EntryDataset
from acopboard.store import is_hub_location
from acopboard.store.snapshot import StoreSnapshot

SAMPLE_BOARD = "sample"
OFFICIAL_DATASETS = ("RLALT/ACoPPer", "RLALT/ACoPDoc")
_DEFAULT_OPTIONS = asdict(DatasetOptions())
_GENERIC_NAMES = {"annotations", "data", "dataset", "datasets", "ground_truth", "gt", "pages", "test", "train", "truth"}
"""Directory and file names that do not identify a dataset."""


@dataclass(frozen=True)
class Board:
    name: str
    location: str | None
    """None for a local dataset whose path is unknown. Its entries can be displayed, but not scored."""
    options: DatasetOptions = DatasetOptions()  # noqa: RUF009

    def load_dataset(self) -> Dataset:
        if self.location is None:
            raise create_validation_error(
                "no-dataset", "this is a local dataset. Give its path with --dataset.", self.name
            )
        return open_board_dataset(self.location, self.options)

    def call_in_child[T](self, function: Callable[..., T], *arguments: Any, progress: Progress | None = None) -> T:
        """Opens the dataset in a new process, and returns `function(dataset, *arguments, progress)`."""
        return run_isolated(_call_with_dataset, self, function, *arguments, progress=progress)

    def apply_stored_options(self, snapshot: StoreSnapshot) -> Board:
        """Returns a copy with the `DatasetOptions` of the board's latest entry, so users pass them only once."""
        entries = [entry for entry in snapshot.entries.values() if entry.board == self.name]
        stored_options = entries[-1].dataset.options if entries else {}
        return replace(
            self,
            options=DatasetOptions(**{key: stored_options[key] for key in stored_options.keys() & _DEFAULT_OPTIONS}),
        )

    def pin_scored_revision(self, entry: Entry) -> Board:
        """Returns a copy pinned to the dataset revision that `entry` was scored on."""
        revision = entry.result.revision if entry.result and entry.dataset.on_hub else None
        return replace(self, options=replace(self.options, revision=revision))


def run_isolated[T](function: Callable[..., T], *arguments: Any, progress: Progress | None = None) -> T:
    """Returns `function(*arguments, progress)` from a new process, so it cannot block or crash the server.

    `Refused` propagates. Any other failure is logged, and raised as the problem `server-fault`.
    """
    try:
        return run_in_process(function, *arguments, progress=progress)
    except Refused:
        raise
    except Exception:
        logging.getLogger("acopboard").exception("A call in a child process failed")
        raise create_validation_error(
            "server-fault", "the server failed with an internal error. See its log."
        ) from None


def open_board_dataset(location: str, options: DatasetOptions) -> Dataset:
    """If `options.split` is the default and the dataset has a single split, opens that split."""
    try:
        return open_dataset(location, options)
    except NoSuchSplit as error:
        if len(error.splits) > 1 or options.split != _DEFAULT_OPTIONS["split"]:
            raise
        return open_dataset(location, replace(options, split=error.splits[0]))


def resolve_boards(locations: Sequence[str], snapshot: StoreSnapshot) -> list[Board]:
    """Returns one board for each distinct dataset in `locations`. A Hub dataset may be unreachable."""
    boards: dict[str, Board] = {}
    for location in locations:
        name = _resolve_location_name(location, snapshot, boards)
        boards.setdefault(name, Board(name, location))
    return list(boards.values())


def list_stored_boards(snapshot: StoreSnapshot) -> list[Board]:
    sources = {entry.board: entry.dataset for entry in snapshot.entries.values()}
    return [
        Board(name, f"hf://datasets/{source.name}" if source.on_hub else SAMPLE_BOARD if name == SAMPLE_BOARD else None)
        for name, source in sorted(sources.items())
    ]


def resolve_board_name(
    dataset: Dataset,
    location: str,
    options: DatasetOptions,
    snapshot: StoreSnapshot,
    reserved_names: Collection[str] = (),
) -> str:
    """Returns the name of the board that has this dataset's entries, or else an unused name.

    Local datasets at different paths can have the same name. Those with no page in common get separate boards, named
    after their parent directories.
    """
    if not dataset.on_hub and dataset.name == SAMPLE_BOARD and dataset.names == open_dataset(SAMPLE_BOARD).names:
        return SAMPLE_BOARD
    pages, scored_pages = set(dataset.names), snapshot.get_page_names()
    for entry in snapshot.entries.values():
        source = entry.dataset
        source_key = source.name.casefold(), source.on_hub, source.options.get("split", _DEFAULT_OPTIONS["split"])
        is_same_dataset = source_key == (dataset.name.casefold(), dataset.on_hub, dataset.split)
        if is_same_dataset and (dataset.on_hub or not pages.isdisjoint(scored_pages.get(entry.board, pages))):
            return entry.board
    split = "" if _is_default_split(dataset, location, options) else f" [{dataset.split}]"
    if dataset.on_hub:
        return dataset.name + split
    path = expand_user_path(location).resolve()
    parts = [dataset.name, *reversed(path.parent.parts[1:])]
    base_name, *parent_names = [part for part in parts if Path(part).stem.lower() not in _GENERIC_NAMES] or [
        dataset.name
    ]
    names = itertools.chain(
        [base_name], (f"{base_name} ({part})" for part in itertools.chain(parent_names[:1], itertools.count(2)))
    )
    return next(
        name + split
        for name in names
        if name + split not in {SAMPLE_BOARD, *snapshot.get_board_names(), *reserved_names}
    )


def describe_dataset_source(dataset: Dataset, options: DatasetOptions) -> EntryDataset:
    effective_options = asdict(replace(options, split=dataset.split, revision=None))
    non_default_options = {key: value for key, value in effective_options.items() if value != _DEFAULT_OPTIONS[key]}
    return EntryDataset(name=dataset.name, on_hub=dataset.on_hub, options=non_default_options)


def _resolve_location_name(location: str, snapshot: StoreSnapshot, other_boards: dict[str, Board]) -> str:
    def resolve_from_dataset() -> str:
        return resolve_board_name(
            open_board_dataset(location, DatasetOptions()), location, DatasetOptions(), snapshot, other_boards
        )

    if location == SAMPLE_BOARD:
        return SAMPLE_BOARD
    if not is_hub_location(location):
        path = expand_user_path(location).resolve()
        if same_path_names := [
            name for name, board in other_boards.items() if expand_user_path(board.location or "").resolve() == path
        ]:
            return same_path_names[0]
        if (name := resolve_from_dataset()) in other_boards:
            raise create_validation_error(
                "same-name", f"two of the datasets belong to the board {name}. Give one of them."
            )
        return name
    if known_names := [
        name
        for name in (*snapshot.get_board_names(), *other_boards, *OFFICIAL_DATASETS)
        if name.casefold() == location.casefold()
    ]:
        return known_names[0]
    with suppress(Refused):
        return resolve_from_dataset()
    return location


def _is_default_split(dataset: Dataset, location: str, options: DatasetOptions) -> bool:
    """Whether `dataset.split` is `test`, or the dataset's only split."""
    if dataset.split == _DEFAULT_OPTIONS["split"]:
        return True
    try:
        open_dataset(location, replace(options, split=_DEFAULT_OPTIONS["split"]))
    except Refused as error:
        return isinstance(error, NoSuchSplit) and len(error.splits) == 1
    return False


def _call_with_dataset[T](board: Board, function: Callable[..., T], *arguments: Any) -> T:
    return function(board.load_dataset(), *arguments)
