"""Construction of the `RenderStyle` from a run's options."""

from functools import lru_cache
from pathlib import Path

from acopbench.images.glyphs import load_font
from acopbench.metrics.vrtf.formula_replacements import read_formulas
from acopbench.metrics.vrtf.render import RenderStyle
from acopbench.model.options import Options
from acopbench.system import files


def load_style(options: Options) -> RenderStyle:
    """The font and the formulas are cached per process, so this can be called for each page."""
    path = options.formulas
    formulas = _load_formulas(path, path.is_file() and files.get_file_fingerprint(path)) if path else {}
    return RenderStyle(load_font(options.font), options.equations, options.figures, formulas)


@lru_cache(1)
def _load_formulas(path: Path, _file_version: object) -> dict[str, str]:
    return read_formulas(path)
