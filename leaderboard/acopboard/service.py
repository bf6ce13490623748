"""The web app's operations, independent of Gradio: rankings, validation, submission and reports."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from acopbench.metrics.registry import get_rankable_metrics
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.truth import Dataset
from acopboard import rules, scoring
from acopboard.boards import Board, run_isolated
from acopboard.dataset_info import BoardDatasetInfo, BoardDatasetInfoCache
from acopboard.entry import Entry, SystemDetails
from acopboard.ranking import Standing, build_rankings, find_standings, get_ranking_metric
from acopboard.report_cache import ReportCache
from acopboard.scoring_queue import QueueStatus, ScoringQueue, log
from acopboard.settings import MAX_UPLOAD_BYTES
from acopboard.store import Store
from acopboard.store.snapshot import StoreSnapshot

POLL_SECONDS = 20
MIN_REFRESH_INTERVAL_SECONDS = 3
"""The minimum interval between refreshes of the store after a missing entry or a failed read."""


class BoardService:
    def __init__(self, store: Store, boards: Sequence[Board], shows_restricted: bool = False) -> None:
        self.store = store
        self.boards = {board.name: board for board in boards}
        self.queue = ScoringQueue(store, self.boards)
        self.stop = threading.Event()
        self._shows_restricted = shows_restricted
        self._last_refresh_time = -float("inf")
        self._rankings: dict[tuple[str, str, str], tuple[list[Entry], list[list[Standing]]]] = {}
        self._dataset_info_cache, self._report_cache = BoardDatasetInfoCache(), ReportCache()
        self._datasets: dict[str, tuple[str, Dataset]] = {}
        self._locks: dict[Any, threading.Lock] = defaultdict(threading.Lock)

    def start_threads(self) -> None:
        """Starts background threads that score pending entries and poll the store, until `stop` is set."""
        threading.Thread(target=self.queue.process_entries, args=(self.stop,), daemon=True).start()
        threading.Thread(target=self._poll_store, daemon=True).start()
        threading.Thread(target=self.get_dataset_info, args=(next(iter(self.boards)),), daemon=True).start()

    def get_snapshot(self) -> StoreSnapshot:
        """Refreshes a local store. For a remote one returns the last snapshot, so no request blocks on the Hub."""
        return self.store.last_snapshot if self.store.backend.is_remote else self._refresh_store()

    def get_board(self, name: str) -> Board:
        matching_boards = [board for board in self.boards.values() if board.name.casefold() == name.casefold()]
        if not matching_boards:
            raise create_validation_error(
                "no-board", f"there is no such board here. Choose one of {', '.join(self.boards)}."
            )
        return self.boards.get(name, matching_boards[0]).apply_stored_options(self.store.last_snapshot)

    def find_entry(self, entry_id: str) -> Entry | None:
        """Refreshes the store if `entry_id` is missing, because another process may have added it."""
        if (
            entry_id not in self.get_snapshot().entries
            and time.monotonic() - self._last_refresh_time > MIN_REFRESH_INTERVAL_SECONDS
        ):
            self._refresh_store()
        return self.store.last_snapshot.entries.get(entry_id)

    def get_status(self, entry_id: str) -> QueueStatus:
        self.find_entry(entry_id)
        return self.queue.get_status(entry_id)

    def get_entry(self, entry_id: str, allow_pending: bool = False) -> Entry:
        entry = self.find_entry(entry_id)
        if not entry and not self.store.is_current:
            raise create_validation_error("store-unreachable", "the store cannot be reached now. Try again later.")
        if not entry or entry.board not in self.boards:
            raise create_validation_error("no-entry", "there is no such entry. It may have been withdrawn or replaced.")
        if not entry.result and not allow_pending:
            raise create_validation_error("not-scored", "this entry has not been scored yet. Try again later.")
        return entry

    def get_rankings(self, board: str, variant: str = UNFILTERED, metric: str | None = None) -> list[list[Standing]]:
        if variant not in VARIANTS:
            raise create_validation_error(
                "no-variant", f"there is no such variant. Choose one of {', '.join(VARIANTS)}."
            )
        key = self.get_board(board).name, variant, get_ranking_metric(metric).name
        with self._locks[key]:
            entries = self.get_snapshot().get_scored_entries(key[0])
            if key not in self._rankings or self._rankings[key][0] != entries:
                self._rankings[key] = entries, build_rankings(entries, variant, metric)
            return self._rankings[key][1]

    def get_standings(self, entry: Entry) -> list[tuple[Standing, int]]:
        """Returns `(standing, ranking_length)` for each metric that ranks `entry`."""
        metrics = get_rankable_metrics() if entry.result and entry.board in self.boards else ()
        return find_standings(
            entry, [group for metric in metrics for group in self.get_rankings(entry.board, metric=metric)]
        )

    def precompute_rankings(self) -> None:
        """Fills the ranking cache, so that no request waits for the significance tests."""
        for variant in VARIANTS:
            for metric in get_rankable_metrics():
                for board in self.boards:
                    self.get_rankings(board, variant, metric)

    def get_dataset_info(self, name: str) -> BoardDatasetInfo:
        board = self.get_board(name)
        revisions = {
            entry.result.revision or ""
            for entry in self.store.last_snapshot.get_scored_entries(board.name)
            if entry.result
        }
        return self._dataset_info_cache.get_current_info(board, " ".join(sorted(revisions)))

    def hides_pages(self, name: str) -> bool:
        """Whether the cached dataset info says to hide the board's scans and truth from visitors. Never blocks."""
        return not self._shows_restricted and bool(self._dataset_info_cache.get_cached_info(name).is_restricted)

    def validate_upload(self, name: str, upload: str | None, scale: str | None) -> scoring.ValidatedSubmission:
        board, scale = self.get_board(name), (scale or "").strip() or None
        if not upload:
            raise create_validation_error(
                "no-predictions", "no file was given. Upload a zip with one prediction file a page."
            )
        if Path(upload).stat().st_size > MAX_UPLOAD_BYTES:
            raise create_validation_error(
                "upload-too-large", f"the file is over {MAX_UPLOAD_BYTES >> 20} MB. Zip the predictions alone."
            )
        try:
            return board.call_in_child(scoring.validate_predictions, board.options, Path(upload), scale)
        except Refused as error:
            if error.kind == scoring.NO_PREDICTIONS_KIND and len(self.boards) > 1:
                scored_page_names = self.store.last_snapshot.get_page_names()
                pages_by_board = {
                    other_name: scored_page_names.get(other_name) or self.get_dataset_info(other_name).page_names
                    for other_name in self.boards
                    if other_name != board.name
                }
                run_isolated(scoring.check_other_boards, Path(upload), board.name, pages_by_board)
            raise

    def prepare_entry(
        self,
        user: rules.User,
        board: str,
        details: SystemDetails,
        upload: str | None,
        scale: str | None,
        as_maintainer: bool,
    ) -> tuple[Entry, scoring.ValidatedSubmission]:
        """Returns a validated entry for `rules.accept_entry`. Once stored, it is scored even after a restart."""
        board = self.get_board(board).name
        rules.check_may_submit(self.get_snapshot(), user, board, details.name, as_maintainer)
        checked = self.validate_upload(board, upload, scale)
        return checked.create_entry(board, details, user.name), checked

    def request_reports(self, entry: Entry) -> Future[Path]:
        """Returns a future for a zip of the files that `evaluate` writes for the scored `entry`."""
        assert entry.result
        self._check_page_access(entry)
        board = self.get_board(entry.board).pin_scored_revision(entry)
        return self._report_cache.get_or_generate(
            f"{entry.id} {entry.details.name} {entry.result.signature}",
            lambda path: board.call_in_child(scoring.write_reports, entry, self.store.read_predictions(entry), path),
        )

    def build_page_view(self, entry: Entry, page_name: str) -> JsonObject:
        assert entry.result
        self._check_page_access(entry)
        with self._locks["datasets"]:
            signature, dataset = self._datasets.get(entry.board, ("", None))
            if dataset is None or not scoring.matches_signature(entry, signature):
                dataset = self.get_board(entry.board).pin_scored_revision(entry).load_dataset()
                self._datasets[entry.board] = scoring.verify_signature(dataset, entry), dataset
        with self._locks["views"]:
            return scoring.build_page_view(dataset, entry, self.store.read_predictions(entry), page_name)

    def _check_page_access(self, entry: Entry) -> None:
        """Raises `Refused` unless the dataset is public: the server's token may have access that visitors lack."""
        if self._shows_restricted or not entry.dataset.on_hub:
            return
        is_restricted = self.get_dataset_info(entry.board).is_restricted
        if is_restricted is None:
            raise create_validation_error(
                "maybe-restricted", "the Hub has not said whether this dataset is public. Try again later."
            )
        if is_restricted:
            message = "this dataset is gated or private, so its scans and truth are not shown here. "
            raise create_validation_error(
                "restricted", message + "With access to it, `acopbench evaluate` makes the same reports."
            )

    def _refresh_store(self) -> StoreSnapshot:
        try:
            self.store.refresh_snapshot()
        except (Refused, OSError) as error:
            log.warning("The store cannot be read: %s", error)
        self._last_refresh_time = time.monotonic()
        return self.store.last_snapshot

    def _poll_store(self) -> None:
        ranked_snapshot = None
        while not self.stop.wait(0.5):
            if time.monotonic() - self._last_refresh_time > (
                POLL_SECONDS if self.store.is_current else MIN_REFRESH_INTERVAL_SECONDS
            ):
                self._refresh_store()
            if ranked_snapshot is not self.store.last_snapshot:
                ranked_snapshot = self.store.last_snapshot
                self.precompute_rankings()
