"""Intervals and tests estimate the published figure when some units have no truth text, or no score."""

import numpy as np
import pytest

import acopbench
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.results import stats
from acopbench.results.ranking import rank_results
from builders import read_json
from simulated_results import REGION_CER, create_pages, create_result, create_scored_pages
from small_runs import score_texts, write_dataset

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def check_invariants(pages_a, pages_b):
    value_a, value_b = (create_result(pages).get_score(REGION_CER).value for pages in (pages_a, pages_b))
    interval, test = stats.compute_interval(pages_a), stats.run_paired_test(pages_a, pages_b)
    assert (interval is None) == (stats.count_scored_units(pages_a) < 2)
    assert interval is None or 0 <= interval[0] <= value_a <= interval[1] < np.inf
    assert test.difference == (None if None in (value_a, value_b) else round(value_a - value_b, 6))
    assert (
        (test.interval is None)
        == (test.unit_count < 2)
        == (stats.compute_pairwise_p_values([pages_a, pages_b]) is None)
    )
    if test.interval:
        low, high = test.interval
        assert -np.inf < low <= test.difference <= high < np.inf
        assert test.is_significant == (low > 0 or high < 0)


@pytest.mark.parametrize("blank_share", [0, 0.3, 0.9])
def test_intervals_contain_scores_and_differences_equal_a_minus_b(blank_share):
    rng = np.random.default_rng(0)
    for _ in range(200):
        page_count = rng.integers(1, 40)
        sizes = rng.integers(1, 3000, page_count) * (rng.random(page_count) >= blank_share)
        sources = rng.integers(0, rng.integers(1, 40), page_count)
        edit_counts = rng.integers(0, 500, (2, page_count)) * (rng.random((2, page_count)) < 0.7)
        check_invariants(*(create_pages(edits, sizes, sources) for edits in edit_counts))


def test_the_invariants_hold_for_a_mean_whose_pages_lack_scores_on_one_side():
    rng = np.random.default_rng(0)
    for _ in range(200):
        page_count = rng.integers(1, 40)
        sources = rng.integers(0, 15, page_count)
        sides = ([rng.random() if rng.random() < 0.6 else None for _ in sources] for _ in range(2))
        check_invariants(*(create_scored_pages(scores, sources) for scores in sides))


def test_invented_text_on_a_blank_page_counts_in_the_test_and_the_ranks():
    sizes = [1000] * 12 + [0]
    pages_a, pages_b = create_pages([5] * 12 + [4620], sizes), create_pages([35] * 12 + [0], sizes)
    test = stats.run_paired_test(pages_a, pages_b)
    assert (test.difference, test.is_significant) == (0.355, False)
    ranks = rank_results([create_result(pages_a), create_result(pages_b)], REGION_CER, UNFILTERED)
    assert [(item.result_index, item.rank_range) for item in ranks] == [(1, (1, 2)), (0, (1, 2))]


def test_blank_pages_with_no_errors_change_nothing():
    edit_counts, sizes = [[30, 80, 20], [10, 20, 15]], [900, 1000, 700]
    unpadded = [create_pages(edits, sizes) for edits in edit_counts]
    padded = [create_pages(edits + [0] * 30, sizes + [0] * 30) for edits in edit_counts]
    assert stats.compute_interval(padded[0]) == stats.compute_interval(unpadded[0])
    assert stats.run_paired_test(*padded) == stats.run_paired_test(*unpadded)


def test_the_p_value_of_a_pair_ignores_a_third_system():
    sizes = [900, 1000, 700, 0, 0]
    systems = [create_pages(edits, sizes) for edits in ([30, 80, 20, 9, 0], [10, 20, 15, 0, 0], [1, 2, 3, 0, 500])]
    expected = stats.run_paired_test(*systems[:2]).p_value
    assert stats.compute_pairwise_p_values(systems)[0, 1] == pytest.approx(expected, abs=1e-6)


def test_one_unit_with_all_the_text_gives_a_difference_and_no_test():
    pages_a, pages_b = (create_pages(edits, [100, 0, 0]) for edits in ([1, 30, 20], [5, 0, 0]))
    assert stats.run_paired_test(pages_a, pages_b) == stats.Difference(0.46, None, None)


@pytest.mark.parametrize("metric", ["region_cer", "page_cer"])
def test_scored_runs_agree_with_their_comparison_in_every_variant(tmp_path, metric):
    truth = {f"p{index}": ["աբգդեզէըթժ" * (index + 2)] for index in range(4)} | {"latin": ["some text"], "blank": []}
    dataset = write_dataset(tmp_path / "dataset", truth)
    result_a = score_texts(dataset, tmp_path / "a", truth | {"latin": ["some text", "ա" * 90], "blank": ["բ" * 70]})
    result_b = score_texts(dataset, tmp_path / "b", {name: [f"x{texts[0]}"] for name, texts in truth.items() if texts})
    intervals = read_json(result_a / "summary.json")["intervals"]["cer" if metric == "region_cer" else metric]
    for variant in VARIANTS:
        comparison = acopbench.compare_results(result_a, result_b, variant=variant, metric=metric)
        assert comparison["cer_difference"] == round(comparison["cer_a"] - comparison["cer_b"], 6)
        assert comparison["interval"][0] <= comparison["cer_difference"] <= comparison["interval"][1]
        assert intervals[variant][0] <= comparison["cer_a"] <= intervals[variant][1]
        assert metric == "region_cer" or comparison["cer_difference"] > 0
