"""Which columns of a table hold a page's name, source, size and boxes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

from acopbench.model.page import Scan
from acopbench.model.problems import Refused, create_validation_error
from acopbench.truth.annotations import contains_boxes
from acopbench.truth.fields import find_fields, match_names
from acopbench.truth.options import ABSENT, DatasetOptions, format_flag

_PAGE_ID_NAMES = "page_id page_name"
_FALLBACK_PAGE_ID_NAMES = "file_name image_name image_id id name page"
_SOURCE_NAMES = "source issue"
_WIDTH_NAMES = "image_width width page_width img_width original_width"
_HEIGHT_NAMES = "image_height height page_height img_height original_height"
_IMAGE_NAMES = "image scan page_image img image_bytes image_path file_name"


class DatasetRow(NamedTuple):
    values: Mapping[str, Any]
    origin: str = ""
    scan: Scan | None = None
    name: str = ""
    """The fallback page name, used if no column contains one."""
    timestamps: Mapping[str, object] = MappingProxyType({})
    """The cells of Arrow timestamp columns, which are used only as metadata."""


@dataclass(frozen=True)
class ColumnRoles:
    page_id: str | None
    source: str | None
    width: str | None
    height: str | None
    annotations: tuple[str, ...]
    """One column, or several that each hold a field of the boxes."""


def choose_columns(
    rows: Iterable[DatasetRow], types: Mapping[str, str], options: DatasetOptions
) -> tuple[ColumnRoles, Iterator[DatasetRow]]:
    """The column roles, and an iterator over all `rows`, including those consumed to find the box columns."""
    rows, consumed_rows = iter(rows), []
    annotations = _resolve_column(types, options, "annotations_column", "annotations")
    box_columns: tuple[str, ...] = (annotations,) if annotations else ()
    while not box_columns and (row := next(rows, None)):
        consumed_rows.append(row)
        box_columns = _find_box_columns(row.values, types, options)
    if not box_columns:
        raise create_column_error("no column holds boxes", "annotations_column", types)
    page_columns = [name for name in types if name not in box_columns]

    def choose_column(option: str, default_names: str) -> str | None:
        return _resolve_column(types, options, option, " ".join(match_names(page_columns, default_names)))

    columns = ColumnRoles(
        choose_column("page_id_column", f"{_PAGE_ID_NAMES} {_FALLBACK_PAGE_ID_NAMES}"),
        choose_column("source_column", _SOURCE_NAMES),
        choose_column("width_column", _WIDTH_NAMES),
        choose_column("height_column", _HEIGHT_NAMES),
        box_columns,
    )
    return columns, chain(consumed_rows, rows)


def is_page_id_column(column: str, options: DatasetOptions) -> bool:
    """Whether the column holds page names, which then take priority over the scan's file name."""
    return bool(options.page_id_column or match_names([column], _PAGE_ID_NAMES))


def get_role_columns(
    columns: ColumnRoles, types: Mapping[str, str], options: DatasetOptions, is_page_json: bool
) -> set[str]:
    """The columns that hold the page's name, source, size, image, boxes or text, and so are not metadata."""
    name_column = columns.page_id or next(iter(match_names(types, _PAGE_ID_NAMES)), None)
    if is_page_json and name_column and not is_page_id_column(name_column, options):
        name_column = None  # the file name is the page name, so a field such as `page` or `id` has no role
    names = name_column, columns.source, columns.width, columns.height, options.image_column, options.text_field
    return {*filter(None, names), *columns.annotations, *match_names(types, "image")}


def choose_image_column(
    image_columns: list[str], fallback_columns: list[str], types: Mapping[str, str], options: DatasetOptions
) -> str | None:
    """One of `image_columns`, which have an image type, or else one of `fallback_columns` with a standard name."""
    if options.image_column:
        column = _resolve_column(types, options, "image_column", "")
        if column and column not in (*image_columns, *fallback_columns):
            raise create_column_error(f"the column {column} holds no images", "image_column", types)
        return column
    candidates = (
        match_names(image_columns, _IMAGE_NAMES)[:1] or image_columns or match_names(fallback_columns, _IMAGE_NAMES)[:1]
    )
    if len(candidates) > 1:
        raise create_column_error(f"{' and '.join(candidates)} all hold images", "image_column", types)
    return candidates[0] if candidates else None


def create_column_error(cause: str, option: str, types: Mapping[str, str]) -> Refused:
    column_list = "; ".join(f"{name} ({type_name[:300]})" for name, type_name in types.items())
    return create_validation_error(
        "columns", f"{cause}. Name the right column with {format_flag(option)}. The columns are: {column_list}."
    )


def _resolve_column(types: Mapping[str, str], options: DatasetOptions, option: str, default_names: str) -> str | None:
    column: str | None = getattr(options, option)
    if column is None:
        return next(iter(match_names(types, default_names)), None)
    if column not in types and column != ABSENT:
        raise create_column_error(f"there is no column {column}", option, types)
    return column if column in types else None


def _find_box_columns(values: Mapping[str, Any], types: Mapping[str, str], options: DatasetOptions) -> tuple[str, ...]:
    list_columns = tuple(name for name, value in values.items() if isinstance(value, list))
    fields = find_fields(list_columns, options)
    if fields.positions and fields.text:
        position_columns = (name for position in fields.positions for name in position.names)
        return (*fields.id, *fields.label, *fields.text, *fields.rotation, *fields.lines, *position_columns)
    box_columns = tuple(name for name, value in values.items() if contains_boxes(value, options))
    if len(box_columns) > 1:
        raise create_column_error(f"{' and '.join(box_columns)} all hold boxes", "annotations_column", types)
    return box_columns
