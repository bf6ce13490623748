import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vrtf.renderers.table import TableRenderer
from vrtf.utils.font import FontCache

from acopbench.images.glyphs import load_font
from acopbench.metrics.vrtf.tables import draw_table
from ink_agreement import compute_ink_agreement
from reference_vrtf import FONT_PATH
from vrtf import QualityEvaluationConfig

PLAIN = "<table><tr><th>Քաղաք</th><th>1926</th></tr><tr><td>Գյումրի</td><td>42 & 3</td></tr></table>"
MERGED = """<table><tr><th rowspan="2">Sample</th><th colspan="2">Yield $ \\pm $ SD</th><th rowspan=3>n</th></tr>
<tr><th>wet</th><th>dry</th></tr><tr><td>A</td><td rowspan="2" colspan="2">none</td></tr>
<tr><td>B</td><td>12</td></tr></table>"""
PIPES = "| a | $\\alpha^{2}$ | c |\n|---|:---:|---|\n| one | two |\n| 1 | 2 | 3 | 4 |"


def draw_test_table(source, size=(900, 300)):
    return draw_table(source, size, load_font(), 20, 1.5)


@pytest.mark.parametrize("size", [(900, 300), (250, 70)])
@pytest.mark.parametrize("source", [PLAIN, MERGED, PIPES])
def test_tables_are_drawn_as_the_reference_draws_them(source, size):
    config = QualityEvaluationConfig(font_path=FONT_PATH)
    reference = TableRenderer(config, FontCache(config))
    grid = reference.parse_html_table(source) or reference.parse_markdown_table(source)
    expected = reference.render_grid_consistent(grid, *size, font_px=20, leading=1.5) < 128
    assert compute_ink_agreement(expected, draw_test_table(source, size).ink, tolerance=2) > 0.995


@pytest.mark.parametrize(
    "source",
    [
        "<html><body><TABLE>\n<TR><TH>Քաղաք<TH><b>1926</b>\n<TR><TD>\n  Գյումրի\n<TD>42 &amp; 3</TABLE>",
        "<tr><td rowspan=x>Քաղաք</td><td colspan=0>1926</td></tr><tr></tr><tr><td>Գյումրի</td><td>42 &#38; 3",
        "| Քաղաք | 1926 |\r\n| --- | ---: |\r\n| Գյումրի | 42 & 3 |\r\n",
        "Քաղաք | 1926\n-|:-:\n\nԳյումրի | 42 & 3",
        "| Քաղաք | 1926 |\n| Գյումրի | 42 & 3 |",
    ],
)
def test_equivalent_table_markup_gives_the_same_ink(source):
    assert np.array_equal(draw_test_table(source).ink, draw_test_table(PLAIN).ink)


def test_an_escaped_pipe_stays_in_its_cell():
    assert np.array_equal(draw_test_table(r"| a\|b | c |").ink, draw_test_table("<td>a|b</td><td>c</td>").ink)


@pytest.mark.parametrize("source", ["", "only words", "<table></table>", "|---|---|", "|", "<td>" + "<b>" * 100_000])
def test_a_source_without_a_table_is_not_drawn(source):
    assert draw_test_table(source) is None


def test_clipping_and_missing_glyphs_are_reported():
    assert [draw_test_table(PLAIN, size).clipped for size in ((900, 300), (100, 300), (900, 40))] == [False, True, True]
    assert (draw_test_table(PLAIN).missing_glyph_count, draw_test_table("| 漢字 | a |").missing_glyph_count) == (0, 2)


def test_a_row_below_the_box_still_widens_its_column():
    assert (
        draw_test_table("|a|\n|a long cell|", (900, 20)).ink[0].sum() == draw_test_table("|a long cell|").ink[0].sum()
    )


@pytest.mark.parametrize(
    ("fragment", "repeat_count"),
    [
        ("<tr><td>a</td><td>12.5</td></tr>", 10_000),
        ("<tr><td rowspan=999999999 colspan=999999999>a", 10_000),
        ("|" + "a" * 999_999, 1),
        ("|a", 100_000),
    ],
    ids=["rows", "spans", "cell", "columns"],
)
@pytest.mark.slow
def test_a_huge_table_is_clipped_to_its_box(fragment, repeat_count):
    drawing = draw_test_table(fragment * repeat_count)
    assert drawing.clipped and drawing.ink.any() and np.all(np.array(drawing.ink.shape) <= (300, 900))


@given(
    st.lists(
        st.sampled_from(["<table>", "<tr>", "<td>", "</td>", "<td colspan=3 rowspan=2>", "---", *"|\n\0<j\ud800"])
    ),
    st.tuples(st.integers(1, 99), st.integers(1, 99)),
)
def test_any_source_stays_in_any_box(fragments, size):
    drawing = draw_test_table("".join(fragments), size)
    assert drawing is None or (drawing.ink.shape[0] <= size[1] and drawing.ink.shape[1] <= size[0])
