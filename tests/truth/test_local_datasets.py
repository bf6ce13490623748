import io
import json
import unicodedata

import numpy as np
import pytest
from PIL import Image

from acopbench.model.problems import Refused
from acopbench.truth import DatasetOptions, open_dataset
from acopbench.truth.pull import pull_dataset
from dataset_factories import (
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
FILES = {f"{page['page_id']}.json": page for page in PAGES}


def test_page_json_with_bom_crlf_and_varied_file_names(tmp_path):
    clean = open_dataset(write_files(tmp_path / "clean", FILES))
    windows = b"\xef\xbb\xbf" + json.dumps(PAGES[0], indent=2, ensure_ascii=False).replace("\n", "\r\n").encode()
    files = {
        "p1.JSON": windows,
        "p1.PNG": encode_image(),
        "p2.png.json": omit_keys(PAGES[1], "page_id"),
        "p2.png": encode_image(),
    }
    files |= {
        unicodedata.normalize("NFD", "é.json"): PAGES[2],
        "é.tif": encode_image(),
        "._p1.json": b"\0",
        "Thumbs.db": b"",
    }
    saved = open_dataset(write_files(tmp_path / "saved", {f"wrapper/{name}": data for name, data in files.items()}))
    assert saved.revision == clean.revision
    assert [page.scan.name for page in saved.pages] == ["p1.PNG", "p2.png", "é.tif"]
    assert get_actual_boxes(clean.pages) == get_expected_boxes(PAGES)


def test_all_problems_of_a_directory_come_in_one_pass(tmp_path):
    files = {
        "cut.json": json.dumps(PAGES[0]).encode()[:200],
        "latin.json": b'{"page_id": "\xe9"}',
        "xywh.json": convert_row(create_page_json("xywh"), box_format="xywh"),
        "percent.json": convert_row(create_page_json("percent"), units="percent"),
        "typo.json": create_page_json("typo") | {"annotations": [{"bbox": [1, 2, "x", 4]}]},
        "other.json": {"format_version": 1},
        "key.json": create_page_json("key") | {"annotations": [{"bbox": [1, 2, 3, 4], "transcripton": "ա"}]},
        "copy.json": PAGES[0],
        "p2.png": encode_image(),
        "p2.jpg": encode_image(),
    }
    with pytest.raises(Refused) as exc_info:
        open_dataset(write_files(tmp_path, FILES | files))
    assert {(problem.file, problem.kind) for problem in exc_info.value.problems} >= {
        ("cut.json", "bad-json"),
        ("latin.json", "not-utf8"),
        ("xywh.json", "inverted-box"),
        ("percent.json", "odd-page"),
        ("typo.json", "bad-box"),
        ("key.json", "fields"),
        ("other.json", "columns"),
        ("copy.json and p1.json", "repeated-page"),
        ("p2.json", "two-scans"),
    }


@pytest.mark.parametrize("name", ["pages", "./org/pages", "data/pages", "org/pages.parquet", "a/b/c", "~/no/such", ""])
def test_a_missing_path_is_not_looked_up_on_the_hub(tmp_path, monkeypatch, name):
    monkeypatch.chdir(write_files(tmp_path, {"data/x": b""}))
    with pytest.raises(Refused, match=r"no such file or directory\. Check the path"):
        open_dataset(name)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"p.png": encode_image()}, "holds no truth"),
        ({"d.parquet": b"version https://git-lfs.github.com/spec/v1"}, "git lfs pull"),
        ({"d.parquet": encode_parquet(PAGES)[:-100]}, "d.parquet: the parquet file cannot be read"),
        (dict(list(encode_shards(PAGES, 3).items())[1:]), "only 2 of the split's 3 shards"),
        (encode_shards(PAGES, 1, "train"), "no split 'test'.*train"),
        ({"coco.json": {"images": [], "annotations": [{"bbox": [1, 2, 3, 4]}]}}, "neither page JSON nor"),
    ],
)
def test_directories_that_are_not_datasets(tmp_path, files, message):
    with pytest.raises(Refused, match=message):
        open_dataset(write_files(tmp_path, files))


CARD = b"---\nconfigs:\n- config_name: default\n  data_files:\n  - split: test\n    path: gold/*\n---\nPages."


@pytest.mark.parametrize(
    "files",
    [
        encode_shards(PAGES[:2], 2) | encode_shards(PAGES[2:], 1, "train"),
        {"test/0.parquet": encode_parquet(PAGES[:2]), "train/0.parquet": encode_parquet(PAGES[2:])},
        {"my_test.parquet": encode_parquet(PAGES[:2]), "latest.parquet": encode_parquet(PAGES[2:])},
        {"README.md": CARD, "gold/a.parquet": encode_parquet(PAGES[:2]), "test.parquet": encode_parquet(PAGES[2:])},
        {"test/p1.json": PAGES[0], "test/p2.json": PAGES[1], "train/p3.json": PAGES[2]},
    ],
)
def test_only_the_split_is_read(tmp_path, files):
    assert open_dataset(write_files(tmp_path, files)).names == ("p1", "p2")


def test_the_hash_depends_on_the_truth_and_not_on_its_format(tmp_path, open_rows):
    revision = open_dataset(write_files(tmp_path / "json", FILES)).revision
    assert open_rows([attach_scan(page) for page in PAGES[::-1]], revision=revision).revision == revision
    first = PAGES[0]["annotations"][0]
    changes = [{"transcription": "x"}, {"label": "Photo"}, {"bbox": [1, 2, 3, 4]}]
    changed = [{"annotations": [first | change, *PAGES[0]["annotations"][1:]]} for change in changes]
    for change in [{"page_id": "q"}, {"source": "other"}, *changed]:
        assert open_rows([PAGES[0] | change, *PAGES[1:]]).revision != revision
    with pytest.raises(Refused, match="--revision"):
        open_dataset(tmp_path / "json", DatasetOptions(revision="v2"))


def test_images_given_by_path_are_found_beside_the_parquet(tmp_path):
    rows = [omit_keys(PAGES[0], "page_id") | {"image": {"bytes": None, "path": "C:\\scans\\one.png"}}]
    page = open_dataset(write_files(tmp_path, {"d.parquet": encode_parquet(rows), "one.png": encode_image()})).pages[0]
    assert (page.name, page.scan.read_bytes()) == ("one", encode_image())


@pytest.mark.parametrize("directory", ["nzz/dataset-page", "argus/dataset-alto"])
def test_xml_truth(real_data, directory):
    dataset, converted = open_dataset(real_data / directory), open_dataset((real_data / directory).parent / "dataset")
    assert dataset.names == converted.names
    words = [
        [word for page in d.pages for box in page.boxes for word in box.text.split()] for d in (dataset, converted)
    ]
    assert set(words[0]) >= set(words[1])
    assert len(words[0]) == pytest.approx(len(words[1]), rel=0.01)


def test_a_label_studio_export(real_data):
    dataset = open_dataset(real_data / "formats/label-studio/label_studio_full_all.json")
    assert any(box.text for box in dataset.pages[0].boxes)


def test_the_sample_opens_with_its_scans():
    dataset = open_dataset("sample")
    assert dataset.name == "sample"
    assert all(page.scan.read_size() == page.size for page in dataset.pages)


def test_pull_writes_what_reads_back_the_same(tmp_path, open_rows):
    names = ["../../out", "/etc/x", "a.b", "CON", ".hidden", "էջ 1", "scan.png", "x" * 300]
    pages = [attach_scan(create_page_json(name, seed), seed=seed) for seed, name in enumerate(names)]
    pages[0]["annotations"][0] |= {"bbox": [160.126, 230, 900, 800], "label": None}
    dataset = open_rows([convert_row(page, "structs", "xywh", "percent") for page in pages])
    for _ in range(2):
        pull_dataset(dataset, tmp_path / "out/pulled")
    pulled = open_dataset(tmp_path / "out/pulled")
    assert pulled.revision == dataset.revision
    assert {page.name: page.scan.read_bytes() for page in pulled.pages} == {
        p["page_id"]: p["image"]["bytes"] for p in pages
    }
    assert len([path for path in (tmp_path / "out").rglob("*") if path.is_file()]) == 2 * len(names)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_pull_rotates_a_scan_upright(tmp_path, open_rows, file_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    scan = encode_image(file_format=file_format, exif=exif)
    dataset = open_rows([omit_keys(attach_scan(PAGES[0], scan), "image_width", "image_height")])
    pull_dataset(dataset, tmp_path / "out")
    written = Image.open(io.BytesIO((tmp_path / "out/p1.png").read_bytes()))
    assert 0x0112 not in written.getexif()
    assert written.size == ((30, 40) if orientation == 6 else (40, 30)) == dataset.pages[0].scan.read_size()
    assert np.array_equal(np.asarray(written), dataset.pages[0].scan.read_gray())
    assert np.asarray(written)[0 if orientation == 6 else -1, -1] < 50


@pytest.mark.parametrize("name", ["p1.json", "other.json"])
def test_pull_neither_overwrites_nor_mixes_with_other_truth(tmp_path, open_rows, name):
    write_files(tmp_path / "out", {name: b"corrected"})
    with pytest.raises(Refused, match="empty --output-dir"):
        pull_dataset(open_rows(PAGES), tmp_path / "out")
    assert (tmp_path / "out" / name).read_bytes() == b"corrected"


def test_pull_names_a_damaged_scan_and_writes_the_rest(tmp_path, open_rows):
    with pytest.raises(Refused, match="row 1: the scan cannot be read"):
        pull_dataset(open_rows([attach_scan(PAGES[0], b"damaged"), attach_scan(PAGES[1])]), tmp_path / "out")
    assert open_dataset(tmp_path / "out").names == ("p2",)


def test_results_written_into_the_dataset_are_not_truth(tmp_path):
    results = dict.fromkeys(["overall_accuracy_report.json", "summary.json", "region_overlays/all/p1.json"], b"{}")
    assert get_actual_boxes(open_dataset(write_files(tmp_path, FILES | results)).pages) == get_expected_boxes(PAGES)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_rotated_tiff_is_read_upright(tmp_path, orientation, turns, compression):
    upright = np.arange(24, dtype=np.uint8).reshape(6, 4)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(upright, turns)).save(tmp_path / "p1.tif", exif=exif, compression=compression)
    scan = open_dataset(write_files(tmp_path, {"p1.json": PAGES[0]})).pages[0].scan
    assert scan.read_size() == (4, 6) and np.array_equal(scan.read_gray(), upright)
