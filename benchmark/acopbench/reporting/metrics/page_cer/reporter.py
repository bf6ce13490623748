"""Page CER's `MetricReporter`."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from acopbench.metrics.page_cer.attribution import EditBreakdown
from acopbench.metrics.page_cer.metric import PageCer, PageCerExplanation, PageCerReference, PageCerStatistics
from acopbench.metrics.page_context import PageContext
from acopbench.model.json_types import JsonObject
from acopbench.model.result_files import FORMAT_VERSION
from acopbench.model.variants import UNFILTERED, Variant
from acopbench.reporting.metrics.character_tables import read_character_table
from acopbench.reporting.metrics.page_cer import json_report
from acopbench.reporting.metrics.page_cer.page_view import build_page_view
from acopbench.reporting.metrics.records import DataTable, MetricPageReport, PageDiagnostics, RegionEdits, ReportFields
from acopbench.reporting.metrics.reporter import DiagnosticTotals, MetricReporter
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.text.number_formatting import compute_error_rate, format_percent, format_truncated_list

_MAX_LISTED_PAGES = 5


class PageCerReporter(MetricReporter):
    metric: PageCer
    overlay_directory: ClassVar[str] = "page_overlays"
    absent_summary_fields: ClassVar[JsonObject] = {"page_cer_summary": None}

    def render_page(self, context: PageContext, reference: PageCerReference, page: PageResult) -> MetricPageReport:
        explanation, statistics = self.metric.explain_page(context, reference), page.statistics[self.metric.name]
        assert isinstance(statistics, PageCerStatistics) and statistics.details
        truth, edits, variants = reference.truth, explanation.edits, explanation.variants
        wer = compute_error_rate(statistics.details.word_edit_count, statistics.details.word_count)
        item = json_report.build_page_item(page.page_name, truth.boxes, edits.page_alignment, variants)
        view = build_page_view(truth.boxes, truth.has_coordinates, edits, variants, statistics.loops)
        overlays = context.options.overlays
        draws_overlays = truth.has_coordinates and (overlays == "all" or (self.is_primary and overlays != "none"))
        return MetricPageReport(
            list_items={(json_report.FILE_NAME, "pages"): [item | {"wer": wer, "loops": statistics.loops}]},
            files=self._render_overlays(context, explanation) if draws_overlays else {},
            view={self.metric.name: view},
            diagnostics=PageDiagnostics(explanation.count_characters()) if self.is_primary else None,
        )

    def summarize_run(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        return {"page_cer_summary": summarize_page_cer(pages)}

    def get_report_fields(self, pages: PageTable, diagnostics: DiagnosticTotals) -> dict[str, ReportFields]:
        footer = {"summary": summarize_page_cer(pages), **diagnostics.characters.get_report_fields()}
        return {json_report.FILE_NAME: ReportFields({"format_version": FORMAT_VERSION}, footer)}

    def get_view_data(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        return diagnostics.characters.get_view_data()

    def get_terminal_columns(self, summary: JsonObject, variant: str) -> dict[str, str]:
        counts = summary["page_cer_summary"]["variants"][variant]
        return {
            kind: format_percent(counts[kind] / counts["chars"] if counts["chars"] else None)
            for kind in EditBreakdown._fields
        }

    def get_terminal_paragraphs(self, summary: JsonObject) -> list[list[str]]:
        totals = summary["page_cer_summary"]
        lines = [f"WER    {format_percent(totals['wer'])}"] if self.is_primary else []
        if names := totals["looping_pages"]:
            page_count = f"{len(names):,} page{'s' * (len(names) > 1)}"
            lines.append(
                f"The prediction repeats itself on {page_count}: {format_truncated_list(names, _MAX_LISTED_PAGES)}"
            )
        return [lines]

    def read_regions(self, directory: Path, variant: Variant) -> Iterator[tuple[str, list[RegionEdits]]] | None:
        path = directory / json_report.FILE_NAME
        return json_report.read_boxes(path, variant) if path.exists() else None

    def read_table(self, name: str, directory: Path, variant_name: str, variant: Variant) -> DataTable | None:
        if name == "regions":
            return json_report.read_boxes_table(directory / json_report.FILE_NAME, variant)
        return read_character_table(directory / json_report.FILE_NAME, name, variant_name)

    def _render_overlays(self, context: PageContext, explanation: PageCerExplanation) -> dict[str, bytes]:
        from acopbench.reporting.metrics.box_overlay import OverlayRegion, render_overlays

        def get_regions(variant_name: str) -> tuple[list[OverlayRegion], int, int]:
            boxes, variant = explanation.reference.truth.boxes, explanation.variants[variant_name]
            regions = [OverlayRegion([boxes[index]], *ratio) for index, ratio in variant.boxes.items()]
            return regions, sum(variant.split), variant.length

        return render_overlays(context, self.metric.title, self.overlay_directory, get_regions)


def summarize_page_cer(pages: PageTable) -> JsonObject:
    """The `page_cer_summary` of `summary.json`. `pages` must come from a run, since a stored result has no details."""
    statistics = pages.get_statistics(PageCer.name, PageCerStatistics)
    details = [item.details for item in statistics if item.details]
    variants = {
        variant: json_report.summarize_edits(
            EditBreakdown(*map(sum, zip(*(item.splits[variant] for item in details), strict=True))),
            pages.compute_total(PageCer(), variant).denominator,
        )
        for variant in pages.variants
    }
    word_edit_count, word_count = (
        sum(item.word_edit_count for item in details),
        sum(item.word_count for item in details),
    )
    looping_pages = [name for name, item in zip(pages.page_names, statistics, strict=True) if item.loops]
    return {
        **variants[UNFILTERED],
        "wer": compute_error_rate(word_edit_count, word_count),
        "word_edits": word_edit_count,
        "words": word_count,
        "page_count": len(pages),
        "looping_page_count": len(looping_pages),
        "looping_pages": looping_pages,
        "variants": variants,
    }
