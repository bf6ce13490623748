"""Ranks results by one metric, and computes each rank range from the paired tests of all pairs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.metric import AnyMetric
from acopbench.results import stats
from acopbench.results.result import Result, get_scores

MAX_RESAMPLED_PAIRS = int(stats.ALPHA / stats.MIN_P_VALUE)
"""Holm's thresholds for all but this many pairs are below `stats.MIN_P_VALUE`."""


class Rank(NamedTuple):
    result_index: int
    """The index in the `results` argument of `rank_results`."""
    rank: int
    on_par_with: int | None
    """The rank of the best system listed above this one from which it does not differ significantly."""
    rank_range: tuple[int, int]
    """The best and worst possible rank: below all significantly better systems, and above all significantly worse."""
    is_tested: bool
    """False if no test was possible: one system, one unit or no score. `rank_range` then spans all ranks."""


def rank_results(results: Sequence[Result], metric: AnyMetric, variant: str) -> list[Rank]:
    """Best first. `results` must be comparable in `metric`. Equal scores share a rank, and keep their order."""
    sign = 1 if metric.lower_is_better else -1
    values = (score.value for score in get_scores(results, metric, variant))
    order = sorted(
        (math.inf if value is None else sign * value, result_index) for result_index, value in enumerate(values)
    )
    rank_by_value = {value: index for index, (value, _) in reversed(list(enumerate(order, 1)))}
    rank_numbers = [rank_by_value[value] for value, _ in order]
    scored_results = [results[result_index] for value, result_index in order if value < math.inf]
    significance = _compute_significance_matrix(scored_results, metric, variant)
    ranks = []
    for index, (_, result_index) in enumerate(order):
        if significance is None or index >= len(scored_results):
            ranks.append(Rank(result_index, rank_numbers[index], None, (1, len(order)), False))
            continue
        differs = significance[index] & np.not_equal(rank_numbers[: len(scored_results)], rank_numbers[index])
        rank_range = 1 + int(differs[:index].sum()), len(scored_results) - int(differs[index:].sum())
        peer_index = int(differs.argmin())
        ranks.append(
            Rank(
                result_index,
                rank_numbers[index],
                rank_numbers[peer_index] if peer_index < index else None,
                rank_range,
                True,
            )
        )
    return ranks


def _compute_significance_matrix(
    results: Sequence[Result], metric: AnyMetric, variant: str
) -> NDArray[np.bool_] | None:
    """For each pair, whether it differs significantly under Holm's correction. None if no test can be run."""
    pages = [result.pages.get_ratios(metric, variant) for result in results]
    if len(results) < 2 or (matrix := stats.compute_pairwise_p_values(pages)) is None:
        return None
    first, second = np.triu_indices(len(results), 1)
    p_values = matrix[first, second]
    # The pairs with the largest p-values get the bootstrap test, so that the ranking agrees with `compare` on them.
    for pair in np.argsort(p_values, kind="stable")[-MAX_RESAMPLED_PAIRS:]:
        if p_values[pair] < stats.ALPHA or len(p_values) <= MAX_RESAMPLED_PAIRS:
            bootstrap_p = results[first[pair]].run_paired_test(results[second[pair]], metric, variant).p_value or 1
            p_values[pair] = (
                bootstrap_p if bootstrap_p > round(stats.MIN_P_VALUE, 6) else min(p_values[pair], bootstrap_p)
            )
    significance = np.zeros(matrix.shape, bool)
    significance[first, second] = significance[second, first] = apply_holm_correction(p_values)
    return significance


def apply_holm_correction(p_values: stats.Floats) -> NDArray[np.bool_]:
    """A mask of the significant `p_values`. In ascending order, each must be below `ALPHA` / the remaining count."""
    sorted_p_values = np.sort(p_values)
    nonsignificant = sorted_p_values[sorted_p_values * np.arange(len(sorted_p_values), 0, -1) >= stats.ALPHA]
    return p_values < nonsignificant.min(initial=math.inf)
