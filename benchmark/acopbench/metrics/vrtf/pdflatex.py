"""Formula rendering with pdflatex, in batches.

Formulas must come from `sanitize_formula`. They cannot change state outside their TeX box, so they can share a process.
"""

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from acopbench.images.pdfium_lock import PDFIUM_LOCK
from acopbench.metrics.vrtf.drawing import Drawing
from acopbench.metrics.vrtf.formula import ENVIRONMENTS, TOKEN
from acopbench.metrics.vrtf.raw_binarization import threshold_otsu
from acopbench.model.page import Size
from acopbench.model.problems import create_validation_error

RUN_TIMEOUT_SECONDS = 5
PAGE_TIMEOUT_SECONDS = 60
MAX_OUTPUT_BYTES = 8 * 1024**2
_BATCH_SIZE = 100
_READY_MARKER, _DONE_MARKER = "<ready>", "<typeset>"
_REQUIRED_FILES = ("article.cls", "amsmath.sty", "amssymb.sty", "bm.sty", "cmex10.pfb", "msbm10.pfb")
_INSTALL_HINT = (
    "Install TeX with amsmath, amssymb and bm (Debian and Ubuntu: apt install texlive-latex-base), "
    "or use --equations builtin."
)
# `\begin{name}` can run any command, so it is replaced by macros that open and close only the allowed environments.
_PREAMBLE = "\n".join(
    [
        r"\documentclass{article}\usepackage{amsmath,amssymb,bm}\nofiles",
        r"\pdfcompresslevel=0 \pdfobjcompresslevel=0 \pdfhorigin=2pt \pdfvorigin=2pt",
        r"\DeclareTextAccentDefault{\textcircled}{OMS}\def\textdollar{\ensuremath\mathdollar}",
        r"\def\textsection{\ensuremath\S}\def\textdagger{\ensuremath\dag}\def\textsterling{\ensuremath\pounds}",
        *(rf"\def\{end}ENV{name}{{\{end}{{{name}}}}}" for name in ENVIRONMENTS for end in ("begin", "end")),
        r"\newbox\formula\def\ship{\ifdim\wd\formula<0pt \errmessage{Negative width}\fi",
        r"\pdfpagewidth=\dimexpr\wd\formula+4pt\relax",
        r"\pdfpageheight=\dimexpr\ht\formula+\dp\formula+4pt\relax\pdfprimitive\shipout\box\formula}",
        r"\begin{document}\def\label#1{}",
        rf"\message{{^^J{_READY_MARKER}}}",
    ]
)
# LaTeX takes these symbols from fonts that a minimal TeX installation lacks.
_SYMBOL_COMMANDS = {
    "×": r"\times",
    "÷": r"\div",
    "±": r"\pm",
    "·": r"\cdot",
    "°": r"{}^\circ",
    "µ": r"\mu",
    "…": r"\ldots",
}
_SYMBOL_COMMANDS |= {"¹": "{}^1", "²": "{}^2", "³": "{}^3", "→": r"\rightarrow", "←": r"\leftarrow", "¬": r"\neg"}
# A backquote could hide a brace from TeX, and let a formula escape its box.
_SYMBOL_COMMANDS["`"] = r"{}^\backprime"
_TEX_VARIABLES = {"openin_any": "p", "openout_any": "p", "shell_escape": "f", "MKTEXPK": "0", "MKTEXTFM": "0"}
_INHERITED_VARIABLES = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP")


def check_installation() -> None:
    """Raises a validation error unless pdflatex and all `_REQUIRED_FILES` are installed."""
    if not (shutil.which("pdflatex") and shutil.which("kpsewhich")):
        raise create_validation_error("no-tex", f"pdflatex and kpsewhich are not on the PATH. {_INSTALL_HINT}")
    paths = subprocess.run(
        ["kpsewhich", *_REQUIRED_FILES], env=_create_environment(), capture_output=True, check=False
    ).stdout
    if missing_files := [name for name in _REQUIRED_FILES if f"/{name}".encode() not in paths]:
        raise create_validation_error("no-tex", f"TeX lacks {', '.join(missing_files)}. {_INSTALL_HINT}")


def draw_formulas(jobs: Sequence[tuple[str, Size]], dpi: int) -> list[Drawing | None]:
    drawings: list[Drawing | None] = [None] * len(jobs)
    deadline = time.monotonic() + PAGE_TIMEOUT_SECONDS
    indexes = range(len(jobs))
    batches = [indexes[start : start + _BATCH_SIZE] for start in indexes[::_BATCH_SIZE]]
    while batches and time.monotonic() < deadline:
        batch = batches.pop(0)
        pdf, log = _compile_formulas([jobs[index][0] for index in batch])
        if pdf is not None:
            drawings[batch.start : batch.stop] = _rasterize_pdf(pdf, [jobs[index][1] for index in batch], dpi)
            continue
        # TeX failed at some formula. Retry it at the start of a batch, since an earlier one may be the cause.
        done_count = log.count(_DONE_MARKER)
        if done_count == 0:
            retries = [batch[1:]]
        elif len(batch) > 1:
            split_index = done_count if done_count < len(batch) else len(batch) // 2
            retries = [batch[:split_index], batch[split_index:]]
        else:
            retries = []
        batches[:0] = filter(None, retries)
    return drawings


def _compile_formulas(formulas: Sequence[str]) -> tuple[bytes | None, str]:
    """Returns `(pdf, log)`. `pdf` has one page per formula, and is None if compilation failed."""
    lines = [_PREAMBLE]
    for formula in formulas:
        formula = TOKEN.sub(_convert_token, formula)
        # The progress marker has its own line, because TeX's error messages quote the line that failed.
        lines += [rf"\setbox\formula\hbox{{$\displaystyle{{{formula}}}$}}\ship", rf"\message{{^^J{_DONE_MARKER}}}"]
    with tempfile.TemporaryDirectory(prefix="acopbench-") as name:
        directory = Path(name)
        (directory / "page.tex").write_text("\n".join([*lines, r"\end{document}"]), encoding="utf-8")
        succeeded = _run_pdflatex(directory)
        pdf = directory / "page.pdf"
        log = (directory / "output.txt").read_text(encoding="utf-8", errors="replace")
        if _READY_MARKER not in log:  # otherwise every formula would fail, and silently lower the score
            error = next((line for line in log.splitlines() if line.startswith("!")), log[-200:] or "no output")
            raise create_validation_error("no-tex", f"pdflatex failed to start ({error.strip('! .')}). {_INSTALL_HINT}")
        return pdf.read_bytes() if succeeded and pdf.exists() and pdf.stat().st_size < MAX_OUTPUT_BYTES else None, log


def _convert_token(token: re.Match[str]) -> str:
    if token[1]:
        return rf"\{token[1]}ENV{token[2]} "
    return rf"\ensuremath{{{_SYMBOL_COMMANDS[token[0]]}}}" if token[0] in _SYMBOL_COMMANDS else token[0]


def _run_pdflatex(directory: Path) -> bool:
    """Returns whether page.tex in `directory` compiled without errors within `RUN_TIMEOUT_SECONDS`."""
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    with (
        (directory / "output.txt").open("wb") as log_file,
        subprocess.Popen(
            command,
            cwd=directory,
            env=_create_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
        ) as process,
    ):
        if sys.platform == "linux":
            import resource

            with suppress(OSError):
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES))
        try:
            return process.wait(RUN_TIMEOUT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            process.kill()


def _create_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ} | _TEX_VARIABLES


def _rasterize_pdf(pdf: bytes, sizes: Sequence[Size], dpi: int) -> list[Drawing | None]:
    """Rasterizes only the part of each PDF page that fits its entry in `sizes`, which bounds memory use."""
    import pypdfium2

    scale = dpi / 72
    drawings: list[Drawing | None] = []
    with PDFIUM_LOCK, pypdfium2.PdfDocument(pdf) as document:
        for page, (width_px, height_px) in zip(document, sizes, strict=True):
            width, height = page.get_size()
            clipped = math.ceil(width * scale) > width_px or math.ceil(height * scale) > height_px
            page.set_cropbox(0, max(0, height - height_px / scale), min(width, width_px / scale), height)
            bitmap = page.render(scale=scale, grayscale=True)
            drawings.append(Drawing(threshold_otsu(bitmap.to_numpy()[:height_px, :width_px]) > 0, clipped))
            bitmap.close()
    return drawings
