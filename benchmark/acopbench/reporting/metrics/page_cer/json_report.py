"""Builds and reads the page records of page_cer_report.json."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import orjson

from acopbench.metrics.page_cer.attribution import EditBreakdown
from acopbench.metrics.page_cer.ordering import PageAlignment
from acopbench.metrics.page_cer.score import FilteredPageEdits
from acopbench.model.json_types import JsonObject
from acopbench.model.page import Box
from acopbench.model.variants import UNFILTERED, Variant, get_run_variants
from acopbench.reporting.metrics.records import DataTable, RegionEdits
from acopbench.text.number_formatting import compute_error_rate

FILE_NAME = "page_cer_report.json"


def summarize_edits(breakdown: EditBreakdown, char_count: int) -> JsonObject:
    """`page_cer` is None if `char_count` is 0, since a rate of 0 would look like a perfect score."""
    edits = sum(breakdown)
    return {
        "page_cer": compute_error_rate(edits, char_count) if char_count else None,
        "edits": edits,
        "chars": char_count,
        **breakdown._asdict(),
    }


def build_page_item(
    name: str, boxes: Sequence[Box], page_alignment: PageAlignment, variants: Mapping[str, FilteredPageEdits]
) -> JsonObject:
    """`boxes` are in the order of `page_alignment.texts`."""

    def serialize_variant(variant: FilteredPageEdits) -> JsonObject:
        return summarize_edits(variant.split, variant.length) | {
            "boxes": {boxes[box].id: ratio for box, ratio in variant.boxes.items()}
        }

    return {
        "page_name": name,
        "order": [boxes[box].id for box in page_alignment.order],
        "truth_text": page_alignment.alignment.truth,
        "predicted_text": page_alignment.alignment.prediction,
        **serialize_variant(variants[UNFILTERED]),
        "variants": {name: serialize_variant(variant) for name, variant in variants.items() if name != UNFILTERED},
    }


def read_boxes(path: Path, variant: Variant) -> Iterator[tuple[str, list[RegionEdits]]]:
    """Yields each page's name and regions: one per box, and one with no box IDs for the unattributed edits."""
    name = next(name for name, run_variant in get_run_variants(variant.filters).items() if run_variant == variant)
    for page in orjson.loads(path.read_bytes())["pages"]:
        record = page if name == UNFILTERED else page["variants"][name]
        regions = [RegionEdits([box], edits, chars) for box, (edits, chars) in record["boxes"].items()]
        unattributed_edits = record["edits"] - sum(region.edits for region in regions)
        yield page["page_name"], [*regions, RegionEdits([], unattributed_edits, 0)]


def read_boxes_table(path: Path, variant: Variant) -> DataTable:
    records = (
        {"page_name": name, "box_ids": ids, "edits": edits, "chars": chars, "cer": edits / chars if chars else None}
        for name, regions in read_boxes(path, variant)
        for ids, edits, chars in regions
    )
    return DataTable(("page_name", "box_ids", "edits", "chars", "cer"), records)
