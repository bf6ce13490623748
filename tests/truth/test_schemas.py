"""The columns and fields that a table may have."""

import argparse
import dataclasses
import datetime
import json
import pickle
import subprocess
import sys

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acopbench.cli.dataset_options import add_dataset_options, open_dataset_from_args
from acopbench.model.problems import Refused
from acopbench.truth import DatasetOptions, open_dataset
from acopbench.truth.inspection import format_inspection
from acopbench.truth.rows import parse_references
from dataset_factories import (
    CONVENTIONS,
    SHAPES,
    attach_scan,
    convert_row,
    create_page_json,
    create_page_jsons,
    encode_image,
    encode_parquet,
    encode_shards,
    get_actual_boxes,
    get_expected_boxes,
    omit_keys,
    write_files,
)

PAGES = create_page_jsons()
BOXES = get_expected_boxes(PAGES)


def parse_reference(reference):
    return parse_references([reference])[0]


def map_boxes(change, pages=PAGES):
    return [{**page, "annotations": [change(box) for box in page["annotations"]]} for page in pages]


POSITION_ENCODERS = {
    "four corners": lambda a, b, c, d: {"x_min": a, "y_min": b, "x_max": c, "y_max": d},
    "four with a size": lambda a, b, c, d: {"X": a, "Y": b, "Width": c - a, "Height": d - b},
    "a struct": lambda a, b, c, d: {"box": {"left": a, "top": b, "width": c - a, "height": d - b}},
    "a string": lambda a, b, c, d: {"bbox": f"[{a}, {b}, {c}, {d}]"},
    "pairs": lambda a, b, c, d: {"bbox": None, "points": [[a, b], [c, b], [c, d], [a, d]]},
    "flat points": lambda a, b, c, d: {"polygon": [a, b, c, b, a, d]},
    "point structs": lambda a, b, c, d: {"points": [{"x": c, "y": d}, {"x": a, "y": b}]},
    "point lists": lambda a, b, c, d: {"points": {"x": [a, c, c], "y": [b, b, d]}},
    "a quadrilateral": lambda a, b, c, d: {"bbox": [a, b, c, b, c, d, a, d]},
}


@pytest.mark.parametrize("encoding", POSITION_ENCODERS)
def test_each_position_encoding(open_rows, encoding):
    rows = map_boxes(lambda box: omit_keys(box, "bbox") | POSITION_ENCODERS[encoding](*box["bbox"]))
    assert get_actual_boxes(open_rows(rows).pages) == BOXES


def test_alternative_field_names_and_lists_of_labels(open_rows):
    rows = map_boxes(lambda b: {"id": b["id"], "labels": [b["label"]], "box": b["bbox"], "text": [b["transcription"]]})
    rows = [{"page_id": r["page_id"], "width": 3200, "height": 4600, "regions": r["annotations"]} for r in rows]
    assert get_actual_boxes(open_rows(rows).pages) == BOXES


def test_spaces_around_labels_dates_as_sources_and_bytes_in_boxes(open_rows):
    rows = map_boxes(lambda box: box | {"label": f" {box['label']} ", "crop": b"\xff"})
    dataset = open_rows([row | {"source": datetime.date(1918, 5, 28)} for row in rows])
    assert (get_actual_boxes(dataset.pages), dataset.pages[0].source) == (BOXES, "1918-05-28")


def test_pages_are_unchanged_by_compression(open_rows):
    pages = create_page_jsons(260)
    assert get_actual_boxes(open_rows(pages).pages) == get_expected_boxes(pages)


def test_fields_as_columns_of_the_row(open_rows):
    lists = [convert_row(page, "lists") for page in PAGES]
    assert (
        get_actual_boxes(open_rows([omit_keys(row, "annotations") | row["annotations"] for row in lists]).pages)
        == BOXES
    )


def create_label_studio_results(page):
    results = [{"type": "relation", "from_id": "b0", "to_id": "b1"}]
    for box in convert_row(page, "structs", "xywh", "percent")["annotations"]:
        position = dict(zip(("x", "y", "width", "height"), box["bbox"], strict=True), rotation=0)
        shared = {"id": box["id"], "original_width": 3200, "original_height": 4600}
        results += [
            {**shared, "from_name": "label", "type": "labels", "value": {**position, "labels": [box["label"]]}},
            {**shared, "from_name": "words", "type": "textarea", "value": {**position, "text": [box["transcription"]]}},
        ]
    return results


@pytest.mark.parametrize(
    "wrap",
    [
        lambda results: results,
        json.dumps,
        lambda results: {"result": results},
        lambda results: [{"id": 1, "result": results, "was_cancelled": False}, {"result": [], "was_cancelled": True}],
        lambda results: json.dumps({"data": {"ocr": "p.png"}, "annotations": [{"result": results}]}),
        lambda results: {name: [result.get(name) for result in results] for name in results[1]},
    ],
)
def test_label_studio_results_in_a_column(open_rows, wrap):
    dataset = open_rows(
        [{"page_id": page["page_id"], "truth": wrap(create_label_studio_results(page))} for page in PAGES]
    )
    assert get_actual_boxes(dataset.pages) == BOXES
    assert dataset.pages[0].size == (3200, 4600)


def test_a_comment_in_label_studio_is_not_the_transcription(open_rows):
    results = create_label_studio_results(PAGES[0])
    comment = results[2] | {"from_name": "comment", "value": results[2]["value"] | {"text": ["torn"]}}
    rows = [{"page_id": "p1", "annotations": [results[1], comment, *results[2:]]}]
    with pytest.raises(Refused, match=r"comment, words.*--text-field"):
        open_rows(rows)
    assert get_actual_boxes(open_rows(rows, text_field="words").pages) == BOXES[:1]


@pytest.mark.parametrize("shape", ["structs", "lists", "json"])
@pytest.mark.slow
def test_features_of_the_datasets_library(tmp_path, shape):
    text, list_of = datasets.Value("string"), datasets.List
    box = {"id": text, "label": datasets.ClassLabel(names=["Text", "Headline"]), "transcription": text}
    box["bbox"] = list_of(datasets.Value("float32"))
    annotation_features = {"structs": list_of(box), "lists": {name: list_of(kind) for name, kind in box.items()}}
    features = {"page_id": text, "source": datasets.ClassLabel(names=["issue"]), "image": datasets.Image()}
    features |= {"annotations": annotation_features.get(shape, list_of(datasets.Json()))}
    rows = [convert_row(attach_scan(page), "lists" if shape == "lists" else "structs", "xywh", "0-1") for page in PAGES]
    loaded = datasets.Dataset.from_list([{n: row[n] for n in features} for row in rows], datasets.Features(features))
    loaded.to_parquet(tmp_path / "d.parquet")
    datasets.DatasetDict(test=loaded).save_to_disk(tmp_path / "saved")
    for source in (loaded, tmp_path / "d.parquet", tmp_path / "saved"):
        dataset = open_dataset(source)
        assert get_actual_boxes(dataset.pages) == BOXES
        assert dataset.pages[0].source == "issue"
        assert pickle.loads(pickle.dumps(dataset.pages[1])).scan.read_bytes() == rows[1]["image"]["bytes"]
    assert open_dataset(loaded.select([2, 0])).names == ("p3", "p1")


@pytest.mark.parametrize("empty", [None, []])
def test_pages_with_no_annotations_are_empty(open_rows, empty):
    rows = [{**omit_keys(page, "annotations"), "truth": page["annotations"]} for page in PAGES]
    assert get_actual_boxes(open_rows([{**rows[0], "truth": empty}, *rows[1:]]).pages) == [[], *BOXES[1:]]


def test_missing_and_repeated_box_ids_become_distinct():
    ids = ["a", "a", None, "a#2", "", 7]
    page = parse_reference([{"id": value, "bbox": [0, 0, 9, 9], "text": "ա"} for value in ids])
    assert [box.id for box in page.boxes] == ["a", "a#2#", "#3", "a#2", "#5", "7"]


def test_a_second_text_field_is_not_mixed_into_the_transcription():
    boxes = [{"bbox": [0, 0, 9, 9], "transcription": value, "text": "draft"} for value in ("ա", None)]
    assert [box.text for box in parse_reference(boxes).boxes] == ["ա", ""]


def test_options_override_each_choice(tmp_path):
    def rename_fields(box):
        position = dict(zip("abcd", box["bbox"], strict=True))
        return {"key": box["id"], "kind": box["label"], "gold": box["transcription"], "text": "draft", **position}

    rows = [
        {"n": r["page_id"], "s": "x", "w": 3200, "h": 4600, "t": r["annotations"], "one": scan, "two": scan}
        for r in map_boxes(rename_fields)
        for scan in [{"bytes": encode_image(), "path": ""}]
    ]
    parser = argparse.ArgumentParser()
    add_dataset_options(parser)
    flags = "--page-id-column n --source-column s --width-column w --height-column h --annotations-column t "
    flags += "--image-column two --id-field key --label-field kind --text-field gold --box-field a,b,c,d"
    args = parser.parse_args(
        ["--dataset", str(write_files(tmp_path, {"d.parquet": encode_parquet(rows)})), *flags.split()]
    )
    assert vars(args).keys() == {"dataset", *dataclasses.asdict(DatasetOptions())}
    dataset = open_dataset_from_args(args)
    assert get_actual_boxes(dataset.pages) == BOXES
    assert (dataset.pages[0].source, dataset.pages[0].size, dataset.pages[0].scan.read_size()) == (
        "x",
        (3200, 4600),
        (40, 30),
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([omit_keys(page, "annotations") for page in PAGES], {}, r"--annotations-column.*image_width \(int64\)"),
        ([omit_keys(page, "page_id") for page in PAGES], {}, "--page-id-column"),
        ([{"page_id": "p", "a": p["annotations"], "b": p["annotations"]} for p in PAGES], {}, "a and b all hold boxes"),
        (map_boxes(lambda box: omit_keys(box, "transcription") | {"gold": "ա"}), {}, "gold.*--text-field"),
        (map_boxes(lambda box: omit_keys(box, "bbox")), {}, "--box-field"),
        (map_boxes(lambda box: box | {"bbox": [1, 2, float("nan"), 4]}), {}, "page p1: box 1"),
        ([page | {"annotations": None} for page in PAGES], {}, "no page has any box"),
        ([*PAGES, PAGES[0]], {}, "2 pages are named 'p1'"),
        ([*PAGES, {**PAGES[0], "page_id": None}], {}, "row 4: its page_id is empty"),
        ([{**PAGES[0], "annotations": '[{"bbox": [1'}], {}, "page p1: .* not valid JSON"),
        ([{**PAGES[0], "annotations": {"bbox": [[1, 2, 3, 4]], "text": ["ա", "բ"]}}], {}, "bbox: 1, text: 2"),
        (PAGES, {"box_units": "percent"}, "most boxes lie off their pages"),
        (PAGES, {"source_column": "paper"}, "no column paper"),
        (PAGES, {"label_field": "kind"}, "no field kind"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_cause(open_rows, rows, options, message):
    with pytest.raises(Refused, match=message):
        open_rows(rows, **options)


def test_inspection_lists_the_detected_schema(open_rows):
    text = " ".join(
        format_inspection(open_rows([convert_row(page, "lists", "xywh", "percent") for page in PAGES])).split()
    )
    for part in ("image_width int64", "text transcription", "format xywh units percent", "Text 33 Headline 3"):
        assert part in text


@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        ("import acopbench.cli.dataset_options", "numpy pyarrow"),
        ("open_dataset('json').pages[0].scan.read_size()", "pyarrow huggingface_hub pandas"),
        ("open_dataset('parquet').pages[0].scan.read_bytes()", "huggingface_hub pandas datasets"),
    ],
)
@pytest.mark.slow
def test_heavy_libraries_load_only_when_needed(tmp_path, code, forbidden_modules):
    write_files(tmp_path / "json", {"p1.json": PAGES[0], "p1.png": encode_image()})
    write_files(tmp_path / "parquet", encode_shards([attach_scan(page) for page in PAGES], 2))
    open_dataset(tmp_path / "parquet")  # caches the split, which only `datasets` can resolve
    import_line = "from acopbench.truth import open_dataset\n" if "open_" in code else ""
    script = f"{import_line}{code}\nimport sys\nprint(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert not set(modules) & set(forbidden_modules.split())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_references_in_memory_as_whole_rows(shape, convention):
    rows = [convert_row(page, shape, *convention) for page in PAGES]
    assert get_actual_boxes(parse_references(rows)) == BOXES
    assert get_actual_boxes(parse_references(list(map(json.dumps, rows)))) == BOXES
    if convention[1] == "pixels":
        assert get_actual_boxes(parse_references([row["annotations"] for row in rows])) == BOXES


def test_a_few_references_are_corners_in_pixels_and_are_not_rounded():
    boxes = [{"id": "a", "label": "Text", "bbox": (0.123456, 0, 400, 200), "transcription": "նոր"}]
    for value in (boxes, {"image_width": 9000, "image_height": 9000, "annotations": boxes}):
        assert parse_reference(value).boxes[0].rect == (0.123456, 0, 400, 200)
    assert [page.boxes for page in parse_references([None, [], "[]", {}])] == [()] * 4
    assert list(parse_references([])) == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("նոր օր", "not valid JSON"),
        ([[0, 0, 4, 4]], "named fields"),
        ({"bbox": [0, 0, 4, 4], "text": "ա"}, "list of boxes"),
        ([{"bbox": [400, 0, 10, 200], "text": "ա"}], "ends before it starts"),
        (convert_row(create_page_json("p"), units="percent")["annotations"], "in relative units"),
    ],
)
def test_references_of_the_wrong_shape_are_refused(value, message):
    with pytest.raises(Refused, match=message):
        parse_reference(value)


KEYS = "annotations bbox points x y width height id label text rotation value result from_name image_width image_height"
ARBITRARY_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "ա", "[", "{}", "1 2 3 4", "\ud800"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=400)
@given(st.sampled_from(KEYS.split()), ARBITRARY_VALUES, st.sampled_from(["box", "row", "whole"]))
@pytest.mark.slow
def test_damaged_references_give_a_page_or_a_validation_error(key, value, target):
    box = {"bbox": [10, 10, 2000, 3000], "text": "ա"} | ({key: value} if target == "box" else {})
    row = {"image_width": 2100, "image_height": 3100, "annotations": [box]} | ({key: value} if target == "row" else {})
    try:
        page = parse_reference(value if target == "whole" else row)
    except Refused as error:
        assert str(error)
    else:
        assert all(box.rect[0] <= box.rect[2] and box.rect[1] <= box.rect[3] for box in page.boxes)
