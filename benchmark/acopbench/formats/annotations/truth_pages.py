"""Truth from annotation tools: Label Studio exports, PAGE-XML and ALTO."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from acopbench.formats import markup, syntax
from acopbench.formats.annotations.alto import read_alto_truth
from acopbench.formats.annotations.label_studio import is_label_studio, read_label_studio
from acopbench.formats.annotations.page_xml import read_page_xml_truth
from acopbench.formats.annotations.regions import AnnotatedPage
from acopbench.formats.annotations.shapes import normalize_outline
from acopbench.formats.json_parts import JsonList, MalformedJsonError, read_first_byte
from acopbench.formats.parsed import Extent, ParseErrorCollector
from acopbench.images.scans import IMAGE_SUFFIXES, FileScan
from acopbench.model.geometry import have_same_aspect_ratio
from acopbench.model.page import Box, Page, Size
from acopbench.model.problems import Refused, create_validation_error, raise_errors

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_XML_DIRECTORIES = ("page", "alto", "xml")


def read_truth_pages(path: Path) -> Iterator[Page]:
    """Yields the pages in `path`, each with its scan if one exists. Yields nothing for any other format.

    `Refused` may be raised after the last page.
    """
    errors = ParseErrorCollector()
    try:
        yield from _read_pages(path, errors)
    except OSError as error:
        errors.add_error(
            "unreadable-file", f"it cannot be read ({error.strerror}). Check the path and its permissions."
        )
    except Refused as error:
        errors.add_exception(error)
    raise_errors(errors.get_problems(path.name))


def _read_pages(path: Path, errors: ParseErrorCollector) -> Iterator[Page]:
    with path.open("rb") as stream, suppress(MalformedJsonError):  # the full parse below reports the cause and position
        if read_first_byte(stream) == b"[" and is_label_studio(tasks := JsonList(stream)):
            yield from _read_label_studio_pages(tasks, path, errors)
            return
    data = path.read_bytes()
    kind = markup.detect_root_tag(data)
    if kind in ("alto", "pcgts"):
        with syntax.convert_structure_errors("ALTO" if kind == "alto" else "PAGE-XML"):
            pages = (read_alto_truth if kind == "alto" else read_page_xml_truth)(markup.parse_xml(data), errors)
        name = re.sub(r"(?i)\.(alto|page)$", "", path.stem)
        if len(pages) == 1:
            yield _build_page(pages[0], name, [name, _get_file_name(pages[0].image)], path, errors)
        else:
            yield from (
                _build_page(page, f"{name}-{n}", [f"{name}-{n}"], path, errors) for n, page in enumerate(pages, 1)
            )
    elif not kind and syntax.looks_like_json(data.removeprefix(b"\xef\xbb\xbf")):
        value = syntax.parse_json(syntax.validate_utf8(data), check_limits=False)
        if is_label_studio(value):
            yield from _read_label_studio_pages(value, path, errors)


def _read_label_studio_pages(export: Any, path: Path, errors: ParseErrorCollector) -> Iterator[Page]:
    task = None
    with syntax.convert_structure_errors("a Label Studio export"):
        for task in read_label_studio(export, errors):
            stored_name = _get_file_name(task.image)
            original_name = _UPLOAD_PREFIX.sub("", stored_name) if "/upload/" in task.image else stored_name
            yield _build_page(task, PurePosixPath(original_name).stem, [stored_name, original_name], path, errors)
    if task is None and not errors.has_errors():
        raise create_validation_error(
            "no-annotations", "no task in this export has been annotated. Submit some, and export again."
        )


def _get_file_name(image: str) -> str:
    """Returns the last path component, so that a truth file cannot reference an arbitrary directory."""
    return image.strip().replace("\\", "/").rpartition("/")[2]


def _find_scan(names: list[str], truth_path: Path) -> FileScan | None:
    """Searches the directory of `truth_path`, its `images`, and the parent of `page` or `alto` (Transkribus)."""
    directory = truth_path.absolute().parent
    directories = [directory, directory / "images"]
    if directory.name.lower() in _XML_DIRECTORIES:
        directories += [directory.parent, directory.parent / "images"]
    suffixes = ("", *IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES))
    for name in names:
        for candidate in filter(Path.is_dir, directories):
            for file_name in (name + suffix for suffix in suffixes):
                if file_name.lower().endswith(IMAGE_SUFFIXES) and os.path.isfile(candidate / file_name):  # noqa: PTH113
                    return FileScan(candidate / file_name)
    return None


def _build_page(
    annotated: AnnotatedPage, name: str, scan_names: list[str], path: Path, errors: ParseErrorCollector
) -> Page:
    scan = _find_scan(scan_names, path)
    size: Size | None = annotated.size and (max(round(annotated.size[0]), 1), max(round(annotated.size[1]), 1))
    boxes = _validate_boxes(annotated.boxes, name, errors)
    scan_size = _read_scan_size(scan) if annotated.size else None
    if annotated.size and scan and scan_size:
        if not have_same_aspect_ratio(annotated.size, scan_size):
            message = (
                f"page {name} was annotated at {annotated.size[0]:g} × {annotated.size[1]:g}, and {scan.name} is "
                f"{scan_size[0]} × {scan_size[1]}. The proportions differ. Put the scan that was annotated beside it."
            )
            errors.add_error("page-shape", message)
        size, boxes = scan_size, [_scale_box(box, annotated.size, scan_size) for box in boxes]
    elif annotated.unit != "pixel":
        message = (
            f"page {name} is measured in {annotated.unit[:20]}, which only its scan and its Page's WIDTH and HEIGHT"
        )
        errors.add_error(
            "no-page-size", f"{message} can turn into pixels. Put the scan beside the file, or export in pixels."
        )
    return Page(name, tuple(boxes), size, None, scan, path.name, annotated.status)


def _read_scan_size(scan: FileScan | None) -> Size | None:
    """Returns None for a corrupt scan, which is reported when its pixels are read."""
    try:
        return scan.read_size() if scan else None
    except Refused:
        return None


def _validate_boxes(boxes: list[Box], page_name: str, errors: ParseErrorCollector) -> list[Box]:
    """Returns `boxes` with unique ids, and reports each box whose rectangle is invalid."""
    boxes_by_id: dict[str, Box] = {}
    for number, box in enumerate(boxes, 1):
        id_ = box.id or f"box-{number}"
        while id_ in boxes_by_id:
            id_ = f"{id_}-{number}"
        boxes_by_id[id_] = box if id_ == box.id else replace(box, id=id_)
        if not all(math.isfinite(sum(line)) and line[0] <= line[2] and line[1] <= line[3] for line in box.lines):
            boxes_by_id[id_] = replace(boxes_by_id[id_], lines=())  # the box's rectangle still locates its text
        x1, y1, x2, y2 = box.rect
        if not math.isfinite(sum(box.rect)) or x2 < x1 or y2 < y1:
            message = f"its corners are {x1:g}, {y1:g} and {x2:g}, {y2:g}. Give it a position and a positive size."
            errors.add_error("bad-coordinate", message, f"page {page_name}, box {id_}")
    return list(boxes_by_id.values())


def _scale_box(box: Box, source: Extent, target: Extent) -> Box:
    def scale_coordinates(numbers: Sequence[float]) -> Any:
        return tuple(value * new / old for value, new, old in zip(numbers, target * 2, source * 2, strict=False))

    if source == target:
        return box
    return replace(
        box,
        rect=scale_coordinates(box.rect),
        outline=normalize_outline(map(scale_coordinates, box.outline)),
        lines=tuple(map(scale_coordinates, box.lines)),
    )
