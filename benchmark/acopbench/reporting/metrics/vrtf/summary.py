"""The pages and the `summary` of `vrtf_report.json`. A document's scores are the means of its pages'."""

from collections import Counter

import msgspec

from acopbench.metrics.odd_text.metric import OddText, OddTextStatistics
from acopbench.metrics.vrtf import rules
from acopbench.metrics.vrtf.metric import Vrtf
from acopbench.metrics.vrtf.statistics import VrtfStatistics, create_ablation
from acopbench.model.json_types import JsonObject
from acopbench.results.page_result import PageResult, serialize_statistics
from acopbench.results.page_table import PageTable, compute_mean

_MAX_WORST_PAGES = 10
_AVERAGED_FIELDS = ("precision", "recall", "unread_ink_rate")


def build_page_record(page: PageResult) -> JsonObject:
    """The odd text rate and the confidence are null where they were not measured."""
    scores = serialize_statistics(page.statistics[Vrtf.name])
    details = scores.pop("details")
    record = {"page_name": page.page_name, **scores, **details}
    record |= {"odd_text_rate": _get_odd_text_rate(page), "mean_confidence": page.mean_confidence}
    return record if page.review_reasons is None else record | {"source": page.source, "check": page.review_reasons}


def summarize_vrtf(pages: PageTable) -> JsonObject:
    """`pages` must come from a run, since a stored result has no details."""
    statistics = pages.get_statistics(Vrtf.name, VrtfStatistics)
    details = [item.details for item in statistics if item.details]
    mean_score, page_count = pages.compute_total(Vrtf()).value, len(pages) or 1
    gap = {"missed": Counter[str](), "spurious": Counter[str]()}
    for item in details:
        for part, causes in gap.items():
            causes.update(item.gap[part])
    mode_field = "truth_vrtf" if pages.mode.has_truth else "unread_line_rate"
    summary: JsonObject = {
        "vrtf": mean_score,
        **{name: compute_mean(getattr(item, name) for item in statistics) for name in _AVERAGED_FIELDS},
        "odd_text_rate": compute_mean(map(_get_odd_text_rate, pages)),
        "mean_confidence": compute_mean(page.mean_confidence for page in pages),
        mode_field: compute_mean(getattr(item, mode_field) for item in statistics),
        "page_count": page_count,
        "pages_below_70_rate": round(
            sum((item.vrtf or 0) < rules.LOW_SCORE_THRESHOLD for item in statistics) / page_count, 6
        ),
        "clipped_blocks": sum(item.clipped_blocks for item in details),
        "failed_blocks": sum(item.failed_blocks for item in details),
        "glyphless_characters": sum(item.glyphless_characters for item in details),
        "text_flagged_pages": list(get_text_flags(pages)),
        "gap": {part: dict(causes.most_common()) for part, causes in gap.items()},
    }
    if ablations := [item.ablation for item in details if item.ablation]:
        ablated_score = compute_mean(ablation.vrtf for ablation in ablations)
        summary["ablation"] = msgspec.to_builtins(
            create_ablation(ablations[0].steps, ablated_score or 0, mean_score or 0)
        )
    records: list[JsonObject] = [
        {"page_name": name, "vrtf": item.vrtf, "unread_ink_rate": item.unread_ink_rate}
        for name, item in zip(pages.page_names, statistics, strict=True)
    ]
    records.sort(key=lambda record: (-record["unread_ink_rate"], record["vrtf"]))
    return summary | {"worst_pages": records[:_MAX_WORST_PAGES]}


def get_text_flags(pages: PageTable) -> dict[str, list[str]]:
    """By page name, for the pages that have any."""
    statistics = zip(pages.page_names, pages.get_statistics(Vrtf.name, VrtfStatistics), strict=True)
    return {name: item.details.text_flags for name, item in statistics if item.details and item.details.text_flags}


def _get_odd_text_rate(page: PageResult) -> float | None:
    statistics = page.statistics.get(OddText.name)
    return statistics.odd_text_rate if isinstance(statistics, OddTextStatistics) else None
