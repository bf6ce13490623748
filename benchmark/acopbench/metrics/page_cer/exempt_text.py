"""Removes from a prediction the text that a filter exempts.

That is each match of an excluded box, plus other text that matches no included box, up to an allowance. The remainder
is the same whether an excluded box was recognized, misrecognized or skipped.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from acopbench.metrics.page_cer import rules
from acopbench.metrics.page_cer.segment_matching import (
    SegmentedTruth,
    TruthSegment,
    clip_span,
    exceeds_chance,
    find_anchored_matches,
    find_detached_edges,
    find_misread_edges,
    find_partial_matches,
    find_unanchored_matches,
    is_joined,
)
from acopbench.text import box_order
from acopbench.text.edit_distance import compute_distance
from acopbench.text.span_search import NGRAM_SIZE, Span, find_free_spans, find_shared_ngrams

_MAX_MISPLACED_GAP = 4 * NGRAM_SIZE
"""Misplaced n-grams that start at most this far apart form one passage with recognition errors."""


def remove_exempt_text(truth: SegmentedTruth, excluded: frozenset[int]) -> tuple[str, list[Span]]:
    """The prediction of the unfiltered alignment without its exempt text, and the spans removed."""
    page_alignment, lines = truth.page_alignment, truth.lines
    texts, prediction = page_alignment.texts, page_alignment.alignment.prediction
    included_lines = [
        box_order.join_texts(texts, included) for line in lines if (included := [b for b in line if b not in excluded])
    ]
    if not prediction or (included_lines and box_order.find_exact_order(included_lines, prediction)):
        return prediction, []
    segments = truth.split_segments(excluded)
    if not page_alignment.alignment.edits:
        spans = [segment.aligned_span for segment in segments if segment.is_excluded]
        return box_order.join_texts(texts, [box for box in page_alignment.order if box not in excluded]), spans

    included_spans, excluded_spans, hyphen_offsets = _assign_text(segments, prediction)
    unassigned = _find_trimmed_free_spans(prediction, included_spans + excluded_spans)
    if unassigned:
        misplaced = _find_misplaced_text(segments, prediction, unassigned)
        unassigned = _find_trimmed_free_spans(prediction, included_spans + excluded_spans + misplaced)

    # A passage and a box each count with one separating space.
    allowance = int(rules.ALLOWANCE_FACTOR * sum(len(texts[box]) + 1 for box in excluded))
    exempt_spans, remainders = excluded_spans, []
    for start, end in sorted(unassigned, key=lambda span: span[0] - span[1]):
        if allowance > end - start:
            exempt_spans.append((start, end))
        elif allowance > 0:
            remainders.append((end - allowance, end))
        allowance -= end - start + 1
    fragments = []
    for start, end in _find_trimmed_free_spans(prediction, exempt_spans):
        fragment = prediction[start:end]
        for cut_start, cut_end in remainders:
            if start <= cut_start < end:
                fragment = prediction[start:cut_start] + prediction[cut_end:end]
        fragments.append(fragment + "-" * (end in hyphen_offsets))
    return box_order.join_texts(fragments, range(len(fragments))), sorted(exempt_spans + remainders)


def _assign_text(segments: Sequence[TruthSegment], prediction: str) -> tuple[list[Span], list[Span], set[int]]:
    """Returns the spans of included boxes, those of excluded boxes, and the offsets of included joined hyphens."""
    included = {index: segment for index, segment in enumerate(segments) if not segment.is_excluded}
    excluded = {index: segment for index, segment in enumerate(segments) if segment.is_excluded}

    # If an included box contains an excluded box's text, the alignment may assign that text to either. The included
    # box takes precedence, so such an excluded box is searched for afterwards.
    unmatched = _join_unmatched_text(included.values())
    distinct = {index: segment for index, segment in excluded.items() if segment.text not in unmatched}
    candidates = {
        index: match
        for index, match in find_anchored_matches(distinct, prediction).items()
        if _matches_segment(excluded[index], prediction[slice(*match.span)])
    }
    boundaries = sorted(offset for index in candidates for offset in excluded[index].get_exact_edges())

    extensions = find_anchored_matches(included, prediction, boundaries)
    included_matches = {index: extension.span for index, extension in extensions.items()}
    included_spans: list[Span] = []
    for index, (start, end) in included_matches.items():
        offsets = [start, *chain(*included[index].insertions), end]
        included_spans += zip(offsets[::2], offsets[1::2], strict=True)
    excluded_spans = [match.span for match in candidates.values()]

    pending = {index: segment for index, segment in included.items() if index not in included_matches}
    matches = find_unanchored_matches(pending, prediction, included_spans + excluded_spans)
    included_matches |= matches
    included_spans += matches.values()
    pending = {index: segment for index, segment in pending.items() if index not in matches}
    partial_matches = find_partial_matches(pending, prediction, included_spans + excluded_spans)
    included_spans += [match.span for match in partial_matches]

    pending = {index: segment for index, segment in excluded.items() if index not in candidates}
    excluded_spans += find_unanchored_matches(pending, prediction, included_spans + excluded_spans).values()
    included_spans += find_detached_edges([*extensions.values(), *partial_matches], prediction, included_spans)

    free_spans = find_free_spans(included_spans, len(prediction))
    excluded_spans = [clipped for span in excluded_spans if (clipped := clip_span(span, free_spans))]
    excluded_spans += find_misread_edges(candidates.values(), prediction, included_spans + excluded_spans)
    ends = [end for index, (_, end) in included_matches.items() if included[index].is_hyphenated]
    return included_spans, excluded_spans, {end for end in ends if is_joined(prediction, end)}


def _matches_segment(segment: TruthSegment, text: str) -> bool:
    limit = segment.max_distance
    if abs(len(segment.text) - len(text)) > limit:
        return False
    upper_bound = len(segment.text) + len(text) - 2 * int(segment.anchors[:, 2].sum())
    return (
        upper_bound <= limit
        or compute_distance(segment.text, text, distance_hint=limit // 4, max_distance=limit) <= limit
    )


def _join_unmatched_text(segments: Iterable[TruthSegment]) -> str:
    """The parts of `segments` that are outside their anchors, separated by newlines."""
    return "\n".join([part for segment in segments for part in segment.unmatched_parts])


def _find_misplaced_text(segments: Sequence[TruthSegment], prediction: str, unassigned: Sequence[Span]) -> list[Span]:
    """The whole words in the `unassigned` spans that match included text which is missing from its position."""
    unmatched = _join_unmatched_text([segment for segment in segments if not segment.is_excluded])
    passages = [prediction[start:end] + "\t" for start, end in unassigned]
    passage_starts = np.cumsum([0, *map(len, passages)])
    ngram_starts = np.sort(find_shared_ngrams(unmatched, "".join(passages))[1])
    owners = np.searchsorted(passage_starts, ngram_starts, "right") - 1
    is_break = (np.diff(ngram_starts) > _MAX_MISPLACED_GAP) | (np.diff(owners) > 0)
    spans = []
    for cluster in np.split(np.arange(len(ngram_starts)), np.flatnonzero(is_break) + 1) if len(ngram_starts) else ():
        starts, owner = ngram_starts[cluster], owners[cluster[0]]
        matches = np.split(starts, np.flatnonzero(np.diff(starts) > 1) + 1)
        if exceeds_chance(len(match) + NGRAM_SIZE - 1 for match in matches):
            low, high = unassigned[owner]
            first, last = (starts[[0, -1]] - passage_starts[owner] + low).tolist()
            start, end = prediction.rfind(" ", low, first + 1), prediction.find(" ", last + NGRAM_SIZE - 1, high)
            spans.append((max(start + 1, low), high if end < 0 else end))
    return spans


def _find_trimmed_free_spans(prediction: str, occupied: Sequence[Span]) -> list[Span]:
    """The spans outside `occupied`, without the spaces at their ends."""
    spans = [
        (start + (prediction[start] == " "), end - (prediction[end - 1] == " "))
        for start, end in find_free_spans(occupied, len(prediction))
    ]
    return [(start, end) for start, end in spans if start < end]
