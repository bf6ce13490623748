r"""The formula allowlist, which both renderers apply.

A formula may use the mathematical commands of LaTeX, amsmath, amssymb and bm, and no others. None of those defines,
loops, names a file or builds another command's name. That is what confines TeX, whose own `openin_any` covers only
some of the ways to read a file. It also makes the two renderers fail on the same formulas.
"""

import re
from functools import cache
from pathlib import Path

MAX_FORMULA_LENGTH = 10_000
MAX_BRACE_DEPTH = 60
ENVIRONMENTS = (
    *("array", "subarray", "tabular", "aligned", "alignedat", "gathered", "cases"),
    *("matrix", "smallmatrix", "pmatrix", "bmatrix", "Bmatrix", "vmatrix", "Vmatrix"),
)
TOKEN = re.compile(r"\\(begin|end)\s*\{([a-zA-Z]+)\}|\\[a-zA-Z]+|\\.?|.", re.DOTALL)

_DELIMITERS = (("$$", "$$"), ("$", "$"), (r"\[", r"\]"), (r"\(", r"\)"))
_ESCAPES = "\\{}|,;:!> \n\t%&#_$/-'`\"^~=."
# The characters that LaTeX accepts. `%` is rejected: it could comment out a brace and so escape the formula's box.
_CHARACTER = re.compile(r"[^%#\\\x00-\x08\x0b-\x1f\x7f-\U0010ffff]|[\xa0À-ž–—‘’“”±·°µ…¹²³→←¬]")


def sanitize_formula(source: str) -> str | None:
    """Returns `source` without its delimiters, or None if it violates the allowlist or a limit."""
    formula = source.strip()
    if len(formula) > MAX_FORMULA_LENGTH or "^^" in formula:  # `^^` encodes any character by its code
        return None
    for opening, closing in _DELIMITERS:
        if formula.startswith(opening) and formula.endswith(closing):
            formula = formula[len(opening) : -len(closing)].strip()
            break
    formula, depth = formula.replace("\r\n", "\n"), 0
    for match in TOKEN.finditer(formula):
        token = match[0]
        depth += (token == "{") - (token == "}")
        is_allowed = match[2] in ENVIRONMENTS or token in load_allowed_commands() or _CHARACTER.fullmatch(token)
        if not is_allowed or not 0 <= depth <= MAX_BRACE_DEPTH:
            return None
    return formula if formula and depth == 0 else None


@cache
def load_allowed_commands() -> frozenset[str]:
    """Returns the allowed commands, each with its backslash."""
    names = Path(__file__).with_name("formula_commands.txt").read_text(encoding="ascii").split()
    return frozenset(f"\\{name}" for name in (*names, *_ESCAPES))
