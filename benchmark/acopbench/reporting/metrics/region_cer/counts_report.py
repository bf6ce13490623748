"""Each region's box IDs, edit count and character count, so that `compare` need not parse the kit's large reports."""

from collections.abc import Iterator
from pathlib import Path

import orjson

from acopbench.metrics.region_cer.score import ScoredRegions
from acopbench.model.json_types import JsonObject
from acopbench.model.variants import Variant
from acopbench.reporting.metrics.records import RegionEdits
from acopbench.reporting.metrics.region_cer.kit_reports import read_pages

FILE_NAME = "region_counts_report.json"


def build_page_item(page_name: str, scored: ScoredRegions) -> orjson.Fragment:
    """`regions` is keyed by each variant's comma-separated filters."""
    ids = [box.id for box in scored.assignment.truth.boxes]
    regions = {
        ",".join(variant.filters): [
            ([ids[box] for box in region.boxes], region.edits, len(region.truth)) for region in variant.regions
        ]
        for variant in scored.variants.values()
    }
    return orjson.Fragment(orjson.dumps({"page_name": page_name, "regions": regions}))


def read_regions(directory: Path, variant: Variant) -> Iterator[tuple[str, list[RegionEdits]]] | None:
    """Falls back to the kit's report, which is all that 0.1.0 wrote. None if `directory` has neither report."""
    if (directory / FILE_NAME).exists():
        pages = ((page, page["regions"][",".join(variant.filters)]) for page in read_pages(directory / FILE_NAME))
    elif (directory / variant.report).exists():
        pages = (
            (page, map(_extract_region_counts, page["ocr_regions"])) for page in read_pages(directory / variant.report)
        )
    else:
        return None
    return (
        (page["page_name"], [RegionEdits(list(map(str, ids)), int(edits), int(chars)) for ids, edits, chars in regions])
        for page, regions in pages
    )


def _extract_region_counts(region: JsonObject) -> tuple[list[str], int, int]:
    return region["box_ids"], region["text_metrics"]["char_edit_distance"], region["text_metrics"]["gt_char_count"]
