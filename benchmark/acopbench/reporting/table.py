"""Renders a ranking table as Markdown, CSV, LaTeX or JSON. Each format escapes the system names."""

import re
from collections.abc import Callable

from acopbench.model.json_types import JsonObject
from acopbench.model.problems import escape_control_characters
from acopbench.reporting import statistics_text
from acopbench.reporting.metrics.registry import create_reporter, format_score
from acopbench.results.ranking_table import RankingTable, RankingTableRow
from acopbench.results.result import Score
from acopbench.results.stats import ALPHA, SamplingMethod
from acopbench.system.files import encode_json
from acopbench.text.csv_export import format_csv
from acopbench.text.number_formatting import MISSING_VALUE, TOO_LITTLE_TEXT

_MARKDOWN_SPECIAL_CHARACTERS = re.compile(r"[\\`*_\[\]<>|~&$]")
_LATEX_ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "–": "--",
}


def format_system_name(entry: RankingTableRow) -> str:
    return escape_control_characters(" ".join(entry.name.split()))


def format_rank_range(entry: RankingTableRow) -> str:
    low, high = entry.rank.rank_range
    return "not tested" if not entry.rank.is_tested else str(low) if low == high else f"{low}–{high}"


def format_heading(table: RankingTable) -> str:
    if not table.metric.aggregation.is_error_rate:
        return table.metric.title
    return f"{table.metric.title} ({table.rows[0].result.variants[table.variant].title})"


def list_caveats(table: RankingTable) -> list[str]:
    """Returns the caveats about missing pages and sampling, which apply to every output format."""
    notes = [
        f"{format_system_name(entry)} has no prediction for {count:,} of the pages, which count as empty."
        for entry in table.rows
        if (count := entry.result.missing_page_count)
    ]
    if table.rows[0].score.has_too_little_text:
        return [*notes, statistics_text.TOO_LITTLE_TEXT_NOTICE]
    method, unit_count = get_sampling(table)
    if not any(entry.rank.is_tested for entry in table.rows):
        notes.append(f"No test could be run: that takes two systems, and two {method.unit}s with text.")
    elif unit_count < statistics_text.SMALL_SAMPLE_SIZE:
        notes.append(statistics_text.describe_small_ranking(method, unit_count))
    if unit_count > 1 and (assumption := statistics_text.describe_unit_assumption(method)):
        notes.append(assumption)
    return notes


def get_sampling(table: RankingTable) -> tuple[SamplingMethod, int]:
    return table.rows[0].result.get_sampling(table.metric, table.variant)


def _format_caption(table: RankingTable) -> str:
    page_count, unit_count_text = (
        len(table.rows[0].result.pages),
        statistics_text.format_unit_count(*get_sampling(table)),
    )
    direction = "lower" if table.metric.lower_is_better else "higher"
    sentences = [f"{format_heading(table)} on {page_count:,} page{'s' * (page_count > 1)}; {direction} is better."]
    if any(entry.score.interval for entry in table.rows):
        sentences.append(f"Intervals resample {unit_count_text}.")
    if any(entry.rank.is_tested for entry in table.rows):
        tests = f"paired tests on {unit_count_text}, under Holm’s correction at {ALPHA}"
        sentences.append(f"A rank range holds the ranks that remain possible after {tests}.")
    return " ".join(sentences + list_caveats(table))


def _format_signature(table: RankingTable) -> str:
    return escape_control_characters(table.rows[0].result.get_signature(table.metric))


def _build_cells(table: RankingTable) -> list[list[str]]:
    format_value = create_reporter(table.metric).format_value
    rows = [
        [
            "Rank",
            "System",
            table.metric.title,
            "95% interval",
            "Rank range",
            *(metric.title for metric in table.other_metrics),
        ]
    ]
    for entry in table.rows:
        interval = " to ".join(map(format_value, entry.score.interval)) if entry.score.interval else MISSING_VALUE
        other_scores = (
            format_score(score, metric) for metric, score in zip(table.other_metrics, entry.other_scores, strict=True)
        )
        rank = MISSING_VALUE if entry.score.value is None else str(entry.rank.rank)
        rows.append(
            [
                rank,
                format_system_name(entry),
                format_score(entry.score, table.metric),
                interval,
                format_rank_range(entry),
                *other_scores,
            ]
        )
    return rows


def _pad_cells(rows: list[list[str]]) -> list[list[str]]:
    """Pads each column to a common width. The name column is left-aligned, and the others are right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[(cell.ljust if i == 1 else cell.rjust)(widths[i]) for i, cell in enumerate(row)] for row in rows]


def render_markdown(table: RankingTable) -> str:
    def escape_markdown(text: str) -> str:
        return _MARKDOWN_SPECIAL_CHARACTERS.sub(r"\\\g<0>", text)

    header, *body = _pad_cells([list(map(escape_markdown, row)) for row in _build_cells(table)])
    separator = [":".ljust(len(cell), "-") if i == 1 else ":".rjust(len(cell), "-") for i, cell in enumerate(header)]
    lines = [f"| {' | '.join(row)} |" for row in (header, separator, *body)]
    return "\n".join(
        [
            *lines,
            "",
            escape_markdown(_format_caption(table)),
            "",
            f"Signature: {escape_markdown(_format_signature(table))}",
            "",
        ]
    )


def render_latex(table: RankingTable) -> str:
    def escape_latex(text: str) -> str:
        # TeX would join two hyphens into a dash, and two commas into a quotation mark.
        parts = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)", text)
        return "{}".join(part.translate(str.maketrans(_LATEX_ESCAPES)) for part in parts).replace("’", "'")

    header, *body = (
        f"    {' & '.join(row)} \\\\"
        for row in _pad_cells([list(map(escape_latex, cells)) for cells in _build_cells(table)])
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        f"% Signature: {' '.join(_format_signature(table).split())}",
        r"\begin{table}",
        *_define_glyph_fallbacks(escape_latex("".join(map(format_system_name, table.rows)))),
        r"  \centering",
        rf"  \caption{{{escape_latex(_format_caption(table))}}}",
        r"  \smallskip",
        rf"  \begin{{tabular}}{{rl{'r' * (3 + len(table.other_metrics))}}}",
        r"    \toprule",
        header,
        r"    \midrule",
        *body,
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _define_glyph_fallbacks(text: str) -> list[str]:
    """Makes each non-ASCII character of `text` fall back to its code point: pdfLaTeX fails on an undefined one."""
    lines = [
        rf"  \expandafter\providecommand\csname u8:\detokenize{{{char}}}\endcsname{{{{\tiny[{ord(char):04X}]}}}}"
        for char in sorted(set(text))
        if not char.isascii()
    ]
    comment = "  % pdfLaTeX prints a letter that it lacks as a number. XeLaTeX or LuaLaTeX can use a font that has it."
    return [comment, *lines] if lines else []


def _get_value_key(table: RankingTable) -> str:
    return "cer" if table.metric.aggregation.is_error_rate else table.metric.name


def _build_records(table: RankingTable, too_little_text_value: str | None = None) -> list[JsonObject]:
    """`too_little_text_value` replaces the value of a score that has too little text."""

    def get_value(score: Score) -> float | str | None:
        return too_little_text_value if score.has_too_little_text else score.value

    method, unit_count = get_sampling(table)
    return [
        {
            "rank": None if entry.score.value is None else entry.rank.rank,
            "name": entry.name,
            _get_value_key(table): get_value(entry.score),
            "interval": entry.score.interval,
            "rank_range": entry.rank.rank_range,
            "tested": entry.rank.is_tested,
            **{
                metric.name: get_value(score)
                for metric, score in zip(table.other_metrics, entry.other_scores, strict=True)
            },
            "missing_page_count": entry.result.missing_page_count,
            "metric": table.metric.name,
            "variant": table.variant,
            "signature": _format_signature(table),
            "unit": method.unit,
            "scored_units": unit_count,
            "too_little_text": entry.score.has_too_little_text,
        }
        for entry in table.rows
    ]


def render_csv(table: RankingTable) -> str:
    """`interval` and `rank_range` take two columns each, since a spreadsheet would parse a range as a date."""
    value_key = _get_value_key(table)
    pair_columns = {"interval": (f"{value_key}_low", f"{value_key}_high"), "rank_range": ("best_rank", "worst_rank")}
    records = []
    for record in _build_records(table, TOO_LITTLE_TEXT):
        flat_record: JsonObject = {}
        for key, value in record.items():
            flat_record.update(
                zip(pair_columns[key], value or (None, None), strict=True) if key in pair_columns else [(key, value)]
            )
        records.append(flat_record)
    return format_csv(records)


WRITERS: dict[str, Callable[[RankingTable], str]] = {
    "markdown": render_markdown,
    "csv": render_csv,
    "latex": render_latex,
    "json": lambda table: encode_json(_build_records(table)).decode(),
}
