"""Prints the coverage, false positive rate and power of the statistics, for docs/statistics.md.

Each generator returns the pages' sources and sizes, a function that draws a system's expected edits on each page, and
that system's true CER.
"""

import argparse
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.region_cer.metric import RegionCer, RegionCerStatistics
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.results import stats
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.results.ranking import rank_results
from acopbench.results.result import Result, Score

type SimulatedDataset = tuple[NDArray[np.int64], stats.Floats, Callable[[], stats.Floats], float]

METRIC = RegionCer()
SOURCE_COUNTS = (2, 3, 5, 10, 20, 50)


def generate_skewed_rates(rng: np.random.Generator, source_count: int) -> SimulatedDataset:
    sources = np.repeat(np.arange(source_count), rng.geometric(0.3, source_count))
    sizes, difficulty = rng.gamma(3, 1500, len(sources)) + 20, rng.gamma(2, 0.5, source_count)

    def draw_edits() -> stats.Floats:
        source_rates = 0.08 * difficulty * rng.gamma(4, 0.25, source_count)
        return source_rates[sources] * rng.gamma(3, 1 / 3, len(sources)) * sizes

    return sources, sizes, draw_edits, 0.08


def generate_unequal_sources(rng: np.random.Generator, source_count: int) -> SimulatedDataset:
    sources = np.repeat(np.arange(source_count), rng.integers(1, 4, source_count))
    sizes = (800 * (1 + rng.pareto(1.5, source_count)))[sources]

    def draw_edits() -> stats.Floats:
        return rng.beta(2, 18, source_count)[sources] * rng.uniform(0.6, 1.4, len(sources)) * sizes

    return sources, sizes, draw_edits, 0.1


def generate_blank_pages(rng: np.random.Generator, source_count: int) -> SimulatedDataset:
    """15% of the pages are blank, and a system invents 200 characters on each."""
    sources = np.repeat(np.arange(source_count), 4)
    sizes = rng.uniform(500, 5500, len(sources))
    is_blank = (rng.random(len(sources)) < 0.2) & (np.arange(len(sources)) % 4 > 0)
    sizes[is_blank] = 0

    def draw_edits() -> stats.Floats:
        source_rates = 0.06 * rng.weibull(2, source_count) / 0.886227  # the mean of that distribution
        return source_rates[sources] * sizes + is_blank * rng.exponential(200, len(sources))

    return sources, sizes, draw_edits, 0.06 + 0.15 * 200 / (0.85 * 3000)


def generate_failing_sources(rng: np.random.Generator, source_count: int) -> SimulatedDataset:
    """A system has a CER near 50% on one source in ten, and near 4% on the others."""
    sources = np.repeat(np.arange(source_count), 3)
    sizes = rng.uniform(1000, 6000, len(sources))

    def draw_edits() -> stats.Floats:
        has_failed = rng.random(source_count) < 0.1
        source_rates = np.where(has_failed, rng.uniform(0.4, 0.6, source_count), rng.gamma(4, 0.01, source_count))
        return source_rates[sources] * sizes

    return sources, sizes, draw_edits, 0.086


def simulate_result(rng: np.random.Generator, dataset: SimulatedDataset, factor: float) -> Result:
    """The result of a system whose true CER is `factor` times that of `dataset`."""
    sources, sizes, draw_edits, _ = dataset
    rows = zip(sources, rng.poisson(factor * draw_edits()).tolist(), sizes.tolist(), strict=True)
    pages = [
        PageResult(
            f"p{index}",
            f"s{source}",
            {METRIC.name: RegionCerStatistics({UNFILTERED: edit_count}, {UNFILTERED: round(size)})},
        )
        for index, (source, edit_count, size) in enumerate(rows)
    ]
    table = PageTable(EvaluationMode.BENCHMARK, [METRIC], {UNFILTERED: VARIANTS[UNFILTERED]}, pages)
    return Result(table, {METRIC.name: {UNFILTERED: Score(table.compute_total(METRIC).value)}}, "", "")


def run_trial(rng: np.random.Generator, dataset: SimulatedDataset, include_ranks: bool) -> dict[str, bool]:
    true_cer = dataset[-1]
    system, equal_system, worse_system = (simulate_result(rng, dataset, factor) for factor in (1, 1, 2))
    interval, test = (
        stats.compute_interval(system.pages.get_ratios(METRIC)),
        worse_system.run_paired_test(system, METRIC),
    )
    outcomes = {
        "coverage": interval is not None and interval[0] <= true_cer <= interval[1],
        "difference_coverage": test.interval is not None and test.interval[0] <= true_cer <= test.interval[1],
        "false_positives": system.run_paired_test(equal_system, METRIC).is_significant,
        "power": test.is_significant,
    }
    if include_ranks:
        others = [simulate_result(rng, dataset, factor) for factor in (1, 1, 1, 1.1, 1.3)]
        ranks = rank_results([*others[2:], worse_system], METRIC, UNFILTERED)
        outcomes["rank_coverage"] = all(
            ranked.rank_range[0] <= ranked.result_index + 1 <= ranked.rank_range[1] for ranked in ranks
        )
        ranks = rank_results([system, equal_system, *others[:3]], METRIC, UNFILTERED)
        outcomes["rank_false_positives"] = any(ranked.rank_range != (1, 5) for ranked in ranks)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="per dataset and source count; half test ranks too")
    trial_count = parser.parse_args().trials
    for generate in generate_skewed_rates, generate_unequal_sources, generate_blank_pages, generate_failing_sources:
        for source_count in SOURCE_COUNTS:
            rng = np.random.default_rng(9000 + source_count)
            trials = [run_trial(rng, generate(rng, source_count), i < trial_count / 2) for i in range(trial_count)]
            rates = (f"{key} {np.mean([trial[key] for trial in trials if key in trial]):.1%}" for key in trials[0])
            print(generate.__name__.removeprefix("generate_"), source_count, *rates, sep="  ", flush=True)


if __name__ == "__main__":
    main()
