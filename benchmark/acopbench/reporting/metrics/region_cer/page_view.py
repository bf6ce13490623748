"""Region CER's data for the page view of report.html. Text offsets are in code points."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.region_alignments import RegionAlignment
from acopbench.metrics.region_cer.regions import TextSegment
from acopbench.metrics.shared_rules import get_cer_bucket
from acopbench.model.json_types import JsonObject
from acopbench.text.normalization import normalize_text, normalize_texts


def build_page_view(
    assignment: RowAssignment, region_alignments: Sequence[RegionAlignment], has_scan: bool
) -> JsonObject:
    """Includes word rectangles only if `has_scan`, since they are drawn on the scan."""
    words = _WordGeometry(assignment) if has_scan else None
    rows = [
        {
            "status": status,
            "text": " ".join(assignment.rows.texts[row].split()),
            "box": assignment.row_rects[row],
            "region": assignment.truth.boxes[indices[0]].id if (indices := assignment.links.boxes[row]) else None,
        }
        for row, status in enumerate(assignment.statuses)
        if status != "exactly_one_box" and status != "watermark"
    ]
    return {
        "regions": [_serialize_region(assignment, region_alignment, words) for region_alignment in region_alignments],
        "rows": rows,
    }


class _WordGeometry:
    def __init__(self, assignment: RowAssignment) -> None:
        self._texts = normalize_texts(assignment.rows.word_texts)
        self._rects = assignment.rows.word_rects.round().astype(int).tolist()

    def group_by_line(self, segments: Sequence[TextSegment]) -> list[tuple[list[str], list[Any]]]:
        """Returns the normalized word texts and the word rectangles of each line of `segments`."""
        lines = []
        for _, line in groupby(segments, lambda segment: segment.line):
            texts, rects = list[str](), list[Any]()
            for segment in line:
                texts += self._texts[segment.words] if segment.words else [normalize_text(segment.text)]
                rects += self._rects[segment.words] if segment.words else [segment.rect]
            lines.append((texts, rects))
        return lines


def _serialize_region(
    assignment: RowAssignment, region_alignment: RegionAlignment, words: _WordGeometry | None
) -> JsonObject:
    region = region_alignment.region
    boxes = [assignment.truth.boxes[index] for index in region.boxes]
    record = {
        "ids": [box.id for box in boxes],
        "labels": [box.labels[0] if box.labels else None for box in boxes],
        "boxes": [box.rect for box in boxes],
        "ends": region.get_box_end_offsets(assignment.truth.texts),
        "variants": region_alignment.variants,
        "clean": region.is_simple,
        "bucket": get_cer_bucket(region.cer),
        "edits": region.edits,
        "chars": len(region.truth),
        "truth": region.truth,
        "prediction": region.prediction,
        "gaps": region_alignment.alignment.gaps,
        "lines": words.group_by_line(region.segments) if words else [],
    }
    if region_alignment.regrouped:
        alignment, segments = region_alignment.regrouped
        lines = words.group_by_line(segments) if words else []
        record["regrouped"] = {"prediction": alignment.prediction, "gaps": alignment.gaps, "lines": lines}
    return record
