"""Real runs of `evaluate_submission` on pages that a test defines."""

import csv
import json
from importlib.resources import files
from pathlib import Path

from acopbench.model.options import Options
from acopbench.run.jobs import evaluate_submission
from acopbench.truth import open_dataset

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--"
SAMPLE_PREDICTIONS = Path(str(files("acopbench"))) / "sample" / "predictions"


def get_box_rect(index):
    return [100, 100 + 200 * index, 900, 200 + 200 * index]


def write_dataset(directory, pages, label="Text"):
    """`pages` maps each page name to its texts, one per box. `label` is also each page's source."""
    directory.mkdir()
    for page_index, (name, texts) in enumerate(pages.items()):
        boxes = [
            {"id": f"b{index}", "label": label, "bbox": get_box_rect(index), "transcription": text}
            for index, text in enumerate(texts)
        ]
        page = {"page_id": name, "source": label, "image_width": 1000, "image_height": 1400, "annotations": boxes}
        (directory / f"{page_index}.json").write_text(json.dumps(page), encoding="utf-8")
    return directory


def get_predictions_directory(output_directory):
    return output_directory.with_name(f"{output_directory.name}-predictions")


def score_texts(dataset, output_directory, pages, rows=None, **options):
    """`pages` maps each page name to its predicted texts, one per box. `rows` has each text's `group_row`."""
    predictions = get_predictions_directory(output_directory)
    predictions.mkdir()
    for name, texts in pages.items():
        with (predictions / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            words = [[*get_box_rect(index), rows[index] if rows else index, text] for index, text in enumerate(texts)]
            csv.writer(file).writerows([["x1", "y1", "x2", "y2", "group_row", "text"], *words])
    run_options = Options(without=("vrtf",), overlays="none", jobs=1, **options)
    evaluate_submission(open_dataset(dataset), predictions, output_directory, run_options)
    return output_directory
