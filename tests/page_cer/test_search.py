"""The bounds on the search for the order of the boxes."""

import itertools
import random

import pytest
from rapidfuzz.distance import Levenshtein

from acopbench.metrics.page_cer.ordering import align_in_best_order
from acopbench.text.normalization import normalize_text
from noisy_text import add_noise, generate_box_texts


def count_edits(texts, order, prediction):
    return Levenshtein.distance(normalize_text(" ".join(texts[box] for box in order)), prediction)


@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
@pytest.mark.parametrize("seed", range(8))
def test_a_shuffled_order_is_recovered_despite_noise(seed, rate):
    rng = random.Random(seed)
    texts = generate_box_texts(rng, 60, [1, 3, 10, 30, 60, 200])
    true_order = rng.sample(range(60), 60)
    prediction = add_noise(rng, " ".join(texts[box] for box in true_order), rate)
    result = align_in_best_order(texts, prediction)
    assert sorted(result.order) == list(range(60))
    assert result.alignment.edits == count_edits(texts, result.order, prediction)
    assert result.alignment.edits - count_edits(texts, true_order, prediction) <= 0.002 * bool(rate) * len(
        " ".join(texts)
    )


def test_small_pages_are_near_the_exhaustive_optimum_and_never_worse_than_the_geometric_order():
    excess_rates = []
    for rng in map(random.Random, range(35)):
        texts = generate_box_texts(rng, rng.randint(1, 7), [1, 3, 6])
        predicted_texts = rng.sample(texts, len(texts) - rng.randrange(2))
        prediction = normalize_text(" ".join(add_noise(rng, text, rng.choice([0, 0.3, 1])) for text in predicted_texts))
        result = align_in_best_order(texts, prediction).alignment.edits
        all_distances = [count_edits(texts, order, prediction) for order in itertools.permutations(range(len(texts)))]
        assert result <= all_distances[0]
        excess_rates.append((result - min(all_distances)) / len(" ".join(texts)))
    assert sum(excess_rates) / len(excess_rates) < 0.005


def test_shuffled_cells_that_share_their_words_cost_nothing():
    rng = random.Random(0)
    texts = [" ".join(rng.choices(["1", "12", "այո", "ոչ"], k=rng.randint(1, 3))) for _ in range(14)]
    assert align_in_best_order(texts, " ".join(rng.sample(texts, 14))).alignment.edits == 0


def test_a_word_that_is_hyphenated_across_boxes_is_joined():
    result = align_in_best_order(["վոր օր", "մի հրաշալի և բախտա-", "3 -"], "3 - մի հրաշալի և բախտավոր օր")
    assert (result.order, result.alignment.edits, result.starts) == ([2, 1, 0], 0, [0, 3, 22, 28])
