"""Gradio app for the VRTF of a scan or a short document. It reads uploaded files only, and never runs TeX."""

from pathlib import Path
from typing import Any

import gradio as gr

import acopbench
from acopbench import Refused
from acopbench.metrics.vrtf.metric import Vrtf
from acopbench.model import limits
from acopbench.model.options import parse_options
from acopbench.reporting.metrics.vrtf.summary import build_page_record, summarize_vrtf
from acopbench.run.jobs import score_with_metric
from acopbench.run.sources import create_document_source
from acopbench.text.form_advice import SCALE_HINT, format_problems_for_form

SAMPLE = Path(acopbench.__file__).with_name("sample")
CACHE_LIFETIME_SECONDS = 3600
MAX_PAGES = 30


def score_document(scan: str | None, prediction: str | None, scale: str) -> tuple[str, dict[str, Any] | None]:
    if not scan or not prediction:
        return "Upload a scan and its prediction.", None
    try:
        options = parse_options({"scale": (scale or "").strip() or None, "jobs": 1})
        source = create_document_source(Path(scan), Path(prediction), options)
        if (page_count := len(source.pages)) > MAX_PAGES:
            message = f"The scan has {page_count} pages, and this form takes {MAX_PAGES}. `acopbench vrtf` takes any."
            return message, None
        pages, problems = score_with_metric(source, Vrtf(), options)
    except Refused as error:
        return format_problems_for_form(error.problems), None
    summary = summarize_vrtf(pages)
    score_text = f"{summary['vrtf']:.4f}" + f", the mean of {len(pages)} pages" * (len(pages) > 1)
    return f"VRTF: {score_text}\n{format_problems_for_form(problems)}".strip(), summary | {
        "pages": list(map(build_page_record, pages))
    }


demo = gr.Interface(
    score_document,
    inputs=[
        gr.File(lambda: str(SAMPLE / "dataset/rules.jpg"), label="Scan: an image, a TIFF or a PDF"),
        gr.File(lambda: str(SAMPLE / "predictions/tesseract-columns/rules.csv"), label="Prediction"),
        gr.Textbox("", label="Scale", info=SCALE_HINT),
    ],
    outputs=[gr.Textbox(label="Result", lines=4), gr.JSON(label="Figures")],
    title="VRTF",
    description=(
        "How much of a scan's ink comes back when its OCR output is typeset again, from 0 to 1. It measures where ink "
        "is, not what it says. The prediction is CSV, TSV, hOCR, ALTO, PAGE-XML or a parser's JSON. For several pages "
        "it is one file or a zip. The form starts with a synthetic page and Tesseract's prediction for it."
    ),
    api_name="score",
    flagging_mode="never",
    analytics_enabled=False,
    delete_cache=(CACHE_LIFETIME_SECONDS, CACHE_LIFETIME_SECONDS),
)

if __name__ == "__main__":
    demo.launch(max_file_size=limits.PREDICTION_FILE_BYTES, allowed_paths=[str(SAMPLE)])
