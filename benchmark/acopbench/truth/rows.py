"""Converts rows to pages, one page per row. Tables, page JSON and Python references all use this module."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain, groupby
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from acopbench.images.scans import IMAGE_SUFFIXES, BytesScan, MemoryScan
from acopbench.model.page import Page, Scan
from acopbench.model.problems import Refused, create_validation_error, raise_errors
from acopbench.truth.annotations import convert_to_text, parse_size, read_annotations
from acopbench.truth.columns import (
    ColumnRoles,
    DatasetRow,
    choose_columns,
    create_column_error,
    get_role_columns,
    is_page_id_column,
)
from acopbench.truth.dataset import PackedPages, ReadResult, check_duplicate_names, pack_boxes
from acopbench.truth.fields import find_fields, match_names
from acopbench.truth.flattening import format_cell, parse_cell
from acopbench.truth.options import DatasetOptions
from acopbench.truth.page_builder import BoxFormatPolicy, DatasetPageBuilder
from acopbench.truth.page_metadata import format_date, unescape_field_name


def read_table(
    rows: Iterable[DatasetRow], types: Mapping[str, str], options: DatasetOptions, image_column: str | None = None
) -> ReadResult:
    """The pages of a table, and how they were read. `types` describes each column."""
    builder = DatasetPageBuilder(options, BoxFormatPolicy.INFER)
    add_rows(builder, rows, types, image_column)
    builder.problems += check_duplicate_names([page.header for page in builder.pages])
    return builder.build_pages()


def add_rows(
    builder: DatasetPageBuilder, rows: Iterable[DatasetRow], types: Mapping[str, str], image_column: str | None = None
) -> None:
    """Adds each row's page, or its problems, to `builder`."""
    columns, rows = choose_columns(rows, types, builder.options)
    builder.record_roles("columns", annotations=columns.annotations)
    builder.record_roles(
        "columns", **{role: [getattr(columns, role)] for role in ("page_id", "source", "width", "height")}
    )
    is_page_json = builder.policy is BoxFormatPolicy.ASSUME_PIXEL_CORNERS
    role_columns = get_role_columns(columns, types, builder.options, is_page_json) | {image_column}
    for number, row in enumerate(rows, 1):
        if not (columns.page_id or row.name):
            raise create_column_error("no column names the pages", "page_id_column", types)
        location = f"row {number}"
        try:
            name = _get_page_name(row, columns, builder)
            location = f"page {name}"
            other_fields = [
                (unescape_field_name(column) if is_page_json else column, cell)
                for column, cell in chain(row.values.items(), row.timestamps.items())
                if column not in role_columns
            ]
            _add_page(builder, name, row, columns, other_fields)
        except Refused as error:
            if error.problems[0].kind == "bad-option":
                raise
            for problem in error.problems:
                builder.problems.append(
                    replace(problem, description=f"{location}: {problem.description}", file=row.origin or None)
                )


def parse_references(values: Iterable[Any]) -> Sequence[Page]:
    """Parses references that share one box convention. Each page is named by its 0-based index.

    A reference is a list of boxes, a dict of lists, the JSON of either, or a whole row of a dataset.
    """
    builder = DatasetPageBuilder(DatasetOptions(page_id_column="none"), BoxFormatPolicy.PREFER_PIXEL_CORNERS)
    rows = (_create_reference_row(str(index), value) for index, value in enumerate(values))
    for _, group in groupby(rows, key=lambda row: tuple(row.values)):
        table = iter(group)
        first_row = next(table)
        add_rows(
            builder, chain([first_row], table), {name: type(value).__name__ for name, value in first_row.values.items()}
        )
    raise_errors(builder.problems)
    return PackedPages(builder.build_pages()[0])


def get_scan_stem(path: str) -> str:
    """The page name for the scan at `path`."""
    file = PurePosixPath(path.split("::")[0].replace("\\", "/"))
    return file.stem if file.suffix.lower() in IMAGE_SUFFIXES else file.name


def _get_page_name(row: DatasetRow, columns: ColumnRoles, builder: DatasetPageBuilder) -> str:
    column = columns.page_id
    if column and is_page_id_column(column, builder.options):
        name = _get_cell_text(row, column) or (
            row.name if builder.policy is BoxFormatPolicy.ASSUME_PIXEL_CORNERS else ""
        )
    elif column and (not row.name or builder.policy is BoxFormatPolicy.INFER):
        name = _get_cell_text(row, column)
        name = get_scan_stem(name) if name.lower().endswith(IMAGE_SUFFIXES) else name
    else:
        name = row.name
    if not name.strip():
        raise create_validation_error("no-page-id", f"its {column} is empty. Give every page a name.")
    return name


def _get_cell_text(row: DatasetRow, column: str | None) -> str:
    if column and isinstance(timestamp := row.timestamps.get(column), date):
        return format_date(timestamp)
    value = row.values.get(column) if column else None
    try:
        return convert_to_text(value)
    except TypeError, OverflowError:
        raise create_validation_error("bad-value", f"its {column} must be text, not {format_cell(value)}.") from None


def _add_page(
    builder: DatasetPageBuilder,
    name: str,
    row: DatasetRow,
    columns: ColumnRoles,
    other_fields: list[tuple[str, object]],
) -> None:
    if missing := [column for column in columns.annotations if column not in row.values]:
        raise create_validation_error(
            "columns", f"it lacks the column {missing[0]}, which others have. Give all files the same columns."
        )
    cells = {column: row.values[column] for column in columns.annotations}
    boxes = read_annotations(cells if len(cells) > 1 else cells[columns.annotations[0]], builder.options)
    size = parse_size(row.values.get(columns.width or ""), row.values.get(columns.height or ""))
    source = _get_cell_text(row, columns.source) or None
    metadata = builder.metadata_extractor.extract_metadata(other_fields, boxes.texts)
    page = Page(name, (), size or boxes.size, source, row.scan, row.origin, metadata=metadata)
    try:
        builder.add_page(pack_boxes(page, boxes.geometry.numbers, boxes.ids, boxes.labels, boxes.texts), boxes)
    except TypeError:
        raise create_validation_error(
            "bad-value", "its text holds an unpaired surrogate. Decode it again from UTF-8."
        ) from None


def _create_reference_row(name: str, value: Any) -> DatasetRow:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_cell(value)
    if not isinstance(value, Mapping) or not _is_row(value):
        return DatasetRow({"annotations": value}, name=name)
    images = match_names(value, "image scan")
    cells = {column: cell for column, cell in value.items() if column not in images}
    return DatasetRow(cells, scan=_create_memory_scan(value[images[0]], name) if images else None, name=name)


def _is_row(value: Mapping[str, Any]) -> bool:
    """Whether the mapping is a dataset's row, and not the boxes of one page as a dict of lists."""
    if not find_fields(tuple(value), DatasetOptions()).positions:
        return any(cell is not None for cell in value.values()) or "annotations" in value
    lists = [isinstance(cell, list | tuple | np.ndarray | Mapping | None) for cell in value.values()]
    return not all(lists) and bool(match_names(value, "page_id image image_width annotations"))


def _create_memory_scan(image: Any, name: str) -> Scan | None:
    if isinstance(image, Mapping) and image.get("bytes"):
        return BytesScan(image["bytes"], name)
    return MemoryScan(image, name) if hasattr(image, "getexif") else None
