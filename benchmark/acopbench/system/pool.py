"""Runs functions in worker processes that can be killed at any moment: a pool of them, or one for a single call.

The pools of `concurrent.futures` and loky send all results through one pipe, and hang if a worker is killed while it
writes there. Here each worker has its own pipe, which closes when the worker dies.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import cloudpickle

from acopbench.system.process import release_free_memory, set_parent_death_signal, tune_process

_EXIT_TIMEOUT_SECONDS = 5
_PARENT_POLL_SECONDS = 0.2


class ProcessPool:
    def __init__(self, worker_count: int) -> None:
        # Forking is fastest, but it is unsafe once there are threads, and OpenCV may have started some.
        use_fork = sys.platform == "linux" and threading.active_count() == 1 and "cv2" not in sys.modules
        if use_fork:
            release_free_memory()
        self._threads = ThreadPoolExecutor(worker_count)
        self._workers = [_WorkerProcess(use_fork=use_fork) for _ in range(worker_count)]
        self._idle_workers: SimpleQueue[_WorkerProcess] = SimpleQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        """The future raises `BrokenExecutor` if its worker dies."""
        return self._threads.submit(self._run_on_idle_worker, task)

    def close(self) -> None:
        """Kills the workers without waiting for their tasks."""
        for worker in self._workers:
            worker.kill_process()
        self._threads.shutdown(cancel_futures=True)

    def _run_on_idle_worker(self, task: Callable[[], Any]) -> Any:
        worker = self._idle_workers.get()
        try:
            return worker.run_task(task)
        finally:
            self._idle_workers.put(worker)


def run_in_process[T](function: Callable[..., T], *arguments: Any, progress: Callable[..., None] | None = None) -> T:
    """Returns `function(*arguments, send_progress)` from a new process, which forwards `send_progress` to `progress`.

    The process is never forked, so any thread may call this. It may start a `ProcessPool`, and it exits with the
    calling process. Raises the exception of `function`, or `BrokenExecutor` if the process dies.
    """
    worker = _WorkerProcess(is_standalone=True)
    try:
        return worker.run_task(partial(function, *arguments), progress)
    finally:
        worker.stop_process()


class _WorkerProcess:
    """The parent's handle on one worker. A standalone worker reports progress and may start workers itself."""

    def __init__(self, *, use_fork: bool = False, is_standalone: bool = False) -> None:
        if use_fork:
            context: Any = multiprocessing.get_context("fork")
            options = {}
        else:
            from loky.backend import get_context

            context = get_context("loky")  # unlike "spawn", it does not run the caller's script again
            options = {"env": {"PYTHONSAFEPATH": "1"}}  # no file in the working directory may shadow a module
        self._pipe, worker_pipe = context.Pipe()
        with worker_pipe:
            # The interpreter terminates a daemon process at exit, and would wait for any other.
            arguments = worker_pipe, os.getpid(), is_standalone
            self._process = context.Process(target=_serve_tasks, args=arguments, daemon=True, **options)
            self._process.start()

    def run_task(self, task: Callable[..., Any], progress: Callable[..., None] | None = None) -> Any:
        request = cloudpickle.dumps(task)  # unlike pickle, it serializes functions that the caller's script defines
        with suppress(OSError):  # if the worker is dead, `_receive_message` raises
            self._pipe.send_bytes(request)
        while True:
            match self._receive_message():
                case "result", result:
                    return result
                case "error", error, remote_traceback:
                    raise error from RuntimeError(f"in a worker process:\n{remote_traceback}")
                case "progress", arguments if progress:
                    progress(*arguments)

    def stop_process(self) -> None:
        """Lets the worker run its exit handlers, and kills it after `_EXIT_TIMEOUT_SECONDS`."""
        self._pipe.close()
        self._process.join(_EXIT_TIMEOUT_SECONDS)
        self.kill_process()

    def kill_process(self) -> None:
        if self._process.is_alive():
            with suppress(ProcessLookupError):  # another thread has just reaped it
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()

    def _receive_message(self) -> tuple[Any, ...]:
        try:
            return self._pipe.recv()
        except EOFError, OSError:
            raise BrokenExecutor(f"worker process {self._process.pid} died before it sent a result") from None


def _serve_tasks(pipe: Connection, parent_pid: int, is_standalone: bool) -> None:
    def send_progress(*arguments: Any) -> None:
        pipe.send(("progress", arguments))

    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    if is_standalone:
        multiprocessing.current_process().daemon = False  # a daemon process may not start workers
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind the stack, which deletes temporary files
    # A polling thread would prevent a standalone worker from forking its own pool, so the kernel signals it instead.
    if is_standalone and sys.platform == "linux":
        set_parent_death_signal(signal.SIGTERM)
        if os.getppid() != parent_pid:
            return
    elif os.name == "posix":  # elsewhere the parent's pid never changes, and the closed pipe ends the worker
        threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    task_arguments = (send_progress,) if is_standalone else ()
    with suppress(EOFError, OSError):  # the parent has closed the pipe or exited
        while request := pipe.recv_bytes():
            try:
                pipe.send(("result", pickle.loads(request)(*task_arguments)))
            except Exception as error:
                pipe.send(("error", error, traceback.format_exc()))


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
