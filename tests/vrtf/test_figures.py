import base64
import io

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from vrtf.renderers.figure import FigureRenderer

from acopbench.metrics.vrtf import svg
from acopbench.metrics.vrtf.figures import draw_figure
from acopbench.model.prediction import Block
from ink_agreement import compute_ink_agreement
from vrtf import QualityEvaluationConfig

SIZE = (600, 400)
CHART = {
    "title": "Creep",
    "x_axis": {"min": 0, "max": 10, "label": "Time", "unit": "s"},
    "y_axis": {"label": "Load", "scale": "log"},
    "x_ticks": [0, 5, 10],
    "grid": True,
    "annotations": [{"x": 3, "y": 20, "text": "n = 2"}, {"text": "nowhere"}],
    "series": [
        {"points": [[0, 1], [5, 9], [2, 8], [7, 40], [7, 50], [10, 30]], "color": "yellow"},
        {"points": [[0, 2], [10, 5]], "style": "dashed", "color": "not a color"},
    ],
}
SQUARE = '<rect x="10" y="10" width="20" height="20"/>'


def draw_image_block(size=SIZE, **content):
    return draw_figure(Block("image", (0, 0, 1, 1), **content), size)


def create_svg(body, prologue=""):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'{prologue}<svg {namespaces} viewBox="0 0 100 100">{body}</svg>'


@pytest.mark.parametrize("chart", [CHART, {"series": [{"points": [[0, 0], [1, 5], [2, 4], [4, 4], [5, 9]]}]}])
@pytest.mark.slow
def test_a_chart_is_drawn_as_the_reference_draws_it(chart):
    expected = FigureRenderer(QualityEvaluationConfig(), None).render_line_graph(chart, *SIZE) < 140
    assert compute_ink_agreement(expected, draw_image_block(graph=chart).ink, tolerance=3) > 0.98


def test_a_chart_ignores_the_users_matplotlib_settings():
    expected = draw_image_block(graph=CHART)
    with matplotlib.rc_context({"figure.facecolor": "black", "font.family": "serif", "text.usetex": True}):
        assert np.array_equal(draw_image_block(graph=CHART).ink, expected.ink)
        assert matplotlib.rcParams["text.usetex"]


@pytest.mark.parametrize(
    "change",
    [
        {"series": []},
        {"series": "up"},
        {"series": [{"points": [[1], [2]]}]},
        {"series": CHART["series"] * 101},
        {"x_axis": {"min": "low", "max": 1}},
        {"x_ticks": list(range(100_000))},
        {"title": r"$\nosuch{$"},
    ],
)
def test_a_malformed_chart_is_not_drawn(change):
    assert draw_image_block(graph=CHART | change) is None


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["points", "min", "max", "x"]), inner),
    max_leaves=6,
)


@settings(max_examples=25)
@given(st.sampled_from(sorted(CHART)), VALUES, st.tuples(st.integers(1, 300), st.integers(1, 300)))
@pytest.mark.slow
def test_any_chart_fills_its_box_or_is_not_drawn(key, value, size):
    chart = draw_image_block(size, graph=CHART | {key: value})
    assert chart is None or chart.ink.shape == size[::-1]


@pytest.mark.parametrize(
    ("source", "rect"),
    [(create_svg(SQUARE), (140, 40, 220, 120)), (f'<svg width="5" height="5">{SQUARE}</svg>', (10, 10, 30, 30))],
)
def test_a_view_box_is_fitted_to_the_box_and_without_one_units_are_pixels(source, rect):
    expected = np.zeros(SIZE[::-1], bool)
    expected[rect[1] : rect[3], rect[0] : rect[2]] = True
    assert np.array_equal(draw_image_block(svg=source).ink, expected)


def test_svg_text_uses_the_bundled_font():
    inks = [
        draw_image_block(svg=f'<svg><text y="50" font-family="{name}">Հեծան</text></svg>').ink
        for name in ("Arial", "serif")
    ]
    assert inks[0].any() and np.array_equal(*inks)


def test_an_svg_loads_nothing(tmp_path):
    black = io.BytesIO()
    Image.new("L", (9, 9)).save(black, "PNG")
    (tmp_path / "black.png").write_bytes(black.getvalue())
    (tmp_path / "black.svg").write_text(create_svg('<rect id="all" width="100" height="100"/>'))
    (tmp_path / "secret.txt").write_text("SECRET")
    embedded = "data:image/png;base64," + base64.b64encode(black.getvalue()).decode()
    bodies = [
        *(f'<image xlink:href="{link}" width="99" height="99"/>' for link in (tmp_path / "black.png", embedded)),
        f'<image href="{tmp_path}/black.svg" width="99" height="99"/>',
        f'<image xmlns="" href="{tmp_path}/black.png" width="99" height="99"/>',
        f'<filter id="f"><feImage href="{tmp_path}/black.png"/></filter>',
        '<rect width="99" height="99" filter="url(#f)"/>',
        f'<use href="{tmp_path}/black.svg#all"/>',
    ]
    assert np.array_equal(
        draw_image_block(svg=create_svg(SQUARE + "".join(bodies))).ink, draw_image_block(svg=create_svg(SQUARE)).ink
    )
    entity = f'<!DOCTYPE svg [<!ENTITY secret SYSTEM "{(tmp_path / "secret.txt").as_uri()}">]>'
    assert draw_image_block(svg=create_svg('<text y="50">&secret;</text>', entity)) is None


@pytest.mark.parametrize("source", ["words", "<svg", "<html/>", create_svg("<g>" * 5000 + "</g>" * 5000)], ids=range(4))
def test_malformed_svg_is_not_drawn(source):
    assert draw_image_block(svg=source) is None


@pytest.mark.slow
def test_a_slow_svg_times_out(monkeypatch):
    monkeypatch.setattr(svg, "TIMEOUT_SECONDS", 1)
    noise = '<filter id="f"><feTurbulence baseFrequency="0.1" numOctaves="999"/></filter>'
    assert draw_image_block(svg=create_svg(noise + '<rect width="99" height="99" filter="url(#f)"/>' * 9999)) is None
