"""Filtered page CER: exempt text, the allowance, and the edits of included boxes."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

import acopbench
from acopbench.metrics.page_cer.attribution import EditBreakdown
from acopbench.metrics.page_cer.score import find_edits
from acopbench.text.normalization import normalize_text
from builders import evaluate_pages, make_box, read_json, write_page
from noisy_text import LETTERS, add_noise, generate_box_texts

PREAMBLE = "Sure! Here is the text of the page, as you asked for it. Tell me if you need anything else."


def create_page(rng, word_counts=(4, 10, 40)):
    """Box texts, and the indices of the excluded ones."""
    texts = generate_box_texts(rng, rng.choice([3, 6, 16]), word_counts)
    return texts, frozenset(rng.sample(range(len(texts)), rng.choice([1, 2])))


def create_garbage(rng, length):
    return " ".join(generate_box_texts(rng, 1, [length]))[:length].strip()


def substitute_letters(rng, text, rate):
    return "".join(rng.choice(LETTERS) if char != " " and rng.random() < rate else char for char in text)


def get_allowance(texts, excluded):
    return int(1.5 * sum(len(texts[index]) + 1 for index in excluded))


def score_passages(texts, excluded, passages):
    return find_edits(texts, normalize_text(" ".join(passages))).exclude_boxes(excluded)


def score_excluded_box_variants(rng, texts, excluded, predicted_texts, preamble):
    """The filtered edits with the excluded boxes read, misread, replaced by garbage, and skipped."""
    order = rng.sample(range(len(texts)), len(texts))
    for predict_excluded in (
        lambda text: text,
        lambda text: add_noise(rng, text, 0.1),
        lambda text: create_garbage(rng, len(text)),
        lambda text: "",
    ):
        passages = [predict_excluded(texts[index]) if index in excluded else predicted_texts[index] for index in order]
        yield sum(score_passages(texts, excluded, [preamble, *passages]).split)


@pytest.mark.parametrize("error_rate", [0, 0.05])
@pytest.mark.parametrize("has_preamble", [False, True])
def test_reading_misreading_or_skipping_an_excluded_box_gives_the_same_score(error_rate, has_preamble):
    for rng in map(random.Random, range(50)):
        texts, excluded = create_page(rng)
        predicted_texts = [substitute_letters(rng, text, error_rate) for text in texts]
        preamble = PREAMBLE[: has_preamble * (get_allowance(texts, excluded) // 3 - 1)]
        included = set(range(len(texts))) - excluded
        expected = sum(Levenshtein.distance(texts[index], normalize_text(predicted_texts[index])) for index in included)
        assert list(score_excluded_box_variants(rng, texts, excluded, predicted_texts, preamble)) == [expected] * 4


def test_heavy_noise_in_included_boxes_rarely_makes_the_scores_differ():
    """If the word at an included box's edge is lost, adjacent garbage can resemble it by chance."""
    spreads = []
    for rng in map(random.Random, range(100)):
        texts, excluded = create_page(rng)
        predicted_texts = [add_noise(rng, text, 0.2) for text in texts]
        edit_counts = list(score_excluded_box_variants(rng, texts, excluded, predicted_texts, ""))
        spreads.append(max(edit_counts) - min(edit_counts))
    assert spreads.count(0) >= 90
    assert max(spreads) <= 10


def test_an_excluded_box_is_exempt_inside_an_included_box():
    """A word next to the insertion is occasionally assigned to the wrong side."""
    edit_counts = []
    for rng in map(random.Random, range(50)):
        texts = generate_box_texts(rng, 4, [8, 40])
        words = texts[1].split()
        index = rng.randrange(1, len(words))
        for inserted in texts[0], add_noise(rng, texts[0], 0.1), create_garbage(rng, len(texts[0])):
            passages = [*words[:index], inserted, *words[index:], *texts[2:]]
            edit_counts.append(sum(score_passages(texts, frozenset({0}), passages).split))
    assert edit_counts.count(0) >= 0.95 * len(edit_counts)
    assert max(edit_counts) <= 22


def test_text_beyond_the_allowance_is_extra_whether_or_not_the_excluded_boxes_were_read():
    for rng in map(random.Random, range(50)):
        texts, excluded = create_page(rng)
        allowance = get_allowance(texts, excluded)
        preamble = (PREAMBLE * 20)[: allowance + rng.randint(4, 60)].strip()
        for predict_excluded in str, lambda text, rng=rng: substitute_letters(rng, text, 0.1), lambda text: "":
            passages = [predict_excluded(text) if index in excluded else text for index, text in enumerate(texts)]
            split = score_passages(texts, excluded, [preamble, *passages]).split
            assert sum(split) == split.extra == len(preamble) + 1 - allowance


@pytest.mark.parametrize("is_excluded_box_repeated", [False, True])
def test_a_loop_costs_all_but_the_allowance(is_excluded_box_repeated):
    for rng in map(random.Random, range(20)):
        texts = generate_box_texts(rng, 6, [5, 20])
        repeated = texts[0 if is_excluded_box_repeated else 3]
        split = score_passages(texts, frozenset({0}), [*texts, *[repeated] * 30]).split
        assert sum(split) == 30 * (len(repeated) + 1) - get_allowance(texts, {0})


def test_a_missed_included_box_costs_its_length_despite_the_allowance():
    for rng in map(random.Random, range(50)):
        texts = generate_box_texts(rng, 6, [4, 10, 40])
        predicted_texts = [texts[0], "", *texts[2:]]
        expected = len(texts[1]) + 1
        assert list(score_excluded_box_variants(rng, texts, frozenset({0}), predicted_texts, "")) == [expected] * 4


def test_garbage_in_place_of_included_text_is_charged_despite_the_allowance():
    for rng in map(random.Random, range(50)):
        texts = [*generate_box_texts(rng, 1, [200]), *generate_box_texts(rng, 3, [12])]
        words = texts[1].split()
        start = rng.randrange(len(words))
        end = rng.randint(start + 1, len(words))
        predicted_text = " ".join([*words[:start], *("x" * len(word) for word in words[start:end]), *words[end:]])
        edit_count = sum(score_passages(texts, frozenset({0}), [predicted_text, *texts[2:]]).split)
        assert predicted_text.count("x") <= edit_count <= predicted_text.count("x") + end - start


def test_a_missed_included_box_is_not_found_in_the_prediction_of_an_excluded_box():
    texts = ["Page 7 of the weekly supplement", "7", "գետի վրա նոր կամուրջ է կառուցվել"]
    assert score_passages(texts, frozenset({0}), [texts[0], texts[2]]).split == EditBreakdown(misread=2)


def test_a_skipped_excluded_box_does_not_claim_the_same_text_in_an_included_box():
    for rng in map(random.Random, range(50)):
        included_texts = generate_box_texts(rng, 3, [3, 20])
        words = included_texts[0].split()
        heading = " ".join(rng.choice([words, words[:2], words[-2:]]))
        passages = [*included_texts[:2], included_texts[2] + "x"]
        for predicted_headings in [], [heading]:
            split = score_passages([heading, *included_texts], frozenset({0}), predicted_headings + passages).split
            assert split == EditBreakdown(misread=1)


@pytest.mark.parametrize("heading", ["Weather report", "Weathcr rcport", "xqz vvk", ""])
@pytest.mark.parametrize("last_letter", ["ի", "x"])
def test_a_word_that_is_hyphenated_around_an_excluded_box_is_joined(heading, last_letter):
    texts = ["գետի վրա նոր կա-", "Weather report", "մուրջ է կառուցվել այս տարի"]
    split = score_passages(texts, frozenset({1}), [texts[0], heading, texts[2][:-1] + last_letter]).split
    assert sum(split) == (last_letter == "x")


def test_a_perfect_prediction_scores_zero_whichever_excluded_boxes_it_skips():
    for rng in map(random.Random, range(200)):
        texts = generate_box_texts(rng, rng.randint(2, 20), [1, 2, 20])
        excluded = frozenset(rng.sample(range(len(texts)), rng.randint(1, len(texts))))
        skip_rate = rng.choice([0, 0.5])
        passages = [text for index, text in enumerate(texts) if index not in excluded or rng.random() >= skip_rate]
        assert score_passages(texts, excluded, rng.sample(passages, len(passages))).split == EditBreakdown()


def test_a_preamble_costs_the_same_with_and_without_the_heading():
    heading, body = "Օրվա գլխավոր լուրերը մեր քաղաքից", "Գետի վրա նոր կամուրջ է կառուցվել այս տարի"
    truth = [make_box("heading", (0, 0, 900, 90), heading, "Headline"), make_box("body", (0, 100, 900, 900), body)]
    for prediction in f"Here is the text:\n{heading}\n{body}", f"Here is the text:\n{body}":
        assert acopbench.page_cer([prediction], [truth], filters=["header"])["edits"] == 0
        assert acopbench.page_cer([prediction], [truth])["edits"] > 0


def test_the_counts_of_every_variant_add_up_in_the_report(tmp_path):
    (tmp_path / "predictions").mkdir()
    for seed in range(12):
        rng = random.Random(seed)
        texts = [*generate_box_texts(rng, 8, [1, 5, 30]), PREAMBLE[:30]]
        labels = rng.choices(["Text", "Headline"], k=len(texts))
        rects = [(0, 100 * index, 900, 100 * index + 90) for index in range(len(texts))]
        write_page(tmp_path, f"p{seed}", list(map(make_box, "abcdefghi", rects, texts, labels, strict=True)))
        passages = [*rng.sample(texts, 6), create_garbage(rng, rng.choice([5, 900]))]
        prediction = add_noise(rng, " ".join(passages), rng.choice([0, 0.1, 0.5]))
        (tmp_path / f"predictions/p{seed}.txt").write_text(prediction, encoding="utf-8")
    summary = evaluate_pages(tmp_path)
    report = read_json(tmp_path / "out/page_cer_report.json")
    for variant, totals in summary["page_cer_summary"]["variants"].items():
        pages = [page["variants"].get(variant, page) for page in report["pages"]]
        for page in pages:
            assert page["edits"] == sum(page[kind] for kind in EditBreakdown._fields)
            assert page["edits"] == page["extra"] + sum(edits for edits, _ in page["boxes"].values())
            assert page["chars"] == sum(chars for _, chars in page["boxes"].values())
        assert totals["edits"] == sum(page["edits"] for page in pages)
        assert totals["edits"] == sum(report["characters"][variant]["edit_classes"].values())
