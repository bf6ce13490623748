"""Determines the text direction in a box with vertical lines."""

from collections.abc import Callable, Sequence

from acopbench.metrics.region_cer import rules
from acopbench.model.lines import form_lines
from acopbench.model.page import Rect
from acopbench.model.rows import Rows
from acopbench.text import edit_distance
from acopbench.text.normalization import normalize_text

RectRotation = Callable[[Sequence[float]], Rect]
"""Maps a rectangle to its position after the page is rotated to make the text horizontal."""

_ROTATIONS: tuple[RectRotation, ...] = (lambda r: (-r[3], r[0], -r[1], r[2]), lambda r: (r[1], -r[2], r[3], -r[0]))


def find_best_rotation(
    rows: Rows, unrotated_lines: list[list[int]], truth: str
) -> tuple[list[list[int]], dict[int, list[int]]]:
    """Returns a vertical box's lines and each row's word order, read upward, downward or unrotated.

    Rectangles do not determine the direction, so the candidate closest to `truth` is used. If its CER exceeds
    `MAX_ROTATED_CER`, the unrotated one is used.
    """
    members = [row for line in unrotated_lines for row in line]
    candidates = [(unrotated_lines, {row: list(rows.get_word_indices(row)) for row in members})]
    for rotate in _ROTATIONS:
        lines = form_lines(members, {row: rotate(rows.rects[row].tolist()) for row in members}, rows.texts)
        words = {row: list(rows.get_word_indices(row)) for row in members}
        for row_words in () if rows.in_order else words.values():
            row_words.sort(key=lambda word: rotate(rows.word_rects[word].tolist()))
        candidates.append((lines, words))

    def compute_candidate_distance(candidate: tuple[list[list[int]], dict[int, list[int]]]) -> int:
        lines, words = candidate
        text = " ".join(rows.word_texts[word] for line in lines for row in line for word in words[row])
        return edit_distance.compute_distance(truth, normalize_text(text), len(truth))

    distances = list(map(compute_candidate_distance, candidates))
    return candidates[distances.index(min(distances)) if min(distances) <= rules.MAX_ROTATED_CER * len(truth) else 0]
