"""The problems of a submission as a whole, from the validations of its pages."""

from collections.abc import Sequence

from acopbench.model.problems import Problem
from acopbench.predictions.corrupt_files import add_unreadable_advice
from acopbench.run.page_steps import PageValidation, RunConfig
from acopbench.run.sources import PageSource
from acopbench.scale_check.decision import find_scale_problems
from acopbench.text.number_formatting import format_truncated_list

_MAX_LISTED_PAGES = 50


def collect_problems(source: PageSource, config: RunConfig, validations: Sequence[PageValidation]) -> list[Problem]:
    problems = list(source.problems)
    is_option_named = config.options.unreadable is not None
    for validation in validations:
        if validation.is_unreadable and not is_option_named:
            problems += add_unreadable_advice(validation.problems)
            is_option_named = True
        else:
            problems += validation.problems
    problems += _check_boxes(source, config, validations)
    return problems + find_scale_problems([page.scale_evidence for page in validations], config.options.doubts_scale)


def describe_missing_pages(page_names: Sequence[str], config: RunConfig) -> list[Problem]:
    """One warning, or none if `page_names` is empty."""
    if not page_names:
        return []
    are_skipped = config.options.skip_missing and config.mode.has_truth
    outcome = "left out, so the result is partial" if are_skipped else "scored as empty"
    count = len(page_names)
    subject = "1 page has no prediction and is" if count == 1 else f"{count} pages have no prediction and are"
    return [Problem("missing-pages", f"{subject} {outcome}: {_list_pages(page_names)}", severity="warning")]


def _check_boxes(source: PageSource, config: RunConfig, validations: Sequence[PageValidation]) -> list[Problem]:
    """A submission's first page decides which metrics run, so the other pages must agree with it."""
    with_boxes = [page.page_name for page in validations if page.has_boxes]
    without_boxes = [page.page_name for page in validations if page.has_boxes is False]
    box_metrics = [metric for metric in config.metrics if "boxes" in metric.requirements]
    if without_boxes and with_boxes and (box_metrics or source.side_without_boxes):
        message = f"some pages' predictions have boxes ({_list_pages(with_boxes)}) and some have none "
        message += f"({_list_pages(without_boxes)}). Give boxes for every page, or text for every page."
        return [Problem("some-boxes", message)]
    if without_boxes and box_metrics:
        message = f"{box_metrics[0].title} needs boxes, and the predictions for these pages are text with none: "
        return [Problem("no-boxes", f"{message}{_list_pages(without_boxes)}. Page CER scores text, against a truth.")]
    return []


def _list_pages(page_names: Sequence[str]) -> str:
    return format_truncated_list(page_names, _MAX_LISTED_PAGES)
