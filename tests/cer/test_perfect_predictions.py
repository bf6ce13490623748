"""A perfect prediction scores 0 in every variant, for any record granularity and any truth geometry."""

import random

import pytest

import acopbench
import engine_files as files
from acopbench.model.page import compute_enclosing_rect
from acopbench.model.variants import VARIANTS
from acopbench.truth import open_dataset
from acopbench.truth.pull import pull_dataset
from builders import make_box, make_word
from engine_files import build_page_element, format_alto_position

GRANULARITIES = ["words", "ungrouped words", "lines", "boxes", "paragraphs", "columns", "one block"]
ALPHABETS = ["աբգդեզէըթժիլխծկ"] * 4 + ["abcdefgh", "абвгде", "0123456789"]
FAST_OPTIONS = {"vrtf": False, "overlays": "none", "jobs": 1}


def generate_page(rng):
    """Columns of boxes of lines of words. Boxes may be one short word, repeat each other and end in a hyphen."""
    vocabulary = {
        alphabet: ["".join(rng.choices(alphabet, k=rng.randint(1, 9))) for _ in range(40)] for alphabet in ALPHABETS
    }
    columns = []
    for left in range(0, 1000 * rng.randint(1, 4), 1000):
        top, column = rng.randrange(200), []
        for _ in range(rng.randint(1, 6)):
            alphabet_words, lines = vocabulary[rng.choice(ALPHABETS)], []
            for _ in range(rng.choice([1, 1, 2, 3, 8])):
                texts = [
                    text + rng.choice(["", "", "", "։", ","])
                    for text in rng.choices(alphabet_words, k=rng.randint(1, 4))
                ]
                texts[-1] += rng.choice(["", "", "", "֊"])
                lines.append([((left + 220 * n, top, left + 220 * n + 200, top + 40), t) for n, t in enumerate(texts)])
                top += 50
            column.append((rng.choice(["Text", "Text", "Text", "Deck", "Photo"]), lines))
            top += rng.choice([0, 30, 200])
        columns.append(column)
    return columns


def merge_lines(lines):
    return compute_enclosing_rect(rect for line in lines for rect, _ in line), "\n".join(
        map(files.get_line_text, lines)
    )


def create_prediction(columns, granularity, rng):
    boxes = [lines for column in columns for _, lines in column]
    lines = [line for box_lines in boxes for line in box_lines]
    if granularity.endswith("words"):
        return [
            make_word(rect, n if granularity == "words" else None, text)
            for n, line in enumerate(lines)
            for rect, text in line
        ]
    blocks = {
        "lines": [[line] for line in lines],
        "boxes": boxes,
        "paragraphs": [box_lines[start : start + 3] for box_lines in boxes for start in range(0, len(box_lines), 3)],
        "columns": [[line for _, box_lines in column for line in box_lines] for column in columns],
        "one block": [[line for box_lines in rng.sample(boxes, len(boxes)) for line in box_lines]],
    }[granularity]
    return [make_word(rect, row, text) for row, (rect, text) in enumerate(map(merge_lines, blocks))]


def compute_variant_cers(predictions, boxes):
    """The distinct region CERs of the variants that include any text."""
    summaries = (acopbench.region_cer([predictions], [boxes], filters=variant.filters) for variant in VARIANTS.values())
    return {summary["ocr_region_cer"] for summary in summaries} - {None}


@pytest.mark.parametrize("granularity", GRANULARITIES)
@pytest.mark.slow
def test_a_perfect_prediction_of_a_random_page_scores_zero_at_any_granularity(granularity):
    for seed in range(60):
        rng = random.Random(seed)
        columns = generate_page(rng)
        labeled_boxes = [item for column in columns for item in column]
        boxes = [make_box(str(n), *merge_lines(lines), label) for n, (label, lines) in enumerate(labeled_boxes)]
        assert compute_variant_cers(create_prediction(columns, granularity, rng), boxes) == {0}, seed


@pytest.mark.parametrize("seed", range(10))
def test_a_table_of_repeated_cells_in_one_block(seed):
    rng = random.Random(seed)
    cells = [(x, y, rng.choice(["1", "12", "1 200", "200", "-", "այո"])) for y in range(8) for x in range(5)]
    boxes = [make_box(f"{x}.{y}", (200 * x, 60 * y, 200 * x + 150, 60 * y + 40), text) for x, y, text in cells]
    assert compute_variant_cers([make_word((0, 0, 950, 460), 0, " ".join(text for *_, text in cells))], boxes) == {0}


def test_a_block_that_reaches_only_a_little_into_a_box():
    boxes = [
        make_box("a", (0, 0, 600, 400), "մեկ երկու երեք չորս"),
        make_box("b", (0, 420, 600, 900), "հինգերորդ վեց յոթ ութ"),
    ]
    blocks = [
        make_word((0, 0, 600, 460), 0, "մեկ երկու երեք չորս\nհինգերորդ"),
        make_word((0, 470, 600, 900), 1, "վեց յոթ ութ"),
    ]
    assert compute_variant_cers(blocks, boxes) == {0}


def test_a_block_over_an_article_and_the_heading_inside_its_rectangle():
    boxes = [make_box("p", (0, 0, 600, 400), "օրը շատ երկար էր"), make_box("h", (100, 10, 500, 60), "օրը", "Headline")]
    assert compute_variant_cers([make_word((0, 0, 600, 400), 0, "օրը\nօրը շատ երկար էր")], boxes) == {0}


@pytest.mark.parametrize("one_box_a_word", [False, True])
def test_right_to_left_words_in_any_order_of_records(one_box_a_word):
    x_offsets = {"שלום": 800, "לכל": 600, "New": 200, "York": 400, "העולם": 0}
    words = [make_word((x, 0, x + 180, 40), 0, text) for text, x in x_offsets.items()]
    boxes = [make_box(text, (x, 0, x + 180, 40), text) for text, x in x_offsets.items()]
    boxes = boxes if one_box_a_word else [make_box("a", (0, 0, 980, 40), " ".join(x_offsets))]
    assert compute_variant_cers(words, boxes) == compute_variant_cers(words[::-1], boxes) == {0}


@pytest.mark.parametrize("upward", [True, False])
@pytest.mark.parametrize("as_lines", [True, False])
def test_vertical_lines(upward, as_lines):
    lines = [["գարունը", "եկավ", "գյուղ"], ["ծառերը", "նորից", "ծաղկեցին"]]
    words = []
    for row, line in enumerate(lines):
        x = 60 * (row if upward else 1 - row)
        tops = [200 * (2 - n if upward else n) for n in range(3)]
        line_words = [make_word((x, y, x + 48, y + 180), row, text) for y, text in zip(tops, line, strict=True)]
        words += [make_word((x, 0, x + 48, 580), row, " ".join(line))] if as_lines else line_words
    boxes = [make_box("a", (0, 0, 108, 580), "\n".join(map(" ".join, lines)))]
    assert compute_variant_cers(words, boxes) == compute_variant_cers(words[::-1], boxes) == {0}


def test_a_paragraph_that_mineru_moved_into_the_column_before():
    texts = ["առաջին պարբերություն", "կեսը մնաց ձախ սյունակում", "իսկ մյուս կեսը աջում", "վերջին պարբերություն"]
    boxes = [
        make_box("a", (0, 0, 960, 2700), " ".join(texts[:2])),
        make_box("b", (1040, 0, 2000, 2700), " ".join(texts[2:])),
    ]
    rects = [[0, 0, 480, 800], [0, 810, 480, 900], [520, 0, 1000, 300], [520, 310, 1000, 900]]
    predicted_texts = [texts[0], f"{texts[1]} {texts[2]}", "", texts[3]]
    blocks = [{"type": "text", "bbox": rect, "text": text} for rect, text in zip(rects, predicted_texts, strict=True)]
    assert compute_variant_cers(blocks, {"image_width": 2000, "image_height": 3000, "annotations": boxes}) == {0}


UPPER, LOWER = (100, 100, 700, 148), (100, 160, 700, 208)


def create_line_xml(rect, text, inner="", attributes=""):
    return build_page_element("TextLine", rect, text, inner, attributes)


def create_region_xml(inner, rect=(100, 100, 700, 208), text=None):
    return files.build_page_xml(build_page_element("TextRegion", rect, text, inner))


def create_alto_block(inner):
    return files.build_alto(f"<TextBlock {format_alto_position((100, 100, 700, 208))}>{inner}</TextBlock>")


def create_alto_string(text, rect=None):
    return f'<String CONTENT="{text}" {format_alto_position(rect) if rect else ""}/>'


L_SHAPE = '<Coords points="800,100 1200,100 1200,300 100,300 100,250 800,250"/>'
ANNOTATED_CASES = {
    "lines out of order": (
        create_region_xml(create_line_xml(LOWER, "երկու") + create_line_xml(UPPER, "մեկ")),
        "մեկ\nերկու",
    ),
    "an index on each line": (
        create_region_xml(
            create_line_xml(UPPER, "մեկ", "", 'custom="readingOrder {index:1;}"')
            + create_line_xml(LOWER, "երկու", "", 'index="0"')
        ),
        "երկու\nմեկ",
    ),
    "the region's text orders them": (
        create_region_xml(create_line_xml(UPPER, "մեկ") + create_line_xml(LOWER, "երկու"), text="երկու\nմեկ"),
        "երկու\nմեկ",
    ),
    "a line outside its region": (
        create_region_xml(create_line_xml(UPPER, "մեկ") + create_line_xml(LOWER, "երկու"), (100, 100, 700, 130)),
        "մեկ\nերկու",
    ),
    "a line with only a baseline": (
        create_region_xml(
            create_line_xml(UPPER, "մեկ") + create_line_xml(LOWER, "երկու", '<Baseline points="100,198 700,198"/>')
        ).replace("100,160 700,160 700,208 100,208", ""),
        "մեկ\nերկու",
    ),
    "punctuation as a word": (
        create_region_xml(
            create_line_xml(
                UPPER,
                "«մեկ»",
                "".join(
                    build_page_element("Word", (100 * n, 100, 100 * n + 99, 148), text)
                    for n, text in enumerate(["«", "մեկ", "»"], 1)
                ),
            )
        ),
        "«մեկ»",
    ),
    "an L-shaped region": (
        create_region_xml(create_line_xml(UPPER, "մեկ"), (0, 0, 790, 1240)).replace(
            "</Page>", f"<TextRegion>{L_SHAPE}<TextEquiv><Unicode>երկու</Unicode></TextEquiv></TextRegion></Page>"
        ),
        "մեկ",
    ),
    "ALTO lines out of order, one with only a baseline": (
        create_alto_block(
            f'<TextLine BASELINE="100 198 700 198">{create_alto_string("երկու")}</TextLine>'
            f"<TextLine>{create_alto_string('մեկ', UPPER)}</TextLine>"
        ),
        "մեկ\nերկու",
    ),
    "ALTO punctuation with no space before it": (
        create_alto_block(
            f"<TextLine>{create_alto_string('մեկ', (100, 100, 300, 148))}"
            f"{create_alto_string(',', (300, 100, 320, 148))}<SP/>"
            f"{create_alto_string('երկու', (340, 100, 700, 148))}</TextLine>"
        ),
        "մեկ, երկու",
    ),
}


@pytest.mark.parametrize("name", ANNOTATED_CASES)
def test_annotated_truth_scores_zero_against_itself_and_after_pull(name, tmp_path):
    content, text = ANNOTATED_CASES[name]
    (tmp_path / "truth").mkdir()
    (tmp_path / "truth/p1.xml").write_text(content, encoding="utf-8")
    dataset = open_dataset(tmp_path / "truth")
    pull_dataset(dataset, tmp_path / "pulled")
    assert dataset.pages[0].boxes[0].text == text
    assert open_dataset(tmp_path / "pulled").content == dataset.content
    for truth in "truth", "pulled":
        summary = acopbench.evaluate_dataset(tmp_path / truth, tmp_path / "truth", tmp_path / "out", **FAST_OPTIONS)
        assert (summary["ocr_region_cer"], summary["variants"]["unfiltered"]["multiple_boxes"]) == (0, 0)


@pytest.mark.parametrize("has_bbox", [True, False])
def test_text_in_the_notch_of_an_outline_is_outside_the_box(has_bbox):
    outline = [[800, 100], [1200, 100], [1200, 300], [100, 300], [100, 250], [800, 250]]
    polygon_box = {"id": "a", "polygon": outline, "text": "մեկ երկու"}
    polygon_box |= {"bbox": [100, 100, 1200, 300]} if has_bbox else {}
    words = [
        make_word((820, 110, 1180, 150), 0, "մեկ"),
        make_word((110, 255, 900, 295), 1, "երկու"),
        make_word(UPPER, 2, "նկար"),
    ]
    assert compute_variant_cers(words, [polygon_box]) == {0}


def test_rotated_boxes_are_assigned_their_words():
    """Two strips that slope at 30 degrees, and whose bounding rectangles hold each other's words."""
    boxes = [{"bbox": [100, y, 1100, y + 80], "rotation": 30, "text": text} for y, text in ((0, "մեկ"), (200, "երկու"))]
    assert compute_variant_cers(
        [make_word((460, 260, 560, 310), 0, "մեկ"), make_word((460, 460, 560, 510), 1, "երկու")], boxes
    ) == {0}


def test_the_perfect_cases(real_data, tmp_path):
    cases = sorted(real_data.parent.glob("cases/perfect/*"))
    if not cases:
        pytest.skip("cases/perfect is missing from the parent directory of ACOPBENCH_TEST_DATA")
    for case in cases:
        truth = case / "truth" if (case / "truth").exists() else "sample"
        summary = acopbench.evaluate_dataset(truth, case / "pred", tmp_path, **FAST_OPTIONS)
        assert {totals["ocr_region_cer"] for totals in summary["variants"].values()} == {0}, case.name


@pytest.mark.parametrize(
    "name",
    ["truth-sets/ocr-d", "truth-sets/tapuscorpus", "truth-sets/dulaurier", "nzz/dataset-page", "argus/dataset-alto"],
)
@pytest.mark.slow
def test_real_truth_against_itself(real_data, tmp_path, name):
    pull_dataset(open_dataset(real_data / name), tmp_path / "pulled")
    summaries = [
        acopbench.evaluate_dataset(truth, real_data / name, tmp_path / "out", **FAST_OPTIONS)
        for truth in (real_data / name, tmp_path / "pulled")
    ]
    assert [summary["ocr_region_cer"] for summary in summaries] == [0, 0]
    assert summaries[0]["signature"] == summaries[1]["signature"]
