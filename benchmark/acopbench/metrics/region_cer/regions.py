"""Forms and scores regions: the connected components of boxes that rows link."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rapidfuzz.distance import Editops

from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.links import NO_OWNER
from acopbench.metrics.region_cer.spanning import mark_aligned_words
from acopbench.model import geometry
from acopbench.model.page import Rect, compute_enclosing_rect
from acopbench.text.box_order import find_best_order
from acopbench.text.edit_distance import compute_editops
from acopbench.text.normalization import clean_text, fold_characters, normalize_text
from acopbench.text.number_formatting import compute_error_rate


class RegionLayout(NamedTuple):
    """The order of a region's boxes in the prediction and in the truth. It is independent of filters."""

    prediction_order: list[int]
    """The order in which the boxes' predicted rows are joined: reading order."""
    boxes: list[int]
    """The order in which the boxes' truth texts are joined."""
    unmatched: frozenset[int] = frozenset()


@dataclass(slots=True)
class TextSegment:
    """A predicted row, or one word of a row."""

    text: str
    rect: list[float]
    line: int
    spans_boxes: bool
    words: slice | None = None
    """Its range in `Rows.word_texts`. None for a token that was split from a multi-word record."""


@dataclass(slots=True)
class ScoredRegion:
    layout: RegionLayout
    boxes: list[int]
    """Box indices, in the order of their text in `truth`."""
    clean_truth: str
    clean_prediction: str
    truth: str
    prediction: str
    edits: int
    cer: float
    alignment: Editops
    predicted_rect: Rect | None
    line_count: int
    is_simple: bool
    """Whether the region is one box whose rows all have the status `exactly_one_box`."""
    segments: list[TextSegment]

    def get_box_end_offsets(self, texts: Sequence[str]) -> list[int]:
        """The end offset in `truth` of each box but the last, including its trailing space.

        `texts` holds the texts of all boxes on the page.
        """
        ends = [0]
        for box in self.boxes[:-1]:
            is_unjoined = self.truth.startswith(f"{texts[box]} ", ends[-1])  # else hyphen and space were removed
            ends.append(min(ends[-1] + len(texts[box]) + (1 if is_unjoined else -1), len(self.truth)))
        return ends[1:]


def form_regions(assignment: RowAssignment) -> list[ScoredRegion]:
    components = _find_connected_components(len(assignment.truth.boxes), assignment.links.boxes)
    return [_score_region(assignment, _compute_layout(assignment, boxes), ()) for boxes in components]


def exclude_boxes(assignment: RowAssignment, regions: list[ScoredRegion], excluded: set[int]) -> list[ScoredRegion]:
    """Rescores `regions` without the `excluded` boxes and their predicted text."""
    return [
        region if excluded.isdisjoint(region.boxes) else _score_region(assignment, region.layout, excluded)
        for region in regions
        if not excluded.issuperset(region.boxes)
    ]


def _find_connected_components(box_count: int, links: Sequence[Sequence[int]]) -> list[list[int]]:
    parent = list(range(box_count))

    def find_root(box: int) -> int:
        while parent[box] != box:
            parent[box] = parent[parent[box]]
            box = parent[box]
        return box

    for linked in links:
        for other in linked[1:]:
            parent[find_root(other)] = find_root(linked[0])
    components: dict[int, list[int]] = {}
    for box in range(box_count):
        components.setdefault(find_root(box), []).append(box)
    return list(components.values())


def _compute_layout(assignment: RowAssignment, component: list[int]) -> RegionLayout:
    """Both texts use reading order. If a row spans boxes or is not left-to-right, the truth is reordered to match."""
    if len(component) == 1:
        return RegionLayout(component, component)
    truth = assignment.truth
    boxes = [truth.boxes[box] for box in component]
    index_by_id = {box.id: index for box, index in zip(boxes, component, strict=True)}
    prediction_order = [index_by_id[box.id] for box in geometry.sort_in_reading_order(boxes)]
    rows = {row for box in prediction_order for line in assignment.lines[box] for row in line}
    if rows.isdisjoint(assignment.links.spanning) and rows.isdisjoint(assignment.non_ltr_rows):
        return RegionLayout(prediction_order, prediction_order)
    rank_by_id = {truth.boxes[box].id: rank for rank, box in enumerate(prediction_order)}
    row_major_order = [rank_by_id[box.id] for box in geometry.sort_in_reading_order(boxes, axis=1)]
    prediction = normalize_text(
        " ".join(segment.text for segment in _collect_segments(assignment, prediction_order, ()))
    )
    box_order = find_best_order([truth.texts[box] for box in prediction_order], prediction, [row_major_order])
    return RegionLayout(
        prediction_order,
        [prediction_order[rank] for rank in box_order.order],
        frozenset(prediction_order[rank] for rank in box_order.unmatched),
    )


def _collect_segments(
    assignment: RowAssignment, prediction_order: list[int], excluded: Collection[int]
) -> list[TextSegment]:
    """The predicted segments, without unowned words and, outside spanning rows, words of `excluded` boxes."""
    rows, links = assignment.rows, assignment.links
    segments = []
    for line_index, line in enumerate(line for box in prediction_order for line in assignment.lines[box]):
        for row in line:
            spans_boxes = row in links.spanning
            if links.is_fully_owned[row] and (spans_boxes or not excluded):
                words = slice(rows.starts[row], rows.starts[row + 1])
                segments.append(TextSegment(rows.texts[row], assignment.row_rects[row], line_index, spans_boxes, words))
                continue
            for word in rows.get_word_indices(row):
                if (owner := links.owners[word]) != NO_OWNER and (spans_boxes or owner not in excluded):
                    rect = rows.word_rects[word].tolist()
                    segments.append(
                        TextSegment(rows.word_texts[word], rect, line_index, spans_boxes, slice(word, word + 1))
                    )
    return segments


def _collect_included_segments(
    assignment: RowAssignment, layout: RegionLayout, excluded: Collection[int]
) -> list[TextSegment]:
    """Also removes from spanning rows the words that align with an `excluded` box, as they have no coordinates."""
    segments = _collect_segments(assignment, layout.prediction_order, excluded)
    if not excluded or not any(segment.spans_boxes for segment in segments):
        return segments
    matched_boxes = [box for box in layout.boxes if box not in layout.unmatched]
    words = [
        (word, segment)
        for segment in _collect_segments(assignment, layout.prediction_order, ())
        for word in segment.text.split()
    ]
    texts = [assignment.truth.texts[box] for box in matched_boxes]
    excluded_indices = {index for index, box in enumerate(matched_boxes) if box in excluded}
    removal_flags = mark_aligned_words([word for word, _ in words], texts, excluded_indices)
    inclusion_flags = iter(
        [not is_removed for is_removed, (_, segment) in zip(removal_flags, words, strict=True) if segment.spans_boxes]
    )
    for index, segment in enumerate(segments):
        if segment.spans_boxes:
            segments[index] = replace(
                segment, text=" ".join([word for word in segment.text.split() if next(inclusion_flags)])
            )
    return [segment for segment in segments if segment.text]


def _score_region(assignment: RowAssignment, layout: RegionLayout, excluded: Collection[int]) -> ScoredRegion:
    truth = assignment.truth
    segments = _collect_included_segments(assignment, layout, excluded)
    statuses = {assignment.statuses[row] for line in assignment.lines[layout.prediction_order[0]] for row in line}
    boxes = [box for box in layout.boxes if box not in excluded]
    if len(boxes) == 1:
        clean_truth, truth_text = truth.clean_texts[boxes[0]], truth.texts[boxes[0]]
    else:
        clean_truth = clean_text(" ".join(truth.boxes[box].text for box in boxes))
        truth_text = fold_characters(clean_truth)
    clean_prediction = clean_text(" ".join([segment.text for segment in segments]))
    prediction = fold_characters(clean_prediction)
    alignment = compute_editops(truth_text, prediction)
    return ScoredRegion(
        layout=layout,
        boxes=boxes,
        clean_truth=clean_truth,
        clean_prediction=clean_prediction,
        truth=truth_text,
        prediction=prediction,
        edits=len(alignment),
        cer=compute_error_rate(len(alignment), len(truth_text)),
        alignment=alignment,
        predicted_rect=compute_enclosing_rect([segment.rect for segment in segments]) if segments else None,
        line_count=len({segment.line for segment in segments}),
        is_simple=len(layout.prediction_order) == 1 and statuses == {"exactly_one_box"},
        segments=segments,
    )
