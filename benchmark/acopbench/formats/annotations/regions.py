"""The output of the truth readers: regions in the file's units, with region types mapped to labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from acopbench.formats.parsed import Extent
from acopbench.model.lines import form_lines
from acopbench.model.page import HEADER_LABELS, IMAGE_LABELS, Box, Point, Rect

_LABEL_SYNONYMS = {
    "Text": "text paragraph mainzone",
    "Headline": "heading title",
    "Subhead": "subheading subtitle subheadline",
    "Photo": "photograph image picture imageregion",
    "Graphics": "graphic illustration drawing chart map logo decoration graphiczone graphicregion linedrawingregion "
    "chartregion mapregion",
    "SealFigure": "stamp seal stampzone sealzone",
}
_LABELS = {label.lower(): label for label in (*IMAGE_LABELS, *HEADER_LABELS)} | {
    name: label for label, names in _LABEL_SYNONYMS.items() for name in names.split()
}


@dataclass(frozen=True, slots=True)
class AnnotatedPage:
    boxes: list[Box]
    size: Extent | None
    image: str
    """The name of the scan, as the file gives it."""
    unit: str = "pixel"
    status: str = ""


class AnnotatedLine(NamedTuple):
    rect: Rect | None
    text: str
    rank: int | None = None
    """Its index in its region's reading order, if the file states one."""


def build_box_from_lines(
    id_: str, labels: tuple[str, ...], rect: Rect, outline: tuple[Point, ...], lines: Sequence[AnnotatedLine]
) -> Box:
    """Orders `lines` by rank if all have one, and otherwise top to bottom, as for predictions."""
    lines = [line for line in lines if line.text.strip()]
    rects = [line.rect for line in lines if line.rect]
    if all(line.rank is not None for line in lines):
        lines.sort(key=lambda line: line.rank or 0)
    elif len(rects) == len(lines):
        line_groups = form_lines(range(len(lines)), rects, [line.text for line in lines])
        lines = [lines[index] for group in line_groups for index in group]
    text = "\n".join(line.text for line in lines)
    return Box(id_, labels, rect, text, outline, tuple(line.rect for line in lines if line.rect))


def map_region_type(region_type: str) -> str:
    """Returns the equivalent label, or `region_type` unchanged. SegmOnto's `:subtype#number` is ignored."""
    return _LABELS.get(re.sub(r"[:#].*|[\W_]", "", region_type, flags=re.DOTALL).lower(), region_type)
