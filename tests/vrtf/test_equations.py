import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vrtf.renderers.equation import EquationRenderer

from acopbench.metrics.vrtf import pdflatex
from acopbench.metrics.vrtf.equations import check_renderer, draw_equations
from acopbench.metrics.vrtf.formula import load_allowed_commands, sanitize_formula
from acopbench.model.problems import Refused
from ink_agreement import compute_ink_agreement
from vrtf import QualityEvaluationConfig

FORMULAS = (Path(__file__).parents[1] / "formulas.txt").read_text(encoding="utf-8").splitlines()
BOX_SIZE, BODY_PX = (1400, 300), 28
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
parametrize_renderer = pytest.mark.parametrize("renderer", ["builtin", pytest.param("pdflatex", marks=needs_tex)])


def draw_formulas(formulas, renderer, size=BOX_SIZE):
    return draw_equations([(formula, size) for formula in formulas], BODY_PX, renderer)


def has_equal_ink(first, second):
    return np.array_equal(first.ink, second.ink)


@needs_tex
@pytest.mark.slow
def test_the_builtin_renderer_agrees_with_pdflatex():
    pairs = zip(draw_formulas(FORMULAS, "pdflatex"), draw_formulas(FORMULAS, "builtin"), strict=True)
    scores = [compute_ink_agreement(tex.ink, builtin.ink, BODY_PX / 2) for tex, builtin in pairs]
    assert np.mean(scores) > 0.98 and min(scores) > 0.8


@needs_tex
@pytest.mark.parametrize(("index", "body_px"), [(1, 10), (9, 28), (14, 40), (25, 100)])
@pytest.mark.slow
def test_pdflatex_draws_what_the_reference_draws(index, body_px):
    reference = EquationRenderer(QualityEvaluationConfig(), None, None)
    expected, clipped, _ = reference.render_equation_consistent({"text": FORMULAS[index]}, *BOX_SIZE, body_px)
    [drawing] = draw_equations([(FORMULAS[index], BOX_SIZE)], body_px, "pdflatex")
    assert compute_ink_agreement(expected == 0, drawing.ink, tolerance=2) > 0.98 and drawing.clipped == clipped


@parametrize_renderer
def test_delimiters_change_nothing(renderer):
    undelimited, *others = draw_formulas(["x^2", "$$\r\nx^2\r\n$$", " $x^2$ ", r"\[ x^2 \]", r"\(x^2\)"], renderer)
    assert undelimited.ink.any() and all(has_equal_ink(undelimited, other) for other in others)


@parametrize_renderer
@pytest.mark.slow
def test_invalid_latex_fails_without_affecting_other_formulas(renderer):
    invalid_formulas = [
        "",
        "$$ $$",
        "x^a^b",
        r"\frac{a}{b",
        r"\left( a",
        "a & b",
        r"\nosuch",
        r"a \tag{1}",
        "a，",
        "5 % a",
        "a\\",
    ]
    invalid_formulas += [r"\begin{align} a \end{align}", r"a \hspace{-99pt}"]
    [expected] = draw_formulas([FORMULAS[1]], renderer)
    drawings = draw_formulas([source for formula in invalid_formulas for source in (formula, FORMULAS[1])], renderer)
    assert drawings[::2] == [None] * len(invalid_formulas) and all(
        has_equal_ink(expected, drawing) for drawing in drawings[1::2]
    )


@parametrize_renderer
@pytest.mark.slow
def test_no_formula_changes_the_next(renderer):
    state_changing_formulas = [
        r"\gdef\alpha{W}",
        r"a}$}\Huge\hbox{${b",
        "\\kern`{pt}$}\\Huge\\hbox{${\\kern`}pt",
        r"\text{\Huge\boldmath}",
    ]
    assert has_equal_ink(
        draw_formulas([*state_changing_formulas, r"\alpha x"], renderer)[-1], draw_formulas([r"\alpha x"], renderer)[0]
    )


@parametrize_renderer
def test_common_notations_are_typeset(renderer):
    formulas = [
        r"\big{(} a \big{\}}",
        r"\text{5° × é \$ \textcircled{1}}",
        r"a \label{b} \nonumber",
        r"a \\ b",
        "<math>",
    ]
    assert all(drawing.ink.any() for drawing in draw_formulas(formulas, renderer))


@parametrize_renderer
@pytest.mark.slow
def test_a_formula_is_clipped_to_its_box(renderer):
    [unclipped], [clipped] = draw_formulas([FORMULAS[1]], renderer), draw_formulas([FORMULAS[1]], renderer, (120, 40))
    assert (unclipped.clipped, clipped.clipped, clipped.ink.shape) == (False, True, (40, 120))
    assert compute_ink_agreement(unclipped.ink[:40, :120], clipped.ink, tolerance=2) > 0.98
    assert draw_formulas(["x"], renderer, (1, 1))[0].ink.shape == (1, 1)
    assert draw_formulas([r"\rule{16000pt}{16000pt}"], renderer)[0].ink.shape == BOX_SIZE[::-1]


@parametrize_renderer
@pytest.mark.slow
def test_threads_draw_the_same(renderer):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: draw_formulas(FORMULAS[:8], renderer), range(4))
    assert all(all(map(has_equal_ink, first, other, strict=True)) for other in others)


@parametrize_renderer
def test_a_formula_reads_and_writes_no_file(renderer, tmp_path, monkeypatch):
    secret = tmp_path / "secret.tex"
    secret.write_text("SECRET")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    templates = [
        r"\input{FILE}",
        r"\openin1=FILE \read1 to\x \x",
        r"\pdffiledump length 6{FILE}",
        r"\pdfximage{FILE}",
        r"\immediate\pdfobj file{FILE} x",
        r"\csname input\endcsname{FILE}",
        r"\begin{input}{FILE}\end{input}",
        r"\begin{@@input}FILE \end{@@input}",
        r"^^5cinput{FILE}",
        r"\^^69nput{FILE}",
        r"\immediate\openout1=FILE \immediate\write1{x} x",
    ]
    names = [str(secret), "secret", f"../{os.path.relpath(secret, '/tmp')}", "~/secret", "$HOME/secret"]
    formulas = [template.replace("FILE", name) for template in templates for name in names]
    assert draw_formulas(formulas, renderer) == [None] * len(formulas)
    assert list(tmp_path.iterdir()) == [secret] and secret.read_text() == "SECRET"


@parametrize_renderer
def test_endless_deep_and_long_formulas_fail(renderer):
    formulas = [r"\def\x{\x}\x", r"\loop\iftrue\repeat", "{" * 4000 + "}" * 4000, r"\sqrt" * 1900 + " x", "x" * 10**6]
    assert draw_formulas(formulas, renderer) == [None] * len(formulas)


@needs_tex
@pytest.mark.slow
def test_a_slow_formula_times_out(monkeypatch):
    monkeypatch.setattr(pdflatex, "RUN_TIMEOUT_SECONDS", 3)
    timed_out, next_drawing = draw_formulas([r"\text{$" * 25 + "x" + "$}" * 25, "x"], "pdflatex")
    assert timed_out is None and next_drawing.ink.any()


@needs_tex
def test_every_allowed_command_exists_in_tex():
    checks = "".join(rf"\ifdefined{name}\else\nosuch\fi" for name in load_allowed_commands() if name[1:].isalpha())
    assert pdflatex.draw_formulas([(checks + " x", BOX_SIZE)], 150)[0] is not None


@given(
    st.lists(
        st.sampled_from([*sorted(load_allowed_commands()), *["{a}", "{}", "^", "_", "&", "[1]", "{-9em}"] * 99]),
        max_size=8,
    )
)
def test_any_formula_is_drawn_in_its_box_or_fails(tokens):
    [drawing] = draw_formulas([" ".join(tokens)], "builtin", (90, 30))
    assert drawing is None or (sanitize_formula(" ".join(tokens)) and np.all(np.array(drawing.ink.shape) <= (30, 90)))


def test_without_tex_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    check_renderer("builtin")
    with pytest.raises(Refused, match="apt install texlive-latex-base"):
        check_renderer("pdflatex")


@needs_tex
def test_a_missing_package_raises_an_error_that_names_it(monkeypatch):
    check_renderer("pdflatex")
    monkeypatch.setattr(pdflatex, "_REQUIRED_FILES", ("bm.sty", "absent.sty"))
    monkeypatch.setattr(pdflatex, "_PREAMBLE", pdflatex._PREAMBLE.replace(",bm}", ",absent}"))
    with pytest.raises(Refused, match=r"lacks absent\.sty\. Install"):
        check_renderer("pdflatex")
    with pytest.raises(Refused, match=r"absent\.sty"):
        draw_formulas(["x"], "pdflatex")
