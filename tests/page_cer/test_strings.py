"""Page CER through the Python API, with in-memory inputs such as those of a training loop."""

import random

import jiwer
import numpy as np
import pytest

import acopbench
from builders import make_box, make_word
from noisy_text import add_noise, generate_box_texts


def test_pairs_of_lines_give_jiwers_rates_as_plain_numbers():
    rng = random.Random(0)
    lines = generate_box_texts(rng, 32, [1, 8])
    predicted_lines = [add_noise(rng, line, rng.choice([0, 0.2, 1])) for line in lines[:-1]] + [""]
    result = acopbench.page_cer(predictions=np.array(predicted_lines), references=tuple(lines))
    assert (result["page_cer"], result["wer"]) == (
        round(jiwer.cer(lines, predicted_lines), 6),
        round(jiwer.wer(lines, predicted_lines), 6),
    )
    assert {type(value) for value in result.values()} == {int, float}


@pytest.mark.parametrize(
    "text", ["# Գլուխ\n\n**ա** $x^2$", "1,2,3,4,", "[1] {ա}", "<b", "Digitized by Google", "բա-\n\nրի"]
)
def test_any_text_is_a_perfect_prediction_of_itself(text):
    assert acopbench.page_cer([text], [text])["edits"] == 0


def test_either_side_may_be_text_boxes_or_a_file(tmp_path):
    (tmp_path / "page.txt").write_text("բարի լույս", encoding="utf-8")
    texts = ["բարի լույս", tmp_path / "page.txt", str(tmp_path / "page.txt")]
    predictions = [*texts, [make_word((0, 0, 90, 20), 0, "բարի լույս")]]
    references = [*texts, [make_box("a", (0, 0, 100, 20), "բարի լույս")]]
    result = acopbench.page_cer([prediction for prediction in predictions for _ in references], references * 4)
    assert (result["edits"], result["chars"]) == (0, 160)


def test_an_empty_reference_makes_its_prediction_extra():
    assert acopbench.page_cer(["բարի", "լույս"], ["բարի", ""])["extra"] == 5
    with pytest.raises(acopbench.Refused, match="has any text"):
        acopbench.page_cer(["բարի"], [" "])


def test_a_filter_applies_to_paragraphs_and_may_leave_no_rate():
    assert acopbench.page_cer(["բարի"], ["բարի\n\ngood"], filters=["non-armenian"])["page_cer"] == 0
    assert acopbench.page_cer(["good"], ["good"], filters=["non-armenian"])["page_cer"] is None


def test_a_text_over_the_limit_is_refused_or_scored_as_empty():
    with pytest.raises(acopbench.Refused, match=r"limit.*unreadable"):
        acopbench.page_cer(["ա" * 2_000_001], ["բարի"])
    with pytest.warns(UserWarning, match="scored as empty"):
        assert acopbench.page_cer(["ա" * 2_000_001], ["բարի"], unreadable="empty")["page_cer"] == 1


def test_normalize_gives_the_text_that_is_compared():
    assert acopbench.normalize(" բա֊\nրի  եւ։") == "բարի և:"


@pytest.mark.slow
def test_the_module_keeps_added_texts_and_files(tmp_path):
    import evaluate

    module, path = evaluate.load(acopbench.metric_path("ocr_page_cer")), tmp_path / "page.txt"
    for text in "բարի", "լույս":
        path.write_text(text, encoding="utf-8")
        module.add(prediction=str(path), reference=text)
    module.add_batch(predictions=["օր"], references=["որ"])
    assert module.compute() == acopbench.page_cer(["բարի", "լույս", "օր"], ["բարի", "լույս", "որ"])


def test_a_mistyped_path_is_not_scored_as_text(tmp_path):
    for pair in ([str(tmp_path / "p1.txt")], ["տող"]), (["տող"], [str(tmp_path / "p1.txt")]):
        with pytest.raises(acopbench.Refused, match="no such file"):
            acopbench.page_cer(*pair)
    assert acopbench.page_cer(["example.org/index.html"], ["example.org/index.html"])["page_cer"] == 0
