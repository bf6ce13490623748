"""One prediction gives the same words, order, confidences and CER, whichever engine's format holds it."""

import random

import numpy as np
import pytest

import acopbench
import engine_files as files
import more_engine_files as more
from acopbench.formats.parsed import ParseErrorCollector
from acopbench.formats.registry import FORMATS, read_pages
from builders import make_box
from engine_files import LINES, as_bytes, build_page_element, parse_prediction, parse_rows

PLAIN = [[(rect, text.replace("<a>", "a")) for rect, text in line] for line in LINES]
ALL_WRITERS = [*files.WORD_FORMATS, *files.BLOCK_FORMATS, *more.FORMATS]


@pytest.mark.parametrize(("write", "name"), more.FORMATS.items())
def test_words_boxes_and_order(write, name):
    lines = PLAIN if write is more.as_paddleocr_vl else LINES  # in Markdown, <a> is a tag
    expected = lines if write in more.WORD_FORMATS else [[line] for line in more.merge_line_words(lines)]
    actual = parse_rows(write(lines))
    assert [[text for _, text in line] for line in actual] == [[text for _, text in line] for line in expected]
    rects = [[rect for line in side for rect, _ in line] for side in (actual, expected)]
    assert np.allclose(*rects, atol=0.5)
    assert " ".join(parse_prediction(write(lines)).prediction.words.texts) == " ".join(map(files.get_line_text, lines))
    assert read_pages(as_bytes(write(lines)), ParseErrorCollector())[0].format == name


def test_every_format_with_boxes_has_a_writer():
    tested_formats = {read_pages(as_bytes(write()), ParseErrorCollector())[0].format for write in ALL_WRITERS}
    assert tested_formats == {format.name for format in FORMATS} - {"text"}


@pytest.fixture(scope="module")
def two_columns():
    """The truth's boxes, and lines that read them with errors and miss one line."""
    rng = random.Random(3)
    truth, lines = [], []
    for number, (left, top) in enumerate((left, top) for left in (100, 1100) for top in (300, 1200, 2100)):
        texts = [["".join(rng.choices("աբգդեզէըթժ", k=5)) for _ in range(4)] for _ in range(5)]
        truth.append(make_box(str(number), (left - 9, top - 9, left + 800, top + 450), "\n".join(map(" ".join, texts))))
        for row, words in enumerate(texts):
            rects = [(left + 200 * n, top + 90 * row, left + 200 * n + 150, top + 90 * row + 60) for n in range(4)]
            lines.append([(rect, word.replace("թ", "ք")) for rect, word in zip(rects, words, strict=True)])
    return truth, lines[1:]


@pytest.mark.parametrize("write", ALL_WRITERS)
def test_the_same_words_give_the_same_region_cer(tmp_path, two_columns, write):
    truth, lines = two_columns
    scores = []
    for content in (files.as_csv(lines), write(lines)):
        (tmp_path / "page").write_bytes(as_bytes(content))
        page = {"image_width": files.WIDTH, "image_height": files.HEIGHT, "annotations": truth}
        scores.append(acopbench.region_cer(predictions=[tmp_path / "page"], references=[page])["ocr_region_cer"])
    assert 0.05 < scores[0] == scores[1] < 0.2


def parse_confidences(content):
    actual = parse_prediction(content).prediction.words.confidences
    return None if actual is None else [None if np.isnan(value) else round(value, 3) for value in actual.tolist()]


@pytest.mark.parametrize("write", more.FORMATS)
def test_confidences_run_from_0_to_1(write):
    has_none = more.FORMATS[write] in ("pdf", "mineru-middle", "qwen", "gemini", "deepseek-ocr")
    expected = None if has_none or write is more.as_paddleocr_vl else [0.5] * (6 if write in more.WORD_FORMATS else 3)
    assert parse_confidences(write()) == expected


def test_confidences_of_the_standard_formats():
    assert parse_confidences(files.as_tsv()) == [0.915] * 6
    assert parse_confidences(files.as_hocr()) == [0.09] * 6
    assert parse_confidences(files.as_alto().replace("<String ", '<String WC="0.25" ', 1)) == [0.25, *[None] * 5]
    assert parse_confidences(files.as_page_xml().replace("<TextEquiv>", '<TextEquiv conf="0.25">', 1))[:2] == [
        0.25,
        None,
    ]
    first, second = (
        files.build_vision_word((0, 0, 9, 9), "ա", None),
        files.build_vision_word((9, 0, 19, 9), ",", "SPACE"),
    )
    assert parse_confidences(
        files.build_vision_response([first | {"confidence": 0.9}, second | {"confidence": 0.4}])
    ) == [0.4]
    assert parse_confidences(files.as_csv()) is None


@pytest.mark.parametrize("cells", [("0.5", "", "1"), ("50", "-1", "100"), ('"0,5"', "n/a", "1")])
def test_a_column_of_confidences(cells):
    records = "".join(f"{100 * n},900,{100 * n + 50},950,,ա,{cell}\n" for n, cell in enumerate(cells))
    assert parse_confidences(f"x1,y1,x2,y2,group_row,text,Confidence\n{records}") == [0.5, None, 1]


def parse_ordered_text(content):
    return "".join(parse_prediction(content).prediction.words.texts)


def test_the_stated_reading_order_of_page_xml():
    rect = (100, 100, 400, 160)
    lines = "".join(
        build_page_element("TextLine", rect, text, "", f'custom="readingOrder {{index:{n};}}"')
        for n, text in ((1, "d"), (0, "c"))
    )
    regions = build_page_element("TextRegion", rect, None, lines, 'id="c"')
    regions += "".join(build_page_element("TextRegion", rect, text, "", f'id="{text}"') for text in "ab")
    group = '<RegionRefIndexed index="10" regionRef="c"/><RegionRefIndexed index="2" regionRef="a"/>'
    assert (
        parse_ordered_text(
            files.build_page_xml(f"<ReadingOrder><OrderedGroup>{group}</OrderedGroup></ReadingOrder>{regions}")
        )
        == "acdb"
    )


def test_the_stated_reading_order_of_alto():
    lines = [[((100, 100 * n, 400, 100 * n + 60), text)] for n, text in enumerate("cba")]
    reading_order = (
        '<ReadingOrder><OrderedGroup><ElementRef REF="b2"/><ElementRef REF="b1"/></OrderedGroup></ReadingOrder>'
    )
    assert parse_ordered_text(files.as_alto(lines).replace("<Layout>", f"{reading_order}<Layout>")) == "abc"


def test_the_stated_reading_order_of_docling():
    document = files.as_docling([[((100, 100 * n, 400, 100 * n + 60), text)] for n, text in enumerate("cba")])
    document["groups"] = [{"self_ref": "#/groups/0", "children": [{"$ref": "#/texts/2"}, {"$ref": "#/groups/0"}]}]
    document["body"] = {"children": [{"$ref": "#/groups/0"}, {"$ref": "#/texts/1"}]}
    assert parse_ordered_text(document) == "abc"


def test_the_stated_reading_order_of_textract():
    response = more.as_textract([[((100, 100 * n, 400, 100 * n + 60), text)] for n, text in enumerate("cba")])
    response["Blocks"].append(more.build_textract_block("LAYOUT_TEXT", "t", (0, 0, 9, 9), None, ["l2", "l1"]))
    assert parse_ordered_text(response) == "abc"
