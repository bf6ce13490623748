"""Several files for one page are either exports of one prediction, which is a warning, or an error."""

import random
import shutil

import pytest

import engine_files as files
import more_engine_files as more
from acopbench.predictions import open_submission
from acopbench.text.same_content import has_same_content
from dataset_factories import write_files

TEXT = "\n".join(" ".join(text for _, text in line) for line in files.LINES)
OTHER_TEXT = "բոլորովին ուրիշ էջ"


@pytest.fixture(params=["directory", "zip"])
def open_files(request, tmp_path):
    def open_files(contents, page_names=("p1",)):
        directory = write_files(tmp_path / "run", {name: files.as_bytes(content) for name, content in contents.items()})
        if request.param == "zip":
            shutil.make_archive(directory, "zip", directory)
        return open_submission(directory.with_suffix(".zip" if request.param == "zip" else ""), page_names)

    return open_files


@pytest.mark.parametrize(
    "contents",
    [
        {"p1.csv": files.as_csv(), "p1.md": OTHER_TEXT},
        {"p1.csv": files.HEADER, "p1.txt": TEXT},
        {"p1.json": '[{"bbox": [1', "p1.md": TEXT},
        {"old/p1.hocr": files.as_hocr(), "new/p1.html": f"<p>{OTHER_TEXT}</p>"},
        {"results.json": {"p1": more.as_surya_blocks()}, "p1.md": OTHER_TEXT},
        {"old/p1_content_list.json": files.as_mineru(), "new/p1_middle.json": more.as_mineru_2()},
        {"p1.txt": TEXT, "p1.md": OTHER_TEXT},
    ],
    ids=" ".join,
)
def test_conflicting_predictions_are_rejected_and_named(open_files, contents):
    (problem,) = open_files(contents).problems
    assert (problem.kind, problem.severity) == ("two-files", "error")
    assert all(name in problem.message for name in contents)


@pytest.mark.parametrize(
    "contents",
    [
        {"p1.tsv": files.as_tsv(), "p1.txt": TEXT, "p1.pdf": more.as_pdf()},
        {"p1_det.mmd": more.as_deepseek(), "p1.mmd": TEXT},
        {"p1.json": files.as_docling(), "p1.md": "## Նոր օր,\n\n<!-- image -->\n\n![Figure](images/1.png)"},
        {"p1_content_list.json": files.as_mineru(), "p1_middle.json": more.as_mineru_2(), "p1.md": TEXT},
        {
            "p1_content_list.json": [{"type": "image", "bbox": [0, 0, 9, 9], "page_idx": 0, "image_caption": [TEXT]}],
            "p1.md": TEXT,
        },
    ],
    ids=" ".join,
)
def test_exports_of_one_prediction_are_accepted_and_named(open_files, contents):
    submission, (expected, *ignored_names) = open_files(contents), contents
    (problem,) = submission.problems
    assert (submission.files["p1"].name, problem.kind, problem.severity) == (expected, "ignored-file", "warning")
    assert all(name in problem.message.partition(f"{expected} is scored and not")[2] for name in ignored_names)


def test_an_export_matches_the_prediction_and_another_engines_text_does_not():
    for rng in map(random.Random, range(20)):
        letters = "աբգդեզէթժիլխծկհձղճմյնշոչպ"
        words = ["".join(rng.choices(letters, k=rng.randint(4, 9))) for _ in range(400)]
        box_texts = [f"{word[:2]}- {word[2:]}" if rng.random() < 0.2 else word for word in words]
        assert has_same_content(" ".join(rng.sample(words, 300)), box_texts)
        noisy_text = "".join("ֆ" if rng.random() < 0.03 else letter for letter in " ".join(words))
        assert not has_same_content(noisy_text, box_texts)


@pytest.mark.parametrize("page_name", ["notice", "license", "readme", "NOTICE"])
def test_a_page_may_have_the_name_of_a_documentation_file(open_files, page_name):
    submission = open_files({f"{page_name}.txt": TEXT, "README.md": "About this run."}, [page_name])
    assert submission.files[page_name].name == f"{page_name}.txt"
    assert [(problem.kind, problem.file) for problem in submission.problems] == [("unknown-page", "README.md")]
