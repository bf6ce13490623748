"""Renders all HTML that contains user-supplied text. The templates escape every value."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2

from acopbench.metrics.registry import METRICS, get_rankable_metrics
from acopbench.model import limits
from acopbench.model.problems import Problem, Refused
from acopbench.model.variants import VARIANTS
from acopbench.reporting import statistics_text
from acopbench.reporting.metrics.registry import create_reporter, format_interval, format_score, format_value
from acopbench.results import stats
from acopbench.system import cache as work_cache
from acopbench.text.form_advice import format_problems_for_form
from acopbench.text.number_formatting import format_percent
from acopboard.entry import get_utc_now, is_web_link
from acopboard.ranking import Standing, build_rankings, describe_excluded_entries, get_ranking_metric
from acopboard.settings import MAX_UPLOAD_BYTES
from acopboard.spreadsheet import format_csv_lines
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web.plot import build_axis

ASSETS = Path(__file__).parent / "assets"
_DATASET_PROBLEM_KINDS = (
    "bad-parquet",
    "box-convention",
    "columns",
    "empty-dataset",
    "mixed-page-status",
    "no-such-config",
    "no-such-revision",
    "no-such-split",
    "repeated-page",
)
_VISITOR_MESSAGES = {
    **{
        kind: f"the leaderboard cannot read its dataset ({kind}). Tell a maintainer." for kind in _DATASET_PROBLEM_KINDS
    },
    "hub-unreachable": "the leaderboard cannot reach the Hub. Try again later.",
    "workers-lost": "the server's worker processes keep failing, and may be out of memory. Tell a maintainer.",
    "hub-denied": "the Hub denied this to the leaderboard's own token. Ask a maintainer to give it the rights.",
    "hub-missing": "the leaderboard's own token cannot see this repository. Ask a maintainer to give it the rights.",
    "dataset-gated": "the leaderboard's own token may not read this dataset. Ask a maintainer to give it access.",
    "dataset-not-found": "the leaderboard cannot find this dataset. Tell a maintainer.",
    "no-dataset": "this server was started without the dataset's path, so it can only show the ranking.",
}
"""Messages for visitors, by problem kind. They replace advice that only the server's operator can follow."""


def render_template(template: str, **values: Any) -> str:
    return _get_template_environment().get_template(f"{template}.html").render(**values)


def render_shell(names: Sequence[str], daily_limit: int | None, contact: str) -> str:
    """A live board's header, selectors and tabs, with a pane for each dynamic part."""
    return render_template("shell", names=names, daily_limit=daily_limit, contact=contact, tables={})


def render_pane(name: str, keys: str = "", seconds: int = 0, **fixed: str) -> str:
    macros: Any = _get_template_environment().get_template("pane.html").module
    return str(macros.pane(name, keys, seconds, urlencode(fixed)))


def render_progress(entry_id: str) -> str:
    return render_pane("progress", seconds=1, id=entry_id)


def render_board(
    name: str, metric: str, ranked: list[list[Standing]], snapshot: StoreSnapshot, has_reports: bool
) -> str:
    ranking_metric, waiting = (
        get_ranking_metric(metric),
        sum(entry.board == name for entry in snapshot.get_pending_entries()),
    )
    absent = {
        "exclusion_note": describe_excluded_entries(snapshot.get_scored_entries(name), ranking_metric),
        "waiting": waiting,
        "damaged": snapshot.problems,
    }
    return render_template("board", name=name, metric=ranking_metric, ranked=ranked, has_reports=has_reports, **absent)


def render_note(tone: str, title: str, problems: Sequence[Problem] = ()) -> str:
    """A message box. `tone` is "good", "bad" or "plain"."""
    return render_template("note", tone=tone, title=title, detail=format_problems_for_visitors(problems))


def format_problems_for_visitors(problems: Sequence[Problem]) -> str:
    visitor_problems = (
        replace(problem, description=_VISITOR_MESSAGES.get(problem.kind, problem.description)) for problem in problems
    )
    return strip_server_paths(format_problems_for_form(visitor_problems))


def render_static_board(names: Sequence[str], snapshot: StoreSnapshot, contact: str = "") -> str:
    tables = {
        (name, metric, variant): render_board(
            name, metric, build_rankings(snapshot.get_scored_entries(name), variant, metric), snapshot, False
        )
        for name in names
        for metric in get_rankable_metrics()
        for variant in VARIANTS
    }
    return render_template("static_board", names=names, tables=tables, contact=contact, date=get_utc_now().date())


def render_static_metric(repo_id: str) -> str:
    return render_template("static_metric", repo_id=repo_id)


def get_problems(error: Refused | OSError) -> Sequence[Problem]:
    if isinstance(error, Refused):
        return error.problems
    return [Problem("server-fault", f"the server could not read or write a file ({error.strerror}). Try again later.")]


def strip_server_paths(text: str) -> str:
    """Reduces each path under one of the server's directories to its last component."""
    roots = {Path(tempfile.gettempdir()), work_cache.get_cache_directory(), Path.home(), Path.cwd(), ASSETS.parents[2]}
    root_pattern = "|".join(re.escape(str(root)) for root in roots if root.name)
    return re.sub(rf"(?<![\w/])(?:{root_pattern})(?:[/\\][^\s/\\]+)*[/\\]", "", text)


@cache
def _get_template_environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        percent=format_percent,
        format_interval=format_interval,
        format_score=format_score,
        format_value=format_value,
        rank_range=_format_rank_range,
        reports_url=lambda entry: f"reports/{quote(entry.id, safe='')}",
        contact_url=lambda contact: contact if is_web_link(contact) else f"mailto:{contact}",
    )
    templates.tests["web_link"] = is_web_link
    templates.globals.update(axis_for=build_axis, csv_lines=format_csv_lines, zip=zip, level=f"{stats.LEVEL:.0%}")
    templates.globals.update(
        all_metrics=METRICS,
        create_reporter=create_reporter,
        metrics=get_rankable_metrics,
        variants=VARIANTS,
        statistics_text=statistics_text,
    )
    templates.globals.update(upload_mb=MAX_UPLOAD_BYTES >> 20, unpacked_gb=limits.ARCHIVE_BYTES >> 30)
    return templates


def _format_rank_range(standing: Standing) -> str:
    return "–".join(map(str, sorted(set(standing.rank_range)))) if standing.is_tested else "not tested"
