"""The workload in every format, without scans. Writing is slower than parsing, so DISTINCT_PAGES pages repeat."""

import json
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from acopbench.system.files import encode_json, write_atomically
from speed.engines import group_rows, read_csv
from speed.formats import WRITERS, get_truth_rows, to_label_studio_task
from speed.pages import PageSpec
from speed.workload import Workload

DISTINCT_PAGES = 16
InputWriter = Callable[[Path], tuple[Path, Path]]
"""Writes into an empty directory and returns `(dataset_path, predictions_path)`."""


class FormatInputs:
    def __init__(self, workload: Workload, directory: Path) -> None:
        self._workload, self._distinct_specs = workload, workload.specs[:DISTINCT_PAGES]
        self._truths = [workload.load_truth(spec) for spec in self._distinct_specs]
        self._sizes = [(page["image_width"], page["image_height"]) for page in self._truths]
        prediction_paths = [
            workload.get_submission_directory("first") / f"{spec.name}.csv" for spec in self._distinct_specs
        ]
        self._rows = [group_rows(read_csv(path)) for path in prediction_paths]
        self._csv_directory = self._write_files(
            directory / "csv", ".csv", [path.read_bytes() for path in prediction_paths]
        )
        self._truth_directory = directory / "truth"
        for spec, page in self._repeat_values(self._truths):
            write_atomically(self._truth_directory / f"{spec.name}.json", encode_json(page | {"page_id": spec.name}))

    def get_writers(self) -> dict[str, InputWriter]:
        return {
            "CSV": lambda directory: (self._truth_directory, self._csv_directory),
            "CSV in a zip": self._write_zip,
            **{name: partial(self._write_file_per_page, name) for name in WRITERS},
            **{
                f"{name}, one file": partial(self._write_single_file, name)
                for name in ("Surya", "PaddleOCR", "words", "text")
            },
            **{f"truth as {name}": partial(self._write_truth, name) for name in ("PAGE-XML", "ALTO", "text")},
            "truth as a Label Studio export": self._write_label_studio_export,
        }

    def _write_zip(self, directory: Path) -> tuple[Path, Path]:
        return self._truth_directory, Path(shutil.make_archive(str(directory / "csv"), "zip", self._csv_directory))

    def _write_file_per_page(self, name: str, directory: Path) -> tuple[Path, Path]:
        suffix, write = WRITERS[name]
        return self._truth_directory, self._write_files(
            directory, suffix, list(map(write, self._rows, self._sizes, strict=True))
        )

    def _write_single_file(self, name: str, directory: Path) -> tuple[Path, Path]:
        suffix, write = WRITERS[name]
        contents = list(map(write, self._rows, self._sizes, strict=True))
        pages = self._repeat_values([json.loads(content) if suffix == ".json" else content for content in contents])
        if name == "PaddleOCR":
            _write_json(
                directory / "results.json",
                b"[]",
                (orjson.dumps(page | {"input_path": spec.name}) for spec, page in pages),
            )
        else:
            _write_json(
                directory / "results.json", b"{}", (orjson.dumps({spec.name: page})[1:-1] for spec, page in pages)
            )
        return self._truth_directory, directory

    def _write_truth(self, name: str, directory: Path) -> tuple[Path, Path]:
        suffix, write = WRITERS[name]
        return self._write_files(
            directory, suffix, list(map(write, map(get_truth_rows, self._truths), self._sizes, strict=True))
        ), self._csv_directory

    def _write_label_studio_export(self, directory: Path) -> tuple[Path, Path]:
        tasks = self._repeat_values([to_label_studio_task(page, "") for page in self._truths])
        named = (orjson.dumps(task | {"data": {"ocr": f"{spec.name}.jpg"}}) for spec, task in tasks)
        _write_json(directory / "export.json", b"[]", named)
        return directory / "export.json", self._csv_directory

    def _repeat_values(self, values: list[Any]) -> list[tuple[PageSpec, Any]]:
        return [(spec, values[spec.index % DISTINCT_PAGES]) for spec in self._workload.specs]

    def _write_files(self, directory: Path, suffix: str, contents: list[str | bytes]) -> Path:
        for spec, (original, content) in self._repeat_values(list(zip(self._distinct_specs, contents, strict=True))):
            path = directory / f"{spec.name}{suffix}"
            if spec is original:
                write_atomically(path, content.encode() if isinstance(content, str) else content)
            else:
                path.hardlink_to(directory / f"{original.name}{suffix}")
        return directory


def _write_json(path: Path, brackets: bytes, items: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        for index, item in enumerate(items):
            file.write((b"," if index else brackets[:1]) + item)
        file.write(brackets[1:])
