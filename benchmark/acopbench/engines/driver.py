"""Runs an engine concurrently on the pages that have no final prediction in the output directory."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from statistics import fmean
from typing import cast

from acopbench.engines.conflicts import assign_file_stems, find_mixed_models, find_scan_conflicts
from acopbench.engines.engine import Engine, EngineOutput, EngineSettings, PageRecognitionError
from acopbench.engines.record import ARCHIVE_DIRECTORY, RunRecord, open_record
from acopbench.engines.record_format import PageEntry, hash_content
from acopbench.model.page import Page
from acopbench.model.problems import Problem, Refused, create_validation_error, raise_errors
from acopbench.system import files

MAX_ATTEMPTS = 2
"""An answer that is empty or has an unknown finish reason is final once this many runs have requested it."""

PageAttempt = tuple[PageEntry, EngineOutput | None]


@dataclass(frozen=True)
class EngineRunResult:
    written_count: int
    reused_count: int
    """The number of pages that an earlier run finished."""
    unconfirmed_count: int
    """The number of pages that have a file, and that the next run requests again."""
    has_retryable_pages: bool
    """Whether a page has no file, and repeating the command may produce one."""
    seconds_per_page: float | None
    """The engine's mean time over all finished pages, excluding retry delays."""
    problems: list[Problem]


def run_engine(
    engine: Engine,
    pages: Sequence[Page],
    output_directory: Path,
    jobs: int | None = None,
    progress: Callable[[str, int, int], None] = lambda stage_name, completed_count, total_count: None,
) -> EngineRunResult:
    """A failed page is listed in the result's `problems` and gets no file, so that the next run retries it."""
    if not any(page.scan for page in pages):
        raise create_validation_error(
            "no-scans", "the dataset has no scans. Use a dataset with images, or pass --images."
        )
    with open_record(output_directory, engine) as record:
        progress("Reading", 0, len(pages))
        answered_entries = record.get_answered_entries()
        raise_errors([*find_mixed_models(answered_entries), *find_scan_conflicts(answered_entries, pages)])
        engine.settings = cast(EngineSettings, {**dict.fromkeys(engine.settings), **record.header.settings})
        record.compact_file()
        run = _EngineRun(engine, output_directory, record, pages)
        with closing(_process_concurrently(run.process_page, pages, jobs or engine.default_jobs)) as attempts:
            for completed_count, attempt in enumerate(attempts, 1):
                if attempt:
                    run.save_attempt(*attempt)
                progress("Reading", completed_count, len(pages))
    entries = [record.pages[page.name] for page in pages if page.name in record.pages]
    finished_entries = [entry for entry in entries if entry.file and (output_directory / entry.file).is_file()]
    unchanged_entries = [entry for entry in finished_entries if not _is_replaced(entry, output_directory)]
    problems = [Problem("page-failed", entry.error, entry.page_name) for entry in entries if entry.error is not None]
    problems += [problem for entry in unchanged_entries for problem in _get_warnings(entry, engine)]
    problems += [*run.retry_failures, *(run.fatal_error.problems if run.fatal_error else ())]
    durations = [entry.seconds - entry.seconds_waited for entry in finished_entries]
    return EngineRunResult(
        written_count=run.written_count,
        reused_count=len(finished_entries) - run.written_count,
        unconfirmed_count=sum(map(_is_unconfirmed, unchanged_entries)),
        has_retryable_pages=len(finished_entries) < len(pages) and not run.fatal_error,
        seconds_per_page=fmean(durations) if durations else None,
        problems=problems,
    )


class _EngineRun:
    def __init__(self, engine: Engine, output_directory: Path, record: RunRecord, pages: Sequence[Page]) -> None:
        self._engine, self._output_directory, self._record = engine, output_directory, record
        self._previous_entries = {entry.page_name: entry for entry in record.get_answered_entries().values()}
        self._file_stems = assign_file_stems((page.name for page in pages), self._previous_entries)
        self._served_model = next(filter(None, (entry.served_model for entry in self._previous_entries.values())), None)
        self.written_count = 0
        self.retry_failures: list[Problem] = []
        self.fatal_error: Refused | None = None

    def process_page(self, page: Page) -> PageAttempt | None:
        """Returns None if `page` is already finished or the run has stopped."""
        if self.fatal_error:
            return None
        try:
            if page.scan is None:
                raise create_validation_error("no-scan", "the page has no scan.")
            scan_digest = page.scan.compute_digest()
            if self._is_finished(page.name):
                return None
            image = page.scan.read_color()
        except Refused as error:
            return PageEntry(page_name=page.name, error=files.decode_os_string(error.problems[0].message)), None
        response_files: list[str] = []

        def create_entry(**fields: object) -> PageEntry:
            fields |= {"response_files": response_files} if response_files else {}
            scan_fields = {"page_name": page.name, "scan_digest": scan_digest, "size": image.size}
            return PageEntry.model_validate({**scan_fields, "conditions": self._engine.conditions, **fields})

        def save_response(body: bytes) -> None:
            response_files.append(self._record.archive_data(page.name, body, ".json"))

        start_time = time.perf_counter()
        try:
            answer = self._engine.recognize_page(image, save_response)
        except PageRecognitionError as failure:
            return create_entry(error=str(failure).strip().encode(errors="replace").decode()), None
        except Refused as error:
            self.fatal_error = error
            return None
        entry = create_entry(
            file=self._file_stems[page.name] + answer.suffix,
            content_digest=hash_content(answer.data),
            seconds=round(time.perf_counter() - start_time, 3),
            cut_off=answer.cut_off,
            empty=not answer.data.strip(),
            unknown_finish=answer.unknown_finish,
            reduced_to=answer.reduced_to,
            served_model=answer.served_model,
            **answer.request_metadata,
        )
        return entry, answer

    def save_attempt(self, entry: PageEntry, answer: EngineOutput | None) -> None:
        """Called in the main thread only."""
        previous_entry = self._previous_entries.get(entry.page_name)
        if answer is None:
            if previous_entry:
                self.retry_failures.append(Problem("page-failed", entry.error or "", entry.page_name))
            else:
                self._record.append_entry(entry)
            return
        self._served_model = self._served_model or entry.served_model
        if entry.served_model not in (None, self._served_model):
            message = (
                f"the server answered with the model {entry.served_model}, but this directory holds answers from "
                f"{self._served_model}. Serve {self._served_model} again, or give a new --output-dir. "
                f"The other model's response is in {ARCHIVE_DIRECTORY}/."
            )
            self.fatal_error = create_validation_error("model-changed", message, str(self._output_directory))
            return
        entry.attempt_count = previous_entry.attempt_count + 1 if previous_entry else 1
        if previous_entry and _is_unconfirmed(previous_entry) and entry.empty and not previous_entry.empty:
            self._record.append_entry(previous_entry.model_copy(update={"attempt_count": entry.attempt_count}))
            return
        # In this order, a crash leaves a page with no file, and never a file that its entry does not describe.
        for file_name in filter(None, (previous_entry.file if previous_entry else None, entry.file)):
            if (path := self._output_directory / file_name).is_file():
                self._record.archive_data(entry.page_name, path.read_bytes(), path.suffix)
                path.unlink()
        self._record.append_entry(entry)
        files.write_atomically(self._output_directory / str(entry.file), answer.data)
        self.written_count += 1

    def _is_finished(self, page_name: str) -> bool:
        """A truncated answer is requested again only if the token limit has changed."""
        if (previous_entry := self._previous_entries.get(page_name)) is None:
            return False
        needs_retry = _is_unconfirmed(previous_entry) or (
            previous_entry.cut_off and previous_entry.conditions != self._engine.conditions
        )
        return not needs_retry or _is_replaced(previous_entry, self._output_directory)


def _process_concurrently(
    process_page: Callable[[Page], PageAttempt | None], pages: Sequence[Page], jobs: int
) -> Generator[PageAttempt | None]:
    if jobs == 1:
        yield from map(process_page, pages)
        return
    # Unlike ThreadPoolExecutor, this pool lets Ctrl-C end the process while requests are pending.
    with ThreadPool(min(jobs, len(pages))) as pool:
        yield from pool.imap_unordered(process_page, pages)


def _is_unconfirmed(entry: PageEntry) -> bool:
    return (entry.empty or entry.unknown_finish) and not entry.cut_off and entry.attempt_count < MAX_ATTEMPTS


def _is_replaced(entry: PageEntry, output_directory: Path) -> bool:
    """Whether the file is known to differ from the engine's answer."""
    return entry.content_digest not in (None, hash_content((output_directory / str(entry.file)).read_bytes()))


def _get_warnings(entry: PageEntry, engine: Engine) -> Iterator[Problem]:
    def create_warning(kind: str, message: str) -> Problem:
        return Problem(kind, message, entry.page_name, severity="warning")

    if entry.cut_off:
        yield create_warning("cut-off", _describe_cut_off(entry))
    elif entry.empty:
        yield create_warning("empty-answer", "the answer is empty. Check that the page is blank.")
    elif entry.unknown_finish:
        yield create_warning(
            "unknown-finish", f"the finish reason is {entry.finish_reason or 'null'}, so the answer may be incomplete."
        )
    if entry.size and entry.reduced_to:
        yield create_warning(
            "scan-reduced", "the scan was reduced from {} × {} to {} × {}.".format(*entry.size, *entry.reduced_to)
        )
    if entry.conditions.get("source_sha256") != engine.conditions.get("source_sha256"):
        yield create_warning(
            "older-code", "an earlier version of the function wrote this answer. Delete its file and run again."
        )


def _describe_cut_off(entry: PageEntry) -> str:
    token_limit = entry.max_tokens or entry.conditions.get("max_tokens")
    if token_limit and entry.output_tokens and entry.output_tokens < token_limit:
        return (
            f"the answer was cut off by the server after {entry.output_tokens:,} of {token_limit:,} tokens. Raise its "
            "context length (Ollama: OLLAMA_CONTEXT_LENGTH; vLLM: --max-model-len), delete the file and run again."
        )
    return "the answer was cut off at the token limit. Run again with a higher --max-tokens."
