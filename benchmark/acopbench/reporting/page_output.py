"""What one page adds to an output directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from acopbench.metrics.page_context import PageContext
from acopbench.model.json_types import JsonObject
from acopbench.reporting.metrics.records import PageDiagnostics
from acopbench.reporting.metrics.reporter import MetricReporter
from acopbench.reporting.page_data import build_page_data
from acopbench.reporting.spool import serialize_list_items
from acopbench.results.page_result import PageResult


@dataclass(slots=True)
class PageOutput:
    """The worker that scored the page serializes its reports, so that the main process only writes bytes."""

    view: bytes = b""
    """The JSON that report.html's page view draws."""
    lists: dict[str, bytes] = field(default_factory=dict)
    """Items for the JSON reports, by `file name/list key`."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By path in the output directory."""
    summary_fields: JsonObject = field(default_factory=dict)
    diagnostics: dict[str, PageDiagnostics] = field(default_factory=dict)
    """By metric name."""


def render_page_output(
    context: PageContext, page: PageResult, reporters: Sequence[MetricReporter], references: Mapping[str, object]
) -> PageOutput:
    """`references` are those that `page` was scored against, by metric name."""
    view, scan_files = build_page_data(context, page)
    output = PageOutput(files=scan_files)
    for reporter in reporters:
        report = reporter.render_page(context, references[reporter.metric.name], page)
        view |= report.view
        output.lists |= {"/".join(key): serialize_list_items(items) for key, items in report.list_items.items()}
        output.files |= report.files
        output.summary_fields |= report.summary_fields
        if report.diagnostics:
            output.diagnostics[reporter.metric.name] = report.diagnostics
    output.view = orjson.dumps(view)
    return output
