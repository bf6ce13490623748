"""Each region's display alignment, from which the diffs, the confusions and the error split are derived."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from acopbench.metrics.characters import CharacterErrors, extract_errors
from acopbench.metrics.region_cer.regions import ScoredRegion, TextSegment
from acopbench.metrics.region_cer.row_reordering import reorder_rows
from acopbench.metrics.region_cer.score import ScoredRegions
from acopbench.text.display_alignment import align_for_display
from acopbench.text.edit_distance import compute_editops
from acopbench.text.levenshtein import Alignment
from acopbench.text.normalization import normalize_text


@dataclass(slots=True)
class RegionAlignment:
    region: ScoredRegion
    alignment: Alignment
    regrouped: tuple[Alignment, Sequence[TextSegment]] | None
    """The alignment and segments after row reordering, if that reduces the edits. `errors` then derives from it."""
    errors: CharacterErrors
    variants: list[str] = field(default_factory=list)
    """The names of the variants that contain this region."""


def align_regions(scored: ScoredRegions) -> list[RegionAlignment]:
    """Returns one alignment per distinct region across all variants."""
    alignments: dict[tuple[int, ...], RegionAlignment] = {}
    for name, variant in scored.variants.items():
        new_regions = [region for region in variant.regions if tuple(region.boxes) not in alignments]
        reordered = reorder_rows(
            scored.assignment, [region for region in new_regions if region.edits and not region.is_simple]
        )
        alignments |= {
            tuple(region.boxes): _align_region(region, reordered.get(region.boxes[0])) for region in new_regions
        }
        for region in variant.regions:
            alignments[tuple(region.boxes)].variants.append(name)
    return list(alignments.values())


def _align_region(region: ScoredRegion, reordered_segments: Sequence[TextSegment] | None) -> RegionAlignment:
    alignment = align_for_display(region.truth, region.prediction, region.alignment)
    if reordered_segments is not None:
        text = normalize_text(" ".join([segment.text for segment in reordered_segments]))
        if text != region.prediction and len(edits := compute_editops(region.truth, text)) < region.edits:
            reordered_alignment = align_for_display(region.truth, text, edits)
            errors = extract_errors(reordered_alignment, len(edits), layout=region.edits - len(edits))
            return RegionAlignment(region, alignment, (reordered_alignment, reordered_segments), errors)
    return RegionAlignment(region, alignment, None, extract_errors(alignment, region.edits))
