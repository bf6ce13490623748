"""Stages a result in a work directory, and replaces the previous result only when the new one is complete."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.model.result_files import MANIFEST, SUMMARY
from acopbench.reporting.manifest import list_files, list_result_files, write_manifest

_WORK_DIRECTORY = ".acopbench-unfinished"
_LOCK_SECONDS = 3


@dataclass(frozen=True, slots=True)
class StagingPaths:
    result_directory: Path
    """The directory in which the result is written."""
    journal_directory: Path
    """The directory of finished pages, which survives an interrupted run."""


@contextmanager
def stage_output(output_dir: Path, reports: Collection[str] = ()) -> Iterator[StagingPaths]:
    """Removes all of the previous result, so that two are never mixed. Other files in `output_dir` are preserved.

    `reports` names files that the run will write. A conflict with one of them raises `Refused` before any work is done.
    """
    if output_dir.exists() and not output_dir.is_dir():
        raise create_validation_error(
            "output-not-a-folder", "the output path is a file. Give a directory for the results.", str(output_dir)
        )
    work_directory = output_dir / _WORK_DIRECTORY
    stage = StagingPaths(work_directory / "new", work_directory / "pages")
    with _lock_work_directory(work_directory):
        is_resumed = stage.journal_directory.exists()
        try:
            _commit_result(work_directory, output_dir)
            _check_path_conflicts(output_dir, reports, list_result_files(output_dir, reports))
            shutil.rmtree(stage.result_directory, ignore_errors=True)
            stage.result_directory.mkdir()
            yield stage
            write_manifest(stage.result_directory, list_files(stage.result_directory))
            stage.result_directory.rename(work_directory / "whole")
            _commit_result(work_directory, output_dir)
            shutil.rmtree(stage.journal_directory, ignore_errors=True)
        except Refused as error:
            if not is_resumed and not any(problem.kind == "workers-lost" for problem in error.problems):
                shutil.rmtree(stage.journal_directory, ignore_errors=True)
            raise
        finally:
            shutil.rmtree(stage.result_directory, ignore_errors=True)


@contextmanager
def _lock_work_directory(work_directory: Path) -> Iterator[None]:
    """Locks `work_directory`. On exit, removes it and a newly created output directory if they are empty."""
    is_new = not work_directory.parent.exists()
    lock, deadline = FileLock(work_directory / "lock"), time.monotonic() + _LOCK_SECONDS
    while not lock.is_locked:
        try:
            work_directory.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout, FileNotFoundError:  # the other run removes the directory when it exits
            if time.monotonic() > deadline:
                message = "another run is writing to this directory. Wait for it to finish, or give another directory."
                raise create_validation_error("output-in-use", message, str(work_directory.parent)) from None
            time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(OSError):
            (work_directory / "lock").unlink()
        lock.release()
        for directory in (work_directory, work_directory.parent)[: 1 + is_new]:
            with suppress(OSError):
                directory.rmdir()


def _commit_result(work_directory: Path, output_dir: Path) -> None:
    """Moves a complete staged result, if any, into `output_dir`. The next run resumes a move that was interrupted.

    The summary is removed first and added last, so a directory that has one is complete.
    """
    complete_directory, moving_directory = work_directory / "whole", work_directory / "arriving"
    if complete_directory.exists():
        previous_files = list_result_files(output_dir)
        try:
            _check_path_conflicts(output_dir, list_files(complete_directory), previous_files)
        except Refused:
            shutil.rmtree(complete_directory.rename(work_directory / "new"))
            raise
        if previous_files and not (output_dir / MANIFEST).exists():
            write_manifest(output_dir, previous_files)  # identifies these files after the summary is deleted
        _remove_files(output_dir, previous_files)
        complete_directory.rename(moving_directory)
    if moving_directory.exists():
        names = list_files(moving_directory)
        _check_path_conflicts(output_dir, names, ())
        for name in sorted(names, key=lambda name: name == SUMMARY):
            (output_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (moving_directory / name).replace(output_dir / name)
        shutil.rmtree(moving_directory)


def _remove_files(output_dir: Path, names: Collection[str]) -> None:
    """Deletes the files in `names`, and the directories that become empty."""
    for name in sorted(names, key=lambda name: name != SUMMARY):
        (output_dir / name).unlink()
    for directory in sorted(_list_parent_directories(names), reverse=True):
        with suppress(OSError):
            (output_dir / directory).rmdir()


def _check_path_conflicts(output_dir: Path, names: Iterable[str], replaceable: Collection[str]) -> None:
    names = [name for name in names if name != MANIFEST]
    conflicts = [name for name in names if name not in replaceable and os.path.lexists(output_dir / name)]
    for directory in _list_parent_directories(names):
        if (path := output_dir / directory).is_symlink() or path.is_file():
            conflicts.append(directory)
    message = "acopbench did not write this path, or it was modified since. Move it, or give another output directory."
    if conflicts:
        raise Refused(*(Problem("output-in-the-way", message, str(output_dir / name)) for name in sorted(conflicts)))


def _list_parent_directories(names: Iterable[str]) -> set[str]:
    return {name[:end] for name in names for end, char in enumerate(name) if char == "/"}
