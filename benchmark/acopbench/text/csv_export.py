"""CSV export that escapes spreadsheet formulas."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

# Where a spreadsheet splits on semicolons, as in much of Europe, a cell also starts after each one.
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])')


def format_csv(records: Sequence[Mapping[str, object]]) -> str:
    """Uses the first record's keys as the header. Prefixes an apostrophe to text that would parse as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([list(records[0]), *(map(_escape_formula, record.values()) for record in records)])
    return text.getvalue()


def encode_csv(records: Sequence[Mapping[str, object]]) -> bytes:
    return format_csv(records).encode("utf-8-sig")  # without a BOM, Excel decodes Armenian incorrectly


def _escape_formula(value: object) -> object:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
