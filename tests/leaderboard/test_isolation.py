"""The server runs checks and scoring in child processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from acopbench.model.options import Options
from acopbench.model.problems import Refused, create_validation_error
from acopbench.run.workers import Workers
from acopboard.boards import run_isolated
from polling import wait_until

SERVER_SCRIPT = """
import sys, tempfile, threading, time
from acopboard.boards import run_isolated

def sleep_in_child(progress):
    import os
    with tempfile.TemporaryDirectory() as directory:
        progress(directory, os.getpid(), 0)
        time.sleep(600)

options = {"progress": lambda directory, pid, total: print(pid, directory, flush=True)}
threading.Thread(target=run_isolated, args=[sleep_in_child], kwargs=options, daemon=True).start()
sys.stdin.read()
"""


def test_concurrent_calls_return_their_results_and_progress():
    def double_number(number, progress):
        print("output that is not a message")
        progress("doubling", number, 3)
        return 2 * number

    def call_child(number):
        steps = []
        return run_isolated(double_number, number, progress=lambda *step: steps.append(step)), steps

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call_child, range(3))) == [(2 * n, [("doubling", n, 3)]) for n in range(3)]


def test_a_validation_error_propagates_and_is_not_logged(caplog):
    def raise_validation_error(progress):
        raise create_validation_error("no-entry", "there is no such entry.")

    with pytest.raises(Refused) as error:
        run_isolated(raise_validation_error)
    assert (error.value.kind, caplog.text) == ("no-entry", "")


@pytest.mark.parametrize(
    ("function", "expected_log"),
    [(lambda progress: 1 / 0, "ZeroDivisionError"), (lambda progress: os._exit(3), "died before it sent a result")],
    ids=["exception", "exit"],
)
def test_a_crash_is_logged_and_becomes_a_server_fault(caplog, function, expected_log):
    with pytest.raises(Refused, match="the server failed") as error:
        run_isolated(function)
    assert error.value.kind == "server-fault"
    assert expected_log in caplog.text


def test_a_terminated_child_becomes_a_server_fault():
    def sleep_in_child(progress):
        progress("pid", os.getpid(), 0)
        time.sleep(60)

    with pytest.raises(Refused, match="the server failed"):
        run_isolated(sleep_in_child, progress=lambda stage, pid, total: os.kill(pid, signal.SIGTERM))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")
def test_the_child_is_not_forked_and_forks_its_own_workers():
    def get_worker_command_lines(progress):
        with Workers(Options(jobs=2), 2) as workers:
            results = list(workers.map_in_order(lambda _: (os.getppid(), psutil.Process().cmdline()), range(2), "", 2))
        return (os.getpid(), psutil.Process().cmdline()), results

    child, workers = run_isolated(get_worker_command_lines)
    assert child[1] != psutil.Process().cmdline()
    assert workers == [child, child]


def test_a_file_in_the_working_directory_shadows_no_module(tmp_path, monkeypatch):
    (tmp_path / "argparse.py").write_text("raise SystemExit(1)")
    run_isolated(lambda progress: None)  # starts the resource trackers, which are not under test
    monkeypatch.chdir(tmp_path)
    assert run_isolated(lambda progress: "result") == "result"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs the parent death signal")
@pytest.mark.parametrize("is_killed", [False, True])
def test_the_child_exits_with_the_server_and_deletes_its_temporary_files(is_killed):
    command = [sys.executable, "-c", SERVER_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        pid, directory = server.stdout.readline().strip().split(" ", 1)
        child = psutil.Process(int(pid))
        server.kill() if is_killed else server.stdin.close()
        server.wait(60)

    def has_exited():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_exited)
    assert not Path(directory).exists()
