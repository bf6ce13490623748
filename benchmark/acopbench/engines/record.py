"""The run record of a predictions directory: the engine that wrote it, and each page's status."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from acopbench import __version__
from acopbench.engines import RECORD_FILE_NAME
from acopbench.engines.engine import Engine
from acopbench.engines.record_format import FORMAT_VERSION, PageEntry, RecordHeader, load_record, serialize_lines
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system import files

ARCHIVE_DIRECTORY = ".acopbench-archive"
"""Holds the servers' responses, and every prediction file that a run has replaced."""
_LOCK_FILE_NAME = ".acopbench-run.lock"


class RunRecord:
    def __init__(self, output_directory: Path, engine: Engine) -> None:
        self._output_directory, self._path = output_directory, output_directory / RECORD_FILE_NAME
        self.header = RecordHeader(
            format_version=FORMAT_VERSION, engine=engine.name, settings=engine.settings, acopbench=__version__
        )
        self.pages: dict[str, PageEntry] = {}
        """The last entry of each page, by name."""
        if any(not files.is_hidden_or_system_file(Path(path.name)) for path in output_directory.iterdir()):
            self._load_existing_record()

    def append_entry(self, entry: PageEntry) -> None:
        self.pages[entry.page_name] = entry
        with self._path.open("ab") as stream:
            stream.write(serialize_lines([entry]))

    def compact_file(self) -> None:
        """Compacts the file to one line per page, sorted by page name."""
        entries = (self.pages[name] for name in sorted(self.pages, key=files.get_natural_sort_key))
        files.write_atomically(self._path, serialize_lines([self.header, *entries]))

    def get_answered_entries(self) -> dict[str, PageEntry]:
        """The entries whose prediction file exists, by file name."""
        return {
            entry.file: entry
            for entry in self.pages.values()
            if entry.file and (self._output_directory / entry.file).is_file()
        }

    def archive_data(self, page_name: str, data: bytes, suffix: str) -> str:
        """Returns the archived file's relative path. That includes a hash of `data`, so nothing is overwritten."""
        digest = files.compute_digest(data)[: files.SHORT_DIGEST_LENGTH]
        path = f"{ARCHIVE_DIRECTORY}/{files.make_file_stem(page_name)}.{digest}{suffix}"
        files.write_atomically(self._output_directory / path, data)
        return path

    def _load_existing_record(self) -> None:
        if not self._path.exists():
            raise self._create_conflict_error("the directory contains files that `acopbench run` did not write")
        try:
            header, self.pages = load_record(self._path)
        except ValueError as error:
            raise self._create_conflict_error(f"{RECORD_FILE_NAME} is invalid ({error})") from None
        recorded_settings, current_settings = (
            {"engine": source.engine, **source.settings} for source in (header, self.header)
        )
        if changed_key := next(
            (name for name in recorded_settings if recorded_settings[name] != current_settings.get(name)), None
        ):
            raise self._create_conflict_error(
                f"the directory was written with a different {changed_key} ({str(recorded_settings[changed_key])[:60]})"
            )
        self.header.settings = header.settings

    def _create_conflict_error(self, reason: str) -> Refused:
        return create_validation_error(
            "folder-in-use", f"{reason}. Give a new or empty --output-dir.", str(self._output_directory)
        )


@contextmanager
def open_record(output_directory: Path, engine: Engine) -> Iterator[RunRecord]:
    """Raises `Refused` if `output_directory` holds another system's files, or another run has locked it."""
    output_directory.mkdir(parents=True, exist_ok=True)
    try:
        acquired_lock = FileLock(output_directory / _LOCK_FILE_NAME).acquire(timeout=0)
    except Timeout:
        raise create_validation_error(
            "folder-in-use", "another run is writing to this directory. Wait for it to finish.", str(output_directory)
        ) from None
    with acquired_lock:
        try:
            record = RunRecord(output_directory, engine)
            yield record
            record.compact_file()
        finally:
            (output_directory / _LOCK_FILE_NAME).unlink(missing_ok=True)
