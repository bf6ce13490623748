"""The alignment of the diffs, the confusions and the error split."""

import json
import random

import pytest

from acopbench.metrics.characters import encode_confusions, extract_errors
from acopbench.text.display_alignment import align_for_display
from acopbench.text.edit_distance import compute_editops
from opcodes import get_opcodes
from small_runs import score_texts, write_dataset

LETTERS = "աբգդեզէըթժիլխծկհձղճմյն"


def generate_text(rng, word_count):
    return " ".join("".join(rng.choices(LETTERS, k=rng.randint(2, 9))) for _ in range(word_count))


def substitute_letters(rng, text, share):
    return "".join(rng.choice(LETTERS) if char != " " and rng.random() < share else char for char in text)


def align_texts(truth, prediction):
    return align_for_display(truth, prediction, compute_editops(truth, prediction))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("is_extra", [False, True])
def test_a_skipped_passage_is_one_gap(seed, is_extra):
    rng = random.Random(seed)
    before, skipped, after = generate_text(rng, rng.choice([0, 30])), generate_text(rng, 150), generate_text(rng, 40)
    texts = f"{before} {skipped} {after}".strip(), substitute_letters(rng, f"{before} {after}".strip(), 0.06)
    gaps = align_texts(*texts[:: -1 if is_extra else 1]).gaps
    assert [b - a + d - c for a, b, c, d in gaps if b - a + d - c > 2] == [len(skipped) + 1]


@pytest.mark.parametrize("seed", range(60))
def test_it_is_a_true_alignment_whose_errors_add_up_to_the_distance(seed):
    rng = random.Random(seed)
    parts = [generate_text(rng, rng.randint(1, 25)) for _ in range(6)]
    predicted_parts = [rng.choice([part, part, "", generate_text(rng, 9), rng.choice(parts)]) for part in parts]
    truth, prediction = (
        " ".join(parts),
        substitute_letters(rng, " ".join(filter(None, predicted_parts)), rng.choice([0, 0.1, 0.4])),
    )
    alignment, distance = align_texts(truth, prediction), len(compute_editops(truth, prediction))
    opcodes = get_opcodes(alignment)
    assert "".join(truth[a:b] for _, a, b, _, _ in opcodes) == truth
    assert "".join(prediction[c:d] for _, _, _, c, d in opcodes) == prediction
    assert sum(max(b - a, d - c) for kind, a, b, c, d in opcodes if kind != "equal") == alignment.edits >= distance
    errors = extract_errors(alignment, distance)
    assert len(encode_confusions([errors])) // 2 + len(errors.missed) == distance


def test_substitutions_beside_a_skipped_passage_stay_substitutions(tmp_path):
    rng = random.Random(1)
    skipped, rest = generate_text(rng, 200), f"տուն {generate_text(rng, 30)}"
    dataset = write_dataset(tmp_path / "dataset", {"p": [f"{skipped} {rest}"]})
    results = score_texts(dataset, tmp_path / "results", {"p": [rest.replace("տուն", "դուն")]})
    diagnostics = json.loads((results / "summary.json").read_bytes())["diagnostics"]
    assert diagnostics["confusions"] == [{"truth": "տ", "prediction": "դ", "count": 1}]
    assert diagnostics["error_split"]["recognition"] == 1


def test_a_model_apology_is_not_split_by_gaps():
    truth, apology = generate_text(random.Random(2), 300), "ներողություն ես չեմ կարող կարդալ այս էջը"
    start, end, _, _ = max(align_texts(truth, apology).gaps, key=lambda gap: gap[1] - gap[0])
    assert end - start >= len(truth) - len(apology) and (start == 0 or end == len(truth))
