"""Region CER as a `Metric`."""

from dataclasses import dataclass

from acopbench.metrics import text_preparation, watermarks
from acopbench.metrics.filters import LetterCounts
from acopbench.metrics.metric import Aggregation, Count, Metric, Ratio, Statistics
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.region_cer import rules
from acopbench.metrics.region_cer.assignment import RowAssignment, assign_rows
from acopbench.metrics.region_cer.counts import RegionCounts
from acopbench.metrics.region_cer.diagnostics import RegionDiagnostics, diagnose_regions
from acopbench.metrics.region_cer.region_alignments import RegionAlignment, align_regions
from acopbench.metrics.region_cer.score import ScoredRegions, score_regions
from acopbench.model.options import Options


class RegionCerStatistics(Statistics):
    """Each field is keyed by variant name."""

    edits: dict[str, Count]
    chars: dict[str, Count]
    details: dict[str, RegionCounts] | None = None

    def get_ratio(self, variant: str) -> Ratio:
        return self.edits[variant], self.chars[variant]

    def get_secondary_ratios(self, variant: str) -> dict[str, Ratio]:
        if self.details is None:
            return {}
        counts = self.details[variant]
        return {
            "clean_box_cer": (counts.clean_edits, counts.clean_chars),
            "merged_rows": (counts.multiple_boxes, counts.row_count),
            "split_rows": (counts.split_line, counts.row_count),
            "stray_rows": (counts.no_box, counts.row_count),
        }


@dataclass(slots=True)
class RegionCerReference:
    letter_counts: list[LetterCounts]
    excluded_boxes: dict[str, text_preparation.ExcludedBoxes]


@dataclass(slots=True)
class RegionCerExplanation:
    regions: ScoredRegions
    alignments: list[RegionAlignment]
    diagnostics: RegionDiagnostics


class RegionCer(Metric[RegionCerReference, RegionCerExplanation]):
    name, title = "region_cer", "Region CER"
    description = "Character error rate: all edits over all characters of the truth, region by region."
    requirements = frozenset(("truth", "boxes"))
    aggregation, lower_is_better = Aggregation.ERROR_RATE, True
    statistics_type = RegionCerStatistics
    signature_keys = ("rules", "watermarks")
    denominator_depends_on_prediction = True  # merged boxes are joined by a space

    def get_signature(self, options: Options) -> dict[str, str]:
        return {
            "rules": str(rules.RULES_VERSION),
            "watermarks": watermarks.format_watermark_signature(options.watermarks),
        }

    def prepare_reference(self, context: PageContext) -> RegionCerReference:
        return RegionCerReference(
            context.get_or_compute(text_preparation.count_box_letters),
            context.get_or_compute(text_preparation.find_excluded_boxes),
        )

    def validate_prediction(self, context: PageContext) -> None:
        context.get_or_compute(_assign_rows)

    def compute_statistics(self, context: PageContext, reference: RegionCerReference) -> RegionCerStatistics:
        variants = context.get_or_compute(_score_page, reference).variants
        return RegionCerStatistics(
            edits={name: variant.counts.edits for name, variant in variants.items()},
            chars={name: variant.counts.chars for name, variant in variants.items()},
            details={name: variant.counts for name, variant in variants.items()},
        )

    def explain_page(self, context: PageContext, reference: RegionCerReference) -> RegionCerExplanation:
        regions = context.get_or_compute(_score_page, reference)
        alignments = align_regions(regions)
        return RegionCerExplanation(regions, alignments, diagnose_regions(regions.assignment, alignments))


def _assign_rows(context: PageContext) -> RowAssignment:
    return assign_rows(
        context.get_or_compute(text_preparation.prepare_truth),
        context.get_or_compute(text_preparation.prepare_rows),
        context.get_or_compute(text_preparation.find_watermark_rows),
        watermarks.get_watermark_phrases(context.options.watermarks),
    )


def _score_page(context: PageContext, reference: RegionCerReference) -> ScoredRegions:
    filters = {name: variant.filters for name, variant in context.variants.items()}
    assignment, is_missing = context.get_or_compute(_assign_rows), context.file_name is None
    return score_regions(assignment, filters, reference.letter_counts, reference.excluded_boxes, is_missing)
