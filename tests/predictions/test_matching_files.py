import os
import pickle
import unicodedata
import zipfile

import pytest

import engine_files as files
from acopbench.predictions import open_document, open_submission, read_prediction
from acopbench.system.files import make_file_stem
from builders import read_value
from engine_files import LINES, PAGE, get_rows


@pytest.fixture(params=["directory", "zip"])
def submit(request, tmp_path):
    def open_files(names, pages=("p1", "p2")):
        with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, files.as_csv())
            archive.extractall(tmp_path / "directory")
        return open_submission(tmp_path / request.param, pages)

    return open_files


@pytest.mark.parametrize(
    ("page", "name"),
    [
        ("p1", "p1.CSV"),
        ("p1", "P1.csv"),
        ("p1", "p1.png.csv"),
        ("p1", "p1.alto.xml"),
        ("p1", "run/p1.csv"),
        ("p1", "p1/auto/p1_content_list.json"),
        ("p1.png", "p1.csv"),
        ("1.2", "1.2.csv"),
        ("ёжé", unicodedata.normalize("NFD", "ёжé.csv")),
        ("issue/1", "issue/1.csv"),
        ("../a:b", make_file_stem("../a:b") + ".csv"),
    ],
)
def test_a_file_matches_its_page_and_system_files_and_scans_are_ignored(submit, page, name):
    submission = submit([name, ".DS_Store", "__MACOSX/._p1.csv", "Thumbs.db", "p1.png", "p9.TIF"], [page, "1"])
    assert (list(submission.files), submission.problems) == ([page], [])
    file = pickle.loads(pickle.dumps(submission.files[page]))
    assert file.name == name and get_rows(read_prediction(file, PAGE)) == LINES


def test_pages_that_differ_in_case_keep_their_own_files(submit):
    submission = submit(["a/p.csv", "b/P.csv"], ["P", "p"])
    assert {page: file.name for page, file in submission.files.items()} == {"P": "b/P.csv", "p": "a/p.csv"}


def test_two_files_for_a_page_are_both_named(submit):
    (problem,) = submit(["p1.csv", "p1.hocr"]).problems
    assert problem.severity == "error" and "p1.csv and p1.hocr" in problem.message


def test_a_file_for_no_page_is_a_warning_with_the_nearest(submit):
    (problem,) = submit(["p1.csv", "page-07.csv"], ["p1", "page_07"]).problems
    assert (problem.severity, problem.file) == ("warning", "page-07.csv") and "page_07" in problem.message


def test_no_match_lists_file_names_and_page_names(submit):
    (problem,) = submit(["other.csv"]).problems
    assert problem.severity == "error" and "other.csv" in problem.message and "p1, p2" in problem.message


def test_backups_are_not_predictions(submit):
    submission = submit(["p1.csv", "p1.csv~", "p1.csv.bak", "p2.csv.bak"])
    assert list(submission.files) == ["p1"] and not submission.problems


def test_page_json_beside_the_predictions_is_left_out_and_other_json_is_not(tmp_path):
    (tmp_path / "p1.csv").write_text(files.as_csv(), encoding="utf-8")
    for name in ("p1", "p2"):
        (tmp_path / f"{name}.json").write_text('{"annotations": []}')
    (tmp_path / "p3.json").write_text('{"pictures": [{"annotations": []}]}')
    submission = open_submission(tmp_path, ["p1", "p2", "p3"])
    assert [file.name for file in submission.files.values()] == ["p1.csv", "p3.json"]
    assert not submission.problems


@pytest.mark.parametrize("out", ["out", "."])
def test_results_in_the_directory_and_undecodable_names_cause_no_error(tmp_path, out):
    (tmp_path / out / "region_overlays").mkdir(parents=True)
    results = [f"{out}/{name}" for name in ("overall_accuracy_report.json", "summary.json", "region_overlays/p1.json")]
    for name in ("p1.csv", *results, os.fsdecode(b"\xff.csv")):
        (tmp_path / name).touch()
    submission = open_submission(tmp_path, ["p1"])
    assert [problem.file for problem in submission.problems] == ["\ufffd.csv"]


def test_a_missing_path_is_an_error(tmp_path):
    submission = open_submission(tmp_path / "nothing", ["p1"])
    assert [problem.kind for problem in submission.problems] == ["no-predictions"]


def read_document(tmp_path, content, pages):
    (tmp_path / "book").write_bytes(files.as_bytes(content))
    submission = open_document(tmp_path / "book", pages)
    file_by_page = {page: pickle.loads(pickle.dumps(file)) for page, file in submission.files.items()}
    return {
        page: len(get_rows(read_prediction(file, PAGE))) for page, file in file_by_page.items()
    }, submission.problems


@pytest.mark.parametrize(
    "content",
    [
        files.as_tsv(pages=2),
        files.as_hocr(pages=2),
        files.as_alto(pages=2),
        files.as_docling(pages=(1, 2)),
        files.as_docling(pages=(8, 9)),
        files.as_mineru(page=1) + files.as_mineru(page=0),
        {"responses": [files.as_vision()] * 2},
    ],
    ids=lambda content: "",
)
def test_one_file_for_a_document(tmp_path, content):
    assert read_document(tmp_path, content, ["a", "b"]) == ({"a": 3, "b": 3}, [])


def test_a_page_that_a_block_list_skips_is_empty(tmp_path):
    assert read_document(tmp_path, files.as_mineru(page=1), ["a", "b", "c"]) == ({"a": 0, "b": 3, "c": 0}, [])


@pytest.mark.parametrize("content", [files.as_mineru(page=2), files.as_hocr(pages=3), files.as_csv()], ids=lambda _: "")
def test_a_document_of_another_length_is_refused(tmp_path, content):
    line_counts, (problem,) = read_document(tmp_path, content, ["a", "b"])
    assert (line_counts, problem.kind) == ({}, "page-count")


def test_values_in_memory(tmp_path):
    words = files.as_word_dicts()
    (tmp_path / "any").write_bytes(files.as_bytes(words))
    columns = {key: [word[key] for word in words] for key in words[0]}
    boxed = [{"bbox": rect, "text": text, "group_row": n} for n, line in enumerate(LINES) for rect, text in line]
    padded = [{**word, "bbox": None, "type": None} for word in words]
    for value in (words, tuple(words), columns, boxed, padded, tmp_path / "any", str(tmp_path / "any")):
        assert get_rows(read_value(value, PAGE)) == LINES


@pytest.mark.parametrize(
    "value",
    ["just text" * 999, "\0", None, 7, ["a"], [[1, 2]], [{"text": "ա"}], [{1: 2}], {"text": "ա"}]
    + [[{**files.as_word_dicts()[0], **change}] for change in ({"text": 7.0}, {"text": "\ud800"}, {"x1": None})],
    ids=lambda _: "",
)
def test_wrong_values_are_refused(value):
    assert [problem.severity for problem in read_value(value, PAGE).problems] == ["error"]
