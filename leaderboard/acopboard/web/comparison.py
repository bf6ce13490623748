"""Renders the comparison of two ranked systems: overall, per page, and side by side on one page."""

from collections.abc import Mapping, Sequence

from acopbench.metrics.metric import AnyMetric
from acopbench.model.problems import create_validation_error
from acopbench.reporting.html import render_page_view_html
from acopbench.reporting.metrics.registry import format_value
from acopbench.results.compare import ScoreChange, pair_pages
from acopbench.text.number_formatting import compute_error_rate, format_percent
from acopboard.entry import get_name_key
from acopboard.ranking import Standing
from acopboard.service import BoardService
from acopboard.web import pages


def _format_page_label(page: ScoreChange, metric: AnyMetric) -> str:
    """The label of `page` in the page selector."""
    values = [compute_error_rate(*ratio) if any(ratio) else None for ratio in (page.ratio_a, page.ratio_b)]
    if not metric.aggregation.is_error_rate:
        return f"{page.page_name}: {format_value(values[0], metric)} against {format_value(values[1], metric)}"
    difference, verdict = page.numerator_difference, "level"
    if difference:
        verdict = f"{'A' if difference < 0 else 'B'} makes {abs(difference):,} fewer edit{'s' * (abs(difference) > 1)}"
    return f"{page.page_name}: {verdict} ({format_percent(values[0], 1)} against {format_percent(values[1], 1)})"


def render_comparison(service: BoardService, view: Mapping[str, str]) -> str:
    standings = _get_standings(service, view)
    if len(standings) < 2 and not (view.get("a") or view.get("b")):
        return pages.render_note("plain", "Comparing needs two ranked systems, and this ranking has fewer.")
    a, b = _select_pair(standings, view)
    unknown_names = [view[side] for side, standing in (("a", a), ("b", b)) if view.get(side) and not standing]
    context = {"standings": standings, "a": a, "b": b, "unknown_names": unknown_names}
    if not (a and b):
        return pages.render_template("comparison", **context)
    changes = sorted(
        pair_pages(a.result, b.result, a.metric, a.variant), key=lambda page: -abs(page.numerator_difference)
    )
    page_labels = {page.page_name: _format_page_label(page, a.metric) for page in changes}
    page = view.get("page") or changes[0].page_name
    difference = a.result.run_paired_test(b.result, a.metric, a.variant)
    return pages.render_template("comparison", **context, difference=difference, page_labels=page_labels, page=page)


def render_side_by_side(service: BoardService, view: Mapping[str, str]) -> str:
    a, b = _select_pair(_get_standings(service, view), view)
    if not (a and b):
        raise create_validation_error("no-entry", "one of the systems is no longer in this ranking.")
    views = [
        (standing.entry.details.name, service.build_page_view(standing.entry, view.get("page", "")))
        for standing in (a, b)
    ]
    return pages.render_template("side_by_side", document=render_page_view_html(views, a.variant, metric=a.metric.name))


def _get_standings(service: BoardService, view: Mapping[str, str]) -> list[Standing]:
    return next(iter(service.get_rankings(view["board"], view["variant"], view["metric"])), [])


def _select_pair(standings: Sequence[Standing], view: Mapping[str, str]) -> tuple[Standing | None, Standing | None]:
    """Returns the standings named by `view["a"]` and `view["b"]`. An unset side gets the best unselected standing.

    The URL holds system names, not entry IDs, so it stays valid when an entry is replaced.
    """
    by_name = {get_name_key(standing.entry.details.name): standing for standing in standings}
    name_keys = [get_name_key(view.get(side, "")) for side in "ab"]
    unselected = (standing for name, standing in by_name.items() if name not in name_keys)
    a, b = (by_name.get(name) if name else next(unselected, None) for name in name_keys)
    return a, b
