"""Builds the ranking of `acopbench table` from stored results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.registry import METRICS, get_rankable_metrics
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.variants import UNFILTERED
from acopbench.results.compare import check_comparable
from acopbench.results.ranking import Rank, rank_results
from acopbench.results.result import Result, Score, get_scores
from acopbench.results.storage import read_result
from acopbench.system.files import decode_os_string


@dataclass(frozen=True)
class RankingTableRow:
    name: str
    result: Result
    rank: Rank
    score: Score
    """The score in `RankingTable.metric`."""
    other_scores: list[Score]
    """One score for each of `RankingTable.other_metrics`."""


@dataclass(frozen=True)
class RankingTable:
    metric: AnyMetric
    other_metrics: list[AnyMetric]
    """The other metrics that any result has, under one signature."""
    variant: str
    rows: list[RankingTableRow]
    """Best first."""


def build_ranking_table(
    paths: Sequence[Path], metric_name: str | None = None, variant: str = UNFILTERED
) -> RankingTable:
    """`metric_name` defaults to the first rankable metric that all results have. Duplicate `paths` are ignored."""
    paths = list({path.resolve(): path for path in paths}.values())
    results = list(map(read_result, paths))
    metric = _select_metric(paths, results, metric_name)
    for path, result in zip(paths, results, strict=True):
        try:
            check_comparable(results[0], result, metric, variant)
        except Refused as error:
            problem = error.problems[0]
            raise create_validation_error(problem.kind, problem.message, f"{paths[0]} (A) and {path} (B)") from None
    other_metrics = [
        other
        for other in METRICS
        if other is not metric
        and len({result.get_signature(other) for result in results if result.get_score(other, variant)}) == 1
    ]
    named_results = sorted(zip(_get_system_names(paths, results), results, strict=True), key=lambda pair: pair[0])
    results = [result for _, result in named_results]
    scores_by_metric = [get_scores(results, column_metric, variant) for column_metric in (metric, *other_metrics)]
    rows = []
    for result_rank in rank_results(results, metric, variant):
        score, *other_scores = (scores[result_rank.result_index] for scores in scores_by_metric)
        rows.append(RankingTableRow(*named_results[result_rank.result_index], result_rank, score, other_scores))
    return RankingTable(metric, other_metrics, variant, rows)


def _select_metric(paths: Sequence[Path], results: Sequence[Result], metric_name: str | None) -> AnyMetric:
    metrics = get_rankable_metrics()
    if not (candidates := [metric for name, metric in metrics.items() if metric_name in (None, name)]):
        message = f"a table cannot be ranked by {metric_name!r}. Choose from {', '.join(metrics)}."
        raise create_validation_error("unknown-metric", message)
    for metric in candidates:
        paths_without_metric = [
            path for path, result in zip(paths, results, strict=True) if metric.name not in result.scores
        ]
        if not paths_without_metric:
            return metric
    advice = "Choose another --metric." if metric_name else "Score it with `acopbench evaluate`."
    raise create_validation_error(
        "no-metric", f"the result has no {metric.title}. {advice}", str(paths_without_metric[0])
    )


def _get_system_names(paths: Sequence[Path], results: Sequence[Result]) -> list[str]:
    """An unnamed result gets the name of its directory. Duplicate names get the path as a suffix."""
    names = [
        result.name or decode_os_string((result.directory.resolve() if result.directory else path.with_suffix("")).name)
        for path, result in zip(paths, results, strict=True)
    ]
    counts = Counter(names)
    return [
        name + f" ({decode_os_string(str(path))})" * (counts[name] > 1) for name, path in zip(names, paths, strict=True)
    ]
