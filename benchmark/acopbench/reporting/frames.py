"""A result as pandas DataFrames."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from acopbench.model.json_types import JsonObject
from acopbench.model.problems import create_validation_error
from acopbench.reporting.metrics.registry import create_reporter
from acopbench.reporting.page_columns import build_page_rows
from acopbench.results.storage import convert_read_errors, find_result_file, read_json, read_result

_BATCH_ROWS = 2000


class ResultFrames:
    """One variant of a result. Each table is loaded on first access.

    All tables except `pages` belong to `metric`, which defaults to the result's first metric.
    """

    def __init__(self, path: Path, variant: str, metric: str | None) -> None:
        self._path, self._result, self.variant = path, read_result(path), variant
        self.name = self._result.name
        metrics = {item.name: item for item in self._result.metrics}
        self.metric = metric or next(iter(metrics))
        for kind, value, choices in ("metric", self.metric, metrics), ("variant", variant, self._result.variants):
            if choices and value not in choices:
                raise create_validation_error(
                    f"unknown-{kind}",
                    f"the result has no {kind} {value!r}. Choose from {', '.join(choices)}.",
                    str(path),
                )
        self._metric = metrics[self.metric]

    def __repr__(self) -> str:
        return f"<result {str(self._path)!r}, {self.variant}: pages, regions, confusions, letters, edit_classes>"

    @cached_property
    def summary(self) -> JsonObject:
        """The content of `summary.json`. Empty for a leaderboard entry."""
        with convert_read_errors(self._path):
            content = read_json(find_result_file(self._path))
        return {} if "result" in content else content

    @cached_property
    def pages(self) -> pd.DataFrame:
        """The columns of `pages.csv`, and the `edits`, `chars` and `cer` of this metric and variant."""
        result = self._result
        frame = pd.DataFrame(build_page_rows(result.pages, {}))
        frame["missing"] = [page.is_missing for page in result.pages]
        if self._metric.aggregation.is_error_rate:
            frame[["edits", "chars"]] = [page.ratio for page in result.pages.get_ratios(self._metric, self.variant)]
            frame["cer"] = frame.edits / frame.chars.where(frame.chars > 0)
        return frame

    @cached_property
    def regions(self) -> pd.DataFrame:
        """One row per region, with its truth and prediction."""
        return self._read_table("regions")

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """One row per single-character confusion, most frequent first."""
        return self._read_table("confusions")

    @cached_property
    def letters(self) -> pd.DataFrame:
        """One row per letter of the truth, with its error rate."""
        return self._read_table("letters")

    @cached_property
    def edit_classes(self) -> pd.DataFrame:
        """Edit counts by character class. They sum to the total edit count."""
        return self._read_table("edit_classes")

    def _read_table(self, name: str) -> pd.DataFrame:
        directory, variants = self._result.directory, self._result.variants
        with convert_read_errors(self._path):
            table = (
                create_reporter(self._metric).read_table(name, directory, self.variant, variants[self.variant])
                if directory and variants
                else None
            )
            if table:
                return _build_frame(iter(table.records), list(table.columns))
        message = (
            f"the result has no {name} table for {self._metric.title}. "
            "Score it again, or load its output directory without the `metric` argument."
        )
        raise create_validation_error("no-table", message, str(self._path))


def _build_frame(records: Iterator[Any], columns: list[str]) -> pd.DataFrame:
    """Converts `records` in batches, since they take several times the memory of the DataFrame."""
    frames = []
    while batch := list(islice(records, _BATCH_ROWS)):
        frames.append(pd.DataFrame(batch, columns=columns))
    return pd.concat(frames, ignore_index=True).infer_objects() if frames else pd.DataFrame([], columns=columns)
