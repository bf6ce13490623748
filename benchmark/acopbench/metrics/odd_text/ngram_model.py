"""A character n-gram model with Witten-Bell smoothing, stored in arrays so that scoring is vectorized."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.model.rows import INVISIBLE

NgramKeys = NDArray[np.uint64]

ORDER = 4
ODD_PROBABILITY_THRESHOLD = 0.01
_ALPHABET_SIZE = 1000  # the assumed alphabet size, which sets an unseen character's probability
_FOLD_COUNT = 4
_DIGIT = re.compile(r"\d")
_INVISIBLE_CHARACTER = re.compile(f"[{INVISIBLE}]")
_LINE_END_HYPHEN = re.compile(r"(?<=\w)[-\u00ad\u00ac\u058a\u2010\u2e17] *\n\s*(?=\w)")


def normalize_model_text(text: str) -> str:
    """Removes variation that does not identify the language: letter case, digit values and line breaks."""
    text = unicodedata.normalize("NFKC", _LINE_END_HYPHEN.sub("", _INVISIBLE_CHARACTER.sub("", text))).lower()
    return " ".join(_DIGIT.sub("0", text).split())


class _NgramTable(NamedTuple):
    ngrams: NgramKeys
    """Sorted, as is `contexts`."""
    probabilities: NDArray[np.float64]
    """The term of each n-gram's probability that comes from its count at this order."""
    contexts: NgramKeys
    backoff_weights: NDArray[np.float64]
    """For each context, the weight of the next lower order."""


class CharacterNgramModel:
    def __init__(self, text: str) -> None:
        """`text` must be non-empty output of `normalize_model_text`."""
        self._tables = []
        for contexts, ngrams in _encode_ngrams(text):
            ngrams, first_indexes, counts = np.unique(ngrams, return_index=True, return_counts=True)
            contexts, context_indexes, type_counts = np.unique(
                contexts[first_indexes], return_inverse=True, return_counts=True
            )
            totals = np.bincount(context_indexes, counts) + type_counts
            self._tables.append(_NgramTable(ngrams, counts / totals[context_indexes], contexts, type_counts / totals))

    def find_odd_characters(self, text: str) -> NDArray[np.bool_]:
        """Marks the characters of normalized `text` whose probability is below `ODD_PROBABILITY_THRESHOLD`."""
        probability = np.full(len(text), 1 / _ALPHABET_SIZE)
        for table, (contexts, ngrams) in zip(self._tables, _encode_ngrams(text), strict=True):
            probability *= _look_up_values(contexts, table.contexts, table.backoff_weights, 1)
            probability += _look_up_values(ngrams, table.ngrams, table.probabilities, 0)
        return probability < ODD_PROBABILITY_THRESHOLD


def estimate_baseline_rate(text: str) -> float:
    """Returns the fraction of odd characters in the correct `text`, by `_FOLD_COUNT`-fold cross-validation."""
    boundaries = [len(text) * fold // _FOLD_COUNT for fold in range(_FOLD_COUNT + 1)]
    odd_counts = (
        CharacterNgramModel(text[:start] + text[end:]).find_odd_characters(text[start:end]).sum()
        for start, end in pairwise(boundaries)
    )
    return float(sum(odd_counts) / len(text))


def _encode_ngrams(text: str) -> list[tuple[NgramKeys, NgramKeys]]:
    """Returns, for each order, the context and n-gram keys that end at each character, at 16 bits per character."""
    code_points = np.frombuffer((" " * ORDER + text).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    # non-BMP characters map to the surrogate range
    code_points = np.where(code_points > 0xFFFF, 0xD800 + code_points % 0x800, code_points)
    contexts, keys = np.zeros(len(text), np.uint64), []
    for distance in range(1, ORDER + 1):
        keys.append((contexts, contexts << np.uint64(16) | code_points[ORDER:]))
        contexts = contexts << np.uint64(16) | code_points[ORDER - distance : -distance]
    return keys


def _look_up_values(
    queries: NgramKeys, keys: NgramKeys, values: NDArray[np.float64], default: float
) -> NDArray[np.float64]:
    indexes = np.searchsorted(keys, queries).clip(max=len(keys) - 1)
    return np.where(keys[indexes] == queries, values[indexes], default)
