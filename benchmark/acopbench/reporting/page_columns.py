"""The rows of `pages.csv`, and their means for each batch of a delivery."""

from collections.abc import Iterable, Mapping, Sequence

from acopbench.model.json_types import JsonObject
from acopbench.reporting.metrics.registry import create_reporters
from acopbench.reporting.metrics.reporter import MetricReporter
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable, compute_mean


def build_page_rows(pages: PageTable, unreadable_scans: Mapping[str, str | None]) -> list[JsonObject]:
    """`unreadable_scans` has the source of each page that was skipped, by page name."""
    reporters = create_reporters(pages.metrics)
    rows: list[JsonObject] = []
    for page in pages:
        rows.append({"page_name": page.page_name, "source": page.source, **_get_cells(page, reporters, pages.variants)})
        if page.review_reasons is not None:
            rows[-1]["check"] = "; ".join(page.review_reasons)
    empty_row = dict.fromkeys(rows[0]) | {"check": "unreadable scan: the page is not scored"}
    return rows + [empty_row | {"page_name": name, "source": source} for name, source in unreadable_scans.items()]


def summarize_delivery(pages: PageTable) -> JsonObject:
    """`batches` is empty unless some page has a source."""
    reporters, groups = create_reporters(pages.metrics), pages.split_into_groups("source")
    batches = []
    for source, batch in groups.items() if any(groups) else ():
        rows = [_get_cells(page, reporters, ()) for page in batch]
        counts = {"source": source, "page_count": len(batch), "flagged_page_count": _count_flagged_pages(batch)}
        batches.append(counts | {column: compute_mean(row[column] for row in rows) for column in rows[0]})
    return {"flagged_page_count": _count_flagged_pages(pages), "batches": batches}


def _get_cells(
    page: PageResult, reporters: Sequence[MetricReporter], variants: Iterable[str]
) -> dict[str, float | None]:
    cells = {name: value for reporter in reporters for name, value in reporter.get_page_columns(page, variants).items()}
    return cells | {"mean_confidence": page.mean_confidence}


def _count_flagged_pages(pages: PageTable) -> int:
    return sum(bool(page.review_reasons) for page in pages)
