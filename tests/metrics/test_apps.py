"""The metrics' Spaces, through Gradio's own client."""

import json
import re
import runpy
from contextlib import contextmanager
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from PIL import Image

import acopbench
from board_entries import create_zip, scale_prediction_to_grid

SAMPLE = Path(acopbench.__file__).with_name("sample")
SCAN, CSV = SAMPLE / "dataset/rules.jpg", SAMPLE / "predictions/tesseract-columns/rules.csv"


@contextmanager
def launch_app(name):
    demo = runpy.run_path(str(Path(acopbench.metric_path(name), "app.py")))["demo"]
    _, url, _ = demo.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    try:
        yield Client(url, verbose=False)
    finally:
        demo.close()


@pytest.fixture(scope="module")
def cer_app():
    with launch_app("ocr_region_cer") as client:
        yield client


def test_the_cer_form_scores_its_example(cer_app):
    assert cer_app.predict(filters=[], api_name="/score")[0] == "Region CER: 0.0588"
    assert cer_app.predict(filters=["header"], api_name="/score")[0] == "Region CER: 0.0909"


def test_the_page_cer_form_scores_its_example_and_reads_no_file():
    with launch_app("ocr_page_cer") as app:
        assert app.predict(api_name="/score")[0] == "Page CER: 0.0250, WER: 0.1429"
        assert app.predict(str(CSV), str(CSV), api_name="/score")[1]["chars"] == len(str(CSV))
        assert app.predict("", "բարի", api_name="/score")[1] is None


def test_a_typed_path_is_only_text(cer_app):
    truth = SCAN.with_suffix(".json")
    assert cer_app.predict(truth.read_text("utf-8"), CSV.read_text("utf-8"), [], api_name="/score")[1]["total_rows"]
    assert cer_app.predict(truth.read_text("utf-8"), str(CSV), [], api_name="/score")[1] is None
    for input_text in (str(truth), json.dumps(str(truth))):
        assert cer_app.predict(input_text, CSV.read_text("utf-8"), [], api_name="/score")[1] is None


def test_the_truth_cannot_name_an_image(cer_app):
    """Blocks need the page's size, which the image would give."""
    truth = {"image": {"path": str(SCAN)}, "annotations": [{"bbox": [0, 0, 1400, 1600], "transcription": "նոր"}]}
    blocks = [{"type": "text", "bbox": [0, 0, 1000, 1000], "text": "նոր"}]
    assert cer_app.predict(json.dumps(truth), json.dumps(blocks), [], api_name="/score")[1] is None
    truth |= {"image_width": 1400, "image_height": 1600}
    assert cer_app.predict(json.dumps(truth), json.dumps(blocks), [], api_name="/score")[0] == "Region CER: 0.0000"


def test_the_cer_form_takes_small_page_json_as_the_command_does(cer_app):
    truth = {"image_width": 90, "image_height": 90, "annotations": [{"bbox": [0, 0, 80, 80], "transcription": "նոր"}]}
    prediction = "x1,y1,x2,y2,group_row,text\n5,5,70,70,0,նոր"
    for page in truth, truth["annotations"]:
        assert cer_app.predict(json.dumps(page), prediction, [], api_name="/score")[0] == "Region CER: 0.0000"


def test_the_cer_form_names_its_scale_field_and_shows_the_warning(cer_app):
    def get_message(prediction, scale):
        return cer_app.predict(SCAN.with_suffix(".json").read_text("utf-8"), prediction, [], scale, api_name="/score")[
            0
        ]

    assert "Set Scale to 1000." in get_message(scale_prediction_to_grid("rules"), "")
    assert get_message(scale_prediction_to_grid("rules"), "1000").startswith("Region CER: 0.0")
    assert re.match(r"Region CER: .*\nwarning: .*Set Scale to pixels", get_message(CSV.read_text("utf-8"), "0.5"))


@pytest.mark.slow
def test_the_vrtf_form_scores_every_page_of_an_upload_and_explains_invalid_ones(tmp_path):
    (tmp_path / "grid.csv").write_text(scale_prediction_to_grid("rules"), "utf-8")
    (tmp_path / "p.zip").write_bytes(create_zip(**dict.fromkeys(["scan-1", "scan-2"], CSV.read_text("utf-8"))))
    with launch_app("vrtf") as app, Image.open(SCAN) as scan:

        def get_message(scan, prediction, scale=""):
            return app.predict(handle_file(scan), handle_file(prediction), scale, api_name="/score")[0]

        assert get_message(SCAN, CSV) == f"VRTF: {acopbench.vrtf_score([CSV], [SCAN])['vrtf']:.4f}"
        assert "scan cannot be read" in get_message(CSV, CSV)
        assert "Set Scale to " in get_message(SCAN, tmp_path / "grid.csv")
        assert re.fullmatch(r"VRTF: 0\.[789]\d+", get_message(SCAN, tmp_path / "grid.csv", "1000"))
        for name in "scan.tif", "scan.pdf":
            scan.save(tmp_path / name, save_all=True, append_images=[scan.copy()], resolution=200)
            assert re.fullmatch(
                r"VRTF: 0\.[789]\d+, the mean of 2 pages", get_message(tmp_path / name, tmp_path / "p.zip")
            )
