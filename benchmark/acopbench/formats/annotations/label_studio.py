"""Label Studio's exports of an OCR project, full and JSON-MIN, as truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import unquote

from acopbench.formats.annotations.regions import AnnotatedPage, map_region_type
from acopbench.formats.annotations.shapes import compute_corners_rect, compute_rotated_corners, normalize_outline
from acopbench.formats.json_parts import JsonList
from acopbench.formats.parsed import Extent, ParseErrorCollector, parse_size
from acopbench.images.scans import IMAGE_SUFFIXES
from acopbench.model.page import Box, Point

_JsonObject = Mapping[str, Any]
_LABEL_KEYS = ("labels", "rectanglelabels", "polygonlabels")
_SHAPE_KEYS = ("x", "y", "width", "height", "rotation", "points")
_POSITION_KEYS = (*_SHAPE_KEYS, "item_index")
_METADATA_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_MAX_DETECTION_TASKS = 20
_TEXT_CONTROLS = ("transcription", "text")


@dataclass(slots=True)
class _LabelStudioRegion:
    """The results that share an id. Any of them may hold the shape."""

    shape: _JsonObject | None = None
    labels: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    """Keyed by control name."""

    def add_result(self, value: _JsonObject, control: str) -> None:
        if self.shape is None and _has_shape(value):
            self.shape = value
        self.labels += [label for key in _LABEL_KEYS for label in value.get(key) or ()]
        if text := value.get("text"):
            self.texts[control] = text if isinstance(text, str) else "\n".join(text)


def is_label_studio(value: Any) -> bool:
    return any(
        isinstance(task, Mapping) and _is_task(task) for task in islice(_to_task_list(value), _MAX_DETECTION_TASKS)
    )


def read_label_studio(value: Any, errors: ParseErrorCollector) -> Iterator[AnnotatedPage]:
    """One page for each task that was annotated, from its newest annotation or the one marked as ground truth."""
    tasks = _to_task_list(value)
    selected: dict[Any, tuple[Any, int, int]] = {}  # stores only indexes, so that one task at a time is in memory
    for number, task in enumerate(tasks):
        for position, annotation in enumerate(_get_annotations(task)):
            rank = (
                bool(annotation.get("ground_truth")),
                annotation.get("updated_at") or annotation.get("created_at") or "",
            )
            key = task.get("id", f"number {number + 1}"), _find_image(task)
            if key not in selected or rank >= selected[key][0]:
                selected[key] = rank, number, position
    for (task_id, _), (_, number, position) in selected.items():
        task, location = tasks[number], f"task {task_id}"
        annotation = _get_annotations(task)[position]
        regions = _parse_min_regions(task, location, errors) if annotation is task else _parse_full_regions(annotation)
        for image, image_regions in _group_by_image(task, regions, location, errors).items():
            yield _build_page(image_regions, image or f"task-{task_id}", location, errors)


def _to_task_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | JsonList) else [value]


def _group_by_image(
    task: _JsonObject, regions: dict[str, _LabelStudioRegion], location: str, errors: ParseErrorCollector
) -> dict[str, dict[str, _LabelStudioRegion]]:
    """Results name their image by `item_index` if the task has a list of images, and else by `to_name`."""
    data = task["data"] if _is_full(task) else task
    images = {key: path for key, value in data.items() if (path := _parse_image_path(value))}
    lists = [
        paths
        for value in data.values()
        if isinstance(value, list) and any(paths := list(map(_parse_image_path, value)))
    ]
    shapes = {id_: region.shape or {} for id_, region in regions.items()}
    targets = {(shape.get("to_name"), shape.get("item_index")) for shape in shapes.values()}
    image_list = lists[0] if len(lists) == 1 and (not images or any(index is not None for _, index in targets)) else []
    pages: dict[str, dict[str, _LabelStudioRegion]] = {path: {} for path in image_list}
    for id_, shape in shapes.items():
        name, index = shape.get("to_name"), shape.get("item_index")
        if image_list and (len(image_list) == 1 or index in range(len(image_list))):
            image = image_list[index or 0]
        elif not lists and name in images:
            image = images[name]
        elif len(targets) == 1 and not index and not image_list:
            image = _find_image(task)
        else:
            message = "its boxes are on several images, and it does not say which is which."
            errors.add_error(
                "ambiguous-truth", f"{message} Export the project as JSON, or make one task a page.", location
            )
            return {}
        pages.setdefault(image, {})[id_] = regions[id_]
    return pages or {_find_image(task): {}}


def _is_task(task: _JsonObject) -> bool:
    return (
        _is_full(task)
        or ("annotation_id" in task and "annotator" in task)
        or bool(_find_image(task) and _find_shape_lists(task))
    )


def _is_full(task: _JsonObject) -> bool:
    return isinstance(task.get("data"), Mapping) and isinstance(task.get("annotations", task.get("completions")), list)


def _get_annotations(task: _JsonObject) -> list[_JsonObject]:
    if not _is_full(task):
        return [task] if task.get("annotation_id") or _find_shape_lists(task) else []
    annotations = task.get("annotations") or task.get("completions") or ()
    return [
        annotation
        for annotation in annotations
        if not annotation.get("was_cancelled") and not annotation.get("skipped")
    ]


def _find_image(task: _JsonObject) -> str:
    data = task["data"] if _is_full(task) else task
    return next(filter(None, map(_parse_image_path, data.values())), "")


def _parse_image_path(value: Any) -> str:
    if not isinstance(value, str):
        return ""
    # Local storage gives /data/local-files/?d=PATH; a cloud storage URL ends in a query string.
    path = unquote(value.partition("?d=")[2] or value.partition("?")[0])
    return path if path.lower().endswith(IMAGE_SUFFIXES) else ""


def _has_shape(value: Any) -> bool:
    return isinstance(value, Mapping) and ("points" in value or all(key in value for key in _SHAPE_KEYS[:4]))


def _parse_full_regions(annotation: _JsonObject) -> dict[str, _LabelStudioRegion]:
    regions: dict[str, _LabelStudioRegion] = {}
    for number, result in enumerate(annotation.get("result") or ()):
        if value := result.get("value"):
            region = regions.setdefault(str(result.get("id") or f"result-{number}"), _LabelStudioRegion())
            region.add_result({**result, **value}, str(result.get("from_name")))
    return {id_: region for id_, region in regions.items() if region.shape}


def _find_shape_lists(task: _JsonObject) -> dict[str, list[_JsonObject]]:
    return {
        control: values
        for control, values in task.items()
        if isinstance(values, list)
        and values
        and all(_has_shape(value) and "original_width" in value for value in values)
    }


def _parse_min_regions(task: _JsonObject, location: str, errors: ParseErrorCollector) -> dict[str, _LabelStudioRegion]:
    """JSON-MIN has no ids: equal shapes are one region, and the nth text belongs to the nth region."""
    by_shape: dict[str, _LabelStudioRegion] = {}
    orders = []
    for control, values in _find_shape_lists(task).items():
        orders.append(
            [
                by_shape.setdefault(repr([value.get(key) for key in _POSITION_KEYS]), _LabelStudioRegion())
                for value in values
            ]
        )
        for region, value in zip(orders[-1], values, strict=True):
            region.add_result(value, control)
    # JSON-MIN exports a single-line text without its shape, and a page's only text without the enclosing list.
    texts = {
        control: values
        for control, values in task.items()
        if isinstance(values, list)
        and any(isinstance(value, str) and not _parse_image_path(value) for value in values)
        and control not in _METADATA_KEYS
    }
    control = next((name for name in _TEXT_CONTROLS if name in task), next(iter(texts), ""))
    values = [task[control]] if isinstance(task.get(control), str) else texts.get(control, [])
    if values and orders:
        order = max(orders, key=len)
        if len(values) == len(order) == len(by_shape):
            for region, value in zip(order, values, strict=True):
                region.add_result({"text": value} if isinstance(value, str) else value, control)
        else:
            message = (
                f"it has {len(by_shape)} boxes and {len(values)} texts, and JSON-MIN does not say which go together."
            )
            errors.add_error("ambiguous-truth", f"{message} Export the project as JSON.", location)
    return {f"box-{number}": region for number, region in enumerate(by_shape.values(), 1)}


def _build_page(
    regions: dict[str, _LabelStudioRegion], image: str, location: str, errors: ParseErrorCollector
) -> AnnotatedPage:
    shapes = [region.shape for region in regions.values() if region.shape]
    size = next(
        filter(None, (parse_size(shape.get("original_width"), shape.get("original_height")) for shape in shapes)), None
    )
    controls = {control for region in regions.values() for control in region.texts}
    control = next((name for name in _TEXT_CONTROLS if name in controls), min(controls, default=""))
    if len(controls) > 1 and control not in _TEXT_CONTROLS:
        message = f"it has several text fields ({', '.join(sorted(controls))}). Name the correct field `transcription`."
        errors.add_error("ambiguous-truth", message, location)
    if regions and size is None:
        errors.add_error(
            "no-page-size", "its results have no original_width and original_height. Export it again.", location
        )
    boxes = []
    for id_, region in regions.items():
        if region.shape and size:
            labels, corners = (
                tuple(dict.fromkeys(map(map_region_type, region.labels))),
                _compute_corners(region.shape, size),
            )
            boxes.append(
                Box(
                    id_,
                    labels,
                    compute_corners_rect(corners),
                    region.texts.get(control, ""),
                    normalize_outline(corners),
                )
            )
    return AnnotatedPage(boxes, size, image)


def _compute_corners(shape: _JsonObject, size: Extent) -> list[Point]:
    """Shapes are in percent of each side, so a rectangle is converted to pixels before it is rotated."""
    x_scale, y_scale = size[0] / 100, size[1] / 100
    if "points" in shape:
        return [(float(x) * x_scale, float(y) * y_scale) for x, y in shape["points"]]
    x, y, width, height = (float(shape[key]) for key in _SHAPE_KEYS[:4])
    return compute_rotated_corners(
        x * x_scale, y * y_scale, width * x_scale, height * y_scale, float(shape.get("rotation") or 0)
    )
