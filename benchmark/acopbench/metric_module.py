"""The base class of the `evaluate` modules: `compute`, `add` and `add_batch` for whole pages.

evaluate passes its inputs through Arrow, which is slow on words, truncates floats in an integer column and encodes
every image. So `compute` passes its inputs directly to the library, and `add` stores snapshots. Only their paths go
through Arrow, and only to gather the pages of a distributed run.
"""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import datasets
import evaluate

from acopbench.evaluate_modules import snapshots
from acopbench.model.json_types import JsonObject
from acopbench.model.problems import create_validation_error
from acopbench.predictions.python_values import resolve_file_path
from acopbench.run.sources import validate_page_iterable

OWN_CITATION = """\
@software{acopbench,
  title = {acopbench: a benchmark harness for OCR of Armenian print},
  year = {2027}
}
"""


class PageMetric(evaluate.Metric):
    """Base class of the modules. A subclass's docstring describes its inputs.

    Scripts that users have copied or published depend on this class's import path, its four attributes, `score` and
    `OWN_CITATION`, so those names must not change.
    """

    summary: str
    bibtex: str
    page_input: str
    """The name of the second input: `references` or `images`."""
    takes_text = False
    """Whether a string that names no file is a page's text."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._reset_snapshots()

    def __len__(self) -> int:
        return len(self._snapshots["predictions"])

    def score(self, predictions: Any, pages: Any, **options: Any) -> JsonObject:
        raise NotImplementedError

    def compute(self, **inputs: Any) -> JsonObject | None:
        """Scores the added pages and those in `inputs`, and resets the module even if scoring fails."""
        batch = {name: inputs.pop(name, None) for name in self.features}
        if not len(self) and self.num_process == 1:
            self._check_input_names(batch)
            return self.score(*batch.values(), **inputs)
        with ExitStack() as cleanup:
            try:
                if any(values is not None for values in batch.values()):
                    self.add_batch(**batch)
            finally:
                added = self._take_snapshots(cleanup)
            if added is None:  # Only the first process of a distributed run scores.
                return None
            return self.score(*(snapshots.load_snapshots(added[name]) for name in batch), **inputs)

    def add(self, **inputs: Any) -> None:
        """Stores a snapshot of one page. The keyword names may be singular or plural."""
        self.add_batch(**{f"{name.removesuffix('s')}s": [value] for name, value in inputs.items()})

    def add_batch(self, **inputs: Any) -> None:
        """Stores a snapshot of each page. An invalid batch adds nothing."""
        self._check_input_names(inputs)
        batch_snapshots = {
            name: [self._save_snapshot(page, name) for page in validate_page_iterable(name, inputs[name])]
            for name in self.features
        }
        counts = {name: len(pages) for name, pages in batch_snapshots.items()}
        if len(set(counts.values())) > 1:
            lengths = " and ".join(f"{count} {name}" for name, count in counts.items())
            raise create_validation_error(
                "wrong-shape", f"the inputs differ in length: {lengths}. Give one of each per page."
            )
        for name, pages in batch_snapshots.items():
            self._snapshots[name] += pages

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=self.summary,
            citation=self.bibtex,
            inputs_description=f"\n\n{self.__doc__}",
            features=datasets.Features(dict.fromkeys(("predictions", self.page_input), datasets.Value("string"))),
            license="Apache-2.0",
        )

    def _compute(self, **paths: list[str]) -> dict[str, list[str]]:
        """Only gathers the snapshots. Scoring is done outside, because an error here would leave evaluate locked."""
        return paths

    def _reset_snapshots(self) -> None:
        self._snapshots: dict[str, list[Any]] = {name: [] for name in self.features}
        self._snapshot_directory: Path | None = None

    def _take_snapshots(self, cleanup: ExitStack) -> dict[str, list[Any]] | None:
        """Resets the module and returns its snapshots. Their files are deleted when `cleanup` closes."""
        added, directories = self._snapshots, {self._snapshot_directory} if self._snapshot_directory else set()
        self._reset_snapshots()
        if self.num_process > 1:
            super().add_batch(**added)
            added = super().compute()
            directories = {Path(path).parent for path in added["predictions"]} if added else set()
        for directory in directories:
            cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
        return added

    def _check_input_names(self, inputs: Mapping[str, Any]) -> None:
        provided_names = [name for name, values in inputs.items() if values is not None]
        if set(provided_names) != set(self.features):
            raise create_validation_error(
                "wrong-inputs",
                f"{self.name} takes predictions and {self.page_input}, "
                f"and got {' and '.join(provided_names) or 'no pages'}. "
                "Pass both to compute, add or add_batch, and any options to compute.",
            )

    def _save_snapshot(self, page: Any, name: str) -> Any:
        if self.takes_text and isinstance(page, str) and not resolve_file_path(page):
            page = snapshots.TextSnapshot(page)
            if self.num_process == 1 and len(page.text) <= snapshots.MAX_IN_MEMORY_TEXT_LENGTH:
                return page
        if self._snapshot_directory is None:
            self._snapshot_directory = Path(tempfile.mkdtemp(prefix="pages-", dir=self.data_dir)).resolve()
            if self.process_id == 0:  # Another process may end before the first has read its pages.
                weakref.finalize(self, shutil.rmtree, self._snapshot_directory, ignore_errors=True)
        return snapshots.save_snapshot(page, self._snapshot_directory, is_truth=name == "references")
