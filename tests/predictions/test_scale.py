import csv
import random
import re
from dataclasses import replace

import pytest
from PIL import Image

import acopbench
from acopbench.images.scans import MemoryScan
from acopbench.model.page import Box, Page
from acopbench.model.scale import check_scale
from acopbench.scale_check.decision import find_scale_problems
from acopbench.scale_check.evidence import collect_scale_evidence
from builders import COLUMNS, FIELDS, write_words
from engine_files import LINES, PAGE, as_csv, as_dots, as_mineru, parse_prediction, parse_rows

SIZE = 3000, 4400


def make_newspaper_page(seed):
    """A page with three columns of eight paragraphs, and a perfect prediction for it."""
    rng = random.Random(seed)
    boxes, lines = [], []
    for left in (200, 1100, 2000):
        for top in range(200, 4200, 500):
            paragraph_lines = [
                [
                    ((x, y, x + 180, y + 60), "".join(rng.choices("աբգդեզէըթ", k=6)))
                    for x in range(left, left + 800, 200)
                ]
                for y in range(top, top + 450, 90)
            ]
            text = " ".join(text for line in paragraph_lines for _, text in line)
            boxes.append(Box(str(len(boxes)), ("Text",), (left, top, left + 780, top + 420), text))
            lines += paragraph_lines
    return Page(f"p{seed}", tuple(boxes), SIZE), lines


def make_scaler(factor_x, factor_y=None):
    factors = (factor_x, factor_y or factor_x) * 2
    return lambda lines: [
        [(tuple(v * f for v, f in zip(r, factors, strict=True)), t) for r, t in line] for line in lines
    ]


def garble_texts(lines):
    return [[(rect, "xxxx") for rect, _ in line] for line in lines]


def crop_to_corner(lines):
    return [line for line in lines if line[-1][0][2] < 1000 and line[-1][0][3] < 1000]


def check_pages(changes, write=as_csv, scale=None, **page_fields):
    evidence = []
    for seed, change in enumerate(changes):
        page, lines = make_newspaper_page(seed)
        page = replace(page, **page_fields)
        evidence.append(collect_scale_evidence(parse_prediction(write(change(lines)), page, scale), page))
    return find_scale_problems(evidence)


SCALERS = {
    "unit": make_scaler(1 / 3000, 1 / 4400),
    "1000": make_scaler(1 / 3, 1 / 4.4),
    "2": make_scaler(0.5),
    "1.333": make_scaler(0.75),
    "0.5": make_scaler(2),
}


@pytest.mark.parametrize("page_fields", [{}, {"boxes": ()}, {"size": None}], ids=["truth", "no truth", "no size"])
@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.slow
def test_a_wrong_scale_is_refused_with_the_option_that_applies_it(scale, page_fields):
    (problem,) = check_pages([SCALERS[scale]] * 3, **page_fields)
    if page_fields == {"size": None}:  # a grid needs the page's size, so the factors are given
        scale = {"unit": "3000x4400", "1000": "3x4.4"}.get(scale, scale)
    assert problem.severity == "error" and f"Pass --scale {scale}" in problem.format_message()
    assert "--scale pixels" in problem.format_message()


@pytest.mark.parametrize("scale", SCALERS)
def test_an_explicit_scale_is_accepted(scale):
    assert check_pages([SCALERS[scale]], scale=scale) == check_pages([SCALERS[scale]], scale="pixels") == []
    page, lines = make_newspaper_page(0)
    assert parse_rows(as_csv(SCALERS[scale](lines)), page, scale)[-1][-1][0] == pytest.approx(
        lines[-1][-1][0], rel=0.001
    )


@pytest.mark.parametrize("scale", SCALERS)
def test_a_wrong_scale_is_detected_without_matching_text(scale):
    (problem,) = check_pages([lambda lines: garble_texts(SCALERS[scale](lines))])
    assert f"Pass --scale {scale}" in problem.format_message()


@pytest.mark.parametrize(
    "change",
    [
        list,
        garble_texts,
        crop_to_corner,
        lambda lines: garble_texts(crop_to_corner(lines)),
        lambda lines: lines[:1],
        lambda lines: lines[::17],
        make_scaler(1.003),
    ],
)
def test_an_inaccurate_prediction_is_not_a_wrong_scale(change):
    assert check_pages([change] * 3) == check_pages([change] * 3, size=None) == []


def test_truth_for_a_part_of_the_page_is_not_a_wrong_scale():
    assert (
        check_pages([list], boxes=make_newspaper_page(0)[0].boxes[:2])
        == check_pages([garble_texts], boxes=make_newspaper_page(0)[0].boxes[:2])
        == []
    )


def test_without_truth_one_full_page_validates_partial_pages():
    assert check_pages([crop_to_corner, crop_to_corner, list], boxes=()) == []


@pytest.mark.parametrize(("ink_rect", "is_rejected"), [((200, 200, 980, 920), False), ((200, 200, 2800, 4100), True)])
def test_without_truth_the_scan_tells_a_corner_of_text_from_a_resized_scan(ink_rect, is_rejected):
    image = Image.new("L", SIZE, 255)
    for top in range(ink_rect[1], ink_rect[3], 90):
        image.paste(0, (ink_rect[0], top, ink_rect[2], top + 20))
    assert bool(check_pages([crop_to_corner] * 3, boxes=(), scan=MemoryScan(image, "p"))) == is_rejected


def test_without_truth_a_page_with_one_word_does_not_validate_the_others():
    (problem,) = check_pages([make_scaler(0.5)] * 3 + [lambda lines: [lines[0][:1]]], boxes=())
    assert problem.severity == "error" and "Pass --scale 2 " in problem.format_message()


def check_small_page(truth, lines):
    page = Page("p", tuple(Box(text, (), rect, text) for rect, text in truth), (1000, 1000))
    return find_scale_problems([collect_scale_evidence(parse_prediction(as_csv(lines), page), page)])


@pytest.mark.parametrize("texts", ["alpha bravo charlie delta", "xxxx xxxx xxxx xxxx"])
def test_a_few_words_outside_the_truth_are_not_a_wrong_scale(texts):
    line = [((60 * n, 80, 60 * n + 50, 100), text) for n, text in enumerate(texts.split())]
    assert check_small_page([((0, 0, 1000, 70), "alpha bravo charlie delta")], [line]) == []


def test_two_blocks_show_a_wrong_scale():
    truth = [((100, 100, 900, 200), "alpha bravo"), ((100, 600, 900, 700), "charlie delta")]
    (problem,) = check_small_page(truth, make_scaler(0.5)([[block] for block in truth]))
    assert "Pass --scale 2 " in problem.format_message()


def test_outlier_pages_are_an_error_if_they_change_the_score():
    (problem,) = check_pages([list, list, make_scaler(0.5)])
    assert problem.severity == "error" and "1 of 3" in problem.format_message()
    (problem,) = check_pages([list] * 8 + [lambda lines: make_scaler(0.5)(lines[::30])])
    assert problem.severity == "warning" and "1 of 9" in problem.format_message()


def test_pages_resized_to_one_width_have_no_common_factor():
    assert "No single scale" in check_pages([make_scaler(0.3), make_scaler(0.5), make_scaler(0.7)])[0].format_message()


def test_a_block_list_in_pixels():
    def write_block_list(lines):
        return [{"type": "text", "bbox": rect, "text": text} for line in lines for rect, text in line]

    assert "Pass --scale pixels" in check_pages([list], write_block_list)[0].format_message()
    assert find_scale_problems([collect_scale_evidence(parse_prediction(as_mineru()), PAGE)]) == []


def make_rect_mapper(move):
    return lambda lines: [[(move(*rect), text) for rect, text in line] for line in lines]


@pytest.mark.parametrize(
    "move",
    [
        lambda *rect: [0.97 * value for value in rect],
        lambda *rect: [1.03 * value for value in rect],
        lambda x1, y1, x2, y2: (0.97 * x1, 1.02 * y1, 0.97 * x2, 1.02 * y2),
        lambda x1, y1, x2, y2: (y1, x1, y2, x2),
        lambda x1, y1, x2, y2: (y1 / 2, x1 / 2, y2 / 2, x2 / 2),
    ],
    ids=["smaller", "larger", "stretched", "y first", "y first and halved"],
)
@pytest.mark.slow
def test_the_suggested_scale_restores_the_sample_score(move, tmp_path):
    for path in COLUMNS.iterdir():
        words = list(csv.DictReader(path.read_text("utf-8").splitlines()))
        rects = (move(*(float(word[side]) for side in FIELDS[:4])) for word in words)
        write_words(tmp_path / "p" / path.name, [w | dict(zip(FIELDS, next(rects), strict=False)) for w in words])
    (problem,) = acopbench.validate("sample", tmp_path / "p", jobs=1).problems
    options = {
        "scale": re.search(r"Pass --scale ([\w:.]*\w)", problem.format_message())[1],
        "vrtf": False,
        "overlays": "none",
    }
    summary = acopbench.evaluate_dataset("sample", tmp_path / "p", tmp_path / "out", jobs=1, **options)
    assert (problem.severity, summary["ocr_region_cer"]) == ("error", pytest.approx(0.09486, abs=0.001))


def test_blocks_with_y_before_x():
    def write_block_list(lines):
        return [{"type": "text", "bbox": block["bbox"], "text": block["text"]} for block in as_dots(lines)]

    y_first = make_rect_mapper(lambda x1, y1, x2, y2: (y1 / 4.4, x1 / 3, y2 / 4.4, x2 / 3))
    assert "Pass --scale yx:1000" in check_pages([y_first], write_block_list)[0].format_message()
    assert check_pages([y_first], write_block_list, "yx") == check_pages([y_first], write_block_list, "yx:1000") == []


@pytest.mark.parametrize(
    ("move", "advice"),
    [
        (lambda x1, y1, x2, y2: (x1 - 100, y1 - 150, x2 - 100, y2 - 150), "pixels, with 100 added to x and 150 to y"),
        (lambda x1, y1, x2, y2: (x1, 4400 - y2, x2, 4400 - y1), "1x-1, with 0 added to x and 4400 to y"),
    ],
    ids=["cropped", "y upward"],
)
def test_translated_boxes_are_reported_with_their_offset(move, advice):
    (problem,) = check_pages([make_rect_mapper(move)] * 2)
    assert problem.severity == "error" and advice in problem.format_message()


def test_two_factors():
    assert parse_rows(as_csv(make_scaler(0.5, 0.25)(LINES)), scale="2x4") == LINES


@pytest.mark.parametrize("text", ["", "0", "-2", "nan", "2x", "x2", "2,5", "50%", "1e400", "2x0", "yx:", "yx:yx", "xy"])
def test_malformed_scales(text):
    with pytest.raises(ValueError, match="not a scale"):
        check_scale(text)
