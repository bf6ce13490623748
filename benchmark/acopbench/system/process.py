"""The CPU and memory settings of a process."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PR_SET_PDEATHSIG = 1
_CGROUP = Path("/sys/fs/cgroup")


def count_usable_cores() -> int:
    """Returns the CPU affinity count, capped by the cgroup quota: a container sees all cores of its host."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for file_names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # cgroup v2, then v1
        with suppress(OSError, ValueError):  # without a quota, v2 says "max" and v1 says -1
            quota, period = (int(word) for name in file_names for word in (_CGROUP / name).read_text().split())
            return min(core_count, -(-quota // period)) if quota > 0 else core_count
    return core_count


def tune_process() -> None:
    """For the command and its workers. It changes global settings, so the Python functions do not call it."""
    # Pages are what runs in parallel, so the libraries need no threads of their own.
    for variable in "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(variable, "1")
    # Pillow and matplotlib warn of odd metadata and missing glyphs, which change no score.
    warnings.filterwarnings("ignore", module=r"PIL\.|acopbench\..*\.charts")
    # A page makes up to 300,000 small objects but few reference cycles, so garbage is collected between pages.
    gc.set_threshold(500_000)
    # Keep freed memory for the next page's arrays. By default glibc returns it, and reusing it costs page faults.
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 32 * 1024**2)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 256 * 1024**2)


def release_free_memory() -> None:
    """Returns freed memory to the system, so that forked workers do not inherit it."""
    _call_glibc("malloc_trim", 0)


def set_parent_death_signal(signal_number: int) -> None:
    """Has Linux send `signal_number` to this process when the thread that started it exits."""
    _call_glibc("prctl", _PR_SET_PDEATHSIG, signal_number)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
