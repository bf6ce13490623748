from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from vrtf.utils.latex import simplify_latex

from acopbench.text.flat_latex import flatten_latex

FORMULAS = (Path(__file__).parents[1] / "formulas.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"at $55^{\circ}\mathrm{C}$ or $55^\circ$", "at 55oC or 55o"),
        (r"$\frac{a+1}{ \sqrt[3]{b} }$", "a+1/sqrt(b)"),
        (r"$\alpha$ ճառագայթ, x_i^2", "α ճառագայթ, xi2"),
        (r"\left\langle a \right.", " a "),
        (r"\begin{array}[t]{ll} a \\ b \end{array}", " a \n b "),
        (r"\overset{def}{=}", "="),
        (r"5\% of \$3", "5% of $3"),
        ("$5\nor $6", "$5\nor $6"),
        ("$$\nx\n$$", "\nx\n"),
        (r"\textbf{never closed", "never closed"),
    ],
)
def test_markup_is_removed_and_printed_text_is_preserved(text, expected):
    assert flatten_latex(text) == expected


@given(st.text(st.characters(exclude_characters="$\\^_{}")))
def test_text_without_markup_is_unchanged(text):
    assert flatten_latex(text) is text


@given(st.lists(st.sampled_from([*"${}^_\\ \n[]x", r"\frac", r"\sqrt", r"\begin", r"\overset", r"\left"]), max_size=30))
def test_any_markup_gives_text_no_longer_than_itself(tokens):
    text = "".join(tokens)
    assert len(flatten_latex(text)) <= len(text)


def test_formulas_print_what_the_reference_prints():
    # The reference prints the name of a delimiter such as \langle, without its backslash.
    for formula in (formula for formula in FORMULAS if r"\langle" not in formula):
        assert "".join(flatten_latex(formula).split()) == "".join(simplify_latex(formula).split())


@pytest.mark.parametrize(("opening", "closing"), [("{", "}"), (r"\mathbf{", "}"), (r"\sqrt[", ""), ("^{ ", "")])
@pytest.mark.slow
def test_a_million_characters_of_nesting(opening, closing):
    depth = 1_000_000 // len(opening + closing)
    assert flatten_latex(opening * depth + "x" + closing * depth).endswith("x")
