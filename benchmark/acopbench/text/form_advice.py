"""Formats problems for web forms, which have a Scale field and none of the command's options."""

from collections.abc import Iterable

from acopbench.model.advice import RESIZE_FACTOR_HINT, AdviceTable, AdviceTemplate
from acopbench.model.problems import Problem, format_problems

SCALE_HINT = "Leave it empty unless a message asks for it."

FORM_ADVICE: AdviceTable = (
    AdviceTemplate("wrong-scale", "scale", "Set Scale to {scale}."),
    AdviceTemplate("wrong-scale", "resize_factor", f"Set Scale to {{resize_factor}} {RESIZE_FACTOR_HINT}."),
    AdviceTemplate("wrong-scale", "outlier_scale", "Otherwise set Scale to {outlier_scale}."),
    AdviceTemplate("wrong-scale", "dpi_factor", "Set Scale to {dpi_factor}."),
    AdviceTemplate("wrong-scale", "applied_scale", "If they are right as they stand, set Scale to {applied_scale}."),
    AdviceTemplate("box-off-page", None, "For coordinates that are not pixels, set Scale."),
    AdviceTemplate("no-page-size", "unit", "Or set Scale to the number of pixels per {unit}."),
    AdviceTemplate("page-numbers", "page_count", "Upload one file for each page, numbered from 1 to {page_count}."),
    AdviceTemplate("others-entry", "owner", "Or confirm that you replace their entry as a maintainer."),
)


def format_problems_for_form(problems: Iterable[Problem]) -> str:
    return format_problems(problems, FORM_ADVICE)
