"""The steps that the text metrics share on one page. Call each through `PageContext.get_or_compute`."""

from acopbench.metrics.boxes import ScoredBoxes, select_scored_boxes
from acopbench.metrics.filters import LetterCounts, count_letters, get_matching_filters
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.watermarks import find_watermarks, get_watermark_phrases, remove_watermark_lines
from acopbench.model.rows import Rows

ExcludedBoxes = dict[int, list[str]]
"""The filters that match each excluded box, by the box's index."""


def prepare_truth(context: PageContext) -> ScoredBoxes:
    return select_scored_boxes(context.page.boxes, context.page.has_boxes)


def count_box_letters(context: PageContext) -> list[LetterCounts]:
    return count_letters(context.get_or_compute(prepare_truth).texts)


def find_excluded_boxes(context: PageContext) -> dict[str, ExcludedBoxes]:
    """By variant name."""

    def apply_filters(filters: tuple[str, ...]) -> ExcludedBoxes:
        boxes, letter_counts = context.get_or_compute(prepare_truth).boxes, context.get_or_compute(count_box_letters)
        return {
            index: matches
            for index, (box, letters) in enumerate(zip(boxes, letter_counts, strict=True))
            if (matches := get_matching_filters(filters, box, letters))
        }

    return {
        name: apply_filters(variant.filters) if variant.filters else {} for name, variant in context.variants.items()
    }


def prepare_rows(context: PageContext) -> Rows:
    """The predicted rows without the watermark lines of blocks. Words are in reading order if the file states one."""
    truth = context.get_or_compute(prepare_truth)
    return remove_watermark_lines(
        context.rows, truth, get_watermark_phrases(context.options.watermarks)
    ).sort_in_reading_order()


def find_watermark_rows(context: PageContext) -> set[int]:
    rows, truth = context.get_or_compute(prepare_rows), context.get_or_compute(prepare_truth)
    return find_watermarks(rows.texts, rows.rects, truth, get_watermark_phrases(context.options.watermarks))
