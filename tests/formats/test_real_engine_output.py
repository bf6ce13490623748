import shutil

import numpy as np
import pytest
from PIL import Image

import acopbench
from acopbench.formats.parsed import ParseErrorCollector
from acopbench.formats.registry import read_pages
from acopbench.images.documents import list_document_pages
from acopbench.model.page import Page
from acopbench.predictions import open_document, open_submission, read_prediction
from acopbench.scale_check.decision import find_scale_problems
from acopbench.scale_check.evidence import collect_scale_evidence
from acopbench.truth import open_dataset
from builders import read_truth, read_value


def compute_cer(directory, truth, predictions):
    pages = open_dataset(directory / truth).pages
    references = [
        [{"id": box.id, "label": "Text", "bbox": box.rect, "transcription": box.text} for box in page.boxes]
        for page in pages
    ]
    paths = [next((directory / predictions).glob(f"{page.name}.*")) for page in pages]
    return acopbench.region_cer(predictions=paths, references=references)["ocr_region_cer"]


@pytest.mark.parametrize("name", ["nzz", "argus", "armenian"])
@pytest.mark.parametrize("kind", ["tsv", "hocr", "alto"])
@pytest.mark.slow
def test_tesseracts_formats_score_as_its_csv(real_data, name, kind):
    expected = compute_cer(real_data / name, "dataset", "tesseract")
    assert compute_cer(real_data / name, "dataset", f"tesseract-{kind}") == pytest.approx(expected, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "truth", "predictions", "csv"),
    [
        ("nzz", "dataset", "abbyy-page", "abbyy"),
        ("nzz", "dataset-page", "abbyy", "abbyy"),
        ("argus", "dataset-alto", "tesseract", "tesseract"),
    ],
)
def test_original_files_score_as_their_conversions(real_data, name, truth, predictions, csv):
    """The scores are approximate: the conversion of `argus` omits a line that is in no region."""
    expected = compute_cer(real_data / name, "dataset", csv)
    assert compute_cer(real_data / name, truth, predictions) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("directory", ["nzz/abbyy", "nzz/truth-blocks", "argus/tesseract", "armenian/tesseract"])
def test_real_csv_has_no_problems(real_data, directory):
    dataset = open_dataset((real_data / directory).parent / "dataset")
    submission = open_submission(real_data / directory, dataset.names)
    predictions = [read_prediction(submission.files[page.name], page) for page in dataset.pages]
    assert not any(parsed.problems for parsed in predictions)
    assert find_scale_problems(list(map(collect_scale_evidence, predictions, dataset.pages, strict=True))) == []


@pytest.mark.parametrize(
    ("name", "scan", "count"),
    [
        ("433934212_0017.html", "433934212_0017.bin.png", 29),
        ("kraken_bw_example.hocr", "kraken_bw_example.png", 211),
        ("test_picture.json", "test_picture.jpg", 20),
    ],
)
def test_boxes_lie_on_the_ink(real_data, name, scan, count):
    directory = real_data / "formats/hocr-alto-vision"
    ink = np.asarray(Image.open(directory / scan).convert("L")) < 128
    parsed = read_value(directory / name, Page("p", size=ink.shape[::-1]))
    ink_fractions = [ink[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in parsed.prediction.words.rects.astype(int)]
    assert (parsed.problems, len(ink_fractions)) == ([], count)
    assert np.mean(np.array(ink_fractions) > 0.05) > 0.95


def test_one_page_as_hocr_and_as_alto(real_data):
    paths = (real_data / "formats/hocr-alto-vision").glob("wetzel*")
    first, second = (read_value(path, Page("p")).prediction.words for path in paths)
    assert first.texts == second.texts and (first.rects == second.rects).all() and len(first.texts) == 212


def test_label_studios_two_exports_agree(real_data):
    full, short = (
        read_truth(real_data / f"formats/label-studio/label_studio_{kind}_all.json") for kind in ("full", "min")
    )
    assert [(box.rect, box.labels, box.text) for box in full[0].boxes] == [
        (box.rect, box.labels, box.text) for box in short[0].boxes
    ]
    assert len(full[0].boxes) == 4


@pytest.mark.parametrize(
    ("name", "scan", "count"),
    [
        ("easyocr/test.json", "easyocr/test.png", 22),
        ("paddleocr/test.json", "paddleocr/test.png", 18),
        ("textract/textract.json", "textract/test.png", 68),
        ("textract/nowa_doba.json", "textract/nowa_doba.jpg", 1790),
        ("azure/sample-layout-output.json", "azure/sample-layout.pdf", 425),
        ("deepseek-ocr/deepseek_example.md", "deepseek-ocr/2305.03393v1-pg9.pdf", 8),
        ("searchable-pdf/graph_ocred.pdf", "searchable-pdf/graph_ocred.pdf", 21),
    ],
)
def test_other_engines_boxes_lie_on_the_ink(real_data, name, scan, count):
    pages = list_document_pages(real_data / "engines" / scan, 100)
    submission = open_document(real_data / "engines" / name, [page.name for page in pages])
    parsed = read_prediction(submission.files[pages[0].name], pages[0])
    ink = pages[0].scan.read_gray() < 160
    rects = parsed.prediction.words.rects.round().astype(int)
    ink_fractions = [ink[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in rects if x2 > x1 and y2 > y1]
    assert len(rects) == count and np.mean(np.array(ink_fractions) > 0.03) > 0.8


@pytest.mark.parametrize(
    ("name", "count", "start"),
    [
        ("abbyy/oldGerman.xml", 114, "Fernruf 438"),
        ("document-ai/form_with_tables.json", 29, "Form Title Form Number: 12345678"),
        ("paddleocr/general_ocr_002_res.json", 33, "登机牌"),
    ],
)
def test_other_engines_files_without_their_scans(real_data, name, count, start):
    [page] = read_pages((real_data / "engines" / name).read_bytes(), ParseErrorCollector())
    assert len(page.words.texts) == count and " ".join(page.words.texts).startswith(start)


def test_tesseracts_pdf_scores_as_its_csv(real_data, tmp_path):
    [page] = open_dataset(real_data / "armenian/dataset").pages
    shutil.copy(real_data / "engines/searchable-pdf/armenian-tesseract.pdf", tmp_path / f"{page.name}.pdf")
    scores = [
        acopbench.evaluate_dataset(real_data / "armenian/dataset", directory, tmp_path / "out", vrtf=False)[
            "ocr_region_cer"
        ]
        for directory in (tmp_path, real_data / "armenian/tesseract")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.001)
