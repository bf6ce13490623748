"""Classifies the differences between the kit's regions and ours on one page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from acopbench.audit.kit_report import KitRegion
from acopbench.model import geometry
from acopbench.model.page import Rect
from acopbench.results.region_groups import group_overlapping_regions

MIN_SAME_BOX_IOU = 0.9
COORDINATE_TOLERANCE = 1.0
_MAX_LISTED_ITEMS = 4
_MAX_LISTED_CODE_POINTS = 3


@dataclass(frozen=True, slots=True)
class RegionDifference:
    page_name: str
    box_ids: list[str]
    cause: str
    detail: str
    kit_edits: int
    kit_chars: int
    our_edits: int
    our_chars: int


def find_page_differences(
    page_name: str, kit_regions: Sequence[KitRegion] | None, our_regions: Sequence[KitRegion] | None
) -> Iterator[RegionDifference]:
    """Yields a difference for each set of boxes that is scored differently. None means a report lacks the page."""
    if kit_regions is None or our_regions is None:
        detail = "only we score this page." if kit_regions is None else "only the kit scores this page."
        yield _create_difference(page_name, kit_regions or (), our_regions or (), "other pages", detail)
        return
    for our_group, kit_group in group_overlapping_regions(
        our_regions, _remap_kit_ids(kit_regions, our_regions), lambda region: region.boxes
    ):
        if classification := _classify_difference(kit_group, our_group):
            yield _create_difference(page_name, kit_group, our_group, *classification)


def _create_difference(
    page_name: str, kit_regions: Sequence[KitRegion], our_regions: Sequence[KitRegion], cause: str, detail: str
) -> RegionDifference:
    return RegionDifference(
        page_name,
        list(_collect_boxes([*our_regions, *kit_regions])),
        cause,
        detail,
        *sum_region_counts(kit_regions),
        *sum_region_counts(our_regions),
    )


def sum_region_counts(regions: Sequence[KitRegion]) -> tuple[int, int]:
    """Returns `(edit_count, character_count)`."""
    return sum(region.edits for region in regions), sum(region.chars for region in regions)


def _collect_boxes(regions: Iterable[KitRegion]) -> dict[str, Rect]:
    return {box: rect for region in regions for box, rect in region.boxes.items()}


def _remap_kit_ids(kit_regions: Sequence[KitRegion], our_regions: Sequence[KitRegion]) -> list[KitRegion]:
    """Each tool generates ids where the dataset has none, so boxes are matched by IoU first, and then by id."""
    kit_boxes, our_boxes = _collect_boxes(kit_regions), _collect_boxes(our_regions)
    kit_ids, our_ids = list(kit_boxes), list(our_boxes)
    kit_rects, our_rects = (np.array(list(boxes.values()), float).reshape(-1, 4) for boxes in (kit_boxes, our_boxes))
    kit_indices, our_indices = geometry.find_intersecting_pairs(kit_rects, our_rects)
    ious = geometry.compute_ious(kit_rects[kit_indices], our_rects[our_indices])
    candidate_pairs = [
        (kit_ids[kit_index], our_ids[our_index], iou)
        for kit_index, our_index, iou in zip(kit_indices, our_indices, ious, strict=True)
        if iou >= MIN_SAME_BOX_IOU
    ]
    candidate_pairs.sort(key=lambda pair: (-round(pair[2], 2), pair[0] != pair[1]))
    id_mapping: dict[str, str] = {}
    unmatched_ids = set(our_ids)
    for kit_id, our_id in [*(pair[:2] for pair in candidate_pairs), *((box, box) for box in kit_ids)]:
        if kit_id not in id_mapping and our_id in unmatched_ids:
            id_mapping[kit_id] = our_id
            unmatched_ids.remove(our_id)
    id_mapping |= {box: f"{box} (the kit's)" if box in our_boxes else box for box in kit_ids if box not in id_mapping}
    return [
        replace(region, boxes={id_mapping[box]: rect for box, rect in region.boxes.items()}) for region in kit_regions
    ]


def _classify_difference(kit_regions: list[KitRegion], our_regions: list[KitRegion]) -> tuple[str, str] | None:
    """Returns `(cause, detail)` for the first scoring step that differs, since it affects all later steps."""
    kit_boxes, our_boxes = _collect_boxes(kit_regions), _collect_boxes(our_regions)
    if kit_boxes.keys() != our_boxes.keys():
        sides = ("the kit scores", kit_boxes, our_boxes), ("we score", our_boxes, kit_boxes)
        unmatched = {phrase: [box for box in boxes if box not in other_boxes] for phrase, boxes, other_boxes in sides}
        clauses = (f"only {phrase} {_join_truncated(box_ids)}" for phrase, box_ids in unmatched.items() if box_ids)
        return "other boxes", "; ".join(clauses) + "."
    if len(kit_regions) == len(our_regions) == 1 and replace(kit_regions[0], boxes={}) == replace(
        our_regions[0], boxes={}
    ):
        return None
    is_regrouped = [list(region.boxes) for region in kit_regions] != [list(region.boxes) for region in our_regions]
    # A box's coordinates determine its predicted words, but not its truth text.
    if is_regrouped or kit_regions[0].truth == our_regions[0].truth:
        for box, rect in our_boxes.items():
            if np.abs(np.subtract(rect, kit_boxes[box])).max() > COORDINATE_TOLERANCE:
                return (
                    "other boxes",
                    f"the kit has {box} at {_format_rect(kit_boxes[box])}, and we at {_format_rect(rect)}.",
                )
    if is_regrouped:
        verb = "orders" if len(kit_regions) == len(our_regions) == 1 else "groups"
        return (
            "other grouping",
            f"the kit {verb} the boxes as {_format_groups(kit_regions)}, and we as {_format_groups(our_regions)}.",
        )
    kit_region, our_region = kit_regions[0], our_regions[0]
    if kit_region.truth != our_region.truth:
        return "other truth text", _describe_text_changes(kit_region.truth, our_region.truth)
    if kit_region.prediction != our_region.prediction:
        if sorted(kit_region.prediction.split()) == sorted(our_region.prediction.split()):
            return "other predicted text", "the same words are in another order."
        return "other predicted text", _describe_text_changes(kit_region.prediction, our_region.prediction)
    counts = (
        f"the kit counts {kit_region.edits:,} edits in {kit_region.chars:,}, "
        f"and we {our_region.edits:,} in {our_region.chars:,}."
    )
    return "other counting", f"the texts are the same, but {counts}"


def _describe_text_changes(kit_text: str, our_text: str) -> str:
    spans: list[list[int]] = []
    for tag, *offsets in Levenshtein.opcodes(kit_text, our_text).as_list():
        if tag == "equal":
            continue
        if spans and spans[-1][1::2] == offsets[::2]:
            spans[-1][1::2] = offsets[1::2]
        else:
            spans.append(offsets)
    changes = Counter(
        (kit_text[kit_start:kit_end], our_text[our_start:our_end]) for kit_start, kit_end, our_start, our_end in spans
    )
    descriptions = [
        f"{_quote_text(kit_span)} where we have {_quote_text(our_span)}" + (f" ({count:,} times)" if count > 1 else "")
        for (kit_span, our_span), count in changes.most_common()
    ]
    return f"the kit has {_join_truncated(descriptions, '; ')}."


def _quote_text(text: str) -> str:
    """Appends the code points of a short text, since the differing characters often look alike."""
    if len(text) > _MAX_LISTED_CODE_POINTS:
        return f"“{text[:40]}{'…' * (len(text) > 40)}”"
    return f"“{text}” ({' '.join(f'U+{ord(char):04X}' for char in text)})" if text else "nothing"


def _format_groups(regions: list[KitRegion]) -> str:
    return _join_truncated([f"[{_join_truncated(list(region.boxes))}]" for region in regions], " ")


def _format_rect(rect: Rect) -> str:
    return f"({', '.join(f'{number:g}' for number in rect)})"


def _join_truncated(items: list[str], separator: str = ", ") -> str:
    return separator.join(items[:_MAX_LISTED_ITEMS]) + (
        f" and {len(items) - _MAX_LISTED_ITEMS:,} more" if len(items) > _MAX_LISTED_ITEMS else ""
    )
