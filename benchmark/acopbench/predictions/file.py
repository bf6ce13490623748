"""Handles to prediction files. They are cheap to pickle, so that each worker reads its pages itself."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from acopbench.formats.engines import plain_text
from acopbench.formats.parsed import ParsedPage, ParseErrorCollector
from acopbench.formats.registry import is_text, read_pages
from acopbench.model import limits
from acopbench.model.problems import Problem, Refused, create_validation_error
from acopbench.system import files


@dataclass(frozen=True)
class PredictionFile(ABC):
    name: str
    """The path relative to the directory or zip."""
    size: int
    format: str | None = field(default=None, kw_only=True)
    """The value of --format."""

    @abstractmethod
    def read_bytes(self) -> bytes:
        """Raises `Refused` if the file cannot be read."""

    def compute_digest(self) -> str:
        """A hash of the content and `format`. Never raises: `read_prediction` reports an unreadable file."""
        try:
            return files.compute_digest(self.read_bytes(), *filter(None, [self.format]))
        except Refused as error:
            return files.compute_digest("unreadable", str(error))

    def parse_pages(self, errors: ParseErrorCollector) -> list[ParsedPage]:
        return read_pages(self.read_bytes(), errors, self.format, self.name)

    def is_text(self) -> bool:
        """Whether it would be read as plain text, Markdown or HTML."""
        if self.format or not self.name.lower().endswith(plain_text.SUFFIXES):
            return self.format == plain_text.FORMAT.name
        try:
            return is_text(self.read_bytes(), self.name)
        except Refused:
            return False


@dataclass(frozen=True)
class DiskFile(PredictionFile):
    path: Path

    def read_bytes(self) -> bytes:
        try:
            if self.path.stat().st_size > limits.PREDICTION_FILE_BYTES:
                raise Refused(create_file_size_problem(self.name))
            return self.path.read_bytes()
        except OSError as error:
            raise create_read_error(self.name, error) from None


@dataclass(frozen=True)
class ParsedFile(PredictionFile):
    """An already parsed prediction: one page of a multi-page file, or a value passed to the Python API."""

    parsed: list[ParsedPage]
    problems: Sequence[Problem] = ()

    def read_bytes(self) -> bytes:
        return pickle.dumps(self.parsed)

    def parse_pages(self, errors: ParseErrorCollector) -> list[ParsedPage]:
        errors.add_exception(Refused(*self.problems))
        return self.parsed


@dataclass(frozen=True)
class Submission:
    files: dict[str, PredictionFile]
    """By page name, in the dataset's order."""
    problems: list[Problem]

    def has_boxes(self) -> bool:
        """Determined from the first page with text. The pipeline rejects a submission whose pages differ in this."""
        for file in self.files.values():
            with suppress(Refused):
                for page in file.parse_pages(ParseErrorCollector()):
                    if (page.text or "").strip() or any(page.words.texts):
                        return page.text is None
        return not self.files or not all(file.is_text() for file in self.files.values())


def create_file_size_problem(name: str) -> Problem:
    message = f"the file is over the limit of {limits.PREDICTION_FILE_BYTES // 1024**2} MB. Save one file per page."
    return Problem("file-too-large", message, name)


def create_read_error(name: str, error: OSError) -> Refused:
    return create_validation_error(
        "unreadable-file", f"it cannot be read ({error.strerror}). Check the path and its permissions.", name
    )
