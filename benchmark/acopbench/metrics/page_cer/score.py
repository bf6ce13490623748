"""Computes one page's edits, with or without excluded boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from acopbench.metrics.characters import CharacterErrors
from acopbench.metrics.page_cer.attribution import (
    EditAttribution,
    EditBreakdown,
    attribute_edits,
    compute_character_errors,
)
from acopbench.metrics.page_cer.exempt_text import remove_exempt_text
from acopbench.metrics.page_cer.ordering import PageAlignment, align_lines
from acopbench.metrics.page_cer.repetition import has_repetition
from acopbench.metrics.page_cer.segment_matching import SegmentedTruth
from acopbench.text.edit_distance import compute_word_distance
from acopbench.text.span_search import Span


class FilteredPageEdits(NamedTuple):
    """A page's edits after a filter has excluded boxes."""

    split: EditBreakdown
    length: int
    boxes: dict[int, tuple[int, int]]
    """`(edit_count, character_count)` per included box, in alignment order. Both include the leading space."""
    exempt_spans: list[Span]
    """The spans of the unfiltered prediction that are not scored."""
    page_alignment: PageAlignment
    attribution: EditAttribution


@dataclass(frozen=True)
class PageEdits:
    lines: Sequence[Sequence[int]]
    page_alignment: PageAlignment
    attribution: EditAttribution
    _filtered: dict[frozenset[int], FilteredPageEdits] = field(default_factory=dict)

    @cached_property
    def _segmented_truth(self) -> SegmentedTruth:
        return SegmentedTruth(self.page_alignment, self.lines)

    def exclude_boxes(self, excluded: frozenset[int] = frozenset()) -> FilteredPageEdits:
        """Scores the boxes outside `excluded` as a separate page, against the prediction without its exempt text."""
        if excluded not in self._filtered:
            page_alignment, attribution, exempt_spans = self.page_alignment, self.attribution, list[Span]()
            if excluded:
                prediction, exempt_spans = remove_exempt_text(self._segmented_truth, excluded)
                lines = [included for line in self.lines if (included := [box for box in line if box not in excluded])]
                page_alignment = align_lines(page_alignment.texts, lines, prediction)
                attribution = attribute_edits(page_alignment)
            length = len(" ".join([page_alignment.texts[box] for box in page_alignment.order]))
            boxes = {
                box: (sum(attribution.boxes[box]), end - start)
                for box, (start, end) in zip(page_alignment.order, pairwise(page_alignment.starts), strict=True)
            }
            split = attribution.sum_edits()
            self._filtered[excluded] = FilteredPageEdits(
                split, length, boxes, exempt_spans, page_alignment, attribution
            )
        return self._filtered[excluded]

    def compute_errors(self, excluded: frozenset[int]) -> CharacterErrors:
        filtered = self.exclude_boxes(excluded)
        return compute_character_errors(filtered.page_alignment, filtered.attribution)

    def count_word_edits(self) -> tuple[int, int]:
        """Returns the word edit distance and the truth's word count."""
        alignment = self.page_alignment.alignment
        return compute_word_distance(alignment.truth, alignment.prediction, alignment.edits)

    def has_repetition(self) -> bool:
        alignment = self.page_alignment.alignment
        return has_repetition(alignment.truth, alignment.prediction, alignment.edits)


def find_edits(texts: Sequence[str], prediction: str, lines: Sequence[Sequence[int]] | None = None) -> PageEdits:
    """Aligns the non-empty box `texts` with `prediction`. Both must be normalized.

    `lines` groups the indices of `texts` into the units that may be reordered, listed in geometric reading order. By
    default each box is a unit.
    """
    if lines is None:
        lines = [[box] for box in range(len(texts))]
    page_alignment = align_lines(texts, lines, prediction)
    return PageEdits(lines, page_alignment, attribute_edits(page_alignment))
