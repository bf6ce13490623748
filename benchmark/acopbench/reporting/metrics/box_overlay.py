"""The overlay image of a page with its regions colored by CER bucket, and its legend as JSON."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from acopbench.images.legend import (
    CER_BUCKET_STYLES,
    MAX_OVERLAY_SIDE,
    IndexedImage,
    encode_png_with_legend,
    paint_mask,
    render_label,
)
from acopbench.metrics.page_context import PageContext
from acopbench.metrics.shared_rules import get_cer_bucket
from acopbench.model.json_types import JsonObject
from acopbench.model.page import Box, Size
from acopbench.model.variants import UNFILTERED
from acopbench.system.files import encode_json, make_file_stem
from acopbench.text.number_formatting import compute_error_rate

# Palette layout: the scan's four shades, untinted and then tinted for each bucket; each bucket's solid color; black.
_SHADES = (255, 205, 140, 70)
_TINT_OPACITY = 0.25
_FIRST_SOLID_INDEX = len(_SHADES) * (1 + len(CER_BUCKET_STYLES))
_BLACK_INDEX = _FIRST_SOLID_INDEX + len(CER_BUCKET_STYLES)
_LIGHT_BUCKET_COUNT = 2


class OverlayRegion(NamedTuple):
    boxes: list[Box]
    edits: int
    chars: int


def render_overlays(
    context: PageContext,
    metric_title: str,
    directory: str,
    get_regions: Callable[[str], tuple[list[OverlayRegion], int, int]],
) -> dict[str, bytes]:
    """Returns the images and legends that the `overlays` option selects, by output path.

    `get_regions(variant)` returns `(regions, edit_count, char_count)`.
    """
    page_name, files = context.page.name, dict[str, bytes]()
    background = context.scan.load_background() if context.page.scan else None
    for variant in context.variants if context.options.overlays == "all" else [UNFILTERED]:
        regions, edits, chars = get_regions(variant)
        title = f"{metric_title}, {variant}: {_format_cer_label(compute_error_rate(edits, chars)) if regions else '-'}"
        png, legend = render_box_overlay(background, context.size, page_name, regions, variant, title)
        path = f"{directory}/{variant}/{make_file_stem(page_name)}"
        files |= {f"{path}.png": png, f"{path}.json": encode_json(legend)}
    return files


def render_box_overlay(
    background: IndexedImage | None,
    size: Size,
    page_name: str,
    regions: Sequence[OverlayRegion],
    variant: str,
    title: str,
) -> tuple[bytes, JsonObject]:
    """Returns the PNG and its legend. A `background` of None is a blank page. A region's first box shows its CER."""
    image = _create_blank_image(size) if background is None else background.copy()
    records = [
        {
            "region_id": boxes[0].id,
            "box_ids": [box.id for box in boxes],
            "gt_boxes": [box.rect for box in boxes],
            "cer": compute_error_rate(edits, chars),
            "bucket": get_cer_bucket(compute_error_rate(edits, chars)),
        }
        for boxes, edits, chars in regions
    ]
    _draw_regions(image, size, records)
    legend_entries = [
        (_FIRST_SOLID_INDEX + bucket_index, label) for bucket_index, (label, _) in enumerate(CER_BUCKET_STYLES.values())
    ]
    png = encode_png_with_legend(image, _build_palette(), title, legend_entries, _BLACK_INDEX)
    buckets = {
        key: {"label": label, "color": color, "count": sum(record["bucket"] == key for record in records)}
        for key, (label, color) in CER_BUCKET_STYLES.items()
    }
    return png, {
        "format_version": 1,
        "page_name": page_name,
        "variant": variant,
        "page_size": list(size),
        "picture_size": list(image.shape[::-1]),
        "buckets": buckets,
        "regions": records,
    }


def _create_blank_image(size: Size) -> IndexedImage:
    scale = min(1, MAX_OVERLAY_SIDE / max(*size, 1))
    return np.zeros([max(1, round(side * scale)) for side in size[::-1]], np.uint8)


def _draw_regions(image: IndexedImage, size: Size, records: Sequence[JsonObject]) -> None:
    height, width = image.shape
    scale = np.tile([width / max(size[0], 1), height / max(size[1], 1)], 2)
    bucket_indices = {key: bucket_index for bucket_index, key in enumerate(CER_BUCKET_STYLES)}
    boxes: list[tuple[Any, ...]] = []
    for record in records:
        corners = (np.array(record["gt_boxes"]) * scale).clip(0, [width, height] * 2).round().astype(int).tolist()
        boxes += [
            (*box, bucket_indices[record["bucket"]], "+" if box_index else _format_cer_label(record["cer"]))
            for box_index, box in enumerate(corners)
        ]
    boxes.sort(key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))  # largest first, so small boxes stay visible

    for x1, y1, x2, y2, bucket_index, _ in boxes:
        area = image[y1:y2, x1:x2]
        area &= len(_SHADES) - 1
        area |= len(_SHADES) * (1 + bucket_index)
    border_width, font_size = max(1, round(max(width, height) / 700)), max(9, max(width, height) // 115)
    for x1, y1, x2, y2, bucket_index, _ in boxes:
        area = image[y1:y2, x1:x2]
        color_index = _FIRST_SOLID_INDEX + bucket_index
        area[:border_width] = area[-border_width:] = area[:, :border_width] = area[:, -border_width:] = color_index
    for x1, y1, _, _, bucket_index, text in boxes:
        label_mask = render_label(text, font_size)
        x, y = max(0, min(x1, width - label_mask.shape[1])), max(0, min(y1, height - label_mask.shape[0]))
        image[y : y + label_mask.shape[0], x : x + label_mask.shape[1]] = _FIRST_SOLID_INDEX + bucket_index
        paint_mask(image, label_mask, x, y, _BLACK_INDEX if bucket_index < _LIGHT_BUCKET_COUNT else 0)


def _format_cer_label(rate: float) -> str:
    """Rounds `rate` down, so that the label is always within the bucket of its color."""
    return f"{int(rate * 1000 + 1e-6) / 10:g}%"


@cache
def _build_palette() -> list[str]:
    solid = [color for _, color in CER_BUCKET_STYLES.values()]
    tinted = [_tint_shade(shade, color) for color in ("#ffffff", *solid) for shade in _SHADES]
    return [*tinted, *solid, "#000000"]


def _tint_shade(shade: int, color: str) -> str:
    channels = bytes.fromhex(color[1:])
    return "#" + bytes(round(shade * (1 - _TINT_OPACITY + _TINT_OPACITY * value / 255)) for value in channels).hex()
