import json

import pytest

import engine_files as files
from engine_files import (
    LINES,
    build_provenance,
    get_line_rect,
    get_line_text,
    get_only_error,
    parse_prediction,
    parse_rows,
    parse_texts,
)

A, B = (100, 100, 400, 160), (1100, 100, 1400, 160)


def parse_mineru_block(**block):
    prediction = parse_prediction([{"type": "text", "bbox": [100, 100, 500, 200], **block}]).prediction
    return prediction.blocks[0], list(prediction.words.texts)


@pytest.mark.parametrize("write", files.BLOCK_FORMATS)
def test_each_block_is_a_word_in_its_own_row_whatever_the_order(write):
    assert parse_rows(write()) == [[(get_line_rect(line), get_line_text(line))] for line in LINES]
    forward, backward = parse_prediction(write()).prediction, parse_prediction(write(LINES[::-1])).prediction
    assert [block.text for block in forward.blocks] == list(map(get_line_text, LINES))
    assert forward.blocks == backward.blocks
    assert (forward.words.rows, forward.words.texts) == (backward.words.rows[::-1], backward.words.texts[::-1])


@pytest.mark.parametrize(
    ("block", "kind", "words"),
    [
        ({"text": "ա", "text_level": 1}, "heading", ["ա"]),
        ({"text": "ա", "text_level": 0}, "text", ["ա"]),
        ({"type": "heading", "text": "## ա"}, "heading", ["ա"]),
        ({"type": "footer", "text": "ա"}, "text", ["ա"]),
        ({"type": "discarded", "text": "ա"}, "discarded", ["ա"]),
        ({"type": "list", "list_items": ["1. ա", "- բ"]}, "text", ["1. ա\n- բ"]),
        ({"type": "code", "code_body": "# a **b**"}, "text", ["# a **b**"]),
        ({"type": "image", "content": "a cat"}, "image", []),
        ({"type": "equation", "text": "$$\\alpha$$"}, "equation", ["α"]),
        ({"type": "table", "table_body": "<table><tr><td>ա</td><td><b>բ</b>&amp;</td></table>"}, "table", ["ա բ&"]),
        ({"type": "table", "table_body": "| ա | **բ** |\n|---|:-:|\n| - | 2 |"}, "table", ["ա բ - 2"]),
    ],
)
def test_mineru_types(block, kind, words):
    parsed_block, texts = parse_mineru_block(**block)
    assert (parsed_block.kind, parsed_block.rect, texts) == (kind, (200, 300, 1000, 600), words)


def test_mineru_keeps_only_successful_figure_extractions():
    graph, drawing = {"status": "success", "data": {"series": []}}, {"status": "success", "svg": "<svg/>"}
    block, _ = parse_mineru_block(type="image", img_path="a.jpg", graph_extraction=graph, drawing_extraction=drawing)
    assert (block.img_path, block.graph, block.svg) == ("a.jpg", {"series": []}, "<svg/>")
    assert parse_mineru_block(type="image", graph_extraction={**graph, "status": "failed"})[0].graph is None


def test_caption_without_a_box_gives_a_warning():
    (problem,) = parse_prediction([{"type": "image", "bbox": [1, 1, 9, 9], "image_caption": ["ա"]}]).problems
    assert (problem.kind, problem.severity) == ("caption-without-box", "warning")


def test_invalid_blocks_are_reported_by_number():
    boxes = [None, [1, 2, 3], [9, 1, 1, 9], [1, 1, 9, "x"], [1, 1, 9, 9]]
    problems = parse_prediction([{"type": "text", "bbox": box, "text": "ա"} for box in boxes]).problems
    assert sorted(problem.message[:7] for problem in problems) == [f"block {n}" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("category", "text", "plain"),
    [
        ("Title", "# **Նոր** *օր*", "Նոր օր"),
        ("List-item", "* ***ա:*** բ\n- գ", "ա: բ\nգ"),
        ("Text", "- Բարև", "- Բարև"),
        ("Text", "a&amp;b &c.", "a&b &c."),
        ("Text", "* * *", "* * *"),
        ("Text", "2 * 3 * 4 \\* #5 a_b_c", "2 * 3 * 4 * #5 a_b_c"),
        ("Text", "$5 and $6", "$5 and $6"),
        ("Text", "**ա $\\alpha*b*c$**", "ա α*b*c"),
        ("Text", "**ա *բ* գ** _դ_ ~~ե~~ `զ`", "ա բ գ դ ե զ"),
        ("Text", "[ա](https://example.org) ![նկար](a.png)բ<br>գ", "ա բ\nգ"),
        ("Text", "\\- ա\n\\+ բ \\[1\\] \\$5 \\$", "- ա\n+ բ [1] $5 $"),
        ("Text", "1. ա_\n\n    2. բ\n[3]: գ", "1. ա_\n\n2. բ\n[3]: գ"),
        ("Text", "մեկը` այստեղ, մյուսը` այնտեղ", "մեկը` այստեղ, մյուսը` այնտեղ"),
        ("Text", "<<Times>> ____", "<<Times>> ____"),
        ("Text", "```\nա *բ*\n```", "ա *բ*"),
    ],
)
def test_markdown_marks_are_not_text(category, text, plain):
    assert parse_texts([{"category": category, "bbox": A, "text": text}]) == [[plain]]


@pytest.mark.parametrize(
    ("latex", "printed"),
    [
        (r"$3 \times 4 \leq 20$", "3 × 4 ≤ 20"),
        (r"\(a \pm b \neq \infty\)", "a ± b ≠ ∞"),
        (r"$55^{\circ}\mathrm{C}$, $90^\circ$", "55°C, 90°"),
        (r"$\mathrm { H } _ { 2 } \mathrm { O }$", "H₂O"),
        (r"$1 2 . 5 \%$ $1 0 ^ { - 3 }$", "12.5% 10⁻³"),
        (r"$2 \pi r$, $5\,m$, $x_{max}$", "2πr, 5 m, xmax"),
        (r"$\frac{a}{\sqrt{b}} \to \sin x$", "a/√b → sin x"),
        (r"\[\hat{x} \in \{1, 2\}\]", "x ∈ {1, 2}"),
        (r"$\text{տարի առ տարի}$", "տարի առ տարի"),
    ],
)
def test_a_formula_is_the_characters_that_it_prints(latex, printed):
    assert parse_texts([{"category": "Text", "bbox": A, "text": latex}]) == [[printed]]


@pytest.mark.slow
def test_too_many_markdown_delimiters_are_rejected():
    assert get_only_error([{"category": "Text", "bbox": A, "text": "[*" * 30_000}] * 2).kind == "too-many-parts"


@pytest.mark.parametrize("cells", [[], [{"text": "", "ref": {"$ref": "#/groups/0"}}]])
def test_a_docling_table_with_no_structure_has_its_text_in_a_group(cells):
    ends = {"start_row_offset_idx": 0, "end_row_offset_idx": 1, "start_col_offset_idx": 0, "end_col_offset_idx": 1}
    texts = [{"text": "ա", "parent": {"$ref": "#/groups/0"}, "prov": [build_provenance(A)]}]
    texts.append({"label": "formula", "orig": "x = 1", "prov": [build_provenance(B)]})
    document = files.build_docling(
        texts, [{"prov": [build_provenance(A)], "data": {"table_cells": [build_cell | ends for build_cell in cells]}}]
    )
    document["groups"] = [{"self_ref": "#/groups/0", "parent": {"$ref": "#/tables/0"}}]
    assert parse_texts(document) == [["ա"], ["x = 1"]]


def test_json_in_a_code_fence():
    assert parse_rows(f"```json\n{json.dumps(files.as_dots())}\n```\n") == parse_rows(files.as_dots())


def test_a_list_without_its_last_bracket_may_have_lost_blocks():
    assert "cut off" in get_only_error(json.dumps(files.as_dots())[:-1]).message


@pytest.mark.parametrize(
    ("text", "first"), [("one two three", "one two"), ("one twothree", "one tw-"), ("one tw-three", "one tw-")]
)
def test_a_docling_paragraph_over_two_columns_is_split(text, first):
    item = {"text": text.replace("twoth", "twth"), "prov": [build_provenance(A, (0, 7)), build_provenance(B, (8, 13))]}
    assert parse_rows(files.build_docling([item])) == [[(A, first)], [(B, "three")]]


def test_docling_kinds_markers_and_tables():
    def build_cell(row, column, text, rows=1):
        ends = {"end_row_offset_idx": row + rows, "end_col_offset_idx": column + 1}
        return {"start_row_offset_idx": row, "start_col_offset_idx": column, **ends, "text": text}

    def build_provenance_at(y):
        return [build_provenance((100, y, 400, y + 50))]

    texts = [
        {"label": "section_header", "text": "ա", "prov": build_provenance_at(100)},
        {"label": "list_item", "text": "բ", "orig": "1. բ", "marker": "1.", "prov": build_provenance_at(200)},
        {"label": "formula", "text": "", "orig": "x", "prov": build_provenance_at(300)},
        {"text": "<գ", "parent": {"$ref": "#/tables/0"}, "prov": build_provenance_at(400)},
    ]
    table = {
        "prov": build_provenance_at(400),
        "data": {"table_cells": [build_cell(0, 0, "<գ", rows=2), build_cell(1, 1, "դ")]},
    }
    prediction = parse_prediction(files.build_docling(texts, [table], [{"prov": build_provenance_at(500)}])).prediction
    assert [block.kind for block in prediction.blocks] == ["heading", "text", "equation", "table", "image"]
    assert prediction.words.texts == ["ա", "1. բ", "x", "<գ դ"]
    assert prediction.blocks[3].text == '<table><tr><td rowspan="2">&lt;գ</td><td></td></tr><tr><td>դ</td></tr></table>'
