"""The input of every metric for one page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Concatenate

from acopbench.images.cached_scan import CachedScan
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.options import Options
from acopbench.model.page import Page, Size
from acopbench.model.prediction import Prediction
from acopbench.model.rows import Rows, group_into_rows
from acopbench.model.variants import Variant


@dataclass
class PageContext:
    page: Page
    prediction: Prediction
    file_name: str | None
    """The name of the prediction file, or None if the page has no prediction."""
    mode: EvaluationMode
    options: Options
    variants: Mapping[str, Variant]
    scan_digest: str | None = None
    _cache: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Rows:
        return group_into_rows(self.prediction.words)

    @cached_property
    def scan(self) -> CachedScan:
        return CachedScan(self.page, self.scan_digest)

    @cached_property
    def size(self) -> Size:
        """The size that the truth states, or else the scan's size, or else the truth's bounds plus a 3% margin."""
        if self.page.size or self.scan_digest:
            return self.page.size or self.scan.size
        right, bottom = (max((box.rect[side] for box in self.page.boxes), default=1) for side in (2, 3))
        return max(1, round(right * 1.03)), max(1, round(bottom * 1.03))

    def get_or_compute[T](self, function: Callable[Concatenate[PageContext, ...], T], *arguments: object) -> T:
        """Returns `function(self, *arguments)`, cached by `function` alone, so that metrics and steps share work."""
        if function not in self._cache:
            self._cache[function] = function(self, *arguments)
        return self._cache[function]
