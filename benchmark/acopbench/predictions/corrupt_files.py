"""Distinguishes errors in one corrupt file from errors in the settings of the whole submission."""

from collections.abc import Sequence
from dataclasses import replace

from acopbench.model.problems import Problem

_SUBMISSION_ERROR_KINDS = frozenset(
    (
        "ambiguous-format",
        "ambiguous-number",
        "no-page-size",
        "page-count",
        "page-shape",
        "paragraph-rows",
        "unknown-text-key",
        "wrong-format",
    )
)
"""Scoring a page with one of these errors as empty would hide a wrong setting."""


def is_corrupt_file(problems: Sequence[Problem]) -> bool:
    """`problems` are those of parsing one page's file."""
    kinds = {problem.kind for problem in problems if problem.severity == "error"}
    return bool(kinds) and kinds.isdisjoint(_SUBMISSION_ERROR_KINDS)


def create_empty_page_warning(problems: Sequence[Problem]) -> Problem:
    """The warning that replaces the problems of a corrupt file."""
    first_error = next(problem for problem in problems if problem.severity == "error")
    message = f"the page is scored as empty, because {first_error.description}"
    return replace(first_error, kind="unreadable-prediction", description=message, severity="warning")


def add_unreadable_advice(problems: Sequence[Problem]) -> list[Problem]:
    """Marks the first error, so that the command's advice for it names --unreadable."""
    first_error = next(problem for problem in problems if problem.severity == "error")
    parameters = {**first_error.parameters, "can_score_as_empty": True}
    return [replace(first_error, parameters=parameters) if problem is first_error else problem for problem in problems]
