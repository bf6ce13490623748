"""Advice that depends on the interface, selected by a problem's kind and parameters.

This module has the table for the command and the Python API. `text/form_advice.py` has the one for web forms.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

type ProblemParameter = str | int | float | bool | None


class AdviceTemplate(NamedTuple):
    kind: str | None
    """The problem kind that it applies to. None matches every kind."""
    required_parameter: str | None
    """It applies only to a problem that has this parameter. None requires no parameter."""
    text: str
    """A `str.format` template whose fields are the problem's parameters."""


type AdviceTable = Sequence[AdviceTemplate]

RESIZE_FACTOR_HINT = "(exactly: the scan's size divided by that of the image the engine saw)"

COMMAND_ADVICE: AdviceTable = (
    AdviceTemplate("wrong-scale", "scale", "Pass --scale {scale}."),
    AdviceTemplate("wrong-scale", "resize_factor", f"Pass --scale {{resize_factor}} {RESIZE_FACTOR_HINT}."),
    AdviceTemplate("wrong-scale", "outlier_scale", "Otherwise pass --scale {outlier_scale}."),
    AdviceTemplate("wrong-scale", "estimated_dpi", "Pass --dpi with the resolution that the engine used."),
    AdviceTemplate("wrong-scale", "applied_scale", "If they are right as they stand, pass --scale {applied_scale}."),
    AdviceTemplate("box-off-page", None, "For coordinates that are not pixels, pass --scale."),
    AdviceTemplate("no-page-size", "unit", "Or pass --scale with the number of pixels per {unit}."),
    AdviceTemplate(
        "page-numbers", "page_count", "Pass --first-page with the number that the first page's file has, or would have."
    ),
    AdviceTemplate("ambiguous-format", "formats", "Pass --format with the right one."),
    AdviceTemplate("wrong-format", "format", "Correct --format {format}, or leave it out."),
    AdviceTemplate("unknown-format", "truth_format", "Pass it as --dataset."),
    AdviceTemplate("no-boxes", "text_format", "To read the file as text, pass --format {text_format}."),
    AdviceTemplate(
        "no-boxes", "split", "Check --split, or name the column that has the boxes with --annotations-column."
    ),
    AdviceTemplate("no-box-field", "field_names", "Name it with --box-field."),
    AdviceTemplate("fields", "field_role", "Or pass its name as --{field_role}-field."),
    AdviceTemplate("fields", "text_fields", "Choose one with --text-field."),
    AdviceTemplate("odd-page", "box_units", "Or confirm the units with --box-units."),
    AdviceTemplate("inverted-box", "box_format", "Or choose another --box-format."),
    AdviceTemplate(
        "box-convention",
        "example_box",
        "Or specify the convention with --box-format corners|xywh and --box-units pixels|percent|0-1|0-1000.",
    ),
    AdviceTemplate("no-scan", "metric", "Or pass --no-{metric}."),
    AdviceTemplate("others-entry", "owner", "Or pass --as-maintainer to replace their entry."),
    AdviceTemplate(
        None,
        "can_score_as_empty",
        'Or pass --unreadable empty (in Python, unreadable="empty") to score such a page as empty.',
    ),
)


def format_advice(table: AdviceTable, kind: str, parameters: Mapping[str, ProblemParameter]) -> list[str]:
    """The sentences of `table` that apply to a problem, in the table's order."""
    return [
        template.text.format_map(parameters)
        for template in table
        if template.kind in (None, kind) and template.required_parameter in (None, *parameters)
    ]
