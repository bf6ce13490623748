"""A file that could silently give a wrong score is either parsed correctly or rejected with a specific problem kind."""

import re
from dataclasses import replace

import pytest

import acopbench
import engine_files as files
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.truth import DatasetOptions, open_dataset
from builders import evaluate_pages, make_box, make_word, read_json, run_command, write_page
from engine_files import LINES, PAGE, build_hocr_span, build_page_element, get_only_error, parse_prediction, parse_rows

A = (100, 100, 400, 160)
NO_TEXT = [[(rect, "") for rect, _ in line] for line in LINES]
EXPECTED_PROBLEM_KINDS = {
    "document-ai": [],
    "dots-resized-7pc": ["wrong-scale"],
    "typed-blocks-text-under-other-key": ["unknown-text-key", "unknown-text-key"],
}


@pytest.mark.parametrize(
    "content",
    [
        *(write(NO_TEXT) for write in (files.as_csv, files.as_word_dicts, files.as_tsv, files.as_hocr, files.as_alto)),
        files.as_dots([line[:1] for line in NO_TEXT]),
        files.build_page_xml(build_page_element("TextRegion", A)),
        files.build_hocr(build_hocr_span("ocr_line", A, "")),
        {"fullTextAnnotation": {"text": "Նոր օր", "pages": [{"blocks": [{}]}]}},
    ],
)
def test_boxes_and_no_text(content):
    assert get_only_error(content).kind == "no-text"
    for mode in EvaluationMode.DELIVERY, EvaluationMode.IMAGES:
        assert get_only_error(content, replace(PAGE, boxes=()), mode).kind == "no-text"
    assert parse_prediction(content, replace(PAGE, boxes=())).problems == []


@pytest.mark.parametrize("write", [files.as_tsv, files.as_hocr, files.as_alto])
def test_tesseract_blank_word_is_valid(write):
    assert [text for row in parse_rows(write([[(A, " ")]])) for _, text in row if text.strip()] == []


def test_page_with_only_images_needs_no_text():
    assert parse_rows([{"category": "Picture", "bbox": A, "description": "a view of the town"}]) == []


@pytest.mark.parametrize("kind", [{"category": "Table"}, {"type": "text"}])
@pytest.mark.parametrize("other", [{"html": "<td>1</td>"}, {"lines": [{"content": "օր"}]}])
def test_one_blocks_text_under_an_unknown_key(kind, other):
    problem = get_only_error([kind | {"bbox": A, "text": "ա"}, kind | {"bbox": A} | other])
    assert problem.kind == "unknown-text-key" and repr(*other) in problem.message


def test_hocr_with_no_page_size():
    assert parse_rows(files.build_hocr(build_hocr_span("ocr_line", A, "ա"), title="image ; bbox 0 0 ; ppageno 0")) == [
        [(A, "ա")]
    ]


@pytest.fixture
def cases_directory(real_data):
    directory = real_data.parent / "cases" / "misread"
    if not directory.exists():
        pytest.skip(f"{directory} does not exist")
    return directory


def test_every_case_has_an_expected_outcome(cases_directory):
    assert {path.parent.name for path in cases_directory.glob("*/pred")} == EXPECTED_PROBLEM_KINDS.keys()


@pytest.mark.parametrize(("case", "expected_kinds"), EXPECTED_PROBLEM_KINDS.items())
def test_case_has_exactly_the_expected_problems(cases_directory, case, expected_kinds):
    validation = acopbench.validate(cases_directory / case / "truth", cases_directory / case / "pred")
    assert [problem.kind for problem in validation.problems] == expected_kinds
    assert validation.ok == (not expected_kinds)


@pytest.mark.parametrize(("case", "options"), [("document-ai", {}), ("dots-resized-7pc", {"scale": "1.076"})])
def test_correctly_parsed_case_has_zero_cer(cases_directory, tmp_path, case, options):
    truth, predictions = cases_directory / case / "truth", cases_directory / case / "pred"
    result = acopbench.evaluate_dataset(truth, predictions, tmp_path, vrtf=False, jobs=1, **options)
    assert result["ocr_region_cer"] == 0


def test_label_studio_task_with_two_images_is_two_pages(cases_directory):
    assert open_dataset(cases_directory / "label-studio-two-pages").names == ("p1", "p2")


def write_transkribus_pages(directory, *statuses):
    for number, status in enumerate(statuses):
        metadata = f'<Metadata><TranskribusMetadata status="{status}"/></Metadata><Page '
        (directory / f"p{number}.xml").write_text(files.as_page_xml().replace("<Page ", metadata), encoding="utf-8")
    return directory


@pytest.mark.slow
def test_mixed_page_statuses_require_the_page_status_option(tmp_path):
    write_transkribus_pages(tmp_path, "NEW", "GT", "IN_PROGRESS", "NEW", "FINAL")
    with pytest.raises(acopbench.Refused, match=r"2 NEW.*--page-status GT,FINAL") as raised:
        open_dataset(tmp_path)
    assert raised.value.kind == "mixed-page-status"
    assert open_dataset(tmp_path, DatasetOptions(page_status="GT, final")).names == ("p1", "p4")
    assert acopbench.validate(tmp_path, tmp_path, page_status=["GT", "NEW"]).page_count == 3
    assert re.search(r"pages +1\n", run_command("inspect", "--dataset", tmp_path, "--page-status", "GT").stdout)
    for dataset, status in (tmp_path, "GT,FINL"), (tmp_path, "DONE"), ("sample", "GT"):
        with pytest.raises(acopbench.Refused, match="no page has the status") as raised:
            open_dataset(dataset, DatasetOptions(page_status=status))
        assert raised.value.kind == "bad-option"


@pytest.mark.parametrize("statuses", [("GT", "DONE"), ("NEW", "IN_PROGRESS")])
def test_all_finished_or_all_unfinished_pages_are_loaded(tmp_path, statuses):
    assert open_dataset(write_transkribus_pages(tmp_path, *statuses)).names == ("p0", "p1")


def test_truth_with_no_text_is_rejected(tmp_path):
    boxes, words = [make_box("a", A, " \u200b")], [make_word(A, 0, "ա")]
    write_page(tmp_path, "p", boxes, words)
    for job in (
        lambda: evaluate_pages(tmp_path),
        lambda: acopbench.validate(tmp_path / "truth", tmp_path / "predictions"),
        lambda: acopbench.region_cer([words], [boxes]),
    ):
        with pytest.raises(acopbench.Refused, match="has any text") as raised:
            job()
        assert raised.value.kind == "no-truth-text"
    write_page(tmp_path, "q", [make_box("a", A, "ա")])
    with pytest.raises(acopbench.Refused, match="has any text") as raised:
        evaluate_pages(tmp_path, skip_missing=True)
    assert raised.value.kind == "no-truth-text"


def test_a_variant_with_no_text_is_null_except_in_the_kits_report(tmp_path):
    boxes, words = [make_box("a", A, "News")], [make_word(A, 0, "Mews")]
    write_page(tmp_path, "p", boxes, words)
    variants = evaluate_pages(tmp_path)["variants"]
    assert [variants[name]["ocr_region_cer"] for name in variants] == [0.25, None, 0.25, None]
    assert acopbench.region_cer([words], [boxes], filters="non-armenian")["ocr_region_mean_cer"] is None
    assert read_json(tmp_path / "out/overall_accuracy_filtered_all_report.json")["summary"]["ocr_region_cer"] == 0
