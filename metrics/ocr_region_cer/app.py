"""Gradio app for the region CER of one page. Input is always treated as file content, never as a file path."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from acopbench import Refused
from acopbench.metrics.region_cer.metric import RegionCer
from acopbench.model.options import parse_options
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.metrics.region_cer.summary import clear_empty_rates, summarize_variant
from acopbench.run.jobs import score_with_metric
from acopbench.run.sources import create_dataset_source
from acopbench.text.form_advice import SCALE_HINT, format_problems_for_form
from acopbench.truth import open_dataset

FILTERS = ["non-armenian", "graphics", "photo", "image", "header"]
TRUTH = """\
[{"id": "a", "label": "Headline", "bbox": [0, 0, 400, 60], "transcription": "Լուրեր"},
 {"id": "b", "label": "Text", "bbox": [0, 80, 400, 200], "transcription": "նոր կամուրջ"}]"""
PREDICTION = """\
x1,y1,x2,y2,group_row,text
110,10,290,50,0,Լուրեր
10,90,110,130,1,նոր
130,90,380,130,1,կամուրչ
"""


def score_page(truth: str, prediction: str, filters: list[str], scale: str) -> tuple[str, dict[str, Any] | None]:
    try:
        page = json.loads(truth or "[]")
    except (ValueError, RecursionError) as error:
        return f"The truth is not JSON: {error}", None
    page = page if isinstance(page, dict) else {"annotations": page}
    # Drop the other fields, which could hold the path of an image file on this server.
    page = {key: value for key, value in page.items() if key == "annotations" or isinstance(value, int | float)}
    with tempfile.TemporaryDirectory() as directory:
        truth_file, prediction_file = Path(directory, "truth.json"), Path(directory, "prediction")
        truth_file.write_text(json.dumps(page), encoding="utf-8")
        prediction_file.write_text(prediction or "", encoding="utf-8")
        try:
            options = parse_options({"filters": filters, "scale": (scale or "").strip() or None})
            pages, problems = score_with_metric(
                create_dataset_source(open_dataset(truth_file), prediction_file, options), RegionCer(), options
            )
        except Refused as error:
            return format_problems_for_form(error.problems).replace(directory + os.sep, ""), None
    summary = clear_empty_rates(summarize_variant(pages, UNFILTERED))
    score_text = f"{summary['ocr_region_cer']:.4f}" if summary["ocr_region_count"] else "– (the filters leave no box)"
    return f"Region CER: {score_text}\n{format_problems_for_form(problems)}".strip(), summary


demo = gr.Interface(
    score_page,
    inputs=[
        gr.Textbox(TRUTH, lines=6, label="Truth", info="A JSON list of boxes, or a page JSON"),
        gr.Textbox(PREDICTION, lines=6, label="Prediction", info="CSV, TSV, hOCR, ALTO, PAGE-XML or a parser's JSON"),
        gr.CheckboxGroup(FILTERS, label="Leave out"),
        gr.Textbox("", label="Scale", info=SCALE_HINT),
    ],
    outputs=[gr.Textbox(label="Result", lines=4), gr.JSON(label="Summary")],
    title="Region CER",
    description="Character error rate over the regions of a page. Coordinates are pixels. Lower is better.",
    api_name="score",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    demo.launch()
