"""Prevents a stored entry from being scored on pages that its predictions were not made for."""

from collections.abc import Sequence

from acopbench.model.problems import create_validation_error
from acopbench.model.variants import UNFILTERED
from acopbench.results.result import Result
from acopbench.results.signature import parse_signature
from acopbench.text.number_formatting import format_truncated_list
from acopboard.entry import Entry

_MAX_LISTED_PAGES = 10
_MIN_UNRELATED_CER, _MIN_CER_INCREASE = 0.5, 0.25
"""A page counts as replaced, not corrected, if its new CER and its CER increase both exceed these thresholds."""


def check_added_pages(entry: Entry, missing_pages: Sequence[str]) -> None:
    """Raises `Refused` if any of `missing_pages`, which have no prediction now, was not missing at submission."""
    if entry.missing_pages is not None:
        previously_missing = set(entry.missing_pages)
    else:
        previously_missing = (
            {page.page_name for page in entry.result.pages if page.is_missing} if entry.result else set()
        )
    if added_pages := [name for name in missing_pages if name not in previously_missing]:
        verb = "may have been" if entry.missing_pages is None and not entry.result else "were"
        message = f"there is no prediction for pages that {verb} added or renamed after this entry was submitted"
        raise create_validation_error(
            "pages-changed", f"{message} ({_format_page_list(added_pages)}). Submit it again for the current pages."
        )


def check_replaced_pages(entry: Entry, result: Result) -> None:
    """Raises `Refused` if a page name now refers to different text, as after renumbering.

    An entry does not store the truth, so the evidence is that the truth changed and that every error rate of a page
    rose from `entry.result` to `result` by more than a correction explains.
    """
    if not entry.result or _get_content_digest(entry.result) == _get_content_digest(result):
        return
    metrics = [
        metric for metric in result.metrics if metric.aggregation.is_error_rate and metric.name in entry.result.scores
    ]
    old_pages = {page.page_name: page for page in entry.result.pages}
    replaced_pages = []
    for page in result.pages:
        if metrics and (old_page := old_pages.get(page.page_name)):
            rates = [
                [_compute_cer(*row.statistics[metric.name].get_ratio(UNFILTERED)) for row in (old_page, page)]
                for metric in metrics
            ]
            if not page.is_missing and all(
                new > max(_MIN_UNRELATED_CER, old + _MIN_CER_INCREASE) for old, new in rates
            ):
                replaced_pages.append(page.page_name)
    if replaced_pages:
        message = (
            f"the truth of some pages no longer matches this entry's predictions ({_format_page_list(replaced_pages)})."
        )
        raise create_validation_error(
            "pages-changed", f"{message} They may be renumbered or replaced. Submit it again for them."
        )


def describe_removed_pages(entry: Entry, result: Result) -> str:
    """A clause that names the pages that `entry.result` has and `result` lacks, or "" if there are none."""
    current_pages = {page.page_name for page in result.pages}
    old_pages = [page.page_name for page in entry.result.pages] if entry.result else []
    removed_pages = [name for name in old_pages if name not in current_pages]
    return f" without the pages that were removed ({_format_page_list(removed_pages)})" if removed_pages else ""


def _get_content_digest(result: Result) -> str | None:
    return parse_signature(result.signature).get("content")


def _compute_cer(edit_count: int, character_count: int) -> float:
    return min(edit_count / max(character_count, 1), 1.0)


def _format_page_list(page_names: Sequence[str]) -> str:
    prefix = f"{len(page_names):,} in all: " if len(page_names) > _MAX_LISTED_PAGES else ""
    return prefix + format_truncated_list(page_names, _MAX_LISTED_PAGES)
