"""Collects pages as they are read, then infers their box convention and converts their boxes to pixels."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from acopbench.model.problems import Problem, create_validation_error, raise_errors
from acopbench.truth import convention as conventions
from acopbench.truth.annotations import RawAnnotations, RawGeometry, is_label_studio_result
from acopbench.truth.convention import BoxConvention, DatasetBoxes
from acopbench.truth.dataset import PackedPage, ReadResult
from acopbench.truth.fields import find_fields
from acopbench.truth.options import ABSENT, DatasetOptions
from acopbench.truth.page_metadata import MetadataExtractor
from acopbench.truth.read_info import ReaderInfo

_PIXEL_CORNERS = BoxConvention("corners", "pixels")
_MIN_PAGES_TO_COMPRESS = 250
"""A smaller dataset takes only a few megabytes uncompressed, and opens in two thirds of the time."""


class BoxFormatPolicy(Enum):
    """Whether boxes default to corners in pixels."""

    INFER = auto()
    """No default: the coordinates must determine the convention. For tables."""
    PREFER_PIXEL_CORNERS = auto()
    """The default applies unless the coordinates contradict it. For references given in Python."""
    ASSUME_PIXEL_CORNERS = auto()
    """The default applies unless an option overrides it. For page JSON."""


class DatasetPageBuilder:
    def __init__(self, options: DatasetOptions, policy: BoxFormatPolicy) -> None:
        self.options, self.policy = options, policy
        self.pages: list[PackedPage] = []
        self.problems: list[Problem] = []
        self.metadata_extractor = MetadataExtractor()
        self._geometry: list[RawGeometry] = []
        self._field_sets: dict[tuple[str, ...], int] = {}
        """The index of the first page whose boxes have each set of fields."""
        self._names_by_role: dict[str, dict[str, dict[str, None]]] = {"columns": {}, "fields": {}}

    def record_roles(self, group: str, **roles: Iterable[str | None]) -> None:
        """Records the columns or fields that are read, by their role."""
        for role, names in roles.items():
            self._names_by_role[group].setdefault(role, {}).update(dict.fromkeys(filter(None, names)))

    def add_page(self, page: PackedPage, boxes: RawAnnotations) -> None:
        self.pages.append(page)
        if len(self.pages) >= _MIN_PAGES_TO_COMPRESS:
            start_index = 0 if len(self.pages) == _MIN_PAGES_TO_COMPRESS else -1
            self.pages[start_index:] = [packed_page.compress_boxes() for packed_page in self.pages[start_index:]]
        self._geometry.append(boxes.geometry)
        if boxes.ids and boxes.field_names not in self._field_sets:
            self._field_sets[boxes.field_names] = len(self.pages) - 1
            fields = boxes.fields
            position_names = [",".join(position.names) for position in fields.positions]
            self.record_roles("fields", id=fields.id[:1], label=fields.label, text=fields.text, box=position_names)
            self.record_roles("fields", rotation=fields.rotation)
            if fields.lines:
                self.record_roles("fields", lines=fields.lines)

    def build_pages(self) -> ReadResult:
        """The pages with their boxes in pixels, and how they were read."""
        reader_info: ReaderInfo = {
            "columns": {role: list(names) for role, names in self._names_by_role["columns"].items()},
            "fields": {role: list(names) for role, names in self._names_by_role["fields"].items()},
        }
        if self.policy is not BoxFormatPolicy.ASSUME_PIXEL_CORNERS or not self._field_sets:
            raise_errors(self.problems)  # the convention cannot be inferred from a subset of the boxes
        if not self._field_sets:
            if self.pages and self.policy is BoxFormatPolicy.INFER and not self.options.annotations_column:
                message = "no page has any box, so there is nothing to score against."
                raise create_validation_error("no-boxes", message, split=self.options.split)
            return self.pages, reader_info
        self._check_fields()
        boxes = DatasetBoxes(self._geometry, [page.header.size for page in self.pages], self.options.box_format)
        convention = self._resolve_convention(boxes)
        rects = boxes.compute_rects(convention)
        inverted = boxes.find_inverted(convention.format)
        self._check_inverted(boxes, convention, inverted)
        if self.options.box_units and conventions.find_off_page_boxes(boxes, rects).mean() > 0.5:
            raise create_validation_error(
                "box-convention", f"with {convention}, most boxes lie off their pages. Choose other units."
            )
        if not self.options.box_units:
            for index, symptom in conventions.find_outlier_pages(boxes, convention, rects).items():
                message = f"read as {' in '.join(convention)}, {symptom}. Correct its boxes or its size."
                self._add_problem(index, "odd-page", message, box_units=convention.units)
        raise_errors(self.problems)
        reader_info |= {
            "box_format": convention.format,
            "box_units": convention.units,
            "rotated_boxes": int(np.count_nonzero(boxes.rotations)),
            "inverted_boxes": int(inverted.sum()),
        }
        rects_by_page = np.split(rects, np.cumsum(boxes.counts)[:-1])
        page_geometries = zip(self.pages, rects_by_page, boxes.compute_shapes(convention), strict=True)
        return [page.replace_geometry(part, shapes) for page, part, shapes in page_geometries], reader_info

    def _check_fields(self) -> None:
        """Adds a problem for an option that names no field, and for boxes whose text may be in an unread field."""
        field_names = dict.fromkeys(name for names in self._field_sets for name in names)
        names_by_role = self._names_by_role["fields"]
        for role in ("id", "label", "text", "rotation"):
            override = getattr(self.options, f"{role}_field")
            is_required = role == "text" and self.policy is BoxFormatPolicy.INFER
            if not names_by_role[role] and override != ABSENT and (override or is_required):
                cause = f"the boxes have no field {override or 'transcription or text'}"
                message = f"{cause}. Their fields are: {', '.join(map(str, field_names))}. Rename the right one."
                self.problems.append(
                    Problem("fields", message, parameters=self._get_advice_parameters(field_role=role))
                )
        if self.options.text_field or (self.policy is BoxFormatPolicy.INFER and not names_by_role["text"]):
            return
        textless = [names for names in self._field_sets if not find_fields(names, self.options).text]
        known = {part for names in names_by_role.values() for name in names for part in name.split(",")}
        known.update(*(self._field_sets.keys() - set(textless)))
        for names in textless:
            if unknown := [str(name) for name in names if name not in known and not is_label_studio_result(names)]:
                message = (
                    f"its boxes have no transcription or text, but have {', '.join(unknown)}. Rename the right field."
                )
                self._add_problem(self._field_sets[names], "fields", message, field_role="text")

    def _resolve_convention(self, boxes: DatasetBoxes) -> BoxConvention:
        units = self.options.box_units
        label_studio = all(map(is_label_studio_result, self._field_sets))
        if self.policy is BoxFormatPolicy.ASSUME_PIXEL_CORNERS:
            box_format = "corners" if boxes.unstated.any() else boxes.get_candidate_formats()[0]
            fixed = BoxConvention(
                boxes.format_override or box_format, units or ("percent" if label_studio else "pixels")
            )
            if fixed.units != "pixels" and not self._fill_missing_sizes(boxes):
                raise conventions.create_convention_error(boxes, [])
            return fixed
        if np.isnan(boxes.sizes).any() and (convention := conventions.infer_without_sizes(boxes, units)):
            return convention
        has_sizes = self._fill_missing_sizes(boxes)
        candidates = (
            conventions.infer_with_sizes(boxes, units, "percent" if label_studio else None) if has_sizes else []
        )
        if len(candidates) == 1:
            return candidates[0]
        if self.policy is BoxFormatPolicy.PREFER_PIXEL_CORNERS:
            return self._choose_default_convention(boxes, candidates)
        raise conventions.create_convention_error(boxes, candidates)

    def _choose_default_convention(self, boxes: DatasetBoxes, candidates: list[BoxConvention]) -> BoxConvention:
        numbers = boxes.numbers
        on_grid = numbers.max() <= 1 or (
            numbers.max() <= 100 * (1 + conventions.EDGE_TOLERANCE) and (numbers % 1).any()
        )
        other_units = {convention.units for convention in candidates} - {"pixels"}
        if _PIXEL_CORNERS in candidates and conventions.has_min_extent_as_pixels(boxes):
            other_units.discard("0-1000")
        if on_grid or other_units:
            message = "the boxes may be in relative units (percent, 0-1 or 0-1000), and these pages are ambiguous. "
            message += "Pass more of the dataset's rows, whole, or lists of boxes as [x1, y1, x2, y2] in pixels."
            raise create_validation_error("box-convention", message)
        return conventions.infer_without_sizes(boxes, "pixels") or _PIXEL_CORNERS

    def _fill_missing_sizes(self, boxes: DatasetBoxes) -> bool:
        """Reads missing page sizes from the scans. Returns False if a page has neither a size nor a scan."""
        unsized = [index for index, page in enumerate(self.pages) if len(page.rects) and not page.header.size]
        scans = {index: scan for index in unsized if (scan := self.pages[index].header.scan)}
        if len(scans) < len(unsized):
            return False
        for index, scan in scans.items():
            self.pages[index] = replace(
                self.pages[index], header=replace(self.pages[index].header, size=scan.read_size())
            )
        boxes.set_sizes([page.header.size for page in self.pages])
        return True

    def _check_inverted(self, boxes: DatasetBoxes, convention: BoxConvention, inverted: conventions.BoxMask) -> None:
        """Adds a problem for each inverted box. A table may have a few, because its user cannot correct them."""
        if self.policy is BoxFormatPolicy.INFER and inverted.mean() <= conventions.MAX_OUTLIER_FRACTION:
            return
        for index in np.flatnonzero(inverted):
            numbers = ", ".join(f"{number:g}" for number in boxes.numbers[index])
            message = f"the box [{numbers}] ends before it starts, read as {convention.format}. Correct it."
            self._add_problem(int(boxes.page_indices[index]), "inverted-box", message, box_format=convention.format)

    def _get_advice_parameters(self, **parameters: str) -> dict[str, str]:
        """References passed in Python have no reader options, so their problems get no advice that names one."""
        return {} if self.policy is BoxFormatPolicy.PREFER_PIXEL_CORNERS else parameters

    def _add_problem(self, index: int, kind: str, message: str, **parameters: str) -> None:
        page = self.pages[index].header
        parameters = self._get_advice_parameters(**parameters)
        self.problems.append(Problem(kind, f"page {page.name}: {message}", page.origin or None, parameters=parameters))
