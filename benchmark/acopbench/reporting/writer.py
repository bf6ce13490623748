"""Writes the files of a result as its pages arrive."""

from contextlib import ExitStack
from pathlib import Path

from acopbench.model.json_types import JsonObject
from acopbench.model.problems import Problem
from acopbench.model.result_files import PAGE_TABLE, SUMMARY, WEB_REPORT
from acopbench.reporting.html import render_run_report
from acopbench.reporting.metrics.records import ReportFields
from acopbench.reporting.metrics.registry import create_reporters
from acopbench.reporting.metrics.reporter import DiagnosticTotals
from acopbench.reporting.page_columns import build_page_rows
from acopbench.reporting.page_data import encode_page_script, get_script_path
from acopbench.reporting.page_output import PageOutput
from acopbench.reporting.spool import JsonReportSpool
from acopbench.reporting.summary import build_summary
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result
from acopbench.results.run_info import RunInfo
from acopbench.system.files import encode_json, encode_os_string
from acopbench.text.csv_export import encode_csv


class ReportWriter(ExitStack):
    """A context manager. Call `open_reports`, then `write_page` for each page, and then `finish_reports`."""

    def __init__(self, empty_table: PageTable) -> None:
        super().__init__()
        self._reporters = {
            reporter: DiagnosticTotals(empty_table.variants) for reporter in create_reporters(empty_table.metrics)
        }
        self._initial_fields = self._get_report_fields(empty_table)
        self._page_fields: dict[str, JsonObject] = {}
        self._subdirectories: set[str] = set()

    @property
    def file_names(self) -> list[str]:
        """The files that it writes at the top of the directory."""
        return [SUMMARY, PAGE_TABLE, WEB_REPORT, *self._initial_fields]

    def open_reports(self, directory: Path) -> None:
        self._directory = directory
        self._spools = {
            name: JsonReportSpool(directory / name, fields.header, self)
            for name, fields in self._initial_fields.items()
        }

    def write_page(self, page_name: str, output: PageOutput) -> None:
        self._page_fields[page_name] = output.summary_fields
        for reporter, totals in self._reporters.items():
            if diagnostics := output.diagnostics.get(reporter.metric.name):
                totals.add_page(diagnostics)
        for key, items in output.lists.items():
            file_name, list_key = key.split("/")
            self._spools[file_name].append_items(list_key, items)
        for name, data in (output.files | {get_script_path(page_name): encode_page_script(output.view)}).items():
            path = encode_os_string(name)
            if (parent := path.rpartition("/")[0]) not in self._subdirectories:
                (self._directory / parent).mkdir(parents=True, exist_ok=True)
                self._subdirectories.add(parent)
            (self._directory / path).write_bytes(data)

    def finish_reports(self, result: Result, info: RunInfo) -> JsonObject:
        """Returns the content of `summary.json`."""
        pages, reporters = result.pages, self._reporters.items()
        for name, fields in self._get_report_fields(pages).items():
            self._spools[name].finalize_report(*fields)
        metric_fields = {reporter.metric.name: reporter.summarize_run(pages, totals) for reporter, totals in reporters}
        view_data = {reporter.metric.name: reporter.get_view_data(pages, totals) for reporter, totals in reporters}
        summary = build_summary(result, info, metric_fields, self._page_fields)
        (self._directory / SUMMARY).write_bytes(encode_json(summary))
        (self._directory / PAGE_TABLE).write_bytes(encode_csv(build_page_rows(pages, info.unreadable_scans)))
        (self._directory / WEB_REPORT).write_bytes(render_run_report(result, summary, view_data))
        return summary

    def get_warnings(self, pages: PageTable) -> list[Problem]:
        return [
            warning for reporter, totals in self._reporters.items() for warning in reporter.get_warnings(pages, totals)
        ]

    def _get_report_fields(self, pages: PageTable) -> dict[str, ReportFields]:
        return {
            name: fields
            for reporter, totals in self._reporters.items()
            for name, fields in reporter.get_report_fields(pages, totals).items()
        }
