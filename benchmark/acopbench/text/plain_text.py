"""Extracts the visible text from a page of Markdown or HTML."""

import html
import re

from acopbench.model import limits
from acopbench.model.problems import create_validation_error
from acopbench.text.markdown import count_marks, strip_markdown
from acopbench.text.unicode_math import convert_formula, convert_formulas

_FENCE = re.compile(r"^[ \t]*(?:```+|~~~+)[ \t]*[\w+-]*[ \t]*$|```+[ \t]*$", re.MULTILINE)
_MARKDOWN_INDICATORS = (
    ("```", re.compile(r"^ {0,3}```", re.MULTILINE)),
    ("~~~", re.compile(r"^ {0,3}~~~+\w*\r?$", re.MULTILINE)),
    ("#", re.compile(r"^ {0,3}#{1,6}[ \t]+\S", re.MULTILINE)),
    ("**", re.compile(r"\*\*[^\s*](?:[^*]|\*(?!\*))*+(?<!\s)\*\*")),
)
_WHOLE_HTML = re.compile(r"\s*(?:```\w*\s*)?<(?:!doctype\s+html|html[\s>])", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*---\n(?:[a-z_]+:[^\n]*\n)+---$", re.MULTILINE)

_INVISIBLE_HTML = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|svg)[\s>].*?(?:</\1\s*>|\Z)|<(?:!doctype|\?xml)[^<>]*>",
    re.IGNORECASE | re.DOTALL,
)
_LINE_TAGS = "html|head|body|main|article|section|header|footer|aside|nav|div|p|center|blockquote|pre|h[1-6]|br|hr"
_LINE_TAGS += "|ul|ol|li|dl|dt|dd|figure|figcaption|table|caption|colgroup|col|thead|tbody|tfoot|tr"
_LINE_TAG = re.compile(rf"</?(?:{_LINE_TAGS})(?:[\s/][^<>]*)?>", re.IGNORECASE)
_CELL_TAG = re.compile(r"</?t[dh](?:[\s/][^<>]*)?>", re.IGNORECASE)
_ANY_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_LONG_ENTITY = re.compile(r"&#\d{8,};?")  # no character, and too long for html.unescape

_RULE_OR_QUOTE = re.compile(r"^ {0,3}(?:(?:-{3,}|={3,}|_{3,})[ \t]*$|(?:>(?: |$))+)", re.MULTILINE)
_FOOTNOTE = re.compile(r"^\[\^(\w{1,9})\]:|\[\^(\w{1,9})\]", re.MULTILINE)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+")
_PIPE = re.compile(r"(?<!\\)\|")
_ENVIRONMENT = re.compile(r"\\begin\{([a-zA-Z]+\*?)\}(?:(?!\\begin\{\1\}).)*?\\end\{\1\}", re.DOTALL)
_TEXT_COMMAND = re.compile(r"\\(?:title|author|(?:sub)*section|caption|footnotetext|textbf|textit)\*?\{([^{}]*)\}")
_BLANK_LINES = re.compile(r"\n[ \t]*\n")


def is_markdown(text: str) -> bool:
    """Whether a text that may be plain has a fence, a `#` heading or a `**` pair."""
    return any(mark in text and pattern.search(text) for mark, pattern in _MARKDOWN_INDICATORS)


def markdown_to_text(markdown: str) -> str:
    """Marks of emphasis, headings, links, pictures, tables and fences go. A list's numbers and dashes stay.

    LaTeX becomes the characters that it prints. Raises `Refused` for more marks than a page may have.
    """
    text = _FRONT_MATTER.sub("", markdown.replace("\r\n", "\n"))
    is_html = _WHOLE_HTML.match(text)
    if "```" in text or "~~~" in text:
        text = _FENCE.sub("", text)
    if is_html:
        return html_to_text(text)
    if "<" in text:
        text = _strip_layout_tags(text)
    if "[^" in text:
        text = _FOOTNOTE.sub(r"\1\2", text)
    paragraphs = _BLANK_LINES.split(_RULE_OR_QUOTE.sub("", text))
    distinct = dict.fromkeys(paragraphs)  # an engine that loops writes one paragraph many times
    check_mark_count(sum(map(count_marks, distinct)))
    converted = {paragraph: strip_markdown(_strip_table_pipes(paragraph)) for paragraph in distinct}
    return _convert_latex("\n\n".join([converted[paragraph] for paragraph in paragraphs])).strip()


def html_to_text(source: str) -> str:
    """Converts HTML to text, with one line per paragraph and per table row."""
    text = html.unescape(_LONG_ENTITY.sub("", _ANY_TAG.sub("", _strip_layout_tags(source))))
    return convert_formulas(text).strip()


def check_mark_count(count: int) -> None:
    if count > limits.PAGE_MARKDOWN_MARKS:
        message = f"the page has more than the limit of {limits.PAGE_MARKDOWN_MARKS:,} Markdown marks."
        raise create_validation_error("too-many-parts", f"{message} Check that the engine did not repeat itself.")


def _strip_layout_tags(text: str) -> str:
    return _CELL_TAG.sub(" ", _LINE_TAG.sub("\n", _INVISIBLE_HTML.sub("", text)))


def _strip_table_pipes(paragraph: str) -> str:
    """A line is a table's row if it has a pipe at both ends, or has one in a paragraph with a table's rule."""
    if "|" not in paragraph:
        return paragraph
    lines = paragraph.split("\n")
    rows = [line for line in lines if not _TABLE_RULE.fullmatch(line)]
    has_rule = len(rows) < len(lines)
    return "\n".join(
        _PIPE.sub(" ", row) if has_rule or row.lstrip()[:1] == row.rstrip()[-1:] == "|" else row for row in rows
    )


def _convert_latex(text: str) -> str:
    """Formulas first. What is then left is Mathpix's and Nougat's way to write headings, tables and equations."""
    text = convert_formulas(text)
    if "\\" not in text:
        return text
    return _ENVIRONMENT.sub(lambda match: convert_formula(match[0]), _TEXT_COMMAND.sub(r"\1", text))
