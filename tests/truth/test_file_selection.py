"""No file of a local dataset is dropped, or read as a page despite an ambiguous name, without a warning."""

import json
import shutil
import zipfile

import pytest

import acopbench
from acopbench.cli import main
from acopbench.model.problems import Refused, format_problems
from acopbench.truth import open_dataset
from dataset_factories import create_page_json, encode_image, encode_parquet, write_files

TEXT, LICENSE = "Նոր օր է բացվում".encode(), b"Licensed under the Apache License, Version 2.0."
PAGE = create_page_json("p1")
PAGE_TEXT = "\n\n".join(box["transcription"] for box in PAGE["annotations"]).encode()


@pytest.fixture(params=["directory", "zip"])
def open_files(request, tmp_path):
    def open_files(files):
        directory = write_files(tmp_path / "pages", files)
        return open_dataset(shutil.make_archive(directory, "zip", directory) if request.param == "zip" else directory)

    return open_files


@pytest.mark.parametrize("stem", ["notice", "Notice", "license", "readme", "copying", "citation", "requirements"])
def test_a_page_with_a_documentation_name_is_read_with_a_warning(open_files, stem):
    dataset = open_files({"p1.txt": TEXT, f"{stem}.txt": TEXT})
    assert set(dataset.names) == {"p1", stem}
    assert [(problem.kind, problem.file) for problem in dataset.warnings] == [("doubtful-page", f"{stem}.txt")]


@pytest.mark.parametrize("files", [{"NOTICE.txt": LICENSE, "NOTICE.png": encode_image()}, {"NOTICE.gt.txt": LICENSE}])
def test_a_scan_or_the_gt_suffix_makes_it_a_page_with_no_warning(open_files, files):
    dataset = open_files({"p1.txt": TEXT} | files)
    assert (dataset.names, dataset.warnings) == (("NOTICE", "p1"), [])


@pytest.mark.parametrize(
    "files",
    [
        {"LICENSE.txt": LICENSE, "p1.txt": TEXT},
        {"LICENSE-CC-BY.txt": LICENSE, "p1.txt": TEXT},
        {"README.txt": TEXT, "p1.txt": TEXT},
        {"license.txt": LICENSE, "p1.txt": TEXT},
        {"readme.txt": TEXT, "p1.gt.txt": TEXT},
        {"readme.txt": TEXT, "pages/p1.txt": TEXT},
    ],
    ids=" ".join,
)
def test_documentation_is_named_and_is_no_page(open_files, files):
    dataset = open_files(files)
    assert dataset.names == ("p1",)
    assert [(problem.kind, problem.file) for problem in dataset.warnings] == [("ignored-truth", next(iter(files)))]


def test_a_file_given_by_its_path_is_a_page(tmp_path):
    assert open_dataset(write_files(tmp_path, {"NOTICE.txt": TEXT}) / "NOTICE.txt").names == ("NOTICE",)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"p1.json": PAGE, "p1.txt": TEXT}, "p1.txt (page p1 is read from p1.json)"),
        ({"p1.json": PAGE, "p1.gt.txt": PAGE_TEXT}, "p1.gt.txt (page p1 is read from p1.json)"),
        ({"a.parquet": encode_parquet([PAGE]), "p1.json": PAGE}, "p1.json (page p1 is read from a.parquet)"),
        ({"a.parquet": encode_parquet([PAGE]), "p1.json": PAGE, "p1.png": encode_image()}, "a.parquet"),
        ({"p1.json": PAGE, "p2.txt": TEXT, "LICENSE.txt": LICENSE, "mets.xml": b"<mets/>"}, "p2.txt"),
        ({"p1.json": PAGE, "p2.xml": b"<TEI/>"}, "p2.xml"),
        ({"p1.txt": TEXT, "more/p2.txt": TEXT}, "more/p2.txt"),
        ({"test/p1.txt": TEXT, "train/p2.txt": TEXT, "more/p3.txt": TEXT}, "more/p3.txt"),
        ({"data/test/p1.txt": TEXT, "data/train/p2.txt": TEXT, "data/p3.txt": TEXT}, "data/p3.txt"),
    ],
)
def test_truth_that_is_not_read_is_named(open_files, files, expected):
    dataset = open_files(files)
    assert dataset.names == ("p1",)
    assert format_problems(dataset.warnings) == f"warning: 1 file in the dataset is not read as truth: {expected}"


def test_two_truths_that_differ_are_refused(open_files):
    with pytest.raises(Refused, match=r"p1\.gt\.txt: it and p1\.json are both truth"):
        open_files({"p1.json": PAGE, "p1.gt.txt": TEXT})


def test_a_zip_with_two_files_of_one_name_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "pages.zip", "w") as archive:
        archive.writestr("p1.txt", TEXT)
        archive.writestr("./p1.txt", LICENSE)
    with pytest.raises(Refused, match=r"two different files named p1\.txt"):
        open_dataset(tmp_path / "pages.zip")


def test_the_warnings_reach_the_commands_and_python(tmp_path, capsys):
    pages = {"p1.txt": TEXT, "notice.txt": TEXT}
    truth, predictions = (
        write_files(tmp_path / "truth", pages | {"LICENSE.txt": LICENSE}),
        write_files(tmp_path / "run", pages),
    )
    with pytest.warns(UserWarning) as caught:
        summary = acopbench.evaluate_dataset(truth, predictions, tmp_path / "results", jobs=1)
    assert (summary["page_count"], summary["page_cer"]) == (2, 0)
    assert {str(warning.message).partition(":")[0] for warning in caught} >= {"LICENSE.txt", "notice.txt"}
    for arguments in (["inspect"], ["validate", "--predictions", str(predictions)]):
        assert main([*arguments, "--dataset", str(truth)]) == 0
        assert "LICENSE.txt: it is not read as a page" in "".join(capsys.readouterr())
    assert main(["inspect", "--dataset", str(truth), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["reading"]["warnings"]) == 2
