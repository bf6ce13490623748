import pytest

import acopbench
from builders import COLUMNS, NO_COLUMNS, evaluate_pages, make_box, make_word, write_page

LEFT, RIGHT = (0, 0, 300, 150), (320, 0, 620, 150)
COLUMN_BOXES = [make_box("a", LEFT, "աաա բբբ\nգգգ դդդ", "Deck"), make_box("b", RIGHT, "եեե զզզ\nէէէ ըըը")]


def compute_diagnostics(directory, boxes, words):
    write_page(directory, "p", boxes, words)
    return evaluate_pages(directory)["diagnostics"]


def test_missed_text_and_misreadings(tmp_path):
    boxes = [make_box("a", LEFT, "սար ու ձոր անցան"), make_box("b", RIGHT, "լուռ")]
    result = compute_diagnostics(tmp_path, boxes, [make_word((0, 0, 300, 30), 0, "uար ու ձոր")])
    assert result["error_split"] == {"missed": 10, "layout": 0, "recognition": 1}
    assert result["confusions"] == [{"truth": "ս", "prediction": "u", "count": 1}]
    assert result["wer"] == 0.6


@pytest.mark.parametrize(
    "words",
    [
        [
            make_word((0, 0, 300, 30), 0, "աաա բբբ"),
            make_word((320, 0, 600, 30), 0, "եեե զզզ"),
            make_word((0, 50, 300, 80), 1, "գգգ դդդ"),
            make_word((320, 50, 600, 80), 1, "էէէ ըըը"),
        ],
        [make_word((0, 0, 620, 30), 0, "աաա բբբ եեե զզզ"), make_word((0, 50, 620, 80), 1, "գգգ դդդ էէէ ըըը")],
        [make_word((0, 0, 620, 80), 0, "աաա բբբ եեե զզզ\nգգգ դդդ էէէ ըըը")],
    ],
    ids=["words", "lines", "block"],
)
def test_reading_across_columns_is_all_layout(tmp_path, words):
    split = compute_diagnostics(tmp_path, COLUMN_BOXES, words)["error_split"]
    assert split["layout"] > 0 == split["missed"] == split["recognition"]


def test_in_a_merged_region_each_label_gets_its_own_edits(tmp_path):
    boxes = [make_box("h", (0, 0, 300, 40), "ԳԱՐՈՒՆ", "Headline"), make_box("p", (0, 50, 300, 150), "եկավ նորից")]
    result = compute_diagnostics(tmp_path, boxes, [make_word((0, 0, 300, 150), 0, "xxՐՈՒՆ եկավ նորից")])
    assert [(group["label"], group["edits"]) for group in result["cer_by_label"]] == [("Headline", 2), ("Text", 0)]


def test_unfolded_cer_counts_homoglyphs(tmp_path):
    result = compute_diagnostics(tmp_path, [make_box("a", LEFT, "Այո։")], [make_word((0, 0, 90, 30), 0, "Այո:")])
    assert (result["cer_unfolded"], sum(result["error_split"].values())) == (0.25, 0)


@pytest.mark.parametrize("predictions", [COLUMNS, NO_COLUMNS])
def test_every_breakdown_adds_up_to_the_total(predictions, tmp_path):
    summary = acopbench.evaluate_dataset("sample", predictions, tmp_path, vrtf=False, overlays="none", jobs=1)
    result = summary["diagnostics"]
    edits, chars = (sum(page[field]["unfiltered"] for page in summary["pages"]) for field in ("edits", "chars"))
    assert sum(result["error_split"].values()) == edits
    for groups in result["cer_by_label"], result["cer_by_source"]:
        assert (sum(group["edits"] for group in groups), sum(group["chars"] for group in groups)) == (edits, chars)
    assert (result["error_split"]["layout"] > edits / 2) == (predictions == NO_COLUMNS)
