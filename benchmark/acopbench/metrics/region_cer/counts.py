"""Region CER's additive counts for a page."""

from collections import Counter
from collections.abc import Sequence
from math import fsum
from typing import Any

import msgspec
import numpy as np

from acopbench.metrics import shared_rules
from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.regions import ScoredRegion
from acopbench.model import geometry


class RegionCounts(msgspec.Struct, gc=False):
    """The counts of one variant. The first five count rows by status."""

    exactly_one_box: int = 0
    multiple_boxes: int = 0
    no_box: int = 0
    split_line: int = 0
    watermark: int = 0
    split_line_groups: int = 0
    coverage: float = 0
    words: int = 0
    empty_words_in_boxes: int = 0
    boxes: int = 0
    redundant_boxes: int = 0
    excluded_boxes: int = 0
    regrouped_pages: int = 0
    missing_pages: int = 0
    regions: int = 0
    merged_regions: int = 0
    edits: int = 0
    chars: int = 0
    cer_sum: float = 0
    clean_regions: int = 0
    clean_edits: int = 0
    clean_chars: int = 0
    clean_cer_sum: float = 0
    buckets: tuple[int, ...] = (0,) * len(shared_rules.BUCKETS)
    """The number of regions in each CER bucket. `sum_counts` requires this to be the last field."""

    @property
    def row_count(self) -> int:
        return self.exactly_one_box + self.multiple_boxes + self.no_box + self.split_line


def sum_counts(counts: Sequence[RegionCounts]) -> RegionCounts:
    *scalars, buckets = zip(*map(msgspec.structs.astuple, [RegionCounts(), *counts]), strict=True)
    sums: list[Any] = list(map(sum, scalars))
    total = RegionCounts(*sums)
    total.buckets = tuple(map(sum, zip(*buckets, strict=True)))
    return total


def count_rows(assignment: RowAssignment, is_missing: bool) -> RegionCounts:
    """Returns the counts that are the same in every variant."""
    rows, statuses = assignment.rows, assignment.statuses
    coverages = zip(assignment.links.coverage, statuses, strict=True)
    empty_rects = rows.empty_word_rects
    centers = np.tile((empty_rects[:, :2] + empty_rects[:, 2:]) / 2, 2)
    return RegionCounts(
        split_line_groups=len(assignment.split_lines),
        coverage=fsum(coverage for coverage, status in coverages if status != "watermark"),
        words=len(rows.word_texts) + len(empty_rects),
        empty_words_in_boxes=len(set(geometry.find_intersecting_pairs(centers, assignment.truth.rects)[0].tolist())),
        boxes=len(assignment.truth.boxes),
        redundant_boxes=assignment.truth.redundant_count,
        regrouped_pages=int(assignment.regrouped),
        missing_pages=int(is_missing),
        **Counter[str](statuses),  # type: ignore[arg-type]
    )


def count_regions(regions: Sequence[ScoredRegion], row_counts: RegionCounts, excluded_box_count: int) -> RegionCounts:
    """Returns a copy of `row_counts` with the counts of one variant's `regions`."""
    clean_regions = [region for region in regions if region.is_simple]
    buckets = Counter(shared_rules.get_cer_bucket(region.cer) for region in regions)
    return msgspec.structs.replace(
        row_counts,
        excluded_boxes=excluded_box_count,
        regions=len(regions),
        merged_regions=sum(len(region.boxes) > 1 for region in regions),
        edits=sum(region.edits for region in regions),
        chars=sum(len(region.truth) for region in regions),
        cer_sum=fsum(region.cer for region in regions),
        clean_regions=len(clean_regions),
        clean_edits=sum(region.edits for region in clean_regions),
        clean_chars=sum(len(region.truth) for region in clean_regions),
        clean_cer_sum=fsum(region.cer for region in clean_regions),
        buckets=tuple(buckets[bucket] for bucket in shared_rules.BUCKETS),
    )
