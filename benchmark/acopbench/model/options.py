"""The options of a run. This module has no heavy imports, so that `--help` is fast."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

from acopbench.model.problems import create_validation_error
from acopbench.system.files import expand_user_path

OVERLAYS = ("unfiltered", "all", "none")
EQUATION_RENDERERS = ("builtin", "pdflatex")
UNREADABLE = ("refuse", "empty")
ABLATIONS = ("resize", "align")
DEFAULT_DPI = 200

Progress = Callable[[str, int, int], None]
"""Progress callback: `(stage_name, completed_page_count, total_page_count)`."""


@dataclass(frozen=True)
class Options:
    name: str | None = None
    """The system's name. None uses the name of the predictions directory."""
    filters: tuple[str, ...] = ()
    """The filters of the custom variant."""
    without: tuple[str, ...] = ()
    """The names of the metrics to leave out."""
    overlays: Literal["unfiltered", "all", "none"] = "unfiltered"
    skip_missing: bool = False
    unreadable: Literal["refuse", "empty"] | None = None
    """How to handle a corrupt prediction file. None is like "refuse", but the error also names this option."""
    watermarks: tuple[str, ...] = ()
    """Watermark phrases in addition to the default ones."""
    scale: str | None = None
    doubts_scale: bool = False
    """Whether a severe mismatch with an explicit `scale` is an error instead of a warning."""
    format: str | None = None
    font: Path | None = None
    equations: Literal["builtin", "pdflatex"] = "builtin"
    formulas: Path | None = None
    figures: bool = False
    ablate: tuple[str, ...] = ()
    raw_scans: bool = False
    language_sample: Any = None
    """A text file's path, or anything that names a dataset."""
    dpi: int | None = None
    """The resolution at which PDF pages are rendered. None uses `DEFAULT_DPI`."""
    first_page: int | None = None
    """The number in the file name of a PDF's first page. None infers it from the file names."""
    jobs: int | None = None
    """The number of worker processes. None uses one per core."""
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, values, choices in (
            ("overlays", [self.overlays], OVERLAYS),
            ("equations", [self.equations], EQUATION_RENDERERS),
            ("unreadable", [self.unreadable] if self.unreadable else [], UNREADABLE),
            ("ablate", self.ablate, ABLATIONS),
        ):
            for value in values:
                if value not in choices:
                    raise create_validation_error(
                        "bad-option", f"{name} cannot be {value!r}. Choose from {', '.join(choices)}."
                    )
        for name, number in ("jobs", self.jobs), ("dpi", self.dpi):
            if number is not None and (not isinstance(number, Real) or number < 1):
                raise create_validation_error("bad-option", f"{name} cannot be {number!r}. Give 1 or more.")
        if self.first_page is not None and (not isinstance(self.first_page, Integral) or self.first_page < 0):
            raise create_validation_error("bad-option", f"first_page cannot be {self.first_page!r}. Give 0 or more.")
        if self.scale is not None:
            from acopbench.model.scale import check_scale

            try:
                check_scale(self.scale)
            except ValueError as error:
                raise create_validation_error("bad-option", str(error)) from None


DEFAULTS = Options()


def parse_options(values: Mapping[str, Any]) -> Options:
    """Converts user input: None means the default, paths become absolute, and `a,b` is a list."""
    arguments = {name: value for name, value in values.items() if value is not None}
    if not arguments.pop("vrtf", True):
        arguments["without"] = ("vrtf",)
    for name, value in arguments.items():
        if name in ("font", "formulas"):
            arguments[name] = expand_user_path(value).absolute()
        elif name == "scale":
            arguments[name] = str(value)
        elif name in ("filters", "ablate"):
            arguments[name] = tuple(value.replace(" ", "").split(",") if isinstance(value, str) else value)
        elif name == "watermarks":
            arguments[name] = (value,) if isinstance(value, str) else tuple(value)
    return Options(**arguments)
