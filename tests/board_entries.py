"""Synthetic leaderboard entries, and fixtures for both store backends."""

import io
import random
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import constants

import acopbench
from acopbench.metrics.region_cer.metric import RegionCer, RegionCerStatistics
from acopbench.metrics.vrtf.metric import Vrtf
from acopbench.metrics.vrtf.statistics import VrtfStatistics
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.variants import VARIANTS
from acopbench.results.page_result import PageResult
from acopbench.results.page_table import PageTable
from acopbench.results.result import Result, Score
from acopbench.system.files import compute_digest
from acopbench.truth import open_dataset
from acopboard import rules
from acopboard.entry import Entry, EntryDataset, SystemDetails, create_entry_id, get_utc_now
from acopboard.store import open_store
from dataset_factories import attach_scan, create_page_jsons, encode_shards
from mock_hub import MockHub

PREDICTIONS = Path(acopbench.__file__).with_name("sample") / "predictions"
COLUMNS, NO_COLUMNS = PREDICTIONS / "tesseract-columns", PREDICTIONS / "tesseract-no-columns"
USER1, USER2 = rules.User("user1", daily_limit=3), rules.User("user2", daily_limit=3)
MAINTAINER = rules.User("maintainer1", is_maintainer=True)
REGION_CER = RegionCer()


def make_result(cer=0.1, signature="rules:1", vrtf=0.9, page_count=30, seed=0):
    """Each page has 10,000 characters, and an error rate drawn uniformly from 0.5 to 1.5 times `cer`."""
    rng = random.Random(seed)
    edit_counts = [round(10_000 * cer * rng.uniform(0.5, 1.5)) for _ in range(page_count)]
    rows = []
    for index, edit_count in enumerate(edit_counts):
        counts = RegionCerStatistics(edits=dict.fromkeys(VARIANTS, edit_count), chars=dict.fromkeys(VARIANTS, 10_000))
        rows.append(PageResult(f"p{index}", None, {"region_cer": counts, "vrtf": VrtfStatistics(vrtf)}))
    total_cer = round(sum(edit_counts) / 10_000 / page_count, 6)
    score = Score(total_cer, [0.9 * total_cer, 1.1 * total_cer], {"clean_box_cer": None, "merged_rows": 0})
    return Result(
        pages=PageTable(EvaluationMode.BENCHMARK, [REGION_CER, Vrtf()], VARIANTS, rows),
        scores={"region_cer": dict.fromkeys(VARIANTS, score), "vrtf": {"unfiltered": Score(vrtf)}},
        signature=signature,
        acopbench_version="0",
        revision="r",
    )


def make_entry(name, result=None, predictions=b"zip", **details):
    return Entry(
        id=create_entry_id(name),
        board="sample",
        dataset=EntryDataset(name="sample", on_hub=False),
        details=SystemDetails(name=name, **details),
        owner="user1",
        submitted_at=get_utc_now(),
        predictions_digest=compute_digest(predictions),
        result=result,
    )


def add_entry(store, name, result=None, user=MAINTAINER, predictions=b"zip", as_maintainer=False, **details):
    entry = make_entry(name, result, predictions, **details)
    rules.accept_entry(store, user, entry, predictions, as_maintainer)
    return entry.id


def withdraw_entry(store, user, name):
    rules.withdraw_entry(store, user, store.refresh_snapshot().get_latest_version("sample", name))


def scale_prediction_to_grid(page_name):
    """Tesseract's prediction for a page of the sample, as CSV on a 0-1000 grid."""
    size = next(page.size for page in open_dataset("sample").pages if page.name == page_name)
    header, *lines = (COLUMNS / f"{page_name}.csv").read_text("utf-8").splitlines()
    scaled_lines = []
    for line in lines:
        *rect, other_cells = line.split(",", 4)
        scaled_rect = (str(round(int(pixels) * 1000 / side)) for pixels, side in zip(rect, size * 2, strict=True))
        scaled_lines.append(",".join([*scaled_rect, other_cells]))
    return "\n".join([header, *scaled_lines])


def create_zip(directory=None, **csv_texts):
    """A zip of the files in `directory`, and of `csv_texts` as CSV files."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path in sorted(directory.iterdir()) if directory else ():
            archive.write(path, path.name)
        for name, text in csv_texts.items():
            archive.writestr(f"{name}.csv", text)
    return data.getvalue()


def create_hub_pages(page_count, split="test"):
    """The files of a small dataset on the Hub, and a zip with a perfect prediction for its first page."""
    pages = create_page_jsons(page_count, size=(800, 1200))
    csv_lines = [",".join(map(str, [*box["bbox"], box["id"], box["transcription"]])) for box in pages[0]["annotations"]]
    return encode_shards(list(map(attach_scan, pages)), 1, split), create_zip(
        p1="\n".join(["x1,y1,x2,y2,group_row,text", *csv_lines])
    )


@pytest.fixture
def hub(monkeypatch):
    """A mock Hub for this process and its children, logged in as maintainer1, a member of `org`."""
    with MockHub() as hub:
        hub.token = hub.add_user("maintainer1", orgs=["org"])
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_TOKEN", hub.token)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr("acopboard.store.RESEND_SECONDS", (0, 0))
        yield hub


@pytest.fixture(params=["directory", "repository"])
def store_location(request, tmp_path):
    """The value of --store for an empty store of each backend."""
    if request.param == "directory":
        return str(tmp_path / "store")
    request.getfixturevalue("hub").add_repo("org/results")
    return "org/results"


@pytest.fixture
def store(store_location):
    return open_store(store_location)
