"""VRTF as a `Metric`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson

from acopbench.images.glyphs import load_font
from acopbench.metrics.metric import Aggregation, Metric
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.vrtf import rules
from acopbench.metrics.vrtf.blocks import (
    create_predicted_blocks,
    create_truth_blocks,
    normalize_block_text,
    transform_blocks,
)
from acopbench.metrics.vrtf.confusion import ScanInk, compute_pixel_confusion
from acopbench.metrics.vrtf.heading_heights import measure_heading_heights
from acopbench.metrics.vrtf.line_ink import count_line_pixels
from acopbench.metrics.vrtf.profile import LineMetrics, PageTypography, TypographyProfile, calibrate_profiles
from acopbench.metrics.vrtf.render import RenderStyle, render_page
from acopbench.metrics.vrtf.scan_measures import create_box_transform, get_truth_key, load_binarized_scan, load_scan_ink
from acopbench.metrics.vrtf.score import InkMasks, score_ink
from acopbench.metrics.vrtf.statistics import VrtfStatistics
from acopbench.metrics.vrtf.style import load_style
from acopbench.model.options import Options
from acopbench.model.prediction import Block
from acopbench.system.files import compute_digest, compute_short_digest
from acopbench.text.number_formatting import compute_rate


@dataclass(frozen=True, slots=True)
class VrtfReference:
    measurements: PageTypography
    profile: TypographyProfile | None = None
    """None until the page's source is calibrated."""


class Vrtf(Metric[VrtfReference, InkMasks]):
    name, title = "vrtf", "VRTF"
    description = "Visual roundtrip fidelity: where the ink is, not what it says."
    requirements = frozenset(("scan", "boxes"))
    aggregation, lower_is_better, is_rankable = Aggregation.PAGE_MEAN, False, False
    statistics_type = VrtfStatistics
    signature_keys = ("scans", "vrtf", "ink", "font", "tau", "equations", "formulas", "figures")

    def get_signature(self, options: Options) -> dict[str, str]:
        style, default_font = load_style(options), load_font()
        if options.equations != "builtin":
            from acopbench.metrics.vrtf.equations import check_renderer

            check_renderer(options.equations)
        # A font's file name does not affect its glyphs, so only the default font is named.
        font_name = default_font.name if style.font.digest == default_font.digest else "custom"
        fields = {
            "vrtf": str(rules.RULES_VERSION),
            "ink": "raw" if options.raw_scans else "clean",
            "font": f"{font_name}-{style.font.digest[:8]}",
            "tau": f"{rules.TAU_RATIO}-body-from-scan",
            "equations": options.equations,
        }
        if style.formulas:
            fields["formulas"] = compute_short_digest([compute_digest(*item) for item in style.formulas.items()])
        return fields | ({"figures": "on"} if options.figures else {})

    def prepare_reference(self, context: PageContext) -> VrtfReference:
        """Headings are measured in the truth's boxes, or in the prediction's if there is no truth."""
        if not context.mode.has_truth:
            blocks = create_predicted_blocks(context.prediction, context.rows, create_box_transform(context))
            return VrtfReference(_measure_scan(context, blocks))

        def measure_truth() -> bytes:
            blocks = transform_blocks(create_truth_blocks(context.page.boxes), create_box_transform(context))
            return orjson.dumps(_measure_scan(context, blocks), default=list)

        height, lines, headings = orjson.loads(
            context.scan.load_or_compute("print", measure_truth, *get_truth_key(context))
        )
        return VrtfReference(PageTypography(height, lines and LineMetrics(*lines), headings))

    def calibrate_references(self, references: Sequence[VrtfReference]) -> list[VrtfReference]:
        measurements = [reference.measurements for reference in references]
        return list(map(VrtfReference, measurements, calibrate_profiles(measurements), strict=True))

    def compute_statistics(self, context: PageContext, reference: VrtfReference) -> VrtfStatistics:
        return context.get_or_compute(_score_page, reference)[0]

    def explain_page(self, context: PageContext, reference: VrtfReference) -> InkMasks:
        return context.get_or_compute(_score_page, reference)[1]


def _measure_scan(context: PageContext, blocks: Sequence[Block]) -> PageTypography:
    scan = context.get_or_compute(load_binarized_scan)
    return PageTypography(context.scan.size[1], scan.lines, measure_heading_heights(scan, blocks))


def _score_page(context: PageContext, reference: VrtfReference) -> tuple[VrtfStatistics, InkMasks]:
    assert reference.profile
    options, scan = context.options, context.get_or_compute(load_binarized_scan)
    profile = replace(reference.profile, whole_pixels=options.raw_scans)
    ink, style = load_scan_ink(context, profile), load_style(options)
    blocks = create_predicted_blocks(context.prediction, context.rows, create_box_transform(context))
    blocks = blocks if options.raw_scans else normalize_block_text(blocks)
    statistics, masks = score_ink(scan, ink, blocks, profile, style, options.ablate)
    if context.mode.has_truth:
        statistics.truth_vrtf = _score_truth(context, ink, profile, style)
    else:
        unread_pixel_count = (
            count_line_pixels(masks.unread, scan.lines.height / scan.frame.reduction) if scan.lines else 0
        )
        statistics.unread_line_rate = min(compute_rate(unread_pixel_count, scan.line_pixel_count), 1.0)
    return statistics, masks


def _score_truth(context: PageContext, ink: ScanInk, profile: TypographyProfile, style: RenderStyle) -> float:
    """Returns the score of a perfect prediction, which is under 1 because the font is not the page's."""

    def compute_score() -> bytes:
        frame = context.get_or_compute(load_binarized_scan).frame
        blocks = create_truth_blocks(context.page.boxes, by_line=True)
        blocks = transform_blocks(
            blocks if context.options.raw_scans else normalize_block_text(blocks), create_box_transform(context)
        )
        return (
            b"%.6f"
            % compute_pixel_confusion(ink, render_page(blocks, frame.scan_size, profile, style, frame.reduction).ink)
            .count_pixels()
            .vrtf
        )

    cache_key = *get_truth_key(context), style.font.digest, orjson.dumps(profile)
    return float(context.scan.load_or_compute("truth-score", compute_score, *cache_key))
