"""Files under the names that engines save, one file for many pages, and files that are no page."""

import json
import shutil
import zipfile

import pytest

import engine_files as files
import more_engine_files as more
from acopbench.predictions import archive, open_submission, read_prediction
from engine_files import LINES, PAGE, as_bytes, get_rows

PAGES = ["p1", "p2"]


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(as_bytes(content))
    return directory


def open_predictions(path, pages=PAGES):
    return open_submission(path, pages)


def count_lines(submission):
    return {page: len(get_rows(read_prediction(file, PAGE))) for page, file in submission.files.items()}


@pytest.mark.parametrize(
    "name",
    [
        "p1_res.json",
        "p1_0_res.json",
        "p1-0.json",
        "p1/auto/p1_middle.json",
        "p1.png.middle.json",
        "out/p1/middle_json.json",
        "p1_det.mmd",
        "p1/result_ori.mmd",
        "p1/analyzeDocResponse.json",
        "p1.pdf",
    ],
)
def test_an_engines_default_file_name_matches(tmp_path, name):
    submission = open_predictions(write_files(tmp_path, {name: files.as_csv()}))
    assert (list(submission.files), submission.problems) == (["p1"], [])


def test_an_exact_page_name_takes_precedence(tmp_path):
    submission = open_predictions(
        write_files(tmp_path, {"p_0_res.json": "[]", "q-0.json": "[]"}), ["p", "p_0", "q", "q-0"]
    )
    assert list(submission.files) == ["p_0", "q-0"]


def test_a_mineru_output_directory_is_read_once(tmp_path):
    names = ["p1_content_list.json", "p1_middle.json", "p1_model.json", "p1_layout.pdf"]
    submission = open_predictions(write_files(tmp_path, {f"p1/auto/{name}": "[]" for name in names}), ["p1"])
    assert submission.files["p1"].name.endswith("content_list.json")
    assert [problem.severity for problem in submission.problems] == ["warning", "warning"]


def test_pdfs_beside_other_predictions_are_scans(tmp_path):
    submission = open_predictions(
        write_files(tmp_path, {"p1.csv": files.as_csv(), "p1.pdf": more.as_pdf(), "p2.pdf": more.as_pdf()})
    )
    assert [file.name for file in submission.files.values()] == ["p1.csv"]
    assert [(problem.severity, problem.message[-6:]) for problem in submission.problems] == [
        ("warning", "p1.pdf"),
        ("warning", "p2.pdf"),
    ]


BUNDLES = [
    {"p2": more.as_surya_lines(LINES[:1])["p1"], "p1": more.as_surya_blocks()},
    {"scans/p2.png": more.as_easyocr(LINES[:1]), "scans/p1.png": more.as_easyocr()},
    [more.as_paddleocr(LINES[:1]) | {"input_path": "C:\\scans\\p2.png"}, {"res": more.as_paddleocr()}],
]


@pytest.mark.parametrize("bundle", BUNDLES, ids=["surya", "by name", "paddleocr"])
@pytest.mark.parametrize(
    ("name", "relative_path"), [("surya/scans/results.json", "."), ("a.json", "."), ("a.json", "a.json")]
)
def test_one_file_for_all_pages(tmp_path, bundle, name, relative_path):
    submission = open_predictions(write_files(tmp_path / "in", {name: bundle}) / relative_path)
    assert (count_lines(submission), submission.problems) == ({"p1": 3, "p2": 1}, [])
    archive.write_archive(submission, tmp_path / "packed.zip")
    assert count_lines(open_predictions(tmp_path / "packed.zip")) == {"p1": 3, "p2": 1}
    assert count_lines(open_predictions(tmp_path / "in" / relative_path, ["p2"])) == {"p2": 1}


def test_surya_run_on_each_scan_and_on_names_with_dots(tmp_path):
    page = more.as_surya_blocks()
    write_files(tmp_path, {"p1/results.json": {"p1": page}, "1915/results.json": {"1915": page}})
    assert count_lines(open_predictions(tmp_path, ["p1", "1915.12"])) == {"p1": 3, "1915.12": 3}
    assert list(open_predictions(tmp_path, ["p1", "1915.12", "1915.11"]).files) == ["p1"]


def test_a_page_in_a_bundle_and_in_a_file_is_refused(tmp_path):
    (problem,) = open_predictions(
        write_files(tmp_path, {"results.json": BUNDLES[0], "p1.csv": files.as_csv()})
    ).problems
    assert problem.kind == "two-files"


def test_a_truncated_bundle_is_invalid_json(tmp_path):
    (problem,) = open_predictions(write_files(tmp_path, {"results.json": json.dumps(BUNDLES[0])[:-9]})).problems
    assert (problem.kind, problem.file) == ("bad-json", "results.json")


def test_a_page_named_like_a_formats_key_is_no_bundle(tmp_path):
    assert count_lines(
        open_predictions(write_files(tmp_path, {"a.json": files.as_docling()}) / "a.json", ["texts"])
    ) == {"texts": 3}


def test_unmatched_files_get_one_short_warning(tmp_path):
    unmatched_names = ["mets.xml", "README.md", *(f"other-{number}.csv" for number in range(50))]
    (problem,) = open_predictions(write_files(tmp_path, dict.fromkeys(["p1.csv", *unmatched_names], ""))).problems
    assert problem.severity == "warning" and problem.message.startswith("52 files") and len(problem.message) < 100


def test_a_zipped_bundle(tmp_path):
    shutil.make_archive(tmp_path / "all", "zip", write_files(tmp_path / "in", {"results.json": BUNDLES[0]}))
    assert zipfile.is_zipfile(tmp_path / "all.zip")
    assert count_lines(open_predictions(tmp_path / "all.zip")) == {"p1": 3, "p2": 1}


def test_texts_by_page_name_and_deepseeks_two_files(tmp_path):
    submission = open_predictions(write_files(tmp_path / "a", {"results.json": {"p1": "**ա**", "p2": "բ"}}))
    assert [read_prediction(file, PAGE).prediction.text for file in submission.files.values()] == ["ա", "բ"]
    submission = open_predictions(write_files(tmp_path / "b", {"p1.mmd": "Նոր օր", "p1_det.mmd": more.as_deepseek()}))
    assert (count_lines(submission), [problem.kind for problem in submission.problems]) == ({"p1": 3}, ["ignored-file"])
