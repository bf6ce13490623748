"""Which part of a dataset to read, and overrides of what the reader would infer."""

from dataclasses import dataclass

from acopbench.model.problems import create_validation_error

BOX_FORMATS = ("corners", "xywh")
BOX_UNITS = ("pixels", "percent", "0-1", "0-1000")
ABSENT = "none"
"""The option value that disables an optional column or field."""


@dataclass(frozen=True)
class DatasetOptions:
    """Each field is the command-line option of the same name. The reader infers those that are None."""

    split: str = "test"
    revision: str | None = None
    config: str | None = None
    page_status: str | None = None
    """Comma-separated Transkribus statuses."""
    page_id_column: str | None = None
    source_column: str | None = None
    image_column: str | None = None
    width_column: str | None = None
    height_column: str | None = None
    annotations_column: str | None = None
    id_field: str | None = None
    label_field: str | None = None
    text_field: str | None = None
    box_field: str | None = None
    """One name, or four comma-separated names."""
    rotation_field: str | None = None
    box_format: str | None = None
    box_units: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.page_status, str | None):
            object.__setattr__(self, "page_status", ",".join(self.page_status))
        for name, allowed in (("box_format", BOX_FORMATS), ("box_units", BOX_UNITS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise create_validation_error(
                    "bad-option", f"{format_flag(name)} must be one of {', '.join(allowed)}, got {value!r}."
                )

    def get_override_flags(self) -> list[str]:
        """The flags of the column, field and box options that are set."""
        selections = ("split", "revision", "config", "page_status")
        return [format_flag(name) for name, value in vars(self).items() if value and name not in selections]


def format_flag(option: str) -> str:
    return "--" + option.replace("_", "-")
