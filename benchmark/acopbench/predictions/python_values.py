"""Predictions passed to the Python API: a text, a list of words, a list of blocks, or a file path."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from acopbench.formats.content import Content
from acopbench.formats.engines.plain_text import parse_text_page
from acopbench.formats.parsed import ParseErrorCollector, format_value
from acopbench.formats.registry import read_content
from acopbench.model.problems import Refused, create_validation_error
from acopbench.predictions.file import DiskFile, ParsedFile, PredictionFile
from acopbench.system.files import expand_user_path, find_existing_file

_MAX_PATH_LENGTH = 4096
_SUFFIX = re.compile(r"\.[a-zA-Z]{2,8}\Z")


class LazyValues(Sequence[Any]):
    """One value per page, loaded on each access, so that they are never all in memory."""

    def __init__(self, keys: Sequence[Any], load: Callable[[Any], Any]) -> None:
        self._keys, self._load = keys, load

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        return self._load(self._keys[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._load, self._keys)


def wrap_value(value: Any, page_name: str, format: str | None = None) -> PredictionFile:
    """Parses a list eagerly, since arrays pickle faster than dicts. Never raises on invalid input."""
    if isinstance(value, str | os.PathLike) and (path := find_existing_file(value)):
        return DiskFile(path.name, path.stat().st_size, path, format=format)
    name, errors, pages = f"the prediction for {page_name}", ParseErrorCollector(), []
    try:
        pages = read_content(Content(json=_convert_to_json(value)), errors, format)
    except Refused as error:
        errors.add_exception(error)
    return ParsedFile(name, 0, pages, errors.get_problems(name))


def wrap_text_or_value(value: Any, page_name: str, format: str | None = None) -> PredictionFile:
    """Like `wrap_value`, but a string that is not the path of a file is the page's text."""
    if not isinstance(value, str) or resolve_file_path(value):
        return wrap_value(value, page_name, format)
    name = f"the prediction for {page_name}"
    try:
        return ParsedFile(name, 0, [parse_text_page(value)])
    except Refused as error:
        return ParsedFile(name, 0, [], error.problems)


def resolve_file_path(text: str) -> Path | None:
    """The file at the path `text`, or None. The path needs a suffix, so that a word is not taken for a file.

    Raises `Refused` for a missing file in an existing directory, so that a mistyped path is not scored as text.
    """
    if len(text) >= _MAX_PATH_LENGTH or not _SUFFIX.search(text[-10:]):
        return None
    if (
        not (path := find_existing_file(text))
        and (directory := text.rpartition("/")[0])
        and os.path.isdir(expand_user_path(directory))  # noqa: PTH112 (never raises)
    ):
        raise create_validation_error("no-predictions", "this is a path, and there is no such file. Check it.", text)
    return path


def _convert_to_json(value: Any) -> Any:
    advice = "Give a list of words (dicts with x1, y1, x2, y2, group_row, text), a list of blocks, or a file's path."
    if isinstance(value, str | os.PathLike):
        message = f"{format_value(os.fspath(value))} is not a file, and this metric needs boxes."
        raise create_validation_error("no-boxes", f"{message} {advice} For text, use page_cer.")
    if isinstance(value, Mapping):
        return _convert_columns_to_records(value)
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, bytes):
        return list(value)
    raise create_validation_error("unknown-format", f"it is {format_value(value)}. {advice}")


def _convert_columns_to_records(value: Mapping[str, Any]) -> Any:
    """Converts a dict of lists, which is how `datasets` returns a list of structs, to a list of dicts."""
    columns = list(value.values())
    if "text" in value and all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(value, record, strict=True)) for record in zip(*columns, strict=True)]
    return value
