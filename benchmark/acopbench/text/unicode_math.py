"""Converts LaTeX to Unicode text: `3 \\times 10^{4}` is `3 × 10⁴`."""

import re
import unicodedata
from functools import cache, lru_cache

from acopbench.text import latex
from acopbench.text.latex import LatexArgument

FORMULA = re.compile(
    r"""\$\$[^$]+\$\$
      | (?<!\\)\$[^$\n]+\$(?!\d)
      | \\\((?:[^\\\n]|\\[^()])++\\\)
      | \\\[(?=[^\]\\^_=]*+(?:[\^_=]|\\[a-zA-Z]))(?:[^\\]|\\[^\[\]])++\\\]  # not Markdown's escaped [1]
    """,
    re.VERBOSE,
)
_WIDE_SPACE = "\u00a0"  # stands for an explicit LaTeX space, which must survive the removal of others
_SYMBOLS = {
    **{name: name for name in latex.OPERATOR_NAMES},
    **dict.fromkeys(("quad", "qquad", "enspace", ",", ";", ":", " ", "\\"), _WIDE_SPACE),
    **dict.fromkeys("()[]!", ""),
    # Use the characters that people type, and not their mathematical look-alikes.
    **{"cdot": "·", "bullet": "•", "ast": "*", "colon": ":", "mid": "|", "|": "‖", "sim": "~", "textdegree": "°"},
}
_PLAIN = "0123456789+-=()"
_SCRIPTS = {
    "^": str.maketrans(_PLAIN + "∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾°′"),
    "_": str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎"),
}
_ARGUMENTS = {
    **latex.ARGUMENTS,
    "sqrt": LatexArgument(before="√", takes_option=True),
    **dict.fromkeys(("hspace", "vspace", "phantom", "label", "color"), latex.HIDDEN),
    "textcolor": latex.ARGUMENTS["overset"],
    "tag": LatexArgument(before=f"{_WIDE_SPACE}(", after=")"),
}
_SCRIPT_OPERATOR = re.compile(r"(?<!\\) ?([_^]) ?")
_COLUMN_MARK = re.compile(r"(?<!\\)[&~]")
_SCRIPT = "[²³¹⁰-₎]"
_BETWEEN_SINGLE_CHARACTERS = re.compile(
    rf"(?:(?<=(?<!\w)[\w.])|(?<={_SCRIPT})) (?=[\w.%]{_SCRIPT}*(?!\w))|(?<=(?<!\w)\d\.) (?=\d)"
)


def convert_formulas(text: str) -> str:
    """Replaces each LaTeX formula in `text` with its Unicode equivalent."""
    if "$" not in text and "\\" not in text:
        return text
    convert_cached = cache(convert_formula)  # repetitive output contains one formula many times
    return FORMULA.sub(lambda formula: convert_cached(formula[0]), text).replace("\\$", "$")


def convert_formula(source: str) -> str:
    """Converts one formula. Preserves spaces, except those that parsers insert within tokens like `12` or `kg`."""
    source = _COLUMN_MARK.sub(_WIDE_SPACE, _SCRIPT_OPERATOR.sub(r"\1", " ".join(source.split())))
    text = latex.convert_to_text(source, latex.LatexRules(_get_symbol, _ARGUMENTS, _convert_script))
    return " ".join(_BETWEEN_SINGLE_CHARACTERS.sub("", re.sub("  +", " ", text)).split())


@lru_cache(4096)
def _get_symbol(command: str) -> str | None:
    if command in _SYMBOLS or command in _ARGUMENTS or not command.isalpha():
        return _SYMBOLS.get(command)
    from latex2mathml.symbols_parser import convert_symbol

    code = convert_symbol(f"\\{command}")
    # An accent command is dropped, and only its argument is output.
    return chr(int(code, 16)) if code and not unicodedata.category(chr(int(code, 16))).startswith("M") else None


def _convert_script(mark: str, text: str) -> str:
    """The text as superscript or subscript characters if Unicode has them all, else unchanged."""
    unspaced = text.replace(" ", "")
    return unspaced.translate(_SCRIPTS[mark]) if all(ord(char) in _SCRIPTS[mark] for char in unspaced) else text
