"""Finds the span of the prediction that matches each box, starting from the unfiltered alignment."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.page_cer import rules
from acopbench.metrics.page_cer.ordering import PageAlignment
from acopbench.text.alignment import MIN_LONG_GAP_LENGTH
from acopbench.text.span_search import Span, find_free_spans, locate_remaining_texts
from acopbench.text.word_spans import SpanExtension, extend_span, find_inserted_words, fit_span, match_edge_words

_MIN_ANCHOR_LENGTH = 6
_MIN_EVIDENCE_LENGTH = 22
"""Unrelated texts share long words and suffixes, so a shorter exact match may be chance."""
_MAX_SEARCH_LENGTH = 2000
_MAX_SEARCH_ROUNDS = 3


@dataclass
class TruthSegment:
    """One excluded box, or consecutive included boxes of one line."""

    is_excluded: bool
    text: str
    """The substring of the aligned truth. It lacks the final hyphen if normalization joined that word."""
    is_hyphenated: bool
    aligned_span: Span
    anchors: NDArray[np.intp]
    """One row for each long exact match: its offset in `text`, its offset in the prediction, and its size."""
    edge_anchors: NDArray[np.intp]
    """The exact matches that begin or end `text`. They are retained even if `anchors` is emptied as insignificant."""
    insertions: Sequence[Span] = ()
    """The runs of extra words between the anchors."""

    @property
    def max_distance(self) -> int:
        """The maximum edit distance at which a text matches this segment."""
        if self.is_excluded:
            return int(rules.MAX_MATCH_CER * len(self.text))
        # Unrelated text has a CER of about 0.8 if it is long, and often much less if it is short.
        return max((len(self.text) + 1) // 2, 2 * len(self.text) // 3 - 3)

    @cached_property
    def unmatched_parts(self) -> list[str]:
        """The parts of `text` that are outside the anchors, each between spaces."""
        starts, sizes = self.anchors[:, 0], self.anchors[:, 2]
        ranges = zip([0, *(starts + sizes).tolist()], [*starts.tolist(), len(self.text)], strict=True)
        return [f" {self.text[start:end]} " for start, end in ranges if start < end]

    def get_exact_edges(self) -> Iterator[int]:
        """The offsets in the prediction at which an exact match begins or ends `text`."""
        for text_offset, offset, size in self.edge_anchors.tolist():
            if not text_offset:
                yield offset
            if text_offset + size == len(self.text):
                yield offset + size


class SegmentedTruth:
    """Splits the truth of one unfiltered alignment into segments. Filters share their common segments."""

    def __init__(self, page_alignment: PageAlignment, lines: Sequence[Sequence[int]]) -> None:
        self.page_alignment, self.lines = page_alignment, lines
        self._line_indices = {box: index for index, line in enumerate(lines) for box in line}
        self._spans = [offsets.tolist() for offsets in page_alignment.spans]
        self._blocks = page_alignment.find_matching_blocks()
        self._block_starts = self._blocks[:, 0].tolist()
        self._block_ends = (self._blocks[:, 0] + self._blocks[:, 2]).tolist()
        self._segments: dict[tuple[int, int, bool], TruthSegment] = {}

    def split_segments(self, excluded: frozenset[int]) -> list[TruthSegment]:
        """The segments in the order of the alignment."""
        line_keys = [-1 - box if box in excluded else self._line_indices[box] for box in self.page_alignment.order]
        segments = []
        for line_key, group in groupby(range(len(line_keys)), line_keys.__getitem__):
            positions = list(group)
            if (key := (positions[0], positions[-1], line_key < 0)) not in self._segments:
                self._segments[key] = self._create_segment(*key)
            segments.append(self._segments[key])
        return segments

    def _create_segment(self, first: int, last: int, is_excluded: bool) -> TruthSegment:
        """`first` and `last` are indices into the alignment's order of boxes."""
        page_alignment, (truth_starts, truth_ends, prediction_starts, prediction_ends) = (
            self.page_alignment,
            self._spans,
        )
        truth, prediction = page_alignment.alignment.truth, page_alignment.alignment.prediction
        start, end = truth_starts[first], truth_ends[last]
        anchors = self._blocks[bisect_right(self._block_ends, start) : bisect_right(self._block_starts, end - 1)].copy()
        edge_anchors = anchors
        if len(anchors):
            anchors[0] += max(start - anchors[0, 0], 0) * np.array([1, 1, -1])
            anchors[-1, 2] = min(anchors[-1, 2], end - anchors[-1, 0])
            anchors[:, 0] -= start
            length, offset = end - start, int(anchors[0, 1])
            if anchors[0, 2] < length or not _has_same_boundaries(truth, (start, end), prediction, offset):
                anchors = anchors[anchors[:, 2] >= _MIN_ANCHOR_LENGTH]
            sizes = anchors[:, 2]
            edge_anchors = anchors[(anchors[:, 0] == 0) | (anchors[:, 0] + sizes == length)]
            if 3 * sizes.sum() < 2 * length and not exceeds_chance(sizes.tolist()):
                anchors = anchors[:0]
        last_text = page_alignment.texts[page_alignment.order[last]]
        is_hyphenated = last_text.endswith("-") and last_text[-2:-1].isalpha()
        aligned_span = prediction_starts[first], prediction_ends[last]
        segment = TruthSegment(is_excluded, truth[start:end], is_hyphenated, aligned_span, anchors, edge_anchors)
        # An insertion between two anchors is at least this much longer in the prediction than in the truth.
        shifts = anchors[:, 1] - anchors[:, 0]
        if (shifts[1:] - shifts[:-1] >= MIN_LONG_GAP_LENGTH).any():
            _drop_outlying_anchors(segment, prediction)
            segment.insertions = _find_insertions(segment, prediction)
        return segment


def exceeds_chance(match_sizes: Iterable[int]) -> bool:
    """Whether exact matches of `match_sizes` are unlikely in unrelated texts. Each extra match has less weight."""
    return sum(size - _MIN_ANCHOR_LENGTH for size in match_sizes) >= _MIN_EVIDENCE_LENGTH - _MIN_ANCHOR_LENGTH


def _has_same_boundaries(truth: str, span: Span, prediction: str, offset: int) -> bool:
    """Whether the copy of `span` at `offset` in `prediction` has a word boundary wherever `truth` has one."""
    start, end = span
    pairs = (start - 1, offset - 1), (end, offset + end - start)
    return all(
        prediction[prediction_offset : prediction_offset + 1] in " "
        or truth[truth_offset : truth_offset + 1] not in " "
        for truth_offset, prediction_offset in pairs
    )


def find_anchored_matches(
    segments: Mapping[int, TruthSegment], prediction: str, boundaries: Sequence[int] = ()
) -> dict[int, SpanExtension]:
    """The span of each segment that has anchors. The spans do not overlap.

    No span is extended across one of the sorted offsets `boundaries`.
    """
    anchored = {key: segment for key, segment in segments.items() if len(segment.anchors)}
    limits = [*(int(segment.anchors[0, 1]) for segment in anchored.values()), len(prediction)][1:]
    matches, previous_end = {}, 0
    for (key, segment), limit in zip(anchored.items(), limits, strict=False):
        text = segment.text
        truth_start, start, first_size = segment.anchors[0].tolist()
        last_size = int(segment.anchors[-1, 2])
        truth_end, end = (segment.anchors[-1, :2] + last_size).tolist()
        if segment.is_hyphenated and is_joined(prediction, offset := end + len(text[truth_end:].removesuffix("-"))):
            limit = min(limit, offset)
        # An anchor can reach into an unrelated word by chance, so its outermost partial words are matched again.
        if truth_start and (space := prediction.find(" ", start, start + first_size)) >= 0:
            truth_start, start = truth_start + space + 1 - start, space + 1
        if truth_end < len(text) and (space := prediction.rfind(" ", max(start, end - last_size), end)) >= 0:
            truth_end, end = truth_end + space - end, space
        low = max([previous_end, *boundaries[: bisect_right(boundaries, start)][-1:]])
        high = min([limit, *boundaries[bisect_left(boundaries, end) :][:1]])
        matches[key] = extend_span(prediction, (start, end), text[:truth_start], text[truth_end:], (low, high))
        previous_end = matches[key].span[1]
    return matches


def find_detached_edges(matches: Iterable[SpanExtension], prediction: str, occupied: Sequence[Span]) -> list[Span]:
    """The first and last words of `matches` that an insertion separates from the rest.

    They are at the far end of the adjacent span that is not `occupied`.
    """
    free_spans, edges = find_free_spans(occupied, len(prediction)), []
    for (start, end), head, tail in matches:
        if head.strip() and (bounds := _find_enclosing_span(start - 1, free_spans)):
            low = bounds[0] + (prediction[bounds[0]] == " ")
            edges.append((low, low + match_edge_words(head, prediction[low:start])))
        if tail.strip() and (bounds := _find_enclosing_span(end, free_spans)):
            high = bounds[1] - (prediction[bounds[1] - 1] == " ")
            edges.append((high - match_edge_words(tail[::-1], prediction[end:high][::-1]), high))
    return [(start, end) for start, end in edges if start < end]


def find_misread_edges(matches: Iterable[SpanExtension], prediction: str, occupied: Sequence[Span]) -> list[Span]:
    """The words next to `matches`, outside `occupied`, that are as long as their unmatched first or last word."""
    free_spans, edges = find_free_spans(occupied, len(prediction)), []
    for (start, end), head, tail in matches:
        if head.strip() and (bounds := _find_enclosing_span(start - 1, free_spans)):
            word_start = max(prediction.rfind(" ", bounds[0], max(start - 1, 0)) + 1, bounds[0])
            edges += [(word_start, start)] * (abs(start - word_start - len(head)) <= 1)
        if tail.strip() and (bounds := _find_enclosing_span(end, free_spans)):
            word_end = space if (space := prediction.find(" ", end + 1, bounds[1])) >= 0 else bounds[1]
            edges += [(end, word_end)] * (abs(word_end - end - len(tail)) <= 1)
    return edges


def is_joined(prediction: str, offset: int) -> bool:
    """Whether normalization may have removed a hyphen and a space at `offset`."""
    return prediction[offset : offset + 1].isalpha()


def _drop_outlying_anchors(segment: TruthSegment, prediction: str) -> None:
    """Drops a few anchors at either end that lie beyond an insertion, if their text also occurs before it."""
    anchors, text = segment.anchors, segment.text
    cumulative_sizes = anchors[:, 2].cumsum().tolist()
    first, stop = 0, len(anchors)
    for index in (np.flatnonzero(np.diff(anchors[:, 1] - anchors[:, 0]) >= MIN_LONG_GAP_LENGTH) + 1).tolist():
        size_before = cumulative_sizes[index - 1]
        size_after = cumulative_sizes[-1] - size_before
        truth_end, end = (anchors[index - 1, :2] + anchors[index - 1, 2]).tolist()
        truth_start, start, _ = anchors[index].tolist()
        if size_before < min(size_after, _MIN_EVIDENCE_LENGTH):
            head = text[:truth_start]
            if 2 * (start - extend_span(prediction, (start, start), head, "", (end, start)).span[0]) > len(head):
                first = index
        elif size_after < _MIN_EVIDENCE_LENGTH:
            tail = text[truth_end:]
            if 2 * (extend_span(prediction, (end, end), "", tail, (end, start)).span[1] - end) > len(tail):
                stop = min(stop, index)
    if stop - first < len(anchors):
        segment.anchors = anchors[first:stop]
        segment.edge_anchors = segment.edge_anchors[np.isin(segment.edge_anchors[:, 0], segment.anchors[:, 0])]


def _find_insertions(segment: TruthSegment, prediction: str) -> list[Span]:
    """The runs of extra words between the anchors of `segment`."""
    truth_starts, prediction_starts, sizes = segment.anchors.T
    truth_ends, prediction_ends = truth_starts + sizes, prediction_starts + sizes
    insertions = []
    for index in np.flatnonzero(np.diff(prediction_starts - truth_starts) >= MIN_LONG_GAP_LENGTH).tolist():
        # The insertion can be shifted into either anchor by the characters that it shares with that anchor.
        before = _count_boundary_characters(prediction[prediction_starts[index] + 1 : prediction_ends[index]][::-1])
        after = _count_boundary_characters(prediction[prediction_starts[index + 1] : prediction_ends[index + 1] - 1])
        reference = segment.text[truth_ends[index] - before : truth_starts[index + 1] + after]
        span = int(prediction_ends[index]) - before, int(prediction_starts[index + 1]) + after
        if insertion := find_inserted_words(reference, prediction, span):
            insertions.append(insertion)
    return insertions


def _count_boundary_characters(anchor: str) -> int:
    """The number of characters before the first space of `anchor`, or 0 if it has none."""
    return max(anchor.find(" "), 0)


def find_unanchored_matches(
    segments: Mapping[int, TruthSegment], prediction: str, occupied: Sequence[Span]
) -> dict[int, Span]:
    """Finds `segments` as whole words outside the `occupied` spans: by a search, or else where they are aligned."""
    matches: dict[int, Span] = {}
    keys = list(segments)
    for _ in range(_MAX_SEARCH_ROUNDS if keys else 0):
        spans = [*occupied, *matches.values()]
        texts = [segments[key].text for key in keys]
        located = locate_remaining_texts(texts, prediction, dict(enumerate(spans, len(keys))), _MAX_SEARCH_LENGTH)
        candidates = {key: located[index] for index, key in enumerate(keys) if index in located}
        matches |= _confirm_matches(segments, candidates, prediction, spans)
        if candidates.keys() <= matches.keys():
            break
        keys = [key for key in keys if key not in candidates]  # a rejected candidate may have hidden their text
    candidates = {key: segment.aligned_span for key, segment in segments.items() if key not in matches}
    return matches | _confirm_matches(segments, candidates, prediction, [*occupied, *matches.values()])


def find_partial_matches(
    segments: Mapping[int, TruthSegment], prediction: str, occupied: Sequence[Span]
) -> list[SpanExtension]:
    """The spans outside `occupied` that match only the first or the last words of one of `segments`."""
    free_spans = find_free_spans(occupied, len(prediction))
    partial = {key: replace(segment, anchors=segment.edge_anchors[:1]) for key, segment in segments.items()}
    matches = find_anchored_matches(partial, prediction)
    return [match for match in matches.values() if clip_span(match.span, free_spans) == match.span]


def clip_span(span: Span, free_spans: Sequence[Span]) -> Span | None:
    """The part of `span` in the one of the sorted `free_spans` that holds its midpoint."""
    bounds = _find_enclosing_span(sum(span) // 2, free_spans)
    return bounds and (max(span[0], bounds[0]), min(span[1], bounds[1]))


def _find_enclosing_span(offset: int, spans: Sequence[Span]) -> Span | None:
    index = bisect_right(spans, offset, key=lambda span: span[0]) - 1
    return spans[index] if index >= 0 and offset < spans[index][1] else None


def _confirm_matches(
    segments: Mapping[int, TruthSegment], candidates: dict[int, Span], prediction: str, occupied: Sequence[Span]
) -> dict[int, Span]:
    """Fits each candidate span to whole words outside `occupied`, and returns those that match their segment."""
    free_spans = find_free_spans(occupied, len(prediction)) if candidates else []
    matches, previous_end = {}, 0
    for key, (start, end) in sorted(candidates.items(), key=lambda item: item[1]):
        middle = (start + end) // 2
        if middle < previous_end or not (bounds := _find_enclosing_span(middle, free_spans)):
            continue
        low, high = max(bounds[0], previous_end), bounds[1]
        distance, span = fit_span(segments[key].text, prediction, (max(start, low), min(end, high)), (low, high))
        if distance <= segments[key].max_distance:
            matches[key], previous_end = span, span[1]
    return matches
