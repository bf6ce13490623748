"""Scores the store's pending entries, oldest first. The store is the queue, so a restart loses nothing."""

import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from acopbench.model.problems import Refused
from acopbench.results.result import Result
from acopboard import rules, scoring
from acopboard.boards import Board
from acopboard.entry import Entry
from acopboard.store import Store

INITIAL_RETRY_DELAY_SECONDS = 2.0
MAX_RETRY_DELAY_SECONDS = 600.0
log = logging.getLogger("acopboard")


@dataclass(frozen=True)
class QueueStatus:
    state: Literal["queued", "scoring", "delayed", "scored", "gone", "unknown"]
    ahead_count: int = 0
    progress: tuple[str, int, int] = ("starting", 0, 0)
    """`(stage_name, completed_page_count, total_page_count)`."""
    reason: Refused | OSError | None = None


@dataclass(frozen=True)
class _RetryState:
    reason: Refused | OSError | None
    delay_seconds: float
    retry_time: float
    result: Result | None
    """Set if scoring succeeded and only storing the result failed."""


class ScoringQueue:
    def __init__(self, store: Store, boards: Mapping[str, Board]) -> None:
        self._store = store
        self._boards = boards
        self._retry_states: dict[str, _RetryState] = {}
        self._current: tuple[str, QueueStatus] | None = None

    def process_entries(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if not (self._store.is_current and self.score_next_entry()):
                stop.wait(0.2)

    def score_next_entry(self) -> bool:
        """Scores the oldest due entry, or returns False if none is due. Failures retry with exponential backoff."""
        if not (due_entries := self._get_due_entries()):
            return False
        entry = due_entries[0]
        retry_state = self._retry_states.pop(entry.id, None)
        result = retry_state.result if retry_state else None
        self._current = entry.id, QueueStatus("scoring")
        try:
            result = result or self._score_entry(entry)
            rules.record_result(self._store, entry.id, result)
        except Exception as error:  # one entry's failure must not stop the queue
            reason = error if isinstance(error, Refused | OSError) else None
            log.warning("%s stays in the queue: %s", entry.id, error, exc_info=reason is None)
            delay_seconds = (
                min(2 * retry_state.delay_seconds, MAX_RETRY_DELAY_SECONDS)
                if retry_state
                else INITIAL_RETRY_DELAY_SECONDS
            )
            self._retry_states[entry.id] = _RetryState(reason, delay_seconds, time.monotonic() + delay_seconds, result)
        self._current = None
        return True

    def get_status(self, entry_id: str) -> QueueStatus:
        entry, current = self._store.last_snapshot.entries.get(entry_id), self._current
        if entry is None:
            return QueueStatus("gone" if self._store.is_current else "unknown")
        if entry.result:
            return QueueStatus("scored")
        if current and current[0] == entry_id:
            return current[1]
        if retry_state := self._retry_states.get(entry_id):
            return QueueStatus("delayed", reason=retry_state.reason)
        return QueueStatus(
            "queued", ahead_count=sum(other.submitted_at < entry.submitted_at for other in self._get_due_entries())
        )

    def _get_due_entries(self) -> list[Entry]:
        def is_due(entry: Entry) -> bool:
            board, retry_state = self._boards.get(entry.board), self._retry_states.get(entry.id)
            return bool(board and board.location) and (
                retry_state is None or retry_state.retry_time <= time.monotonic()
            )

        return list(filter(is_due, self._store.last_snapshot.get_pending_entries()))

    def _score_entry(self, entry: Entry) -> Result:
        def record_progress(stage: str, completed_count: int, total_count: int) -> None:
            self._current = entry.id, QueueStatus("scoring", progress=(stage, completed_count, total_count))

        board = self._boards[entry.board].apply_stored_options(self._store.last_snapshot)
        return board.call_in_child(
            scoring.score_entry, entry, self._store.read_predictions(entry), progress=record_progress
        )
