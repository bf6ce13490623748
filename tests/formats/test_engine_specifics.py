"""Engine-specific parsing behavior and validation errors."""

import base64
import json
import re

import numpy as np
import pytest

import more_engine_files as more
from acopbench.formats.parsed import ParseErrorCollector
from acopbench.formats.registry import read_pages
from acopbench.model.page import Page
from acopbench.predictions import read_prediction
from engine_files import (
    HEIGHT,
    LINES,
    PAGE,
    WIDTH,
    BytesFile,
    get_only_error,
    get_rows,
    parse_prediction,
    parse_rows,
    parse_texts,
)
from more_engine_files import format_deepseek_marker

A, B, C = (200, 300, 800, 600), (200, 900, 800, 1200), (1000, 300, 1600, 600)
MERGED_LINES = [[line] for line in more.merge_line_words(LINES)]


def parse_blocks(content):
    return [(block.kind, block.text) for block in parse_prediction(content).prediction.blocks]


def rotate_rect(rect, angle):
    """Returns the bounding box of `rect` after numpy rotates the scan counterclockwise by `angle`."""
    scan = np.zeros((HEIGHT // 10, WIDTH // 10), bool)
    scan[rect[1] // 10 : rect[3] // 10, rect[0] // 10 : rect[2] // 10] = True
    ys, xs = np.nonzero(np.rot90(scan, angle // 90))
    return tuple(10 * int(value) for value in (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1))


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_paddleocr_rotation_is_inverted(angle):
    assert parse_rows(more.as_paddleocr([[(rotate_rect(A, angle), "ա")]], angle)) == [[(A, "ա")]]


@pytest.mark.parametrize(
    ("content", "kind", "expected_text"),
    [
        (more.as_paddleocr(unwarping=True), "moved-scan", "use_doc_unwarping=False"),
        (more.as_abbyy(coordinates=""), "moved-scan", "original image"),
        (more.as_doctr(size=(WIDTH + 26, HEIGHT + 17)), "page-shape", "straighten_pages=False"),
        (more.as_textract() | {"NextToken": "x"}, "bad-structure", "NextToken"),
        ({"JobStatus": "FAILED", "StatusMessage": "too large"}, "engine-error", "too large"),
        ({"status": "failed", "error": {"message": "too large"}}, "engine-error", "too large"),
        (more.as_paddleocr() | {"rec_texts": ["ա"]}, "bad-structure", "1 texts and 3 boxes"),
        (more.as_document_ai() | {"text": "Նոր"}, "bad-structure", "not in the file"),
        (more.as_deepseek() + "<|ref|>text<|/ref|><|det|>[[12, 3", "bad-structure", "cut off"),
        ([{"box_2d": [1, 2, 3, 4], "label": "line", "ocr": "Նոր օր"}], "unknown-text-key", "'ocr'"),
        (f"Here they are:\n```json\n{json.dumps(more.as_gemini())[:-9]}", "bad-json", "cut off"),
        (more.as_pdf()[:20], "bad-structure", "PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_errors_name_the_cause(content, kind, expected_text):
    problem = get_only_error(content)
    assert problem.kind == kind and expected_text in problem.message


def test_doctr_on_a_resized_scan_and_its_tables():
    document = more.as_doctr([[(A, "ա")]], size=(667, 1000))
    document["pages"][0]["tables"] = [
        {
            "cells": [
                {"value": "բ գ", "geometry": more.get_corners(more.scale_to_unit(B)), "row_start": 0, "col_start": 0}
            ]
        }
    ]
    assert parse_rows(document) == parse_rows(document["pages"]) == [[(A, "ա")], [(B, "բ գ")]]


def test_document_ai_transform_is_inverted():
    matrix = np.array([[0, 1, 0], [-1, 0, WIDTH]], "<f8")
    transform = {"rows": 2, "cols": 3, "type": 6, "data": base64.b64encode(matrix.tobytes()).decode()}
    document = more.as_document_ai([[(rotate_rect(A, 90), "ա")]], transforms=[transform])
    assert parse_rows({"document": document}) == [[(A, "ա")]]


def test_document_ais_punctuation_joins_its_word():
    document = more.as_document_ai([[((0, 0, 50, 9), "ab")]])
    word = document["pages"][0]["tokens"][0]["layout"]
    document["pages"][0]["tokens"] = [
        {"layout": word | {"textAnchor": {"textSegments": [{"startIndex": start, "endIndex": end}]}}}
        for start, end in ((0, 1), (1, 3))
    ]
    assert parse_texts(document) == [["ab"]]


def test_azure_from_its_python_client_and_with_formulas():
    result = more.as_azure([[(A, "ա"), (C, ":formula:")]])["analyzeResult"]
    result["pages"][0]["formulas"] = [{"value": "x^2", "span": {"offset": 2}}]
    assert parse_texts(result | {"error": None}) == [["ա x²"]]
    assert parse_rows(json.dumps(more.as_azure_read()).replace("readResults", "read_results")) == LINES


def test_azures_offsets_as_text():
    assert parse_rows(re.sub(r'("(?:offset|length)": )(\d+)', r'\1"\2"', json.dumps(more.as_azure()))) == LINES


def test_abbyy_ignores_variants_and_parses_a_plain_export():
    letter = f"<charParams {more.format_abbyy_rect(A)}>{{}}</charParams>".format
    other = (
        f"<wordRecVariants><wordRecVariant><variantText>x{letter('x')}</variantText></wordRecVariant></wordRecVariants>"
    )
    run = other + letter("<charRecVariants><charRecVariant>y</charRecVariant></charRecVariants>ա")
    lines = (
        f"<line {more.format_abbyy_rect(A)}><formatting>{run}</formatting><formatting>{letter('բ')}</formatting></line>"
    )
    lines += f"<line {more.format_abbyy_rect(B)}><formatting>գ </formatting><formatting>դ</formatting></line>"
    assert parse_rows(more.build_abbyy(lines)) == [[(A, "աբ")], [(B, "գ դ")]]


def test_easyocr_as_its_command_prints_it():
    printed = [json.dumps(line, ensure_ascii=False) for line in more.as_easyocr_dicts()]
    assert parse_rows("\r\n".join(printed)) == parse_rows(printed) == MERGED_LINES
    assert (
        parse_rows("\n".join(json.dumps(dict(reversed(line.items()))) for line in more.as_easyocr_dicts()))
        == MERGED_LINES
    )
    assert parse_rows(printed[0]) == MERGED_LINES[:1]
    assert parse_rows([line[:2] for line in more.as_easyocr()]) == MERGED_LINES
    assert get_only_error("\n".join(printed)[:-5]).line == 3


@pytest.mark.parametrize(
    "content", ["null\n", [None], [[]], more.as_paddleocr([]), more.as_doctr([]), more.as_azure([])]
)
def test_an_empty_page(content):
    assert parse_rows(content) == []


def test_suryas_formulas_and_lists():
    [page] = more.as_surya_blocks([[(A, "")], [(B, "")], [(C, "")]])
    page["blocks"][2]["html"] = "<ul><li>ա <math>a<b^2</math></li><li>բ &amp; գ</li></ul>"
    page["blocks"][1] |= {"label": "Equation", "html": '<math display="block">x^2</math>'}
    page["blocks"][0] |= {"label": "Table", "html": "<table><tr><td>1</td><td>2</td></tr></table>"}
    assert parse_prediction(page).prediction.words.texts == ["ա a<b²\nբ & գ", "x²", "1 2"]
    assert parse_texts(more.as_surya_lines([[(A, "ա<br>բ <math>x^2</math>")]])) == [["ա\nբ x²"]]


def test_minerus_nested_blocks():
    body = {"type": "table_body", "content": "<table><tr><td>1</td><td>2</td></tr></table>"}
    table = {
        "type": "table",
        "bbox": more.scale_to_unit(A),
        "content": [body, more.build_mineru_4_block("table_caption", B, "ա")],
    }
    items = [more.build_mineru_4_block("text", None, text) for text in "բգ"]
    items[1]["content"] += [{"type": "equation_inline", "content": "x^2"}]
    image = {"type": "image", "bbox": more.scale_to_unit(B), "content": [{"type": "image_body", "content": "a cat"}]}
    content = more.build_mineru_4([table, {"type": "list", "bbox": more.scale_to_unit(C), "content": items}, image])
    assert parse_rows(content) == [[(A, "1 2")], [(C, "բ\nգx²")], [(B, "ա")]]


def test_boxes_among_a_chat_models_sentences_and_in_a_schemas_field():
    answer = f"Here they are:\n```json\n{json.dumps(more.as_gemini())}\n```\nAnything else?"
    typed = [{**record, "type": "text"} for record in more.as_qwen()]
    assert parse_rows(answer) == parse_rows({"lines": more.as_gemini()}) == parse_rows(typed) == MERGED_LINES


def test_deepseek_table_is_reattached_to_its_marker():
    table = "<table><tr><td>1</td><td>2</td></tr></table>"
    content = (
        f"{format_deepseek_marker('sub_title', C)}## ա\n\n{format_deepseek_marker('table', B)}"
        f"{format_deepseek_marker('table_caption', A)}<center>բ</center>\n\n{table}"
    )
    assert parse_blocks(f"{content}<｜end▁of▁sentence｜>\n<--- Page Split --->\n") == [
        ("text", "բ"),
        ("heading", "ա"),
        ("table", table),
    ]


def test_deepseek_text_before_the_first_marker_is_kept_with_a_warning():
    parsed = parse_prediction("ա բ\n\ntext[[0, 0, 999, 999]]\r\nգ")
    assert [(problem.kind, problem.severity) for problem in parsed.problems] == [("text-without-box", "warning")]
    assert get_rows(parsed) == [[((0, 0, 0, 0), "ա բ")], [((0, 0, WIDTH, HEIGHT), "գ")]]


def test_deepseeks_paragraph_in_two_boxes():
    assert parse_rows(f"{format_deepseek_marker('text', A, C)}ա բ") == [[(A, "ա"), (C, "բ")]]


def test_a_pdfs_hyphen_ends_its_line():
    lines = [[((100, 100, 400, 160), "ab-")], [((100, 200, 400, 260), "cd😀")]]
    assert parse_texts(more.as_pdf(lines)) == [["ab-"], ["cd😀"]]


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_rotated_pdf_with_a_nonzero_origin(angle):
    page = Page("p", size=(HEIGHT, WIDTH) if angle % 180 else (WIDTH, HEIGHT))
    [[(rect, _)]] = parse_rows(more.as_pdf([[(A, "ab")]], f"/Rotate {angle}", (30, 70)), page)
    assert np.allclose(rect, rotate_rect(A, 360 - angle), atol=0.5)


def test_a_pdf_with_no_text_layer_is_empty_with_a_warning():
    parsed = read_prediction(BytesFile(more.as_pdf([])), PAGE)
    assert [problem.kind for problem in parsed.problems] == ["empty-file"]


def test_pdf_lines_follow_baselines_and_drawing_order():
    """The lines overlap, and the second starts further left: PDFium alone would merge and swap them."""
    lines = [[((400, 100, 500, 160), "ab"), ((550, 100, 650, 160), "cd")], [((100, 120, 300, 180), "ef")]]
    words = parse_prediction(more.as_pdf(lines)).prediction.words
    assert (words.texts, words.rows) == (["ab", "cd", "ef"], ["0", "0", "1"])


def test_mistrals_page_without_blocks_is_text_with_its_tables_and_header():
    table = {"id": "tbl-0.html", "content": "<table><tr><td>1</td><td>2</td></tr></table>"}
    markdown = "# ա\n\n![img-0.jpeg](img-0.jpeg)\n\n[tbl-0.html](tbl-0.html)"
    parsed = parse_prediction(
        {"pages": [{"index": 0, "markdown": markdown, "header": "բ", "footer": None, "tables": [table]}]}
    )
    assert (parsed.format, parsed.prediction.text.split()) == ("mistral", ["բ", "ա", "1", "2"])


def test_markdown_with_deepseeks_markers_is_not_plain_text():
    assert read_pages(more.as_deepseek().encode(), ParseErrorCollector(), name="p1.md")[0].format == "deepseek-ocr"
