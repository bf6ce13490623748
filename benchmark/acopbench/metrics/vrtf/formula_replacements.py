"""Parsing of the `--formulas` file, which replaces predicted equations that cannot be typeset."""

import json
from pathlib import Path

from acopbench.model.limits import PREDICTION_FILE_BYTES
from acopbench.model.problems import create_validation_error

_FORMAT_HINT = 'Write {"IMG_PATH": "LATEX"}, or {"formulas": {"IMG_PATH": {"cleaned_latex": "LATEX"}}}.'


def read_formulas(path: Path) -> dict[str, str]:
    """Returns LaTeX by `img_path`. Empty and null entries are omitted."""
    name = str(path)
    try:
        with path.open("rb") as file:
            data = file.read(PREDICTION_FILE_BYTES + 1)
    except OSError as error:
        raise create_validation_error(
            "unreadable-formulas", f"cannot be read ({error.strerror}). Specify a JSON file.", name
        ) from None
    if len(data) > PREDICTION_FILE_BYTES:
        limit = f"{PREDICTION_FILE_BYTES // 1024**2} MiB"
        raise create_validation_error(
            "unreadable-formulas", f"exceeds the size limit of {limit}. Keep only this document's formulas.", name
        )
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        hint = (
            "Write each backslash twice."
            if "escape" in error.msg
            else f"{_FORMAT_HINT} Remove comments and trailing commas."
        )
        message = f"is not JSON ({error.msg}). {hint}"
        raise create_validation_error("unreadable-formulas", message, name, error.lineno) from None
    except ValueError, RecursionError:
        raise create_validation_error("unreadable-formulas", f"is not JSON in UTF-8. {_FORMAT_HINT}", name) from None

    entries = document.get("formulas", document) if isinstance(document, dict) else document
    if not isinstance(entries, dict):
        raise create_validation_error(
            "unreadable-formulas", f"contains no object of formulas, got {type(entries).__name__}. {_FORMAT_HINT}", name
        )
    formulas = {}
    for img_path, entry in entries.items():
        latex = entry
        if isinstance(entry, dict) and (entries is not document or "cleaned_latex" in entry):
            latex = entry.get("cleaned_latex")
        if not isinstance(latex, str | None):
            raise create_validation_error(
                "unreadable-formulas",
                f"the formula for {img_path!r} is not text, got {type(latex).__name__}. {_FORMAT_HINT}",
                name,
            )
        if latex and ("\b" in latex or "\f" in latex):  # JSON decodes unescaped \beta and \frac to these
            raise create_validation_error(
                "unreadable-formulas",
                f"the formula for {img_path!r} contains a control character. Write each backslash twice.",
                name,
            )
        if latex:
            formulas[img_path] = latex
    return formulas
