import random
from functools import cache

import pytest
from rapidfuzz.distance import Levenshtein

from acopbench.text import alignment, levenshtein
from acopbench.text.alignment import align_with_long_gaps
from acopbench.text.levenshtein import Alignment
from noisy_text import add_noise, generate_box_texts
from opcodes import get_opcodes


def assert_optimal(result: Alignment):
    """The opcodes cover both texts in order, and their edits are the distance."""
    truth_offset = prediction_offset = count = 0
    for kind, a, b, c, d in get_opcodes(result):
        assert (a, c) == (truth_offset, prediction_offset)
        assert (kind == "equal") == (result.truth[a:b] == result.prediction[c:d])
        truth_offset, prediction_offset, count = b, d, count + (kind != "equal") * max(b - a, d - c)
    assert (truth_offset, prediction_offset) == (len(result.truth), len(result.prediction))
    assert count == result.edits == Levenshtein.distance(result.truth, result.prediction)


def test_the_alignment_is_always_optimal():
    for rng in map(random.Random, range(300)):
        truth = generate_box_texts(rng, 1, [0, 1, 30])[0]
        cut = rng.randint(0, len(truth))
        texts = [truth, add_noise(rng, truth[:cut] + truth[cut + rng.randrange(80) :], rng.choice([0, 0.1, 1]))]
        assert_optimal(align_with_long_gaps(*rng.sample(texts, 2)))


def test_a_page_with_suboptimal_split_points_is_realigned():
    suboptimal_count = 0
    for rng in map(random.Random, range(60)):
        passages = generate_box_texts(rng, 4, [20, 60])
        truth, prediction = (" ".join(rng.choices(passages, k=12)) for _ in range(2))
        result = align_with_long_gaps(truth, add_noise(rng, prediction, 0.05))
        assert_optimal(result)
        suboptimal_count += levenshtein.align_approximately(truth, result.prediction).edits > result.edits
    assert suboptimal_count > 5


@pytest.mark.parametrize("seed", range(10))
def test_a_missed_or_hallucinated_passage_is_one_gap(seed):
    before, passage, after = generate_box_texts(random.Random(seed), 3, [250])
    full_text, shortened_text = f"x{before} {passage} {after}x", f"y{before} {after}y"
    start, end = len(before) + 1, len(before) + len(passage) + 2
    assert align_with_long_gaps(full_text, shortened_text, {start}).gaps == [(start, end, start, start)]
    assert align_with_long_gaps(shortened_text, full_text, {start}).gaps == [(start, start, start, end)]


def test_a_cluster_gets_the_fewest_gaps_of_all_optimal_alignments():
    @cache
    def compute_min_cost(truth, prediction, last):
        steps = [(truth[1:], prediction, "delete")] * bool(truth) + [(truth, prediction[1:], "insert")] * bool(
            prediction
        )
        costs = [(compute_min_cost(*step)[0] + 1, compute_min_cost(*step)[1] + (step[2] != last)) for step in steps]
        if truth and prediction:
            count, gaps = compute_min_cost(truth[1:], prediction[1:], "pair")
            costs.append((count + (truth[0] != prediction[0]), gaps))
        return min(costs, default=(0, 0))

    for rng in map(random.Random, range(300)):
        truth, prediction = ("".join(rng.choices("abc", k=rng.randint(0, 12))) for _ in range(2))
        count, gaps = compute_min_cost(truth, prediction, "pair")
        result = Alignment(truth, prediction, count, alignment._minimize_gap_count(truth, prediction))
        assert_optimal(result)
        assert len(result.gaps) == gaps


def test_the_fast_path_for_repetitive_predictions_is_exact(monkeypatch):
    monkeypatch.setattr(levenshtein, "MIN_LONG_TEXT_LENGTH", 5)
    fast_path_count = 0
    for rng in map(random.Random, range(400)):
        truth = "".join(rng.choices("abcde ", k=rng.randint(5, 30)))
        loop = "".join(rng.choices("abcdex ", k=rng.randint(1, 9))) * rng.choice([60, 400])
        head, tail = (add_noise(rng, part, 0.2) for part in (truth[: rng.randrange(20)], truth[rng.randrange(40) :]))
        prediction = rng.choice(["", "x" * 70]) + head + loop + tail
        fast_path_count += levenshtein._align_repetitive(truth, prediction) is not None
        assert_optimal(align_with_long_gaps(truth, prediction))
    assert fast_path_count > 200
