"""Extracts `Page.metadata` from a row. Results store it, so it must contain no transcription and no long text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache

import numpy as np

from acopbench.model.page import MetadataValue

MAX_METADATA_LENGTH = 200
"""The maximum length of a string value, in characters."""

_TRANSCRIPTION_NAME = re.compile(
    r"transcript(ion)?s?( .*)?"
    r"|(.* )?((full|page|plain|raw)?texts?|transcript(ion)?s?|content|(ground)?truth|gt|ocr|markdown|html)"
)
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE_PREFIX = "metadata."
_RESERVED_NAME = re.compile(r"(metadata\.)*(page_id|source|image_width|image_height|annotations)")


class MetadataExtractor:
    """Extracts the metadata of the rows of one dataset."""

    def __init__(self) -> None:
        self._extracted: list[dict[str, MetadataValue]] = []
        self._long_text_fields: set[str] = set()

    def extract_metadata(
        self, fields: Iterable[tuple[object, object]], box_texts: Sequence[str]
    ) -> Mapping[str, MetadataValue]:
        """The scalars among the (name, value) pairs `fields`. A later call may remove a field from the result."""
        metadata: dict[str, MetadataValue] = {}
        for name, cell in fields:
            if not isinstance(name, str) or name in self._long_text_fields or _SURROGATE.search(name):
                continue
            if isinstance(cell, str):
                if len(cell) > MAX_METADATA_LENGTH or "\n" in cell.strip():
                    self._exclude_field(name)
                    continue
                if _is_transcription_name(name) or _is_page_text(cell, box_texts):
                    continue
            if (value := _convert_scalar(cell)) is not None:
                metadata[name] = value
        if metadata:
            self._extracted.append(metadata)
        return metadata

    def _exclude_field(self, name: str) -> None:
        """Excludes the field from every page: the short values of a free-text column are free text too."""
        self._long_text_fields.add(name)
        for metadata in self._extracted:
            metadata.pop(name, None)


def format_date(value: date) -> str:
    """ISO 8601. `datasets` and pandas load a date as a naive timestamp at midnight, so that time is omitted."""
    return value.isoformat().removesuffix("T00:00:00")


def escape_field_name(name: str) -> str:
    """The page JSON key for the metadata field `name`. It differs only if page JSON reserves `name`."""
    return _ESCAPE_PREFIX + name if _RESERVED_NAME.fullmatch(name) else name


def unescape_field_name(key: str) -> str:
    """The inverse of `escape_field_name`."""
    return key.removeprefix(_ESCAPE_PREFIX) if _RESERVED_NAME.fullmatch(key) else key


@lru_cache(maxsize=1024)
def _is_transcription_name(name: str) -> bool:
    return bool(_TRANSCRIPTION_NAME.fullmatch(" ".join(_NAME_WORD.findall(name)).lower()))


def _is_page_text(value: str, box_texts: Sequence[str]) -> bool:
    """Whether `value` has exactly the words of `box_texts`."""
    words = value.split()
    word_count = 0
    for text in box_texts:
        box_words = text.split(maxsplit=len(words))
        if words[word_count : word_count + len(box_words)] != box_words:
            return False
        word_count += len(box_words)
    return 0 < word_count == len(words)


def _convert_scalar(value: object) -> MetadataValue | None:
    """`value` as a JSON scalar, or None if it is missing or JSON cannot represent it."""
    if isinstance(value, np.generic):
        value = (value.astype("datetime64[us]") if isinstance(value, np.datetime64) else value).item()
    if isinstance(value, str):
        return None if _SURROGATE.search(value) else value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**64 else None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date) and value == value:  # pandas.NaT is a datetime
        return format_date(value)
    return None
