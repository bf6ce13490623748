"""Classification of edits, and their attribution to boxes."""

import random

import jiwer
import pytest

from acopbench.metrics.page_cer.attribution import EditBreakdown
from acopbench.metrics.page_cer.score import find_edits
from noisy_text import add_noise, generate_box_texts

HALLUCINATED_TEXT = "Here is the text of the page, as you asked for it."


@pytest.fixture
def texts():
    return generate_box_texts(random.Random(0), 12, [40])


def test_the_kinds_and_the_boxes_add_up_to_what_jiwer_counts():
    for rng in map(random.Random, range(100)):
        texts = generate_box_texts(rng, rng.randint(1, 9), [1, 5, 30])
        predicted_texts = [*rng.sample(texts, rng.randint(1, len(texts))), HALLUCINATED_TEXT[: rng.choice([0, 99])]]
        page_edits = find_edits(texts, add_noise(rng, " ".join(predicted_texts), rng.choice([0, 0.1, 0.5])))
        alignment, (split, length, *_) = page_edits.page_alignment.alignment, page_edits.exclude_boxes()
        assert length == len(" ".join(texts))
        assert sum(split) / length == pytest.approx(jiwer.cer(alignment.truth, alignment.prediction))
        word_edits, words = page_edits.count_word_edits()
        assert word_edits / words == pytest.approx(jiwer.wer(alignment.truth, alignment.prediction))


def test_an_omitted_box_has_all_the_edits(texts):
    for missing in range(len(texts)):
        page_edits = find_edits(texts, " ".join(texts[:missing] + texts[missing + 1 :]))
        boxes_with_edits = {box: split for box, split in page_edits.attribution.boxes.items() if sum(split)}
        assert boxes_with_edits == {missing: EditBreakdown(missed=len(texts[missing]) + 1)}


def test_a_line_in_another_box_is_misplaced_and_attributed_to_its_source_box(texts):
    line, rest = texts[0][-60:], texts[0][:-60].strip()
    interrupted = texts[5][:100] + texts[5][100:].replace(" ", f" {line.strip()} ", 1)
    page_edits = find_edits(texts, " ".join([rest, *texts[1:5], interrupted, *texts[6:]]))
    split = page_edits.exclude_boxes()[0]
    assert split.misplaced >= 0.95 * sum(split) > 100
    assert sum(page_edits.exclude_boxes(frozenset({0})).split) == 0
    assert page_edits.exclude_boxes(frozenset({9})).split.misplaced == split.misplaced


def test_omitting_exactly_the_excluded_boxes_scores_zero():
    for rng in map(random.Random, range(200)):
        texts = generate_box_texts(rng, rng.randint(2, 9), [1, 2, 20])
        texts += [rng.choice(texts), texts[0][:12].strip(), "բա-"]
        rng.shuffle(texts)
        excluded = frozenset(rng.sample(range(len(texts)), rng.randint(1, len(texts))))
        included = [text for box, text in enumerate(texts) if box not in excluded]
        page_edits = find_edits(texts, add_noise(rng, " ".join(rng.sample(included, len(included))), 0))
        assert page_edits.exclude_boxes(excluded)[:2] == (EditBreakdown(), len(" ".join(included)))


def test_an_empty_page_scores_one_under_every_filter(texts):
    page_edits = find_edits([*texts, "7"], "")
    for excluded in (), (0,), (3, 12), range(12):
        split, length, *_ = page_edits.exclude_boxes(frozenset(excluded))
        assert split == EditBreakdown(missed=length)


def test_text_on_a_page_with_no_truth_is_extra():
    assert find_edits([], HALLUCINATED_TEXT).exclude_boxes()[:2] == (EditBreakdown(extra=len(HALLUCINATED_TEXT)), 0)


def test_a_page_loops_if_it_repeats_what_the_truth_does_not(texts):
    page = " ".join(texts)
    for looping in f"{page} {page}", page[:900] + " և այլն" * 300, page + "." * 300, page[:-350] + "ձյուն" * 70:
        assert find_edits(texts, looping).has_repetition()
    assert find_edits(texts, " ".join([page, *(f"{number}. կետ" for number in range(900))])).has_repetition()
    other = " ".join(generate_box_texts(random.Random(1), 12, [40]))
    assert not any(find_edits(texts, prediction).has_repetition() for prediction in (page, "", f"{page} {other}"))
    assert not find_edits([texts[0]] * 5 + texts, " ".join([texts[0]] * 6)).has_repetition()
