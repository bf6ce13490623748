"""The metric-independent data for the page view of report.html, and the script file that stores a page's data."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from acopbench.metrics.page_context import PageContext
from acopbench.model.json_types import JsonObject
from acopbench.model.page import compute_enclosing_rect
from acopbench.model.result_files import PAGE_FILES
from acopbench.model.rows import Rows
from acopbench.results.page_result import PageResult
from acopbench.system.files import make_file_stem
from acopbench.text.number_formatting import compute_rate_or_none

VIEW_VERSION = 2
"""Page data written by 0.1.0 has no `version` field."""
# Browsers let a file:// document load a script, but not fetch JSON.
_SCRIPT_PREFIX, _SCRIPT_SUFFIX = b"document.currentScript.page = ", b";\n"


def get_script_path(page_name: str) -> str:
    return f"{PAGE_FILES}/{make_file_stem(page_name)}.js"


def encode_page_script(view: bytes) -> bytes:
    return _SCRIPT_PREFIX + view + _SCRIPT_SUFFIX


def read_page_script(path: Path) -> JsonObject:
    return orjson.loads(path.read_bytes().removeprefix(_SCRIPT_PREFIX).removesuffix(_SCRIPT_SUFFIX))


def build_page_data(context: PageContext, page: PageResult) -> tuple[JsonObject, dict[str, bytes]]:
    """Returns the metric-independent view data, and the scan's JPEG keyed by its output path."""
    scores = {}
    for metric_name, statistics in page.statistics.items():
        ratios = {variant: statistics.get_ratio(variant) for variant in context.variants}
        scores[metric_name] = {variant: compute_rate_or_none(*ratio) for variant, ratio in ratios.items()}
    has_truth = context.mode.has_truth
    data = {
        "version": VIEW_VERSION,
        "name": page.page_name,
        "size": context.size,
        "has_truth": has_truth,
        "figures": scores,
    }
    if not has_truth:
        data["regions"] = _build_predicted_regions(context)
    if context.options.overlays == "none" or not context.page.scan:
        return data, {}
    path = f"{PAGE_FILES}/{make_file_stem(page.page_name)}.jpg"
    return data | {"scan": {"path": path}}, {path: context.scan.load_preview_jpeg()}


def _build_predicted_regions(context: PageContext) -> list[JsonObject]:
    """For a page with no truth: returns the prediction's blocks if any, or else its rows grouped into passages."""
    if (blocks := context.prediction.blocks) is not None:
        regions = [{"labels": [block.kind], "boxes": [block.rect], "prediction": block.text} for block in blocks]
    else:
        rows = context.rows.sort_in_reading_order()
        regions = [_serialize_passage(rows, row_indices) for row_indices in _group_rows_into_passages(rows)]
    return [{"ids": [str(number)], **region} for number, region in enumerate(regions, 1)]


def _group_rows_into_passages(rows: Rows) -> list[list[int]]:
    """Returns each passage's row indices.

    A row continues the previous one if they overlap horizontally and it starts less than a row height below.
    """
    passages: list[list[int]] = []
    left = top = right = bottom = 0.0
    for row, (x1, y1, x2, y2) in enumerate(rows.rects.tolist()):
        if row and x1 < right and left < x2 and top < y1 < bottom + min(y2 - y1, bottom - top):
            passages[-1].append(row)
        else:
            passages.append([row])
        left, top, right, bottom = x1, y1, x2, y2
    return passages


def _serialize_passage(rows: Rows, row_indices: Sequence[int]) -> JsonObject:
    word_slices = [slice(*rows.starts[row : row + 2]) for row in row_indices]
    return {
        "labels": [f"{len(row_indices)} row{'s' * (len(row_indices) > 1)}"],
        "boxes": [compute_enclosing_rect(rows.rects[row_indices].tolist())],
        "prediction": " ".join(" ".join(rows.texts[row] for row in row_indices).split()),
        "lines": [
            (rows.word_texts[word_slice], rows.word_rects[word_slice].round().astype(int).tolist())
            for word_slice in word_slices
        ],
    }
