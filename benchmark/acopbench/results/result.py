"""A system's result: its table of page results, and the scores that are computed from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import msgspec

from acopbench.metrics.metric import AnyMetric
from acopbench.model.variants import UNFILTERED, Variant
from acopbench.results import stats
from acopbench.results.page_table import PageTable
from acopbench.results.signature import get_metric_signature
from acopbench.text.number_formatting import compute_rate_or_none

_NonNegative = Annotated[float, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class Score:
    """One metric's corpus figures in one variant. A figure is None where there was nothing to count."""

    value: _NonNegative | None = None
    interval: list[float] | None = None
    columns: dict[str, _NonNegative | None] = field(default_factory=dict)
    """The rates of `Statistics.get_secondary_ratios`."""
    has_too_little_text: bool = False
    """If true, there are no figures. `Result.get_score` sets it, and it is not stored."""

    def __post_init__(self) -> None:
        if self.interval is not None and not (len(self.interval) == 2 and self.interval[0] <= self.interval[1]):
            raise ValueError(f"interval must be [low, high], got {self.interval!r}")


@dataclass(frozen=True)
class Result:
    pages: PageTable
    scores: Mapping[str, Mapping[str, Score]]
    """By metric name and variant name. To display one, call `get_score`."""
    signature: str
    acopbench_version: str
    revision: str | None = None
    missing_page_count: int = 0
    name: str | None = field(default=None, compare=False)
    """The system's name. A result of 0.1.0 has none."""
    dataset_name: str = field(default="", compare=False)
    directory: Path | None = field(default=None, compare=False)
    """The output directory that holds its reports, if it was read from one."""

    @property
    def metrics(self) -> list[AnyMetric]:
        """Those that have a score. The first is the primary metric."""
        return [metric for metric in self.pages.metrics if metric.name in self.scores]

    @property
    def variants(self) -> Mapping[str, Variant]:
        return self.pages.variants

    def get_score(self, metric: AnyMetric, variant: str = UNFILTERED) -> Score | None:
        """None if the result lacks `metric` or `variant`."""
        variant = variant if metric.aggregation.is_error_rate else UNFILTERED
        score = self.scores.get(metric.name, {}).get(variant)
        has_too_little_text = score and variant in self.pages.variants_with_too_little_text
        return Score(has_too_little_text=True) if has_too_little_text else score

    def get_signature(self, metric: AnyMetric) -> str:
        return get_metric_signature(self.signature, metric)

    def count_scored_units(self, metric: AnyMetric, variant: str = UNFILTERED) -> int:
        """The number of sources or pages that the interval of this score rests on."""
        return (
            stats.count_scored_units(self.pages.get_ratios(metric, variant)) if self.get_score(metric, variant) else 0
        )

    def count_run_units(self) -> int:
        """The most scored units that any of its metrics has, unfiltered."""
        return max(map(self.count_scored_units, self.metrics), default=0)

    def get_sampling(self, metric: AnyMetric, variant: str) -> tuple[stats.SamplingMethod, int]:
        """The method of this score's interval and tests, and the number of its units that are scored."""
        return self.pages.sampling_method, self.count_scored_units(metric, variant)

    def run_paired_test(self, other: Result, metric: AnyMetric, variant: str = UNFILTERED) -> stats.Difference:
        """Tests this result's score minus that of `other`."""
        value_a, value_b = (score.value for score in get_scores([self, other], metric, variant))
        if value_a is None or value_b is None:
            return stats.Difference(None, None, None)
        test = stats.run_paired_test(self.pages.get_ratios(metric, variant), other.pages.get_ratios(metric, variant))
        if metric.aggregation.is_error_rate or test.difference is None:
            return test
        # A mean is summed in floating point, so its last digit can differ from that of the test's integer sums.
        return replace(test, difference=round(value_a - value_b, 6))


def compute_scores(pages: PageTable) -> dict[str, dict[str, Score]]:
    """Returns `Result.scores`. A mean that no page has a score for is left out."""
    return {
        metric.name: {variant: _compute_score(pages, metric, variant) for variant in pages.get_variant_names(metric)}
        for metric in pages.metrics
        if metric.aggregation.is_error_rate or pages.compute_total(metric).denominator
    }


def get_scores(results: Sequence[Result], metric: AnyMetric, variant: str) -> list[Score]:
    """Each result's score, for display together. A score is empty where its result lacks `metric` or `variant`.

    If one has too little text, all do. Results can only disagree on that if one lacks page CER.
    """
    scores = [result.get_score(metric, variant) for result in results]
    if any(score and score.has_too_little_text for score in scores):
        return [Score(has_too_little_text=score is not None) for score in scores]
    return [score or Score() for score in scores]


def _compute_score(pages: PageTable, metric: AnyMetric, variant: str) -> Score:
    sums: dict[str, tuple[int, int]] = {}
    for page in pages:
        for name, (numerator, denominator) in page.statistics[metric.name].get_secondary_ratios(variant).items():
            numerator_sum, denominator_sum = sums.get(name, (0, 0))
            sums[name] = numerator_sum + numerator, denominator_sum + denominator
    has_interval = variant not in pages.variants_with_too_little_text
    return Score(
        value=pages.compute_total(metric, variant).value,
        interval=stats.compute_interval(pages.get_ratios(metric, variant)) if has_interval else None,
        columns={name: compute_rate_or_none(*ratio) for name, ratio in sums.items()},
    )
