import itertools
import random

import pytest
from rapidfuzz.distance import Levenshtein

from acopbench.text.box_order import find_best_order
from acopbench.text.normalization import normalize_text
from noisy_text import add_noise, generate_box_texts


def count_edits(texts, order, prediction):
    return Levenshtein.distance(normalize_text(" ".join(texts[box] for box in order)), prediction)


@pytest.mark.parametrize(("rate", "tolerance"), [(0, 0), (0.1, 0.002), (0.3, 0.004)])
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_a_shuffled_order_is_recovered_despite_noise(seed, rate, tolerance):
    rng = random.Random(seed)
    texts = generate_box_texts(rng, 60, [1, 3, 10, 60, 200])
    true_order = rng.sample(range(60), 60)
    prediction = add_noise(rng, " ".join(texts[box] for box in true_order), rate)
    order = find_best_order(texts, prediction).order
    assert sorted(order) == list(range(60))
    assert count_edits(texts, order, prediction) - count_edits(texts, true_order, prediction) <= tolerance * len(
        prediction
    )


def test_small_pages_are_near_the_exhaustive_optimum_and_never_worse_than_the_input_order():
    excess_rates = []
    for rng in map(random.Random, range(60)):
        texts = generate_box_texts(rng, rng.randint(2, 5), [1, 3, 10])
        predicted_texts = [
            add_noise(rng, text, rng.choice([0, 0.3, 1])) for text in rng.sample(texts, len(texts) - rng.randrange(2))
        ]
        prediction = normalize_text(" ".join(predicted_texts))
        distance = count_edits(texts, find_best_order(texts, prediction).order, prediction)
        all_distances = [count_edits(texts, order, prediction) for order in itertools.permutations(range(len(texts)))]
        assert distance <= all_distances[0]
        excess_rates.append((distance - min(all_distances)) / len(" ".join(texts)))
    assert sum(excess_rates) / len(excess_rates) < 0.005


def test_a_duplicated_page_costs_the_length_of_the_copy():
    rng = random.Random(0)
    texts = generate_box_texts(rng, 30, [3, 60])
    page_text = " ".join(rng.sample(texts, 30))
    assert (
        count_edits(texts, find_best_order(texts, f"{page_text} {page_text}").order, f"{page_text} {page_text}")
        == len(page_text) + 1
    )


def test_omitted_boxes_are_unmatched():
    texts = generate_box_texts(random.Random(1), 20, [3, 60])
    assert find_best_order(texts, " ".join(texts[:4:-1])).unmatched == set(range(5))
