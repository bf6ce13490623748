"""VRTF's `MetricReporter`."""

from collections.abc import Iterable
from typing import ClassVar

from acopbench.metrics.page_context import PageContext
from acopbench.metrics.vrtf.metric import Vrtf, VrtfReference
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Problem
from acopbench.model.result_files import FORMAT_VERSION
from acopbench.reporting.metrics.records import MetricPageReport, ReportFields
from acopbench.reporting.metrics.reporter import DiagnosticTotals, MetricReporter
from acopbench.reporting.metrics.vrtf.summary import build_page_record, get_text_flags, summarize_vrtf
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.system.files import make_file_stem
from acopbench.text.number_formatting import format_columns, format_percent, format_shares, format_truncated_list

FILE_NAME = "vrtf_report.json"
_MAX_LISTED_PAGES = 10
_PAGE_COLUMNS = ("vrtf", "precision", "recall", "unread_ink_rate", "unread_line_rate", "truth_vrtf")


class VrtfReporter(MetricReporter):
    metric: Vrtf
    overlay_directory = "vrtf_overlays"
    absent_summary_fields: ClassVar[JsonObject] = {"vrtf_summary": None}
    winner_verdict = "covers more of the ink. That says nothing of its text"

    def render_page(self, context: PageContext, reference: VrtfReference, page: PageResult) -> MetricPageReport:
        record = build_page_record(page)
        report = MetricPageReport({(FILE_NAME, "pages"): [record]}, view={"vrtf": record})
        if context.options.overlays != "none":
            from acopbench.reporting.metrics.vrtf.overlay import INK_COLORS, INK_LABELS, draw_vrtf_overlay

            masks = self.metric.explain_page(context, reference)
            path = f"{self.overlay_directory}/{make_file_stem(page.page_name)}.png"
            report.files[path] = draw_vrtf_overlay(*masks.confusion, masks.unread, masks.frame)
            colors = {INK_LABELS[name]: color for name, color in INK_COLORS.items()}
            report.view["overlay"] = {"title": "VRTF overlay", "path": path, "colours": colors}
        return report

    def summarize_run(self, pages: PageTable, diagnostics: DiagnosticTotals) -> JsonObject:
        return {"vrtf_summary": summarize_vrtf(pages)}

    def get_report_fields(self, pages: PageTable, diagnostics: DiagnosticTotals) -> dict[str, ReportFields]:
        return {FILE_NAME: ReportFields({"format_version": FORMAT_VERSION}, {"summary": summarize_vrtf(pages)})}

    def get_warnings(self, pages: PageTable, diagnostics: DiagnosticTotals) -> list[Problem]:
        """Empty for a delivery, which lists the text flags among its reasons for review."""
        if pages.mode is EvaluationMode.DELIVERY or not (text_flags := get_text_flags(pages)):
            return []
        labels = [
            f"{name} ({', '.join(flag.partition(':')[0] for flag in flags)})" for name, flags in text_flags.items()
        ]
        message = (
            f"VRTF is unreliable on {len(labels)} of {len(pages)} pages, because of the predicted text: "
            f"{format_truncated_list(labels, _MAX_LISTED_PAGES)}. See each page's text_flags."
        )
        return [Problem("vrtf-text-flags", message, severity="warning")]

    def get_page_columns(self, page: PageResult, variants: Iterable[str]) -> dict[str, float | None]:
        statistics = page.statistics[self.metric.name]
        return {name: value for name in _PAGE_COLUMNS if (value := getattr(statistics, name)) is not None}

    def get_terminal_columns(self, summary: JsonObject, variant: str) -> dict[str, str]:
        totals = summary["vrtf_summary"]
        cells = {name: self.format_value(totals[name]) for name in ("precision", "recall")}
        cells["unread ink"] = format_percent(totals["unread_ink_rate"], 1)
        if "truth_vrtf" in totals:
            cells["the truth's own"] = self.format_value(totals["truth_vrtf"])
        return cells

    def get_terminal_paragraphs(self, summary: JsonObject) -> list[list[str]]:
        totals, paragraphs = summary["vrtf_summary"], []
        if self.is_primary:
            lines = [f"{part.capitalize()} ink: {format_shares(causes)}" for part, causes in totals["gap"].items()]
            lines += [
                "Ink missed inside a block is mostly the font's misfit. Lost text shows as unread ink, in no block.",
                f"Blocks clipped: {totals['clipped_blocks']}, failed: {totals['failed_blocks']}; {FILE_NAME} names "
                f"them. Characters with no glyph: {totals['glyphless_characters']}.",
            ]
            rows = [
                [page["page_name"], format_percent(page["unread_ink_rate"], 1), self.format_value(page["vrtf"])]
                for page in totals["worst_pages"]
            ]
            paragraphs += [lines, format_columns([["Worst pages", "unread ink", "VRTF"], *rows])]
        if ablation := totals.get("ablation"):
            score, inflation = self.format_value(ablation["vrtf"]), self.format_value(ablation["inflation"], "+")
            steps = ", ".join(ablation["steps"])
            paragraphs.append([f"Source-aware ablation ({steps}), not a score: {score}, an inflation of {inflation}"])
        return paragraphs
