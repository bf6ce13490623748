"""Builds and reads the page records of the region CER reports, in the upstream kit's schema."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from acopbench.formats.json_parts import MalformedJsonError, iter_json_parts
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.regions import ScoredRegion
from acopbench.metrics.region_cer.score import ScoredRegions
from acopbench.model.json_types import JsonObject
from acopbench.reporting.metrics.records import DataTable
from acopbench.reporting.metrics.region_cer.summary import summarize_counts
from acopbench.system.files import decode_os_string
from acopbench.text.number_formatting import compute_rate

_MAX_REPEATED_CHARACTERS = 1_000_000


def build_report_items(context: PageContext, scored: ScoredRegions) -> dict[tuple[str, str], list[Any]]:
    """Returns the page's items by `(file_name, list_key)`. Each record is serialized once, as one line of JSON."""
    page_fields = {
        "page_name": context.page.name,
        "predictions_csv": context.file_name,
        "annotations_json": decode_os_string(context.page.origin),
    }
    assignment = scored.assignment
    common_lists = {
        "split_line_groups": [
            _encode_compact_json(group | page_fields) for group in _serialize_split_lines(assignment)
        ],
        "ignored_rows": [_encode_compact_json(row | page_fields) for row in _serialize_ignored_rows(assignment)],
    }
    regions = {id(region): region for variant in scored.variants.values() for region in variant.regions}
    records = {key: _encode_compact_json(_serialize_region(assignment, region)) for key, region in regions.items()}
    lists: dict[tuple[str, str], list[Any]] = {}
    for name, variant in scored.variants.items():
        variant_lists: dict[str, list[Any]] = dict(common_lists)
        if variant.filters:
            variant_lists["filtered_text_boxes"] = [
                _encode_compact_json(_serialize_excluded_box(scored, *item) | page_fields)
                for item in variant.excluded.items()
            ]
        summary = summarize_counts(variant.counts, variant.filters)
        region_records = [records[id(region)] for region in variant.regions]
        variant_lists = {
            "pages": [{**page_fields, "summary": summary, "ocr_regions": region_records, **variant_lists}],
            **variant_lists,
        }
        lists |= {(context.variants[name].report, list_key): items for list_key, items in variant_lists.items()}
    return lists


def read_pages(path: Path) -> Iterator[JsonObject]:
    """Streams the items of the report's `pages` list."""
    with path.open("rb") as report:
        try:
            for field in iter_json_parts(report):
                if field.key == "pages":
                    yield from (page.parse_value(report) for page in iter_json_parts(report, field))
        except MalformedJsonError as error:
            raise ValueError from error


def read_regions_table(path: Path) -> DataTable:
    column_names = {"gt_normalized_text": "truth", "pr_normalized_text": "prediction"}
    column_names |= {"char_edit_distance": "edits", "gt_char_count": "chars", "cer": "cer"}
    records = (
        {"page_name": page["page_name"], "label": region["box_types"][0], "clean": region["normal_single_box_region"]}
        | {name: region[name] for name in ("region_id", "box_ids")}
        | {column: region["text_metrics"][kit_field] for kit_field, column in column_names.items()}
        for page in read_pages(path)
        for region in page["ocr_regions"]
    )
    return DataTable(("page_name", "region_id", "box_ids", "label", "clean", *column_names.values()), records)


def _encode_compact_json(record: JsonObject) -> orjson.Fragment:
    return orjson.Fragment(orjson.dumps(record))


def _serialize_region(assignment: RowAssignment, region: ScoredRegion) -> JsonObject:
    boxes = [assignment.truth.boxes[index] for index in region.boxes]
    types = [box.labels[0] if box.labels else None for box in boxes]
    return {
        "region_id": boxes[0].id,
        "box_ids": [box.id for box in boxes],
        "box_types": types,
        "gt_boxes": [box.rect for box in boxes],
        "gt_box_details": [
            {"box_id": box.id, "box_type": box_type, "labels": box.labels, "box": box.rect}
            for box, box_type in zip(boxes, types, strict=True)
        ],
        "predicted_box": region.predicted_rect,
        "predicted_line_count": region.line_count,
        "normal_single_box_region": region.is_simple,
        "text_metrics": {
            "gt_normalized_text": region.truth,
            "pr_normalized_text": region.prediction,
            "gt_char_count": len(region.truth),
            "predicted_char_count": len(region.prediction),
            "char_edit_distance": region.edits,
            "cer": region.cer,
        },
    }


def _serialize_split_lines(assignment: RowAssignment) -> list[JsonObject]:
    rows, boxes = assignment.rows, assignment.truth.boxes
    return [
        {
            "group_id": f"{boxes[box].id}:{rows.ids[fragments[0]]}",
            "box_id": boxes[box].id,
            "box_text": text,
            "fragment_count": len(fragments),
            "row_ids": [rows.ids[row] for row in fragments],
            "row_texts": [rows.texts[row] for row in fragments],
        }
        for (box, fragments), text in zip(assignment.split_lines, _iter_box_texts(assignment), strict=True)
    ]


def _iter_box_texts(assignment: RowAssignment) -> Iterator[str]:
    """Yields the box's text for each split line.

    Repetitions beyond `_MAX_REPEATED_CHARACTERS` are empty, or the report size would be quadratic in the text length.
    """
    previous_box, repeated_count = None, 0
    for box, _ in assignment.split_lines:
        text = assignment.truth.boxes[box].text
        repeated_count += len(text) if box == previous_box else 0
        yield text if box != previous_box or repeated_count <= _MAX_REPEATED_CHARACTERS else ""
        previous_box = box


def _serialize_ignored_rows(assignment: RowAssignment) -> list[JsonObject]:
    rows = assignment.rows
    return [
        {
            "row_id": rows.ids[row],
            "row_text": rows.texts[row],
            "words": rows.word_texts[rows.starts[row] : rows.starts[row + 1]],
            "reason": "watermark",
        }
        for row, status in enumerate(assignment.statuses)
        if status == "watermark"
    ]


def _serialize_excluded_box(scored: ScoredRegions, index: int, filters: list[str]) -> JsonObject:
    truth, letters = scored.assignment.truth, scored.letters[index]
    return {
        "box_id": truth.boxes[index].id,
        "labels": truth.boxes[index].labels,
        "gt_normalized_text": truth.texts[index],
        "matched_filters": filters,
        "letter_count": letters.count,
        "non_armenian_letter_count": letters.foreign,
        "non_armenian_ratio": compute_rate(letters.foreign, letters.count),
    }
