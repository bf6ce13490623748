"""The odd text rate as a `Metric`."""

import math
from functools import lru_cache
from typing import Self

import msgspec

from acopbench.metrics.metric import Aggregation, Metric, Ratio, Statistics, UnitScore, convert_to_ratio
from acopbench.metrics.odd_text.ngram_model import CharacterNgramModel, estimate_baseline_rate, normalize_model_text
from acopbench.metrics.page_context import PageContext
from acopbench.model.options import Options
from acopbench.system.files import compute_short_digest
from acopbench.text.flat_latex import flatten_latex
from acopbench.text.number_formatting import compute_rate

RULES_VERSION = 1
REVIEW_MARGIN = 0.12
"""A long page is flagged if its rate exceeds the language sample's rate by more than this."""
_load_model = lru_cache(1)(CharacterNgramModel)


class OddTextDetails(msgspec.Struct):
    review_threshold: float


class OddTextStatistics(Statistics):
    odd_text_rate: UnitScore | None
    """None if the page has no prose."""
    details: OddTextDetails | None = None

    def get_ratio(self, variant: str) -> Ratio:
        return convert_to_ratio(self.odd_text_rate)

    def get_review_reasons(self) -> list[str]:
        if self.details and self.odd_text_rate and self.odd_text_rate > self.details.review_threshold:
            return [f"odd text: {self.odd_text_rate:.0%} of the characters are improbable in the sample's language"]
        return []


class OddText(Metric[CharacterNgramModel, None]):
    name, title = "odd_text_rate", "Odd text"
    description = "The share of characters that are improbable in the sample's language."
    requirements = frozenset()
    aggregation, lower_is_better, is_rankable = Aggregation.PAGE_MEAN, True, False
    statistics_type = OddTextStatistics
    signature_keys = ("scans", "odd-text", "language")

    def __init__(self, sample_text: str = "") -> None:
        self._sample_text = sample_text
        self.sample_rate = round(estimate_baseline_rate(sample_text), 6) if sample_text else 0.0

    def apply_options(self, options: Options) -> Self | None:
        if options.language_sample is None:
            return None
        from acopbench.metrics.odd_text.sample import read_sample

        return type(self)(read_sample(options.language_sample))

    def get_signature(self, options: Options) -> dict[str, str]:
        return {"odd-text": str(RULES_VERSION), "language": compute_short_digest([self._sample_text])}

    def prepare_reference(self, context: PageContext) -> CharacterNgramModel:
        return _load_model(self._sample_text)

    def compute_statistics(self, context: PageContext, reference: CharacterNgramModel) -> OddTextStatistics:
        if not (text := normalize_model_text(_extract_prose(context))):
            return OddTextStatistics(None)
        # The last term keeps a page of a few words from being flagged by chance.
        threshold = self.sample_rate + REVIEW_MARGIN + 1 / math.sqrt(len(text))
        return OddTextStatistics(
            compute_rate(int(reference.find_odd_characters(text).sum()), len(text)), OddTextDetails(threshold)
        )


def _extract_prose(context: PageContext) -> str:
    """Returns the predicted text without formulas and tables, which the language model does not describe."""
    if context.prediction.blocks is None:
        return "\n".join(context.rows.sort_in_reading_order().texts)
    return "\n".join(
        flatten_latex(block.text) for block in context.prediction.blocks if block.kind in ("text", "heading")
    )
