"""Rank ranges, on simulated systems whose true order is known."""

import numpy as np
import pytest

from acopbench.model.variants import UNFILTERED
from acopbench.results import stats
from acopbench.results.ranking import apply_holm_correction, rank_results
from simulated_results import REGION_CER, create_pages, create_result


def create_result_from_counts(edits, chars):
    return create_result(create_pages(edits, chars))


def simulate_systems(rng, factors, page_count, spread=0.3):
    """The pages differ in length and in difficulty. A system's true CER is in proportion to its factor."""
    chars, difficulty = rng.lognormal(8, 0.7, page_count).astype(int), rng.lognormal(-3, 0.6, page_count)
    rates = [factor * difficulty * rng.lognormal(-(spread**2) / 2, spread, page_count) for factor in factors]
    return [create_result_from_counts(rng.poisson(rate * chars), chars) for rate in rates]


def get_rank_ranges(results):
    return [
        (item.result_index, item.rank_range, item.is_tested) for item in rank_results(results, REGION_CER, UNFILTERED)
    ]


def test_holm_stops_at_the_first_p_value_that_misses_its_threshold():
    assert apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.005])).tolist() == [False, True, False, True]
    assert apply_holm_correction(np.array([0.04, 0.01, 0.02])).all()


def test_equal_systems_share_a_range_between_distinct_systems():
    rank_ranges = get_rank_ranges(simulate_systems(np.random.default_rng(1), [2, 4, 1, 2], 60))
    assert sorted(rank_ranges) == [(0, (2, 3), True), (1, (4, 4), True), (2, (1, 1), True), (3, (2, 3), True)]


def test_many_systems_that_are_far_apart_each_get_one_rank():
    """Their thresholds are far under the minimum p-value that resampling gives."""
    rank_ranges = get_rank_ranges(simulate_systems(np.random.default_rng(2), 1.3 ** np.arange(-15, 5), 200, 0.1))
    assert [rank_range for _, rank_range, _ in rank_ranges] == [(position, position) for position in range(1, 21)]


@pytest.mark.parametrize("page_count", [4, 12, 60])
def test_two_systems_get_distinct_ranks_exactly_when_compare_is_significant(page_count):
    rng, verdicts = np.random.default_rng(page_count), set()
    for _ in range(60):
        a, b = simulate_systems(rng, [1, 1 + 2 / page_count**0.5], page_count, 0.6)
        verdicts.add(is_significant := a.run_paired_test(b, REGION_CER).is_significant)
        assert (get_rank_ranges([a, b])[0][1] == (1, 1)) == is_significant
    assert verdicts == {True, False}


def test_the_pairwise_test_equals_the_paired_test_without_resampling():
    a, b = simulate_systems(np.random.default_rng(3), [1, 1.2], 8)
    matrix = stats.compute_pairwise_p_values([a.pages.get_ratios(REGION_CER), b.pages.get_ratios(REGION_CER)[::-1]])
    assert matrix[0, 1] == pytest.approx(a.run_paired_test(b, REGION_CER).p_value, abs=1e-6)


def test_an_untested_rank_is_distinct_from_a_tie():
    tied_result = create_result_from_counts([5, 9], [100, 100])
    assert get_rank_ranges([tied_result, tied_result]) == [(0, (1, 2), True), (1, (1, 2), True)]
    assert get_rank_ranges([create_result_from_counts([50], [100]), create_result_from_counts([1], [100])]) == [
        (1, (1, 2), False),
        (0, (1, 2), False),
    ]
    assert get_rank_ranges([tied_result]) == [(0, (1, 1), False)]
    assert get_rank_ranges([create_result_from_counts([0, 0], [0, 0]), tied_result, tied_result])[-1] == (
        0,
        (1, 3),
        False,
    )
    assert get_rank_ranges([]) == []


@pytest.mark.slow
@pytest.mark.parametrize(("page_count", "spread"), [(6, 0.3), (30, 1.0), (200, 0.3)])
def test_ten_equal_systems_rarely_differ_significantly(page_count, spread):
    rng = np.random.default_rng(page_count)
    trials = (get_rank_ranges(simulate_systems(rng, [1] * 10, page_count, spread)) for _ in range(200))
    assert np.mean([any(rank_range != (1, 10) for _, rank_range, _ in rank_ranges) for rank_ranges in trials]) <= 0.07
