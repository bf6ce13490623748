"""Assignment of words to boxes: one example per rule, then the worked cases and the real pages."""

import json

import pytest

import acopbench
from builders import make_box, make_word, read_json

LEFT, RIGHT = (0, 0, 300, 150), (320, 0, 620, 150)


def score_page(boxes, words, **options):
    return acopbench.region_cer([words], [boxes], scale="pixels", **options)


def create_line(number, text, x1=5, x2=295, row=None):
    return make_word((x1, 5 + 30 * number, x2, 30 + 30 * number), number if row is None else row, text)


@pytest.mark.parametrize(
    ("truth", "lines", "cer"),
    [
        ("լույս", ["լույս"], 0),
        ("լույս", [], 1),
        ("ջ", ["ջուրը"], 4),
        ("Վան", ["վան"], 0.333333),
        ("օր", ["oր"], 0.5),
        ("արև", ["արեվ"], 0.666667),
        ("գարունը։", ["գա֊", "րունը:"], 0),
        ("գա-\nրուն", ["գարուն"], 0),
        ("None 0.50", ["None", "0.50"], 0),
    ],
)
def test_one_box(truth, lines, cer):
    words = [create_line(number, text) for number, text in enumerate(lines)]
    assert score_page([make_box("a", LEFT, truth)], words)["ocr_region_cer"] == cer


def test_corpus_cer_pools_characters_and_the_mean_does_not():
    result = score_page([make_box("a", LEFT, "կ"), make_box("b", RIGHT, "լ" * 9)], [create_line(0, "լ" * 9, 330, 600)])
    assert (result["ocr_region_cer"], result["ocr_region_mean_cer"]) == (0.1, 0.5)
    assert result["normal_single_box_region"] == {"count": 1, "mean_cer": 0, "cer": 0}


@pytest.mark.parametrize(
    ("error_count", "bucket"),
    [(0, "lt_0_1"), (1, "0_1_to_0_3"), (3, "0_3_to_0_6"), (6, "0_6_to_1"), (10, "0_6_to_1"), (11, "gt_1")],
)
def test_bucket_edges(error_count, bucket):
    result = score_page([make_box("a", LEFT, "ա" * 10)], [create_line(0, ("բ" * error_count).ljust(10, "ա"))])
    assert result["ocr_region_cer_buckets"][bucket] == {"count": 1, "rate": 1}


def test_fragments_of_a_line_are_read_from_the_left():
    result = score_page(
        [make_box("a", LEFT, "բարի լույս")],
        [make_word((160, 2, 290, 27), "x", "լույս"), create_line(0, "բարի", x2=140)],
    )
    assert (result["ocr_region_cer"], result["split_line"], result["split_line_rows"]) == (0, 1, 2)
    assert result["normal_single_box_region"]["count"] == 0


def test_rows_across_a_gutter_merge_the_columns_and_add_edits():
    boxes = [make_box("a", LEFT, "ա\nբ"), make_box("b", RIGHT, "գ\nդ")]
    result = score_page(
        boxes, [create_line(0, "ա"), create_line(0, "գ", 330, 500), create_line(1, "բ"), create_line(1, "դ", 330, 500)]
    )
    assert (result["multiple_boxes"], result["multibox_region_count"], result["ocr_region_cer"]) == (2, 1, 0.285714)


def test_a_block_over_a_heading_and_its_text_costs_nothing():
    boxes = [make_box("p", (0, 60, 300, 400), "երկար հոդված"), make_box("h", (60, 0, 240, 50), "ՕՐԸ", "Headline")]
    result = score_page(boxes, [make_word((0, 0, 300, 400), 0, "ՕՐԸ\nերկար հոդված")])
    assert (result["ocr_region_cer"], result["ocr_region_count"]) == (0, 1)


def test_a_heading_takes_precedence_over_the_article_around_it():
    boxes = [make_box("p", LEFT, "հոդված"), make_box("h", (50, 5, 250, 30), "ՕՐԸ")]
    result = score_page(boxes, [create_line(0, "ՕՐԸ", 48, 252), create_line(2, "հոդված")])
    assert (result["ocr_region_cer"], result["exactly_one_box"]) == (0, 2)


def test_words_outside_every_box_are_counted_and_not_scored():
    result = score_page(
        [make_box("a", LEFT, "տուն")], [create_line(0, "տուն"), create_line(0, "բիծ", 700, 760), create_line(20, "բիծ")]
    )
    assert (result["ocr_region_cer"], result["no_box"]) == (0, 2)


def test_empty_words_count_only_as_missing_text():
    result = score_page(
        [make_box("a", LEFT, "տուն")], [create_line(0, "տուն"), create_line(1, " "), create_line(20, "")]
    )
    assert (result["total_rows"], result["total_detected_word_boxes"], result["missing_text_boxes"]) == (1, 3, 1)


def test_watermarks():
    words = [create_line(0, "տուն"), create_line(1, "SCANNED with CamScamer"), create_line(2, "Հին դիվան")]
    assert score_page([make_box("a", LEFT, "տուն")], words)["ignored_watermark_rows"] == 1
    assert score_page([make_box("a", LEFT, "տուն")], words, watermarks=["հին դիվան"])["ocr_region_cer"] == 0


def test_a_watermark_that_is_a_line_of_a_block():
    block = make_word((0, 0, 300, 400), 0, "տուն\nDigitized by Google\nու տեղ")
    assert score_page([make_box("a", LEFT, "տուն ու տեղ")], [block])["ocr_region_cer"] == 0
    assert score_page([make_box("a", LEFT, block["text"])], [block])["ocr_region_cer"] == 0


def test_a_watermark_phrase_that_is_printed_on_the_page_is_scored():
    result = score_page(
        [make_box("a", LEFT, "National Library of Armenia")], [create_line(0, "National Library of Armenia")]
    )
    assert (result["ignored_watermark_rows"], result["ocr_region_cer"]) == (0, 0)


@pytest.mark.parametrize("printed", ["Հայաստանի ազգային թանգարան", "National Gallery of Armenia"])
def test_a_row_that_is_closer_to_the_page_than_to_a_watermark_is_scored(printed):
    boxes = [make_box("a", LEFT, f"Այցելեք\n{printed}\nայսօր")]
    words = [create_line(0, "Այցելեք"), create_line(1, printed), create_line(2, "այսօր")]
    watermarks = [create_line(3, "Հայաստանի ազգային գրադարան"), create_line(4, "National Librarv of Armenia")]
    result = score_page(boxes, words + watermarks)
    assert (result["ignored_watermark_rows"], result["ocr_region_cer"]) == (2, 0)


def test_a_line_across_a_gutter_costs_in_any_order_of_the_boxes():
    boxes = [make_box("a", LEFT, "աաա\nբբբ\nգգգ"), make_box("b", RIGHT, "դդդ\nեեե\nզզզ")]
    words = [
        create_line(0, "աաա"),
        create_line(0, "դդդ", 330, 600, "d"),
        create_line(2, "գգգ"),
        create_line(2, "զզզ", 330, 600, "z"),
    ]
    assert score_page(boxes, [*words, create_line(1, "բբբ եեե", x2=600)])["ocr_region_cer"] == round(8 / 23, 6)


@pytest.mark.parametrize(
    ("prediction", "cer"),
    [
        ("Daily News տունը մեծ է", 0),
        ("տունը մեծ է", 0),
        ("Ծօյկյ Ւօյջ տունը մեծ է", 0),
        ("տունը մեծ է Daily News", 0),
        ("Daily News տունը մեծ", 2 / 11),
        ("Daily News", 1),
        ("Daily News տունը մեծ է ու նոր", 7 / 11),
    ],
)
def test_a_filter_removes_only_the_excluded_box_text_from_a_block(prediction, cer):
    boxes = [make_box("h", (0, 0, 300, 40), "Daily News"), make_box("p", (0, 50, 300, 150), "տունը մեծ է")]
    assert score_page(boxes, [make_word(LEFT, 0, prediction)], filters=["non-armenian"])["ocr_region_cer"] == round(
        cer, 6
    )


def test_repeated_boxes_and_containers_are_scored_once():
    boxes = [
        make_box("page", (0, 0, 300, 160), "մեկ երկու երեք"),
        make_box("article", (0, 0, 300, 62), "մեկ երկու"),
        make_box("a", (0, 0, 300, 32), "մեկ"),
        make_box("b", (0, 33, 300, 62), "երկու"),
        make_box("c", (0, 63, 300, 92), "երեք"),
        make_box("c again", (1, 63, 300, 93), "երեք"),
        make_box("picture", RIGHT, " "),
    ]
    result = score_page(boxes, [create_line(0, "մեկ"), create_line(1, "երկու"), create_line(2, "երեք")])
    assert (result["redundant_box_count"], result["ocr_region_count"], result["ocr_region_cer"]) == (3, 3, 0)


@pytest.mark.parametrize(
    ("filters", "included_count"),
    [
        ("graphics", 5),
        ("photo", 5),
        ("image", 3),
        ("header", 5),
        ("image-header", 2),
        ("non-armenian", 5),
        ("Non_Armenian, image-header", 1),
    ],
)
def test_filters(filters, included_count):
    kinds = [
        ("Graphics", "գ"),
        ("photo", "ն"),
        ("SealFigure", "կ"),
        ("KICKER", "վ"),
        ("Text", "Мир, 1905"),
        ("Text", "7"),
    ]
    boxes = [
        make_box(label + text, (0, 50 * n, 300, 50 * n + 40), text, label) for n, (label, text) in enumerate(kinds)
    ]
    result = score_page(boxes, [], filters=filters)
    assert result["ocr_region_count"] == result["filter"]["included_box_count"] == included_count


def test_nine_foreign_letters_in_ten_are_kept():
    boxes = [make_box("a", LEFT, "newspaperթ, 1901"), make_box("b", RIGHT, "newspapersթ")]
    assert score_page(boxes, [], filters=["non-armenian"])["filter"]["excluded_box_count"] == 1


def test_a_filter_removes_a_box_and_its_words_from_a_merged_region():
    boxes = [make_box("h", LEFT, "ՕՐԸ", "Banner"), make_box("b", RIGHT, "տուն")]
    result = score_page(boxes, [create_line(0, "?????"), create_line(0, "տուն", 330, 400)], filters=["header"])
    assert (result["ocr_region_cer"], result["multibox_region_count"], result["multiple_boxes"]) == (0, 0, 1)


def test_an_unknown_filter_is_refused():
    with pytest.raises(acopbench.Refused, match="no filter 'headers'"):
        score_page([make_box("a", LEFT, "ա")], [], filters=["headers"])


def test_a_region_of_100_000_characters_gets_its_exact_distance():
    truth = "աբգդեզէըթժ" * 10_000
    assert score_page([make_box("a", LEFT, truth)], [create_line(0, truth.replace("ժ", "x"))])["ocr_region_cer"] == 0.1


def test_worked_cases(real_data):
    path = real_data.parent / "cases" / "region-cer.jsonl"
    if not path.exists():
        pytest.skip("cases/region-cer.jsonl is missing from the parent directory of ACOPBENCH_TEST_DATA")
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        result = acopbench.region_cer([case["words"]], [case["annotations"]], filters=case["filters"])
        assert {field: result[field] for field in case["expect"]} == case["expect"], case["name"]


@pytest.mark.slow
def test_real_pages(real_data, tmp_path):
    for name, engines in read_json(real_data / "expected.json").items():
        for engine, expected in engines.items():
            directory = real_data / name
            run = acopbench.evaluate_dataset(
                directory / "dataset", directory / engine, tmp_path, vrtf=False, overlays="none", jobs=1
            )
            assert {field: run["variants"]["unfiltered"][field] for field in expected} == expected, (name, engine)


def test_class_numbers_get_their_names_from_a_dataset_and_are_refused_without_them():
    import datasets

    boxes = [make_box("a", (0, 0, 900, 1500), "ՕՐԸ", 1), make_box("b", (1000, 0, 1900, 1500), "տուն", 0)]
    with pytest.raises(acopbench.Refused, match="labels are numbers"):
        score_page(boxes, [], filters=["header"])
    rows = datasets.Dataset.from_list([{"page_id": "p", "width": 2000, "height": 1600, "annotations": boxes}])
    fields = rows.features["annotations"].feature | {"label": datasets.ClassLabel(names=["Text", "Headline"])}
    rows = rows.cast_column("annotations", datasets.List(fields))
    assert acopbench.region_cer([[]], rows, filters=["header"])["ocr_region_count"] == 1
