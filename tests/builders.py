"""Small pages, files and runs for tests."""

import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import acopbench
from acopbench.formats.annotations.truth_pages import read_truth_pages
from acopbench.predictions import read_prediction
from acopbench.predictions.python_values import wrap_value

SAMPLE = Path(acopbench.__file__).parent / "sample"
COLUMNS = SAMPLE / "predictions" / "tesseract-columns"
NO_COLUMNS = SAMPLE / "predictions" / "tesseract-no-columns"
FIELDS = ("x1", "y1", "x2", "y2", "group_row", "text")


def make_box(box_id, rect, text, label="Text"):
    return {"id": box_id, "label": label, "bbox": list(rect), "transcription": text}


def make_word(rect, row, text):
    return dict(zip(FIELDS, (*rect, row, text), strict=True))


def read_json(path):
    def reject_constant(name):
        raise ValueError(f"{name} is not JSON")

    return json.loads(Path(path).read_text(encoding="utf-8"), parse_constant=reject_constant)


def read_value(value, page, scale=None, format=None):
    return read_prediction(wrap_value(value, page.name, format), page, scale)


def read_truth(path):
    return list(read_truth_pages(path)) or None


def write_words(path, words):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, FIELDS)
        writer.writeheader()
        writer.writerows(words)


def write_page(directory, name, boxes, words=None, size=(1000, 1000), stem=None, source=None):
    """Writes the truth to `directory/truth`, and `words`, if any, to `directory/predictions`."""
    (directory / "truth").mkdir(parents=True, exist_ok=True)
    page = {"page_id": name, "source": source, "image_width": size[0], "image_height": size[1], "annotations": boxes}
    (directory / "truth" / f"{stem or name}.json").write_text(json.dumps(page), encoding="utf-8")
    if words is not None:
        write_words(directory / "predictions" / f"{stem or name}.csv", words)


def evaluate_pages(directory, **options):
    """Scores the pages that `write_page` wrote with region CER, into `directory/out`."""
    options = {"vrtf": False, "overlays": "none", "jobs": 1, "scale": "pixels"} | options
    return acopbench.evaluate_dataset(directory / "truth", directory / "predictions", directory / "out", **options)


def build_command_line(*arguments):
    return [sys.executable, "-m", "acopbench", *map(str, arguments)]


def run_command(*arguments, env=None, **run_options):
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    process = subprocess.run(
        build_command_line(*arguments), capture_output=True, text=True, env=environment, timeout=300, **run_options
    )
    assert "Traceback" not in process.stderr, process.stderr
    return process


@contextmanager
def inject_path_failure(monkeypatch, call_index, *methods, error=KeyboardInterrupt):
    """Makes the named `Path` methods raise `error` after `call_index` calls in total."""
    call_counter = itertools.count()

    def wrap_method(method):
        def call_or_raise(*arguments, **keywords):
            if next(call_counter) == call_index:
                raise error
            return method(*arguments, **keywords)

        return call_or_raise

    with monkeypatch.context() as patch:
        for name in methods:
            patch.setattr(Path, name, wrap_method(getattr(Path, name)))
        yield


def unpack_release(version, directory):
    """Unpacks the files that release `version` stored into `directory`."""
    shutil.unpack_archive(Path(__file__).parent / "released" / f"{version}.zip", directory)
    return directory


def read_directory_contents(directory):
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in sorted(directory.rglob("*")) if path.is_file()
    }
