"""Infers the format and units of box coordinates, once for all pages.

A wrong choice would silently give a wrong score, so ambiguous boxes are rejected.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.formats.annotations.shapes import compute_corners_rect, compute_rotated_corners, normalize_outline
from acopbench.model.geometry import compute_ious
from acopbench.model.page import Point, Rects, Size
from acopbench.model.problems import Refused, create_validation_error
from acopbench.truth.annotations import POINTS, UNSTATED, XYWH, RawGeometry
from acopbench.truth.dataset import ShapesByBox
from acopbench.truth.options import BOX_FORMATS, BOX_UNITS

BoxMask = NDArray[np.bool_]
GRID_SIZES = {"percent": 100, "0-1": 1, "0-1000": 1000}
EDGE_TOLERANCE = 0.05
"""How far a box may exceed the page bounds and still count as on the page, as a fraction of the page size."""
MIN_EXTENT = 0.5
"""The fraction of the page width or height that the boxes must reach."""
FULL_EXTENT, SPARSE_EXTENT = 0.8, 0.6
"""Boxes fill their pages if they reach `FULL_EXTENT` on both axes, and do not if either is under `SPARSE_EXTENT`."""
MIN_CONCLUSIVE_BOX_COUNT = 10
"""With this many boxes, a convention is unlikely to fit by chance."""
MAX_OUTLIER_FRACTION = 0.02
"""The fraction of boxes that may be invalid under the correct convention."""
_NEGLIGIBLE_ROTATION_DEGREES = 10


class BoxConvention(NamedTuple):
    format: str
    units: str

    def __str__(self) -> str:
        return f"--box-format {self.format} --box-units {self.units}"


class DatasetBoxes:
    """The raw boxes of all pages, as arrays. `sizes` is NaN for a page of unknown size."""

    def __init__(self, pages: Sequence[RawGeometry], sizes: Sequence[Size | None], box_format: str | None) -> None:
        self._pages = pages
        self.counts = np.array([len(page.numbers) for page in pages], dtype=np.intp)
        self.page_indices = np.repeat(np.arange(len(pages)), self.counts)
        self.numbers = np.concatenate([page.numbers for page in pages])
        self.rotations = np.concatenate([page.rotations for page in pages])
        formats = np.concatenate([page.formats for page in pages])
        self.unstated = formats != POINTS if box_format else formats == UNSTATED
        self.stated_xywh = (formats == XYWH) & ~self.unstated
        self.format_override = box_format
        self.set_sizes(sizes)

    def set_sizes(self, sizes: Sequence[Size | None]) -> None:
        self.sizes = np.array([(size or (np.nan, np.nan)) * 2 for size in sizes], dtype=float)[self.page_indices]

    def count_per_page(self, mask: BoxMask) -> NDArray[np.intp]:
        return np.bincount(self.page_indices[mask], minlength=len(self.counts))

    def find_inverted(self, box_format: str) -> BoxMask:
        return np.asarray((self._convert_to_corners(box_format)[:, 2:] < self.numbers[:, :2]).any(axis=1))

    def compute_rects(self, convention: BoxConvention, min_rotation: float = 0) -> Rects:
        """In pixels. Converted numbers are rounded, so that every convention gives the same boxes."""
        rects = self._convert_to_corners(convention.format) * self._get_pixels_per_unit(convention)
        rotated_indices = np.flatnonzero((np.abs(self.rotations) > min_rotation) & ~np.isnan(rects[:, 0]))
        for index in rotated_indices:
            rects[index] = np.array(compute_corners_rect(self._rotate_box(int(index), rects))).round(2)
        rects = np.hstack([np.minimum(rects[:, :2], rects[:, 2:]), np.maximum(rects[:, :2], rects[:, 2:])])
        return rects.round(2) if convention.units in GRID_SIZES else rects

    def compute_shapes(self, convention: BoxConvention) -> list[ShapesByBox]:
        """For each page, the outlines and lines in pixels."""
        factors = np.broadcast_to(self._get_pixels_per_unit(convention), self.numbers.shape)
        unrotated_rects = self._convert_to_corners(convention.format) * factors
        page_shapes: list[ShapesByBox] = []
        for page, offset in zip(self._pages, accumulate(self.counts.tolist(), initial=0), strict=False):
            corners = {
                box: self._rotate_box(offset + box, unrotated_rects) for box in np.flatnonzero(page.rotations).tolist()
            }
            for box, numbers in page.polygons.items():
                polygon = (np.reshape(numbers, (-1, 2)) * factors[offset + box, :2]).tolist()
                # A polygon that does not match its box's rectangle is in other units, or outlines something else.
                if compute_ious(np.array([compute_corners_rect(polygon)]), unrotated_rects[[offset + box]])[0] > 0.5:
                    corners.setdefault(box, polygon)
            lines = {
                box: (line_rects * factors[offset + box]).tolist()
                for box, line_rects in page.lines.items()
                if len(line_rects)
            }
            shapes = {
                box: (normalize_outline(corners.get(box, ())), lines.get(box, ())) for box in sorted({*corners, *lines})
            }
            page_shapes.append({box: shape for box, shape in shapes.items() if any(shape)})
        return page_shapes

    def get_candidate_formats(self) -> list[str]:
        """The box formats that are consistent with the coordinates, regardless of page sizes."""
        if self.format_override or not self.unstated.any():
            return [self.format_override or ("xywh" if self.stated_xywh.any() else "corners")]
        inverted = self.find_inverted("corners") & self.unstated
        # Many inverted boxes imply xywh. A few are annotation errors.
        if inverted.sum() > 0.3 * self.unstated.sum():
            return ["xywh"]
        # Many boxes on a page and none inverted: as xywh, each would be wider than its x, and they would overlap.
        is_dense_page = (self.count_per_page(self.unstated) >= MIN_CONCLUSIVE_BOX_COUNT) & (
            self.count_per_page(inverted) == 0
        )
        return ["corners"] if is_dense_page.any() else list(BOX_FORMATS)

    def exceeds_all_grids(self) -> bool:
        """Whether the coordinates are too large for every grid."""
        return bool((self.numbers.max(axis=1) > 1000 * (1 + EDGE_TOLERANCE)).mean() > 2 * MAX_OUTLIER_FRACTION)

    def _get_pixels_per_unit(self, convention: BoxConvention) -> Rects:
        return self.sizes / GRID_SIZES[convention.units] if convention.units in GRID_SIZES else np.ones(4)

    def _rotate_box(self, index: int, unrotated_rects: Rects) -> list[Point]:
        x1, y1, x2, y2 = unrotated_rects[index].tolist()
        return compute_rotated_corners(x1, y1, x2 - x1, y2 - y1, self.rotations[index])

    def _convert_to_corners(self, box_format: str) -> Rects:
        corners = self.numbers.copy()
        is_xywh = self.stated_xywh | (self.unstated & (box_format == "xywh"))
        corners[is_xywh, 2:] += corners[is_xywh, :2]
        return corners


def infer_without_sizes(boxes: DatasetBoxes, units: str | None) -> BoxConvention | None:
    """The convention if the units are pixels and the coordinates alone determine it, else None."""
    formats = boxes.get_candidate_formats()
    if len(formats) > 1 or not (units == "pixels" or (units is None and boxes.exceeds_all_grids())):
        return None
    may_be_annotation_error = formats == ["xywh"] and not boxes.format_override and 0 < boxes.unstated.sum() < 3
    return None if may_be_annotation_error else BoxConvention(formats[0], "pixels")


def infer_with_sizes(boxes: DatasetBoxes, units: str | None, likely_units: str | None = None) -> list[BoxConvention]:
    """The conventions under which the boxes lie on their pages and cover them. Equivalent ones count once."""
    formats = boxes.get_candidate_formats()
    if units and len(formats) == 1:
        return [BoxConvention(formats[0], units)]
    rects: dict[BoxConvention, Rects] = {}
    extents: dict[BoxConvention, NDArray[np.float64]] = {}
    for convention in (BoxConvention(name, unit) for name in formats for unit in ([units] if units else BOX_UNITS)):
        candidate_rects = boxes.compute_rects(convention, _NEGLIGIBLE_ROTATION_DEGREES)
        relative_rects = candidate_rects / boxes.sizes
        on_page = (np.abs(relative_rects - 0.5) <= 0.5 + EDGE_TOLERANCE).all(axis=1)
        is_duplicate = any(np.allclose(candidate_rects, other, rtol=0, atol=0.01) for other in rects.values())
        if on_page.mean() >= (0.9 if convention.units == "pixels" else 1 - MAX_OUTLIER_FRACTION) and not is_duplicate:
            rects[convention], extents[convention] = (
                candidate_rects,
                np.quantile(relative_rects[on_page, 2:], 0.99, axis=0),
            )
    if stated := [convention for convention in extents if convention.units == (units or likely_units)]:
        return stated
    # The extent can determine the units but not the format: corners read as xywh always have a larger extent.
    plausible_units = {convention.units for convention, extent in extents.items() if extent.max() >= MIN_EXTENT}
    min_extents = {
        name: [extent.min() for convention, extent in extents.items() if convention.units == name] for name in BOX_UNITS
    }
    if min(min_extents["pixels"], default=0) >= FULL_EXTENT and max(min_extents["0-1000"], default=0) < SPARSE_EXTENT:
        plausible_units.discard("0-1000")  # on a small page, pixel coordinates also fit the 0-1000 grid
    if len(boxes.numbers) >= MIN_CONCLUSIVE_BOX_COUNT:
        plausible_units = {
            convention.units for convention, extent in extents.items() if extent.min() >= MIN_EXTENT
        } & plausible_units or plausible_units
    elif "0-1000" in plausible_units:
        plausible_units.add("pixels")  # a few boxes in a corner of a large page
    return [convention for convention in extents if convention.units in plausible_units]


def has_min_extent_as_pixels(boxes: DatasetBoxes) -> bool:
    """Whether the coordinates, read as corners in pixels, reach `MIN_EXTENT` on any page."""
    return bool((boxes.numbers / boxes.sizes)[:, 2:].max() >= MIN_EXTENT)


def create_convention_error(boxes: DatasetBoxes, candidates: Sequence[BoxConvention]) -> Refused:
    """The error for boxes that fit no convention (`candidates` is empty) or several."""
    example = ", ".join(f"{number:g}" for number in boxes.numbers[0])
    if candidates:
        message = f"the boxes, such as [{example}], fit more than one convention. Specify one: "
        return create_validation_error("box-convention", message + ", or ".join(map(str, candidates)) + ".")
    if np.isnan(boxes.sizes).any():
        cause = "cannot be converted to pixels without their pages' sizes. "
        cause += "Add the scans, or width and height columns."
    else:
        size = "{:g} by {:g}".format(*boxes.sizes[0, :2])
        cause = f"do not lie on their pages ({size} for that box) and cover them under any convention. "
        cause += "Check the pages' sizes."
    return create_validation_error("box-convention", f"the boxes, such as [{example}], {cause}", example_box=example)


def find_off_page_boxes(boxes: DatasetBoxes, rects: Rects) -> BoxMask:
    centers = (rects[:, :2] + rects[:, 2:]) / 2 / boxes.sizes[:, :2]
    return np.asarray((np.abs(centers - 0.5) > 0.5).any(axis=1))


def find_outlier_pages(boxes: DatasetBoxes, convention: BoxConvention, rects: Rects) -> dict[int, str]:
    """The symptom of each page that appears to use a different convention, by page index."""
    relative_rects = rects / boxes.sizes
    finer_grid = 1 if convention.units == "percent" else 100
    fractional = boxes.count_per_page((boxes.numbers % 1 != 0).any(axis=1))[boxes.page_indices] > 0
    is_near_origin = np.where(np.isnan(relative_rects[:, 0]), fractional, relative_rects.max(axis=1) < 0.12)
    tiny = is_near_origin & (boxes.numbers.max(axis=1) <= finer_grid * (1 + EDGE_TOLERANCE))
    masks_by_symptom = {
        "all its boxes are tiny and in the top left corner": boxes.count_per_page(tiny) == boxes.counts,
        "most of its boxes lie off the page": boxes.count_per_page(find_off_page_boxes(boxes, rects))
        > boxes.counts / 2,
        "most of its boxes are inverted": boxes.count_per_page(boxes.find_inverted(convention.format))
        > boxes.counts / 2,
    }
    return {
        int(page): symptom
        for symptom, is_outlier in masks_by_symptom.items()
        for page in np.flatnonzero(is_outlier & (boxes.counts >= 3))
    }
