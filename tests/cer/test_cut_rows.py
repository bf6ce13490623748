"""Cutting and reordering rows hides no layout error, and costs nothing where the rows stop at the gutters."""

import csv
import random
from itertools import groupby, pairwise

import pytest

import acopbench
from acopbench.model.lines import form_lines
from acopbench.model.page import compute_enclosing_rect
from builders import COLUMNS, NO_COLUMNS, SAMPLE, make_box, make_word, read_json


def cut_every(word_count):
    return lambda row, rng: range(word_count, len(row), word_count)


def cut_at_random(probability):
    return lambda row, rng: [index for index in range(1, len(row)) if rng.random() < probability]


def cut_once(probability):
    return lambda row, rng: [rng.randrange(1, len(row))] if len(row) > 1 and rng.random() < probability else []


def cut_into_parts(part_count):
    return lambda row, rng: {len(row) * part // part_count for part in range(part_count)}


CUTS = {
    **{f"every {count} words": cut_every(count) for count in (1, 2, 3, 5, 8)},
    **{f"{rate} of the gaps": cut_at_random(rate) for rate in (0.03, 0.15, 0.5)},
    **{f"{count} parts": cut_into_parts(count) for count in (2, 3)},
    "once a row": cut_once(1),
    "words at the top": lambda row, rng: range(len(row) if row[0][0][1] < 600 else 0),
}
ORDERS = {
    "unchanged": lambda rows, rng: rows,
    "shuffled": lambda rows, rng: rng.sample(rows, len(rows)),
    "down strips": lambda rows, rng: sorted(rows, key=lambda row: (row[0][0][0] // 250, row[0][0][1])),
}


def cut_rows(rows, select_indices, rng):
    return [row[a:b] for row in rows for a, b in pairwise(sorted({0, len(row), *select_indices(row, rng)}))]


def create_records(rows):
    return [make_word(rect, index, text) for index, row in enumerate(rows) for rect, text in row]


def merge_words(rows):
    """One record for each row, as a line detector writes it."""
    return [[(compute_enclosing_rect(rect for rect, _ in row), " ".join(text for _, text in row))] for row in rows]


def score_pages(pages, references):
    return acopbench.region_cer(list(map(create_records, pages)), references, scale="pixels")


def read_rows(path):
    records = csv.DictReader(path.read_text("utf-8").splitlines())
    return [
        [(tuple(float(record[side]) for side in ("x1", "y1", "x2", "y2")), record["text"]) for record in row]
        for _, row in groupby(records, lambda record: record["group_row"])
    ]


def load_run(predictions, dataset=SAMPLE / "dataset"):
    paths = sorted(predictions.glob("*.csv"))
    return list(map(read_rows, paths)), [read_json(dataset / f"{path.stem}.json") for path in paths]


def create_page(rng):
    """The truth's boxes, the lines of each column, and rows that run across all columns."""
    column_width, boxes, columns = rng.randrange(450, 1000), [], []
    for left in range(0, (column_width + 50) * rng.randint(2, 4), column_width + 50):
        lines, baseline = [], rng.randrange(15)
        for top in range(baseline, baseline + 40 * 36, 40):
            x, line = left, []
            while x + 15 * (length := rng.randint(2, 9)) <= left + column_width:
                line.append(((x, top, x + 15 * length, top + 28), "".join(rng.choices("աբգդեզէըթժիլխծկ", k=length))))
                x += 15 * length + rng.choice([10, 14, 20, 35])
            lines.append(line)
        for start, stop in pairwise(sorted({0, 36, *rng.sample(range(36), 3)})):
            ((rect, text),) = merge_words([[item for line in lines[start:stop] for item in line]])[0]
            boxes.append(make_box(str(len(boxes)), rect, text))
        columns.append(lines)
    blind_rows = [[item for line in lines for item in line] for lines in zip(*columns, strict=True)]
    return boxes, [line for lines in columns for line in lines], blind_rows


@pytest.fixture(scope="module", params=["sample", "random pages"])
def column_blind_run(request):
    if request.param == "sample":
        return load_run(NO_COLUMNS)
    references, _, pages = zip(*(create_page(random.Random(seed)) for seed in range(5)), strict=True)
    return pages, references


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("cut", CUTS)
def test_no_cut_or_order_lowers_a_column_blind_score_by_a_tenth(column_blind_run, cut, order):
    pages, references = column_blind_run
    rng = random.Random(cut)
    cut_pages = [ORDERS[order](cut_rows(rows, CUTS[cut], rng), rng) for rows in pages]
    try:
        summary = score_pages(cut_pages, references)
    except acopbench.Refused as error:
        assert order != "unchanged"
        assert {problem.kind for problem in error.problems} == {"ungrouped-words"}
    else:
        assert summary["ocr_region_cer"] == pytest.approx(score_pages(pages, references)["ocr_region_cer"], rel=0.1)


@pytest.mark.parametrize("word_count", [2, 3, 5])
def test_records_of_several_words_hide_no_merged_columns(column_blind_run, word_count):
    pages, references = column_blind_run
    cut_pages = [merge_words(cut_rows(rows, cut_every(word_count), None)) for rows in pages]
    expected = score_pages(list(map(merge_words, pages)), references)["ocr_region_cer"]
    assert score_pages(cut_pages, references)["ocr_region_cer"] == pytest.approx(expected, rel=0.1)


def test_narrow_word_boxes_are_not_classified_as_a_table(column_blind_run):
    pages, references = column_blind_run
    narrow_pages = [
        [[((x1 + (x2 - x1) / 6, y1, x2 - (x2 - x1) / 6, y2), text)] for row in rows for (x1, y1, x2, y2), text in row]
        for rows in pages
    ]
    expected = score_pages(pages, references)["ocr_region_cer"]
    assert score_pages(narrow_pages, references)["ocr_region_cer"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("split_share", [1 / 6, 1 / 2])
@pytest.mark.parametrize("seed", range(10))
def test_a_detector_that_splits_lines_and_stops_at_every_gutter_keeps_its_score(seed, split_share):
    rng = random.Random(seed)
    boxes, lines, _ = create_page(rng)
    rows = sorted(cut_rows(lines, cut_once(split_share), rng), key=lambda row: (row[0][0][1] // 40, row[0][0][0]))
    for page in rows, merge_words(rows), rng.sample(rows, len(rows)):
        summary = score_pages([page], [boxes])
        assert (summary["ocr_region_cer"], summary["regrouped_page_count"]) == (0, 0)
        assert summary["split_line"] == len(rows) - len(lines)


@pytest.mark.parametrize("seed", range(5))
def test_an_engine_that_crosses_a_few_gutters_is_barely_affected_by_split_lines(seed):
    pages, references = load_run(COLUMNS)
    rng = random.Random(seed)
    summary = score_pages([cut_rows(rows, cut_once(1 / 6), rng) for rows in pages], references)
    assert summary["ocr_region_cer"] == pytest.approx(score_pages(pages, references)["ocr_region_cer"], rel=0.05)


@pytest.mark.parametrize("engine", ["abbyy", "tesseract"])
def test_real_output_is_barely_affected_by_split_lines(real_data, engine):
    pages, references = load_run(real_data / "nzz" / engine, real_data / "nzz/dataset")
    rng = random.Random(0)
    summary = score_pages([cut_rows(rows, cut_once(1 / 6), rng) for rows in pages], references)
    assert summary["ocr_region_cer"] == pytest.approx(score_pages(pages, references)["ocr_region_cer"], rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_rejoined_rows_do_not_depend_on_the_order_of_records(seed):
    rng = random.Random(seed)
    boxes, _, blind_rows = create_page(rng)
    records = create_records(cut_rows(blind_rows, cut_once(1), rng))
    expected = acopbench.region_cer([records], [boxes], scale="pixels")
    assert expected["regrouped_page_count"] == 1
    assert acopbench.region_cer([rng.sample(records, len(records))], [boxes], scale="pixels") == expected


@pytest.mark.parametrize("order", ORDERS)
def test_a_table_in_one_box_beside_a_column_is_scored_with_a_row_for_each_cell(order):
    rng = random.Random(0)
    cells = [
        ((200 * x, 50 * y, 200 * x + rng.randrange(40, 140), 50 * y + 40), f"{x}{y}")
        for y in range(9)
        for x in range(4)
    ]
    lines = [((900, 50 * y, 1400, 50 * y + 40), f"տող {y}") for y in range(9)]
    boxes = [make_box(str(index), *record) for index, (record,) in enumerate(merge_words([cells, lines]))]
    rows = [[item] for item in sorted(cells + lines, key=lambda item: item[0][1])]
    summary = score_pages([ORDERS[order](rows, rng)], [boxes])
    assert (summary["ocr_region_cer"], summary["regrouped_page_count"]) == (0, 0)


def test_overlapping_rows_beyond_the_candidate_limit_still_form_lines():
    rects = [(50 * (index % 2), 0, 50 * (index % 2) + 40, 10) for index in range(1000)]
    lines = form_lines(range(1000), rects, ["ա"] * 1000)
    assert [[rects[row][0] for row in line] for line in lines] == [[0, 50]] * 500
