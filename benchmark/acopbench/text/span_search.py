"""Locates the text of each truth box in a prediction."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from acopbench.text.edit_distance import to_code_points

Span = tuple[int, int]
"""Start and end offsets in the prediction."""

NGRAM_SIZE = 8
_EDGE_NGRAM_COUNT = 21
_MIN_SIMILARITY, _MIN_CONFIRMING_SIMILARITY = 55, 75
_MAX_FUZZY_SEARCH_LENGTH = 256
_SEARCH_BUDGET = 40_000_000
"""The maximum total number of characters that the fuzzy searches of one page may scan."""
_MIN_SEARCH_WINDOW = 2000
_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5)
_SEPARATOR = "\n"  # never occurs in normalized text


def locate_texts(texts: Sequence[str], prediction: str) -> dict[int, Span]:
    """Maps the index of each located text to its span. Uses shared n-grams first, then searches the free spans."""
    return locate_remaining_texts(texts, prediction, _locate_by_ngrams(texts, prediction), _MAX_FUZZY_SEARCH_LENGTH)


def locate_remaining_texts(
    texts: Sequence[str], prediction: str, spans: dict[int, Span], max_fuzzy_length: int
) -> dict[int, Span]:
    """Returns `spans` plus those of the other `texts`. A text over `max_fuzzy_length` needs an exact match."""
    queries = {box: text for box, text in enumerate(texts) if box not in spans}
    free_spans = find_free_spans(spans.values(), len(prediction))
    return spans | _locate_by_search(queries, prediction, free_spans, max_fuzzy_length)


def find_free_spans(spans: Iterable[Span], length: int) -> list[Span]:
    """The ranges of `[0, length)` outside `spans`, except single characters between two spans."""
    free_spans, position = [], 0
    for start, end in sorted([*spans, (length, length)]):
        if start - position > (position > 0 and start < length):
            free_spans.append((position, start))
        position = max(position, end)
    return free_spans


def _locate_by_ngrams(texts: Sequence[str], prediction: str) -> dict[int, Span]:
    """Each n-gram that is unique in the truth votes for the start offset of its box. The median vote is used."""
    truth_offsets, prediction_offsets, is_unique = find_shared_ngrams(_SEPARATOR.join(texts), prediction)
    lengths = np.array([len(text) for text in texts], np.int64)
    starts = np.concatenate([[0], (lengths + 1).cumsum()])
    edges = np.searchsorted(truth_offsets, starts)
    counts, unique_counts = np.diff(edges), np.diff(np.searchsorted(truth_offsets[is_unique], starts))
    # A few shared n-grams may be coincidental if the box is long, or if the prediction repeats them.
    boxes = np.flatnonzero((counts > lengths // 100) & ((counts >= NGRAM_SIZE) | (unique_counts > 0)))
    if not len(boxes):
        return {}
    offsets = truth_offsets - starts[:-1].repeat(counts)
    votes = prediction_offsets - offsets
    # A distinct bias per box lets one sort order the votes within every box.
    box_biases = (np.arange(len(texts)) * (starts[-1] + len(prediction))).repeat(counts)
    medians = (np.sort(votes + box_biases) - box_biases).take(edges[:-1] + counts // 2, mode="clip")
    inliers = np.flatnonzero(np.abs(votes - medians.repeat(counts)) <= (NGRAM_SIZE + lengths // 4).repeat(counts))
    offsets, votes, edges = offsets[inliers], votes[inliers], np.searchsorted(inliers, edges)
    heads, tails = _find_outermost_votes(votes, edges[boxes], edges[boxes + 1])
    ends = np.transpose([boxes, offsets[heads], votes[heads], offsets[tails], votes[tails]]).tolist()
    return {box: span for box, *edge_votes in ends if (span := _compute_span(texts[box], prediction, *edge_votes))}


def _find_outermost_votes(
    votes: NDArray[np.int64], starts: NDArray[np.intp], stops: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each range of `votes`, the indices of the first and last votes near the median at their end."""
    steps, counts = np.arange(_EDGE_NGRAM_COUNT), np.minimum(stops - starts, _EDGE_NGRAM_COUNT)
    indices = np.array([starts[:, None] + steps, stops[:, None] - 1 - steps])  # by end, range and step inward
    edge_votes = np.where(steps < counts[:, None], votes.take(indices, mode="clip"), np.inf)
    medians = np.sort(edge_votes)[:, np.arange(len(counts)), counts // 2, None]
    inward = (np.abs(edge_votes - medians) <= 3 * NGRAM_SIZE).argmax(axis=2)
    return np.array([starts + inward[0], stops - 1 - inward[1]])


def _compute_span(text: str, prediction: str, head: int, first: int, tail: int, last: int) -> Span | None:
    """`head` and `tail` are the offsets in `text` of its outermost n-grams; `first` and `last` are their votes."""
    start, end = max(first, 0), min(last + len(text), len(prediction))
    if len(text) <= _MAX_FUZZY_SEARCH_LENGTH:
        return (start, end) if fuzz.ratio(text, prediction[start:end]) >= _MIN_CONFIRMING_SIMILARITY else None
    if fuzz.ratio(text[:head], prediction[start : first + head]) < _MIN_SIMILARITY:  # the prefix is missing
        start = first + head
    if fuzz.ratio(text[tail + NGRAM_SIZE :], prediction[last + tail + NGRAM_SIZE : end]) < _MIN_SIMILARITY:
        end = last + tail + NGRAM_SIZE
    return min(start, end), max(start, end)


def find_shared_ngrams(truth: str, prediction: str) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """Finds the shared n-grams that are unique in `truth`.

    Returns their offsets in `truth`, their first offsets in `prediction`, and whether each is unique there too. Each
    n-gram is packed into one integer, hash in the high bits and offset in the low bits, so one sort groups equal
    n-grams.
    """
    combined = f"{truth}{_SEPARATOR * 2}{prediction}{_SEPARATOR * NGRAM_SIZE}"
    keys = hash_ngrams(combined, NGRAM_SIZE)
    offset_mask = np.uint64(2 ** len(combined).bit_length() - 1)
    keys &= ~offset_mask
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    positions = (keys & offset_mask).view(np.int64)
    is_repeat = np.concatenate([[False], keys[1:] ^ keys[:-1] <= offset_mask, [False]])  # same hash as previous
    is_first_of_pair = (
        ~is_repeat[:-2] & is_repeat[1:-1] & (positions[:-1] < len(truth)) & (positions[1:] >= len(truth) + 2)
    )
    indices = np.flatnonzero(is_first_of_pair)
    indices = np.sort(positions[indices] << 32 | indices) & (2**32 - 1)  # sorts by offset, faster than argsort
    return positions[indices], positions[indices + 1] - len(truth) - 2, ~is_repeat[indices + 2]


def hash_ngrams(text: str, size: int) -> NDArray[np.uint64]:
    """Hashes each n-gram of `text`. `size` must be a power of two, at most 32."""
    hashes = to_code_points(text).astype(np.uint64)
    for power, factor in enumerate(_HASH_MULTIPLIERS[: size.bit_length() - 1]):
        hashes = hashes[: -(2**power)] * np.uint64(factor) + hashes[2**power :]
    return hashes * np.uint64(0xD6E8FEB86659FD93)


def _locate_by_search(
    queries: dict[int, str], prediction: str, free_spans: list[Span], max_fuzzy_length: int
) -> dict[int, Span]:
    """Greedy search: the highest-scoring query claims its span, and the others are searched again without it."""
    queries = {box: text for box, text in queries.items() if len(text) <= max_fuzzy_length or text in prediction}
    if not queries or not free_spans:
        return {}
    # Repetitive output leaves very long free spans, so only `window_size` characters at each end are searched.
    window_size = max(sum(map(len, queries.values())) + len(queries), _MIN_SEARCH_WINDOW)
    parts = [
        part
        for start, end in free_spans
        for part in (
            [(start, end)]
            if end - start <= 2 * window_size
            else [(start, start + window_size), (end - window_size, end)]
        )
    ]
    chunks = [f"{_SEPARATOR} {prediction[start:end]} " for start, end in parts]
    free_text, chunk_starts = "".join(chunks), list(accumulate(map(len, chunks), initial=0))

    spans, budget = {}, _SEARCH_BUDGET
    queue = [(-float(len(text)), box) for box, text in queries.items()]
    heapq.heapify(queue)
    while queue:
        _, box = heapq.heappop(queue)
        text = queries[box]
        # `score` is the text's length for an exact whole-word match, and less for a fuzzy match.
        score, start = float(len(text)), free_text.find(f" {text} ") + 1
        end = start + len(text)
        if not start:
            budget -= len(free_text)
            score, start, end = (
                _find_fuzzy_match(text, free_text) if budget > 0 and len(text) <= max_fuzzy_length else (0, 0, 0)
            )
        if score <= 0:
            continue
        if queue and -score > queue[0][0]:
            heapq.heappush(queue, (-score, box))
            continue
        part = bisect_right(chunk_starts, (start + end) // 2) - 1
        shift = parts[part][0] - chunk_starts[part] - 2
        spans[box] = max(start + shift, parts[part][0]), min(end + shift, parts[part][1])
        free_text = free_text[:start] + _SEPARATOR * (end - start) + free_text[end:]
    return spans


def _find_fuzzy_match(text: str, free_text: str) -> tuple[float, int, int]:
    match = fuzz.partial_ratio_alignment(f" {text} ", free_text, score_cutoff=_MIN_SIMILARITY)
    return (len(text) * (match.score - 50) / 50 - 0.5, match.dest_start + 1, match.dest_end - 1) if match else (0, 0, 0)
