"""Parses the cells of HTML tables and Markdown pipe tables."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from acopbench.text.flat_latex import flatten_latex

MAX_NESTING_DEPTH = 1000
_CHUNK_BYTES = 16 * 1024
_HTML_CELL = re.compile(r"<t[dh][\s>/]", re.IGNORECASE)
_BREAKS = {"table", "thead", "tbody", "tfoot", "caption", "tr", "td", "th", "br", "p", "div", "li"}
_BREAKS |= {"hr", "pre", *(f"h{level}" for level in range(1, 7))}
_BREAK_TAG = re.compile(rf"</?(?:{'|'.join(sorted(_BREAKS))})\b[^<>]*>", re.IGNORECASE)
_LESS_THAN = re.compile(r"<(?!/?[a-zA-Z][^<>]*>)")
_PIPE = re.compile(r"(?<!\\)\|")
_SEPARATOR_CELL = re.compile(r":?-+:?")
_SPAN = re.compile(r"\s*([0-9]{1,9})")


class TableCell(NamedTuple):
    text: str
    rows: int = 1
    columns: int = 1


def read_rows(source: str) -> list[list[TableCell]]:
    """Returns the non-empty rows. LaTeX in HTML is unchanged, since flattening it would shift later columns."""
    if _HTML_CELL.search(source):
        return [row for row in _parse_html(source).rows if row]
    return _parse_pipe_rows(source)


def extract_table_text(source: str, strip_markup: Callable[[str], str]) -> str:
    """The table's text, with spaces between cells. `strip_markup` removes Markdown from a pipe table."""
    if _BREAK_TAG.search(source):
        text = extract_html_text(source)
    else:
        text = strip_markup("\n".join(map(" ".join, _split_rows_and_separators(source)[0])))
    return " ".join(text.split())


def extract_html_text(source: str) -> str:
    """Strips the tags, with one line per cell and paragraph. A `<` that opens no tag is literal text."""
    if "<" not in source and "&" not in source:
        return source
    parsed = _parse_html(_LESS_THAN.sub("&lt;", source))
    return "\n".join(filter(None, map(str.strip, "".join(parsed.text).splitlines()))) if parsed.rows else source


def _parse_html(source: str) -> _HtmlTableTarget:
    """The result has no rows if the nesting depth exceeds `MAX_NESTING_DEPTH`."""
    from lxml import etree

    target = _HtmlTableTarget()
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    data = source.encode(errors="replace")
    # Feed the parser in chunks so that it can be stopped early: unmatched closing tags make it slow.
    for start in range(0, len(data), _CHUNK_BYTES):
        parser.feed(data[start : start + _CHUNK_BYTES])
        if target.depth > MAX_NESTING_DEPTH:
            target.rows = []
            return target
    parser.close()
    return target


class _HtmlTableTarget:
    """A target for lxml's parser, which closes the tags left open. A table inside a cell is that cell's text."""

    def __init__(self) -> None:
        self.rows: list[list[TableCell]] = [[]]
        self.text: list[str] = []
        self._cell_fragments: list[str] = []
        self._spans = (1, 1)
        self._open_cell_count = 0
        self.depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        self.text.append("\n" * (tag in _BREAKS))
        if tag == "tr" and not self._open_cell_count:
            self.rows.append([])
        elif tag in ("td", "th"):
            if not self._open_cell_count:
                self._cell_fragments, self._spans = (
                    [],
                    (_parse_span(attributes, "rowspan"), _parse_span(attributes, "colspan")),
                )
            self._open_cell_count += 1

    def data(self, text: str) -> None:
        self.text.append(text)
        if self._open_cell_count:
            self._cell_fragments.append(text)

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.text.append("\n" * (tag in _BREAKS))
        if tag in ("td", "th"):
            self._open_cell_count -= 1
            if not self._open_cell_count:
                lines = map(str.strip, "".join(self._cell_fragments).splitlines())
                self.rows[-1].append(TableCell(" ".join(filter(None, lines)), *self._spans))

    def close(self) -> None:
        pass


def _parse_span(attributes: Mapping[str, str], name: str) -> int:
    match = _SPAN.match(attributes.get(name) or "")
    return max(1, int(match[1])) if match else 1


def _parse_pipe_rows(source: str) -> list[list[TableCell]]:
    """The separator row, or else the first row, sets the number of columns. Extra cells join the last."""
    if "|" not in source:
        return []
    rows, separators = _split_rows_and_separators(source)
    column_count = (
        len(separators[0])
        if separators
        else len(_split_cells(next(line for line in source.splitlines() if "|" in line)))
    )
    if not column_count:
        return []
    rows = [[*texts[: column_count - 1], " | ".join(texts[column_count - 1 :])] for texts in rows if texts]
    cells = [[TableCell(" ".join(flatten_latex(text).split())) for text in texts] for texts in rows]
    if cells:
        cells[0] += [TableCell("")] * (column_count - len(cells[0]))
    return cells


def _split_rows_and_separators(source: str) -> tuple[list[list[str]], list[list[str]]]:
    rows: list[list[str]] = []
    separators: list[list[str]] = []
    for index, texts in enumerate(_split_cells(line) for line in source.splitlines() if line.strip()):
        is_separator = texts and all(map(_SEPARATOR_CELL.fullmatch, texts)) and (index == 1 or "---" in texts[0])
        (separators if is_separator else rows).append(texts)
    return rows, separators


def _split_cells(line: str) -> list[str]:
    texts = [text.strip() for text in _PIPE.split(line)]
    return texts[not texts[0] : len(texts) - (not texts[-1])]
