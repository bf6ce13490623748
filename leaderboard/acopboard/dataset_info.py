"""A cache of the signature, page names and access restriction of each board's dataset."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from acopbench.model.options import Progress
from acopbench.model.problems import Refused
from acopbench.truth import Dataset
from acopboard import scoring
from acopboard.boards import Board
from acopboard.hub import open_hub_client
from acopboard.scoring_queue import log

TTL_SECONDS, FAILURE_TTL_SECONDS = 300, 20


@dataclass(frozen=True)
class BoardDatasetInfo:
    """The default values represent a dataset that cannot be opened."""

    signature: str | None = None
    """The signature that a submission would get now."""
    page_names: tuple[str, ...] = ()
    is_restricted: bool | None = None
    """Whether the dataset is gated or private. None if the Hub request failed."""


class BoardDatasetInfoCache:
    def __init__(self) -> None:
        self._cached: dict[str, tuple[float, str, BoardDatasetInfo]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def get_cached_info(self, name: str) -> BoardDatasetInfo:
        """Returns the cached value, even if it has expired. Never blocks."""
        return self._cached[name][2] if name in self._cached else BoardDatasetInfo()

    def get_current_info(self, board: Board, revision_key: str) -> BoardDatasetInfo:
        """Reloads the value if it has expired, or if `revision_key` differs from the cached one."""
        with self._locks[board.name]:
            expiry_time, cached_revision_key, info = self._cached.get(board.name, (0, None, BoardDatasetInfo()))
            if cached_revision_key != revision_key or time.monotonic() > expiry_time:
                try:
                    info = board.call_in_child(_load_dataset_info)
                except Refused as error:
                    log.warning("%s cannot be opened: %s", board.name, error)
                    info = BoardDatasetInfo()
                ttl_seconds = FAILURE_TTL_SECONDS if info.is_restricted is None else TTL_SECONDS
                self._cached[board.name] = time.monotonic() + ttl_seconds, revision_key, info
            return info


def _load_dataset_info(dataset: Dataset, progress: Progress) -> BoardDatasetInfo:
    is_restricted = None if dataset.on_hub else False
    if dataset.on_hub:
        with suppress(Refused), open_hub_client(dataset.name) as api:
            repo_info = api.dataset_info(dataset.name, expand=["gated", "private"])
            is_restricted = bool(repo_info.gated or repo_info.private)
    return BoardDatasetInfo(scoring.compute_current_signature(dataset), dataset.names, is_restricted)
