"""Region CER's `MetricReporter`."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from acopbench.metrics.filters import are_numeric_labels, get_excluded_labels
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.region_cer.counts import sum_counts
from acopbench.metrics.region_cer.metric import RegionCer, RegionCerReference
from acopbench.metrics.region_cer.score import ScoredRegions
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Problem
from acopbench.model.result_files import FORMAT_VERSION
from acopbench.model.variants import UNFILTERED, Variant
from acopbench.reporting.metrics.character_tables import read_character_table
from acopbench.reporting.metrics.records import (
    DataTable,
    LeaderboardColumn,
    MetricPageReport,
    PageDiagnostics,
    RegionEdits,
    ReportFields,
)
from acopbench.reporting.metrics.region_cer import counts_report, kit_reports
from acopbench.reporting.metrics.region_cer.diagnostics import summarize_diagnostics
from acopbench.reporting.metrics.region_cer.page_view import build_page_view
from acopbench.reporting.metrics.region_cer.summary import clear_empty_rates, get_page_counts, summarize_variant
from acopbench.reporting.metrics.reporter import DiagnosticTotals, MetricReporter
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.text.number_formatting import compute_rate, format_percent, format_shares

CHARACTERS_REPORT = "characters_report.json"
_ROW_STATUSES = {
    "in one box": "exactly_one_box",
    "merged": "multiple_boxes",
    "split": "split_line_rows",
    "stray": "no_box",
}


class RegionCerReporter(MetricReporter):
    metric: RegionCer
    overlay_directory: ClassVar[str] = "region_overlays"
    leaderboard_columns = (
        LeaderboardColumn("clean_box_cer", "Clean-box CER", "CER in the boxes whose rows were all found cleanly", 2),
        LeaderboardColumn("merged_rows", "Merged rows", "Rows that run across several boxes", 1),
        LeaderboardColumn("split_rows", "Split rows", "Rows that are a piece of one line", 1),
        LeaderboardColumn("stray_rows", "Stray rows", "Rows that lie in no box, wholly or in part", 1),
    )
    absent_summary_fields: ClassVar[JsonObject] = {"variants": {}, "diagnostics": None}

    def render_page(self, context: PageContext, reference: RegionCerReference, page: PageResult) -> MetricPageReport:
        explanation = self.metric.explain_page(context, reference)
        regions, diagnostics = explanation.regions, explanation.diagnostics
        list_items = kit_reports.build_report_items(context, regions)
        list_items[counts_report.FILE_NAME, "pages"] = [counts_report.build_page_item(page.page_name, regions)]
        draws_images = context.options.overlays != "none"
        counters = {
            name: getattr(diagnostics, name) for name in ("error_split", "label_edits", "label_chars", "totals")
        }
        return MetricPageReport(
            list_items=list_items,
            files=self._render_overlays(context, regions) if draws_images else {},
            view=build_page_view(regions.assignment, explanation.alignments, draws_images and bool(context.page.scan)),
            summary_fields={"error_split": diagnostics.error_split},
            diagnostics=PageDiagnostics(diagnostics.characters, counters),
        )

    def summarize_run(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        page_counts = zip(pages.page_names, get_page_counts(pages, UNFILTERED), strict=True)
        regrouped_pages = [name for name, counts in page_counts if counts.regrouped_pages]
        return {
            "regrouped_page_count": len(regrouped_pages),
            "regrouped_pages": regrouped_pages,
            "variants": {name: clear_empty_rates(summarize_variant(pages, name)) for name in pages.variants},
            "diagnostics": summarize_diagnostics(pages, self.metric, diagnostics),
        }

    def get_report_fields(self, pages: PageTable, diagnostics: DiagnosticTotals) -> dict[str, ReportFields]:
        header = {"format_version": FORMAT_VERSION}
        return {
            variant.report: ReportFields(
                {"summary": summarize_variant(pages, name)}, {"excluded_labels": get_excluded_labels(variant.filters)}
            )
            for name, variant in pages.variants.items()
        } | {
            counts_report.FILE_NAME: ReportFields(header, {}),
            CHARACTERS_REPORT: ReportFields(header, diagnostics.characters.get_report_fields()),
        }

    def get_view_data(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        totals = {variant: sum_counts(get_page_counts(pages, variant)) for variant in pages.variants}
        clean_shares = {variant: compute_rate(counts.clean_chars, counts.chars) for variant, counts in totals.items()}
        return {"clean_box_share": clean_shares, **diagnostics.characters.get_view_data()}

    def get_warnings(self, pages: PageTable, diagnostics: DiagnosticTotals) -> list[Problem]:
        if not are_numeric_labels(diagnostics.counters["label_chars"]):
            return []
        message = "the labels are numbers, so the image and header filters exclude nothing. Use the label names."
        return [Problem("numbered-labels", message, severity="warning")]

    def get_terminal_columns(self, summary: JsonObject, variant: str) -> dict[str, str]:
        report = summary["variants"][variant]
        clean_boxes = report["normal_single_box_region"]
        return {
            "mean": format_percent(report["ocr_region_mean_cer"]),
            "clean boxes": format_percent(clean_boxes["cer"] if clean_boxes["count"] else None),
            "regions": str(report["ocr_region_count"]),
        }

    def get_terminal_paragraphs(self, summary: JsonObject) -> list[list[str]]:
        report, diagnostics = summary["variants"][UNFILTERED], summary["diagnostics"]
        rows = format_shares({label: report[key] for label, key in _ROW_STATUSES.items()})
        if report["total_rows"]:
            rows += f" (of {report['total_rows']:,})"
        if stray_count := diagnostics["stray_characters"]:
            rows += f"; {stray_count:,} stray character{'s' * (stray_count > 1)}"
        edits, wer = format_shares(diagnostics["error_split"]), format_percent(diagnostics["wer"])
        return [[f"Edits  {edits}", f"Rows   {rows}", f"WER    {wer}"]]

    def read_regions(self, directory: Path, variant: Variant) -> Iterator[tuple[str, list[RegionEdits]]] | None:
        return counts_report.read_regions(directory, variant)

    def read_table(self, name: str, directory: Path, variant_name: str, variant: Variant) -> DataTable | None:
        if name == "regions":
            return kit_reports.read_regions_table(directory / variant.report)
        return read_character_table(directory / CHARACTERS_REPORT, name, variant_name)

    def _render_overlays(self, context: PageContext, scored: ScoredRegions) -> dict[str, bytes]:
        from acopbench.reporting.metrics.box_overlay import OverlayRegion, render_overlays

        def get_regions(variant_name: str) -> tuple[list[OverlayRegion], int, int]:
            boxes, variant = scored.assignment.truth.boxes, scored.variants[variant_name]
            regions = [
                OverlayRegion([boxes[index] for index in region.boxes], region.edits, len(region.truth))
                for region in variant.regions
            ]
            return regions, variant.counts.edits, variant.counts.chars

        return render_overlays(context, self.metric.title, self.overlay_directory, get_regions)
