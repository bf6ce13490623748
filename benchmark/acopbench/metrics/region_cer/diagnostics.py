"""Breaks a page's edits down by cause, label and character. All counts are additive over pages."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from acopbench.metrics.characters import CharacterCounts, count_characters
from acopbench.metrics.region_cer.assignment import RowAssignment
from acopbench.metrics.region_cer.links import NO_OWNER
from acopbench.metrics.region_cer.region_alignments import RegionAlignment
from acopbench.metrics.region_cer.regions import ScoredRegion
from acopbench.model.variants import UNFILTERED
from acopbench.text.edit_distance import compute_distance, compute_word_distance

_NO_LABEL = "(no label)"


@dataclass(slots=True)
class RegionDiagnostics:
    """All but `characters` are counted on the unfiltered regions."""

    characters: list[CharacterCounts]
    error_split: dict[str, int]
    label_edits: dict[str, int]
    label_chars: dict[str, int]
    totals: dict[str, int]


def diagnose_regions(assignment: RowAssignment, alignments: Sequence[RegionAlignment]) -> RegionDiagnostics:
    unfiltered = [alignment for alignment in alignments if UNFILTERED in alignment.variants]
    regions = [alignment.region for alignment in unfiltered]
    error_split = dict.fromkeys(("missed", "layout", "recognition"), 0)
    label_edits: Counter[str] = Counter()
    label_chars: Counter[str] = Counter()
    unfolded_edits = 0
    for alignment in unfiltered:
        region, errors = alignment.region, alignment.errors
        error_split["layout"] += errors.layout
        error_split["missed"] += len(errors.missed)
        error_split["recognition"] += region.edits - errors.layout - len(errors.missed)

        for label, box_edits, chars in _split_edits_by_label(assignment, region):
            label_edits[label] += box_edits
            label_chars[label] += chars
        if (region.clean_truth, region.clean_prediction) == (region.truth, region.prediction):
            unfolded_edits += region.edits
        else:
            unfolded_edits += compute_distance(region.clean_truth, region.clean_prediction, region.edits)
    totals = {"unfolded_edits": unfolded_edits, "unfolded_chars": sum(len(region.clean_truth) for region in regions)}
    return RegionDiagnostics(
        error_split=error_split,
        characters=count_characters((alignment.variants, alignment.errors) for alignment in alignments),
        label_edits=dict(label_edits),
        label_chars=dict(label_chars),
        totals=totals | _count_word_edits(regions) | {"stray_characters": _count_stray_characters(assignment)},
    )


def _count_stray_characters(assignment: RowAssignment) -> int:
    """Counts the non-space characters of words that are assigned to no box. They add no edits to any region."""
    rows = assignment.rows
    stray_words = (assignment.links.owners == NO_OWNER).nonzero()[0]
    return sum(
        len("".join(rows.word_texts[word].split()))
        for word, row in zip(stray_words.tolist(), rows.word_rows[stray_words].tolist(), strict=True)
        if assignment.statuses[row] != "watermark"
    )


def _count_word_edits(regions: Sequence[ScoredRegion]) -> dict[str, int]:
    """The counts of `jiwer.wer`, from the same distance function but without building alignments."""
    counts = [compute_word_distance(region.truth, region.prediction, region.edits) for region in regions]
    return {"word_edits": sum(edits for edits, _ in counts), "words": sum(words for _, words in counts)}


def _split_edits_by_label(assignment: RowAssignment, region: ScoredRegion) -> Iterator[tuple[str, int, int]]:
    """Yields (label, edit count, character count). In a merged region, edits go to boxes by truth offset."""
    truth = assignment.truth
    labels = [(truth.boxes[box].labels or (_NO_LABEL,))[0] for box in region.boxes]
    if len(set(labels)) == 1:
        yield labels[0], region.edits, len(region.truth)
        return
    length = len(region.truth)
    ends = region.get_box_end_offsets(truth.texts)
    edits = Counter(bisect_right(ends, operation[1]) for operation in region.alignment.as_list())
    for index, (label, start, end) in enumerate(zip(labels, [0, *ends], [*ends, length], strict=True)):
        yield label, edits[index], end - start
