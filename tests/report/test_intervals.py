import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acopbench.results import stats
from simulated_results import create_pages, create_scored_pages, get_page_sampling_method

TRIAL_COUNT = 800
RATE_DISTRIBUTIONS = {
    # A function that draws units' error rates, and their true mean.
    "even": (lambda rng, n: rng.normal(0.2, 0.03, n), 0.2),
    "skewed": (lambda rng, n: rng.lognormal(-3, 0.8, n), np.exp(-3 + 0.8**2 / 2)),
    "some-fail": (lambda rng, n: np.where(rng.random(n) < 0.2, rng.uniform(0.3, 1, n), rng.beta(2, 38, n)), 0.17),
}


def draw_pages(rng, shape, source_count, pages_per_source, chars):
    """Pages of one source share a rate."""
    rates = np.repeat(RATE_DISTRIBUTIONS[shape][0](rng, source_count), pages_per_source)
    return create_pages(rng.poisson(rates * chars), chars, np.arange(len(chars)) // pages_per_source)


@pytest.mark.parametrize("shape", RATE_DISTRIBUTIONS)
@pytest.mark.parametrize(("source_count", "pages_per_source"), [(20, 1), (25, 4), (120, 1)])
@pytest.mark.slow
def test_intervals_cover_the_truth_and_equal_systems_are_rarely_called_different(shape, source_count, pages_per_source):
    rng = np.random.RandomState(source_count)
    covered_count = significant_count = 0
    for _ in range(TRIAL_COUNT):
        chars = rng.lognormal(8, 0.5, source_count * pages_per_source).round()
        a, b = (draw_pages(rng, shape, source_count, pages_per_source, chars) for _ in range(2))
        low, high = stats.compute_interval(a)
        covered_count += low <= RATE_DISTRIBUTIONS[shape][1] <= high
        significant_count += stats.run_paired_test(a, b).p_value < 0.05
    # Where a few units have very high error rates and the rest very low ones, the bootstrap is conservative.
    assert 0.92 <= covered_count / TRIAL_COUNT <= (0.99 if shape == "some-fail" else 0.98)
    assert significant_count / TRIAL_COUNT <= 0.07


def test_vrtf_intervals_cover_the_truth():
    rng = np.random.RandomState(0)
    runs = (create_scored_pages(rng.beta(9, 1, 24).tolist()) for _ in range(TRIAL_COUNT))
    covered_count = sum(low <= 0.9 <= high <= 1 for low, high in (stats.compute_interval(run) for run in runs))
    assert 0.92 <= covered_count / TRIAL_COUNT <= 0.98


def test_pairing_finds_a_small_steady_gain_that_the_two_intervals_hide():
    rng = np.random.RandomState(0)
    edits = rng.randint(100, 900, 40)
    a, b = create_pages(edits, [3000] * 40), create_pages(edits - rng.randint(0, 12, 40), [3000] * 40)
    test = stats.run_paired_test(a, b)
    assert stats.compute_interval(a)[0] < stats.compute_interval(b)[1]
    assert test.p_value < 0.01
    assert 0 < test.interval[0] < test.difference < test.interval[1]


PAGE_COUNTS = st.lists(
    st.tuples(st.integers(0, 300), st.integers(0, 300), st.integers(1, 900)), min_size=2, max_size=40
)


@given(PAGE_COUNTS)
def test_a_system_does_not_differ_from_itself(rows):
    edits, _, chars = zip(*rows, strict=True)
    for run in create_pages(edits, chars), create_scored_pages([count / 300 for count in edits]):
        assert stats.run_paired_test(run, run) == stats.Difference(0, [0, 0], 1)


@given(PAGE_COUNTS)
def test_the_interval_and_the_p_value_agree_and_swapping_mirrors_them(rows):
    edits_a, edits_b, chars = zip(*rows, strict=True)
    a, b = create_pages(edits_a, chars), create_pages(edits_b, chars)
    test, mirrored = stats.run_paired_test(a, b), stats.run_paired_test(b, a)
    low, high = test.interval
    assert test.difference == pytest.approx((sum(edits_a) - sum(edits_b)) / sum(chars), abs=1e-6)
    assert low <= test.difference <= high
    assert (test.p_value < 0.05) == (low > 0 or high < 0)
    assert [*mirrored.interval, mirrored.p_value] == pytest.approx([-high, -low, test.p_value], abs=2e-6)


def test_each_side_has_its_own_character_count():
    assert (
        stats.run_paired_test(create_pages([10, 30], [100, 100]), create_pages([10, 30], [150, 250])).difference == 0.1
    )


def test_one_changed_page_is_not_a_significant_difference():
    test = stats.run_paired_test(create_pages([900] + [5] * 199, [1000] * 200), create_pages([5] * 200, [1000] * 200))
    assert test.p_value > 0.3
    assert -0.01 < test.interval[0] < 0 < test.interval[1] < 0.03


@pytest.mark.parametrize("count", [30, 5000])
def test_the_order_of_pages_does_not_matter(count):
    rng = np.random.RandomState(0)
    cer_runs = [create_pages(rng.randint(0, 99, count), [500] * count) for _ in range(2)]
    vrtf_runs = [create_scored_pages(rng.rand(count).tolist()) for _ in range(2)]
    for a, b in cer_runs, vrtf_runs:
        shuffled_a, shuffled_b = (random.Random(seed).sample(run, count) for seed, run in enumerate((a, b)))
        assert stats.compute_interval(shuffled_a) == stats.compute_interval(a)
        assert stats.run_paired_test(shuffled_a, shuffled_b) == stats.run_paired_test(a, b)


def test_pooling_a_long_run_keeps_the_width_of_the_interval():
    edits = np.random.RandomState(0).randint(0, 200, 30_000)
    low, high = stats.compute_interval(create_pages(edits, [1000] * len(edits)))
    assert (high - low) / 2 == pytest.approx(1.96 * edits.std() / 1000 / len(edits) ** 0.5, rel=0.1)


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([i % 20 for i in range(60)], ("source", 20)),
        ([i % 19 for i in range(60)], ("source", 19)),
        ([i % 2 for i in range(60)], ("source", 2)),
        ([0] * 60, ("page", 60)),
        ([0] * 59 + [None], ("source", 2)),
        ([i % 18 for i in range(58)] + [None, None], ("source", 20)),
        ([None] * 60, ("page", 60)),
    ],
)
def test_sources_are_resampled_from_two_on(sources, expected):
    method = get_page_sampling_method(create_pages(range(60), [100] * 60, sources))
    assert (method.unit, method.units) == expected


def test_one_scored_unit_gives_no_interval():
    single_page, vrtf_page = create_pages([3], [100]), create_scored_pages([0.8])
    assert stats.compute_interval(single_page) is stats.compute_interval(vrtf_page) is None
    assert stats.compute_interval(create_pages([3, 0, 0], [100, 0, 0])) is None
    assert stats.compute_interval([]) is None
    assert stats.run_paired_test(single_page, single_page) == stats.Difference(0, None, 1)
    assert stats.run_paired_test(single_page, create_pages([5], [100])) == stats.Difference(-0.02, None, None)
    assert stats.run_paired_test(vrtf_page, create_scored_pages([None])) == stats.Difference(None, None, None)


@pytest.mark.parametrize(
    ("degrees_of_freedom", "expected"), [(1, 12.706), (2, 4.303), (5, 2.571), (20, 2.086), (1000, 1.962)]
)
def test_students_quantiles_are_those_of_the_tables(degrees_of_freedom, expected):
    assert stats._compute_student_quantile(degrees_of_freedom) == pytest.approx(expected, abs=1e-3)


def test_a_few_pages_that_all_have_errors_give_an_interval_above_zero():
    low, high = stats.compute_interval(create_pages([4349, 1879, 1583, 813], [20660, 18943, 19928, 11901]))
    assert 0.02 < low < 0.068 < 0.21 < high


@pytest.mark.slow
def test_six_pages_show_a_gross_difference_but_rarely_a_false_one():
    chars = [1860, 1480, 915, 740, 1285, 940]
    poor, good = create_pages([1355, 1130, 383, 490, 598, 12], chars), create_pages([32, 156, 19, 150, 310, 18], chars)
    assert stats.run_paired_test(poor, good).p_value < 0.05
    rng = np.random.RandomState(0)
    for shape in RATE_DISTRIBUTIONS:
        pairs = ([draw_pages(rng, shape, 6, 1, np.array(chars)) for _ in range(2)] for _ in range(TRIAL_COUNT))
        assert sum(stats.run_paired_test(*pair).p_value < 0.05 for pair in pairs) / TRIAL_COUNT <= 0.07


@pytest.mark.parametrize(("edits", "upper_bound"), [([5, 90], 1), ([5, 150], 1.5)])
def test_an_interval_ends_at_one_or_at_the_worst_unit(edits, upper_bound):
    run, perfect = create_pages(edits, [100, 100]), create_pages([0, 0], [100, 100])
    assert stats.compute_interval(run)[1] == upper_bound
    assert stats.run_paired_test(run, perfect).interval == [-1, upper_bound]
