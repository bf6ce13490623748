"""Detects rows that are a library's or a scanner's watermark."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from acopbench.metrics import shared_rules as rules
from acopbench.metrics.boxes import ScoredBoxes
from acopbench.model import geometry
from acopbench.model.page import Rects
from acopbench.model.rows import Rows, has_text
from acopbench.system.files import compute_short_digest
from acopbench.text.normalization import normalize_text, normalize_texts


@cache
def get_watermark_phrases(extra: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The default and `extra` phrases: normalized, lowercased and sorted."""
    return tuple(sorted({normalize_text(phrase).lower() for phrase in (*rules.WATERMARKS, *extra)} - {""}))


def format_watermark_signature(extra: tuple[str, ...]) -> str:
    """The signature component for the phrases: `default` or `custom-<digest>`."""
    return (
        "default"
        if get_watermark_phrases(extra) == get_watermark_phrases()
        else f"custom-{compute_short_digest(get_watermark_phrases(extra))}"
    )


def remove_watermark_lines(rows: Rows, truth: ScoredBoxes, watermarks: Iterable[str]) -> Rows:
    """Removes watermark lines from multi-line blocks. A block with only watermark lines is unchanged."""
    if "\n" not in "".join(rows.texts):
        return rows
    blocks = {word: text.split("\n") for word, text in enumerate(rows.word_texts) if "\n" in text}
    line_keys = [(word, line_index) for word, lines in blocks.items() for line_index in range(len(lines))]
    lines = [blocks[word][line_index] for word, line_index in line_keys]
    rects = rows.word_rects[[word for word, _ in line_keys]]
    watermark_keys = {line_keys[index] for index in find_watermarks(lines, rects, truth, watermarks)}
    texts = list(rows.word_texts)
    for word in {word for word, _ in watermark_keys}:
        remaining_text = "\n".join(
            line for line_index, line in enumerate(blocks[word]) if (word, line_index) not in watermark_keys
        )
        texts[word] = remaining_text if has_text(remaining_text) else texts[word]
    return rows.replace_texts(texts)


def find_watermarks(texts: list[str], rects: Rects | None, truth: ScoredBoxes, watermarks: Iterable[str]) -> set[int]:
    """The indices of `texts` that fuzzily match a watermark better than any substring of a box they touch.

    If `rects` is None or `truth` has no coordinates, every text touches every box.
    """
    texts = list(map(str.lower, normalize_texts(texts)))
    watermark_rows: set[int] = set()
    for phrase in watermarks:
        max_distance = int(rules.MAX_WATERMARK_CER * len(phrase))
        matches = process.extract(phrase, texts, scorer=Levenshtein.distance, score_cutoff=max_distance, limit=None)
        if matches:
            distances = {row: distance for _, distance, row in matches}
            watermark_rows |= distances.keys() - _find_transcribed_rows(rects, truth, texts, phrase, distances)
    return watermark_rows


def _find_transcribed_rows(
    rects: Rects | None, truth: ScoredBoxes, texts: list[str], phrase: str, distances: dict[int, int]
) -> set[int]:
    candidate_rows = np.array(list(distances))
    # By the triangle inequality, only substrings within `search_radius` of the phrase can match a row better.
    search_radius = 2 * max(distances.values())

    @cache
    def find_substrings(box: int) -> str:
        text = truth.texts[box].lower()
        ends = np.flatnonzero(_compute_substring_distances(phrase, text) <= search_radius).tolist()
        return "\n".join(dict.fromkeys(text[max(0, end - len(phrase) - search_radius) : end] for end in ends))

    @cache
    def compute_box_distance(text: str, box: int) -> int:
        substrings = find_substrings(box)
        return int(_compute_substring_distances(text, substrings).min()) if substrings else len(text)

    if rects is None or not truth.has_coordinates:
        lowered = list(enumerate(map(str.lower, truth.texts)))

        def is_transcribed(row: int) -> bool:
            # A substring within d edits contains one of the row's d + 1 chunks unchanged, which rules out most boxes.
            text, count = texts[row], distances[row] + 1
            chunks = [text[len(text) * part // count : len(text) * (part + 1) // count] for part in range(count)]
            boxes = (box for box, box_text in lowered if any(chunk in box_text for chunk in chunks))
            return any(compute_box_distance(text, box) <= distances[row] for box in boxes)

        return set(filter(is_transcribed, distances))
    index, boxes = geometry.find_touching_pairs(rects[candidate_rows], truth.extents)
    pairs = zip(candidate_rows[index].tolist(), boxes.tolist(), strict=True)
    return {row for row, box in pairs if compute_box_distance(texts[row], box) <= distances[row]}


def _compute_substring_distances(phrase: str, text: str) -> geometry.Indices:
    """For each offset in `text`, the minimum edit distance from `phrase` to a substring that ends there."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    offsets = np.arange(len(text) + 1)
    distances = np.zeros_like(offsets)
    for char in phrase:
        above = distances + 1
        above[1:] = np.minimum(above[1:], distances[:-1] + (codes != ord(char)))
        distances = np.minimum.accumulate(above - offsets) + offsets
    return distances
