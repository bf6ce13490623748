"""Measures the time and memory of a command, including its child processes."""

import os
import resource
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

ACOPBENCH = Path(sys.executable).with_name("acopbench")
CALLS_COMMAND = (sys.executable, Path(__file__).with_name("calls.py"))
REPEATS = 3
"""The number of runs of each short measurement."""
_MIN_POLL_INTERVAL, _MAX_POLL_INTERVAL = 0.01, 0.1
"""Seconds between memory samples. The interval grows slowly, so that a short command's peak is not missed."""
_OFFLINE_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}


class CommandFailedError(RuntimeError):
    """A timed command exited with a non-zero status."""


@dataclass(frozen=True)
class CommandTiming:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The peak of the summed RSS of all processes. Shared memory is counted once per process."""
    output: str = ""

    @property
    def cores(self) -> float:
        return self.cpu_seconds / self.seconds


def time_command(*command: str | Path, cache: Path, one_core: bool = False) -> CommandTiming:
    """Run the command offline, with `cache` as its cache directory."""
    arguments = [str(part) for part in command]
    print(f"$ {shlex.join(arguments)}", file=sys.stderr)
    environment = {
        **os.environ,
        **_OFFLINE_ENVIRONMENT,
        "ACOPBENCH_CACHE": str(cache),
        "HF_HOME": str(cache / "huggingface"),
    }
    set_affinity = partial(os.sched_setaffinity, 0, {min(os.sched_getaffinity(0))}) if one_core else None
    peak_bytes, cpu_by_process = 0, {}
    cpu_before, started = _get_children_cpu_seconds(), time.perf_counter()
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment, preexec_fn=set_affinity
    ) as process:
        root, poll_interval = psutil.Process(process.pid), _MIN_POLL_INTERVAL
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, stderr = process.communicate(timeout=poll_interval)
                break
            resident_bytes, poll_interval = 0, min(1.1 * poll_interval, _MAX_POLL_INTERVAL)
            for member in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    resident_bytes += member.memory_info().rss
                    cpu_by_process[member] = sum(member.cpu_times()[:2])
            peak_bytes = max(peak_bytes, resident_bytes)
    seconds = time.perf_counter() - started
    if process.returncode:
        raise CommandFailedError(f"{shlex.join(arguments)} exited with status {process.returncode}:\n{stderr[-2000:]}")
    # getrusage omits workers that were never waited for, and polling misses short-lived ones.
    return CommandTiming(
        seconds, max(_get_children_cpu_seconds() - cpu_before, sum(cpu_by_process.values())), peak_bytes, output
    )


def _get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
