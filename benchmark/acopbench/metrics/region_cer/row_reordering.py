"""Rebuilds a region's prediction with correctly grouped rows. The edits that this saves are layout errors."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.links import NO_OWNER, link_rows
from acopbench.metrics.region_cer.regions import ScoredRegion, TextSegment
from acopbench.model import limits
from acopbench.model.lines import form_lines
from acopbench.model.prediction import Words
from acopbench.model.rows import group_into_rows

_TOKEN = re.compile(r"\S+")


def reorder_rows(assignment: RowAssignment, regions: Sequence[ScoredRegion]) -> dict[int, list[TextSegment]]:
    """Each region's segments with every word moved to the box that contains it, keyed by the region's first box."""
    rows, links = assignment.rows, assignment.links
    owners = links.owners.tolist()
    texts: list[str] = []
    rects: list[list[float]] = []
    words: list[slice | None] = []
    segments_by_box: dict[int, list[int]] = defaultdict(list)

    def add_segment(box: int, rect: list[float], text: str, word_slice: slice | None = None) -> None:
        segments_by_box[box].append(len(texts))
        rects.append(rect)
        texts.append(text)
        words.append(word_slice)

    spanning: list[tuple[list[float], str]] = []
    for box in (box for region in regions for box in region.layout.boxes):
        for row in (row for line in assignment.lines[box] for row in line):
            start, stop = rows.starts[row : row + 2]
            if assignment.statuses[row] == "exactly_one_box":
                add_segment(box, assignment.row_rects[row], rows.texts[row], slice(start, stop))
                continue
            for word, rect in enumerate(rows.word_rects[start:stop].tolist(), start):
                text = rows.word_texts[word]
                if owners[word] == NO_OWNER:
                    continue
                if len(links.boxes[row]) > 1 and " " in text and len(spanning) < limits.PAGE_WORDS:
                    spanning += _split_record(rect, text)
                else:
                    add_segment(owners[word], rect, text, slice(word, word + 1))

    if spanning:
        token_rects, token_texts = zip(*spanning, strict=True)
        tokens = group_into_rows(Words(np.array(token_rects), list(map(str, range(len(spanning)))), token_texts))
        token_owners = link_rows(tokens, assignment.truth).owners.tolist()
        owner = NO_OWNER
        for token_owner, rect, text in zip(token_owners, tokens.word_rects.tolist(), tokens.word_texts, strict=True):
            owner = (
                owner if token_owner == NO_OWNER else token_owner
            )  # a word between boxes goes with the previous word
            add_segment(owner, rect, text)

    def build_segments(region: ScoredRegion) -> list[TextSegment]:
        lines = (line for box in region.boxes for line in form_lines(segments_by_box[box], rects, texts))
        return [
            TextSegment(texts[i], rects[i], line_index, False, words[i])
            for line_index, line in enumerate(lines)
            for i in line
        ]

    return {region.boxes[0]: build_segments(region) for region in regions}


def _split_record(rect: list[float], text: str) -> Iterator[tuple[list[float], str]]:
    """Splits a line or block record into words, estimating their rectangles from a uniform character width."""
    x1, y1, x2, y2 = rect
    lines = text.splitlines()
    height = (y2 - y1) / len(lines)
    for line_index, line in enumerate(lines):
        character_width = (x2 - x1) / max(len(line), 1)
        top = y1 + line_index * height
        for token in _TOKEN.finditer(line):
            left, right = x1 + token.start() * character_width, x1 + token.end() * character_width
            yield [left, top, right, top + height], token[0]
