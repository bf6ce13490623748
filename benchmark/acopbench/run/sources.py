"""Creates a run's `PageSource` from a dataset, a document with no truth, or in-memory Python values."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from acopbench.formats.syntax import validate_utf8
from acopbench.images.documents import PdfScan, list_document_pages
from acopbench.images.scans import BytesScan, FileScan, MemoryScan
from acopbench.metrics.filters import are_numeric_labels, get_excluded_labels, normalize_filters
from acopbench.metrics.metric import ALL_REQUIREMENTS, Requirement
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.options import DEFAULT_DPI, Options
from acopbench.model.page import Page, Scan
from acopbench.model.problems import Problem, create_no_truth_text_error, create_validation_error
from acopbench.predictions import PredictionFile, open_document, open_submission
from acopbench.predictions.python_values import LazyValues, resolve_file_path, wrap_text_or_value, wrap_value
from acopbench.system.files import decode_os_string, expand_user_path

if TYPE_CHECKING:
    from acopbench.truth import Dataset

_JSON_OBJECTS = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\]\s*\Z')


@dataclass(frozen=True)
class PageSource:
    mode: EvaluationMode
    pages: Sequence[Page]
    get_file: Callable[[int], PredictionFile | None]
    """Returns the prediction for the page at an index."""
    missing_pages: Sequence[str] = ()
    """The names of the pages that have no prediction."""
    problems: Sequence[Problem] = ()
    """Problems of the dataset or submission that belong to no single page."""
    dataset_info: Mapping[str, str] = field(default_factory=dict)
    """The `dataset` of `summary.json`."""
    dataset: Dataset | None = None
    is_pdf: bool = False
    side_without_boxes: Literal["truth", "predictions"] | None = None

    @property
    def available_inputs(self) -> frozenset[Requirement]:
        absent = {"truth": not self.mode.has_truth, "boxes": bool(self.side_without_boxes)}
        return frozenset(requirement for requirement in ALL_REQUIREMENTS if not absent.get(requirement))


def create_dataset_source(dataset: Dataset, predictions: Path, options: Options) -> PageSource:
    if not dataset.read_info["pages_with_text"]:
        raise create_no_truth_text_error(dataset.name)
    names = dataset.names
    submission = open_submission(predictions, names, options.format)
    info = {"name": dataset.name, "revision": dataset.revision, "split": dataset.split}
    return PageSource(
        mode=EvaluationMode.BENCHMARK,
        pages=dataset.pages,
        get_file=lambda index: submission.files.get(names[index]),
        missing_pages=[name for name in names if name not in submission.files],
        problems=[*dataset.warnings, *submission.problems],
        dataset_info={key: decode_os_string(value) for key, value in info.items()},
        dataset=dataset,
        side_without_boxes="truth"
        if not dataset.pages[0].has_boxes
        else None
        if submission.has_boxes()
        else "predictions",
    )


def create_document_source(images: Path, predictions: Path, options: Options) -> PageSource:
    pages = list_document_pages(images, options.dpi or DEFAULT_DPI, predictions)
    names = [page.name for page in pages]
    is_multipage_file = len(pages) > 1 and pages[0].origin == pages[-1].origin
    submission = open_document(predictions, names, is_multipage_file, options.format, options.first_page)
    return PageSource(
        mode=EvaluationMode.DELIVERY,
        pages=pages,
        get_file=lambda index: submission.files.get(names[index]),
        missing_pages=[name for name in names if name not in submission.files],
        problems=submission.problems,
        dataset_info={"name": decode_os_string(images.absolute().name)},
        is_pdf=all(isinstance(page.scan, PdfScan) for page in pages),
    )


def create_references_source(
    predictions: Any, references: Any, options: Options, takes_text: bool = False
) -> PageSource:
    """With `takes_text`, a string on either side may be a page's text."""
    from acopbench.truth import open_dataset
    from acopbench.truth.plain_text import add_text_truth
    from acopbench.truth.rows import parse_references

    predictions, truths = _validate_paired_inputs(predictions, references, "references")
    texts = {
        index: text
        for index, truth in enumerate(truths)
        if takes_text and (text := _get_reference_text(truth)) is not None
    }
    pages: Sequence[Page] = []
    if len(texts) < len(truths):
        pages = parse_references([] if index in texts else truth for index, truth in enumerate(truths))
    if texts:
        pages = [
            add_text_truth(Page(str(index)), texts[index]) if index in texts else pages[index]
            for index in range(len(truths))
        ]
    if get_excluded_labels(normalize_filters(options.filters)) and _has_numeric_labels(pages):
        if hasattr(references, "features"):  # a `datasets.Dataset` has the label names, but its rows do not
            pages = open_dataset(references).pages
        if _has_numeric_labels(pages):
            message = "the labels are numbers, which no filter matches. Give their names, or the whole Dataset."
            raise create_validation_error("numbered-labels", message)
    return _create_values_source(
        pages, predictions, EvaluationMode.BENCHMARK, options, wrap_text_or_value if takes_text else wrap_value
    )


def create_images_source(predictions: Any, images: Any, options: Options) -> PageSource:
    predictions, images = _validate_paired_inputs(predictions, images, "images")
    pages = [_create_image_page(image, page_number) for page_number, image in enumerate(images, 1)]
    return _create_values_source(pages, predictions, EvaluationMode.IMAGES, options, wrap_value)


def validate_page_iterable(name: str, values: Any) -> Iterable[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        type_name = type(values).__name__
        raise create_validation_error(
            "wrong-shape", f"{name} is a {type_name}. Give a list with one item a page, such as [page]."
        )
    return values


def _create_values_source(
    pages: Sequence[Page],
    values: Sequence[Any],
    mode: EvaluationMode,
    options: Options,
    wrap_prediction: Callable[..., PredictionFile],
) -> PageSource:
    def get_file(index: int) -> PredictionFile:
        return wrap_prediction(values[index], pages[index].name, options.format)

    return PageSource(mode, pages, get_file)


def _get_reference_text(reference: Any) -> str | None:
    """The text of a plain-text `reference`. None if it has boxes, which includes a JSON string."""
    path = resolve_file_path(os.fspath(reference)) if isinstance(reference, str | os.PathLike) else None
    if path:
        return validate_utf8(path.read_bytes()).decode() if path.suffix.lower() == ".txt" else None
    return reference if isinstance(reference, str) and not _JSON_OBJECTS.match(reference) else None


def _validate_paired_inputs(predictions: Any, page_inputs: Any, name: str) -> tuple[Sequence[Any], Sequence[Any]]:
    predictions, page_inputs = (
        values if isinstance(values, LazyValues) else list(validate_page_iterable(argument_name, values))
        for argument_name, values in (("predictions", predictions), (name, page_inputs))
    )
    if len(predictions) != len(page_inputs) or not page_inputs:
        message = f"there are {len(predictions)} predictions and {len(page_inputs)} {name}. Give one of each per page."
        raise create_validation_error("wrong-shape", message)
    return predictions, page_inputs


def _has_numeric_labels(pages: Sequence[Page]) -> bool:
    return are_numeric_labels(label for page in pages for box in page.boxes for label in box.labels)


def _create_image_page(image: Any, page_number: int) -> Page:
    from PIL.Image import Image

    name = f"page-{page_number}"
    if isinstance(image, Mapping) and not {"bytes", "path"} & image.keys():  # a dataset's row
        name = str(image.get("page_id") or name)
        pil_images = [value for value in image.values() if isinstance(value, Image)]
        image = image.get("image", pil_images[0] if len(pil_images) == 1 else None)
    if isinstance(image, Mapping):  # the Image feature, not decoded
        image = image.get("bytes") or image.get("path")
    scan: Scan
    if isinstance(image, Image):
        scan = MemoryScan(image, name)
    elif isinstance(image, bytes):
        scan = BytesScan(image, name)
    elif isinstance(image, str | os.PathLike):
        scan, name = FileScan(expand_user_path(image).absolute()), Path(image).stem
    else:
        message = f"image {page_number} is a {type(image).__name__}. Give a path, a PIL image or an image file's bytes."
        raise create_validation_error("wrong-shape", message)
    if 0 in (size := scan.read_size()):
        raise create_validation_error(
            "wrong-shape", f"image {page_number} has no pixels: its size is {size}. Give the page's scan."
        )
    return Page(name, size=size, scan=scan)
