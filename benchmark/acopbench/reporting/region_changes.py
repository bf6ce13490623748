"""Adds the regions whose edits changed most to a comparison, from the two results' reports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from acopbench.metrics.metric import Ratio
from acopbench.model.problems import create_validation_error
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.metrics.records import RegionEdits
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.results.compare import Comparison, ScoreChange, compare_scores, select_largest_changes
from acopbench.results.region_groups import group_overlapping_regions
from acopbench.results.storage import convert_read_errors

_PageRegions = tuple[str, list[RegionEdits]]


def compare_with_regions(
    path_a: Path, path_b: Path, variant: str = UNFILTERED, metric_name: str | None = None
) -> Comparison:
    comparison = compare_scores(path_a, path_b, variant, metric_name)
    metric = comparison.primary_metric
    if not metric.aggregation.is_error_rate:
        return comparison
    if comparison.has_too_little_text:
        return replace(comparison, regions=[])
    sides = []
    for result in comparison.results:
        pages = result.directory and create_reporter(metric).read_regions(result.directory, result.variants[variant])
        if not (result.directory and pages):
            return comparison
        edit_counts = {page.page_name: page.numerator for page in result.pages.get_ratios(metric, variant)}
        sides.append(_verify_edit_counts(pages, edit_counts, result.directory))
    changes = (change for page in _join_pages(*sides) for change in _compare_regions(*page))
    return replace(comparison, regions=select_largest_changes(changes))


def _verify_edit_counts(
    pages: Iterable[_PageRegions], expected: dict[str, int], directory: Path
) -> Iterator[_PageRegions]:
    """Yields `pages`, and then raises `Refused` if their edit counts differ from `expected`, which is by page name."""
    actual = {}
    with convert_read_errors(directory):
        for page_name, regions in pages:
            actual[page_name] = sum(region.edits for region in regions)
            yield page_name, regions
    if actual != expected:
        message = "a report is not from the run that wrote summary.json: their edit counts differ. Score it again."
        raise create_validation_error("mixed-results", message, str(directory))


def _join_pages(
    pages_a: Iterable[_PageRegions], pages_b: Iterable[_PageRegions]
) -> Iterator[tuple[str, list[RegionEdits], list[RegionEdits]]]:
    """Joins on the page name. A page stays in memory only until the other iterable yields it."""
    pending: tuple[dict[str, list[RegionEdits]], ...] = ({}, {})
    for pair in zip_longest(pages_a, pages_b):
        for buffer, page in zip(pending, pair, strict=True):
            if page:
                page_name, buffer[page_name] = page
                if all(page_name in side for side in pending):
                    yield page_name, pending[0].pop(page_name), pending[1].pop(page_name)


def _compare_regions(
    page_name: str, regions_a: Sequence[RegionEdits], regions_b: Sequence[RegionEdits]
) -> Iterator[ScoreChange]:
    for group_a, group_b in group_overlapping_regions(regions_a, regions_b, lambda region: region.box_ids):
        if group_a and group_b:
            box_ids = dict.fromkeys(box_id for region in (*group_a, *group_b) for box_id in region.box_ids)
            yield ScoreChange(page_name, _sum_edits(group_a), _sum_edits(group_b), list(box_ids))


def _sum_edits(regions: Sequence[RegionEdits]) -> Ratio:
    return sum(region.edits for region in regions), sum(region.chars for region in regions)
