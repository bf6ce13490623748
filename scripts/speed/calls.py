"""Time one library call in a separate process: `calls.py TARGET PAIRS.json [FORM]`.

PAIRS.json lists each page's scan (for an error rate, its page JSON) and prediction file. The output is JSON: the score,
and the call's wall-clock and CPU seconds, excluding imports.
"""

import csv
import dataclasses
import json
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Pairs = list[tuple[str, str]]


def prepare_reference_vrtf(pairs: Pairs) -> Callable[[], float]:
    """The `vrtf` package under its paper's honest protocol, in acopbench's default font."""
    import vrtf

    matplotlib = find_spec("matplotlib")  # not imported, so that it adds nothing to the peer's time
    assert matplotlib and matplotlib.origin
    font = Path(matplotlib.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSansMono-Bold.ttf"
    assert font.is_file()

    def score_pages() -> float:
        pages = [(Path(scan), json.loads(Path(blocks).read_bytes())) for scan, blocks in pairs]
        config = vrtf.QualityEvaluationConfig(
            full_page_mode=True, generate_overlays=False, font_selection_enabled=False, font_path=str(font)
        )
        config = vrtf.calibrate_from_pages(config, pages)
        config = dataclasses.replace(config, consistent_typography_mode=True, ct_tau_body_frac=0.5)
        service = vrtf.QualityEvaluationService(config)
        scores = [service.evaluate_page(scan, blocks, index).full_page_f1 for index, (scan, blocks) in enumerate(pages)]
        if min(scores, default=0) < 0:
            raise RuntimeError(f"The vrtf package failed on a page (score {min(scores)}), so its time is invalid.")
        return sum(scores) / max(1, len(scores))

    return score_pages


def prepare_omnidocbench(pairs: Pairs) -> Callable[[], float]:
    """OmniDocBench's matcher, on page JSON and Markdown. The score is matches per page."""
    from omnidocbench.evaluate import process_get_matched_elements

    def load_truth(path: str) -> dict[str, Any]:
        boxes = [box for box in json.loads(Path(path).read_bytes())["annotations"] if box["transcription"]]
        blocks = [{"type": "text", "bbox": box["bbox"], "content": box["transcription"]} for box in boxes]
        return {"blocks": blocks, "relations": []}

    pages = [(load_truth(page), Path(text).read_text(encoding="utf-8"), Path(page).stem) for page, text in pairs]
    return lambda: sum(len(process_get_matched_elements("quick_match", *page)[0]) for page in pages) / len(pages)


def prepare_acopbench(metric: str, route: str, pairs: Pairs, form: str) -> Callable[[], float]:
    """Prepare a call. `route` is `library`, or evaluate's `compute` or `add`. `form` is `paths` or `memory`."""
    from PIL import Image

    import acopbench
    import acopbench.run.jobs  # Otherwise the API imports it lazily, inside the timed call.

    functions = {"vrtf": "vrtf_score", "ocr_region_cer": "region_cer", "ocr_page_cer": "page_cer"}
    function = getattr(acopbench, functions[metric])
    score_key = "page_cer" if metric == "ocr_page_cer" else metric
    predictions: Any = (path if form == "paths" else _read_prediction(path) for _, path in pairs)
    inputs: Any
    if metric == "vrtf":
        input_name, inputs = "images", (scan if form == "paths" else Image.open(scan).copy() for scan, _ in pairs)
    else:
        input_name, inputs = "references", (json.loads(Path(page).read_bytes()) for page, _ in pairs)
    if route != "add":  # `add` streams its input, so that peak memory measures the module and not the caller
        predictions, inputs = list(predictions), list(inputs)
    if route == "library":
        return lambda: function(predictions, inputs)[score_key]

    import evaluate

    module = evaluate.load(acopbench.metric_path(metric))

    def add_and_compute() -> float:
        for prediction, value in zip(predictions, inputs, strict=True):
            module.add(prediction=prediction, **{input_name: value})
        return module.compute()[score_key]

    return (
        add_and_compute
        if route == "add"
        else lambda: module.compute(predictions=predictions, **{input_name: inputs})[score_key]
    )


def _read_prediction(path: str) -> str | list[dict[str, Any]]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        if path.endswith(".txt"):
            return file.read()
        records = list(csv.DictReader(file))
    return [{name: value if name == "text" else int(value) for name, value in record.items()} for record in records]


def main(target: str, pairs_file: str, form: str = "paths") -> None:
    pairs = json.loads(Path(pairs_file).read_bytes())
    metric, _, route = target.partition(":")
    peers = {"reference": prepare_reference_vrtf, "omnidocbench": prepare_omnidocbench}
    compute_score = peers[target](pairs) if target in peers else prepare_acopbench(metric, route, pairs, form)
    started, cpu_started = time.perf_counter(), time.process_time()
    score = compute_score()
    seconds = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu_started}
    print(json.dumps({**seconds, "score": score}))


if __name__ == "__main__":
    main(*sys.argv[1:])
