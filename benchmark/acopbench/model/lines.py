"""Groups the rows that are assigned to a truth box into lines."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from itertools import groupby

RectsByIndex = Sequence[Sequence[float]] | Mapping[int, Sequence[float]]

_MAX_CANDIDATE_COUNT = 64
"""How many lines above a member, and how many below, it may continue. This keeps stacked rows linear in time."""


def form_lines(members: Sequence[int], rects: RectsByIndex, texts: Sequence[str]) -> list[list[int]]:
    """Groups `members` into lines, sorted from the top.

    In x order, each member continues the line whose last member is y-aligned with it and not x-aligned, the nearest
    by y-center if there are several. Centers and lengths are doubled, which keeps integer coordinates exact.
    """
    if len(members) < 2:
        return [[member] for member in members]
    ordered = sorted([(rects[member], texts[member], member) for member in members])
    if min([rect[0] + rect[2] for rect, _, _ in ordered]) >= 2 * ordered[-1][0][0]:
        # Fast path: no member starts right of another's center, so each is a line.
        return [[member] for _, _, member in sorted(ordered, key=lambda item: item[0][1] + item[0][3])]
    lines: list[list[int]] = []
    # A line is pending until the sweep passes the center of its last member. Only then can it be continued.
    pending: list[tuple[float, float, int]] = []
    active: list[tuple[float, int]] = []
    max_height = 0.0
    for (x1, y1, x2, y2), _, member in ordered:
        while pending and pending[0][0] < 2 * x1:
            _, last_center, line = heappop(pending)
            insort(active, (last_center, line))
            last = rects[lines[line][-1]]
            max_height = max(max_height, last[3] - last[1])
        center, height = y1 + y2, y2 - y1
        nearest = None
        if active:
            search_radius = max(height, max_height)
            middle = bisect_left(active, (center, 0))
            first = bisect_left(active, (center - search_radius, 0), max(middle - _MAX_CANDIDATE_COUNT, 0))
            for index in range(first, min(middle + _MAX_CANDIDATE_COUNT, len(active))):
                last_center, line = active[index]
                if last_center > center + search_radius:
                    break
                last = rects[lines[line][-1]]
                gap = abs(last_center - center)
                fits = gap <= max(height, last[3] - last[1]) and x1 + x2 > 2 * last[2]
                if fits and (nearest is None or (gap, line) < nearest[:2]):
                    nearest = gap, line, index
        if nearest is None:
            line = len(lines)
            lines.append([member])
        else:
            line = active.pop(nearest[2])[1]
            lines[line].append(member)
        heappush(pending, (x1 + x2, center, line))

    def compute_mean_center(line: list[int]) -> float:
        if len(line) == 1:
            return rects[line[0]][1] + rects[line[0]][3]
        return sum(rects[member][1] + rects[member][3] for member in line) / len(line)

    return sorted(lines, key=compute_mean_center)


def sort_by_truth_lines(lines: list[list[int]], matches: Mapping[int, int | None]) -> list[list[int]]:
    """Regroups `lines` by each row's truth line in `matches`. An unmatched row follows the previous row."""
    keyed_rows, match = [], -1
    for number, line in enumerate(lines):
        for row in line:
            match = match if (row_match := matches[row]) is None else row_match
            keyed_rows.append(((match, number), row))
    keyed_rows.sort(key=lambda item: item[0])
    return [[row for _, row in line] for _, line in groupby(keyed_rows, key=lambda item: item[0])]
