"""The output of a table, equation or figure renderer for one block."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Drawing:
    ink: NDArray[np.bool_]
    """Its origin is the box's top left corner, and it is no larger than the box."""
    clipped: bool = False
    missing_glyph_count: int = 0
    """The number of characters drawn as a placeholder box because the font has no glyph."""
