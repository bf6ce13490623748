"""The interface of a metric. Scoring, statistics, reports and the leaderboard use a metric only through it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from acopbench.metrics.page_context import PageContext
from acopbench.model.options import Options

Requirement = Literal["truth", "boxes", "scan"]
ALL_REQUIREMENTS: frozenset[Requirement] = frozenset(get_args(Requirement))
Count = Annotated[int, msgspec.Meta(ge=0)]
UnitScore = Annotated[float, msgspec.Meta(ge=0, le=1)]
Ratio = tuple[Count, Count]
"""A numerator and a denominator, such as edits and characters. (0, 0) means that there is no score."""
SCORE_SCALE = 10**6


class Aggregation(Enum):
    """How the ratios of pages combine into one score."""

    ERROR_RATE = auto()
    """The sum of the edits over the sum of the characters, in each variant."""
    PAGE_MEAN = auto()
    """The mean of page scores from 0 to 1. Variants do not apply."""

    @property
    def is_error_rate(self) -> bool:
        return self is Aggregation.ERROR_RATE


class Statistics(msgspec.Struct, omit_defaults=True):
    """One metric's result for one page.

    A subclass's fields are stored, under their names, in the page's item of `summary.json`. The exception is a field
    named `details`, which only totals are computed from: it is None in a result that was loaded from storage.
    """

    def get_ratio(self, variant: str) -> Ratio:
        raise NotImplementedError

    def get_secondary_ratios(self, variant: str) -> dict[str, Ratio]:
        """Rates that a result stores beside the score, by name."""
        return {}

    def get_review_reasons(self) -> list[str]:
        """Why a page with no truth needs a manual review, each as `kind: detail`."""
        return []


def convert_to_ratio(score: float | None) -> Ratio:
    """A page score in millionths, since sums of integers do not depend on their order."""
    return (0, 0) if score is None else (round(score * SCORE_SCALE), SCORE_SCALE)


class Metric[Reference, Explanation](ABC):
    """A metric is stateless, and is pickled for the workers."""

    name: str
    title: str
    description: str
    """One sentence on what it measures."""
    requirements: frozenset[Requirement]
    aggregation: Aggregation
    lower_is_better: bool
    statistics_type: type[Statistics]
    signature_keys: tuple[str, ...]
    """The keys of a run's signature that its score depends on, beside those of the dataset."""
    is_rankable = True
    """False if a better score does not imply a better system."""
    denominator_depends_on_prediction = False

    def apply_options(self, options: Options) -> Self | None:
        """Returns the metric for a run with `options`, or None if an option that it requires is not set."""
        return self

    @abstractmethod
    def get_signature(self, options: Options) -> dict[str, str]:
        """Returns its rules version and settings. Raises `Refused` if `options` are unusable."""

    @abstractmethod
    def prepare_reference(self, context: PageContext) -> Reference:
        """Computes what is the same for every system. In a benchmark it must not read `context.prediction`."""

    def calibrate_references(self, references: Sequence[Reference]) -> Sequence[Reference]:
        """For a metric that requires scans: adjusts the references of one source's pages together, before scoring."""
        return references

    def validate_prediction(self, context: PageContext) -> None:  # noqa: B027
        """Raises `Refused` if `context.prediction` cannot be scored."""

    @abstractmethod
    def compute_statistics(self, context: PageContext, reference: Reference) -> Statistics:
        """Returns an instance of `statistics_type`."""

    def explain_page(self, context: PageContext, reference: Reference) -> Explanation:
        """Returns the alignments or masks behind the statistics. Only the metric's reporter calls it."""
        raise NotImplementedError


AnyMetric = Metric[Any, Any]
