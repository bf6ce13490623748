"""The table of page results: the only interface between scoring and everything that uses a score."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

from acopbench.metrics.metric import SCORE_SCALE, AnyMetric, Statistics
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.page import MetadataValue
from acopbench.model.variants import UNFILTERED, Variant
from acopbench.results import stats
from acopbench.results.page_result import PageResult
from acopbench.text.number_formatting import compute_error_rate, compute_rate

MIN_TEXT_SHARE = 0.01
"""A variant that keeps less than this share of the truth's characters has no score."""

GroupKey = MetadataValue | None
GroupBy = str | Callable[[PageResult], GroupKey] | None
"""`source`, the name of a metadata field, or a key function. None gives one group, whose key is None."""


class Aggregate(NamedTuple):
    value: float | None
    """None if `denominator` is 0."""
    numerator: int
    denominator: int


@dataclass(frozen=True)
class PageTable:
    mode: EvaluationMode
    metrics: Sequence[AnyMetric] = field(compare=False)
    """Those that each row has statistics of. The first is the primary metric."""
    variants: Mapping[str, Variant]
    """Those of the error rates. Empty if `metrics` has no error rate."""
    rows: Sequence[PageResult]

    def __iter__(self) -> Iterator[PageResult]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def page_names(self) -> list[str]:
        return [page.page_name for page in self.rows]

    @cached_property
    def sampling_method(self) -> stats.SamplingMethod:
        return stats.get_sampling_method([page.source for page in self.rows])

    @cached_property
    def variants_with_too_little_text(self) -> list[str]:
        """Counted by a metric whose denominator depends on the truth alone, if any, so that all systems agree."""
        if not (error_rates := [metric for metric in self.metrics if metric.aggregation.is_error_rate]):
            return []
        metric = min(error_rates, key=lambda metric: metric.denominator_depends_on_prediction)
        sizes = {variant: self.compute_total(metric, variant).denominator for variant in self.variants}
        return [name for name, size in sizes.items() if sizes[UNFILTERED] and size / sizes[UNFILTERED] < MIN_TEXT_SHARE]

    def get_variant_names(self, metric: AnyMetric) -> list[str]:
        return list(self.variants) if metric.aggregation.is_error_rate else [UNFILTERED]

    def get_statistics[T: Statistics](self, metric_name: str, statistics_type: type[T]) -> list[T]:
        """One item a row."""
        return [item for page in self.rows if isinstance(item := page.statistics[metric_name], statistics_type)]

    def get_ratios(self, metric: AnyMetric, variant: str = UNFILTERED) -> list[stats.PageRatio]:
        """One item a row."""
        return [
            stats.PageRatio(page.page_name, page.source, *page.statistics[metric.name].get_ratio(variant))
            for page in self.rows
        ]

    def split_into_groups(self, group_by: GroupBy) -> dict[GroupKey, PageTable]:
        """Groups are in the order of their first rows. Pages that lack the field have the key None."""
        if group_by is None:
            return {None: self}
        groups: dict[GroupKey, list[PageResult]] = {}
        for page in self.rows:
            if callable(group_by):
                key = group_by(page)
            else:
                key = page.source if group_by == "source" else page.metadata.get(group_by)
            groups.setdefault(key, []).append(page)
        return {key: replace(self, rows=rows) for key, rows in groups.items()}

    def aggregate(
        self, metric: AnyMetric, variant: str = UNFILTERED, group_by: GroupBy = None
    ) -> dict[GroupKey, Aggregate]:
        """Returns the score of each group, combined as `metric.aggregation` says."""
        aggregates = {}
        for key, group in self.split_into_groups(group_by).items():
            ratios = [page.statistics[metric.name].get_ratio(variant) for page in group]
            numerator, denominator = sum(ratio[0] for ratio in ratios), sum(ratio[1] for ratio in ratios)
            if metric.aggregation.is_error_rate:
                value = compute_error_rate(numerator, denominator) if denominator else None
            else:
                value = compute_mean(score / SCORE_SCALE for score, weight in ratios if weight)
            aggregates[key] = Aggregate(value, numerator, denominator)
        return aggregates

    def compute_total(self, metric: AnyMetric, variant: str = UNFILTERED) -> Aggregate:
        return self.aggregate(metric, variant)[None]


def compute_mean(values: Iterable[float | None]) -> float | None:
    """The rounded mean of the values that are not None, or None if there are none."""
    numbers = [value for value in values if value is not None]
    # Published means are plain running sums. The compensated `sum` could round a tie in the sixth digit the other way.
    return compute_rate(reduce(add, numbers), len(numbers)) if numbers else None
