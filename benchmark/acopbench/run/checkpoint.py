"""Saves each scored page until the whole result is written, so that an interrupted run can resume."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
from isal.isal_zlib import crc32

from acopbench import __version__
from acopbench.model.json_types import JsonObject
from acopbench.reporting.page_output import PageOutput
from acopbench.results.page_result import PAGE_TABLE_VERSION, parse_pages, serialize_page
from acopbench.run.page_steps import PageJob, PageValidation, ScoredPage, score_page
from acopbench.run.workers import Workers
from acopbench.system import files

_CHECKSUM_BYTES = 4


class _Checkpoint(msgspec.Struct):
    """Stored as MessagePack and a CRC-32. It is not a pickle, since an output directory may come from anyone."""

    page: JsonObject
    validation: PageValidation
    output: PageOutput | None


def score_pages(
    jobs: Iterable[PageJob], page_count: int, workers: Workers, directory: Path | None, run_key: str
) -> Iterator[ScoredPage]:
    """Yields the pages in order, with their checkpoints in `directory` unless that is None.

    `run_key` identifies the inputs that the jobs only refer to, such as the truth and the font.
    """
    if directory is None:
        yield from workers.map_in_order(score_page, jobs, "Scoring", page_count)
        return
    directory.mkdir(exist_ok=True)
    saved_keys = {path.name for path in directory.iterdir()}
    pending: deque[tuple[PageJob, Path]] = deque()

    def skip_saved_jobs() -> Iterator[PageJob | None]:
        for job in jobs:
            key = _compute_key(job, run_key)
            pending.append((job, directory / key))
            yield None if key in saved_keys else job

    for page in workers.map_in_order(_score_unless_saved, skip_saved_jobs(), "Scoring", page_count):
        job, path = pending.popleft()
        if page is None:
            page = _load_checkpoint(path, job) or score_page(job)
        elif page.result:
            data = msgspec.msgpack.encode(_Checkpoint(serialize_page(page.result, True), page.validation, page.output))
            with path.open("wb") as file:
                file.writelines([_compute_checksum(data), data])
        yield page


def _score_unless_saved(job: PageJob | None) -> ScoredPage | None:
    return score_page(job) if job else None


def _compute_key(job: PageJob, run_key: str) -> str:
    # The signature in `run_key` covers the language sample. The other three options change no page's result.
    options = replace(job.config.options, name=None, jobs=None, scheduler=None, language_sample=None)
    page = job.page.name, job.page.size, job.page.origin, job.page.metadata
    inputs = repr((__version__, PAGE_TABLE_VERSION, options, job.references, job.scan_digest, page))
    return files.compute_digest(inputs, run_key, *((job.file.name, job.file.compute_digest()) if job.file else ()))


def _load_checkpoint(path: Path, job: PageJob) -> ScoredPage | None:
    """None if the file is unreadable, truncated or corrupt."""
    try:
        data = path.read_bytes()
        if data[:_CHECKSUM_BYTES] != _compute_checksum(data[_CHECKSUM_BYTES:]):
            return None
        checkpoint = msgspec.msgpack.decode(data[_CHECKSUM_BYTES:], type=_Checkpoint)
        (result,) = parse_pages([checkpoint.page], job.config.metrics)
    except OSError, msgspec.MsgspecError:
        return None
    return ScoredPage(checkpoint.validation, result, checkpoint.output)


def _compute_checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(_CHECKSUM_BYTES)
