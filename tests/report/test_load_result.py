"""A result as pandas tables, and the counts by character behind them."""

import random

import pytest

import acopbench
from acopbench.model.variants import VARIANTS
from acopbench.truth import open_dataset
from builders import NO_COLUMNS, evaluate_pages, make_box, make_word, unpack_release, write_page


@pytest.fixture(scope="module")
def small_result(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small")
    pairs = [("Սար սար 12, սա", "սար uար 13.սա"), ("мир", "мор"), ("լույս", None)]
    rects = [(0, 100 * n, 500, 100 * n + 50) for n in range(3)]
    boxes = [make_box(f"b{n}", rects[n], truth) for n, (truth, _) in enumerate(pairs)]
    words = [make_word(rects[n], n, prediction) for n, (_, prediction) in enumerate(pairs) if prediction]
    words += [make_word((0, 800, 200, 850), 8, "ոչ մի"), make_word((0, 900, 400, 950), 9, "Digitized by Google")]
    write_page(directory, "001", boxes, words)
    evaluate_pages(directory)
    return directory / "out"


def test_each_edit_has_one_class(small_result):
    classes = dict(acopbench.load_result(small_result).edit_classes.values)
    expected = {"armenian_letters": 6, "other_scripts": 1, "digits": 1, "punctuation": 1, "case": 1, "spaces": 1}
    assert classes == expected | {"layout": 0}
    assert dict(acopbench.load_result(small_result, "non_armenian").edit_classes.values) == classes | {
        "other_scripts": 0
    }


def test_a_letter_is_wrong_if_it_is_misread_or_missed(small_result):
    letters = acopbench.load_result(small_result).letters.set_index("letter")
    assert letters.loc["ս"].tolist() == [3, 1, 1, 0.666667]
    assert letters.error_rate["ա"] == 0 and "1" not in letters.index
    assert "и" not in acopbench.load_result(small_result, "non_armenian").letters.letter.values


def test_pages_and_regions(small_result):
    result = acopbench.load_result(small_result)
    assert result.pages[["page_name", "edits", "chars", "cer", "region_cer"]].values.tolist() == [
        ["001", 11, 22, 0.5, 0.5]
    ]
    assert result.regions[["box_ids", "truth", "prediction", "edits"]].values.tolist()[1] == [["b1"], "мир", "мор", 1]


def test_stray_characters_are_counted_without_watermarks(small_result):
    assert acopbench.load_result(small_result).summary["diagnostics"]["stray_characters"] == 4


def test_all_confusions_are_there_and_the_tables_add_up_in_every_variant(tmp_path):
    summary = acopbench.evaluate_dataset("sample", NO_COLUMNS, tmp_path, vrtf=False, overlays="none", jobs=1)
    confusions = acopbench.load_result(tmp_path).confusions
    assert len(confusions) > 100 and confusions["count"].sum() == summary["diagnostics"]["error_split"]["recognition"]
    assert confusions.drop(columns="edit_class")[:30].to_dict("records") == summary["diagnostics"]["confusions"]
    for variant in VARIANTS:
        result = acopbench.load_result(tmp_path, variant)
        assert result.edit_classes.edits.sum() == result.regions.edits.sum() == result.pages.edits.sum()
        assert result.letters["count"].sum() == sum(map(str.isalpha, "".join(result.regions.truth)))


def test_text_with_no_boxes_has_the_tables_of_page_cer(tmp_path):
    rng = random.Random(1)
    (tmp_path / "text").mkdir()
    for page in open_dataset("sample").pages[1:]:
        texts = [box.text.replace("ղ", "դ") for box in page.boxes if rng.random() < 0.8] + ["Here is the text."]
        lines = "\n".join(texts).splitlines()
        lines.append(lines.pop(5))
        (tmp_path / "text" / f"{page.name}.txt").write_text("\n".join(lines), "utf-8")
    with pytest.warns(UserWarning, match="no prediction"):
        acopbench.evaluate_dataset("sample", tmp_path / "text", tmp_path / "out", overlays="none", jobs=1)
    for variant in VARIANTS:
        result = acopbench.load_result(tmp_path / "out", variant)
        assert result.edit_classes.edits.sum() == result.regions.edits.sum() == result.pages.edits.sum()
        assert result.confusions.values[0][:2].tolist() == ["ղ", "դ"]
        assert result.letters.set_index("letter").error_rate["ղ"] > 0.95


def test_a_perfect_prediction_has_an_empty_table_with_its_columns(tmp_path):
    write_page(tmp_path, "p", [make_box("a", (0, 0, 90, 30), "նոր")], [make_word((0, 0, 90, 30), 0, "նոր")])
    evaluate_pages(tmp_path)
    assert acopbench.load_result(tmp_path / "out").confusions["count"].sum() == 0


def test_what_a_result_lacks_is_named(small_result, tmp_path):
    with pytest.raises(acopbench.Refused, match="Choose from unfiltered"):
        acopbench.load_result(small_result, "custom")
    released_result = acopbench.load_result(
        next(unpack_release("0.1.0", tmp_path).rglob("overall_accuracy_report.json")).parent
    )
    assert released_result.regions.edits.sum() == released_result.pages.edits.sum() > 0
    with pytest.raises(acopbench.Refused, match="no confusions"):
        len(released_result.confusions)
