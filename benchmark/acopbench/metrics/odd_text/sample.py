"""The text of a language sample, from a text file or from any dataset."""

import os
from pathlib import Path
from typing import Any

from acopbench.formats.syntax import validate_utf8
from acopbench.metrics.odd_text.ngram_model import normalize_model_text
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system.files import expand_user_path

MIN_SAMPLE_LENGTH, MAX_SAMPLE_LENGTH = 1000, 300_000
_DATASET_SUFFIXES = (".json", ".jsonl", ".xml", ".alto", ".parquet", ".arrow", ".zip")


def read_sample(source: Any) -> str:
    """Returns the first `MAX_SAMPLE_LENGTH` characters of the normalized text of `source`."""
    path = expand_user_path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() not in _DATASET_SUFFIXES and (path.is_file() or path.suffix.lower() == ".txt"):
        text = _read_file_text(path)
    else:
        text = _read_dataset_text(source)
    text = normalize_model_text(text[: 2 * MAX_SAMPLE_LENGTH])[:MAX_SAMPLE_LENGTH]
    if len(text) < MIN_SAMPLE_LENGTH:
        message = (
            f"the language sample has {len(text)} characters. Provide at least {MIN_SAMPLE_LENGTH:,}, or a few pages."
        )
        raise create_validation_error("short-sample", message, str(source) if path else None)
    return text


def _read_file_text(path: Path) -> str:
    try:
        return validate_utf8(path.read_bytes()).decode()
    except OSError as error:
        reason = error.strerror
    except Refused as error:
        reason = error.problems[0].message.rstrip(".")
    raise create_validation_error("unreadable-sample", f"the language sample cannot be read ({reason}).", str(path))


def _read_dataset_text(source: Any) -> str:
    from acopbench.truth import open_dataset

    texts, length = [], 0
    for page in open_dataset(source).pages:
        texts.append("\n".join(box.text for box in page.boxes))
        if (length := length + len(texts[-1])) > MAX_SAMPLE_LENGTH:
            break
    return "\n".join(texts)
