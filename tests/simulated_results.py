"""Results built from per-page counts, with no scoring."""

from acopbench.metrics.region_cer.metric import RegionCerStatistics
from acopbench.metrics.registry import METRICS
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result, Score
from acopbench.results.stats import PageRatio, get_sampling_method

REGION_CER, PAGE_CER, VRTF = METRICS


def create_pages(edit_counts, character_counts, sources=None):
    """Returns one `PageRatio` per page. An item of `sources` is a source's index, or None."""
    sources = [None] * len(edit_counts) if sources is None else sources
    return [
        PageRatio(f"p{index}", None if source is None else f"s{source}", int(edit_count), int(character_count))
        for index, (edit_count, character_count, source) in enumerate(
            zip(edit_counts, character_counts, sources, strict=True)
        )
    ]


def create_scored_pages(scores, sources=None):
    """Returns the VRTF ratios of pages with `scores`, each from 0 to 1, or None."""
    ratios = [VRTF.statistics_type(score).get_ratio(UNFILTERED) for score in scores]
    return create_pages(*zip(*ratios, strict=True), sources)


def get_page_sampling_method(pages):
    return get_sampling_method([page.source for page in pages])


def create_result(pages):
    """Returns a result with the unfiltered region CER of `pages`, and no interval."""
    rows = [
        PageResult(name, source, {REGION_CER.name: RegionCerStatistics({UNFILTERED: edits}, {UNFILTERED: chars})})
        for name, source, edits, chars in pages
    ]
    table = PageTable(EvaluationMode.BENCHMARK, [REGION_CER], {UNFILTERED: VARIANTS[UNFILTERED]}, rows)
    return Result(table, {REGION_CER.name: {UNFILTERED: Score(table.compute_total(REGION_CER).value)}}, "", "0")
