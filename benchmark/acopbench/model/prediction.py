"""An engine's output for one page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from acopbench.model.json_types import JsonObject
from acopbench.model.page import Rect, Rects

BlockKind = Literal["text", "heading", "equation", "table", "image", "discarded"]


@dataclass(frozen=True, slots=True)
class Words:
    """A page's predicted words, column by column. A word is one record, whatever its size."""

    rects: Rects = field(default_factory=lambda: np.empty((0, 4)))
    rows: Sequence[str] = ()
    """The id of each word's row."""
    texts: Sequence[str] = ()
    in_order: bool = False
    """Whether the format lists a row's words in the order in which they are read."""
    confidences: NDArray[np.float64] | None = None
    """The engine's confidence in each word, from 0 to 1, and NaN where it is unknown. None if no word has one."""
    numbered_rows: bool = field(default=False, kw_only=True)
    """Whether the row ids are numbers that define the row order. If not, the file's order does."""

    def compute_mean_confidence(self) -> float | None:
        """The mean over the words that have text and a confidence."""
        if self.confidences is None or not self.texts:
            return None
        known = self.confidences[~np.isnan(self.confidences) & [bool(text.strip()) for text in self.texts]]
        return round(float(known.mean()), 6) if len(known) else None


@dataclass(slots=True)
class Block:
    """One block of a parser's output."""

    kind: BlockKind
    rect: Rect
    text: str = ""
    """Text with inline LaTeX; LaTeX for an equation; HTML or pipes for a table."""
    img_path: str = ""
    """An equation's key in a file of replacement formulas."""
    graph: JsonObject | None = None
    """The `data` of a successful `graph_extraction`."""
    svg: str = ""
    """The `svg` of a successful `drawing_extraction`."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """An engine's output for one page: words and, from block formats, blocks too."""

    words: Words = field(default_factory=Words)
    blocks: tuple[Block, ...] | None = None
    """None for word and line formats."""
    text: str | None = None
    """The text of a prediction that has no boxes. `words` is then empty."""
