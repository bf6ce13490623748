"""Levenshtein distance and edit operations between a truth and a prediction."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Editops, Levenshtein

MIN_LONG_TEXT_LENGTH = 1000
_MIN_CACHED_TEXT_LENGTH = 100_000
_TYPICAL_EDIT_RATE = 1 / 8


def compute_editops(truth: str, prediction: str) -> Editops:
    return (_compute_editops_cached if len(truth) >= _MIN_CACHED_TEXT_LENGTH else _compute_editops)(truth, prediction)


def _compute_editops(truth: str, prediction: str) -> Editops:
    return Levenshtein.editops(*encode_compactly(truth, prediction), score_hint=int(_TYPICAL_EDIT_RATE * len(truth)))


_compute_editops_cached = lru_cache(2)(_compute_editops)  # both CER metrics align the same texts on a one-box page


def compute_distance(
    truth: str, prediction: str, distance_hint: int | None = None, max_distance: int | None = None
) -> int:
    """`distance_hint` affects only speed. A distance above `max_distance` is returned as some larger value."""
    return Levenshtein.distance(
        *encode_compactly(truth, prediction), score_hint=distance_hint, score_cutoff=max_distance
    )


def compute_word_distance(truth: str, prediction: str, edits: int) -> tuple[int, int]:
    """Returns WER's numerator and denominator: word edits and truth words. `edits` is the character distance."""
    words = truth.split()
    return Levenshtein.distance(words, prediction.split(), score_hint=edits) if edits else 0, len(words)


def to_code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def encode_compactly(truth: str, prediction: str) -> tuple[Sequence[object], Sequence[object]]:
    """Encodes long texts as one byte per character if the truth's alphabet fits. rapidfuzz is twice as fast then."""
    return (truth, prediction) if len(truth) < MIN_LONG_TEXT_LENGTH else _encode_as_bytes(truth, prediction)


@lru_cache(1)  # the same pair is encoded for alignment and then for verification
def _encode_as_bytes(truth: str, prediction: str) -> tuple[Sequence[object], Sequence[object]]:
    truth_codes = to_code_points(truth).astype(np.intp)
    byte_table = np.zeros(truth_codes.max() + 2, np.uint8)  # 0 encodes any character absent from the truth
    byte_table[truth_codes] = 1
    alphabet = np.flatnonzero(byte_table)
    if len(alphabet) > 255:
        return truth, prediction
    byte_table[alphabet] = np.arange(1, len(alphabet) + 1)
    return byte_table.take(truth_codes).tobytes(), byte_table.take(to_code_points(prediction), mode="clip").tobytes()
