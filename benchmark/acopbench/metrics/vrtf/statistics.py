"""VRTF's result for one page. Lengths and areas are in the pixels of the scan."""

from typing import Literal

import msgspec

from acopbench.metrics.metric import Ratio, Statistics, UnitScore, convert_to_ratio
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.rules import MAX_UNREAD_LINE_RATE, MIN_UNFLAGGED_SCORE


class FaultyBlock(msgspec.Struct):
    fault: Literal["failed", "clipped"]
    type: str
    bbox: list[int]
    text: str


class Ablation(msgspec.Struct):
    steps: list[str]
    source_aware: bool
    vrtf: float
    inflation: float


def create_ablation(steps: list[str], ablated_score: float, score: float) -> Ablation:
    ablated_score, score = round(ablated_score, 6), round(score, 6)
    return Ablation(steps, True, ablated_score, round(ablated_score - score, 6))


class VrtfDetails(msgspec.Struct, omit_defaults=True):
    """The field names are those of a page in `vrtf_report.json`."""

    matched: int
    missed: int
    spurious: int
    tau_px: float
    profile: TypographyProfile
    reduction: int
    skew: float
    clipped_blocks: int
    failed_blocks: int
    faulty_blocks: list[FaultyBlock]
    text_flags: list[str]
    glyphless_characters: int
    gap: dict[str, dict[str, int]]
    """The missed and the spurious pixels, by cause."""
    ablation: Ablation | None = None


class VrtfStatistics(Statistics):
    """The leaderboard entries of 0.1.0 have only `vrtf`."""

    vrtf: UnitScore | None
    precision: float | None = None
    recall: float | None = None
    unread_ink_rate: float | None = None
    unread_line_rate: float | None = None
    """None in a benchmark."""
    truth_vrtf: float | None = None
    """The score of a perfect prediction. None if there is no truth."""
    details: VrtfDetails | None = None

    def get_ratio(self, variant: str) -> Ratio:
        return convert_to_ratio(self.vrtf)

    def get_review_reasons(self) -> list[str]:
        reasons = list(self.details.text_flags) if self.details else []
        if self.unread_line_rate is not None and self.unread_line_rate > MAX_UNREAD_LINE_RATE:
            reasons.append(f"unread ink: {self.unread_line_rate:.0%} of the lines of print lie in no block")
        elif (
            self.vrtf is not None and self.vrtf < MIN_UNFLAGGED_SCORE
        ):  # a large block with little text, or invented text
            reasons.append(f"low VRTF: {self.vrtf:.2f}, so the text and the ink are not in the same places")
        return reasons
