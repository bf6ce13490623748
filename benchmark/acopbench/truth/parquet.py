"""Reads pages from parquet shards without reading their image bytes."""

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from acopbench.model.page import Scan
from acopbench.truth.arrow import BATCH_ROWS, ArrowColumns
from acopbench.truth.columns import DatasetRow
from acopbench.truth.dataset import ReadResult
from acopbench.truth.options import DatasetOptions
from acopbench.truth.rows import get_scan_stem, read_table
from acopbench.truth.shard_scans import ParquetScan
from acopbench.truth.shards import Shard, convert_parquet_errors


def read_parquet(shards: Sequence[Shard], options: DatasetOptions) -> ReadResult:
    with convert_parquet_errors(shards[0].name), shards[0].open_file() as (_, metadata):
        layout = ArrowColumns(metadata.schema.to_arrow_schema(), options)
    rows = chain.from_iterable(_iterate_rows(shard, options) for shard in shards)
    pages, reader_info = read_table(rows, layout.types, options, layout.image_column)
    pa.default_memory_pool().release_unused()
    return pages, {"format": "parquet", "files": len(shards), **layout.add_schema_info(reader_info)}


def _iterate_rows(shard: Shard, options: DatasetOptions) -> Iterator[DatasetRow]:
    with convert_parquet_errors(shard.name), shard.open_file() as (source, metadata):
        layout = ArrowColumns(metadata.schema.to_arrow_schema(), options)
        leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        path_leaf = f"{layout.image_column}.path"
        selected_columns = (
            layout.value_columns + layout.timestamp_columns + ([path_leaf] if path_leaf in leaves else [])
        )
        prefixes = tuple(f"{name}." for name in selected_columns)
        shard.prefetch_ranges(
            source,
            _get_byte_ranges(metadata, [leaf in selected_columns or leaf.startswith(prefixes) for leaf in leaves]),
        )
        bytes_leaf = _find_bytes_leaf(metadata, leaves, layout)
        file = pq.ParquetFile(source, metadata=metadata, pre_buffer=False)
        row_index = 0
        for batch in file.iter_batches(BATCH_ROWS, columns=selected_columns, use_threads=False):
            images = (
                batch.column(layout.image_column).to_pylist() if layout.image_column in batch.schema.names else None
            )
            for index, values in enumerate(layout.decode_records(batch)):
                image = images[index] if images else None
                path = (image.get("path") if isinstance(image, dict) else image) or ""
                scan: Scan | None = (
                    ParquetScan(shard, bytes_leaf, row_index) if bytes_leaf else shard.resolve_scan(path)
                )
                yield DatasetRow(values, shard.name, scan, get_scan_stem(path), layout.decode_timestamps(batch, index))
                row_index += 1


def _find_bytes_leaf(metadata: pq.FileMetaData, leaves: list[str], layout: ArrowColumns) -> str | None:
    """The parquet column of the images' bytes, unless there is none or it is all null."""
    leaf = next((name for name in (f"{layout.image_column}.bytes", layout.image_column) if name in leaves), None)
    if (
        leaf is None
        or leaf in layout.value_columns
        or metadata.schema.column(leaves.index(leaf)).physical_type != "BYTE_ARRAY"
    ):
        return None
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        statistics = group.column(leaves.index(leaf)).statistics
        if group.num_rows and (statistics is None or statistics.null_count != group.num_rows):
            return leaf
    return None


def _get_byte_ranges(metadata: pq.FileMetaData, leaf_mask: list[bool]) -> list[tuple[int, int]]:
    """The (start, end) byte ranges of the columns that `leaf_mask` selects, with nearby ranges merged."""
    chunk_ranges = []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in (group.column(index) for index, is_selected in enumerate(leaf_mask) if is_selected):
            start = min(offset for offset in (chunk.dictionary_page_offset, chunk.data_page_offset, 2**62) if offset)
            chunk_ranges += [(start, start + chunk.total_compressed_size)] if group.num_rows else []
    merged_ranges: list[tuple[int, int]] = []
    for start, end in sorted(chunk_ranges):
        if merged_ranges and start - merged_ranges[-1][1] < 4096:
            start = merged_ranges.pop()[0]
        merged_ranges.append((start, end))
    return merged_ranges
