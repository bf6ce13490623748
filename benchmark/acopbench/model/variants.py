"""The variants: the sets of filters under which every error rate is reported."""

from typing import NamedTuple


class Variant(NamedTuple):
    title: str
    meaning: str
    filters: tuple[str, ...]
    report: str
    """The file name of its region CER report, which is the upstream kit's."""


UNFILTERED, CUSTOM = "unfiltered", "custom"
_REPORT = "overall_accuracy_filtered_{}_report.json"
VARIANTS = {
    UNFILTERED: Variant("All text", "Every transcribed box.", (), "overall_accuracy_report.json"),
    "non_armenian": Variant(
        "Armenian only",
        "Without boxes in which over 90% of the letters are Latin or Cyrillic.",
        ("non-armenian",),
        _REPORT.format("non_armenian"),
    ),
    "image_header": Variant(
        "No pictures or headers",
        "Without boxes labelled as a picture, a headline or a masthead.",
        ("image-header",),
        _REPORT.format("graphics_headers_images_photos"),
    ),
    "all": Variant(
        "Armenian, no pictures or headers", "Without both.", ("non-armenian", "image-header"), _REPORT.format("all")
    ),
}
"""The variants of every run."""


def get_variant_title(name: str) -> str:
    """The title of a variant. The custom one keeps its name, since its title depends on a run's filters."""
    return VARIANTS[name].title if name in VARIANTS else name


def get_run_variants(filters: tuple[str, ...]) -> dict[str, Variant]:
    """`VARIANTS`, plus the custom variant if `filters` is not empty."""
    custom = Variant(f"No {', '.join(filters)}", "Under the filters of this run.", filters, _REPORT.format(CUSTOM))
    return VARIANTS | {CUSTOM: custom} if filters else VARIANTS
