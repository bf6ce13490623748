"""Region CER's counts as the `summary` of the upstream kit's reports."""

from collections.abc import Iterable

from acopbench.metrics import shared_rules
from acopbench.metrics.filters import NON_ARMENIAN, get_excluded_labels
from acopbench.metrics.region_cer.counts import RegionCounts, sum_counts
from acopbench.metrics.region_cer.metric import RegionCer, RegionCerStatistics
from acopbench.model.json_types import JsonObject
from acopbench.results.page_table import PageTable
from acopbench.text.number_formatting import compute_error_rate, compute_rate


def summarize_counts(counts: RegionCounts, filters: Iterable[str], page_count: int | None = None) -> JsonObject:
    """Returns a report's `summary`: for one page, or for the sum of `page_count` pages."""
    row_count = counts.row_count
    summary: JsonObject = {"total_rows": row_count, "ignored_watermark_rows": counts.watermark}
    for field, count in (
        ("exactly_one_box", counts.exactly_one_box),
        ("multiple_boxes", counts.multiple_boxes),
        ("no_box", counts.no_box),
        ("split_line", counts.split_line_groups),
        ("split_line_rows", counts.split_line),
    ):
        summary |= {field: count, f"{field}_rate": compute_rate(count, row_count)}
    summary |= {
        "mean_best_coverage": compute_rate(counts.coverage, row_count),
        "ocr_region_count": counts.regions,
        "multibox_region_count": counts.merged_regions,
        "ocr_region_mean_cer": compute_rate(counts.cer_sum, counts.regions),
        "ocr_region_cer": compute_error_rate(counts.edits, counts.chars),
        "ocr_region_cer_buckets": {
            bucket: {"count": count, "rate": compute_rate(count, counts.regions)}
            for bucket, count in zip(shared_rules.BUCKETS, counts.buckets, strict=True)
        },
        "normal_single_box_region": {
            "count": counts.clean_regions,
            "mean_cer": compute_rate(counts.clean_cer_sum, counts.clean_regions),
            "cer": compute_error_rate(counts.clean_edits, counts.clean_chars),
        },
        "total_detected_word_boxes": counts.words,
        "missing_text_boxes": counts.empty_words_in_boxes,
        "missing_text_box_rate": compute_rate(counts.empty_words_in_boxes, counts.words),
        "redundant_box_count": counts.redundant_boxes,
        "missing_page_count": counts.missing_pages,
        "regrouped_page_count": counts.regrouped_pages,
    }
    if filter_names := list(filters):
        summary["filter"] = {
            "filters": filter_names,
            "text_box_count": counts.boxes,
            "excluded_box_count": counts.excluded_boxes,
            "excluded_box_rate": compute_rate(counts.excluded_boxes, counts.boxes),
            "included_box_count": counts.boxes - counts.excluded_boxes,
        }
        if NON_ARMENIAN in filter_names:
            summary["filter"]["threshold"] = shared_rules.NON_ARMENIAN_SHARE
        if labels := get_excluded_labels(filter_names):
            summary["filter"]["labels"] = labels
    return summary if page_count is None else {"pair_count": page_count, **summary}


def clear_empty_rates(summary: JsonObject) -> JsonObject:
    """Sets each CER of `summary` to None if it has no regions. The kit's 0.0 would look like a perfect score."""
    if summary["ocr_region_count"]:
        return summary
    clean_boxes = summary["normal_single_box_region"] | {"mean_cer": None, "cer": None}
    return summary | {"ocr_region_mean_cer": None, "ocr_region_cer": None, "normal_single_box_region": clean_boxes}


def get_page_counts(pages: PageTable, variant: str) -> list[RegionCounts]:
    """One item per page. `pages` must come from a run, since a stored result has no such counts."""
    return [item.details[variant] for item in pages.get_statistics(RegionCer.name, RegionCerStatistics) if item.details]


def summarize_variant(pages: PageTable, variant: str) -> JsonObject:
    return summarize_counts(sum_counts(get_page_counts(pages, variant)), pages.variants[variant].filters, len(pages))
