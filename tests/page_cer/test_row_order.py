"""The order of a prediction's rows, by their ids or by the file."""

import random
import uuid

import pytest

import acopbench
from builders import make_box, make_word, write_words
from noisy_text import generate_box_texts

ROW_COUNT = 24
ORDERED_IDS = {
    "number": str,
    "padded": "L{:02}".format,
    "unpadded": "L{}".format,
    "hyphen": "line-{}".format,
    "suffix": "{}-րդ".format,
    "armenian": "տող {}".format,
    "two_fields": lambda index: f"r{index // 11}_l{index % 11}",
    "dotted": lambda index: f"{index // 12}.{index % 12}",
    "step": lambda index: f"L{10 * index}",
    "coordinate": lambda index: f"y{400 * index}",
    "huge": lambda index: f"L{'9' * 5000}{index:02}",
    "huge_number": lambda index: "1" + "0" * 300 * index,
    "arabic_digits": lambda index: f"L{index}".translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")),
    "letter": lambda index: chr(ord("Ա") + index),
    "letter_and_number": lambda index: f"{'AB'[index // 12]}{index % 12}",
}


def create_page(rng, row_ids):
    """One truth box of `ROW_COUNT` lines, and the records of a perfect prediction in reading order."""
    lines = generate_box_texts(rng, ROW_COUNT, [4])
    records = [
        make_word((200 * column, 40 * row, 200 * column + 190, 40 * row + 30), row_id, text)
        for row, (row_id, line) in enumerate(zip(row_ids, lines, strict=True))
        for column, text in enumerate(line.split())
    ]
    return [make_box("text", (0, 0, 800, 40 * ROW_COUNT), "\n".join(lines))], records


def count_edits(prediction, truth):
    return acopbench.page_cer([prediction], [truth], scale="pixels", jobs=1)["edits"]


@pytest.mark.parametrize("format_id", ORDERED_IDS.values(), ids=ORDERED_IDS)
def test_the_order_of_records_does_not_move_the_score_if_ids_state_an_order(tmp_path, format_id):
    for rng in map(random.Random, range(3)):
        truth, records = create_page(rng, map(format_id, range(ROW_COUNT)))
        for permutation in records, records[::-1], rng.sample(records, len(records)):
            write_words(tmp_path / "page.csv", permutation)
            assert count_edits(tmp_path / "page.csv", truth) == count_edits(permutation, truth) == 0


def test_counters_state_the_order_even_against_the_layout_and_the_file():
    rng = random.Random(0)
    numbers = rng.sample(range(ROW_COUNT), ROW_COUNT)
    truth, records = create_page(rng, numbers)
    prefixed = [record | {"group_row": f"L{record['group_row']}"} for record in records]
    assert count_edits(prefixed, truth) == count_edits(records, truth) > 0


@pytest.mark.parametrize(
    "create_id",
    [
        lambda rng, index: str(uuid.UUID(int=rng.getrandbits(128))),
        lambda rng, index: f"{rng.getrandbits(32):08x}",
        lambda rng, index: f"line_{rng.getrandbits(30)}",
        lambda rng, index: f"title{index}" if index < 2 else f"body{index - 2}",
        lambda rng, index: "" if index % 5 == 4 else f"L{index}",
    ],
    ids=["uuid", "hash", "random_number", "names", "partly_missing"],
)
def test_an_ordered_file_keeps_its_order_if_ids_state_none(create_id):
    for rng in map(random.Random, range(10)):
        truth, records = create_page(rng, [create_id(rng, index) for index in range(ROW_COUNT)])
        assert count_edits(records, truth) == 0


def test_one_word_rows_are_sorted_by_id_before_watermarks_are_removed():
    texts = ["գետի", "վրա", "նոր", "կամուրջ", "Digitized", "by", "Google"]
    rects = [
        (100 * (index % 4), 50 * (index // 4), 100 * (index % 4) + 90, 50 * (index // 4) + 30) for index in range(7)
    ]
    records = [make_word(rect, f"w{index}", text) for index, (rect, text) in enumerate(zip(rects, texts, strict=True))]
    random.Random(0).shuffle(records)
    assert count_edits(records, [make_box("text", (0, 0, 400, 30), " ".join(texts[:4]))]) == 0
