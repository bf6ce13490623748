"""One page's VRTF."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.binarized_scan import BinarizedScan
from acopbench.metrics.vrtf.confusion import ConfusionMasks, ScanInk, compute_pixel_confusion
from acopbench.metrics.vrtf.frame import WorkingFrame
from acopbench.metrics.vrtf.gap import compute_coverage_masks, explain_gap, find_unread_ink
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.render import RenderStyle, TypesetBlock, render_page
from acopbench.metrics.vrtf.statistics import FaultyBlock, VrtfDetails, VrtfStatistics, create_ablation
from acopbench.metrics.vrtf.text_flags import find_text_flags
from acopbench.model.page import get_rects
from acopbench.model.prediction import Block
from acopbench.text.number_formatting import compute_rate

_MAX_FAULTY_BLOCKS, _MAX_EXCERPT_LENGTH = 20, 60


class InkMasks(NamedTuple):
    confusion: ConfusionMasks
    unread: bits.Mask
    """The scan's ink that lies in no block."""
    frame: WorkingFrame


def score_ink(
    scan: BinarizedScan,
    ink: ScanInk,
    blocks: Iterable[Block],
    profile: TypographyProfile,
    style: RenderStyle,
    ablate: Sequence[str] = (),
) -> tuple[VrtfStatistics, InkMasks]:
    frame = scan.frame
    rendering = render_page(blocks, frame.scan_size, profile, style, frame.reduction)
    coverage = compute_coverage_masks(rendering.blocks, ink.size)
    unread = find_unread_ink(ink.ink, coverage)
    if scan.is_blank:  # its ink is dust, or so sparse that it counts only inside a block
        ink, unread = replace(ink, ink=ink.ink ^ unread), bits.create_mask(ink.size)
    confusion = compute_pixel_confusion(ink, rendering.ink)
    pixels, pixel_area = confusion.count_pixels(), frame.reduction**2
    gap = explain_gap(coverage, confusion, pixels)
    line_pitch_px = scan.lines.pitch / frame.reduction if scan.lines else 0
    details = VrtfDetails(
        matched=pixels.matched * pixel_area,
        missed=pixels.missed * pixel_area,
        spurious=pixels.spurious * pixel_area,
        tau_px=ink.tau * frame.reduction,
        profile=profile,
        reduction=frame.reduction,
        skew=frame.skew,
        clipped_blocks=sum(block.clipped for block in rendering.blocks),
        failed_blocks=sum(block.failed for block in rendering.blocks),
        faulty_blocks=_list_faulty_blocks(rendering.blocks, frame),
        text_flags=find_text_flags(rendering, ink.ink, line_pitch_px),
        glyphless_characters=rendering.missing_glyph_count,
        gap={part: {cause: count * pixel_area for cause, count in causes.items()} for part, causes in gap.items()},
    )
    if ablate:
        from acopbench.metrics.vrtf.ablation import fit_blocks_to_scan

        ablated_score = (
            compute_pixel_confusion(ink, fit_blocks_to_scan(ink, rendering, profile, style, ablate)).count_pixels().vrtf
        )
        details.ablation = create_ablation(list(ablate), ablated_score, pixels.vrtf)
    statistics = VrtfStatistics(
        vrtf=round(pixels.vrtf, 6),
        precision=round(pixels.precision, 6),
        recall=round(pixels.recall, 6),
        unread_ink_rate=compute_rate(bits.count_pixels(unread), pixels.matched + pixels.missed),
        details=details,
    )
    return statistics, InkMasks(confusion, unread, frame)


def _list_faulty_blocks(blocks: Sequence[TypesetBlock], frame: WorkingFrame) -> list[FaultyBlock]:
    """Returns up to `_MAX_FAULTY_BLOCKS` blocks: first the failed ones, then the clipped ones."""
    faulty = sorted((item for item in blocks if item.failed or item.clipped), key=lambda item: not item.failed)
    faulty = faulty[:_MAX_FAULTY_BLOCKS]
    return [
        FaultyBlock(
            "failed" if item.failed else "clipped", item.block.kind, rect, item.block.text[:_MAX_EXCERPT_LENGTH]
        )
        for item, rect in zip(faulty, frame.skew_rects(get_rects(item.block for item in faulty)), strict=True)
    ]
