"""Decodes Arrow rows, using the `datasets` features in the schema's metadata."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
import pyarrow as pa

from acopbench.truth.columns import choose_image_column
from acopbench.truth.options import DatasetOptions
from acopbench.truth.read_info import ReaderInfo

BATCH_ROWS = 32
_FeatureDecoder = Callable[[Any], Any]
_EPOCH = datetime.fromtimestamp(0, UTC)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class ArrowColumns:
    """Which columns of a schema hold the image and the truth, and how their values are decoded."""

    def __init__(self, schema: pa.Schema, options: DatasetOptions) -> None:
        features = _read_features(schema)
        self.types = {field.name: str(field.type) for field in schema}
        image_columns = [field.name for field in schema if _is_image_struct(field.type)]
        fallback_columns = [field.name for field in schema if is_binary(field.type) or _is_text(field.type)]
        self.image_column = choose_image_column(image_columns, fallback_columns, self.types, options)
        self.value_columns = [field.name for field in schema if _is_value_type(field.type)]
        """The columns that are converted to Python values: all except binary data and timestamps."""
        self.timestamp_columns = [field.name for field in schema if pa.types.is_timestamp(field.type)]
        self._decoders = {
            name: decoder for name in self.value_columns if (decoder := _create_decoder(features.get(name)))
        }

    def decode_records(self, batch: pa.RecordBatch | pa.Table) -> Iterator[dict[str, Any]]:
        """Each row's `value_columns`, with ClassLabel indices mapped to names and Json features parsed."""
        columns = {name: batch.column(name).to_pylist() for name in self.value_columns}
        for name, decode in self._decoders.items():
            columns[name] = list(map(decode, columns[name]))
        return ({name: cells[row] for name, cells in columns.items()} for row in range(batch.num_rows))

    def decode_timestamps(self, batch: pa.RecordBatch | pa.Table, row_index: int) -> dict[str, datetime | None]:
        return {name: _decode_timestamp(batch.column(name)[row_index]) for name in self.timestamp_columns}

    def add_schema_info(self, reader_info: ReaderInfo) -> ReaderInfo:
        """Adds the image column and the column types to `reader_info`."""
        columns = {**reader_info["columns"], "image": [self.image_column] if self.image_column else []}
        return {**reader_info, "columns": columns, "column_types": self.types}


def is_binary(data_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_binary(data_type) or pa.types.is_large_binary(data_type) or pa.types.is_binary_view(data_type)
    )


def _is_text(data_type: pa.DataType) -> bool:
    return bool(
        pa.types.is_string(data_type) or pa.types.is_large_string(data_type) or pa.types.is_string_view(data_type)
    )


def _is_image_struct(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_struct(data_type) and "bytes" in data_type.names)


def _is_value_type(data_type: pa.DataType) -> bool:
    if data_type.num_fields and not pa.types.is_struct(data_type):
        return _is_value_type(data_type.field(0).type)
    return not (
        is_binary(data_type) or _is_image_struct(data_type) or pa.types.is_timestamp(data_type)
    )  # timestamps import pandas


def _decode_timestamp(cell: pa.TimestampScalar) -> datetime | None:
    """In UTC if the column has a time zone; None if null or out of range. `cell.as_py()` would import pandas."""
    if cell.is_valid:
        with suppress(OverflowError):
            value = _EPOCH + timedelta(microseconds=cell.value * 10**6 // _TICKS_PER_SECOND[cell.type.unit])
            return value if cell.type.tz else value.replace(tzinfo=None)
    return None


def _read_features(schema: pa.Schema) -> dict[str, Any]:
    with suppress(LookupError, TypeError, ValueError):
        return dict(orjson.loads(schema.metadata[b"huggingface"])["info"]["features"])
    return {}


def _create_decoder(feature: Any) -> _FeatureDecoder | None:
    """A function that decodes a stored value of this `datasets` feature, or None if none is needed."""
    if isinstance(feature, list) and feature:  # as `datasets` wrote lists before its version 4
        feature = {"_type": "List", "feature": feature[0]}
    if not isinstance(feature, dict):
        return None
    feature_type = feature.get("_type")
    if feature_type == "ClassLabel":
        return dict(enumerate(feature.get("names") or ())).get
    if feature_type == "Json":
        return lambda value: None if value is None else orjson.loads(value)
    if feature_type in ("List", "LargeList", "Sequence"):
        item_feature = feature.get("feature")
        if (
            feature_type == "Sequence"
            and isinstance(item_feature, dict)
            and not isinstance(item_feature.get("_type"), str)
        ):
            return _create_decoder(
                {name: [member] for name, member in item_feature.items()}
            )  # stored as a struct of lists
        decode_item = _create_decoder(item_feature)
        return (lambda values: values and list(map(decode_item, values))) if decode_item else None
    members = {name: decoder for name, member in feature.items() if (decoder := _create_decoder(member))}
    if isinstance(feature_type, str) or not members:
        return None
    return lambda value: value and value | {name: decode(value.get(name)) for name, decode in members.items()}
