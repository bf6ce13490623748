"""Delimited text (CSV, TSV) with a header, as written by programs and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from acopbench.formats.columns import (
    EXPECTED_HEADER,
    WordColumns,
    find_columns,
    find_missing_columns,
    may_have_thousands,
    normalize_column_name,
)
from acopbench.formats.parsed import ParseErrorCollector, check_delimiter_count, create_word_limit_error, format_value
from acopbench.model import limits
from acopbench.model.problems import create_validation_error

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 50
_MAX_HEADER_LENGTH = 20_000
_MAX_CELLS = 8_000_000
_MAX_FAST_PATH_QUOTES = 1_000_000
_MAX_LINES = limits.PAGE_CHARACTERS + 4 * limits.PAGE_WORDS


@dataclass(frozen=True, slots=True)
class DelimitedTable:
    data: bytes
    header_line: int
    delimiter: str
    names: list[str]
    keys: list[str]
    """`names`, case-folded and without punctuation."""
    columns: WordColumns
    quoted_header: bool

    def read_cells(
        self, errors: ParseErrorCollector, quoting: bool, max_records: int
    ) -> tuple[list[Any], list[int] | None]:
        """Returns the cells by column, and each record's line number (None on the fast path).

        Raises `Refused` if there are more than `max_records` records.
        """
        check_delimiter_count(self.data, self.delimiter.encode(), _MAX_CELLS, "cells")
        check_delimiter_count(self.data, b"\n" if b"\n" in self.data else b"\r", _MAX_LINES, "lines")
        if (cells := self._read_cells_with_numpy(quoting, min(max_records, limits.PAGE_WORDS))) is not None:
            return cells, None
        lines, records = self.read_records(errors, quoting, max_records)
        return list(zip(*records, strict=True)) or [()] * len(self.names), lines

    def read_records(
        self, errors: ParseErrorCollector, quoting: bool, max_records: int
    ) -> tuple[list[int], list[list[str]]]:
        """Returns the first line numbers and the valid records. Skips blank records and repeated headers."""
        numbered_records = list(islice(self._iter_records(errors, quoting), max_records + 1))
        if len(numbered_records) > max_records:
            raise create_word_limit_error()
        width, columns = len(self.names), self.columns
        min_width = max(*columns.box, columns.row or 0) + 1
        # Some programs end every record with a delimiter. If only some records have one, it is a comma in the text.
        is_padded = len({len(record) for _, record in numbered_records}) == 1
        lines, records = [], []
        for line, record in numbered_records:
            if len(record) < min_width or (len(record) > width and (not is_padded or any(record[width:]))):
                advice = "Complete or remove it." if len(record) < width else "Quote text that contains the delimiter."
                message = f"the record has {len(record)} cells between {self.delimiter!r}, and the header {width}."
                errors.add_error("bad-record", f"{message} {advice}", line)
            elif self._contains_embedded_records(record[columns.text : columns.text + 1]):
                errors.add_error(
                    "bad-quotes",
                    _format_quote_error("an unclosed quote on this line includes the following records in one cell"),
                    line,
                )
            else:
                lines.append(line)
                records.append((record + [""] * (width - len(record)))[:width])
        return lines, records

    def _iter_records(self, errors: ParseErrorCollector, quoting: bool) -> Iterator[tuple[int, list[str]]]:
        reader = self._create_reader(quoting)
        for _ in range(limits.PAGE_WORDS):
            line = self.header_line + reader.line_num + 1
            try:
                for record in reader:
                    if "".join(record).strip() and record != self.names:
                        yield line, record
                    line = self.header_line + reader.line_num + 1
                return
            except csv.Error:
                errors.add_error(
                    "bad-quotes",
                    _format_quote_error("a quote opens on this line and is not closed at the end of the cell"),
                    line,
                )
        raise create_word_limit_error()

    def _create_reader(self, quoting: bool) -> csv.Reader:  # type: ignore[name-defined]
        csv.field_size_limit(max(csv.field_size_limit(), limits.PREDICTION_FILE_BYTES))
        return csv.reader(
            islice(_open_text(self.data), self.header_line, None),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=quoting and all(name.startswith(" ") for name in self.names[1:]),
            strict=True,
        )

    def _read_cells_with_numpy(self, quoting: bool, max_records: int) -> list[Any] | None:
        """Parses with numpy, which is faster and gives the box as numbers. None if any record may be invalid."""
        lines = list(islice(_open_text(self.data), self.header_line, self.header_line + max_records + 1))
        if len(lines) > max_records or not any(map(str.strip, lines)) or (quoting and not self._has_valid_quotes()):
            return None
        box = self.columns.box
        types = [(str(index), np.float64 if index in box else object) for index in range(len(self.names))]
        try:
            records = np.loadtxt(lines, types, None, self.delimiter, quotechar='"' if quoting else None, ndmin=1)
        except ValueError:
            return None
        cells: list[Any] = [records[name] if kind is np.float64 else records[name].tolist() for name, kind in types]
        numbers = np.array([cells[index] for index in box])
        if not np.isfinite(numbers).all() or may_have_thousands(numbers):
            return None
        return None if self._contains_embedded_records(cells[self.columns.text]) else cells

    def _has_valid_quotes(self) -> bool:
        """Whether every quote opens a cell, closes one or is doubled in one. numpy accepts invalid quotes."""
        if self.data.count(b'"') > _MAX_FAST_PATH_QUOTES:
            return False
        parts = (b"\n" + self.data + b"\n").split(b'"')
        separators = b"\r\n" + self.delimiter.encode()
        return len(parts) % 2 == 1 and all(
            part[0] in separators and part[-1] in separators for part in parts[::2] if part
        )

    def _contains_embedded_records(self, texts: Sequence[str]) -> bool:
        text = " ".join(texts)
        if "\n" not in text and "\r" not in text:
            return False
        delimiter = re.escape(self.delimiter)
        cell = f"[^{delimiter}\r\n]{{0,200}}{delimiter}"
        leading_cells = min(self.columns.box) - (self.columns.text < min(self.columns.box))
        coordinates = rf"(?: ?-?\d{{1,9}}(?:[.,]\d{{1,20}})?{delimiter}){{3}} ?-?\d"
        record = rf"[\r\n](?:{cell}){{{leading_cells},{leading_cells + 1}}}{coordinates}"
        return re.search(record, text) is not None


def find_table(data: bytes) -> DelimitedTable | None:
    """Detects the header, below any title lines, and the delimiter in UTF-8 `data`. None if it is not a word table."""
    nearest: list[str] = []
    nearest_line, min_missing = 1, 4
    for number, line in enumerate(islice(_open_text(data), _MAX_HEADER_LINE), 1):
        for delimiter in _DELIMITERS:
            if len(line) > _MAX_HEADER_LENGTH or line.count(delimiter) < 2:
                continue
            names = next(csv.reader([line], delimiter=delimiter))
            keys = list(map(normalize_column_name, names))
            if columns := find_columns(keys):
                for index in (*columns.box, columns.text, columns.row):
                    if index is not None and keys.count(keys[index]) > 1:
                        message = f"two columns are called {format_value(names[index])}. Remove or rename one."
                        raise create_validation_error("bad-header", message, line=number)
                return DelimitedTable(data, number, delimiter, names, keys, columns, '"' in line)
            missing = len(find_missing_columns(keys)) - ("grouprow" in keys)
            if missing < min_missing:
                nearest, nearest_line, min_missing = names, number, missing
    if nearest:
        missing_names = ", ".join(find_missing_columns(list(map(normalize_column_name, nearest))))
        message = (
            f"the header {format_value(','.join(nearest))} lacks {missing_names}. The columns are {EXPECTED_HEADER}."
        )
        raise create_validation_error("bad-header", message, line=nearest_line)
    if re.match(rb'\s*(?:"?-?[\d.]+"?[,;\t] ?){4}', data[:1000]):
        raise create_validation_error(
            "bad-header", f"there is no header. Put {EXPECTED_HEADER} on the first line.", line=1
        )
    return None


def _format_quote_error(cause: str) -> str:
    return f'{cause}. Write the file with a CSV library, which saves the text "a as """a".'


def _open_text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
