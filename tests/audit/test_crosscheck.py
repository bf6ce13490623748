"""`crosscheck`, with the reference implementation as a mock of the upstream kit and one rule changed at a time."""

import json

import pytest

import reference_region_cer
from acopbench.audit.crosscheck import crosscheck_reports, format_crosscheck_result
from acopbench.model.problems import Refused
from acopbench.model.variants import VARIANTS
from acopbench.text.normalization import normalize_text
from builders import evaluate_pages, make_box, make_word, run_command, write_page

BOXES = [
    make_box("title", (0, 0, 900, 50), "Նոր օր։", "Headline"),
    make_box("left", (0, 100, 400, 200), "ձախ սյունակ"),
    make_box("right", (500, 100, 900, 200), "աջ սյունակ"),
    make_box("body", (0, 300, 400, 400), "առաջին տող երկրորդ"),
]
WORDS = [
    make_word((0, 0, 300, 50), 0, "Նոր օր:"),
    make_word((0, 100, 100, 140), 1, "ձախ"),
    make_word((500, 100, 600, 140), 1, "աջ"),
    make_word((0, 150, 200, 190), 2, "սյունակ"),
    make_word((500, 150, 700, 190), 3, "սյունակ"),
    make_word((0, 300, 150, 340), 4, "առաջին"),
    make_word((160, 300, 300, 340), 4, "տող"),
    make_word((390, 300, 480, 340), 4, "կեղտ"),
    make_word((0, 350, 200, 390), 5, "երկրորդ"),
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ours")
    for name in "p1", "p2":
        write_page(directory, name, BOXES, WORDS)
    evaluate_pages(directory)
    return directory / "out"


def write_kit_report(directory, boxes=BOXES, names=("p1", "p2"), **summary):
    page = reference_region_cer.compute_reference_report(boxes, WORDS)
    report = {"summary": page["summary"] | summary, "pages": [{"page_name": name, **page} for name in names]}
    (directory / "report.json").write_text(json.dumps(report))
    return directory / "report.json"


def assert_single_cause(report, results, cause, box_ids, detail):
    result = crosscheck_reports(report, results)
    assert not result["agree"] and list(result["causes"]) == [cause]
    differences = [difference for difference in result["differences"] if difference["page_name"] == "p2"]
    assert [(difference["box_ids"], difference["cause"]) for difference in differences] == [(box_ids, cause)]
    assert detail in differences[0]["detail"] and detail in format_crosscheck_result(result)
    assert result["causes"][cause]["cer_gap"] == pytest.approx(result["kit_cer"] - result["our_cer"], abs=2e-6)


def test_the_same_rules_agree(results, tmp_path):
    result = crosscheck_reports(write_kit_report(tmp_path), results)
    assert (result["agree"], result["differences"], result["kit_cer"]) == (True, [], result["our_cer"])


def test_other_ids_for_the_same_boxes_agree(results, tmp_path):
    renamed = [truth_box | {"id": name} for truth_box, name in zip(BOXES, ["body", "1", "2", "title"], strict=True)]
    assert crosscheck_reports(write_kit_report(tmp_path, renamed), results)["agree"]


def link_first_box_only(words, rects, align_row=reference_region_cer.assign_row):
    row = align_row(words, rects)
    return row | {"links": row["links"][:1]}


def include_stray_words(words, rects, align_row=reference_region_cer.assign_row):
    return align_row(words, rects) | {"owned": [text for _, text in words]}


def sort_right_to_left(ids, rects):
    return sorted(ids, key=lambda box_id: -rects[box_id][0])


def normalize_except_full_stop(text):
    return normalize_text(text.replace("։", "\ue000")).replace("\ue000", "։")


@pytest.mark.parametrize(
    ("rule", "replacement", "cause", "box_ids", "detail"),
    [
        (
            reference_region_cer.assign_row,
            link_first_box_only,
            "other grouping",
            ["left", "right"],
            "as [left] [right], and we as [left, r",
        ),
        (
            reference_region_cer.sort_in_reading_order,
            sort_right_to_left,
            "other grouping",
            ["left", "right"],
            "orders the boxes as [right, left]",
        ),
        (
            reference_region_cer.normalize_text,
            normalize_except_full_stop,
            "other truth text",
            ["title"],
            "“։” (U+0589) where we have “:” (U+003A)",
        ),
        (reference_region_cer.assign_row, include_stray_words, "other predicted text", ["body"], "կեղտ"),
    ],
)
def test_a_changed_rule_is_reported(results, tmp_path, monkeypatch, rule, replacement, cause, box_ids, detail):
    monkeypatch.setattr(reference_region_cer, rule.__name__, replacement)
    assert_single_cause(write_kit_report(tmp_path), results, cause, box_ids, detail)


@pytest.mark.parametrize(
    ("boxes", "box_ids", "detail"),
    [
        (BOXES[1:], ["title"], "only we score title"),
        ([*BOXES, make_box("title2", (0, 0, 900, 50), "Նոր օր։")], ["title2"], "only the kit scores title2"),
        ([*BOXES[:3], BOXES[3] | {"bbox": [0, 300, 500, 400]}], ["body"], "at (0, 300, 500, 400), and we at"),
    ],
)
def test_other_boxes_are_reported(results, tmp_path, boxes, box_ids, detail):
    assert_single_cause(write_kit_report(tmp_path, boxes), results, "other boxes", box_ids, detail)


def test_another_edit_distance_is_reported(results, tmp_path, monkeypatch):
    from rapidfuzz.distance import Levenshtein

    class CappedLevenshtein:
        distance = staticmethod(lambda a, b: min(1, Levenshtein.distance(a, b)))

    monkeypatch.setattr(reference_region_cer, "Levenshtein", CappedLevenshtein)
    assert_single_cause(
        write_kit_report(tmp_path), results, "other counting", ["left", "right"], "the texts are the same"
    )


def test_a_page_that_the_kit_skipped_is_reported(results, tmp_path):
    ids = [truth_box["id"] for truth_box in BOXES]
    assert_single_cause(
        write_kit_report(tmp_path, names=["p1"]), results, "other pages", ids, "only we score this page"
    )


def test_the_causes_add_up_to_the_gap(results, tmp_path, monkeypatch):
    monkeypatch.setattr(reference_region_cer, reference_region_cer.assign_row.__name__, include_stray_words)
    monkeypatch.setattr(reference_region_cer, reference_region_cer.sort_in_reading_order.__name__, sort_right_to_left)
    result = crosscheck_reports(write_kit_report(tmp_path, BOXES[1:], ocr_region_cer=0.9), results)
    assert set(result["causes"]) == {"other boxes", "other grouping", "other predicted text", "other total"}
    assert sum(cause["cer_gap"] for cause in result["causes"].values()) == pytest.approx(result["cer_gap"], abs=2e-6)


def test_the_kits_filters_choose_our_report_whatever_their_names(results, tmp_path):
    result = crosscheck_reports(write_kit_report(tmp_path, BOXES[1:], filter={"filters": ["header", "image"]}), results)
    assert (result["agree"], result["variant"]) == (True, "image_header")
    with pytest.raises(Refused, match="--filter"):
        crosscheck_reports(write_kit_report(tmp_path, filter={"filters": ["photo"]}), results)


def test_incomparable_reports_are_rejected(results, tmp_path):
    with pytest.raises(Refused, match="share no page"):
        crosscheck_reports(write_kit_report(tmp_path, names=["other"]), results)
    with pytest.raises(Refused, match="cannot be read as"):
        crosscheck_reports(results / "summary.json", results)


@pytest.mark.slow
def test_the_command_prints_text_and_json(results):
    arguments = "crosscheck", results / VARIANTS["all"].report, results
    assert "They agree" in run_command(*arguments).stdout
    assert json.loads(run_command(*arguments, "--json").stdout)["differences"] == []
