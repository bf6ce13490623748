"""Runs Tesseract as a subprocess. Its words are saved as CSV, which the upstream kit also reads."""

import csv
import io
import os
import shutil
import subprocess
from typing import TYPE_CHECKING

from acopbench.engines.engine import EngineConditions, EngineOutput, EngineSettings, PageRecognitionError, SaveResponse
from acopbench.model.problems import create_validation_error
from acopbench.system.process import count_usable_cores

if TYPE_CHECKING:
    from PIL.Image import Image

_WORD_LEVEL = "5"


class TesseractEngine:
    name = "tesseract"

    def __init__(self, lang: str = "hye", psm: int = 3) -> None:
        if not shutil.which("tesseract"):
            raise create_validation_error(
                "no-tesseract", "Tesseract is not installed. On Debian: apt install tesseract-ocr-hye"
            )
        installed_languages = _query_tesseract("--list-langs")[1:]
        # Tesseract ignores a missing language if another requested language is installed.
        if missing_languages := [language for language in lang.split("+") if language not in installed_languages]:
            message = (
                f"Tesseract has no model {', '.join(missing_languages)}. "
                f"Install it, or choose --lang from {', '.join(installed_languages)}."
            )
            raise create_validation_error("no-language", message)
        self.settings: EngineSettings = {
            "version": _query_tesseract("--version")[0].split()[-1],
            "lang": lang,
            "psm": psm,
        }
        self.conditions: EngineConditions = {}
        self.default_jobs: int = count_usable_cores()
        self._command = ["tesseract", "-", "-", "-l", lang, "--psm", str(psm), "tsv"]

    def recognize_page(self, image: Image, save_response: SaveResponse) -> EngineOutput:
        image_buffer = io.BytesIO()
        image.save(image_buffer, "PPM")
        environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
        process = subprocess.run(self._command, input=image_buffer.getvalue(), capture_output=True, env=environment)
        if process.returncode:
            raise PageRecognitionError(
                f"Tesseract exited with status {process.returncode}: {process.stderr.decode(errors='replace')}"
            )
        return EngineOutput(_convert_tsv_to_csv(process.stdout.decode()).encode(), ".csv")


def _query_tesseract(option: str) -> list[str]:
    process = subprocess.run(["tesseract", option], capture_output=True, text=True)
    if process.returncode or not process.stdout.strip():
        raise create_validation_error(
            "no-tesseract", f"`tesseract {option}` failed. Install Tesseract 4 or later. {process.stderr}"
        )
    return process.stdout.splitlines()


def _convert_tsv_to_csv(tsv: str) -> str:
    """Converts the words of `tsv`, with one `group_row` for each of Tesseract's lines."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["x1", "y1", "x2", "y2", "group_row", "text"])
    records = csv.DictReader(io.StringIO(tsv), delimiter="\t", quoting=csv.QUOTE_NONE)
    words = [record for record in records if record["level"] == _WORD_LEVEL]
    row_indices: dict[tuple[str, ...], int] = {}
    # For a page with only images, Tesseract returns boxes with no text, which the CSV parser would reject.
    for word in words if any(word["text"].strip() for word in words) else ():
        left, top, width, height = (int(word[name]) for name in ("left", "top", "width", "height"))
        row = row_indices.setdefault((word["block_num"], word["par_num"], word["line_num"]), len(row_indices))
        writer.writerow([left, top, left + width, top + height, row, word["text"].strip()])
    return output.getvalue()
