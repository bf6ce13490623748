"""Renders report.html for a run or a comparison, and the page view that the leaderboard embeds.

Python supplies JSON, and scripts render it. They insert user-supplied text only as text nodes.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import orjson

from acopbench.images.legend import CER_BUCKET_STYLES
from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.registry import get_all_metrics
from acopbench.model.json_types import JsonObject
from acopbench.model.variants import UNFILTERED, VARIANTS, Variant
from acopbench.reporting import statistics_text
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.results.result import Result
from acopbench.system.files import make_file_stem
from acopbench.text.alignment import MIN_LONG_GAP_LENGTH
from acopbench.text.normalization import get_fold_replacements
from acopbench.text.number_formatting import TOO_LITTLE_TEXT, compute_rate_or_none

_ASSETS_DIRECTORY = Path(__file__).parent


def render_run_report(result: Result, summary: JsonObject, view_data: JsonObject) -> bytes:
    """`view_data` holds the value of each reporter's `get_view_data`, by metric name."""
    data = {
        "summary": summary,
        "details": view_data,
        "metrics": [describe_metric(metric) | _serialize_scores(result, metric) for metric in result.metrics],
        "method": statistics_text.describe_intervals(result.pages.sampling_method, result.count_run_units()),
        "too_little_text": result.pages.variants_with_too_little_text,
    }
    return render_report_document("run.js", data, result)


def render_page_view_html(
    views: Sequence[tuple[str, JsonObject]],
    variant: str = UNFILTERED,
    region: str | None = None,
    metric: str | None = None,
) -> str:
    """Renders one page for one or two systems. Each of `views` is a system's title and its page view data.

    The view opens in `variant`, at the region that contains the box ID `region`. On each selection, it posts
    `{type: "acopbench:view", variant, region}` to its parent window, and it accepts the same message from the parent.
    The regions are those of `metric`, by default the first that every system has.
    """
    data = {
        "views": list(views),
        "variant": variant,
        "region": region,
        "metric": metric,
        "variants": _get_variant_titles(VARIANTS),
        "metrics": [describe_metric(item) for item in get_all_metrics()],
    }
    return _render_document(["common", "page"], "embedded.js", data)


def render_report_document(main_script: str, data: JsonObject, result: Result) -> bytes:
    """Renders a report on the pages and variants of `result`. It loads page data from `report_files/` on demand."""
    names = result.pages.page_names
    stems = [(name, stem) for name in names if (stem := make_file_stem(name)) != name]
    common_data: JsonObject = {
        "stems": stems,
        "variants": _get_variant_titles(result.variants),
        "folds": get_fold_replacements(),
    }
    common_data["too_little_text_messages"] = {
        "value": TOO_LITTLE_TEXT,
        "notice": statistics_text.TOO_LITTLE_TEXT_NOTICE,
    }
    return _render_document(["common", "page", "report"], main_script, {**common_data, **data}).encode()


def describe_metric(metric: AnyMetric) -> JsonObject:
    return {
        "name": metric.name,
        "title": metric.title,
        "hint": metric.description,
        "is_error_rate": metric.aggregation.is_error_rate,
        "lower_is_better": metric.lower_is_better,
        "is_percentage": create_reporter(metric).uses_percent,
    }


def _get_variant_titles(variants: Mapping[str, Variant]) -> dict[str, str]:
    return {name: variant.title for name, variant in variants.items()}


def _serialize_scores(result: Result, metric: AnyMetric) -> JsonObject:
    variants, method = result.scores[metric.name], result.pages.sampling_method
    return {
        "scores": {variant: result.get_score(metric, variant) for variant in variants},
        "units": {
            variant: statistics_text.format_unit_count(method, result.count_scored_units(metric, variant))
            for variant in variants
        },
        "pages": {
            variant: [compute_rate_or_none(*page.ratio) for page in result.pages.get_ratios(metric, variant)]
            for variant in variants
        },
    }


def _render_document(directories: Iterable[str], main_script: str, data: JsonObject) -> str:
    paths = [
        path for directory in (*directories, "metrics") for path in sorted((_ASSETS_DIRECTORY / directory).iterdir())
    ]
    paths.append(_ASSETS_DIRECTORY / main_script)
    styles, scripts = (
        "\n".join(_read_asset(path) for path in paths if path.suffix == suffix) for suffix in (".css", ".js")
    )
    # Escaping "<" prevents any string in `data` from closing the <script> element.
    json = (
        orjson.dumps({**data, "buckets": CER_BUCKET_STYLES, "long_gap": MIN_LONG_GAP_LENGTH})
        .decode()
        .replace("<", "\\u003c")
    )
    return _read_asset(_ASSETS_DIRECTORY / "document.html").format(styles=styles, data=json, scripts=scripts)


@cache
def _read_asset(path: Path) -> str:
    return path.read_text(encoding="utf-8")
