"""One row of the table of page results, and its JSON form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from acopbench.metrics.metric import AnyMetric, Statistics
from acopbench.model.json_types import JsonObject
from acopbench.model.page import MetadataValue
from acopbench.model.problems import create_validation_error

PAGE_TABLE_VERSION = 1
"""The version of the JSON form. A result of 0.1.0 or 0.2.0 states none, and has version 1."""


@dataclass(slots=True)
class PageResult:
    page_name: str
    source: str | None
    statistics: Mapping[str, Statistics]
    """By metric name."""
    is_missing: bool | None = None
    """Whether the page had no prediction. None if a stored result does not say."""
    metadata: Mapping[str, MetadataValue] = field(default_factory=dict)
    mean_confidence: float | None = None
    review_reasons: Sequence[str] | None = None
    """None unless the run is of a delivery."""
    other_fields: Mapping[str, object] = field(default_factory=dict, compare=False)
    """Stored fields that no metric of this release reads. They are written back unchanged."""


class _CommonFields(msgspec.Struct, omit_defaults=True):
    page_name: str
    source: str | None
    missing: bool | None = None
    metadata: dict[str, MetadataValue] = {}
    mean_confidence: float | None = None
    check: list[str] | None = None


def serialize_page(page: PageResult, include_details: bool = False) -> JsonObject:
    """Returns the page's item of `summary.json` or of a leaderboard entry.

    A checkpoint sets `include_details`, which adds `details`: those of each metric's statistics, by metric name.
    """
    reasons = None if page.review_reasons is None else list(page.review_reasons)
    common = _CommonFields(
        page.page_name, page.source, page.is_missing, dict(page.metadata), page.mean_confidence, reasons
    )
    record, details = msgspec.to_builtins(common), {}
    for metric_name, statistics in page.statistics.items():
        record |= serialize_statistics(statistics)
        details[metric_name] = record.pop("details", None)
    return {**record, **page.other_fields, **({"details": details} if include_details else {})}


def serialize_statistics(statistics: Statistics) -> JsonObject:
    """Plain dicts and lists. `msgspec.to_builtins` would keep tuples."""
    return msgspec.json.decode(msgspec.json.encode(statistics))


def parse_pages(records: Sequence[JsonObject], metrics: Sequence[AnyMetric]) -> list[PageResult]:
    """The inverse of `serialize_page`. Raises `msgspec.ValidationError`, which names the invalid field."""
    common_fields = msgspec.convert(records, list[_CommonFields])
    known_keys = {*_CommonFields.__struct_fields__}
    columns = {}
    for metric in metrics:
        known_keys.update(metric.statistics_type.__struct_fields__)
        inputs = [
            record | {"details": record["details"][metric.name]} if "details" in record else record
            for record in records
        ]
        columns[metric.name] = msgspec.convert(inputs, list[metric.statistics_type])  # type: ignore[name-defined]
    return [
        PageResult(
            page_name=common.page_name,
            source=common.source,
            statistics={name: column[index] for name, column in columns.items()},
            is_missing=common.missing,
            metadata=common.metadata,
            mean_confidence=common.mean_confidence,
            review_reasons=common.check,
            other_fields={key: value for key, value in record.items() if key not in known_keys and key != "details"},
        )
        for index, (record, common) in enumerate(zip(records, common_fields, strict=True))
    ]


def check_page_table_version(container: JsonObject) -> None:
    """Raises `Refused` if the `pages` of `container` are in a later version of the JSON form."""
    if (version := container.get("page_table_version", 1)) > PAGE_TABLE_VERSION:
        message = f"page_table_version is {version}, and this release reads up to {PAGE_TABLE_VERSION}."
        raise create_validation_error("newer-format", f"{message} Upgrade acopbench to read it.")
