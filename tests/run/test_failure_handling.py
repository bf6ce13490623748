"""A run that fails or is interrupted exits promptly, with a message and without side effects."""

import logging
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from PIL import Image

import acopbench
from acopbench.images.scans import FileScan
from acopbench.model.options import Options
from acopbench.run.jobs import evaluate_delivery, evaluate_submission
from acopbench.run.workers import Workers
from acopbench.truth import open_dataset
from builders import COLUMNS, SAMPLE, run_command
from dataset_factories import write_files

PARTIAL_SEND_SCRIPT = """
import os, sys, time
from pathlib import Path
from acopbench.model.options import Options
from acopbench.run.workers import Workers
from polling import wait_until

def process_page(number):
    from multiprocessing.connection import Connection

    if number == 1 and not Path("stalled").exists():
        def send_partial_message(self, data):
            os.write(self.fileno(), (10**6).to_bytes(4) + bytes(10))
            Path("stalled").touch()
            time.sleep(0.2 if failure == "dies" else 600)
            os._exit(1)

        Connection._send_bytes = send_partial_message
        wait_until(Path("first").exists, 30, 0.01)
    return number

failure, pool = sys.argv[1:]
if pool == "spawned":
    import cv2
try:
    with Workers(Options(jobs=2), 4) as workers:
        for number in workers.map_in_order(process_page, range(4), "", 4):
            print(number)
            Path("first").touch()
            wait_until(Path("stalled").exists, 30, 0.01)
            if failure == "interrupted":
                time.sleep(0.2)
                raise KeyboardInterrupt
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("pool", ["forked", "spawned"])
@pytest.mark.parametrize(("failure", "expected_output"), [("dies", "0 1 2 3"), ("interrupted", "0 stopped")])
@pytest.mark.slow
def test_a_partially_sent_result_does_not_block_the_run(tmp_path, failure, expected_output, pool):
    command = [sys.executable, "-c", PARTIAL_SEND_SCRIPT, failure, pool]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
    assert process.stdout.split() == expected_output.split(), process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("has_truth", [True, False])
def test_a_prediction_that_is_damaged_after_it_was_checked(tmp_path, has_truth):
    predictions = shutil.copytree(COLUMNS, tmp_path / "predictions")
    prediction_path = min(predictions.iterdir())

    def corrupt_prediction(stage, completed_count, total_count):
        if stage == "Scoring":
            prediction_path.write_text("x1,y1,x2,y2,text\na,b,c,d,e\n")

    run_evaluation, pages = (
        (evaluate_submission, open_dataset("sample")) if has_truth else (evaluate_delivery, SAMPLE / "dataset")
    )
    with pytest.raises(acopbench.Refused, match=prediction_path.name):
        run_evaluation(
            pages,
            predictions,
            tmp_path / "out",
            Options(jobs=1, overlays="none", unreadable="refuse"),
            corrupt_prediction,
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": b"50000 100000\n"}, {"cpu/cpu.cfs_quota_us": b"100000\n", "cpu/cpu.cfs_period_us": b"100000\n"}],
)
def test_workers_respect_a_containers_cpu_quota(monkeypatch, tmp_path, files):
    write_files(tmp_path, files)
    monkeypatch.setattr("acopbench.system.process._CGROUP", tmp_path)
    with Workers(Options(), 8) as workers:
        assert set(workers.map_in_order(lambda _: os.getpid(), range(8), "", 8)) == {os.getpid()}


@pytest.mark.slow
def test_dasks_loggers_are_quiet_only_while_it_is_connected():
    from distributed import LocalCluster

    def get_enabled_flags():
        return [logging.getLogger(name).isEnabledFor(logging.ERROR) for name in ("distributed.batched", "acopbench")]

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        with Workers(Options(scheduler=cluster.scheduler_address), 2):
            assert get_enabled_flags() == [False, True]
        assert get_enabled_flags() == [True, True]


def test_an_error_in_a_worker_propagates_with_its_traceback():
    with pytest.raises(FileNotFoundError) as error, Workers(Options(jobs=2), 2) as workers:
        list(workers.map_in_order(os.stat, [SAMPLE, SAMPLE / "absent"], "", 2))
    assert "Traceback" in str(error.value.__cause__)


def test_reading_a_scan_does_not_replace_the_global_warning_filters():
    scan = FileScan(SAMPLE / "dataset" / "rules.jpg")
    filters = warnings.filters
    with scan.open_image():
        assert warnings.filters is filters


@pytest.mark.parametrize("address", ["http://127.0.0.1:9", "tls://127.0.0.1:9", "127.0.0.1:x"])
@pytest.mark.slow
def test_an_unusable_scheduler_address_is_reported(tmp_path, address):
    arguments = ["--dataset", "sample", "--predictions-dir", COLUMNS, "--output-dir", tmp_path]
    process = run_command("evaluate", *arguments, "--scheduler", address)
    assert process.returncode == 1
    assert address in process.stderr


@pytest.mark.parametrize(("size", "jobs", "message"), [((0, 9), 1, "no pixels"), ((9, 9), "2", "jobs cannot be '2'")])
def test_invalid_arguments_are_refused(size, jobs, message):
    with pytest.raises(acopbench.Refused, match=message):
        acopbench.vrtf_score([[]], [Image.new("L", size)], jobs=jobs)
