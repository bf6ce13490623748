"""The list of metrics."""

from collections.abc import Collection

from acopbench.metrics.metric import AnyMetric, Requirement
from acopbench.metrics.odd_text.metric import OddText
from acopbench.metrics.page_cer.metric import PageCer
from acopbench.metrics.region_cer.metric import RegionCer
from acopbench.metrics.vrtf.metric import Vrtf
from acopbench.model.options import Options

METRICS: list[AnyMetric] = [RegionCer(), PageCer(), Vrtf()]
"""The first of these that a result has is its primary metric."""
OPTIONAL_METRICS: list[AnyMetric] = [OddText()]
"""These run only when an option enables them, so a leaderboard has no column for them."""


def get_all_metrics() -> list[AnyMetric]:
    return [*METRICS, *OPTIONAL_METRICS]


def get_rankable_metrics() -> dict[str, AnyMetric]:
    """By name. The first is the default."""
    return {metric.name: metric for metric in METRICS if metric.is_rankable}


def select_metrics(available: Collection[Requirement], options: Options) -> list[AnyMetric]:
    """The configured metrics whose requirements are all `available`, less those in `options.without`."""
    return [
        configured
        for metric in get_all_metrics()
        if metric.requirements.issubset(available) and metric.name not in options.without
        if (configured := metric.apply_options(options))
    ]
