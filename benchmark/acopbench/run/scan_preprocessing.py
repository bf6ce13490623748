"""The pass over the scans before scoring. It hashes them, and calibrates the metrics that require them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.page import Page, Scan
from acopbench.model.problems import Problem, Refused
from acopbench.run.page_steps import PageJob, PreprocessedScan, RunConfig, preprocess_scan
from acopbench.run.sources import PageSource
from acopbench.run.workers import Workers
from acopbench.truth.shard_scans import PACKED, disable_unpacking, download_shard, stream_scans

_INK_SCALE_PAGE_COUNT = 12
"""With no truth, the scale of the boxes is tested against the ink on this many pages."""


def preprocess_scans(
    source: PageSource, indexes: Sequence[int], config: RunConfig, workers: Workers
) -> dict[int, PreprocessedScan]:
    """Returns the scans by page index, with calibrated references.

    A source is calibrated on all of its pages, in `indexes` or not, so that every run gets the same references.
    """
    metrics = [metric for metric in config.metrics if "scan" in metric.requirements]
    if metrics and (names := [source.pages[index].name for index in indexes if not source.pages[index].scan]):
        message = f"this page has no scan, which {metrics[0].title} needs. Add it."
        raise Refused(*(Problem("no-scan", message, name, parameters={"metric": metrics[0].name}) for name in names))
    has_truth, selected, missing = config.mode.has_truth, set(indexes), set(source.missing_pages)
    groups = _group_by_source(source, selected)
    all_indexes = sorted(index for group in groups for index in group)
    predicted = [index for index in all_indexes if source.pages[index].name not in missing]
    ink_scale_indexes = set() if has_truth else set(sample_evenly(predicted))
    selected_config = replace(config, metrics=metrics)
    calibration_config = replace(selected_config, writes_reports=False)

    def create_job(index: int, page: Page) -> PageJob:
        file = None if has_truth else source.get_file(index)
        page_config = selected_config if index in selected else calibration_config
        return PageJob(page_config, page, file, tests_ink_scale=index in ink_scale_indexes)

    # Unpacking suits a single page, as others may be asked for next, and a cluster, whose machines read for themselves.
    streams = len(indexes) > 1 and not config.options.scheduler
    scans = _read_scans(source.pages, all_indexes, create_job, workers, streams)
    problems = [scan.problem for scan in scans.values() if scan.problem]
    if problems and config.mode is not EvaluationMode.DELIVERY:
        raise Refused(*problems)
    for group in groups:
        measured = [scans[index].references for index in group if scans[index].references]
        for metric in metrics:
            calibrated = metric.calibrate_references([references[metric.name] for references in measured])
            for references, reference in zip(measured, calibrated, strict=True):
                references[metric.name] = reference
    return scans


def sample_evenly(indexes: Sequence[int]) -> list[int]:
    """Returns all of `indexes`, or `_INK_SCALE_PAGE_COUNT` evenly spaced ones if there are more."""
    count = min(len(indexes), _INK_SCALE_PAGE_COUNT)
    return [indexes[(2 * step + 1) * len(indexes) // (2 * count)] for step in range(count)]


def _read_scans(
    pages: Sequence[Page],
    indexes: list[int],
    create_job: Callable[[int, Page], PageJob],
    workers: Workers,
    streams: bool,
) -> dict[int, PreprocessedScan]:
    """With `streams`, a page that turns out to need an image from a shard is sent again, with the image."""

    def read_batch(
        batch: list[int], scans: Iterable[Scan | None], are_large: bool = False
    ) -> dict[int, PreprocessedScan]:
        jobs = (create_job(index, replace(pages[index], scan=scan)) for index, scan in zip(batch, scans, strict=True))
        return dict(
            zip(batch, workers.map_in_order(preprocess_scan, jobs, "Reading scans", len(batch), are_large), strict=True)
        )

    scans = (pages[index].scan for index in indexes)
    results = read_batch(indexes, map(disable_unpacking, scans) if streams else scans)
    shards: dict[str, list[int]] = {}
    for index in indexes:
        if (problem := results[index].problem) and problem.kind == PACKED:
            shards.setdefault(pages[index].origin, []).append(index)
    if shards:
        list(
            workers.map_in_order(
                download_shard, (pages[shard[0]].scan for shard in shards.values()), "Fetching shards", len(shards)
            )
        )
        # The smallest shard comes first, as the workers wait while it is opened.
        packed = [index for shard in sorted(shards.values(), key=len) for index in shard]
        results |= read_batch(packed, stream_scans(pages[index].scan for index in packed), are_large=True)
    return results


def _group_by_source(source: PageSource, selected: set[int]) -> list[list[int]]:
    """The indexes of the scanned pages of each source that has a `selected` page, in the order of their names.

    A page with no source is its own group in a benchmark. Otherwise all such pages are one document.
    """
    groups: dict[str | int, list[tuple[str, int]]] = {}
    for index, page in enumerate(source.pages):
        if page.scan:
            groups.setdefault(page.source or (index if source.mode.has_truth else ""), []).append((page.name, index))
    sorted_groups = ([index for _, index in sorted(group)] for group in groups.values())
    return [group for group in sorted_groups if selected.intersection(group)]
