"""Detects repetitive output, as from a decoder that is stuck in a loop."""

import numpy as np

from acopbench.text.span_search import hash_ngrams

_NGRAM_SIZE = 32
_MIN_REPEATED_LENGTH = 200
_MIN_REPEATED_FRACTION = 0.05
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


def has_repetition(truth: str, prediction: str, edits: int) -> bool:
    """Whether `prediction` repeats n-grams more often than `truth` does.

    The excess must reach both `_MIN_REPEATED_LENGTH` and `_MIN_REPEATED_FRACTION` of the truth's length. Repetition
    causes many `edits`, so a page with few is not searched.
    """
    threshold = max(_MIN_REPEATED_LENGTH, _MIN_REPEATED_FRACTION * len(truth))
    if 2 * edits < threshold or len(prediction) < threshold + _NGRAM_SIZE:
        return False
    if len(prediction) > 2 * len(truth):  # a loop may increment a number; in a shorter text that indicates a table
        truth, prediction = (text.translate(_DIGITS_TO_ZERO) for text in (truth, prediction))
    hashes, counts = np.unique(hash_ngrams(prediction, _NGRAM_SIZE), return_counts=True)
    hashes, counts = hashes[counts > 1], counts[counts > 1]
    if (counts - 1).sum() < threshold:
        return False
    truth_hashes = np.sort(hash_ngrams(truth.ljust(_NGRAM_SIZE), _NGRAM_SIZE))
    truth_counts = np.searchsorted(truth_hashes, hashes, "right") - np.searchsorted(truth_hashes, hashes)
    return bool(np.maximum(counts - np.maximum(truth_counts, 1), 0).sum() >= threshold)
