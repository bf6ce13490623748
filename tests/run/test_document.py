"""`acopbench vrtf`: scans and predictions, with no truth."""

import json
import shutil

import pytest
from PIL import Image, ImageDraw

import acopbench
from acopbench.images.glyphs import load_font
from acopbench.predictions.numbering import match_by_page_number
from builders import COLUMNS, SAMPLE, read_json, run_command

LINE = "Գարունը եկավ, ձյունը հալվեց"


def draw_page(number):
    """The text's y position is unique to the page `number`."""
    image = Image.new("L", (600, 1000), 255)
    for row in range(3):
        ImageDraw.Draw(image).text((30, 80 * number + 24 * row), LINE, 0, load_font().get_face(18))
    return image


def make_page_block(number):
    return {"type": "text", "bbox": [50, 80 * number, 950, 80 * number + 72], "text": "\n".join([LINE] * 3)}


@pytest.fixture
def book(tmp_path):
    (tmp_path / "scans").mkdir()
    for number in range(1, 12):
        draw_page(number).save(tmp_path / "scans" / f"p{number}.png")
    blocks = [make_page_block(number) | {"page_idx": number - 1} for number in range(1, 12)]
    (tmp_path / "book.json").write_text(json.dumps(blocks))
    return tmp_path


def test_one_block_list_is_matched_to_the_pages_in_natural_order(book):
    summary = acopbench.score_document(book / "scans", book / "book.json", book / "out", jobs=1)
    assert [page["page_name"] for page in summary["pages"]] == [f"p{number}" for number in range(1, 12)]
    assert min(page["vrtf"] for page in summary["pages"]) > 0.8
    assert len({page["tau_px"] for page in read_json(book / "out" / "vrtf_report.json")["pages"]}) == 1
    assert (book / "out" / "report.html").exists()


@pytest.mark.parametrize("name", ["book.pdf", "book.tif"])
@pytest.mark.parametrize("page_file", [None, "book-{0}.json", "book-{1}.json", "1925_page_{0:03}.json"])
@pytest.mark.slow
def test_a_file_of_many_pages(book, name, page_file):
    first, *rest = map(draw_page, range(1, 12))
    first.save(book / name, save_all=True, append_images=rest, resolution=200)
    predictions = book / "book.json"
    if page_file:
        predictions = book / "pages"
        predictions.mkdir()
        for number in range(1, 12):
            (predictions / page_file.format(number, number - 1)).write_text(json.dumps([make_page_block(number)]))
    summary = acopbench.score_document(book / name, predictions, book / "out", overlays="none", jobs=1)
    assert summary["page_count"] == 11
    assert min(page["vrtf"] for page in summary["pages"]) > 0.8


@pytest.mark.slow
def test_the_worst_page_is_listed_first_and_an_unreadable_scan_does_not_end_the_run(book):
    (book / "scans" / "p2.png").write_bytes(b"not an image")
    (book / "scans" / "p3.png").write_bytes((book / "scans" / "p3.png").read_bytes()[:900])
    draw_page(1).save(book / "scans" / "p7.png")
    process = run_command(
        "vrtf", "--images", book / "scans", "--predictions", book / "book.json", "--output-dir", book / "out"
    )
    assert process.returncode == 1
    assert "p2.png" in process.stderr
    assert "p3.png" in process.stderr
    assert process.stdout.split("Worst pages")[1].splitlines()[1].split()[0] == "p7"
    summary = read_json(book / "out" / "summary.json")
    assert (summary["page_count"], summary["unreadable_pages"], summary["partial"]) == (9, ["p2", "p3"], True)


def test_a_damaged_pdf_is_refused(book):
    (book / "book.pdf").write_bytes(b"%PDF-1.4 and no more")
    with pytest.raises(acopbench.Refused, match=r"book\.pdf.*cannot be read"):
        acopbench.score_document(book / "book.pdf", book / "book.json", book / "out")


def test_a_page_with_no_prediction_scores_zero_and_counts(tmp_path):
    predictions = shutil.copytree(COLUMNS, tmp_path / "predictions")
    (predictions / "rules.csv").unlink()
    with pytest.warns(UserWarning, match="rules"):
        summary = acopbench.score_document(SAMPLE / "dataset", predictions, tmp_path / "out", overlays="none", jobs=1)
    assert summary["page_count"] == 6
    assert [page["page_name"] for page in summary["pages"] if page["vrtf"] == 0] == ["rules"]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_python_gives_the_commands_numbers(book, jobs):
    acopbench.score_document(book / "scans", book / "book.json", book / "out", ablate="resize,align", jobs=1)
    images = [Image.open(book / "scans" / f"p{number}.png") for number in range(1, 12)]
    scores = acopbench.vrtf_score([[make_page_block(number)] for number in range(1, 12)], images, jobs=jobs)
    report = read_json(book / "out" / "vrtf_report.json")
    assert [page["vrtf"] for page in scores["pages"]] == [page["vrtf"] for page in report["pages"]]
    assert scores["vrtf"] == report["summary"]["vrtf"] <= report["summary"]["ablation"]["vrtf"]


@pytest.mark.parametrize(
    ("files", "first_page", "expected"),
    [
        ("p0 p2", None, "a c"),
        ("p1 p3", None, "a c"),
        ("p1 p2", 0, "b c"),
        ("p101 p103", 101, "a c"),
        ("page_1_v2 page_2 page_3_v2", None, "a b c"),
        ("1925_page_1_v2 1925_page_3_v2", None, "a c"),
        ("ch1_p1 ch1_p2 ch2_p3", None, "a b c"),
    ],
)
def test_files_are_matched_to_a_pdfs_pages_by_number(files, first_page, expected):
    assert (
        list(match_by_page_number([f"{name}.csv" for name in files.split()], "abc", first_page).values())
        == expected.split()
    )


@pytest.mark.parametrize(
    ("files", "advice"), [("p1 p2", "--first-page"), ("p2 p3 p4", "--first-page"), ("p1_v3", "1 or 3")]
)
def test_ambiguous_page_numbers_are_refused(files, advice):
    with pytest.raises(acopbench.Refused, match=advice):
        match_by_page_number([f"{name}.csv" for name in files.split()], "abc")


def test_pixel_boxes_at_another_resolution_are_refused(tmp_path):
    Image.open(SAMPLE / "dataset/rules.jpg").save(tmp_path / "rules.pdf", resolution=180, quality=95)
    paths = tmp_path / "rules.pdf", COLUMNS / "rules.csv", tmp_path / "out"
    with pytest.raises(acopbench.Refused, match=r"about 1(79|80|81) dpi.*--dpi"):
        acopbench.score_document(*paths, overlays="none")
    assert acopbench.score_document(*paths, overlays="none", dpi=180)["vrtf"] > 0.85
    with pytest.raises(acopbench.Refused, match=r"--scale 1\.1[01]"):
        acopbench.vrtf_score([paths[1]], [Image.open(SAMPLE / "dataset/rules.jpg").resize((1554, 1776))])


def test_a_paragraph_that_mineru_puts_in_its_first_block_is_drawn_in_all(book):
    expected = acopbench.score_document(book / "scans", book / "book.json", book / "out", overlays="none", jobs=1)
    blocks = json.loads((book / "book.json").read_text())
    top, bottom = ({**blocks[0], "bbox": [50, y1, 950, y2], "text": ""} for y1, y2 in ((80, 104), (104, 152)))
    top["text"], blocks[1]["text"] = "\n".join([LINE] * 6), ""
    (book / "book.json").write_text(json.dumps([top, bottom, *blocks[1:]]))
    merged = acopbench.score_document(book / "scans", book / "book.json", book / "out", overlays="none", jobs=1)
    assert [page["vrtf"] for page in merged["pages"]] == pytest.approx(
        [page["vrtf"] for page in expected["pages"]], abs=0.02
    )


@pytest.mark.parametrize(
    ("predictions", "images", "message"),
    [("ա", ["x"], "Give a list"), ([[], []], ["x"], "2 predictions and 1 images"), ([[]], [3], "Give a path")],
)
def test_wrong_shapes_get_a_clear_error(predictions, images, message):
    with pytest.raises(ValueError, match=message):
        acopbench.vrtf_score(predictions, images)
