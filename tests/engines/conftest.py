import json
from types import SimpleNamespace

import pytest
from PIL import Image

from acopbench.cli import main
from acopbench.engines import chat


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    """Records the delays before retries instead of sleeping."""
    delays = []
    monkeypatch.setattr(chat, "sleep", delays.append)
    return delays


@pytest.fixture
def scans(tmp_path):
    """Three red scans that an engine can identify by width: p1 is 101 pixels wide, and so on."""
    (tmp_path / "scans").mkdir()
    for number in 1, 2, 3:
        Image.new("RGB", (100 + number, 80), "red").save(tmp_path / "scans" / f"p{number}.png")
    return tmp_path / "scans"


@pytest.fixture
def run(scans, tmp_path, capsys, monkeypatch):
    """Calls `acopbench run` on the scans. Returns its exit status, its output and the files that it wrote."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("acopbench.cli.tune_process", lambda: None)
    output_directory = tmp_path / "out"

    def run_cli(*arguments, source=("--images", scans)):
        try:
            status = main(list(map(str, ["run", *source, "--output-dir", output_directory, *arguments])))
        except SystemExit as usage_error:
            status = usage_error.code
        record = output_directory / ".acopbench-run.jsonl"
        header, *lines = map(json.loads, record.read_bytes().splitlines()) if record.exists() else [None]
        stdout, stderr = capsys.readouterr()
        files = {path.name: path.read_text("utf-8") for path in output_directory.glob("[!.]*") if path.is_file()}
        archive = "\n".join(path.read_text("utf-8") for path in output_directory.glob(".acopbench-archive/*"))
        pages = {line["page_name"]: line for line in lines}
        return SimpleNamespace(
            status=status,
            stdout=stdout,
            stderr=stderr,
            header=header,
            pages=pages,
            files=files,
            archive=archive,
            output_directory=output_directory,
        )

    return run_cli
