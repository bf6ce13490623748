"""The sentences that describe intervals and tests, for the terminal, tables, reports and the leaderboard.

`unit_count` is the number of units of `method` that are scored.
"""

from acopbench.metrics.metric import AnyMetric
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.results import stats
from acopbench.results.page_table import MIN_TEXT_SHARE

SMALL_SAMPLE_SIZE = 20
"""With fewer units than this, an interval is called rough, and a test that finds no difference inconclusive."""
TOO_LITTLE_TEXT_NOTICE = (
    f"This variant has too little text to score, compare or rank: it keeps under {MIN_TEXT_SHARE:.0%} of the truth."
)


def format_unit_count(method: stats.SamplingMethod, unit_count: int) -> str:
    return f"{unit_count:,} {method.unit}{'s' * (unit_count != 1)}"


def describe_unit_assumption(method: stats.SamplingMethod) -> str:
    """What the choice of unit assumes. Empty if the units are sources and every page has one."""
    if method.unit == "source":
        return "Each page with no source counts as a source." if method.units > method.sources else ""
    if method.sources:
        return "All pages are from one source, so this says nothing about other sources."
    return "No page has a source, so pages count as independent."


def describe_missing_interval(method: stats.SamplingMethod) -> str:
    if method.units == 1:
        return "One page gives no interval."
    return f"Under two {method.unit}s are scored, which gives no interval."


def describe_intervals(method: stats.SamplingMethod, unit_count: int) -> str:
    if unit_count < 2:
        return describe_missing_interval(method)
    caveat = "With so few, they are rough." * (unit_count < SMALL_SAMPLE_SIZE)
    return _join_sentences(
        f"Intervals resample {format_unit_count(method, unit_count)}.", caveat, describe_unit_assumption(method)
    )


def describe_paired_test(method: stats.SamplingMethod, unit_count: int) -> str:
    """Empty if no test can be run."""
    if unit_count < 2:
        return ""
    resample_count = stats.get_paired_resample_count(unit_count)
    test = f"bootstrap: {resample_count:,} resamples of" if resample_count else "t-test on"
    caveat = "With so few, it is rough." * (unit_count < SMALL_SAMPLE_SIZE)
    return _join_sentences(
        f"Paired {test} {format_unit_count(method, unit_count)}.", caveat, describe_unit_assumption(method)
    )


def describe_low_power(method: stats.SamplingMethod, unit_count: int) -> str:
    """Why a test that finds no difference is inconclusive. Empty if it has enough units."""
    if not 2 <= unit_count < SMALL_SAMPLE_SIZE:
        return ""
    return (
        f"With only {format_unit_count(method, unit_count)}, the test is inconclusive: it can miss a large difference."
    )


def describe_small_ranking(method: stats.SamplingMethod, unit_count: int) -> str:
    """The caveat of a ranking's tests. Empty if it has enough units."""
    if unit_count >= SMALL_SAMPLE_SIZE:
        return ""
    return f"With only {format_unit_count(method, unit_count)}, rank ranges that overlap are inconclusive."


def describe_verdict(metric: AnyMetric, test: stats.Difference, method: stats.SamplingMethod) -> str:
    if test.difference is None:
        return "No text was scored."
    if test.interval is None:
        return describe_missing_interval(method)
    if test.is_significant:
        winner = "B" if (test.difference > 0) == metric.lower_is_better else "A"
        return f"{winner} {create_reporter(metric).winner_verdict}."
    return _join_sentences(
        "No significant difference.", describe_low_power(method, test.unit_count) if test.difference else ""
    )


def _join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
