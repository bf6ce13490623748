"""`inspect` detects injected mistakes, and has few false positives on valid truth."""

import json
import shutil

import pytest

from acopbench.audit.truth_mistakes import find_truth_mistakes
from acopbench.truth import open_dataset
from builders import SAMPLE, make_box, read_json, run_command, write_page

BODY = "Քաղաքի նոր գրադարանը բացվեց երեկ առավոտյան և ընդունեց իր առաջին ընթերցողներին"


def list_mistakes(dataset):
    return [(mistake.kind, mistake.page_name, mistake.box_id) for mistake in find_truth_mistakes(open_dataset(dataset))]


def write_dataset(directory, *injected):
    """Writes a column of twelve valid boxes, with space below them for `injected`."""
    valid_boxes = [
        make_box(f"b{index}", (100, 100 * index, 700, 100 * index + 80), f"{BODY} {index}") for index in range(12)
    ]
    write_page(directory, "p", [*valid_boxes, *injected], size=(1000, 2000))
    return directory / "truth"


FREE_RECT = (100, 1300, 700, 1380)


@pytest.mark.parametrize(
    ("kind", "injected"),
    [
        ("mixed-script", make_box("x", FREE_RECT, BODY.replace("նոր", "նnր"))),
        ("mixed-script", make_box("x", FREE_RECT, f"{BODY} Oրենք")),
        ("mixed-script", make_box("x", FREE_RECT, f"{BODY} այսօр")),
        ("replacement-character", make_box("x", FREE_RECT, f"{BODY}\ufffd")),
        ("text-too-long", make_box("x", FREE_RECT, BODY * 10)),
        ("text-too-short", make_box("x", FREE_RECT, "Քաղ")),
        ("text-too-short", make_box("x", (0, 1300, 1000, 2000), "Ք")),
        ("repeated-text", make_box("x", (100, 0, 400, 40), "Քաղաքի նոր գրադարանը")),
        ("repeated-text", make_box("x", (100, 1170, 700, 1250), BODY)),
        ("empty-box", make_box("x", FREE_RECT, " ")),
        ("empty-box", make_box("x", (100, 1300, 100, 1380), BODY)),
        ("off-page", make_box("x", (600, 1300, 1200, 1380), BODY)),
        ("redundant-box", make_box("x", (101, 0, 700, 81), f"{BODY} 0")),
        ("redundant-box", make_box("x", (100, 0, 700, 180), f"{BODY} 0 {BODY} 1")),
        ("rare-label", make_box("x", FREE_RECT, BODY, "Txet")),
        ("rare-label", make_box("x", FREE_RECT, BODY, "text")),
    ],
)
def test_each_injected_kind_is_detected_and_nothing_else(tmp_path, kind, injected):
    assert list_mistakes(write_dataset(tmp_path, injected)) == [(kind, "p", "x")]


@pytest.mark.parametrize(
    "valid_box",
    [
        make_box("x", FREE_RECT, f"{BODY} Googleը XIXդ Vրդ BBC-ի Москва"),
        make_box("x", FREE_RECT, "ԼՈՒՐ", "Headline"),
        make_box("x", (0, 1300, 1000, 1600), "ՄԵԾ ԼՈՒՐ"),
        make_box("x", FREE_RECT, "", "Photo"),
        make_box("x", FREE_RECT, "", "Separator"),
        make_box("x", (100, 0, 700, 280), ""),
        make_box("x", (405, 1300, 1005, 1380), BODY),
        make_box("x", FREE_RECT, BODY, "Text2"),
    ],
)
def test_common_valid_boxes_are_not_reported(tmp_path, valid_box):
    assert list_mistakes(write_dataset(tmp_path, valid_box)) == []


@pytest.mark.parametrize("duplicated_part", ["text", "scan"])
def test_a_duplicate_page_is_reported_with_its_original(tmp_path, duplicated_part):
    dataset = shutil.copytree(SAMPLE / "dataset", tmp_path / "dataset")
    page = read_json(dataset / "rules.json") | {"page_id": "second"}
    page["annotations"].reverse()
    if duplicated_part == "scan":
        shutil.copy(dataset / "rules.jpg", dataset / "second.jpg")
        page["annotations"].pop(2)
    (dataset / "second.json").write_text(json.dumps(page))
    (mistake,) = find_truth_mistakes(open_dataset(dataset))
    assert (mistake.kind, mistake.page_name, mistake.box_id) == ("duplicate-page", "second", None)
    assert mistake.message == f"it has the same {duplicated_part} as the page rules."


def test_the_sample_has_no_mistakes():
    assert list_mistakes("sample") == []


def test_real_newspapers_have_few_false_positives(real_data):
    box_count = sum(len(page.boxes) for page in open_dataset(real_data / "nzz/dataset").pages)
    assert len(list_mistakes(real_data / "nzz/dataset")) < 0.02 * box_count


@pytest.mark.slow
def test_the_command_lists_mistakes_as_text_and_json(tmp_path):
    dataset = write_dataset(tmp_path, make_box("x", FREE_RECT, BODY.replace("նոր", "նnր")))
    message = "the word նnր has n (LATIN SMALL LETTER N) among Armenian letters."
    assert f"p, box x: {message}" in run_command("inspect", "--dataset", dataset).stdout
    problems = json.loads(run_command("inspect", "--dataset", dataset, "--json").stdout)["problems"]
    assert problems == [{"kind": "mixed-script", "message": message, "page_name": "p", "box_id": "x"}]
