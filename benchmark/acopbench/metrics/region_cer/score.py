"""One page's region CER, under any number of filters."""

from collections.abc import Mapping
from dataclasses import dataclass

from acopbench.metrics.filters import LetterCounts
from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.counts import RegionCounts, count_regions, count_rows
from acopbench.metrics.region_cer.regions import ScoredRegion, exclude_boxes, form_regions


@dataclass(frozen=True, slots=True)
class VariantRegions:
    """The page under one set of filters."""

    filters: tuple[str, ...]
    regions: list[ScoredRegion]
    excluded: dict[int, list[str]]
    """The matching filters, by index of excluded box."""
    counts: RegionCounts


@dataclass(frozen=True, slots=True)
class ScoredRegions:
    assignment: RowAssignment
    letters: list[LetterCounts]
    """Indexed by box."""
    variants: dict[str, VariantRegions]


def score_regions(
    assignment: RowAssignment,
    variants: Mapping[str, tuple[str, ...]],
    letters: list[LetterCounts],
    excluded_by_variant: Mapping[str, dict[int, list[str]]],
    is_missing: bool = False,
) -> ScoredRegions:
    """For each variant, recomputes only the regions from which its filters exclude a box."""
    regions = form_regions(assignment)
    row_counts = count_rows(assignment, is_missing)

    variant_regions = {}
    results_by_exclusion: dict[tuple[int, ...], tuple[list[ScoredRegion], RegionCounts]] = {}
    for name, filters in variants.items():
        excluded = excluded_by_variant[name]
        if tuple(excluded) not in results_by_exclusion:
            remaining_regions = exclude_boxes(assignment, regions, set(excluded))
            results_by_exclusion[tuple(excluded)] = (
                remaining_regions,
                count_regions(remaining_regions, row_counts, len(excluded)),
            )
        remaining_regions, counts = results_by_exclusion[tuple(excluded)]
        variant_regions[name] = VariantRegions(filters, remaining_regions, excluded, counts)
    return ScoredRegions(assignment, letters, variant_regions)
