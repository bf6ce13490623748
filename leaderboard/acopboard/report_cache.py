"""A disk cache of the entries' report archives, which are generated on demand, one at a time."""

import queue
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from acopbench.system.files import compute_digest

MAX_CACHE_BYTES = 4 * 1024**3


class ReportCache:
    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="acopboard-reports-")
        self._jobs: dict[str, Future[Path]] = {}
        """By key, least recently requested first."""
        self._job_queue: queue.SimpleQueue[tuple[Future[Path], Path, Callable[[Path], object]]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        # An executor's thread would block interpreter exit until every queued report was generated.
        threading.Thread(target=self._process_jobs, daemon=True).start()

    def get_or_generate(self, key: str, write: Callable[[Path], object]) -> Future[Path]:
        """Returns a future for the file that `write` creates.

        A failed job stays cached for one more request, because the first caller may have timed out.
        """
        with self._lock:
            if (job := self._jobs.pop(key, None)) is None:
                job = Future()
                self._job_queue.put((job, Path(self._directory.name, f"{compute_digest(key)}.zip"), write))
            if not (job.done() and job.exception()):
                self._jobs[key] = job
            return job

    def _process_jobs(self) -> None:
        while True:
            job, path, write = self._job_queue.get()
            try:
                write(path)
                self._evict_reports()
                job.set_result(path)
            except Exception as error:
                job.set_exception(error)

    def _evict_reports(self) -> None:
        with self._lock:
            completed_paths = {
                key: job.result() for key, job in self._jobs.items() if job.done() and not job.exception()
            }
            excess_bytes = sum(path.stat().st_size for path in completed_paths.values()) - MAX_CACHE_BYTES
            for key, path in completed_paths.items():
                if excess_bytes > 0:
                    excess_bytes -= path.stat().st_size
                    del self._jobs[key]
                    path.unlink()
