"""Per-character error counts, derived from alignments."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from acopbench.text.alignment import MIN_LONG_GAP_LENGTH
from acopbench.text.edit_distance import to_code_points
from acopbench.text.levenshtein import Alignment

GAP_CHARACTER = "\n"  # never occurs in normalized text


@dataclass(slots=True)
class CharacterErrors:
    """The character-level errors of one text."""

    truth: str
    paired: tuple[str, str]
    """Aligned truth and prediction of equal length, padded with `GAP_CHARACTER`. Each mismatch is a confusion."""
    missed: str
    layout: int
    """The number of additional edits caused by text order, which belong to no character."""
    extra: str = ""
    """Inserted passages."""


def extract_errors(alignment: Alignment, distance: int, layout: int = 0) -> CharacterErrors:
    """Returns errors that sum to `distance`. Excess edits of `alignment` are trimmed from its longest gaps."""
    truth, prediction, gaps = alignment.truth, alignment.prediction, alignment.gaps
    if not prediction:
        return CharacterErrors(truth, ("", ""), truth, layout)
    truth_parts, predicted_parts, missed_parts = [], [], []
    truth_offset = predicted_offset = 0
    for truth_start, truth_end, predicted_start, predicted_end in gaps:
        truth_parts.append(truth[truth_offset:truth_start])
        predicted_parts.append(prediction[predicted_offset:predicted_start])
        truth_offset, predicted_offset = truth_end, predicted_end
    truth_parts.append(truth[truth_offset:])
    predicted_parts.append(prediction[predicted_offset:])
    excess_edits = alignment.edits - distance
    for truth_start, truth_end, predicted_start, predicted_end in (
        sorted(gaps, key=lambda gap: gap[0] - gap[1] + gap[2] - gap[3]) if excess_edits else gaps
    ):
        trimmed = excess_edits and min(excess_edits, truth_end - truth_start + predicted_end - predicted_start)
        excess_edits -= trimmed
        if predicted_start < predicted_end:
            truth_parts.append(GAP_CHARACTER * (predicted_end - predicted_start - trimmed))
            predicted_parts.append(prediction[predicted_start + trimmed : predicted_end])
        elif truth_end - truth_start < MIN_LONG_GAP_LENGTH:
            truth_parts.append(truth[truth_start + trimmed : truth_end])
            predicted_parts.append(GAP_CHARACTER * (truth_end - truth_start - trimmed))
        else:
            missed_parts.append(truth[truth_start + trimmed : truth_end])
    return CharacterErrors(truth, ("".join(truth_parts), "".join(predicted_parts)), "".join(missed_parts), layout)


@dataclass(slots=True)
class CharacterCounts:
    """The counts of the texts of one page that belong to exactly `variants`."""

    variants: tuple[str, ...]
    truth: dict[str, int]
    missed: dict[str, int]
    extra: dict[str, int]
    confusions: str
    """The value of `encode_confusions`."""
    layout: int


def count_characters(texts: Iterable[tuple[Sequence[str], CharacterErrors]]) -> list[CharacterCounts]:
    """`texts` holds (variants, errors) pairs. They are grouped by variants, so each text is counted only once."""
    groups = defaultdict(list)
    for variants, errors in texts:
        groups[tuple(variants)].append(errors)
    return [
        CharacterCounts(
            variants=variants,
            truth=_count_code_points("".join([errors.truth for errors in group])),
            missed=_count_code_points("".join([errors.missed for errors in group])),
            extra=_count_code_points("".join([errors.extra for errors in group])),
            confusions=encode_confusions(group),
            layout=sum(errors.layout for errors in group),
        )
        for variants, group in groups.items()
    ]


def encode_confusions(texts: Sequence[CharacterErrors]) -> str:
    """Concatenates the confusions, each as two characters: the true one, then the predicted one."""
    truth_codes, predicted_codes = (
        to_code_points("".join([errors.paired[side] for errors in texts])) for side in (0, 1)
    )
    mismatches = np.flatnonzero(truth_codes != predicted_codes)
    return np.column_stack([truth_codes[mismatches], predicted_codes[mismatches]]).tobytes().decode("utf-32-le")


def _count_code_points(text: str) -> dict[str, int]:
    counts = np.bincount(to_code_points(text))
    code_points = np.flatnonzero(counts)
    return dict(zip(map(chr, code_points.tolist()), counts[code_points].tolist(), strict=True))
