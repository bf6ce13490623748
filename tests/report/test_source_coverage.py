"""Coverage and false positive rates with 2 to 50 sources, on simulated systems whose true CER is known."""

import numpy as np
import pytest

from acopbench.model.variants import UNFILTERED
from acopbench.reporting.statistics_text import describe_intervals, describe_verdict
from acopbench.results import stats
from acopbench.results.ranking import rank_results
from simulated_results import REGION_CER, create_pages, create_result, get_page_sampling_method

SOURCE_COUNTS = [2, 3, 5, 10, 20, 50]
TRIAL_COUNT = 400
BASE_CER = 0.05


def draw_unit_mean_lognormal(rng, sigma, count):
    return rng.lognormal(-(sigma**2) / 2, sigma, count)


def simulate_systems(rng, source_count, factors):
    """Each system's pages. Its true CER is `BASE_CER` times its factor.

    Sources differ in page count, page length and difficulty, and each system has its own effect in each source.
    """
    sources = np.repeat(np.arange(source_count), rng.integers(1, 6, source_count))
    sizes = (rng.lognormal(8, 0.6, source_count)[sources] * rng.uniform(0.5, 1.5, len(sources))).round()
    difficulty = BASE_CER * draw_unit_mean_lognormal(rng, 0.5, source_count)
    systems = []
    for factor in factors:
        source_rates = factor * difficulty * draw_unit_mean_lognormal(rng, 0.4, source_count)
        page_rates = source_rates[sources] * draw_unit_mean_lognormal(rng, 0.3, len(sources))
        systems.append(create_pages(rng.poisson(page_rates * sizes), sizes, sources))
    return systems


@pytest.mark.parametrize("source_count", SOURCE_COUNTS)
def test_intervals_and_paired_tests_keep_their_level(source_count):
    rng, outcomes = np.random.default_rng(source_count), []
    for _ in range(TRIAL_COUNT):
        system, equal_system, worse_system = simulate_systems(rng, source_count, [1, 1, 2])
        low, high = stats.compute_interval(system)
        difference_low, difference_high = stats.run_paired_test(worse_system, system).interval
        is_false_positive = stats.run_paired_test(system, equal_system).is_significant
        outcomes.append([low <= BASE_CER <= high, difference_low <= BASE_CER <= difference_high, is_false_positive])
    coverage, difference_coverage, false_positive_rate = np.mean(outcomes, axis=0)
    assert min(coverage, difference_coverage) >= 0.92
    assert false_positive_rate <= 0.07


@pytest.mark.parametrize("source_count", SOURCE_COUNTS)
def test_rank_ranges_keep_their_level(source_count):
    rng, outcomes = np.random.default_rng(source_count), []
    for _ in range(TRIAL_COUNT // 2):
        results = list(map(create_result, simulate_systems(rng, source_count, [1, 1, 1, 1.1, 1.5])))
        equal_ranks, distinct_ranks = (
            rank_results(group, REGION_CER, UNFILTERED) for group in (results[:3], results[2:])
        )
        is_covered = all(item.rank_range[0] <= item.result_index + 1 <= item.rank_range[1] for item in distinct_ranks)
        outcomes.append([is_covered, any(item.rank_range != (1, 3) for item in equal_ranks)])
    coverage, false_positive_rate = np.mean(outcomes, axis=0)
    assert coverage >= 0.92
    assert false_positive_rate <= 0.07


def test_twenty_sources_detect_a_doubled_error_rate():
    rng = np.random.default_rng(0)
    tests = [stats.run_paired_test(*simulate_systems(rng, 20, [1, 2])) for _ in range(100)]
    assert np.mean([test.is_significant and test.difference < 0 for test in tests]) >= 0.8


def test_one_dominant_source_does_not_make_a_difference_significant():
    """The small sources agree with each other by chance, but hold too little text to predict the large one."""
    sizes, sources = [100_000, 1000, 1000, 1000, 1000], range(5)
    pages_a, pages_b = (
        create_pages(edits, sizes, sources) for edits in ([9000, 80, 70, 85, 75], [5000, 50, 50, 50, 50])
    )
    assert not stats.run_paired_test(pages_a, pages_b).is_significant


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (range(24), "Intervals resample 24 sources."),
        ([0, 1] * 12, "Intervals resample 2 sources. With so few, they are rough."),
        (
            [0] * 24,
            "Intervals resample 24 pages. All pages are from one source, so this says nothing about other sources.",
        ),
        ([None] * 24, "Intervals resample 24 pages. No page has a source, so pages count as independent."),
        ([0] * 4 + [None] * 20, "Intervals resample 21 sources. Each page with no source counts as a source."),
    ],
)
def test_the_description_names_the_unit(sources, expected):
    pages = create_pages(range(24), [100] * 24, sources)
    assert describe_intervals(get_page_sampling_method(pages), stats.count_scored_units(pages)) == expected


@pytest.mark.parametrize(("source_count", "is_inconclusive"), [(3, True), (30, False)])
def test_a_verdict_says_when_few_sources_make_it_inconclusive(source_count, is_inconclusive):
    sources = np.arange(60) % source_count
    pages_a, pages_b = (create_pages(edits, [1000] * 60, sources) for edits in ([50] * 60, 45 + 200 * (sources == 0)))
    verdict = describe_verdict(REGION_CER, stats.run_paired_test(pages_a, pages_b), get_page_sampling_method(pages_a))
    assert verdict.startswith("No significant difference.")
    assert (f"With only {source_count} sources, the test is inconclusive" in verdict) == is_inconclusive
