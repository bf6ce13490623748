import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_files import HEADER, LINES, as_csv, get_only_error, get_rows, parse_prediction, parse_rows, parse_texts

CLEAN = as_csv()
DIALECTS = {
    "BOM": "\ufeff" + CLEAN,
    "CRLF": as_csv(lineterminator="\r\n"),
    "CR": as_csv(lineterminator="\r"),
    "doubled CR": as_csv(lineterminator="\r\r\n"),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "decimal commas": as_csv(number="{},00".format, delimiter=";"),
    "quoted decimal commas": as_csv(number="{},0".format),
    "10.0": as_csv(number=float),
    "thousands and decimals": as_csv(number="{:,.2f}".format),
    "spaces in thousands": as_csv(number=lambda n: f"{n:,}".replace(",", "\u00a0")),
    "blank records": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "title": 'My "best" run, page 1,,,,\n\n' + CLEAN,
    "Excel's sep line": "sep=;\n" + as_csv(delimiter=";"),
    "no last newline": CLEAN.rstrip(),
    "delimiter after every record": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN + HEADER,
    "capitals": CLEAN.replace(HEADER, "X1,Y1,X2,Y2,Group Row,TEXT\n"),
    "x_min": CLEAN.replace(HEADER, "x_min,y_min,x_max,y_max,group_row,text\n"),
    "x0": CLEAN.replace(HEADER, "x0,y0,x1,y1,group_row,text\n"),
    "index column": "".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_words(dialect):
    assert parse_rows(DIALECTS[dialect]) == LINES


def test_sizes_and_other_columns_in_any_order():
    assert parse_rows("text,Height,conf,Width,top,left\nա,20,0.9,30,5,10\n") == [[((10, 5, 40, 25), "ա")]]


@pytest.mark.parametrize("word", ["NA", "null", "None", "007", "nan", "1e5", "=1+1", "#", "a\nb", "TRUE"])
def test_words_stay_text(word):
    assert parse_texts(as_csv([[((1, 1, 9, 9), word)]])) == [[word]]


def test_group_row_is_any_text_and_a_whole_number_has_one_spelling():
    ids = ["7", "7.0", "տող", "1.1", "1.10", "NA", "", ""]
    content = HEADER + "".join(f"{n}0,0,{n}9,9,{row},{n}\n" for n, row in enumerate(ids))
    assert parse_texts(content) == [["0", "1"], ["2"], ["3"], ["4"], ["5"], ["6"], ["7"]]


@given(st.permutations([word for line in LINES for word in line]))
def test_without_group_row_each_record_is_a_row_whatever_the_order(words):
    def parse_row_texts(words):
        content = as_csv([words]).replace("group_row", "other")
        parsed_words = parse_prediction(content).prediction.words
        return sorted(zip(parsed_words.rows, parsed_words.texts, strict=True))

    assert parse_row_texts(words) == parse_row_texts(sorted(words))
    assert len(dict(parse_row_texts(words))) == len(words)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from(",;\t"))
@pytest.mark.slow
def test_any_text_round_trips_through_csv(text, delimiter):
    content = as_csv([[((1, 1, 9, 9), text)], [((1, 20, 9, 29), "ա")]], delimiter=delimiter, lineterminator="\r\n")
    assert parse_texts(content) == [[text], ["ա"]]


@given(st.lists(st.text(' ",\r\na#', max_size=5), min_size=1, max_size=3))
def test_a_file_that_is_accepted_has_the_texts_that_the_csv_module_reads(texts):
    records = "".join(f"1,{n}00,1900,{n}50,{n},{text}\n" for n, text in enumerate(texts, 1))
    parsed = parse_prediction(HEADER + records)
    if not parsed.problems:
        expected = [
            record[5] for record in csv.reader(io.StringIO(records, newline=""), strict=True) if "".join(record).strip()
        ]
        assert list(parsed.prediction.words.texts) == expected


def test_header_only_is_an_empty_page():
    assert parse_rows(HEADER) == []


def test_an_empty_file_is_an_empty_page_with_a_warning():
    assert [(problem.kind, problem.severity) for problem in parse_prediction(b"").problems] == [
        ("empty-file", "warning")
    ]


@pytest.mark.parametrize(("data", "line"), [((HEADER + "1,1,9,9,0,a\n1,1,9,9,1,é\n").encode("cp1252"), 3)] + [
    (CLEAN.encode(encoding), 1) for encoding in ("utf-16", "utf-32")
])  # fmt: skip
def test_other_encodings_are_rejected(data, line):
    problem = get_only_error(data)
    assert problem.line == line and "save as UTF-8" in problem.message


def test_all_errors_are_reported_with_line_and_column():
    records = [
        '1,1,9,9,0,"two\nlines"',
        "",
        "50,1,9,9,1,a",
        "1,NaN,9,9,2,a",
        "1,1,wide,9,3,a",
        "1,1,9,99000,4,a",
        "1,2",
    ]
    problems = parse_prediction("title\n" + HEADER + "\n".join(records)).problems
    assert {(problem.kind, problem.line, problem.column) for problem in problems} == {
        ("inverted-box", 6, "x2"),
        ("bad-coordinate", 7, "y1"),
        ("bad-coordinate", 8, "x2"),
        ("box-off-page", 9, "y2"),
        ("bad-record", 10, None),
    }


def test_repeated_errors_are_truncated_with_a_count():
    problems = parse_prediction(HEADER + "x,1,9,9,0,a\n" * 1000).problems
    assert len(problems) == 21 and "980 more" in problems[-1].message


def test_boxes_a_little_over_the_edge_and_empty_boxes_are_kept():
    lines = [[((-15, -5, 90, 40), "ա")], [((5, 50, 5, 50), "")], [((1900, 2950, 2100, 3040), "բ")]]
    assert parse_rows(as_csv(lines)) == lines


@pytest.mark.parametrize(
    ("records", "kind"),
    [
        ('1,1,9,9,0,"Hello\n11,1,19,9,0,big\n21,1,29,9,0,world"\n', "bad-quotes"),
        ('1,1,9,9,0,"Hello\n11,1,19,9,0,big\n', "bad-quotes"),
        ('1,1,9,9,0,"Hello"!\n', "bad-quotes"),
        ("1,1,9,9,0,Hello,\n11,1,19,9,0,big\n", "bad-record"),
        ("1,1,9,9,0,Hello, you\n", "bad-record"),
        ('"1,100",100,"1,250",160,0,a\n', "ambiguous-number"),
        ("1.100,100,1.250,160,0,a\n", "ambiguous-number"),
    ],
)
def test_ambiguous_records_are_rejected(records, kind):
    problem = get_only_error(HEADER + records)
    assert (problem.kind, problem.line) == (kind, 2)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("# Title\n\nSome, text, here.\n", "needs boxes"),
        ("<table><tr><td>a</td></tr></table>\n\ntext", "needs boxes"),
        ("[link](x) and text", "needs boxes"),
        ("x1,y1,x2,group_row,text\n", "lacks y2"),
        ("1,1,9,9,0,a\n", "no header"),
        ("x1,y1,x2,y2,text,Text\n", "two columns"),
    ],
)
def test_header_error_names_the_cause(content, words):
    assert words in get_only_error(content).message


def build_grid_csv(get_row_id, slant=0):
    words = [
        (x * 100, y * 50 + x * slant, x * 100 + 90, y * 50 + x * slant + 40, get_row_id(y))
        for y in range(6)
        for x in range(8)
    ]
    return HEADER + "".join("{},{},{},{},{},բառ\n".format(*word) for word in words)


@pytest.mark.parametrize("get_row_id", [lambda y: 0, lambda y: y // 2, lambda y: y % 3])
def test_group_row_that_holds_paragraphs_is_rejected(get_row_id):
    problem = get_only_error(build_grid_csv(get_row_id))
    assert (problem.kind, problem.line, problem.column) == ("paragraph-rows", 2, "group_row")


def test_slanted_and_sideways_lines_are_not_paragraphs():
    assert len(parse_rows(build_grid_csv(lambda y: y, slant=20))) == 6
    assert len(get_rows(parse_prediction(as_csv([[((10, y, 50, y + 90), "բառ") for y in range(0, 900, 100)]])))) == 1


@pytest.mark.parametrize("header", ["x1,y1,x2,y2,x3,y3,x4,y4", "x0,y0,x1,y1,x2,y2,x3,y3"])
def test_four_points_are_not_parsed_as_two_corners(header):
    (problem,) = parse_prediction(f"{header},text\n10,20,90,20,90,50,10,50,ա\n").problems
    assert problem.kind == "bad-header" and "four points" in problem.message
