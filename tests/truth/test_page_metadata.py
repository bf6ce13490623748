"""A dataset's other scalar fields become `Page.metadata`."""

import json
import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import acopbench
from acopbench.truth import open_dataset
from acopbench.truth.page_metadata import MAX_METADATA_LENGTH
from acopbench.truth.pull import pull_dataset
from acopbench.truth.rows import parse_references
from acopbench.truth.shards import LocalShard
from dataset_factories import attach_scan, create_page_jsons, encode_image, encode_parquet, omit_keys, write_files

PAGES = create_page_jsons(2)
METADATA = {"font": "նոտր", "year": 1918, "skew": 2.0, "is_torn": False, "date": "1918-05-28", "text_type": "prose"}
OMITTED_FIELDS = {"tags": ["a"], "editor": {"name": "a"}, "missing": None, "ocrText": "նոր", "ground_truth": "նոր"}
ROWS = [page | METADATA | OMITTED_FIELDS for page in PAGES]


def serialize_metadata(pages):
    """As JSON, so that 2, 2.0 and True are all different."""
    return json.dumps([page.metadata for page in pages], sort_keys=True)


@pytest.mark.parametrize("source", ["page JSON", "parquet", "image directory", "datasets.Dataset", "Python rows"])
def test_every_source_gives_the_same_metadata(tmp_path, source):
    if source == "Python rows":
        pages = parse_references(list(map(attach_scan, ROWS)))
    elif source == "datasets.Dataset":
        pages = open_dataset(datasets.Dataset.from_list(ROWS)).pages
    else:
        json_lines = "\n".join(json.dumps(row | {"file_name": "scan.png"}) for row in ROWS).encode()
        files = {
            "page JSON": {f"{row['page_id']}.json": row for row in ROWS},
            "parquet": {"d.parquet": encode_parquet([row | {"image_path": "scan.png"} for row in ROWS])},
            "image directory": {"metadata.jsonl": json_lines, "scan.png": encode_image()},
        }
        pages = open_dataset(write_files(tmp_path, files[source])).pages
    expected = json.dumps([METADATA] * 2, sort_keys=True)
    assert serialize_metadata(pages) == serialize_metadata(pickle.loads(pickle.dumps(pages))) == expected


def test_a_class_label_is_its_name(tmp_path):
    table = datasets.Dataset.from_list([page | {"font": index} for index, page in enumerate(PAGES)])
    table = table.cast_column("font", datasets.ClassLabel(names=["serif", "sans"]))
    table.to_parquet(tmp_path / "d.parquet")
    for source in (table, tmp_path / "d.parquet"):
        assert [page.metadata for page in open_dataset(source).pages] == [{"font": "serif"}, {"font": "sans"}]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (date(1918, 5, 28), "1918-05-28"),
        (datetime(1918, 5, 28, 9, 30), "1918-05-28T09:30:00"),
        (np.datetime64("1918-05-28", "ns"), "1918-05-28"),
        (np.int32(7), 7),
        (np.True_, True),
        ("a" * MAX_METADATA_LENGTH, "a" * MAX_METADATA_LENGTH),
        *((value, None) for value in (float("nan"), float("inf"), 2**64, b"a", "\ud800", np.datetime64("NaT", "s"))),
    ],
    ids=ascii,
)
def test_python_values_become_json_scalars(value, expected):
    actual = parse_references([PAGES[0] | {"field": value}])[0].metadata.get("field")
    assert (actual, type(actual)) == (expected, type(expected))


def test_timestamps_are_read_without_importing_pandas(tmp_path):
    scanned_at = datetime(2020, 1, 1, 4, tzinfo=timezone(timedelta(hours=4)))
    table = pa.Table.from_pylist([page | {"scanned_at": scanned_at} for page in PAGES])
    table = table.append_column("date", pa.array([datetime(1918, 5, 28), None], pa.timestamp("ns")))
    pq.write_table(table, tmp_path / "d.parquet")
    script = """if True:
        import json, sys
        from acopbench.truth import open_dataset
        print(json.dumps([[page.metadata for page in open_dataset(sys.argv[1]).pages], "pandas" in sys.modules]))
    """
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "d.parquet"])
    expected = {"scanned_at": "2020-01-01T00:00:00+00:00"}
    assert json.loads(output) == [[expected | {"date": "1918-05-28"}, expected], False]


@pytest.mark.parametrize("long_text", ["a" * (MAX_METADATA_LENGTH + 1), "two\nlines"])
def test_one_long_value_omits_the_field_for_every_page(open_rows, long_text):
    rows = [page | {"notes": notes} for page, notes in zip(create_page_jsons(3), ["a", long_text, "b"], strict=True)]
    assert [page.metadata for page in open_rows(rows).pages] == [{}] * 3


def test_the_page_text_is_omitted_under_any_name(open_rows):
    page_text = " ".join(box["transcription"] for box in PAGES[0]["annotations"])
    title = PAGES[0]["annotations"][0]["transcription"]
    assert open_rows([PAGES[0] | {"answer": page_text, "title": title}]).pages[0].metadata == {"title": title}


def test_a_page_field_is_metadata_if_the_file_names_the_page(tmp_path):
    page = open_dataset(write_files(tmp_path, {"p1.json": omit_keys(PAGES[0], "page_id") | {"page": 3}})).pages[0]
    assert (page.name, page.metadata) == ("p1", {"page": 3})


def test_pull_preserves_metadata_whose_names_page_json_reserves(tmp_path, open_rows):
    names = ["page_id", "source", "image_width", "image_height", "annotations", "metadata.source", "metadata.font"]
    metadata = METADATA | {name: name.upper() for name in [*names, "Source", "Annotations", "width", "issue", "data"]}
    rows = [{"n": page["page_id"], "w": 3200, "h": 4600, "t": page["annotations"]} | metadata for page in PAGES]
    options = {"page_id_column": "n", "width_column": "w", "height_column": "h", "annotations_column": "t"}
    dataset = open_rows(rows, source_column="none", **options)
    pull_dataset(dataset, tmp_path / "pulled")
    pulled = open_dataset(tmp_path / "pulled")
    assert serialize_metadata(pulled.pages) == serialize_metadata(dataset.pages)
    assert (pulled.pages[0].metadata, pulled.content) == (metadata, dataset.content)
    page_json = json.loads((tmp_path / "pulled/p1.json").read_bytes())
    assert (page_json["year"], page_json["source"], page_json["metadata.source"]) == (1918, None, "SOURCE")


def test_metadata_changes_no_content_hash_or_signature(tmp_path):
    predictions = write_files(tmp_path / "run", {f"{page['page_id']}.csv": b"x1,y1,x2,y2,text\n" for page in PAGES})
    results = []
    for name, rows in [("plain", PAGES), ("with_metadata", ROWS)]:
        path = write_files(tmp_path / name, {"d.parquet": encode_parquet(rows)}) / "d.parquet"
        summary = acopbench.evaluate_dataset(path, predictions, tmp_path / f"{name}_output", jobs=1, vrtf=False)
        signatures = {key: value for key, value in summary.items() if "signature" in key}
        assert signatures
        results.append((open_dataset(path).content, signatures))
    assert results[0] == results[1]


def test_opening_reads_no_binary_column(open_rows, monkeypatch):
    byte_ranges = []
    monkeypatch.setattr(LocalShard, "prefetch_ranges", lambda shard, source, ranges: byte_ranges.extend(ranges))
    dataset = open_rows([PAGES[0] | {"pdf": np.random.default_rng(0).bytes(10**6), "date": datetime(1918, 5, 28)}])
    assert dataset.pages[0].metadata == {"date": "1918-05-28"}
    assert 0 < sum(end - start for start, end in byte_ranges) < 10**4


@pytest.mark.parametrize("issue_date", ["1918-05-28", date(1918, 5, 28), datetime(1918, 5, 28)])
def test_a_source_column_of_dates_gives_the_same_sources_as_text(tmp_path, issue_date):
    rows = [page | {"source": issue_date} for page in PAGES]
    for dataset in datasets.Dataset.from_list(rows), write_files(tmp_path, {"d.parquet": encode_parquet(rows)}):
        assert [page.source for page in open_dataset(dataset).pages] == ["1918-05-28"] * 2
