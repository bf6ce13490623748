"""Classifies each edit and attributes it to a box."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.metrics.characters import GAP_CHARACTER, CharacterErrors
from acopbench.metrics.page_cer.ordering import PageAlignment
from acopbench.text.alignment import MIN_LONG_GAP_LENGTH
from acopbench.text.edit_distance import to_code_points
from acopbench.text.span_search import NGRAM_SIZE, find_shared_ngrams

Offsets = NDArray[np.intp]
_MISSED, _EXTRA, _MISPLACED, _MISREAD = range(4)


class EditBreakdown(NamedTuple):
    """Edit counts by kind. The field names are JSON keys in the reports."""

    missed: int = 0
    extra: int = 0
    misplaced: int = 0
    """Missed text that also occurs in the extra text. Both its deletions and its insertions are counted."""
    misread: int = 0


class _EditArrays(NamedTuple):
    """One element per edit: deletions first, then substitutions, then insertions."""

    truth_offsets: Offsets
    """Omits insertions."""
    prediction_offsets: Offsets
    """Omits deletions."""
    kinds: Offsets
    box_ranks: Offsets
    """The index in `PageAlignment.order` of each edit's box."""


@dataclass(frozen=True, slots=True)
class EditAttribution:
    boxes: dict[int, EditBreakdown]
    """Keyed by box index. `extra` is 0 for every box."""
    extra: int
    edits: _EditArrays | None = None
    """None if there are no boxes or no edits."""

    def sum_edits(self) -> EditBreakdown:
        return EditBreakdown(*map(sum, zip(EditBreakdown(extra=self.extra), *self.boxes.values(), strict=True)))


def attribute_edits(page_alignment: PageAlignment) -> EditAttribution:
    alignment, order = page_alignment.alignment, page_alignment.order
    if not order or not alignment.edits:
        return EditAttribution(dict.fromkeys(order, EditBreakdown()), alignment.edits)
    edits = _classify_edits(page_alignment)
    counts = np.bincount(4 * edits.box_ranks + edits.kinds, minlength=4 * len(order)).reshape(-1, 4)
    extra = int(counts[:, _EXTRA].sum())
    counts[:, _EXTRA] = 0
    return EditAttribution(dict(zip(order, map(EditBreakdown._make, counts.tolist()), strict=True)), extra, edits)


def compute_character_errors(page_alignment: PageAlignment, attribution: EditAttribution) -> CharacterErrors:
    """Collects the characters of the edits, by kind."""
    truth, prediction = page_alignment.alignment.truth, page_alignment.alignment.prediction
    box_texts = " ".join([page_alignment.texts[box] for box in sorted(page_alignment.order)])
    if attribution.edits is None:
        return CharacterErrors(box_texts, ("", ""), "", 0, extra="" if page_alignment.order else prediction)
    truth_offsets, prediction_offsets, kinds, _ = attribution.edits
    pairs = np.full((len(kinds), 2), ord(GAP_CHARACTER), np.uint32)
    pairs[: len(truth_offsets), 0] = to_code_points(truth)[truth_offsets]
    pairs[len(kinds) - len(prediction_offsets) :, 1] = to_code_points(prediction)[prediction_offsets]
    code_arrays = *pairs[kinds == _MISREAD].T, pairs[kinds == _MISSED, 0], pairs[kinds == _EXTRA, 1]
    truth_chars, predicted_chars, missed, extra = (codes.tobytes().decode("utf-32-le") for codes in code_arrays)
    return CharacterErrors(
        box_texts, (truth_chars, predicted_chars), missed, int(np.count_nonzero(kinds == _MISPLACED)), extra
    )


def _classify_edits(page_alignment: PageAlignment) -> _EditArrays:
    alignment = page_alignment.alignment
    truth_starts, truth_ends, prediction_starts, prediction_ends = page_alignment.gaps.T
    deleted, inserted = truth_ends - truth_starts, prediction_ends - prediction_starts
    min_gap_length = MIN_LONG_GAP_LENGTH if alignment.prediction else 1
    replaced, replacing = page_alignment.substitutions

    truth_offsets = np.concatenate([_expand_ranges(truth_starts, deleted), replaced])
    prediction_offsets = np.concatenate([replacing, _expand_ranges(prediction_starts, inserted)])
    owner_offsets = np.concatenate([truth_offsets, truth_starts.repeat(inserted)])
    kinds = np.full(len(owner_offsets), _MISREAD)
    deletions, insertions = slice(len(truth_offsets) - len(replaced)), slice(len(truth_offsets), None)
    kinds[deletions][(deleted >= min_gap_length).repeat(deleted)] = _MISSED
    kinds[insertions][(inserted >= min_gap_length).repeat(inserted)] = _EXTRA

    if min(len(truth_offsets), len(prediction_offsets)) > NGRAM_SIZE // 2 and alignment.edits >= NGRAM_SIZE:
        truth_ngrams, prediction_ngrams = _find_misplaced_ngrams(
            alignment.truth, alignment.prediction, truth_offsets, prediction_offsets
        )
        if len(truth_ngrams):
            is_moved, sources = np.zeros(len(alignment.truth), bool), np.full(len(alignment.prediction), -1, np.int32)
            for offset in range(NGRAM_SIZE):
                is_moved[truth_ngrams + offset], sources[prediction_ngrams + offset] = True, truth_ngrams + offset
            sources = sources[prediction_offsets[len(replaced) :]]
            kinds[np.concatenate([is_moved[truth_offsets], sources >= 0])] = _MISPLACED
            owner_offsets[insertions] = np.where(sources >= 0, sources, owner_offsets[insertions])

    return _EditArrays(
        truth_offsets, prediction_offsets, kinds, np.searchsorted(page_alignment.starts[1:-1], owner_offsets, "right")
    )


def _expand_ranges(starts: Offsets, sizes: Offsets) -> Offsets:
    """Every offset in the ranges given by `starts` and `sizes`."""
    offsets = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return offsets + np.arange(len(offsets))


def _find_misplaced_ngrams(
    truth: str, prediction: str, truth_offsets: Offsets, prediction_offsets: Offsets
) -> tuple[Offsets, Offsets]:
    """The truth and prediction offsets of the shared n-grams that consist mostly of edits in both texts."""
    truth_map, truth_text = _extract_dense_edits(truth, truth_offsets, "\r")
    if not truth_text:
        return truth_map, truth_map
    prediction_map, prediction_text = _extract_dense_edits(prediction, prediction_offsets, "\t")
    truth_ngrams, prediction_ngrams, _ = find_shared_ngrams(truth_text, prediction_text)
    return truth_map[truth_ngrams], prediction_map[prediction_ngrams]


def _extract_dense_edits(text: str, edited: Offsets, separator: str) -> tuple[Offsets, str]:
    """Returns an offset map into `text`, and the substrings that are mostly edits, each followed by `separator`."""
    edited = np.sort(edited)
    firsts, lasts = edited[: -(NGRAM_SIZE // 2)], edited[NGRAM_SIZE // 2 :]
    is_dense = lasts - firsts < NGRAM_SIZE
    firsts, lasts = firsts[is_dense], lasts[is_dense]
    if not len(firsts):
        return firsts, ""
    breaks = (firsts[1:] - lasts[:-1] > NGRAM_SIZE // 2).nonzero()[0]
    starts, ends = firsts[np.concatenate([[0], breaks + 1])], lasts[np.concatenate([breaks, [-1]])] + 1
    passages = [text[start:end] + separator for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return _expand_ranges(starts, ends - starts + 1), "".join(passages)
