"""LaTeX converted to plain text, in ASCII except for Greek letters: `\\sqrt{a} \\leq b` is `sqrt(a) <= b`."""

from acopbench.text import latex

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " pi rho sigma tau upsilon phi chi psi omega varepsilon vartheta varpi varrho varsigma varphi"
_GREEK += " Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
# Other commands produce no output. Text length determines line wrapping, so these are the paper's exact spellings.
_SYMBOLS = {
    **dict(zip(_GREEK.split(), "αβγδεζηθικλμνξπρστυφχψωεθϖρςφΓΔΘΛΞΠΣΥΦΨΩ", strict=True)),
    **{name: name for name in (*latex.OPERATOR_NAMES, "in", "notin", "int", "sum", "prod")},
    **{"times": "x", "cdot": ".", "bullet": ".", "circ": "o", "pm": "+-", "mp": "-+", "cup": "U", "cap": "n"},
    **{"leq": "<=", "geq": ">=", "neq": "!=", "approx": "~", "equiv": "=", "subset": "c", "supset": ")"},
    **{"infty": "inf", "partial": "d", "nabla": "V", "forall": "A", "exists": "E", "colon": ":"},
    **{"rightarrow": "->", "to": "->", "leftarrow": "<-", "leftrightarrow": "<->", "Rightarrow": "=>"},
    **dict.fromkeys(("cdots", "ldots"), "..."),
    **dict.fromkeys(("oint", "iint", "iiint"), "int"),
    **dict.fromkeys(("quad", "qquad", "enspace", ","), " "),
    **{"\\": "\n", "{": "", "}": ""},
}
_SQRT_ARGUMENT = latex.LatexArgument(before="sqrt(", after=")", takes_option=True)
_PLAIN_TEXT_RULES = latex.LatexRules(_SYMBOLS.get, {**latex.ARGUMENTS, "sqrt": _SQRT_ARGUMENT})


def flatten_latex(text: str) -> str:
    return latex.convert_to_text(text, _PLAIN_TEXT_RULES)
