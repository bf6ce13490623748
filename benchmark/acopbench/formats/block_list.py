"""Shared code of the block formats. Each block is stored unchanged, and its printed text becomes one word."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from acopbench.formats.columns import find_columns, normalize_column_name
from acopbench.formats.content import Content
from acopbench.formats.parsed import PageBuilder, ParsedPage, ParseErrorCollector, check_character_count, format_value
from acopbench.model.page import Rect
from acopbench.model.prediction import Block, BlockKind
from acopbench.text.markdown import count_marks, strip_markdown
from acopbench.text.plain_text import check_mark_count
from acopbench.text.table_cells import extract_table_text
from acopbench.text.unicode_math import convert_formula, convert_formulas

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD_OR_FORMULA = re.compile(r"(?:[\u3000-\u9fff]|(?:\$[^$]{1,500}\$|[^\s\u3000-\u9fff])+)\s*")
_TEXT_PATTERN = re.compile(r"\S\s+\S|</|[^\x00-\x7f]")
_NON_TEXT_KEYS = re.compile(r"type|category|label|class|path|image|img|file|id$|caption|footnote", re.IGNORECASE)


class BlockPageBuilder(PageBuilder):
    """Accumulates the blocks of one page."""

    character_count = delimiter_count = 0

    def count_characters(self, text: str) -> str:
        """Checks `text` against the page's character limit before it is processed, and returns it."""
        self.character_count += len(text)
        check_character_count(self.character_count)
        return text

    def strip_markdown(self, markdown: str, bullets: bool = False) -> str:
        """Removes the Markdown syntax, after checking its delimiter count against the page's limit."""
        self.delimiter_count += count_marks(markdown)
        check_mark_count(self.delimiter_count)
        return strip_markdown(markdown, bullets)

    def add_block(self, block: Block, location: str, confidence: Any = None) -> None:
        self.add_word(block.rect, "", self._get_printed_text(block), location, confidence)
        self.blocks.append(block)

    def add_markdown(self, kind: BlockKind, rect: Rect, text: str, location: str, confidence: Any = None) -> None:
        """Adds a block whose `text` is Markdown. An image's text is a description, so it is dropped."""
        text = "" if kind == "image" else self.count_characters(text or "")
        self.add_block(
            Block(kind, rect, text if kind in ("equation", "table") else self.strip_markdown(text)),
            location,
            confidence,
        )

    def add_without_box(self, text: str, location: str, errors: ParseErrorCollector) -> None:
        """Adds `text` with an empty box at the origin, so only a metric that needs no boxes can credit it."""
        if text.strip():
            message = f"{format_value(text)} has no box, so a metric that needs boxes counts it as missed."
            errors.add_error("text-without-box", message, location, severity="warning")
            self.add_block(Block("text", (0, 0, 0, 0), text), location)

    def distribute_text(self, indexes: Sequence[int]) -> None:
        """Merges the blocks at `indexes` into one row, and distributes the first block's words by area.

        The split points are only estimates, but a row that spans boxes is scored as one text.
        """
        parts = _split_by_area(self.texts[indexes[0]].split(), [self.rects[index] for index in indexes])
        for index, words in zip(indexes, parts, strict=False):
            self.texts[index], self.rows[index] = " ".join(words), str(self.locations[indexes[0]])

    def build_page(self, confidence_unit: float = 1, **page_fields: Any) -> ParsedPage:
        text_element_count = sum(block.kind in ("text", "heading") for block in self.blocks)
        return super().build_page(
            confidence_unit, blocks=self.blocks, text_element_count=text_element_count, **page_fields
        )

    def _get_printed_text(self, block: Block) -> str:
        text = extract_table_text(block.text, self.strip_markdown) if block.kind == "table" else block.text
        return convert_formula(text) if block.kind == "equation" else convert_formulas(text)


def distribute_paragraph(parts: Sequence[tuple[BlockPageBuilder, int]]) -> None:
    """Distributes the first block's text over `parts` by area, for rendering. The parts may span several pages."""
    blocks = [builder.blocks[index] for builder, index in parts]
    word_groups = _split_by_area(_WORD_OR_FORMULA.findall(blocks[0].text), [block.rect for block in blocks])
    for (builder, index), words in zip(parts, word_groups, strict=False):
        builder.blocks[index] = replace(builder.blocks[index], text="".join(words))


def _split_by_area(words: list[str], rects: Sequence[Sequence[float]]) -> list[list[str]]:
    """Splits `words` in proportion to the areas of `rects`. Empty if a box is not finite, which is reported later."""
    ends = list(accumulate(abs((x2 - x1) * (y2 - y1)) + 1 for x1, y1, x2, y2 in rects))
    if not math.isfinite(ends[-1]):
        return []
    return [words[start:end] for start, end in pairwise([0, *(round(len(words) * (end / ends[-1])) for end in ends)])]


def is_block_list(content: Content, *marker_keys: str) -> bool:
    """Whether `content` is a list of objects that have one of `marker_keys` and lack the columns of a word list."""
    keys = content.record_keys
    if "bbox" not in keys and any("box" in str(key) or key == "blocks" for key in keys):
        return False  # the boxes are under another format's key
    return (
        not keys.isdisjoint(marker_keys)
        and "group_row" not in keys
        and not find_columns(list(map(normalize_column_name, keys)))
    )


def parse_block_rect(record: Mapping[str, Any], location: str, errors: ParseErrorCollector) -> Rect | None:
    """Returns the record's `bbox`. Reports a problem and returns None if it is missing or invalid."""
    box = record.get("bbox")
    try:
        x1, y1, x2, y2 = map(float, () if box is None or isinstance(box, str) else box)
    except TypeError, ValueError, OverflowError:
        cause = "it has no bbox, and this metric needs boxes" if box is None else f"its bbox is {format_value(box)}"
        errors.add_error("bad-coordinate", f"{cause}. Give four numbers: x1, y1, x2, y2.", location)
        return None
    return x1, y1, x2, y2


def parse_block_text(value: Any, location: str, errors: ParseErrorCollector) -> str:
    """Accepts a string or a list of lines. Reports any other non-null `value` and returns an empty string."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    errors.add_error("bad-text", f"the text is {format_value(value)}. Write it as a string.", location)
    return ""


def check_text_key(record: Mapping[str, Any], keys: Sequence[str], location: str, errors: ParseErrorCollector) -> None:
    """Reports a block that has no text under any of `keys` but appears to have text under another key."""
    if any(record.get(key) for key in keys):
        return
    for key, value in record.items():
        if not _NON_TEXT_KEYS.search(str(key)) and _contains_text(value):
            message = f"its text seems to be under {format_value(key)}, which is not read. Call that key `text`."
            errors.add_error("unknown-text-key", message, location)
            return


def _contains_text(value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):
        return _TEXT_PATTERN.search(value) is not None
    children = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    return depth < 4 and any(_contains_text(item, depth + 1) for item in children)
