"""Maps box fields to roles by their standard names, ignoring letter case and punctuation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from acopbench.formats.columns import CORNER_HEADERS, QUAD_HEADERS, SIZE_HEADERS, normalize_column_name
from acopbench.model.problems import create_validation_error
from acopbench.truth.options import ABSENT, DatasetOptions

_ID_NAMES = "id box_id annotation_id region_id ids box_ids"
_LABEL_NAMES = (
    "label labels rectanglelabels polygonlabels box_type category_name category categories class type category_id"
)
_TEXT_NAMES = "transcription transcriptions transcript text texts content"
_ROTATION_NAMES = "rotation rotations"
_BOX_NAMES = "bbox box bboxes boxes bounding_box bounding_boxes rect rectangle"
_POLYGON_NAMES = "points polygon polygons poly vertices"


@dataclass(frozen=True, slots=True)
class PositionFields:
    """The field or fields that contain a box's coordinates."""

    names: tuple[str, ...]
    format: str | None
    """`corners`, `xywh` or `points`, if the names imply one."""


@dataclass(frozen=True, slots=True)
class BoxFieldRoles:
    """The field names for each part of a box, in order of priority."""

    id: tuple[str, ...]
    label: tuple[str, ...]
    text: tuple[str, ...]
    rotation: tuple[str, ...]
    positions: tuple[PositionFields, ...]
    lines: tuple[str, ...]
    page_size: tuple[str, ...]
    """Label Studio repeats the page's width and height in each box."""


def match_names(names: Iterable[str], default_names: str) -> tuple[str, ...]:
    """The names that match one in the space-separated list `default_names`, in that list's order."""
    return _match_names_cached(tuple(names), default_names)


@lru_cache(maxsize=256)
def _match_names_cached(names: tuple[str, ...], default_names: str) -> tuple[str, ...]:
    keys = {normalize_column_name(name): name for name in reversed(names)}
    return tuple(keys[key] for key in map(normalize_column_name, default_names.split()) if key in keys)


@lru_cache(maxsize=256)
def find_fields(names: tuple[str, ...], options: DatasetOptions) -> BoxFieldRoles:
    def resolve_role(override: str | None, default_names: str) -> tuple[str, ...]:
        return (
            match_names(names, default_names)
            if override is None
            else (override,)
            if override in names and override != ABSENT
            else ()
        )

    rotation = resolve_role(options.rotation_field, _ROTATION_NAMES)
    if options.box_field:
        positions = _parse_box_field_option(names, options.box_field)
    else:
        boxes, coordinate_fields = (
            [PositionFields((name,), None) for name in match_names(names, _BOX_NAMES)],
            find_coordinate_fields(names),
        )
        # Beside four fields and their rotation, a `bbox` may hold the bounds of the box after rotation.
        positions = coordinate_fields + boxes if rotation else boxes + coordinate_fields
        positions += [PositionFields((name,), "points") for name in match_names(names, _POLYGON_NAMES)]
    return BoxFieldRoles(
        resolve_role(options.id_field, _ID_NAMES),
        resolve_role(options.label_field, _LABEL_NAMES),
        resolve_role(options.text_field, _TEXT_NAMES),
        rotation,
        tuple(positions),
        match_names(names, "line_boxes"),
        match_names(names, "original_width original_height"),
    )


def find_coordinate_fields(names: tuple[str, ...]) -> list[PositionFields]:
    """The four coordinate fields, such as x1, y1, x2 and y2, or the eight of a quadrilateral, if present."""
    for box_format, choices in (("points", QUAD_HEADERS), ("corners", CORNER_HEADERS), ("xywh", SIZE_HEADERS)):
        for default_names in choices:
            if len(matches := match_names(names, default_names)) == len(default_names.split()):
                return [PositionFields(matches, box_format)]
    return []


def _parse_box_field_option(names: tuple[str, ...], box_field: str) -> list[PositionFields]:
    requested_names = tuple(name.strip() for name in box_field.split(","))
    if len(requested_names) not in (1, 4):
        raise create_validation_error(
            "bad-option", f"--box-field takes one name or four comma-separated names, got {box_field!r}."
        )
    if not set(requested_names) <= set(names):
        return []
    return find_coordinate_fields(requested_names) or [
        PositionFields(
            requested_names,
            "points" if match_names(requested_names, _POLYGON_NAMES) and len(requested_names) == 1 else None,
        )
    ]
