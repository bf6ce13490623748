import csv
import io
import json
import re
from dataclasses import replace

import pytest

import engine_files as files
from engine_files import (
    LINES,
    PAGE,
    build_hocr_span,
    build_page_element,
    format_alto_position,
    get_only_error,
    parse_prediction,
    parse_rows,
    parse_texts,
)

WRITERS_WITH_SIZE = [files.as_tsv, files.as_hocr, files.as_alto, files.as_page_xml, files.as_vision]
A, B = (100, 100, 400, 160), (100, 200, 400, 260)


@pytest.mark.parametrize("write", files.WORD_FORMATS)
def test_every_format_gives_the_same_words_and_rows(write):
    assert parse_rows(write()) == LINES
    assert parse_prediction(write()).prediction.blocks is None


@pytest.mark.parametrize("write", files.WORD_FORMATS + files.BLOCK_FORMATS)
def test_a_page_with_no_text_is_empty(write):
    assert parse_rows(write([])) == []


@pytest.mark.parametrize("write", WRITERS_WITH_SIZE)
def test_a_stated_size_is_scaled_to_the_scans(write):
    halved = [[(tuple(value / 2 for value in rect), text) for rect, text in line] for line in LINES]
    assert parse_rows(write(), replace(PAGE, size=(1000, 1500))) == halved
    assert parse_rows(write(), scale="3") == LINES


@pytest.mark.parametrize("write", WRITERS_WITH_SIZE)
@pytest.mark.parametrize(("size", "cause"), [((3000, 2000), "on its side"), ((2000, 2500), "cropped")])
def test_other_proportions_are_rejected(write, size, cause):
    assert cause in get_only_error(write(), replace(PAGE, size=size)).message


@pytest.mark.parametrize("write", [files.as_tsv, files.as_hocr, files.as_alto])
def test_several_pages_are_not_merged(write):
    assert get_only_error(write(pages=2)).kind == "page-count"


@pytest.mark.parametrize("write", [files.as_hocr, files.as_alto, files.as_page_xml, files.as_vision, files.as_dots])
def test_truncated_file_is_rejected_with_a_line_number(write):
    content = write() if isinstance(write(), str) else json.dumps(write(), indent=1)
    for length in range(len(content) // 2, len(content.rstrip()) - 8, 23):
        problem = get_only_error(content[:length])
        assert problem.line and ("cut off" in problem.message or "broken" in problem.message)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_tesseract_tsv_saved_again_with_quoting(delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(line.split("\t") for line in files.as_tsv().splitlines())
    assert parse_rows(stream.getvalue()) == LINES


def test_tesseract_tsv_keeps_a_quoted_word_and_needs_no_trailing_tabs():
    content = files.as_tsv([[(A, '"Այո"')]]).replace("\t\n", "\n")
    assert parse_texts(content) == [['"Այո"']]


def test_tesseract_tsv_with_quotes_around_the_commas():
    assert parse_texts(files.as_tsv([[(A, '"ա,"')], [(B, '"բ,"')]])) == [["ա,"], ["բ,"]]


def test_hocr_as_plain_html():
    content = files.build_hocr(
        build_hocr_span("ocr_line", A, "a&nbsp;b <b>&eacute;</b>") + "<br><span/>" + build_hocr_span("ocr_line", B, "գ")
    )
    assert parse_rows(content) == [[(A, "a b é")], [(B, "գ")]]


def test_hocr_paragraphs_without_lines():
    assert parse_rows(files.build_hocr(build_hocr_span("ocr_carea", A, build_hocr_span("ocr_par", B, "ա բ")))) == [
        [(B, "ա բ")]
    ]


def test_hocr_characters_and_alternatives():
    letters = "".join(f"\n <span class='ocrx_cinfo' title='x_bboxes 1 1 2 2'>{letter}</span>" for letter in "աբ")
    choices = "<span class='alternatives'><ins class='alt'>գ</ins><del class='alt'>դ</del></span>"
    alternatives = "ե<span class='ocrx_cinfo'><span class='ocrx_cinfo' title='x_confs 9'>զ</span></span>"
    lines = (
        build_hocr_span("ocr_line", A, build_hocr_span("ocrx_word", (n, n, 9, 9), word))
        for n, word in enumerate([letters, choices, alternatives])
    )
    assert parse_texts(files.build_hocr("".join(lines))) == [["աբ"], ["գ"], ["ե"]]


def test_hocr_words_without_boxes_take_their_lines():
    words = build_hocr_span("ocrx_word", A, "ա") + "<span class='ocrx_word'>բ</span>"
    assert parse_rows(files.build_hocr(build_hocr_span("ocr_line", B, words))) == [[(B, "ա բ")]]
    assert get_only_error(files.build_hocr("<span class='ocr_line'>ա</span>")).kind == "no-boxes"


def test_kraken_separates_properties_with_commas_and_boxes_its_spaces():
    words = build_hocr_span("ocrx_word", A, "ա") + build_hocr_span("ocrx_word", B, " ")
    assert parse_rows(files.build_hocr(build_hocr_span("ocr_line", A, words)).replace("; x_wconf", ", x_confs")) == [
        [(A, "ա")]
    ]


def test_ocropus_measures_y_from_the_bottom():
    body = build_hocr_span("ocr_line", (100, 2840, 400, 2900), "ա") + build_hocr_span(
        "ocr_line", (100, 2740, 400, 2800), "բ"
    )
    content = files.build_hocr(body, "<meta name='ocr-system' content='ocropus-0.4'/>", title="file p1.png")
    assert parse_rows(content) == [[(A, "ա")], [(B, "բ")]]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(' xmlns="[^"]*"', "", xml).encode(),
        lambda xml: xml.replace("http://www.loc.gov/standards/alto/ns-v4#", "http://schema.ccs-gmbh.com/ALTO").encode(),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1a:", xml).replace("xmlns=", "xmlns:a=").encode(),
        lambda xml: ("\ufeff\n " + xml.replace("\n", "\r\n")).encode(),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda xml: xml.replace("UTF-8", "UTF-16").encode(),
        lambda xml: xml.replace("UTF-8", "ISO-8859-1").encode("latin-1", "xmlcharrefreplace"),
        lambda xml: xml.replace("<alto", "<!-- <html> --><alto").replace("<SP/>", "<!-- a --><?b?>").encode(),
    ],
)
def test_alto_in_any_namespace_and_stated_encoding(change):
    assert parse_rows(change(files.as_alto())) == LINES


@pytest.mark.parametrize(("unit", "factor"), [("mm10", 254 / 300), ("inch1200", 4)])
def test_alto_units_become_pixels(unit, factor):
    content = files.as_alto(unit=unit, factor=factor)
    assert parse_rows(content) == LINES
    unsized = re.sub("<Page [^>]*>", "<Page>", content)
    assert get_only_error(unsized).kind == "no-page-size"
    assert parse_rows(unsized, scale=str(1 / factor)) == LINES


@pytest.mark.parametrize(
    ("content", "after"),
    [("հայ", '<HYP CONTENT="-"/>'), ("հայ-", '<HYP CONTENT="-"/>'), ("հայ", '<HYP CONTENT="173"/>'), ("հայ", "")],
)
def test_alto_has_the_hyphen_once(content, after):
    string = '<String {} CONTENT="{}" SUBS_TYPE="HypPart{}" SUBS_CONTENT="հայերեն"/>'
    first, second = (
        string.format(format_alto_position(A), content, 1),
        string.format(format_alto_position(B), "երեն", 2),
    )
    assert parse_texts(files.build_alto(f"<TextLine>{first}{after}</TextLine><TextLine>{second}</TextLine>")) == [
        ["հայ-"],
        ["երեն"],
    ]


def test_alto_strings_without_boxes_take_their_lines():
    content = files.build_alto(
        f'<TextLine {format_alto_position(A)}><String CONTENT="ա"/><String CONTENT="բ"/></TextLine>'
    )
    assert parse_rows(content) == [[(A, "ա բ")]]


def test_alto_names_the_line_and_attribute_of_a_bad_number():
    problem = get_only_error(files.as_alto().replace('HPOS="450"', 'HPOS="left"'))
    assert (problem.line, problem.column) == (5, "HPOS")


def test_page_regions_nested_or_out_of_the_reading_order_are_kept_once():
    order = '<ReadingOrder><OrderedGroup><RegionRefIndexed index="0" regionRef="a"/></OrderedGroup></ReadingOrder>'
    inner = build_page_element(
        "TextRegion", A, "ա", build_page_element("TextLine", A, "ա"), 'id="a"'
    ) + build_page_element("TableRegion", B, inner=build_page_element("TextRegion", B, "բ"))
    assert parse_rows(
        files.build_page_xml(order + build_page_element("TextRegion", (0, 0, 900, 900), "ա բ", inner))
    ) == [
        [(A, "ա")],
        [(B, "բ")],
    ]


def test_page_takes_a_corrected_line_over_its_stale_words():
    line = build_page_element("TextLine", A, "ճիշտ", build_page_element("Word", B, "սխալ"))
    assert parse_rows(files.build_page_xml(build_page_element("TextRegion", A, inner=line))) == [[(A, "ճիշտ")]]


def test_page_takes_the_lowest_index_and_old_style_points():
    text_equivs = "".join(f'<TextEquiv index="{n}"><Unicode>{n}</Unicode></TextEquiv>' for n in (10, 2, 3))
    region = f'<TextRegion><Coords><Point x="100" y="100"/><Point x="400" y="160"/></Coords>{text_equivs}</TextRegion>'
    assert parse_rows(files.build_page_xml(region)) == [[(A, "2")]]


@pytest.mark.parametrize("write", [files.as_alto, files.as_page_xml, files.as_hocr])
def test_xml_reads_no_entities(write, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    content = re.sub("<!DOCTYPE[^>]*>", "", write()).replace("?>", f"?>{doctype}", 1).replace("007", "&e;")
    assert get_only_error(content).kind == "xml-entities"


def test_xml_loads_no_dtd(tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY e "private">')
    content = (
        files.as_page_xml().replace("?>", f'?><!DOCTYPE PcGts SYSTEM "{tmp_path / "own.dtd"}">').replace("007", "&e;")
    )
    assert get_only_error(content).kind == "xml-entities"


def test_vision_joins_punctuation_and_restores_the_hyphen():
    words = [
        ((0, 0, 90, 40), "ա", None),
        ((90, 0, 99, 40), ",", "SPACE"),
        ((120, 0, 200, 40), "բ", "HYPHEN"),
        (B, "գ", None),
    ]
    expected = [[((0, 0, 99, 40), "ա,"), ((120, 0, 200, 40), "բ-")], [(B, "գ")]]
    assert parse_rows(files.build_vision_response([files.build_vision_word(*word) for word in words])) == expected


def test_vision_as_the_python_client_and_the_rest_api_write_it():
    content = json.dumps(files.as_vision()).replace('"type": "SPACE"', '"type_": 1').replace('"EOL_SURE_SPACE"', "3")
    assert (
        parse_rows(re.sub(r'"[a-z]+[A-Z]\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), content))
        == LINES
    )
    assert parse_rows({"responses": [files.as_vision()]}) == parse_rows([files.as_vision()]) == LINES
    assert parse_rows(files.as_vision()["fullTextAnnotation"]) == LINES
    assert parse_rows({"responses": [{}]}) == []


def test_vision_normalized_vertices():
    word = files.build_vision_word(A, "ա", None)
    word["boundingBox"] = {"normalizedVertices": files.build_vertices((0, 0.1, 0.5, 0.2))["vertices"]}
    assert parse_rows(files.build_vision_response([word])) == [[((0, 300, 1000, 600), "ա")]]


def test_vision_error_is_not_an_empty_page():
    assert "Bad image" in get_only_error({"responses": [{"error": {"code": 3, "message": "Bad image"}}]}).message
