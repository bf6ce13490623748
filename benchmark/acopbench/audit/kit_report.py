"""Reads a region CER report in the upstream kit's format, written by the kit or by acopbench."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acopbench.formats.json_parts import JsonPart, MalformedJsonError, iter_json_parts
from acopbench.metrics.filters import FILTER_LABELS, NON_ARMENIAN, normalize_filters
from acopbench.model.page import Rect
from acopbench.model.problems import create_validation_error


@dataclass(frozen=True, slots=True)
class KitRegion:
    boxes: dict[str, Rect]
    """Rectangles by box id, in reading order."""
    truth: str
    prediction: str
    edits: int
    chars: int


@dataclass(frozen=True)
class KitReport:
    cer: float
    """The value in the report's summary."""
    filters: tuple[str, ...]
    path: Path
    pages: dict[str, JsonPart]
    """Each page's byte range in the file, which is too large to load whole."""

    def read_regions(self, page: JsonPart | None) -> list[KitRegion] | None:
        if page is None:
            return None
        with _translate_parse_errors(self.path), self.path.open("rb") as stream:
            return list(map(_parse_region, page.parse_value(stream)["ocr_regions"]))


def read_report(path: Path) -> KitReport:
    with _translate_parse_errors(path), path.open("rb") as stream:
        fields = {part.key: part for part in iter_json_parts(stream)}
        summary = fields["summary"].parse_value(stream)
        pages = {str(page.parse_value(stream)["page_name"]): page for page in iter_json_parts(stream, fields["pages"])}
        cer, filters = float(summary["ocr_region_cer"] or 0), (summary.get("filter") or {}).get("filters", ())
    return KitReport(cer, normalize_filters(filters), path, pages)


@contextmanager
def _translate_parse_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (MalformedJsonError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else "its JSON or structure is invalid"
        message = f"the file cannot be read as an overall_accuracy_report.json: {cause}."
        raise create_validation_error("damaged-report", message, str(path)) from None


def get_excluded_labels(filters: tuple[str, ...]) -> frozenset[str]:
    """Returns the labels that `filters` exclude, and `non-armenian`. Different filters may give the same set."""
    return frozenset(label for name in filters for label in FILTER_LABELS[name] or (NON_ARMENIAN,))


def _parse_region(record: Any) -> KitRegion:
    metrics = record["text_metrics"]
    boxes = {
        str(box): (float(x1), float(y1), float(x2), float(y2))
        for box, (x1, y1, x2, y2) in zip(record["box_ids"], record["gt_boxes"], strict=True)
    }
    return KitRegion(
        boxes,
        str(metrics["gt_normalized_text"]),
        str(metrics["pr_normalized_text"]),
        int(metrics["char_edit_distance"]),
        int(metrics["gt_char_count"]),
    )
