"""Words with a box, a row and a text: as CSV, or as a list of dicts."""

import functools
import math
from collections.abc import Mapping
from typing import Any

from acopbench.formats.block_list import is_block_list
from acopbench.formats.columns import (
    find_columns,
    find_missing_columns,
    normalize_column_name,
    normalize_row_ids,
    read_rects,
)
from acopbench.formats.content import Content, Format
from acopbench.formats.engines.tesseract_tsv import is_tesseract
from acopbench.formats.parsed import (
    ParsedPage,
    ParseErrorCollector,
    create_word_limit_error,
    format_value,
    normalize_confidences,
)
from acopbench.model import limits
from acopbench.model.prediction import Words
from acopbench.model.problems import create_validation_error


def _is_csv(content: Content) -> bool:
    return content.table is not None and not is_tesseract(content.table)


def _is_word_list(content: Content) -> bool:
    keys = list(map(normalize_column_name, content.record_keys))
    is_words = "grouprow" in keys or "bbox" in keys or find_columns([*keys, "text"]) is not None
    return is_words and not is_block_list(content, "type", "page_idx", "category")


def _read_csv(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    table = content.table
    assert table
    cells, lines = table.read_cells(errors, quoting=True, max_records=limits.PAGE_WORDS)
    columns = table.columns

    @functools.cache
    def get_locations() -> list[int]:
        return table.read_records(ParseErrorCollector(), True, limits.PAGE_WORDS)[0] if lines is None else lines

    names = [table.names[index].strip() for index in columns.box]
    rects = read_rects([cells[index] for index in columns.box], names, columns.has_size, get_locations, errors)
    rows = [""] * len(rects) if columns.row is None else normalize_row_ids(cells[columns.row])
    confidences = None if columns.confidence is None else normalize_confidences(cells[columns.confidence], None)
    words = Words(rects, rows, cells[columns.text], confidences=confidences)
    return [ParsedPage(words, locations=get_locations, columns=names, has_user_rows=True)]


def _read_word_list(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    """The keys are those of the CSV header; `bbox` may replace the four corners."""
    records = content.json
    if len(records) > limits.PAGE_WORDS:
        raise create_word_limit_error()
    if "bbox" in records[0]:
        records = [_expand_bbox(record) for record in records]
    names = list(set().union(*records))
    names.sort(key=str)
    keys = list(map(normalize_column_name, names))
    columns = find_columns(keys)
    if columns is None:
        message = (
            f"the records lack {', '.join(find_missing_columns(keys))}; they have {format_value(names)}. "
            "A word has x1, y1, x2, y2, group_row and text, and a block has type, bbox and text."
        )
        raise create_validation_error("unknown-format", message)

    def get_column(index: int) -> list[Any]:
        name = names[index]
        return [record.get(name) for record in records]

    def get_locations() -> list[str]:
        return [f"word {number}" for number in range(1, len(records) + 1)]

    box_names = [names[index] for index in columns.box]
    rects = read_rects([get_column(index) for index in columns.box], box_names, columns.has_size, get_locations, errors)
    rows = (
        [""] * len(rects) if columns.row is None else normalize_row_ids(list(map(_to_row_id, get_column(columns.row))))
    )
    texts = get_column(columns.text)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            texts[index] = ""
            if text is not None:
                message = (
                    f"the text is {format_value(text)}, not a string. In pandas, read with dtype=str, na_filter=False."
                )
                errors.add_error("bad-text", message, f"word {index + 1}")
    confidences = None if columns.confidence is None else normalize_confidences(get_column(columns.confidence), None)
    words = Words(rects, rows, texts, confidences=confidences)
    return [ParsedPage(words, locations=get_locations, columns=box_names, has_user_rows=True)]


def _expand_bbox(record: Mapping[str, Any]) -> Mapping[str, Any]:
    box: Any = record.get("bbox")
    if isinstance(box, str) or not hasattr(box, "__len__") or len(box) != 4:
        return record
    return {**dict(zip(("x1", "y1", "x2", "y2"), box, strict=True)), **record}


def _to_row_id(value: Any) -> str:
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


CSV = Format("csv", "CSV with the header x1,y1,x2,y2,group_row,text", _is_csv, _read_csv)
WORDS = Format("words", "a JSON list of words", _is_word_list, _read_word_list)
