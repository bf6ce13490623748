"""Tesseract's TSV, as it writes it or as pandas and spreadsheets save it again."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence

from acopbench.formats.columns import normalize_row_ids, read_rects
from acopbench.formats.content import Content, Format
from acopbench.formats.delimited import DelimitedTable
from acopbench.formats.parsed import (
    ParsedPage,
    ParseErrorCollector,
    check_page_count,
    create_word_limit_error,
    format_value,
    normalize_confidences,
    parse_size,
)
from acopbench.model import limits
from acopbench.model.prediction import Words

_LINE_KEYS = ("blocknum", "parnum", "linenum")
_LEVELS = _PAGE, _, _, _, _WORD = ("1", "2", "3", "4", "5")
_MAX_RECORDS = 3 * limits.PAGE_WORDS
"""Blocks, paragraphs and lines have records too."""
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def is_tesseract(table: DelimitedTable | None) -> bool:
    return table is not None and all(key in table.keys for key in _LINE_KEYS) and table.columns.row is None


def _read_pages(content: Content, errors: ParseErrorCollector) -> list[ParsedPage]:
    table = content.table
    assert table
    quoting = table.delimiter != "\t" or table.quoted_header  # Tesseract itself never quotes
    cells, lines = table.read_cells(errors, quoting, _MAX_RECORDS)
    record_count = len(cells[0])

    @functools.cache
    def get_locations() -> list[int]:
        return table.read_records(ParseErrorCollector(), quoting, _MAX_RECORDS)[0] if lines is None else lines

    def get_column(key: str, default: str = "") -> Sequence[str]:
        return normalize_row_ids(cells[table.keys.index(key)]) if key in table.keys else [default] * record_count

    words: defaultdict[str, list[int]] = defaultdict(list)
    page_records = {}
    for record, (level, page) in enumerate(zip(get_column("level", _WORD), get_column("pagenum", "1"), strict=True)):
        if level == _WORD:
            words[page].append(record)
        elif level == _PAGE:
            page_records[page] = record
        elif level not in _LEVELS:
            errors.add_error(
                "bad-record",
                f"{format_value(level)} is not a level. Write 5 for a word.",
                get_locations()[record],
                "level",
            )
    check_page_count(len({*words, *page_records}))
    if any(len(records) > limits.PAGE_WORDS for records in words.values()):
        raise create_word_limit_error()

    names = [table.names[index].strip() for index in table.columns.box]
    rects = read_rects(
        [cells[index] for index in table.columns.box], names, table.columns.has_size, get_locations, errors
    )
    texts = cells[table.columns.text] if quoting else _unquote_texts(cells[table.columns.text])
    rows = list(map(".".join, zip(*map(get_column, _LINE_KEYS), strict=True)))
    confidences = cells[table.keys.index("conf")] if "conf" in table.keys else [None] * record_count
    sizes = {page: None if rects[row, :2].any() else parse_size(*rects[row, 2:]) for page, row in page_records.items()}

    def build_page(page: str) -> ParsedPage:
        records = words[page]
        page_confidences = normalize_confidences([confidences[record] for record in records], 100)
        return ParsedPage(
            Words(
                rects[records],
                [rows[record] for record in records],
                [texts[record] for record in records],
                False,
                page_confidences,
            ),
            size=sizes.get(page),
            index=int(page) - 1 if page.isdecimal() and len(page) < 9 else None,
            locations=lambda: [get_locations()[record] for record in records],
            columns=names,
        )

    return [build_page(page) for page in sorted({*words, *sizes}, key=lambda page: (len(page), page))]


def _unquote_texts(texts: Sequence[str]) -> Sequence[str]:
    """Undoes a spreadsheet's quoting. Detected by doubled quotes, or quotes around only the texts with a comma."""
    quoted = [text for text in texts if '"' in text]
    if all(map(_QUOTED.fullmatch, quoted)) and (
        any('""' in text[1:-1] for text in quoted)
        or (len(quoted) > 1 and quoted == [text for text in texts if "," in text])
    ):
        return [text[1:-1].replace('""', '"') if '"' in text else text for text in texts]
    return texts


FORMAT = Format("tesseract-tsv", "Tesseract TSV", lambda content: is_tesseract(content.table), _read_pages)
