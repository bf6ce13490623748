"""Converts Markdown to plain text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from acopbench.text.unicode_math import FORMULA

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_MARKUP = re.compile(r"[*_#`~<&\[]|\\[^a-zA-Z]")  # a backslash before a letter escapes nothing
_MARKS = "*_#`~<&[\\\n"
_BULLET = re.compile(r"^[ \t]*[*+-][ \t]+", re.MULTILINE)
# Any other name in angle brackets is text, as in <<Times>>.
_STYLE_TAG = re.compile(r"<a\s|</a>|</?(?:b|i|u|em|strong|sub|sup|span|font|small|mark|del|ins|code|img)[\s/>]", re.I)
_BREAK_TAG = re.compile(r"</?(?:br|p|div|center|h[1-6]|ul|ol|li|table|thead|tbody|tr|td|th)[\s/>]", re.I)


def count_marks(text: str) -> int:
    """The characters at which the parser stops, each of which costs it time. 0 for a text that needs no parsing."""
    return sum(map(text.count, _MARKS)) if _MARKUP.search(text) else 0


def strip_markdown(text: str, bullets: bool = False) -> str:
    """Removes the markup. Formulas and list numbers stay, and so do bullets unless `bullets` is true."""
    if bullets:
        text = _BULLET.sub("", text)
    if not count_marks(text):
        return text
    output, line = [], 0
    for block in _get_parser().parse(text):
        if block.type in ("inline", "fence") and block.map:
            output.append("\n" * (block.map[0] - line))
            output += _extract_inline_text(block.children or []) if block.type == "inline" else [block.content]
            line = block.map[1] - 1
    return "".join(output).strip()


def _extract_inline_text(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type in ("softbreak", "hardbreak") or (
            token.type == "html_inline" and _BREAK_TAG.match(token.content)
        ):
            yield "\n"
        elif token.markup == "\\$":  # it must not open a formula later
            yield token.markup
        elif token.type != "image" and not (token.type == "html_inline" and _STYLE_TAG.match(token.content)):
            yield token.content


@cache
def _get_parser() -> MarkdownIt:
    """Parses only markup that is never printed. `1.`, `-`, `* * *` and `[1]: note` may be, so they stay text."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("strikethrough")
    parser.disable(["list", "hr", "lheading", "code", "reference", "blockquote", "html_block", "autolink", "text_join"])
    parser.inline.ruler.before("escape", "verbatim", _parse_verbatim)
    return parser


def _parse_verbatim(state: StateInline, silent: bool) -> bool:
    """A parser rule that keeps formulas unchanged, and a backtick after a word, which is a typed Armenian comma."""
    start = end = state.pos
    if formula := FORMULA.match(state.src, start, state.posMax):
        end = formula.end()
    elif state.src[start] == "`" and (
        state.src[start - 1 : start].isalnum() or state.src[start + 1 : start + 2] == " "
    ):
        end += 1
    if not silent:
        state.pending += state.src[start:end]
    state.pos = end
    return end > start
