"""Format-independent validation of a page's words."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from acopbench.formats.parsed import MAX_PROBLEMS_PER_KIND, Extent, ParsedPage, ParseErrorCollector, format_value
from acopbench.model import geometry, limits
from acopbench.model.page import Box, Rects
from acopbench.model.problems import create_validation_error
from acopbench.model.rows import compute_ranks

_SIDES = ("x1", "y1", "x2", "y2")
_MIN_PARAGRAPH_FRACTION = 0.25
_MIN_PARAGRAPH_WORDS = 4


def check_boxes(parsed: ParsedPage, pixel_rects: Rects, size: Extent, errors: ParseErrorCollector) -> None:
    """Reports boxes that are not finite, are inverted, or lie at least one page size outside the scan."""
    rects = parsed.words.rects
    page = np.array(size * 2)
    finite = np.isfinite(rects)
    off_page = ~((pixel_rects >= -page) & (pixel_rects <= 2 * page))
    inverted = rects[:, 2:] < rects[:, :2]
    if not off_page.any() and not inverted.any():
        return
    locations = parsed.get_word_locations()

    def report_errors(kind: str, mask: NDArray[np.bool_], format_message: Callable[[int, int], str]) -> None:
        for count, word in enumerate(np.flatnonzero(mask.any(axis=1)).tolist()):
            side = int(mask[word].argmax()) + 4 - mask.shape[1]
            errors.add_error(
                kind,
                format_message(word, side) if count < MAX_PROBLEMS_PER_KIND else "",
                locations[word],
                parsed.columns[side],
            )

    def format_coordinate(word: int, side: int) -> str:
        return f"{_SIDES[side]} is {rects[word, side]:.10g}"

    report_errors("bad-coordinate", ~finite, lambda word, side: f"{format_coordinate(word, side)}. Write a number.")
    report_errors(
        "inverted-box",
        inverted,
        lambda word, side: (
            f"the box is inverted: {format_coordinate(word, side)} and {format_coordinate(word, side - 2)}. "
            "Give the top left corner, then the bottom right; in CSV, call sizes left,top,width,height."
        ),
    )
    report_errors(
        "box-off-page",
        off_page & finite,
        lambda word, side: (
            f"{format_coordinate(word, side)}, a page or more away from the scan. "
            "Correct the box, or check that the file is for this page and in its pixels."
        ),
    )


def check_overlaps(pixel_rects: Rects, truth: Sequence[Box]) -> None:
    """Limits the overlapping (word, truth box or line) pairs, since scoring's time and memory grow with them."""
    max_overlaps = limits.PAGE_OVERLAPS
    rects = [rect for box in truth for rect in (box.rect, *box.lines)]
    if len(pixel_rects) * len(rects) > max_overlaps and geometry.exceeds_intersection_count(
        pixel_rects, np.array(rects), max_overlaps
    ):
        message = (
            f"the words overlap the truth's boxes more than the limit of {max_overlaps:,} times. "
            "Check that each word has its own box, and not that of its page or column."
        )
        raise create_validation_error("too-many-overlaps", message)


def check_rows(parsed: ParsedPage, errors: ParseErrorCollector) -> None:
    """Reports a `group_row` that spans a paragraph: sorting its words by x would interleave the lines."""
    words = parsed.words
    rows = compute_ranks(dict.fromkeys(["", *words.rows]), words.rows)
    stacked = _find_words_in_stacked_rows(words.rects, rows)
    if _exceeds_paragraph_threshold(stacked):  # repeat without the empty words, which belong to no row
        stacked = _find_words_in_stacked_rows(words.rects, rows * [bool(text.strip()) for text in words.texts])
    if _exceeds_paragraph_threshold(stacked):
        first = int(stacked.argmax())
        message = (
            f"group_row {format_value(words.rows[first])} holds words from several lines, "
            "so it numbers paragraphs or blocks, "
            "or starts again in each. Give each printed line its own group_row."
        )
        errors.add_error("paragraph-rows", message, parsed.get_word_locations()[first], "group_row")


def _exceeds_paragraph_threshold(stacked: NDArray[np.bool_]) -> bool:
    return bool(stacked.sum() >= _MIN_PARAGRAPH_WORDS and stacked.mean() > _MIN_PARAGRAPH_FRACTION)


def _find_words_in_stacked_rows(rects: Rects, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Whether each word is in a row of horizontal text whose words are stacked vertically. Row 0 means no row."""
    x1, y1, x2, y2 = np.ascontiguousarray(rects.T)
    counts, widths, heights = np.bincount(rows), np.bincount(rows, x2 - x1), np.bincount(rows, y2 - y1)

    def compute_span(low: Rects, high: Rects) -> Rects:
        minima, maxima = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(minima, rows, low)
        np.maximum.at(maxima, rows, high)
        return maxima - minima

    centers = (y1 + y2) / 2
    # A skewed line is tall, but its words do not overlap in x. Those of a rotated line do, but are narrow.
    stacked = (
        (widths > 1.2 * compute_span(x1, x2))
        & (compute_span(centers, centers) * counts > 0.8 * heights)
        & (widths > heights)
    )
    stacked[0] = False
    return stacked[rows]
