import random

import jiwer
import pytest

import acopbench
from acopbench.metrics.region_cer import regrouping
from builders import COLUMNS, NO_COLUMNS, SAMPLE, make_box, make_word, read_json
from reference_region_cer import compute_reference_report


def generate_text(rng, length):
    return "".join(rng.choices("աբգդեզէըթժիլխծկ", k=length))


def generate_overlapping_page(rng):
    """Random boxes and words on a coarse grid, so that overlaps, ties and empty rectangles are common."""

    def generate_rect(max_width, max_height, min_size):
        x, y = rng.randrange(20), rng.randrange(20)
        return 10 * x, 10 * y, 10 * (x + rng.randint(min_size, max_width)), 10 * (y + rng.randint(min_size, max_height))

    boxes = [
        make_box(f"b{n}", generate_rect(14, 14, 1), generate_text(rng, 12))
        for n in rng.sample(range(20), rng.randint(1, 7))
    ]
    words = []
    for row in range(rng.randrange(40)):
        x1, y1, x2, y2 = generate_rect(5, 3, 0)
        for shift in rng.choices(range(0, 120, 20), k=rng.randint(1, 3)):
            words.append(make_word((x1 + shift, y1, x2 + shift, y2), row, generate_text(rng, rng.randrange(5))))
    return boxes, words


def generate_column_page(rng):
    """The boxes of a page with regular columns, and perfect predictions as words, lines and blocks."""
    boxes, words, lines, blocks = [], [], [], []
    for left in range(0, 1000 * rng.randint(1, 3), 1000):
        top = 0
        for _ in range(rng.randint(1, 3)):
            rows = [
                [generate_text(rng, 4) + rng.choice(["", "", "։", "֊"]) for _ in range(4)]
                for _ in range(rng.randint(1, 4))
            ]
            box_text = "\n".join(map(" ".join, rows))
            rect = left, top, left + 900, top + 50 * len(rows)
            boxes.append(make_box(str(len(boxes)), rect, box_text, rng.choice(["Text", "Deck", "Photo"])))
            blocks.append(make_word(rect, len(blocks), box_text))
            for row in rows:
                words += [
                    make_word((left + 220 * n, top, left + 220 * n + 200, top + 40), len(lines), t)
                    for n, t in enumerate(row)
                ]
                lines.append(make_word((left, top, left + 860, top + 40), len(lines), " ".join(row)))
                top += 50
            top += 30
    return boxes, words, lines, blocks


def score_pages(predictions, references, **options):
    return acopbench.region_cer(predictions, references, scale="pixels", **options)


@pytest.mark.slow
def test_the_reference_implementation_agrees(monkeypatch):
    monkeypatch.setattr(regrouping, "may_have_cuts", lambda *_: False)  # the reference does not regroup rows
    for seed in range(400):
        boxes, words = generate_overlapping_page(random.Random(seed))
        expected, actual = compute_reference_report(boxes, words)["summary"], score_pages([words], [boxes])
        assert {field: actual[field] for field in expected} == expected, seed


@pytest.mark.parametrize("seed", range(30))
def test_the_order_of_records_and_the_names_of_rows_change_nothing(seed):
    rng = random.Random(seed)
    boxes, words = generate_overlapping_page(rng)
    renamed = [record | {"group_row": f"տող {97 - record['group_row']}"} for record in words]
    assert score_pages([rng.sample(renamed, len(renamed))], [boxes]) == score_pages([words], [boxes])


@pytest.mark.parametrize("seed", range(15))
def test_dropping_a_page_never_lowers_the_cer(seed):
    rng = random.Random(seed)
    references, perfect, *_ = zip(*(generate_column_page(rng) for _ in range(3)), strict=True)
    noisy = [
        [record | {"text": generate_text(rng, 4)} if rng.random() < 0.6 else record for record in page]
        for page in perfect
    ]
    baseline_cer = score_pages(noisy, references)["ocr_region_cer"]
    for dropped in range(3):
        assert (
            score_pages([[] if n == dropped else noisy[n] for n in range(3)], references)["ocr_region_cer"]
            >= baseline_cer
        )


@pytest.mark.parametrize("predictions", [COLUMNS, NO_COLUMNS])
def test_jiwer_agrees_on_the_regions_texts(predictions, tmp_path):
    summary = acopbench.evaluate_dataset(SAMPLE / "dataset", predictions, tmp_path, vrtf=False, overlays="none", jobs=1)
    pages = read_json(tmp_path / "overall_accuracy_report.json")["pages"]
    metrics = [region["text_metrics"] for page in pages for region in page["ocr_regions"]]
    texts = [m["gt_normalized_text"] for m in metrics], [m["pr_normalized_text"] for m in metrics]
    assert summary["ocr_region_cer"] == round(jiwer.cer(*texts), 6)
    assert summary["diagnostics"]["wer"] == round(jiwer.wer(*texts), 6)
