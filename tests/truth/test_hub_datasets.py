"""The real clients against the mock Hub. They read their settings at import, so each run is a process."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from datetime import datetime

import pytest

from acopbench.images.scans import BytesScan
from acopbench.truth import open_dataset
from dataset_factories import (
    SHAPES,
    attach_scan,
    convert_row,
    create_page_jsons,
    encode_image,
    encode_parquet,
    encode_shards,
    get_actual_boxes,
    load_real_rows,
    omit_keys,
    write_files,
)
from mock_hub import MockHub

pytestmark = pytest.mark.slow

PAGES = create_page_jsons(4)
IMAGES = [encode_image(seed=seed) for seed in range(4)]
ROWS = [attach_scan(page, data) for page, data in zip(PAGES, IMAGES, strict=True)]
DIGESTS = [BytesScan(data, "").compute_digest() for data in IMAGES]
SCRIPT = """
import json, multiprocessing, sys, threading
from acopbench.model.problems import Refused
from acopbench.images.scans import BytesScan
from acopbench.truth import DatasetOptions
from acopbench.truth import open_dataset

def compute_digest(page):
    return BytesScan(page.scan.read_bytes(), "").compute_digest()

name, scans, modules, options = json.loads(sys.argv[1])
try:
    dataset = open_dataset(name, DatasetOptions(**options))
    result = {"revision": dataset.revision, "names": dataset.names, "threads": threading.active_count()}
    result["boxes"] = [[(box.id, box.labels, box.rect, box.text) for box in page.boxes] for page in dataset.pages]
    result["metadata"] = [page.metadata for page in dataset.pages]
    if modules:
        result["imported"] = [module for module in modules if module in sys.modules]
    if scans:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            result["scans"] = pool.map(compute_digest, list(dataset.pages)[:scans], chunksize=1)
except Refused as error:
    result = {"kind": error.problems[0].kind, "message": str(error)}
print(json.dumps(result))
"""


@pytest.fixture
def hub():
    with MockHub() as hub:
        yield hub


@pytest.fixture
def run(hub, tmp_path):
    def open_in_subprocess(name="org/pages", scans=0, env=None, modules=(), **options):
        homes = {"HF_HOME": str(tmp_path / "hf"), "ACOPBENCH_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-c", SCRIPT, json.dumps([name, scans, modules, options])]
        return json.loads(subprocess.check_output(command, env=hub.build_env(**homes, **(env or {})), cwd=tmp_path))

    return open_in_subprocess


@pytest.mark.parametrize(("shape", "box_format"), list(zip(SHAPES, ["corners", "xywh", "xywh"], strict=True)))
def test_opening_fetches_under_a_twentieth_of_the_bytes(hub, run, real_data, shape, box_format):
    units = "percent" if shape == "json" else "pixels"
    rows = [convert_row(row, shape, box_format, units) for row in load_real_rows(real_data / "nzz/dataset")]
    rows = rows if shape == "json" else [omit_keys(row, "image_width", "image_height") for row in rows]
    repo = hub.add_repo("org/pages", encode_shards(rows, 4))
    result = run()
    assert result["boxes"] == json.loads(json.dumps(get_actual_boxes(open_dataset(real_data / "nzz/dataset").pages)))
    assert (result["revision"], result["threads"]) == (repo.head, 1)
    assert run(modules=["pandas", "datasets"]) == result | {"imported": []}  # the split is now cached
    assert hub.bytes_served < 0.05 * sum(map(len, repo.files.values()))


def test_workers_download_a_shard_when_they_first_need_it(hub, run, tmp_path):
    hub.add_repo("org/pages", encode_shards(ROWS, 2) | encode_shards(ROWS, 1, "train"))
    assert run(scans=2)["scans"] == DIGESTS[:2]
    assert [path.name for path in (tmp_path / "hf").rglob("*.parquet")] == ["test-00000-of-00002.parquet"]
    hub.requests.clear()
    assert run(scans=2)["scans"] == DIGESTS[:2]
    assert hub.requests == [("GET", "/api/datasets/org/pages/revision/main")]


def test_a_failed_xet_download_suggests_a_working_fallback(hub, run):
    hub.add_repo("org/pages", encode_shards(ROWS, 1))
    hub.broken_xet = True
    result = run(scans=1, env={"HF_HUB_DISABLE_XET": "0"})
    assert result["kind"] == "hub-unreachable" and "CAS Client Error" in result["message"]
    assert run(scans=1, env={"HF_HUB_DISABLE_XET": "1"})["scans"] == DIGESTS[:1]


def test_the_commit_is_pinned_and_follows_the_branch(hub, run):
    repo = hub.add_repo("org/pages", {"test.parquet": encode_parquet(ROWS[:2], row_group_size=1)})
    first = repo.refs["v1"] = repo.head
    assert run()["revision"] == first
    repo.create_commit({"test.parquet": encode_parquet(ROWS[::-1])})
    assert run(scans=4)["scans"] == DIGESTS[::-1]
    old = run(revision="v1", scans=2)
    assert (old["revision"], old["scans"]) == (first, DIGESTS[:2])
    assert run(revision="v2")["kind"] == run(revision="0" * 40)["kind"] == "no-such-revision"


def test_a_cached_dataset_works_offline(hub, run, tmp_path):
    hub.add_repo("org/pages", encode_shards(ROWS, 2))
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE is set" in run(env=offline)["message"]
    truth = run()
    assert run(env=offline) == truth
    assert run(env=offline, scans=1)["kind"] == "hub-unreachable"
    expected = run(scans=4)
    hub.outage = True
    assert run(scans=4) == expected
    assert run(revision="v1")["kind"] == "hub-unreachable"
    shutil.rmtree(tmp_path / "cache")
    assert run(scans=4, revision=truth["revision"]) == expected
    write_files(
        tmp_path / "hf/hub/datasets--org--pages", {"refs/main": truth["revision"].encode()}
    )  # as `hf download` does
    assert run(scans=4) == expected
    next((tmp_path / "hf").rglob("*.parquet")).unlink()
    assert run()["kind"] == "hub-unreachable"


def test_metadata_is_read_from_the_hub_and_from_the_cache(hub, run):
    hub.add_repo("org/pages", encode_shards([row | {"year": 1918, "date": datetime(1918, 5, 28)} for row in ROWS], 2))
    expected = [{"year": 1918, "date": "1918-05-28"}] * len(ROWS)
    assert run()["metadata"] == run(env={"HF_HUB_OFFLINE": "1"})["metadata"] == expected


def test_gated_private_and_missing_datasets(hub, run):
    hub.add_repo("org/pages", encode_shards(ROWS, 1), gated=True, readers={"user1"})
    hub.add_repo("org/private", encode_shards(ROWS, 1), private=True)
    assert f"gated. Ask for access at {hub.url}/datasets/org/pages" in run()["message"]
    assert run(env={"token": hub.add_user("user1")}, scans=4)["scans"] == DIGESTS
    assert run("org/private")["kind"] == run("org/missing")["kind"] == "dataset-not-found"


def test_the_card_names_configurations_and_splits(hub, run):
    config = "- config_name: {0}\n  data_files:\n  - split: test\n    path: {0}/*.parquet\n"
    card = f"---\nconfigs:\n{config.format('old')}{config.format('new')}---\n".encode()
    hub.add_repo(
        "org/pages",
        {"README.md": card, "old/a.parquet": encode_parquet(ROWS[:1]), "new/a.parquet": encode_parquet(ROWS[1:])},
    )
    assert "--config: old, new" in run()["message"]
    assert run("hf://datasets/org/pages", config="new")["names"] == ["p2", "p3", "p4"]


def test_split_resolution_downloads_only_the_card_and_is_cached_by_commit(hub, run, tmp_path):
    card = "configs:\n- config_name: default\n  data_dir: ./{}\n"
    files = {"a/test.parquet": encode_parquet(ROWS[:1]), "a/train.parquet": encode_parquet(ROWS[1:2])}
    files |= {"b/test.parquet": encode_parquet(ROWS[2:]), "eval.yaml": b"name: pages", "README.md": b"Pages."}
    repo = hub.add_repo("org/pages", files | {".huggingface.yaml": card.format("a").encode()})
    assert run()["names"] == ["p1"]
    requested_paths = {path.partition(f"/resolve/{repo.head}/")[2] for _, path in hub.requests}
    assert requested_paths == {"", "README.md", ".huggingface.yaml", "a/test.parquet"}
    repo.create_commit({".huggingface.yaml": card.format("b").encode()})
    assert run()["names"] == ["p3", "p4"]
    shutil.rmtree(tmp_path / "cache/entries/split-layout")
    assert run(env={"HF_HUB_OFFLINE": "1"})["names"] == ["p3", "p4"]
    shutil.rmtree(tmp_path / "hf")
    offline = run(env={"HF_HUB_OFFLINE": "1"}, modules=["datasets"])
    assert (offline["names"], offline["imported"]) == (["p3", "p4"], [])


@pytest.mark.parametrize("layout", ["imagefolder", "zip", "page JSON"])
def test_layouts_that_are_not_parquet(hub, run, layout):
    files = {f"test/{page['page_id']}.png": data for page, data in zip(PAGES, IMAGES, strict=True)}
    if layout == "page JSON":
        files |= {f"test/{page['page_id']}.json": json.dumps(page).encode() for page in PAGES}
    else:
        lines = [json.dumps({"file_name": f"{page['page_id']}.png", **page}) for page in PAGES]
        files["test/metadata.jsonl"] = "\n".join(lines).encode()
    if layout == "zip":
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        files = {"test.zip": stream.getvalue()}
    repo = hub.add_repo("org/pages", files | {"eval.yaml": b"name: pages"})
    result = run(scans=4)
    assert (result.get("scans", result), result["revision"], result["threads"]) == (DIGESTS, repo.head, 1)
    assert run(scans=4, env={"HF_HUB_OFFLINE": "1"}) == result
