"""Ranks a board's entries by one metric, separately for each signature."""

from collections.abc import Sequence
from dataclasses import dataclass

from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.registry import METRICS, get_rankable_metrics
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import create_validation_error
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.results.ranking import rank_results
from acopbench.results.result import Result, Score, get_scores
from acopbench.results.stats import SamplingMethod
from acopbench.results.storage import get_summary_key
from acopboard.entry import Entry, get_name_key


@dataclass(frozen=True)
class Standing:
    rank: int
    on_par_with: int | None
    rank_range: tuple[int, int]
    is_tested: bool
    entry: Entry
    result: Result
    metric: AnyMetric
    variant: str
    scores: dict[str, Score]
    """By metric name, in `variant`. A score is empty if the entry lacks the metric or has an outdated signature."""

    @property
    def primary_score(self) -> Score:
        """The score in the ranking metric."""
        return self.scores[self.metric.name]

    @property
    def sampling(self) -> tuple[SamplingMethod, int]:
        return self.result.get_sampling(self.metric, self.variant)

    def count_characters(self, variant: str) -> int | None:
        """The number of characters that were scored in `variant`. None if the metric counts none."""
        if not (self.metric.aggregation.is_error_rate and self.result.get_score(self.metric, variant)):
            return None
        return self.result.pages.compute_total(self.metric, variant).denominator


def get_ranking_metric(name: str | None = None) -> AnyMetric:
    metrics = get_rankable_metrics()
    if name and name not in metrics:
        raise create_validation_error(
            "no-metric", f"there is no ranking by this metric. Choose one of {', '.join(metrics)}."
        )
    return metrics[name or next(iter(metrics))]


def build_rankings(
    entries: Sequence[Entry], variant: str = UNFILTERED, metric_name: str | None = None
) -> list[list[Standing]]:
    """One board's rankings, one for each signature. The current one, which was scored last, comes first."""
    ranking_metric = get_ranking_metric(metric_name)
    return [_build_standings(group, ranking_metric, variant) for group in group_by_signature(entries, ranking_metric)]


def group_by_signature(entries: Sequence[Entry], metric: AnyMetric) -> list[list[tuple[Entry, Result]]]:
    """Groups the entries that have `metric` by its signature. Groups and their entries are newest first."""
    groups: dict[str, list[tuple[Entry, Result]]] = {}
    for entry in sorted(entries, key=lambda entry: entry.scored_at or entry.submitted_at, reverse=True):
        if entry.result and metric.name in entry.result.scores:
            groups.setdefault(entry.result.get_signature(metric), []).append((entry, entry.result))
    return list(groups.values())


def has_current_signature(result: Result, entries: Sequence[Entry]) -> bool:
    """Whether `result` has the most recently scored signature of `entries` in each of its metrics."""
    newest_results = {metric: group_by_signature(entries, metric)[0][0][1] for metric in result.metrics}
    return all(
        result.get_signature(metric) == newest.get_signature(metric) for metric, newest in newest_results.items()
    )


def describe_excluded_entries(entries: Sequence[Entry], metric: AnyMetric) -> str:
    """A sentence that counts the entries without `metric`, or "" if there are none."""
    if not (count := sum(bool(entry.result and metric.name not in entry.result.scores) for entry in entries)):
        return ""
    systems = "1 system" if count == 1 else f"{count} systems"
    reason = "with no boxes" if "boxes" in metric.requirements else "that a maintainer has yet to rescore"
    return f"{metric.title} leaves out {systems} {reason}."


def find_standings(entry: Entry, rankings: Sequence[Sequence[Standing]]) -> list[tuple[Standing, int]]:
    """Returns (standing, ranking length) for each of `rankings` that contains `entry`."""
    return [
        (standing, len(standings)) for standings in rankings for standing in standings if standing.entry.id == entry.id
    ]


def serialize_standing(standing: Standing, too_little_text_value: str | None = None) -> JsonObject:
    """The JSON and CSV row of `standing`.

    `too_little_text_value` replaces the value of a score that has too little text.
    """
    entry, (method, unit_count) = standing.entry, standing.sampling
    low, high = standing.primary_score.interval or (None, None)
    score_fields: JsonObject = {}
    for metric in METRICS:
        score = standing.scores[metric.name]
        score_fields[get_summary_key(metric)] = too_little_text_value if score.has_too_little_text else score.value
        if metric.name == standing.metric.name:
            prefix = "cer" if metric.aggregation.is_error_rate else metric.name
            score_fields |= {f"{prefix}_low": low, f"{prefix}_high": high, "on_par_with": standing.on_par_with}
        score_fields |= {
            column.key: score.columns.get(column.key) for column in create_reporter(metric).leaderboard_columns
        }
    return {
        "dataset": entry.board,
        "metric": standing.metric.name,
        "variant": standing.variant,
        "rank": None if standing.primary_score.value is None else standing.rank,
        "rank_range": list(standing.rank_range),
        "tested": standing.is_tested,
        "name": entry.details.name,
        **score_fields,
        "characters": standing.count_characters(standing.variant),
        "missing_page_count": standing.result.missing_page_count,
        "trained_on_pages": entry.details.trained_on_pages,
        "authors": entry.details.authors,
        "link": entry.details.link,
        "description": entry.details.description,
        "owner": entry.owner,
        "date": entry.submitted_at.date().isoformat(),
        "id": entry.id,
        "signature": standing.result.signature,
        "unit": method.unit,
        "scored_units": unit_count,
        "too_little_text": standing.primary_score.has_too_little_text,
    }


def _build_standings(group: list[tuple[Entry, Result]], metric: AnyMetric, variant: str) -> list[Standing]:
    newest_signatures = {
        other.name: result.get_signature(other) for _, result in reversed(group) for other in result.metrics
    }
    group = sorted(group, key=lambda pair: get_name_key(pair[0].details.name))
    results = [result for _, result in group]
    scores_by_metric = {other: get_scores(results, other, variant) for other in METRICS}
    standings = []
    for result_rank in rank_results(results, metric, variant):
        entry, result = group[result_rank.result_index]
        scores = {
            other.name: metric_scores[result_rank.result_index]
            if result.get_signature(other) == newest_signatures.get(other.name)
            else Score()
            for other, metric_scores in scores_by_metric.items()
        }
        rank_fields = result_rank.rank, result_rank.on_par_with, result_rank.rank_range, result_rank.is_tested
        standings.append(Standing(*rank_fields, entry, result, metric, variant, scores))
    return standings
