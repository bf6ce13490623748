"""The command and the web forms each format their own advice from a problem's kind and parameters."""

import json
import pickle
import re
from dataclasses import asdict
from string import Formatter

import pytest

from acopbench.model.advice import COMMAND_ADVICE
from acopbench.model.problems import Problem, Refused
from acopbench.text.form_advice import FORM_ADVICE, format_problems_for_form
from builders import evaluate_pages, make_box, make_word, write_page

COMMAND_OPTION = re.compile(r"(?<![\w-])--[a-z]")
SCALE_PROBLEM = Problem("wrong-scale", "too small.", "a--b.csv", parameters={"scale": "1000"})


def test_each_interface_formats_its_own_advice():
    assert str(SCALE_PROBLEM) == "a--b.csv: too small. Pass --scale 1000."
    assert format_problems_for_form([SCALE_PROBLEM]) == "error: a--b.csv: too small. Set Scale to 1000."


def test_json_has_the_documented_fields_and_the_command_advice():
    assert SCALE_PROBLEM.to_json() == {
        "kind": "wrong-scale",
        "message": "too small. Pass --scale 1000.",
        "file": "a--b.csv",
        "line": None,
        "column": None,
        "severity": "error",
    }


def test_a_problem_is_hashable_and_round_trips_through_json_and_pickle():
    from_json = Problem(**json.loads(json.dumps(asdict(SCALE_PROBLEM))))
    (from_pickle,) = pickle.loads(pickle.dumps(Refused(SCALE_PROBLEM))).problems
    assert {SCALE_PROBLEM, from_json, from_pickle} == {SCALE_PROBLEM}
    assert Problem("wrong-scale", "too small.", "a--b.csv", parameters={"scale": "unit"}) != SCALE_PROBLEM


@pytest.mark.parametrize("template", [*COMMAND_ADVICE, *FORM_ADVICE])
def test_a_template_needs_only_its_required_parameter_and_a_form_names_no_option(template):
    assert {name for _, name, _, _ in Formatter().parse(template.text)} <= {None, template.required_parameter}
    problem = Problem(template.kind or "bad-json", "invalid.", parameters={template.required_parameter or "unused": 2})
    assert not COMMAND_OPTION.search(format_problems_for_form([problem]))


BOXES = [make_box("a", (100, 100, 900, 300), "alpha beta"), make_box("b", (100, 600, 900, 900), "gamma delta")]
CSV_HEADER = "x1,y1,x2,y2,group_row,text\n"
ALTO_IN_MILLIMETERS = (
    "<alto><Description><MeasurementUnit>mm10</MeasurementUnit></Description><Layout><Page><TextLine>"
    '<String HPOS="1" VPOS="1" WIDTH="9" HEIGHT="9" CONTENT="alpha"/></TextLine></Page></Layout></alto>'
)


@pytest.mark.parametrize(
    ("content", "kind", "option"),
    [
        (CSV_HEADER + "0.1,0.1,0.9,0.3,0,alpha\n0.1,0.6,0.9,0.9,1,gamma\n", "wrong-scale", "--scale unit"),
        (CSV_HEADER + "1,1,9000,9,0,alpha\n", "box-off-page", "--scale"),
        (CSV_HEADER + "x,1,9,9,0,alpha\n", "bad-coordinate", "--unreadable empty"),
        (ALTO_IN_MILLIMETERS, "no-page-size", "--scale"),
        ("Plain text in a file that is not named as text.", "no-boxes", "--format text"),
        ('[{"data": {}, "annotations": [{"result": []}]}]', "unknown-format", "--dataset"),
    ],
)
def test_a_prediction_error_names_an_option_for_the_command_only(tmp_path, content, kind, option):
    write_page(tmp_path, "p1", BOXES, [make_word((1, 1, 9, 9), 0, "alpha")])
    (tmp_path / "predictions" / "p1.csv").write_text(content, encoding="utf-8")
    with pytest.raises(Refused) as raised:
        evaluate_pages(tmp_path, scale=None)
    assert any(problem.kind == kind and option in str(problem) for problem in raised.value.problems)
    assert not COMMAND_OPTION.search(format_problems_for_form(raised.value.problems))


@pytest.mark.parametrize(
    ("truth_box", "kind", "option"),
    [
        ({"id": "a", "transcription": "alpha"}, "no-box-field", "--box-field"),
        ({"id": "a", "bbox": [1, 1, 9, 9], "gold": "alpha"}, "fields", "--text-field"),
        (make_box("a", (9, 9, 1, 1), "alpha"), "inverted-box", "--box-format"),
    ],
)
def test_a_truth_error_names_an_option_for_the_command_only(tmp_path, truth_box, kind, option):
    write_page(tmp_path, "p1", [truth_box], [make_word((1, 1, 9, 9), 0, "alpha")])
    with pytest.raises(Refused) as raised:
        evaluate_pages(tmp_path)
    assert any(problem.kind == kind and option in str(problem) for problem in raised.value.problems)
    assert not COMMAND_OPTION.search(format_problems_for_form(raised.value.problems))
