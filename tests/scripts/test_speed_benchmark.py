"""The benchmark's workload, and its measurement of child processes. No duration is asserted."""

from __future__ import annotations

import importlib
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq
import pytest

import acopbench
from acopbench import truth
from acopbench.system.files import compute_digest
from engine_files import as_bytes

if TYPE_CHECKING:
    from speed.workload import Workload

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="module")
def speed():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        importlib.import_module("benchmark_speed")
        yield sys.modules["speed"]


@pytest.fixture(scope="module")
def workload(speed, tmp_path_factory):
    return speed.workload.build_workload(tmp_path_factory.mktemp("speed"), 7, small=True, test_data=None)


def compute_cer(workload: Workload, predictions):
    references = [workload.load_truth(spec) for spec in workload.specs[: len(predictions)]]
    return acopbench.region_cer(predictions, references)["ocr_region_cer"]


def test_six_shards_hold_distinct_pages(workload: Workload):
    assert [pq.read_metadata(path).num_row_groups for path in workload.parquet.glob("data/*")] == [1] * 6
    pages = truth.open_dataset(workload.parquet).pages
    assert len({compute_digest(page.scan.read_gray().tobytes()) for page in pages}) == 7
    assert all(2200 < sum(len(box.text.split()) for box in page.boxes) < 3200 for page in pages)


def test_the_submissions_have_realistic_errors(workload: Workload):
    first, second = (
        compute_cer(workload, sorted(workload.get_submission_directory(name).iterdir())) for name in ("first", "second")
    )
    assert 0.05 < first < second < 0.12


def test_an_existing_workload_is_reused(speed, workload: Workload):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in workload.directory.rglob("*")}

    before = get_modification_times()
    assert speed.workload.build_workload(workload.directory.parent, 7, small=True, test_data=None) == workload
    assert get_modification_times() == before


def test_the_full_workload_has_large_pages_and_a_shard_of_690_mb(speed):
    specs = [speed.pages.PageSpec(index, False, Path("data")) for index in range(197)]
    assert {spec.kind for spec in specs} == {"generated", "real", "large"}
    sizes = [(40 if spec.kind == "large" else 10) * 10**6 for spec in specs]
    shards = [sum(sizes[start:stop]) for start, stop in pairwise(speed.workload.compute_shard_boundaries(sizes))]
    assert (len(shards), sum(shards), max(shards)) == (6, sum(sizes), pytest.approx(690e6, rel=0.03))
    assert speed.workload.compute_shard_boundaries([5]) == [0, 1]
    assert speed.workload.compute_shard_boundaries([100, 1, 1]) == [0, 1, 2, 3]


@pytest.mark.slow
def test_every_format_encodes_the_same_prediction(speed, workload: Workload, tmp_path):
    spec = workload.specs[0]
    csv, page = workload.get_submission_directory("first") / f"{spec.name}.csv", workload.load_truth(spec)
    rows = speed.engines.group_rows(speed.engines.read_csv(csv))
    for name, (suffix, write) in speed.formats.WRITERS.items():
        path = tmp_path / f"page{suffix}"
        path.write_bytes(as_bytes(write(rows, (page["image_width"], page["image_height"]))))
        actual = acopbench.page_cer([path], [page])["page_cer"] if name == "text" else compute_cer(workload, [path])
        assert actual == pytest.approx(compute_cer(workload, [csv]), abs=0.01), name


@pytest.mark.slow
def test_the_formats_are_timed_with_pages_repeated_and_in_one_file(
    speed, workload: Workload, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(speed.inputs, "DISTINCT_PAGES", 2)
    speed.interfaces.time_formats(workload, tmp_path, re.compile("^(PaddleOCR|text, one)|Label Studio"))
    assert len(re.findall(r"\| \d+\.\d\d \| \d", capsys.readouterr().out)) == 4


@pytest.mark.slow
def test_time_command_sums_the_memory_of_all_processes(speed, tmp_path):
    child = "import time; buffer = b'x' * 200_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; buffer = b'x' * 200_000_000; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 400e6 < speed.stopwatch.time_command(sys.executable, "-c", parent, cache=tmp_path).peak_bytes < 500e6


def test_a_failed_command_raises_an_error(speed, tmp_path):
    with pytest.raises(speed.stopwatch.CommandFailedError, match="broken"):
        speed.stopwatch.time_command(sys.executable, "-c", "raise SystemExit('broken')", cache=tmp_path)


@pytest.mark.slow
def test_the_comparison_with_the_peers_runs():
    command = [sys.executable, SCRIPTS / "benchmark_speed.py", "peers", "--pages", "1", "--small-scans"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("× vrtf") == 7


@pytest.mark.slow
def test_the_timing_of_text_runs():
    command = [sys.executable, SCRIPTS / "benchmark_speed.py", "text", "--pages", "1", "--small-scans"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert all(row in process.stdout for row in ("| 1 of the set |", "| 32 pairs of lines |"))
