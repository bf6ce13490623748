"""Truth with one box per word."""

import math
import random
from itertools import product

import pytest

import acopbench
from builders import make_box, read_json
from noisy_text import LETTERS

CHARACTER_WIDTH, LINE_HEIGHT, LINE_PITCH, COLUMN_WIDTH = 16, 32, 40, 560


def create_columns(rng, column_count, line_count, gutter_width):
    """Justified lines in reading order. Each is a list of `(rect, text)`, and about one word in ten is Latin."""
    lines = []
    for column, row in product(range(column_count), range(line_count)):
        words = []
        while CHARACTER_WIDTH * len(" ".join(words)) < COLUMN_WIDTH - 80:
            words.append("".join(rng.choices("abcdefgh" if rng.random() < 0.1 else LETTERS, k=rng.randint(1, 9))))
        character_width = COLUMN_WIDTH / len(" ".join(words))
        x, y, line = 200 + column * (COLUMN_WIDTH + gutter_width), 300 + row * LINE_PITCH, []
        for text in words:
            width = character_width * len(text)
            ascent, descent = rng.choice([0, 7]), rng.choice([0, 7])
            rect = x + rng.uniform(-2, 2), y + ascent, x + width + rng.uniform(-2, 2), y + LINE_HEIGHT - descent
            line.append((rect, text))
            x += width + character_width
        lines.append(line)
    return lines


def rotate_rect(rect, degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    xs, ys = zip(*[(x * cos - y * sin, x * sin + y * cos) for x, y in product(rect[::2], rect[1::2])], strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def create_truth(rng, lines, degrees=0):
    words = [word for line in lines for word in line]
    rng.shuffle(words)
    return [make_box(f"w{index}", rotate_rect(rect, degrees), text) for index, (rect, text) in enumerate(words)]


def join_lines(lines):
    return "\n".join(" ".join(text for _, text in line) for line in lines)


def compute_page_cer(prediction, truth, *filters):
    return acopbench.page_cer([prediction], [truth], filters=filters, jobs=1)["page_cer"]


@pytest.mark.parametrize("degrees", [0, -1, 2, -3])
@pytest.mark.parametrize("gutter_width", [14, 30, 80])
def test_a_perfect_prediction_of_columns_scores_zero_in_any_order_of_lines(degrees, gutter_width):
    for rng in map(random.Random, range(6)):
        lines = create_columns(rng, rng.randint(1, 3), rng.choice([2, 3, 5, 15]), gutter_width)
        truth = create_truth(rng, lines, degrees)
        for prediction in join_lines(lines), join_lines(rng.sample(lines, len(lines))):
            assert compute_page_cer(prediction, truth) == compute_page_cer(prediction, truth, "non-armenian") == 0


@pytest.mark.parametrize("degrees", [0, 2])
def test_shuffled_words_are_penalized(degrees):
    for rng in map(random.Random, range(4)):
        lines = create_columns(rng, 2, 12, 20)
        words = join_lines(lines).split()
        shuffled = " ".join(rng.sample(words, len(words)))
        assert compute_page_cer(shuffled, create_truth(rng, lines, degrees)) > 0.4


def test_excluded_words_of_a_line_may_be_misread_or_skipped():
    for rng in map(random.Random, range(15)):
        lines = create_columns(rng, 2, 8, 20)
        truth, words = create_truth(rng, lines), join_lines(lines).split()
        for predict_latin in lambda word: "", lambda word: "z" * len(word), lambda word: word[:-1] + "z":
            prediction = " ".join(predict_latin(word) if word.isascii() else word for word in words)
            assert compute_page_cer(prediction, truth, "non-armenian") == 0


@pytest.mark.parametrize("row_count", [2, 3, 8])
@pytest.mark.parametrize("cell_gap", [0, 10])
@pytest.mark.parametrize("has_paragraph", [False, True])
def test_one_word_table_cells_may_be_read_by_row_or_by_column(row_count, cell_gap, has_paragraph):
    rng = random.Random(0)
    cells = {position: "".join(rng.choices(LETTERS, k=6)) for position in product(range(row_count), range(4))}
    lines = create_columns(rng, 1, 5 * has_paragraph, 0)
    truth = create_truth(rng, lines)
    for (row, column), text in cells.items():
        x, y = 200 + 140 * column, 500 + LINE_PITCH * row
        truth.append(make_box(f"{row},{column}", (x, y, x + 140 - cell_gap, y + LINE_PITCH), text))
    for positions in sorted(cells), sorted(cells, key=lambda position: position[::-1]):
        assert compute_page_cer(" ".join([join_lines(lines), *map(cells.get, positions)]), truth) == 0


def test_adjacent_one_word_boxes_among_paragraphs_may_be_reordered():
    paragraph = "Գետի վրա նոր կամուրջ է կառուցվել այս տարի"
    truth = [make_box("a", (0, 0, 90, 30), "Լուրեր"), make_box("b", (100, 0, 190, 30), "Երևան")]
    truth.append(make_box("c", (0, 40, 700, 70), paragraph))
    assert compute_page_cer(f"Երևան {paragraph} Լուրեր", truth) == 0


def test_a_right_to_left_line_is_joined_in_its_reading_order():
    words = ["שלום", "עולם", "גדול"]
    truth = [make_box(text, (300 - 80 * index, 0, 370 - 80 * index, 30), text) for index, text in enumerate(words)]
    assert compute_page_cer(" ".join(words), truth) == 0
    assert compute_page_cer(" ".join(reversed(words)), truth) > 0.3


def test_the_right_order_beats_shuffled_words_on_a_real_book_page(real_data):
    page = read_json(real_data / "armenian/dataset/book_2.json")
    words = [annotation["transcription"] for annotation in page["annotations"]]
    random.Random(0).shuffle(words)
    assert compute_page_cer(" ".join(words), page) > 0.6
    assert compute_page_cer(real_data / "armenian/tesseract/book_2.csv", page) < 0.13


def test_lines_stop_at_the_gutters_of_a_real_newspaper_page(real_data):
    from acopbench.metrics.boxes import select_scored_boxes
    from acopbench.metrics.page_cer.truth_lines import group_into_lines
    from acopbench.model.page import Box

    words = read_json(real_data / "armenian/word-truth/3.json")
    truth = select_scored_boxes([Box(str(index), (), tuple(rect), text) for index, (rect, text) in enumerate(words)])
    lines = group_into_lines(truth)
    assert len(lines) < len(words) / 4
    column_width = 600
    line_rects = [truth.rects[line] for line in lines if truth.rects[line[0], 1] > 560]  # below the masthead
    assert max(rects[:, 2].max() - rects[:, 0].min() for rects in line_rects) < column_width
