"""Searches for the order of the truth boxes that minimizes the edit distance to a prediction.

The general problem is hard, but on real pages it suffices to locate each box's text in the prediction and sort by
offset. The distance is exact for the resulting order, so a suboptimal order can only raise the error rate.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from acopbench.text.edit_distance import compute_distance
from acopbench.text.levenshtein import compute_page_distance
from acopbench.text.normalization import normalize_text
from acopbench.text.span_search import Span, find_free_spans, locate_texts

_MAX_BACKTRACKING_STEPS = 20_000
_MAX_LOCAL_SEARCH_BOXES = 12
_MAX_LOCAL_SEARCH_CELLS = 300_000_000
"""The maximum number of edit-distance cells for one round of trying each box at each position."""


@dataclass(frozen=True, slots=True)
class BoxOrder:
    order: list[int]
    unmatched: frozenset[int]
    """The indices of the boxes that have no corresponding text in the prediction."""


def find_best_order(texts: Sequence[str], prediction: str, candidate_orders: Iterable[Sequence[int]] = ()) -> BoxOrder:
    """Orders normalized `texts`. The result is never worse than the input order or any of `candidate_orders`."""
    initial = order_by_location(texts, prediction)
    best = initial.order
    edits = compute_distance(join_texts(texts, best), prediction, distance_hint=len(prediction) // 8)
    if not prediction or (not edits and best == sorted(best)):
        return initial
    for order in map(list, (*candidate_orders, range(len(texts)))):
        if order != best and (candidate_edits := compute_order_distance(texts, order, prediction, edits)) <= edits:
            best, edits = order, candidate_edits
    if edits and (exact := find_exact_order(texts, prediction)):
        return BoxOrder(exact, frozenset())
    return BoxOrder(refine_order(texts, best, prediction, edits), initial.unmatched)


def order_by_location(texts: Sequence[str], prediction: str) -> BoxOrder:
    """The initial order of the search: the boxes sorted by the offset of their text in `prediction`."""
    input_order = list(range(len(texts)))
    if not prediction or join_texts(texts, input_order) == prediction:
        return BoxOrder(input_order, frozenset(() if prediction else input_order))
    return order_by_spans(texts, locate_texts(texts, prediction), len(prediction))


def order_by_spans(texts: Sequence[str], spans: dict[int, Span], length: int) -> BoxOrder:
    """Orders all boxes, given the `spans` of some of them in a prediction of `length` characters."""
    positions, unmatched = _assign_positions(texts, spans, length)
    return BoxOrder(sorted(range(len(texts)), key=positions.__getitem__), frozenset(unmatched))


def join_texts(texts: Sequence[str], order: Iterable[int]) -> str:
    """Joins `texts` in `order` with spaces. The result is normalized."""
    return "".join(get_joined_parts(texts, order))


def get_joined_parts(texts: Sequence[str], order: Iterable[int]) -> list[str]:
    """Each text with its leading space. The only normalization needed is to join a word hyphenated across texts."""
    parts: list[str] = []
    for box in order:
        part = f" {texts[box]}" if parts else texts[box]
        if parts and parts[-1].endswith("-") and parts[-1][-2:-1].isalpha() and part[1:2].isalpha():
            junction = normalize_text(parts[-1][-2:] + part[:2])
            parts[-1], part = parts[-1][:-2] + junction[0], junction[1:] + part[2:]
        parts.append(part)
    return parts


def compute_order_distance(texts: Sequence[str], order: Iterable[int], prediction: str, max_distance: int) -> int:
    """The edit distance from the joined `texts` to `prediction`. Exact up to `max_distance`."""
    return compute_page_distance(join_texts(texts, order), prediction, max_distance)


def _assign_positions(texts: Sequence[str], spans: dict[int, Span], length: int) -> tuple[dict[int, float], set[int]]:
    """Returns a sort position for every box, and the indices of the unmatched boxes.

    A box without a span may be badly misrecognized. It is assigned a free span of at least half its length: the one
    adjacent to its neighbor in the input order if possible, otherwise the closest in length.
    """
    positions = {box: (start + end) / 2 for box, (start, end) in spans.items()}
    free_spans = find_free_spans(spans.values(), length)
    free_lengths = {start: end - start for start, end in free_spans}
    starts_by_end = {end: start for start, end in free_spans}
    following_starts = {box: spans[box][1] for box in spans}  # per box, the start of the next free span

    def assign_position(box: int, start: int) -> None:
        positions[box], following_starts[box] = start + 0.25, start
        free_lengths[start] -= len(texts[box]) + 1

    def has_capacity(box: int, start: int | None) -> bool:
        return start in free_lengths and 2 * (free_lengths[start] - 1) >= len(texts[box])

    unlocated = [box for box in range(len(texts)) if box not in spans]
    for box in unlocated:
        adjacent_starts = (
            following_starts.get(box - 1) if box else 0,
            starts_by_end.get(spans[box + 1][0]) if box + 1 in spans else None,
        )
        if (start := next((start for start in adjacent_starts if has_capacity(box, start)), None)) is not None:
            assign_position(box, start)
    unmatched = set()
    for box in sorted(set(unlocated) - positions.keys(), key=lambda box: (-len(texts[box]), box)):
        start = min(
            free_lengths,
            key=lambda start: abs(free_lengths[start] - len(texts[box])) + length * (free_lengths[start] < 2),
            default=None,
        )
        if not has_capacity(box, start):
            unmatched.add(box)
        if start is None or free_lengths[start] < 2:
            positions[box] = length
        else:
            assign_position(box, start)
    return positions, unmatched


def find_exact_order(texts: Sequence[str], prediction: str) -> list[int] | None:
    """An order with distance 0, or None. Backtracking finds it even if boxes share words, unlike per-box search."""
    # Joining a hyphenated word removes two characters: the hyphen and the space.
    join_count, remainder = divmod(sum(map(len, texts)) + len(texts) - 1 - len(prediction), 2)
    if remainder or not 0 <= join_count <= sum(text.endswith("-") for text in texts):
        return None
    unused: dict[str, list[int]] = defaultdict(list)
    for box, text in reversed(list(enumerate(texts))):
        unused[text].append(box)
    by_initial = defaultdict(list)
    for text in sorted(unused, key=len, reverse=True):
        by_initial[text[0]].append(text)
    padded = f"{prediction} "

    def generate_steps(start: int) -> Iterator[tuple[str, int]]:
        for text in by_initial[padded[start : start + 1]]:
            for joined_form in (f"{text} ", text[:-1])[: 1 + text.endswith("-")]:  # a hyphenated word may be joined
                if unused[text] and joined_form and padded.startswith(joined_form, start):
                    yield text, start + len(joined_form)

    order: list[int] = []
    choices = [generate_steps(0)]
    for _ in range(2 * len(texts) + _MAX_BACKTRACKING_STEPS):
        if step := next(choices[-1], None):
            order.append(unused[step[0]].pop())
            choices.append(generate_steps(step[1]))
            if len(order) == len(texts) and join_texts(texts, order) == prediction:
                return order
        elif order:
            choices.pop()
            unused[texts[order[-1]]].append(order.pop())
        else:
            break
    return None


def refine_order(texts: Sequence[str], order: list[int], prediction: str, edits: int) -> list[int]:
    """Local search: moves one box at a time while that reduces `edits`. Skipped if the page exceeds the limits."""
    box_count, cell_count = len(texts), sum(map(len, texts)) * min(len(prediction), 2 * edits + 64)
    if box_count > _MAX_LOCAL_SEARCH_BOXES or box_count**2 * cell_count > _MAX_LOCAL_SEARCH_CELLS:
        return order
    while edits:
        previous_edits = edits
        for candidate in _generate_moves(order):
            if edits and (candidate_edits := compute_order_distance(texts, candidate, prediction, edits - 1)) < edits:
                order, edits = candidate, candidate_edits
        if edits == previous_edits:
            break
    return order


def _generate_moves(order: list[int]) -> Iterator[list[int]]:
    for old_index, box in enumerate(order):
        others = order[:old_index] + order[old_index + 1 :]
        yield from (
            [*others[:new_index], box, *others[new_index:]]
            for new_index in range(len(order))
            if new_index not in (old_index, old_index - 1)
        )
