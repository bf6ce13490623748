"""Formats the output of `acopbench inspect`: how a dataset was read, and what it contains."""

from collections import Counter
from collections.abc import Mapping

from acopbench.model.problems import escape_control_characters, format_problems
from acopbench.truth.dataset import Dataset

_MAX_LISTED_LABELS = 40


def format_inspection(dataset: Dataset) -> str:
    read_info = dataset.read_info
    overview = {
        "name": dataset.name,
        "split": dataset.split,
        "commit" if dataset.on_hub else "content hash": dataset.revision,
        "format": read_info["format"],
        "files": read_info.get("files"),
    }
    boxes = {
        "format": read_info.get("box_format"),
        "units": read_info.get("box_units"),
        "rotated": read_info.get("rotated_boxes") or None,
        "drawn backwards": read_info.get("inverted_boxes") or None,
    }
    sections: dict[str, Mapping[str, object]] = {
        "Dataset": overview,
        "Columns found": read_info.get("column_types", {}),
        "Columns read": _format_roles(read_info.get("columns", {})),
        "Fields read": _format_roles(read_info.get("fields", {})),
        "Box convention": boxes,
        **_summarize_contents(dataset),
    }
    texts = [_format_section(title, rows) for title, rows in sections.items()]
    return "\n\n".join(filter(None, [*texts, format_problems(dataset.warnings)]))


def _format_roles(roles: dict[str, list[str]]) -> dict[str, object]:
    return {role.replace("_", " "): ", ".join(names) or "(none)" for role, names in roles.items()}


def _summarize_contents(dataset: Dataset) -> dict[str, dict[str, object]]:
    counts: Counter[str] = Counter(
        {"pages": len(dataset.names), "pages with a scan": dataset.read_info["pages_with_scan"]}
    )
    labels: Counter[str] = Counter()
    sources = set()
    first_box: dict[str, object] = {}
    for page in dataset.pages:
        transcribed_boxes = [box for box in page.boxes if box.text.strip()]
        counts.update({"pages with a stated size": page.size is not None, "pages with no text": not transcribed_boxes})
        counts.update({"boxes": len(page.boxes), "transcribed boxes": len(transcribed_boxes)})
        counts["characters"] += sum(len(box.text) for box in transcribed_boxes)
        labels.update(label for box in page.boxes for label in box.labels or ("(no label)",))
        sources.add(page.source)
        if transcribed_boxes and not first_box:
            size = " ({} by {})".format(*page.size) if page.size else ""
            corners = ", ".join(f"{number:g}" for number in transcribed_boxes[0].rect) if page.has_boxes else None
            first_box = {
                "page": page.name + size,
                "id": transcribed_boxes[0].id,
                "corners": corners,
                "text": transcribed_boxes[0].text[:60],
            }
    top_labels: dict[str, object] = dict(labels.most_common(_MAX_LISTED_LABELS))
    top_labels["(other labels)"] = max(0, len(labels) - _MAX_LISTED_LABELS) or None
    return {
        "Counts": {**counts, "sources": len(sources - {None})},
        "Labels": top_labels,
        "First transcribed box": first_box,
    }


def _format_section(title: str, rows: Mapping[str, object]) -> str:
    cells = [(_format_value(name), _format_value(value)) for name, value in rows.items() if value is not None]
    width = max((len(name) for name, _ in cells), default=0)
    return "\n".join([title, *(f"  {name:{width}}  {value}" for name, value in cells)]) if cells else ""


def _format_value(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else escape_control_characters(" ".join(str(value).split()))
