"""Matches the regions of two runs, which may merge the truth boxes differently."""

from collections.abc import Callable, Iterable, Iterator, Sequence


def group_overlapping_regions[Region](
    regions_a: Sequence[Region], regions_b: Sequence[Region], get_box_ids: Callable[[Region], Iterable[str]]
) -> Iterator[tuple[list[Region], list[Region]]]:
    """Yields the connected components of regions that share a box, as (A, B) lists. One list may be empty."""
    regions_by_box = [
        {box: region for region in side for box in get_box_ids(region)} for side in (regions_a, regions_b)
    ]
    for start_box in [*regions_by_box[0], *regions_by_box[1]]:
        queue = [start_box]
        group: tuple[list[Region], list[Region]] = ([], [])
        for box in queue:  # breadth-first search: the loop appends to `queue`
            for unvisited, group_regions in zip(regions_by_box, group, strict=True):
                if box in unvisited:
                    group_regions.append(unvisited[box])
                    for region_box in get_box_ids(group_regions[-1]):
                        queue.append(region_box)
                        unvisited.pop(region_box, None)
        if any(group):
            yield group
