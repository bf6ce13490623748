"""Detects likely mistakes in the boxes of one page. Each rule favors precision over recall."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from acopbench.metrics.boxes import ScoredBoxes, select_scored_boxes
from acopbench.model import geometry
from acopbench.model.page import HEADER_LABELS, IMAGE_LABELS, Box, Size, get_rects
from acopbench.model.rows import has_text

MAX_OFF_PAGE_FRACTION = 0.02
"""How far a box may extend past an edge, as a fraction of the page's width or height."""
MAX_DENSITY_RATIO = 6
"""A box's characters per unit area, as a multiple of the page's median."""
MAX_AREA_RATIO_IN_COLUMN = 12
MAX_AREA_RATIO = 300
"""A box's area per character, as a multiple of the page's median. Real nameplates reach 140."""
MIN_BODY_CHARACTERS = 20
MIN_REPEATED_WORDS = 8
MIN_REPEATED_CHARACTERS = 12

_ARMENIAN = "Ա-Ֆՠ-ֈ\ufb13-\ufb17"
_FOREIGN = "A-Za-zÀ-ÖØ-öø-ɏЀ-ԯ"
_SCRIPT_CHANGE = re.compile(f"[{_ARMENIAN}][{_FOREIGN}]|[{_FOREIGN}][{_ARMENIAN}]")
_LETTERS = re.compile(r"[^\W_]+")
_WORD = re.compile(f"[{_ARMENIAN}{_FOREIGN}]+")
# A foreign name or a Roman numeral may take an Armenian suffix with no hyphen.
_SUFFIXED_WORD = re.compile(f"(?:[{_FOREIGN}]{{2,}}|[IVX])[ա-և]{{1,5}}")


class BoxMistake(NamedTuple):
    box: Box
    kind: str
    message: str


def find_box_mistakes(boxes: Sequence[Box], size: Size | None, has_coordinates: bool = True) -> Iterator[BoxMistake]:
    """`has_coordinates` is false for text-only truth, in which only the characters are checked."""
    for box in boxes:
        yield from _check_characters(box)
    if not has_coordinates:
        return
    for box in boxes:
        yield from _check_bounds(box, size)
    truth = select_scored_boxes(boxes)
    scored_ids = {box.id for box in truth.boxes}
    for box in boxes:
        if truth.redundant_count and box.id not in scored_ids and has_text(box.text):
            yield BoxMistake(box, "redundant-box", "it repeats another box, or the boxes inside it, and is not scored.")
    yield from _check_text_lengths(truth)
    yield from _find_repeated_texts(truth)


def _check_characters(box: Box) -> Iterator[BoxMistake]:
    if count := box.text.count("\ufffd"):
        message = f"its text has U+FFFD ({count:,} in all), which stands for a character lost in decoding."
        yield BoxMistake(box, "replacement-character", message)
    if not _SCRIPT_CHANGE.search(box.text):
        return
    words = [word for word in _WORD.findall(box.text) if _SCRIPT_CHANGE.search(word)]
    if mixed_words := [word for word in words if not _SUFFIXED_WORD.fullmatch(word)]:
        letter = re.findall(f"[{_FOREIGN}]", mixed_words[0])[0]
        count_note = f" The box has {len(mixed_words):,} such words." if len(mixed_words) > 1 else ""
        message = f"the word {mixed_words[0][:40]} has {letter} ({unicodedata.name(letter)}) among Armenian letters."
        yield BoxMistake(box, "mixed-script", message + count_note)


def _check_bounds(box: Box, size: Size | None) -> Iterator[BoxMistake]:
    x1, y1, x2, y2 = box.rect
    if x2 <= x1 or y2 <= y1:
        yield BoxMistake(box, "empty-box", f"it has no area: it is {x2 - x1:g} × {y2 - y1:g} pixels.")
    if size and max(-x1 / size[0], -y1 / size[1], x2 / size[0] - 1, y2 / size[1] - 1) > MAX_OFF_PAGE_FRACTION:
        message = f"it runs from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}), off the page of {size[0]} × {size[1]}."
        yield BoxMistake(box, "off-page", message)


def _check_text_lengths(truth: ScoredBoxes) -> Iterator[BoxMistake]:
    """Large type also has a high area per character, so the lower threshold applies only in body text columns."""
    lengths, areas = np.array([len(text) for text in truth.texts]), geometry.compute_areas(truth.rects)
    is_body = (lengths >= MIN_BODY_CHARACTERS) & (areas > 0)
    is_sampled = is_body if is_body.sum() >= 3 else areas > 0
    if is_sampled.sum() < 3:
        return
    capacities = areas / np.median(areas[is_sampled] / lengths[is_sampled])
    area_ratios = capacities / lengths
    columns = truth.rects[is_body & (area_ratios < 2)][:, ::2]
    for index in np.flatnonzero(
        (areas > 0) & ((area_ratios < 1 / MAX_DENSITY_RATIO) | (area_ratios > MAX_AREA_RATIO_IN_COLUMN))
    ).tolist():
        box, x_range = truth.boxes[index], truth.rects[index, ::2]
        message = f"its text has a length of {lengths[index]:,}, where this page's print fits {capacities[index]:,.0f}."
        if area_ratios[index] < 1:
            yield BoxMistake(box, "text-too-long", message)
        elif not box.has_label(HEADER_LABELS + IMAGE_LABELS):
            is_in_column = (abs(columns - x_range).max(axis=1) <= 0.1 * (x_range[1] - x_range[0])).any()
            if is_in_column or area_ratios[index] > MAX_AREA_RATIO:
                yield BoxMistake(box, "text-too-short", message)


def _find_repeated_texts(truth: ScoredBoxes) -> Iterator[BoxMistake]:
    """Finds overlapping boxes that share a word n-gram, or all the words of one box. Reports the shorter box."""
    first_indices, second_indices = geometry.find_intersecting_pairs(truth.rects, truth.rects)
    overlap = (first_indices < second_indices) & (
        geometry.compute_areas(geometry.compute_intersections(truth.rects[first_indices], truth.rects[second_indices]))
        > 0
    )
    first_indices, second_indices = first_indices[overlap], second_indices[overlap]
    touching = geometry.are_touching(truth.rects[first_indices], truth.rects[second_indices])
    reported_indices = set()
    for first_index, second_index, is_touching in zip(
        first_indices.tolist(), second_indices.tolist(), touching.tolist(), strict=True
    ):
        shorter, longer = sorted((second_index, first_index), key=lambda index: len(truth.texts[index]))
        words, longer_words = _LETTERS.findall(truth.texts[shorter]), _LETTERS.findall(truth.texts[longer])
        is_distinctive = (
            len(truth.texts[shorter]) >= MIN_REPEATED_CHARACTERS or truth.texts[shorter] == truth.texts[longer]
        )
        if shorter in reported_indices or (len(words) < MIN_REPEATED_WORDS and not (is_touching and is_distinctive)):
            continue
        length = min(len(words), MIN_REPEATED_WORDS)
        longer_ngrams = set(_iter_ngrams(longer_words, length))
        if shared := next((ngram for ngram in _iter_ngrams(words, length) if ngram in longer_ngrams), None):
            reported_indices.add(shorter)
            message = f"box {truth.boxes[longer].id} overlaps it and also has “{' '.join(shared)[:60]}”."
            yield BoxMistake(truth.boxes[shorter], "repeated-text", message)


def _iter_ngrams(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def find_blank_boxes(boxes: Sequence[Box]) -> list[Box]:
    """Returns the boxes with no text, except images and frames around boxes that have text."""
    blank = [box for box in boxes if not has_text(box.text) and not box.has_label(IMAGE_LABELS)]
    touching, _ = geometry.find_touching_pairs(get_rects(blank), get_rects(box for box in boxes if has_text(box.text)))
    frames = set(touching.tolist())
    return [box for index, box in enumerate(blank) if index not in frames]
