"""Page CER as a `Metric`."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from acopbench.metrics import text_preparation, watermarks
from acopbench.metrics.boxes import ScoredBoxes
from acopbench.metrics.characters import CharacterCounts, count_characters
from acopbench.metrics.metric import Aggregation, Count, Metric, Ratio, Statistics
from acopbench.metrics.page_cer import rules
from acopbench.metrics.page_cer.attribution import EditBreakdown
from acopbench.metrics.page_cer.predicted_text import build_predicted_text
from acopbench.metrics.page_cer.score import FilteredPageEdits, PageEdits, find_edits
from acopbench.metrics.page_cer.truth_lines import group_into_lines
from acopbench.metrics.page_context import PageContext
from acopbench.model.options import Options
from acopbench.model.variants import UNFILTERED


class PageCerDetails(msgspec.Struct):
    splits: dict[str, EditBreakdown]
    """The edits by kind, for each variant."""
    word_edit_count: int
    word_count: int


class PageCerStatistics(Statistics):
    page_cer: dict[str, Ratio]
    """By variant name."""
    page_cer_split: dict[str, Count]
    """The unfiltered edits by kind."""
    loops: bool
    details: PageCerDetails | None = None

    def get_ratio(self, variant: str) -> Ratio:
        return self.page_cer[variant]


@dataclass(slots=True)
class PageCerReference:
    truth: ScoredBoxes
    lines: Sequence[Sequence[int]] | None
    excluded_boxes: dict[str, frozenset[int]]
    """By variant name."""


@dataclass(slots=True)
class PageCerExplanation:
    reference: PageCerReference
    edits: PageEdits
    variants: dict[str, FilteredPageEdits]

    def count_characters(self) -> list[CharacterCounts]:
        """Variants that exclude the same boxes are counted once."""
        by_variant = self.reference.excluded_boxes
        return count_characters(
            ([name for name, boxes in by_variant.items() if boxes == excluded], self.edits.compute_errors(excluded))
            for excluded in dict.fromkeys(by_variant.values())
        )


class PageCer(Metric[PageCerReference, PageCerExplanation]):
    name, title = "page_cer", "Page CER"
    description = "Character error rate of the whole page, with its boxes in the order that suits the engine best."
    requirements = frozenset(("truth",))
    aggregation, lower_is_better = Aggregation.ERROR_RATE, True
    statistics_type = PageCerStatistics
    signature_keys = ("page_cer", "watermarks")

    def get_signature(self, options: Options) -> dict[str, str]:
        return {
            "page_cer": str(rules.RULES_VERSION),
            "watermarks": watermarks.format_watermark_signature(options.watermarks),
        }

    def prepare_reference(self, context: PageContext) -> PageCerReference:
        truth = context.get_or_compute(text_preparation.prepare_truth)
        excluded = context.get_or_compute(text_preparation.find_excluded_boxes)
        return PageCerReference(truth, group_into_lines(truth), {name: frozenset(excluded[name]) for name in excluded})

    def compute_statistics(self, context: PageContext, reference: PageCerReference) -> PageCerStatistics:
        page = context.get_or_compute(_align_page, reference)
        splits = {name: variant.split for name, variant in page.variants.items()}
        return PageCerStatistics(
            page_cer={name: (sum(variant.split), variant.length) for name, variant in page.variants.items()},
            page_cer_split=splits[UNFILTERED]._asdict(),
            loops=page.edits.has_repetition(),
            details=PageCerDetails(splits, *page.edits.count_word_edits()),
        )

    def explain_page(self, context: PageContext, reference: PageCerReference) -> PageCerExplanation:
        return context.get_or_compute(_align_page, reference)


def _align_page(context: PageContext, reference: PageCerReference) -> PageCerExplanation:
    edits = find_edits(reference.truth.texts, build_predicted_text(context), reference.lines)
    variants = {name: edits.exclude_boxes(excluded) for name, excluded in reference.excluded_boxes.items()}
    return PageCerExplanation(reference, edits, variants)
