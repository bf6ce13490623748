"""Page CER's data for the page view of report.html. Text offsets are in code points."""

from collections.abc import Mapping, Sequence

from acopbench.metrics.page_cer.score import FilteredPageEdits, PageEdits
from acopbench.metrics.shared_rules import get_cer_bucket
from acopbench.model.json_types import JsonObject
from acopbench.model.page import Box
from acopbench.model.variants import UNFILTERED
from acopbench.text.display_alignment import MIN_SKIP_LENGTH, align_with_contiguous_skips
from acopbench.text.number_formatting import compute_error_rate


def build_page_view(
    boxes: Sequence[Box],
    has_coordinates: bool,
    edits: PageEdits,
    variants: Mapping[str, FilteredPageEdits],
    is_looping: bool,
) -> JsonObject:
    """Returns both texts, the alignment's gaps, each box's span in both, and each variant's exempt prediction spans."""
    alignment, unfiltered = edits.page_alignment.alignment, variants[UNFILTERED]

    def serialize_box(index: int, span: Sequence[int]) -> JsonObject:
        breakdown, (truth_start, truth_end, prediction_start, prediction_end) = edits.attribution.boxes[index], span
        record = {
            "ids": [boxes[index].id],
            "labels": boxes[index].labels[:1],
            "boxes": [boxes[index].rect] if has_coordinates else [],
            "variants": [name for name, variant in variants.items() if index in variant.boxes],
            "edits": unfiltered.boxes[index][0],
            "chars": unfiltered.boxes[index][1],
            "split": breakdown._asdict(),
            "bucket": get_cer_bucket(compute_error_rate(*unfiltered.boxes[index])),
            "span": span,
        }
        if breakdown.missed >= MIN_SKIP_LENGTH and prediction_start < prediction_end:
            texts = alignment.truth[truth_start:truth_end], alignment.prediction[prediction_start:prediction_end]
            if box_alignment := align_with_contiguous_skips(*texts, sum(breakdown)):
                record["gaps"] = box_alignment.gaps
        return record

    spans = zip(*(offsets.tolist() for offsets in edits.page_alignment.spans), strict=True)
    return {
        "loops": is_looping,
        "truth": alignment.truth,
        "prediction": alignment.prediction,
        "gaps": alignment.gaps,
        "exempt": {name: variant.exempt_spans for name, variant in variants.items() if variant.exempt_spans},
        "boxes": [serialize_box(index, span) for index, span in zip(unfiltered.boxes, spans, strict=True)],
    }
