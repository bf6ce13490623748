"""A page's score is invariant to scanning artifacts."""

import csv

import numpy as np
import pytest
from PIL import Image

import acopbench
from acopbench.images.scans import FileScan
from acopbench.metrics.vrtf.frame import WorkingFrame
from builders import COLUMNS, FIELDS, SAMPLE, make_word
from scan_transforms import SCAN_TRANSFORMS

TEXT_PAGES = ("announcement", "newspaper-2", "rules")


class ScanWithPrediction:
    def __init__(self, scan, prediction):
        self.gray = FileScan(scan).read_gray()
        with prediction.open(encoding="utf-8", newline="") as file:
            self.words = list(csv.DictReader(file))
        self.rects = np.array([[record[side] for side in FIELDS[:4]] for record in self.words], float)

    def compute_page_report(self, transform=lambda *arguments: arguments, **options):
        gray, rects = transform(self.gray, self.rects)
        words = [
            make_word(rect, record["group_row"], record["text"])
            for rect, record in zip(rects.tolist(), self.words, strict=True)
        ]
        return acopbench.vrtf_score([words], [Image.fromarray(gray)], scale="pixels", **options)["pages"][0]

    def compute_vrtf(self, *transform, **options):
        return self.compute_page_report(*transform, **options)["vrtf"]


def load_sample_page(name):
    return ScanWithPrediction(SAMPLE / "dataset" / f"{name}.jpg", COLUMNS / f"{name}.csv")


def assert_score_is_invariant(page, tolerance):
    baseline = page.compute_vrtf()
    differences = {name: abs(page.compute_vrtf(transform) - baseline) for name, transform in SCAN_TRANSFORMS.items()}
    assert {name: difference for name, difference in differences.items() if difference > tolerance} == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TEXT_PAGES, "newspaper-3"])
def test_sample_page_score_is_invariant_to_scan_transforms(name):
    assert_score_is_invariant(load_sample_page(name), 0.03 if name in TEXT_PAGES else 0.08)


@pytest.mark.slow
@pytest.mark.parametrize("scan", ["argus/argus_09.jpg", "armenian/book_2.png", "nzz/nzz_18600928.tif"])
def test_real_page_score_is_invariant_to_scan_transforms(real_data, scan):
    directory, name = scan.split("/")
    assert_score_is_invariant(
        ScanWithPrediction(
            real_data / directory / "dataset" / name, real_data / directory / f"tesseract/{name[:-4]}.csv"
        ),
        0.03,
    )


@pytest.mark.parametrize("name", TEXT_PAGES)
def test_cleaning_preserves_the_score_of_a_clean_scan(name):
    page = load_sample_page(name)
    cleaned, raw = page.compute_page_report(), page.compute_page_report(raw_scans=True)
    assert cleaned["vrtf"] == pytest.approx(raw["vrtf"], abs=0.01)
    assert (raw["reduction"], raw["tau_px"]) == (1, pytest.approx(cleaned["tau_px"], abs=0.25))
    assert cleaned["matched"] == pytest.approx(raw["matched"], rel=0.1)


def test_a_page_scores_the_same_alone_and_among_others():
    scans = sorted((SAMPLE / "dataset").glob("*.jpg"))
    pages = acopbench.vrtf_score([COLUMNS / f"{scan.stem}.csv" for scan in scans], scans)["pages"]
    for page in pages:
        assert page["vrtf"] == pytest.approx(load_sample_page(page["page_name"]).compute_vrtf(), abs=0.03)


@pytest.mark.parametrize("strength", [0.4, 0.2])
def test_six_faded_lines_score_as_dark_ones_do(strength):
    page = load_sample_page("rules")
    rows = sorted({record["group_row"] for record in page.words}, key=int)[2:8]
    is_selected = [record["group_row"] in rows for record in page.words]
    page.words, page.rects = [record for record in page.words if record["group_row"] in rows], page.rects[is_selected]
    top, bottom = int(page.rects[:, 1].min()) - 2, int(page.rects[:, 3].max()) + 2
    darkness = np.zeros(page.gray.shape)
    darkness[top:bottom] = (225 - page.gray[top:bottom].astype(int)).clip(0)
    paper = np.random.default_rng(0).normal(235, 3, darkness.shape)
    dark, faded = (
        page.compute_vrtf(
            lambda _, rects, contrast=contrast: ((paper - contrast * darkness).clip(0, 255).astype(np.uint8), rects)
        )
        for contrast in (1, strength)
    )
    assert dark > 0.8
    assert faded == pytest.approx(dark, abs=0.03)


@pytest.mark.parametrize(("paper", "noise"), [(255, 0), (0, 0), (250, 4), (235, 3), (200, 8), (170, 15), (20, 4)])
@pytest.mark.parametrize("change", ["negative", "wide border", "thin border", "gutter shadow", "JPEG recompression"])
def test_a_blank_page_scores_one_and_invented_text_zero(paper, noise, change):
    gray = np.random.default_rng(0).normal(paper, noise, (1100, 800)).clip(0, 255).astype(np.uint8)
    gray[300:303, 400:403] = 0  # dust
    image = Image.fromarray(SCAN_TRANSFORMS[change](gray, np.empty((0, 4)))[0])
    result = acopbench.vrtf_score(
        [[], [make_word((200, 600, 600, 640), 1, "Գարունը եկավ")]], [image] * 2, scale="pixels"
    )
    assert [page["vrtf"] for page in result["pages"]] == [1, 0]


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 3), (17, 17), (40_000, 70), (70, 40_000)])
def test_a_scan_of_any_shape_is_scored(size):
    gray = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), size[::-1], p=[0.2, 0.8])
    words = [make_word((0, 0, *size), 1, "ա")]
    assert 0 <= acopbench.vrtf_score([words], [Image.fromarray(gray)], scale="pixels")["vrtf"] <= 1


@pytest.mark.parametrize("skew", [-7, 2])
def test_deskew_rects_inverts_skew_rects(skew):
    frame, rect = WorkingFrame((1000, 2000), 2, skew), (100, 300, 700, 340)
    assert frame.deskew_rects(np.array(frame.skew_rects(np.array([rect])), float), 20)[0] == pytest.approx(rect, abs=1)
