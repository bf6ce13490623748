"""How a dataset was read. `acopbench inspect --json` prints these keys under `reading`."""

from typing import TypedDict

from acopbench.model.problems import ProblemJson


class ReaderInfo(TypedDict, total=False):
    """What a reader detected. A key is absent if it does not apply to the dataset's format."""

    format: str
    files: int
    columns: dict[str, list[str]]
    """The names of the columns that were read, by role."""
    fields: dict[str, list[str]]
    """The names of the box fields that were read, by role."""
    column_types: dict[str, str]
    box_format: str
    box_units: str
    rotated_boxes: int
    inverted_boxes: int
    warnings: list[ProblemJson]
    """Each `Problem` as a JSON object. `Dataset.warnings` returns the typed values."""


class DatasetReadInfo(ReaderInfo):
    """`ReaderInfo`, with counts of the selected pages."""

    pages_with_scan: int
    pages_with_text: int
