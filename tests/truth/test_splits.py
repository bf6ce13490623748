"""A split has the pages that `datasets.load_dataset` gives it."""

import json
import os
import random
import shutil
import subprocess
import sys

import datasets
import pytest
import yaml

from acopbench.model.problems import Refused
from acopbench.truth import DatasetOptions, open_dataset
from dataset_factories import create_page_json, encode_image, encode_parquet, write_files
from mock_hub import MockHub

DIRECTORIES = ["", "", "data/", "data/", "data/v1/", "test/", "train/", "eval_set/", "d/dev/", "__old/", ".hidden/"]
STEMS = ["test", "train", "val", "my_test", "latest", "eval-1", "part", "test-00000-of-00001", "train-00000-of-00001"]
OPEN_SCRIPT = """
import sys
from acopbench.truth import open_dataset
print(*open_dataset(sys.argv[1]).names, "datasets" in sys.modules)
"""


def create_shards(*paths):
    """One page a file, named p1, p2, ... in the order of `paths`."""
    return {path: encode_parquet([create_page_json(f"p{number}")]) for number, path in enumerate(paths, 1)}


def create_card(*configs, file_name="README.md"):
    text = yaml.safe_dump({"configs": [{"config_name": "default"} | config for config in configs]})
    return {file_name: (f"---\n{text}---\n" if file_name == "README.md" else text).encode()}


def create_random_layout(rng):
    """Returns the files and the name of the configuration to open."""
    paths = sorted({f"{rng.choice(DIRECTORIES)}{rng.choice(STEMS)}.parquet" for _ in range(rng.randint(1, 6))})
    configs = []
    for config_name in ("default", "other")[: rng.randrange(3)]:
        directory = rng.choice(paths).rpartition("/")[0]
        prefix = f"{directory}/" if directory else ""
        patterns = [rng.choice(paths), f"{prefix}*.parquet", f"./{prefix}t*", f"{prefix}**/*.parquet"]
        data_files = [{"split": split, "path": rng.sample(patterns, rng.randint(1, 2))} for split in ("test", "train")]
        config = rng.choice([{"data_dir": rng.choice(["", "./"]) + directory}, {"data_files": data_files}])
        configs.append({"config_name": config_name} | config)
    card = create_card(*configs, file_name=rng.choice(["README.md", ".huggingface.yaml"])) if configs else {}
    return create_shards(*paths) | card, rng.choice([None, *(config["config_name"] for config in configs)])


def open_in_subprocess(path, env=None):
    return subprocess.check_output([sys.executable, "-c", OPEN_SCRIPT, path], env=env, text=True).split()


@pytest.mark.slow
def test_pages_equal_the_split_of_load_dataset_in_random_layouts(tmp_path):
    compared_count = 0
    for seed in range(60):
        files, config_name = create_random_layout(random.Random(seed))
        directory = write_files(tmp_path / f"layout{seed}", files)
        try:
            expected = datasets.load_dataset(str(directory), config_name, cache_dir=str(tmp_path / "cache"))
        except FileNotFoundError, ValueError:  # such as a layout whose files are all hidden
            continue
        for path in (directory, shutil.make_archive(directory, "zip", tmp_path, directory.name)):
            for split, rows in expected.items():
                names = open_dataset(path, DatasetOptions(split=split, config=config_name)).names
                assert sorted(names) == sorted(set(rows["page_id"])), (seed, split, list(files))
        compared_count += 1
    assert compared_count >= 45


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        create_shards("eval_set/test.parquet", "eval_set/train.parquet") | create_card({"data_dir": "eval_set"}),
        create_shards("d/test.parquet", "d/train.parquet") | create_card({"data_dir": "./d"}),
        create_shards("data/test-00000-of-00001.parquet", "data/v1/test-00000-of-00001.parquet"),
        create_shards("a.parquet", "b.parquet")
        | create_card({"data_files": [{"split": "test", "path": "b.parquet"}]})
        | create_card({"data_files": [{"split": "test", "path": "a.parquet"}]}, file_name=".huggingface.yaml"),
        create_shards("pages.parquet") | {"eval.yaml": b"name: pages", "evaluation_kit/run.py": b""},
        {"a.parquet": encode_parquet([create_page_json("p1"), create_page_json("p2")])}
        | create_card({"data_files": [{"split": "test", "path": "a.parquet"}], "filters": [["page_id", "==", "p1"]]}),
        create_shards("old.parquet")
        | {"a.jsonl": create_page_json("p1")}
        | create_card({"data_files": [{"split": "test", "path": "a.jsonl"}]}),
        {
            "p1.png": encode_image(),
            "metadata.jsonl": create_page_json("p1") | {"file_name": "p1.png"},
            "eval.yaml": b"name: a",
        },
    ],
    ids=["data_dir", "dot", "nested", "standalone YAML", "eval.yaml", "filters", "JSONL", "images with eval.yaml"],
)
def test_the_test_split_has_only_its_own_page(tmp_path, files, is_zipped):
    directory = write_files(tmp_path / "pages", files)
    assert open_dataset(shutil.make_archive(directory, "zip", directory) if is_zipped else directory).names == ("p1",)


@pytest.mark.parametrize(
    "files",
    [
        create_shards("train/a.parquet"),
        create_shards("a.parquet") | create_card({"data_files": "a.parquet"}),
        {
            "my_train/p1.png": encode_image(),
            "my_train/metadata.jsonl": create_page_json("p1") | {"file_name": "p1.png"},
            "a": b"",
        },
    ],
)
def test_a_train_split_is_not_read_as_test(tmp_path, files):
    directory = write_files(tmp_path / "pages", files)
    for path in (directory, shutil.make_archive(directory, "zip", directory)):
        with pytest.raises(Refused, match=r"no split 'test'.*: train"):
            open_dataset(path)


def test_an_unsplit_dataset_has_no_other_split(tmp_path):
    with pytest.raises(Refused, match="no split 'a'"):
        open_dataset(write_files(tmp_path, create_shards("a.parquet", "b.parquet")), DatasetOptions(split="a"))


def test_the_cache_follows_the_listing_the_card_and_the_library_version(tmp_path, monkeypatch):
    monkeypatch.setenv("ACOPBENCH_CACHE", str(tmp_path / "cache"))
    directory = write_files(tmp_path / "pages", create_shards("a/0.parquet", "b/0.parquet"))
    assert open_dataset(directory).names == ("p1", "p2")
    for data_dir, expected in [("a", "p1"), ("b", "p2")]:
        assert open_dataset(write_files(directory, create_card({"data_dir": data_dir}))).names == (expected,)
    assert open_dataset(write_files(directory, {"b/1.parquet": encode_parquet([create_page_json("p3")])})).names == (
        "p2",
        "p3",
    )
    for version in ("98", "99", "99"):
        monkeypatch.setattr("importlib.metadata.version", lambda name, version=version: version)
        open_dataset(directory)
    assert len(list((tmp_path / "cache/entries/split-layout").iterdir())) == 6


@pytest.mark.slow
def test_only_the_first_open_of_a_parquet_directory_imports_datasets(tmp_path):
    directory = write_files(tmp_path / "pages", create_shards("test.parquet"))
    env = os.environ | {"ACOPBENCH_CACHE": str(tmp_path / "cache")}
    assert open_in_subprocess("sample", env)[-1] == open_in_subprocess(directory / "test.parquet", env)[-1] == "False"
    assert [open_in_subprocess(directory, env) for _ in range(2)] == [["p1", "True"], ["p1", "False"]]


@pytest.mark.slow
def test_local_data_causes_no_request(tmp_path):
    image_files = {"p1.png": encode_image(), "metadata.jsonl": create_page_json("p1") | {"file_name": "p1.png"}}
    with MockHub() as hub:
        for name, files in [("parquet", create_shards("test.parquet")), ("images", image_files)]:
            directory = write_files(tmp_path / name, files)
            assert open_in_subprocess(directory, hub.build_env(ACOPBENCH_CACHE=str(tmp_path / "cache")))[0] == "p1"
            for path in (f"{hub.url}/a.parquet", f"zip://a::{hub.url}/a.zip", "../a.parquet", str(tmp_path / "a")):
                with pytest.raises(Refused, match="outside the dataset"):
                    open_dataset(write_files(directory, create_card({"data_files": [{"split": "test", "path": path}]})))
        assert hub.requests == []


@pytest.mark.parametrize("template", ["--- \n{}\n---\n", "---\n{}\n"])
def test_front_matter_that_the_library_would_ignore_is_refused(tmp_path, template):
    card = template.format("configs: [{config_name: default, data_dir: a}]").encode()
    with pytest.raises(Refused, match="must be exactly `---`"):
        open_dataset(write_files(tmp_path, create_shards("a/0.parquet", "b/0.parquet") | {"README.md": card}))


@pytest.mark.parametrize("configs", ["[", "text", json.dumps([{"data_dir": "d"}]), "[{config_name: a, data_files: 1}]"])
def test_an_invalid_card_is_refused(tmp_path, configs):
    write_files(tmp_path, create_shards("test.parquet") | {"README.md": f"---\nconfigs: {configs}\n---\n".encode()})
    with pytest.raises(Refused, match=r"README\.md: `datasets` cannot resolve"):
        open_dataset(tmp_path)
