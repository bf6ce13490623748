"""Converts LaTeX to linear text: `\\frac{a}{b}` is `a/b`. `LatexRules` defines each command's output."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_OPERATORS = "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth log ln exp lim max min sup inf"
OPERATOR_NAMES = f"{_OPERATORS} det dim ker arg deg gcd hom mod".split()


@dataclass(frozen=True, slots=True)
class LatexArgument:
    """The output rules for a command's braced argument. `next` describes the following argument, if any."""

    before: str = ""
    after: str = ""
    hidden: bool = False
    next: LatexArgument | None = None
    takes_option: bool = False
    script: str = ""
    """`^` for a superscript, `_` for a subscript, else empty."""


@dataclass(frozen=True, slots=True)
class LatexRules:
    symbol: Callable[[str], str | None]
    """Maps a command name to its output. If it returns None, only the command's argument is output."""
    arguments: Mapping[str, LatexArgument]
    script: Callable[[str, str], str] | None = None
    """Maps `(mark, text)` to superscript or subscript text, where `mark` is `^` or `_`."""


_VISIBLE, HIDDEN = LatexArgument(), LatexArgument(hidden=True, takes_option=True)
_SCRIPTS = {mark: LatexArgument(script=mark) for mark in "^_"}
_MAX_SCRIPT_LENGTH = 12
ARGUMENTS = {
    **dict.fromkeys(("frac", "cfrac", "dfrac", "tfrac"), LatexArgument(next=LatexArgument(before="/"))),
    **dict.fromkeys(("overset", "underset", "stackrel"), LatexArgument(hidden=True, next=_VISIBLE)),
    "begin": LatexArgument(hidden=True, next=HIDDEN),
    "end": HIDDEN,
}
_MARKUP = re.compile(r"[$\\^_{}]")
_TOKEN = re.compile(
    r"""\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z])\ *\.?(?P<delimiter>)
      | \\(?P<command>[a-zA-Z]+)
      | \\(?P<escaped>.?)
      | (?P<script>[_^](?=[{\\]))
      | [_^](?P<raised>[^$}\s])
      | [_^](?=.)(?P<dropped>)
      | (?P<plain>\s+|[^$\\^_{}\s]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(r" *\{")
_OPENING_AFTER_OPTION = re.compile(r" *(?:\[[^\]]{0,40}\] *)?\{")


def convert_to_text(text: str, rules: LatexRules) -> str:
    """Removes the markup from `text` in linear time. Whitespace is not collapsed."""
    if not _MARKUP.search(text):
        return text
    output: list[str] = []
    groups: list[tuple[LatexArgument | None, int]] = []  # each open brace, and its start index in `output`
    dollar_index = None  # the index in `output` of an unclosed dollar sign
    position = 0

    def open_argument(argument: LatexArgument) -> bool:
        nonlocal position
        opening = (_OPENING_AFTER_OPTION if argument.takes_option else _OPENING).match(text, position)
        if opening:
            position = opening.end()
            if argument.before:
                output.append(argument.before)
            groups.append((argument, len(output)))
        return bool(opening)

    def append_output(fragment: str) -> None:
        at_start = groups and groups[-1][0] and groups[-1][1] == len(output)
        if fragment and not (at_start and fragment.isspace()):
            output.append(fragment)

    def apply_script(mark: str, fragment: str) -> str:
        return rules.script(mark, fragment) if mark and rules.script else fragment

    mark = ""  # a pending `^` or `_`, whose argument is the next command
    while token := _TOKEN.match(text, position):
        position = token.end()
        kind = token.lastgroup or ""
        value = token[kind]
        symbol = rules.symbol(value) if kind in ("escaped", "command") else None
        pending, mark = mark, ""
        if kind == "script":
            mark = "" if open_argument(_SCRIPTS[value]) else value
        elif kind == "escaped" or symbol is not None:
            append_output(apply_script(pending, value if symbol is None else symbol))
        elif kind == "command":
            argument: LatexArgument | None = rules.arguments.get(value, _VISIBLE)
            if argument and not open_argument(argument):
                append_output(argument.before.rstrip("("))
        elif kind == "raised":
            append_output(apply_script(token[0][0], value))
        elif value == "{":
            groups.append((None, len(output)))
        elif value == "}":
            argument, start = groups.pop() if groups else (None, 0)
            if argument:
                while len(output) > start and (argument.hidden or output[-1].isspace()):
                    output.pop()
                if dollar_index is not None and dollar_index >= len(output):
                    dollar_index = None
                is_short = (
                    len(output) - start < _MAX_SCRIPT_LENGTH and sum(map(len, output[start:])) < _MAX_SCRIPT_LENGTH
                )
                if argument.script and is_short and output[start:] and (dollar_index is None or dollar_index < start):
                    output[start:] = [apply_script(argument.script, "".join(output[start:]))]
                append_output(argument.after)
                if argument.next:
                    open_argument(argument.next)
        elif value == "$" and dollar_index is not None:
            output[dollar_index], dollar_index = "", None
        else:
            if value == "$" or "\n" in value:
                dollar_index = len(output) if value == "$" else None
            append_output(value)
    return "".join(output)
