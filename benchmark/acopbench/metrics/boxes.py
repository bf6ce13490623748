"""Selects the truth boxes that are scored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from acopbench.metrics import shared_rules as rules
from acopbench.model import geometry
from acopbench.model.page import Box, Rects, compute_extents, get_rects
from acopbench.text.normalization import clean_text, fold_characters, normalize_text


@dataclass(frozen=True, slots=True)
class ScoredBoxes:
    """The transcribed boxes that are not redundant, in the dataset's order."""

    boxes: list[Box]
    rects: Rects
    extents: Rects
    """`rects`, expanded to enclose each box's lines."""
    line_rects: Rects
    """The line rectangles of all boxes, in order. `line_boxes` has the box index of each."""
    line_boxes: geometry.Indices
    clean_texts: list[str]
    texts: list[str]
    """The normalized text of each box. `clean_texts` has the same texts before character folding."""
    redundant_count: int
    has_coordinates: bool = True
    """False for the paragraphs of a text-only truth, whose rectangles are placeholders."""


def select_scored_boxes(boxes: Sequence[Box], has_coordinates: bool = True) -> ScoredBoxes:
    transcribed = [(box, text) for box in boxes if (text := clean_text(box.text))]
    boxes = [box for box, _ in transcribed]
    texts = [fold_characters(text) for _, text in transcribed]
    if not has_coordinates:
        no_rects = np.empty((0, 4))
        clean_texts = [text for _, text in transcribed]
        return ScoredBoxes(
            list(boxes), no_rects, no_rects, no_rects, np.empty(0, np.intp), clean_texts, texts, 0, False
        )
    rects = get_rects(boxes)
    redundant = _find_redundant_boxes(boxes, rects, texts)
    included = [index for index in range(len(boxes)) if index not in redundant]
    boxes, rects = [boxes[index] for index in included], rects[included]
    line_rects = np.array([line for box in boxes for line in box.lines], np.float64).reshape(-1, 4)
    line_boxes = np.repeat(np.arange(len(boxes)), [len(box.lines) for box in boxes] or 0)
    return ScoredBoxes(
        boxes=boxes,
        rects=rects,
        extents=compute_extents(boxes),
        line_rects=line_rects,
        line_boxes=line_boxes,
        clean_texts=[transcribed[index][1] for index in included],
        texts=[texts[index] for index in included],
        redundant_count=len(redundant),
    )


def _find_redundant_boxes(boxes: Sequence[Box], rects: Rects, texts: list[str]) -> set[int]:
    """The indices of duplicates of an earlier box, and of containers whose text repeats that of their children."""
    first, second = geometry.find_intersecting_pairs(rects, rects)
    area = geometry.compute_areas(rects)
    overlap = geometry.compute_areas(geometry.compute_intersections(rects[first], rects[second]))
    is_duplicate = (
        (second < first) & (overlap >= rules.MIN_DUPLICATE_IOU * (area[first] + area[second] - overlap)) & (overlap > 0)
    )
    redundant = {
        later
        for later, earlier in zip(first[is_duplicate].tolist(), second[is_duplicate].tolist(), strict=True)
        if texts[later] == texts[earlier]
    }

    is_container = geometry.are_touching(rects[first], rects[second]) & (area[second] < area[first])
    children = defaultdict(list)
    for container, child in zip(first[is_container].tolist(), second[is_container].tolist(), strict=True):
        children[container].append(child)
    # Smallest first, so that a container of containers is compared with each text once.
    for container in sorted(children, key=area.__getitem__):
        inside = [boxes[child] for child in children[container] if child not in redundant]
        if len(inside) > 1:
            joined = normalize_text(" ".join(box.text for box in geometry.sort_in_reading_order(inside)))
            max_distance = int(rules.MAX_CONTAINER_CER * len(texts[container]))
            if Levenshtein.distance(texts[container], joined, score_cutoff=max_distance) <= max_distance:
                redundant.add(container)
    return redundant
