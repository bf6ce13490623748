"""Bootstrap intervals and paired tests, from per-page ratios.

Every score is a ratio of two sums over units (sources or pages). Its interval is the union of the studentized
bootstrap interval, which models the skew of error rates, and Student's t interval, which is valid for very few units.
The p-value inverts the same interval, so the two always agree.

A unit's `errors` and `size` are its numerator and denominator. The degrees of freedom depend on the sizes. A unit of
size 0 adds none, but its errors count in the ratio and in its variance.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.text.number_formatting import compute_error_rate

METHOD_VERSION = 2
"""Stored with the intervals. Intervals of another version are recomputed when a result is loaded."""
LEVEL = 0.95
ALPHA = round(1 - LEVEL, 6)
"""The significance level: per comparison, or family-wise over all pairs of a ranking."""
RESAMPLES = 2000
SEED = 405
MIN_UNITS_FOR_PAIRED_BOOTSTRAP = 10
MAX_UNITS = 1009
"""Above this count, units are hashed into this many buckets, which bounds time and memory."""
MIN_P_VALUE = 2 / (RESAMPLES + 1)
"""The smallest p-value that `RESAMPLES` resamples can resolve."""

_TAIL_COUNT = int((RESAMPLES + 1) * (1 - LEVEL) / 2)
_EPSILON = 1e-12
_NORMAL_QUANTILE = 1.959964
_MIN_RELATIVE_DEVIATION = 0.25
"""Lower bound on a resample's standard deviation, relative to the sample's. A resample with no errors would have 0."""

Floats = NDArray[np.float64]


class PageRatio(NamedTuple):
    """A page's numerator and denominator in one metric and variant."""

    page_name: str
    source: str | None
    numerator: int
    denominator: int

    @property
    def ratio(self) -> tuple[int, int]:
        return self.numerator, self.denominator


@dataclass(frozen=True, slots=True)
class SamplingMethod:
    """What is resampled. The field names are those of `method` in the JSON reports."""

    unit: Literal["source", "page"]
    units: int
    sources: int
    resamples: int = RESAMPLES
    seed: int = SEED
    level: float = LEVEL
    version: int = METHOD_VERSION


@dataclass(frozen=True, slots=True)
class Difference:
    """A minus B. The difference is None if a side has no score; the interval and p-value need two scored units."""

    difference: float | None
    interval: list[float] | None
    p_value: float | None
    unit_count: int = field(default=0, compare=False)
    """The number of units of nonzero size, on the side that has fewer."""

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < ALPHA


def compute_interval(pages: Sequence[PageRatio]) -> list[float] | None:
    """The interval of the ratio of the pages' sums. None unless two units have a nonzero size."""
    errors, sizes = _drop_empty_units(_sum_by_unit(_index_units(pages), pages))
    if np.count_nonzero(sizes) < 2:
        return None
    low, high, _ = _compute_interval_and_p_value(errors, sizes, _compute_degrees_of_freedom(sizes))
    if ratio := errors.sum() / sizes.sum():
        # With few units, `low` can be below the minimum unit rate, or negative. In that case, use a log scale.
        low = max(low, min(_compute_rates(errors, sizes).min(), ratio * math.exp(low / ratio - 1)))
    return _round_interval(
        low, min(high, _compute_max_rate(errors, sizes)), compute_error_rate(int(errors.sum()), int(sizes.sum()))
    )


def get_sampling_method(page_sources: Sequence[str | None]) -> SamplingMethod:
    """The units are sources, and a page with no source is its own unit. If that gives one unit, they are pages."""
    source_count = len(set(page_sources) - {None, ""})
    cluster_count = source_count + sum(not source for source in page_sources)
    if source_count and cluster_count > 1:
        return SamplingMethod("source", cluster_count, source_count)
    return SamplingMethod("page", len(page_sources), source_count)


def get_paired_resample_count(unit_count: int) -> int:
    """0 for a small `unit_count`: the studentized bootstrap then has almost no power, so only the t-test is used."""
    return RESAMPLES if unit_count >= MIN_UNITS_FOR_PAIRED_BOOTSTRAP else 0


def count_scored_units(pages: Sequence[PageRatio]) -> int:
    """The number of units of nonzero size."""
    return len({key for key, page in zip(_get_unit_keys(pages), pages, strict=True) if page.denominator})


def _get_unit_keys(pages: Sequence[PageRatio]) -> list[str]:
    by_source = get_sampling_method([page.source for page in pages]).unit == "source"
    return [f"s{page.source}" if by_source and page.source else f"p{page.page_name}" for page in pages]


def _index_units(pages: Sequence[PageRatio]) -> list[int]:
    """The index of each page's unit, which depends only on source and page names."""
    keys = _get_unit_keys(pages)
    if len(unique_keys := set(keys)) > MAX_UNITS:
        return [zlib.crc32(key.encode()) % MAX_UNITS for key in keys]
    indexes = {key: index for index, key in enumerate(sorted(unique_keys))}
    return [indexes[key] for key in keys]


def _sum_by_unit(unit_indexes: Iterable[int], pages: Iterable[PageRatio]) -> Floats:
    """Two rows: each unit's errors, and its size."""
    errors, sizes = [0] * MAX_UNITS, [0] * MAX_UNITS
    for index, page in zip(unit_indexes, pages, strict=True):
        errors[index] += page.numerator
        sizes[index] += page.denominator
    return np.array([errors, sizes], float)


def _drop_empty_units(*sums: Floats) -> Floats:
    """The rows of all `sums`, without the units whose errors and sizes are 0 in every row."""
    rows = np.concatenate(sums)
    return rows[:, rows.any(axis=0)]


def _compute_rates(errors: Floats, sizes: Floats) -> Floats:
    """Each unit's error rate, which is infinite for errors in a unit of size 0."""
    return np.divide(errors, sizes, out=np.where(errors > 0, np.inf, 0.0), where=sizes > 0)


def _compute_max_rate(errors: Floats, sizes: Floats) -> float:
    """The limit on an interval's upper bound: 1, or the maximum unit rate if that is higher."""
    return max(1.0, float(_compute_rates(errors, sizes).max()))


def run_paired_test(pages_a: Sequence[PageRatio], pages_b: Sequence[PageRatio]) -> Difference:
    """Tests A's ratio of sums minus B's, over the pages that both have."""
    pages_b_by_name = {page.page_name: page for page in pages_b}
    pages = [page for page in pages_a if page.page_name in pages_b_by_name]
    unit_indexes = _index_units(pages)
    errors_a, sizes_a, errors_b, sizes_b = rows = _drop_empty_units(
        _sum_by_unit(unit_indexes, pages),
        _sum_by_unit(unit_indexes, (pages_b_by_name[page.page_name] for page in pages)),
    )
    if not (unit_count := int(np.count_nonzero(rows[1::2], axis=1).min())):
        return Difference(None, None, None)
    error_total_a, size_total_a, error_total_b, size_total_b = map(int, rows.sum(axis=1))
    difference = _round_value(
        compute_error_rate(error_total_a, size_total_a) - compute_error_rate(error_total_b, size_total_b)
    )
    if unit_count < 2:
        return Difference(difference, None, None if difference else 1.0, unit_count)
    # Merged boxes are joined by a space, so the two sides' sizes differ a little. To first order, the difference of
    # their ratios is one ratio over the mean size.
    sizes = (sizes_a + sizes_b) / 2
    influence = (
        _compute_residuals(errors_a, sizes_a) / size_total_a - _compute_residuals(errors_b, sizes_b) / size_total_b
    )
    errors = (error_total_a / size_total_a - error_total_b / size_total_b) * sizes + influence * sizes.sum()
    degrees_of_freedom = _compute_degrees_of_freedom(sizes_a, sizes_b)
    low, high, p_value = _compute_interval_and_p_value(
        errors, sizes, degrees_of_freedom, get_paired_resample_count(unit_count) > 0
    )
    low, high = max(low, -_compute_max_rate(errors_b, sizes_b)), min(high, _compute_max_rate(errors_a, sizes_a))
    if unit_count > MAX_UNITS / 2:  # pooling may have merged units
        unit_count = min(count_scored_units(side) for side in (pages, pages_b))
    return Difference(difference, _round_interval(low, high, difference), _round_value(p_value), unit_count)


def compute_pairwise_p_values(systems: Sequence[Sequence[PageRatio]]) -> Floats | None:
    """The p-value of every pair of systems with the same pages, as a symmetric matrix.

    None if a system has fewer than two units of nonzero size. This is a paired t-test without the bootstrap, so it is
    fast and not bounded by `MIN_P_VALUE`. Hall's transformation corrects for skew instead (Journal of the Royal
    Statistical Society B 54, 1992, pages 221 to 228).
    """
    rows = _drop_empty_units(*(_sum_by_unit(_index_units(pages), pages) for pages in systems))
    errors, sizes = rows[::2], rows[1::2]
    if (unit_count := int(np.count_nonzero(sizes, axis=1).min())) < 2:
        return None
    totals = sizes.sum(axis=1, keepdims=True)
    ratios = errors.sum(axis=1, keepdims=True) / totals
    # The leave-one-out change in each system's ratio. A pair's jackknife is the difference of two rows.
    jackknife_shifts = (errors - ratios * sizes) / (totals - sizes)
    is_nonempty = (errors + sizes) > 0
    t_statistics = np.zeros((len(systems), len(systems)))
    for index in range(len(systems)):
        # A unit that is empty in both systems is excluded from their test, even if it is nonempty in a third system.
        is_included = is_nonempty[index] | is_nonempty[:index]
        included_counts = is_included.sum(axis=1)
        deviations = jackknife_shifts[index] - jackknife_shifts[:index]
        deviations -= is_included * (deviations.sum(axis=1) / included_counts)[:, None]
        squares = deviations * deviations
        deviation_norm = np.maximum(np.sqrt(squares.sum(axis=1)), _EPSILON)
        t = (ratios[index] - ratios[:index, 0]) / (deviation_norm * np.sqrt(1 - 1 / included_counts))
        skew = (squares * deviations).sum(axis=1) / deviation_norm**3 if get_paired_resample_count(unit_count) else 0
        corrected_t = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
        t_statistics[index, :index] = t_statistics[:index, index] = np.minimum(abs(t), abs(corrected_t))
    return np.maximum(_compute_student_p_value(t_statistics, _compute_degrees_of_freedom(*sizes)), 0)


def _compute_degrees_of_freedom(*sizes: Floats) -> int:
    """One less than Kish's effective sample size, for the most uneven of `sizes`, and at least 1.

    That size is the unit count where units are equal, and nears 1 where one unit holds most of the text.
    """
    return max(1, round(min(row.sum() ** 2 / (row @ row) for row in sizes)) - 1)


def _compute_residuals(errors: Floats, sizes: Floats) -> Floats:
    return errors - errors.sum() / sizes.sum() * sizes


def _compute_interval_and_p_value(
    errors: Floats, sizes: Floats, degrees_of_freedom: int, use_bootstrap: bool = True
) -> tuple[float, float, float]:
    """The interval bounds of sum(errors) / sum(sizes), and the p-value for the null hypothesis that it is 0.

    If `use_bootstrap` is false, the p-value and the bound nearer to 0 come from the t distribution only.
    """
    unit_count, total_size = len(sizes), sizes.sum()
    ratio = errors.sum() / total_size
    residuals = _compute_residuals(errors, sizes)
    # The jackknife standard error stays valid when a few units hold most of the text.
    standard_error = math.sqrt((unit_count - 1) * (residuals / (total_size - sizes)).var())
    if standard_error < _EPSILON:
        return ratio, ratio, 1.0 if abs(ratio) < _EPSILON else MIN_P_VALUE

    observed_t = ratio / standard_error
    quantile = _compute_student_quantile(degrees_of_freedom)
    p_value = max(MIN_P_VALUE, _compute_student_p_value(abs(observed_t), degrees_of_freedom))
    # Resamples of few units underestimate the population's tails. Scale the pivots by the t/normal quantile ratio.
    pivots = _compute_bootstrap_pivots(residuals, sizes) * quantile / _NORMAL_QUANTILE
    lower_quantile, upper_quantile = max(quantile, pivots[-_TAIL_COUNT]), max(quantile, -pivots[_TAIL_COUNT - 1])
    if use_bootstrap:
        tail_count = int(min(np.count_nonzero(pivots >= observed_t), np.count_nonzero(pivots <= observed_t)))
        p_value = min(1, max(p_value, (tail_count + 1) * MIN_P_VALUE))
    elif abs(ratio) >= _EPSILON:
        lower_quantile, upper_quantile = (quantile, upper_quantile) if ratio > 0 else (lower_quantile, quantile)
    return ratio - lower_quantile * standard_error, ratio + upper_quantile * standard_error, p_value


def _compute_bootstrap_pivots(residuals: Floats, sizes: Floats) -> Floats:
    """The sorted pivots: each resample's ratio minus the sample's, divided by the resample's standard error."""
    terms = np.stack([residuals, sizes, residuals**2, residuals * sizes, sizes**2], axis=1)
    # Small batches keep BLAS single-threaded. On busy cores, waking its threads costs far more than this product.
    batches = _draw_resample_weights(len(sizes)).reshape(-1, 40, len(sizes))
    residual, size, squares, products, size_squares = (batches @ terms).reshape(RESAMPLES, -1).T
    # The shift only multiplies sizes, so a resample of size 0 has the same finite pivot for any shift.
    shift = np.divide(residual, size, out=np.zeros(RESAMPLES), where=size > 0)
    variance = squares - 2 * shift * products + shift**2 * size_squares
    return np.sort(residual / np.sqrt(np.maximum(variance, _MIN_RELATIVE_DEVIATION**2 * (residuals @ residuals))))


@lru_cache(4)
def _draw_resample_weights(unit_count: int) -> Floats:
    """Draw counts with shape (RESAMPLES, unit_count). `RandomState` has the same stream in every NumPy release."""
    draws = np.random.RandomState(SEED).randint(unit_count, size=(RESAMPLES, unit_count), dtype=np.int32)
    draws += np.arange(0, draws.size, unit_count, dtype=np.int32)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


def _compute_student_p_value(t: Any, degrees_of_freedom: int) -> Any:
    """The two-sided p-value of `t`, a scalar or an array, from the finite series of Student's t distribution.

    SciPy takes longer to import than a run takes to score.
    """
    angle = np.arctan(t / math.sqrt(degrees_of_freedom))
    odd, squared_cosine = degrees_of_freedom % 2, 1 / (1 + t * t / degrees_of_freedom)
    series, term = 0.0, squared_cosine ** (odd / 2)
    for power in range(odd, degrees_of_freedom - 1, 2):
        series += term
        term = term * squared_cosine * ((power + 1) / (power + 2))
    central_term = np.sin(angle) * series
    return 1 - ((angle + central_term) * 2 / math.pi if odd else central_term)


@cache
def _compute_student_quantile(degrees_of_freedom: int) -> float:
    low, high = 0.0, 16.0
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _compute_student_p_value(middle, degrees_of_freedom) > 1 - LEVEL else (low, middle)
        )
    return high


def _round_interval(low: float, high: float, estimate: float) -> list[float]:
    """Rounds the bounds so that they still contain the rounded `estimate`."""
    return [min(_round_value(low), estimate), max(_round_value(high), estimate)]


def _round_value(value: float) -> float:
    return round(float(value), 6) + 0.0  # never -0.0
