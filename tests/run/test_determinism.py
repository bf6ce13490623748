"""The output is byte-identical across worker counts, caches and clusters, and after a kill or a full disk."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image

import acopbench
from acopbench.model.options import Options
from acopbench.run import checkpoint
from acopbench.run.jobs import evaluate_submission
from acopbench.system import cache
from acopbench.truth import open_dataset
from builders import (
    COLUMNS,
    NO_COLUMNS,
    SAMPLE,
    build_command_line,
    read_directory_contents,
    read_json,
    run_command,
    write_page,
)
from polling import wait_until

pytestmark = pytest.mark.slow

PAGE_COUNT = 24


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Four copies of the sample."""
    input_directory = tmp_path_factory.mktemp("pages")
    (input_directory / "predictions").mkdir()
    for copy_index in range(PAGE_COUNT // 6):
        for page in open_dataset("sample").pages:
            name = f"{page.name}-{copy_index}"
            boxes = read_json(SAMPLE / "dataset" / page.origin)["annotations"]
            write_page(input_directory, name, boxes, size=page.size, source=f"{page.source}-{copy_index}")
            shutil.copy(page.scan.path, input_directory / "truth" / f"{name}{page.scan.path.suffix}")
            shutil.copy(
                (COLUMNS, NO_COLUMNS)[copy_index % 2] / f"{page.name}.csv",
                input_directory / "predictions" / f"{name}.csv",
            )
    return input_directory


@pytest.fixture(scope="module", params=["evaluate", "vrtf"])
def baseline_run(request, input_directory):
    """A command's arguments without the output directory, and the files that it writes with --jobs 1."""
    truth, predictions = (
        ("--dataset", "--predictions-dir") if request.param == "evaluate" else ("--images", "--predictions")
    )
    arguments = [
        request.param,
        truth,
        input_directory / "truth",
        predictions,
        input_directory / "predictions",
        "--output-dir",
    ]
    assert run_command(*arguments, input_directory / request.param, "--jobs", 1).returncode == 0
    return arguments, read_directory_contents(input_directory / request.param)


def start_and_wait_for_checkpoints(arguments, output_directory, *extra_arguments, **popen_options):
    """Starts the command, and returns its process once 3 pages have checkpoints."""
    process = psutil.Popen(
        build_command_line(*arguments, output_directory, *extra_arguments), stdout=subprocess.DEVNULL, **popen_options
    )

    def has_checkpoints():
        assert process.poll() is None
        return len(list(output_directory.glob(".*/pages/*"))) >= 3

    try:
        wait_until(has_checkpoints, interval_seconds=0.005)
    except AssertionError:
        if process.poll() is None:
            process.kill()
        raise
    return process


def test_two_jobs_and_two_runs_that_share_a_new_cache(baseline_run, tmp_path):
    arguments, expected = baseline_run

    def run_and_read_output(name):
        run_command(*arguments, tmp_path / name, "--jobs", 2, env={"ACOPBENCH_CACHE": tmp_path / "cache"})
        return read_directory_contents(tmp_path / name)

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run_and_read_output, "ab")) == [expected] * 2


def test_a_killed_worker(baseline_run, tmp_path):
    arguments, expected = baseline_run
    process = start_and_wait_for_checkpoints(arguments, tmp_path, "--jobs", 2)
    process.children()[0].kill()
    assert process.wait(120) == 0
    assert read_directory_contents(tmp_path) == expected


def test_a_killed_run_leaves_the_earlier_result_and_no_worker(baseline_run, tmp_path):
    arguments, expected = baseline_run
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, jobs=1)
    earlier = read_directory_contents(tmp_path)
    process = start_and_wait_for_checkpoints(arguments, tmp_path, "--jobs", 2)
    workers = process.children()
    process.kill()
    process.wait(120)
    assert {
        name: data for name, data in read_directory_contents(tmp_path).items() if "unfinished" not in name
    } == earlier
    run_command(*arguments, tmp_path)
    assert read_directory_contents(tmp_path) == expected
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in workers if worker.is_running())


def test_dask_also_when_a_worker_is_killed(baseline_run, tmp_path):
    from distributed import LocalCluster

    arguments, expected = baseline_run
    with LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        process = start_and_wait_for_checkpoints(arguments, tmp_path, "--scheduler", cluster.scheduler_address)
        assert not process.children()
        psutil.Process(cluster.workers[0].pid).kill()
        assert process.wait(120) == 0
    assert read_directory_contents(tmp_path) == expected


def test_a_lost_scheduler_is_reported_and_the_run_resumes_without_it(baseline_run, tmp_path):
    arguments, expected = baseline_run
    scheduler_file, output_directory = tmp_path / "scheduler.json", tmp_path / "out"
    dask_options = [
        "--scheduler-file",
        scheduler_file,
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
    ]
    scheduler, worker = (
        subprocess.Popen([sys.executable, "-m", "dask", *role, *dask_options])
        for role in (["scheduler", "--port=0"], ["worker", "--nthreads=1", "--no-nanny"])
    )
    try:
        wait_until(lambda: scheduler.poll() is not None or (scheduler_file.exists() and scheduler_file.stat().st_size))
        assert scheduler.poll() is None
        process = start_and_wait_for_checkpoints(
            arguments, output_directory, "--scheduler", read_json(scheduler_file)["address"], stderr=subprocess.PIPE
        )
    finally:
        for dask_process in scheduler, worker:
            dask_process.kill()
            dask_process.wait(120)
    message = process.communicate(timeout=120)[1].decode()
    assert process.returncode == 1
    assert "cannot be reached" in message
    assert "Traceback" not in message
    run_command(*arguments, output_directory)
    assert read_directory_contents(output_directory) == expected


def test_a_full_disk_leaves_the_earlier_result(baseline_run, tmp_path):
    arguments, expected = baseline_run
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, jobs=1)
    earlier = read_directory_contents(tmp_path)
    process = run_command(
        *arguments, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2)
    )
    assert process.returncode == 1
    assert {
        name: data for name, data in read_directory_contents(tmp_path).items() if "unfinished" not in name
    } == earlier
    run_command(*arguments, tmp_path)
    assert read_directory_contents(tmp_path) == expected


def test_an_interrupted_run_rescores_only_unfinished_and_changed_pages(tmp_path, monkeypatch):
    predictions = shutil.copytree(COLUMNS, tmp_path / "predictions")
    dataset, options = open_dataset("sample"), Options(jobs=1, overlays="none")

    def interrupt_scoring(stage, completed_count, total_count):
        if (stage, completed_count) == ("Scoring", 5):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate_submission(dataset, predictions, tmp_path / "resumed", options, interrupt_scoring)
    shutil.copy(NO_COLUMNS / f"{dataset.names[1]}.csv", predictions)
    evaluate_submission(dataset, predictions, tmp_path / "fresh", options)
    scored_names = []
    score_page = checkpoint.score_page
    monkeypatch.setattr(
        checkpoint, "score_page", lambda page_job: scored_names.append(page_job.page.name) or score_page(page_job)
    )
    evaluate_submission(dataset, predictions, tmp_path / "resumed", options)
    assert scored_names == [dataset.names[1], *dataset.names[4:]]
    assert read_directory_contents(tmp_path / "resumed") == read_directory_contents(tmp_path / "fresh")


def test_a_damaged_or_unwritable_cache(tmp_path, monkeypatch):
    def run_and_read_output(cache_dir):
        monkeypatch.setenv("ACOPBENCH_CACHE", str(cache_dir))
        acopbench.evaluate_dataset("sample", COLUMNS, tmp_path / "out", jobs=1)
        return read_directory_contents(tmp_path / "out")

    expected = run_and_read_output(tmp_path / "cache")
    for number, path in enumerate(sorted((tmp_path / "cache").rglob("*.zst"))):
        data, middle = path.read_bytes(), path.stat().st_size // 2
        path.write_bytes(
            [b"", data[:middle], data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]][number % 3]
        )
    assert run_and_read_output(tmp_path / "cache") == expected
    (tmp_path / "file").touch()
    assert run_and_read_output(tmp_path / "file" / "cache") == expected


@pytest.mark.parametrize("change", [{"label": "Text"}, {"bbox": [94, 280, 1305, 411]}, {"transcription": ""}])
def test_a_changed_truth_is_not_scored_from_the_cache(tmp_path, monkeypatch, change):
    def get_truth_figures(cache_name, heading):
        monkeypatch.setenv("ACOPBENCH_CACHE", str(tmp_path / cache_name))
        write_page(tmp_path, "rules", [heading, *other_boxes], size=(1400, 1600))
        shutil.copy(SAMPLE / "dataset/rules.jpg", tmp_path / "truth")
        acopbench.evaluate_dataset(
            tmp_path / "truth", tmp_path / "predictions", tmp_path / "out", overlays="none", jobs=1
        )
        [page] = read_json(tmp_path / "out/vrtf_report.json")["pages"]
        return page["profile"], page["truth_vrtf"]

    heading, *other_boxes = read_json(SAMPLE / "dataset/rules.json")["annotations"]
    (tmp_path / "predictions").mkdir()
    shutil.copy(COLUMNS / "rules.csv", tmp_path / "predictions")
    before = get_truth_figures("used", heading)
    assert before != get_truth_figures("used", heading | change) == get_truth_figures("new", heading | change)


def test_a_later_submission_decodes_no_scan(tmp_path, monkeypatch):
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, overlays="none", jobs=1)
    monkeypatch.delattr(Image, "open")
    assert acopbench.evaluate_dataset("sample", NO_COLUMNS, tmp_path, overlays="none", jobs=1)["vrtf"] > 0.5


def test_the_cache_evicts_the_least_recently_used_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("ACOPBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 2500)
    for age, key in enumerate("abc"):
        cache.try_write_entry("test", key, os.urandom(1000))
        os.utime(next(tmp_path.rglob(f"{key}.zst")), (age, age))
    cache.load_entry("test", "a")
    monkeypatch.setattr(cache, "_PRUNE_INTERVAL_BYTES", 1)
    cache.try_write_entry("test", "d", b"one more")
    assert [key for key in "abcd" if cache.load_entry("test", key)] == ["a", "c", "d"]
