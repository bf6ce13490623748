"""Flattens a page's boxes, however they are nested, into one list of values for each field."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import orjson

from acopbench.model.problems import create_validation_error
from acopbench.truth.fields import find_fields, match_names
from acopbench.truth.options import DatasetOptions

ValuesByField = dict[str, list[Any]]
"""Values by field name. All lists have the same length."""
CONTROL_NAME_FIELD = "from_name"
"""A field that only Label Studio's results have."""
_WRAPPER_NAMES = "result results annotations regions boxes objects items"
_MAX_DEPTH = 5


def flatten_boxes(value: Any, options: DatasetOptions, depth: int = 0) -> ValuesByField:
    """From a list of structs, a struct of lists, Label Studio's results, or the JSON of any of those."""
    value = parse_cell(value)
    if value is None or value == {}:
        return {}
    if depth > _MAX_DEPTH or not isinstance(value, list | Mapping):
        raise create_validation_error(
            "bad-annotations", f"the annotations must be a list of boxes, not {format_cell(value)}."
        )
    if isinstance(value, Mapping):
        fields = find_fields(tuple(value), options)
        if any(
            _is_list_of(value[position.names[0]], int | float)
            for position in fields.positions
            if len(position.names) == 1
        ):
            raise create_validation_error(
                "bad-annotations", "the annotations must be a list of boxes, not one box. Put it in a list."
            )
        if not any(isinstance(value[name], list) for name in fields.text):
            for inner in (parse_cell(value[name]) for name in match_names(value, _WRAPPER_NAMES)):
                if isinstance(inner, Mapping | list) and not _is_list_of(inner, list):
                    return flatten_boxes(inner, options, depth + 1)
        values = _flatten_lists(value)
    else:
        values = _flatten_structs(value)
    if "result" in values:
        return flatten_boxes(_select_annotation(values), options, depth + 1)
    return _merge_results(values, options) if "value" in values or CONTROL_NAME_FIELD in values else values


def parse_cell(value: Any) -> Any:
    """Parses a JSON string, and converts an array or a tuple to a list."""
    if isinstance(value, str | bytes):
        text = value.removeprefix("\ufeff") if isinstance(value, str) else value
        try:
            return orjson.loads(text) if text.strip() else None
        except orjson.JSONDecodeError as error:
            message = (
                f"{format_cell(value)} is not valid JSON ({error.msg}, at character {error.pos}). Export it again."
            )
            raise create_validation_error("bad-json", message) from None
    return list(value) if isinstance(value, tuple) else value.tolist() if hasattr(value, "tolist") else value


def format_cell(value: Any) -> str:
    text = repr(value[:61] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= 60 else text[:59] + "…"


def _flatten_structs(records: list[Any]) -> ValuesByField:
    if set(map(type, records)) != {dict}:
        records = [record for record in map(parse_cell, records) if record is not None]
        for record in records:
            if not isinstance(record, Mapping):
                message = (
                    f"each box must have named fields, such as bbox and transcription, unlike {format_cell(record)}."
                )
                raise create_validation_error("bad-annotations", message)
    return {name: [record.get(name) for record in records] for name in dict.fromkeys(chain.from_iterable(records))}


def _flatten_lists(struct: Mapping[str, Any]) -> ValuesByField:
    values: ValuesByField = {}
    for name, value in struct.items():
        if isinstance(value, Mapping):
            values[name] = _convert_to_records(_flatten_lists(value))
        elif not isinstance(value, str | bytes) and isinstance(value := parse_cell(value), list):
            values[name] = value
    if len(set(map(len, values.values()))) > 1 or (not values and any(map(_is_set, struct.values()))):
        lengths = ", ".join(f"{name}: {len(value)}" for name, value in values.items()) or "no lists"
        raise create_validation_error(
            "bad-annotations", f"the annotations must be a list of boxes, or equally long lists ({lengths})."
        )
    return values if any(values.values()) else {}


def _convert_to_records(values: ValuesByField) -> list[dict[str, Any]]:
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def _select_annotation(values: ValuesByField) -> Any:
    """The results of the Label Studio task's annotation that is marked as ground truth, or else of the newest."""
    completed = [record for record in _convert_to_records(values) if not record.get("was_cancelled")]
    completed.sort(key=lambda record: (bool(record.get("ground_truth")), str(record.get("updated_at") or "")))
    return completed[-1]["result"] if completed else None


def _merge_results(values: ValuesByField, options: DatasetOptions) -> ValuesByField:
    """Merges Label Studio results that share an id into one box. Those with no position are dropped."""
    if len({str(index) for index in values.get("item_index", ()) if index is not None}) > 1:
        message = "its boxes are on several images (item_index). Give each image a row, or give the JSON export itself."
        raise create_validation_error("bad-annotations", message)
    boxes: dict[object, dict[str, Any]] = {}
    text_controls = set()
    for number, record in enumerate(_convert_to_records(values)):
        if isinstance(record.get("value"), str) and record["value"].startswith("{"):
            record["value"] = parse_cell(record["value"])
        if not isinstance(record.get("value"), Mapping | None):
            return values  # an ordinary field that happens to be called `value`
        result = {**record, **(record.get("value") or {})}
        box = boxes.setdefault(str(result["id"]) if _is_set(result.get("id")) else number, {})
        if _is_set(result.get("text")) and result.get(CONTROL_NAME_FIELD):
            text_controls.add(
                control_name := str(result[CONTROL_NAME_FIELD])
            )  # only this distinguishes a transcription from a comment
            result[control_name] = result.pop("text")
        for name, value in result.items():
            if name not in ("value", "type") and not _is_set(box.get(name)):
                box[name] = value
    if len(text_controls) == 1:
        for box in boxes.values():
            box["text"] = box.get(min(text_controls))
    merged = _flatten_structs(list(boxes.values()))
    fields = find_fields(tuple(merged), options)
    if len(text_controls) > 1 and not (text_controls & set(fields.text) or options.text_field):
        field_list = ", ".join(sorted(text_controls))
        raise create_validation_error("fields", f"the boxes have several texts: {field_list}.", text_fields=field_list)
    position_names = [position.names[0] for position in fields.positions]
    positioned_boxes = [box for box in boxes.values() if any(_is_set(box.get(name)) for name in position_names)]
    return (
        _flatten_structs(positioned_boxes)
        if position_names or (CONTROL_NAME_FIELD in values and not text_controls)
        else merged
    )


def _is_list_of(value: Any, item_type: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], item_type)


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, str | list) and not value)
