"""Formats standings as CSV lines, which the web page joins in the order of its visible rows."""

from acopbench.text.csv_export import format_csv
from acopbench.text.number_formatting import TOO_LITTLE_TEXT
from acopboard.ranking import Standing, serialize_standing


def format_csv_lines(standing: Standing) -> tuple[str, str]:
    """Returns the header line and the line of `standing`, without line terminators."""
    fields: dict[str, object] = {}
    for key, value in serialize_standing(standing, TOO_LITTLE_TEXT).items():
        fields |= dict(zip(("best_rank", "worst_rank"), value, strict=True)) if key == "rank_range" else {key: value}
    header, _, line = format_csv([fields]).removesuffix("\r\n").partition("\r\n")
    return header, line
