"""Rounding and formatting of rates, lists and plain-text tables."""

from collections.abc import Mapping, Sequence

MISSING_VALUE = "–"
"""Placeholder for an undefined value, such as a rate with a zero denominator."""
TOO_LITTLE_TEXT = "too little text"
"""Placeholder for the score of a variant that excludes almost all of the truth."""


def compute_rate(count: float, total: float) -> float:
    return round(count / total, 6) if total else 0.0


def compute_rate_or_none(count: float, total: float) -> float | None:
    return compute_rate(count, total) if total else None


def compute_error_rate(edits: int, length: int) -> float:
    return compute_rate(edits, length) if length else float(edits > 0)


def format_percent(rate: float | None, digits: int = 2, sign: str = "") -> str:
    return MISSING_VALUE if rate is None else f"{rate:{sign}.{digits}%}"


def format_shares(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    return ", ".join(f"{name} {count / total:.1%}" for name, count in counts.items()) if total else "none"


def format_truncated_list(names: Sequence[str], max_count: int) -> str:
    return ", ".join(names[:max_count]) + (", …" if len(names) > max_count else "")


def format_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Formats `rows` as lines, with the first column left-aligned and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]).rstrip() for row in rows
    ]
