"""Breakdown of missed and spurious ink by block kind."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.confusion import ConfusionMasks, PixelCounts
from acopbench.metrics.vrtf.render import TypesetBlock
from acopbench.model.page import Size

_NON_TEXT_KINDS = ("image", "discarded")
# Ink in overlapping blocks is attributed to the first of these kinds.
_KIND_PRIORITY = ("equation", "table", "heading", "text", *_NON_TEXT_KINDS)


def compute_coverage_masks(blocks: Sequence[TypesetBlock], size: Size) -> dict[str, bits.Mask]:
    """Returns, for each block kind on the page, the mask of blocks of that kind or a higher-priority one.

    A block with empty text covers nothing, unless its kind is in `_NON_TEXT_KINDS`.
    """
    rects = defaultdict(list)
    for block in blocks:
        if block.block.kind in _NON_TEXT_KINDS or block.block.text.strip():
            rects[block.block.kind].append(block.rect)
    masks: dict[str, bits.Mask] = {}
    mask = None
    for kind in sorted(rects, key=_KIND_PRIORITY.index):
        masks[kind] = mask = bits.create_mask(size) if mask is None else mask.copy()
        bits.fill_rects(mask, rects[kind])
    return masks


def find_unread_ink(ink: bits.Mask, coverage_masks: Mapping[str, bits.Mask]) -> bits.Mask:
    return ink & ~list(coverage_masks.values())[-1] if coverage_masks else ink


def explain_gap(
    coverage_masks: Mapping[str, bits.Mask], confusion: ConfusionMasks, pixel_counts: PixelCounts
) -> dict[str, dict[str, int]]:
    """Returns missed and spurious pixel counts by block kind. Each breakdown sums to its total in `pixel_counts`."""
    missed: dict[str, int] = {}
    spurious: dict[str, int] = {}
    for kind, mask in coverage_masks.items():
        missed[kind] = bits.count_pixels(confusion.missed & mask) - sum(missed.values())
        spurious[kind] = bits.count_pixels(confusion.spurious & mask) - sum(spurious.values())
    missed["outside"] = pixel_counts.missed - sum(missed.values())
    return {"missed": missed, "spurious": spurious}
