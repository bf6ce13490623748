"""The list of formats: adding one, and choosing between them."""

import json
import zipfile

import pytest

from acopbench.formats import registry
from acopbench.formats.content import Format
from acopbench.formats.parsed import PageBuilder, ParseErrorCollector
from acopbench.model.page import Page
from acopbench.model.problems import Refused
from acopbench.predictions import open_submission, read_prediction
from builders import read_value

PAGE = Page("p", size=(2000, 2000))
AMBIGUOUS_BLOCKS = [{"type": "text", "category": "Text", "bbox": [100, 100, 300, 140], "text": "Նոր օր"}]


def read_toy(content, errors):
    draft = PageBuilder()
    for number, line in enumerate(content.json["toy_lines"], 1):
        draft.add_word(line["box"], str(number), line["says"], f"line {number}")
    return [draft.build_page()]


TOY = Format(
    "toy", "Toy JSON", lambda content: isinstance(content.json, dict) and "toy_lines" in content.json, read_toy
)


@pytest.mark.parametrize("position", [0, 99])
def test_a_new_format_is_one_declaration_and_one_line(monkeypatch, position):
    value = {"toy_lines": [{"box": [10, 10, 90, 30], "says": "Նոր օր"}]}
    assert read_value(value, PAGE).problems[0].kind == "unknown-format"
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS[:position], TOY, *registry.FORMATS[position:]])
    assert read_value(value, PAGE).prediction.words.texts == ["Նոր օր"]
    assert registry.read_pages(json.dumps(value).encode(), ParseErrorCollector())[0].format == "toy"
    assert ", toy, " in read_value({"other": 1}, PAGE).problems[0].message
    assert read_value({"toy_lines": [{}]}, PAGE).problems[0].kind == "bad-structure"


def test_file_matching_two_formats_is_rejected_with_both_names():
    [problem] = read_value(AMBIGUOUS_BLOCKS, PAGE).problems
    assert problem.kind == "ambiguous-format"
    assert all(part in str(problem) for part in ("dots-ocr", "mineru", "--format"))


@pytest.mark.parametrize("zipped", [False, True])
def test_explicit_format_resolves_the_ambiguity(tmp_path, zipped):
    path = tmp_path / "p.json"
    path.write_text(json.dumps(AMBIGUOUS_BLOCKS))
    if zipped:
        with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
            archive.write(tmp_path / "p.json", "p.json")
    digests = set()
    for name, left in (("dots-ocr", 100), ("mineru", 200)):
        submission = open_submission(path, ["p"], name)
        assert read_prediction(submission.files["p"], PAGE).prediction.words.rects[0, 0] == left
        digests.add(submission.files["p"].compute_digest())
    assert len(digests) == 2


def test_a_file_of_another_format_is_rejected_by_name():
    [problem] = read_value(AMBIGUOUS_BLOCKS, PAGE, format="alto").problems
    assert (problem.kind, "--format alto" in str(problem)) == ("wrong-format", True)
    assert read_value([], PAGE, format="mineru").problems == []


def test_an_unknown_name_is_rejected_with_the_list():
    with pytest.raises(Refused, match=r"Choose from .*alto, .*tesseract-tsv"):
        registry.get_format("alt")
