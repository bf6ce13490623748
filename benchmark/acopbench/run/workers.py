"""Maps a function over pages in this process, in a process pool or on a Dask cluster, preserving their order."""

import gc
import logging
import multiprocessing
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, Self

import acopbench
from acopbench.model.options import Options, Progress
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system.process import count_usable_cores

_QUEUED_BATCHES_PER_WORKER = 6
_MAX_CONSECUTIVE_CRASHES = 3
_TARGET_BATCH_SECONDS = 0.05
_MAX_BATCH_SIZE = 16
_DASK_LOGGERS = ("distributed", "distributed.client")


class Workers:
    """A context manager. Only a few batches of pages are queued at a time, so memory does not grow with the job."""

    def __init__(self, options: Options, page_count: int, progress: Progress | None = None) -> None:
        self._scheduler = options.scheduler
        self._progress = progress or (lambda stage, completed_count, total_count: None)
        is_serial = page_count < 2 or multiprocessing.current_process().daemon
        self._worker_count = 1 if is_serial else min(options.jobs or count_usable_cores(), page_count)
        self._pool: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler:
            self._pool = _connect_to_scheduler(self._scheduler)
            self._worker_count = max(2, sum(self._pool.nthreads().values()))
            # Dask logs tracebacks when it loses the scheduler, which `__exit__` reports in one line.
            for logger in map(logging.getLogger, _DASK_LOGGERS):
                self._cleanup.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL + 1)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if self._pool:
                self._pool.close()
        if (
            self._scheduler
            and error_type
            and error_type.__module__.startswith(("distributed", "concurrent", "asyncio"))
        ):
            raise _create_workers_lost_error() from None

    def map_in_order[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        stage: str,
        total_count: int,
        are_large: bool = False,
    ) -> Iterator[Result]:
        """Yields `function(item)` in input order. If `are_large` is true, items are sent one at a time."""
        is_parallel = self._scheduler or self._worker_count > 1
        function = partial(_call_and_collect_garbage, function)
        self._progress(stage, 0, total_count)
        max_batch_size = 1 if are_large else _MAX_BATCH_SIZE
        results = self._map_in_parallel(function, iter(items), max_batch_size) if is_parallel else map(function, items)
        for completed_count, result in enumerate(results, 1):
            self._progress(stage, completed_count, total_count)
            yield result

    def _map_in_parallel[Item, Result](
        self, function: Callable[[Item], Result], items: Iterator[Item], max_batch_size: int
    ) -> Iterator[Result]:
        pending_batches: deque[tuple[list[Item], Future[Any]]] = deque()
        batch_size, crash_count = 1, 0
        while True:
            while len(pending_batches) < _QUEUED_BATCHES_PER_WORKER * self._worker_count and (
                batch := list(islice(items, batch_size))
            ):
                pending_batches.append((batch, self._submit_batch(function, batch)))
            if not pending_batches:
                return
            try:
                results, seconds = pending_batches[0][1].result()
            except BrokenExecutor:
                self._pool.close()
                self._pool = None
                if (crash_count := crash_count + 1) == _MAX_CONSECUTIVE_CRASHES:
                    raise _create_workers_lost_error() from None
                pending_batches = deque((batch, self._submit_batch(function, batch)) for batch, _ in pending_batches)
                continue
            pending_batches.popleft()
            # Fast pages are sent in larger batches, because each message to a worker has a fixed cost.
            batch_size = int(
                min(max(1, _TARGET_BATCH_SECONDS * len(results) / seconds), 2 * batch_size, max_batch_size)
            )
            crash_count = 0
            yield from results

    def _submit_batch[Item, Result](self, function: Callable[[Item], Result], batch: list[Item]) -> Future[Any]:
        task = _BatchTask(function, batch)
        if self._scheduler:
            return self._pool.submit(task.run_batch, pure=False)
        from acopbench.system.pool import ProcessPool

        self._pool = self._pool or ProcessPool(self._worker_count)
        return self._pool.submit(task.run_batch)


class _BatchTask:
    """A plain class, because Dask searches lists and dataclasses for its task keys."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self._function, self._items = function, items

    def run_batch(self) -> tuple[list[Any], float]:
        start = time.perf_counter()
        return list(map(self._function, self._items)), time.perf_counter() - start + 1e-6


def _call_and_collect_garbage[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    result = function(item)
    gc.collect(0)
    return result


def _connect_to_scheduler(address: str) -> Any:
    try:
        from distributed import Client, Security
        from distributed.comm import resolve_address
    except ImportError:
        raise create_validation_error(
            "no-dask", '--scheduler needs Dask. Install it with: pip install "dask[distributed]"'
        ) from None
    try:
        # A `Client` with a malformed address, or without its TLS certificates, hangs when it is finalized.
        if resolve_address(address).startswith("tls:") and not Security().get_connection_args("client")["ssl_context"]:
            raise create_validation_error(
                "no-scheduler", f"{address} needs certificates. Set them in Dask's distributed.comm.tls."
            )
        client = Client(address, timeout=10, set_as_default=False)
    except Refused:
        raise
    except OSError, ValueError:
        raise create_validation_error(
            "no-scheduler", f"no Dask scheduler answers at {address}. Check --scheduler."
        ) from None
    versions = client.run(lambda: __import__("acopbench").__version__, on_error="return")
    if mismatched_workers := [worker for worker, version in versions.items() if version != acopbench.__version__]:
        client.close()
        raise create_validation_error(
            "worker-version",
            f"the worker {mismatched_workers[0]} lacks acopbench {acopbench.__version__}. Install it there.",
        )
    return client


def _create_workers_lost_error() -> Exception:
    return create_validation_error(
        "workers-lost",
        "workers keep dying or cannot be reached; they may be out of memory. Try fewer --jobs. "
        "The same command resumes after the completed pages.",
    )
