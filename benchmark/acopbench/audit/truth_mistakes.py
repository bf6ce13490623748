"""Detects likely mistakes in a dataset's truth, within each page and across pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from acopbench.audit.box_mistakes import find_blank_boxes, find_box_mistakes
from acopbench.model.page import Page, Size
from acopbench.model.problems import Refused, escape_control_characters
from acopbench.model.rows import has_text
from acopbench.system import files
from acopbench.truth import Dataset

MIN_TRANSCRIBED_FRACTION = 0.8
"""A box with no text is reported if at least this fraction of the other boxes with its labels have text."""
MAX_RARE_LABEL_RATIO = 0.2
MIN_DUPLICATE_CHARACTERS = 20
_MAX_COMMON_LABELS = 100
_MAX_LISTED_PER_KIND = 20


@dataclass(frozen=True, slots=True)
class TruthMistake:
    kind: str
    message: str
    page_name: str
    box_id: str | None


def find_truth_mistakes(dataset: Dataset) -> list[TruthMistake]:
    """Returns the mistakes in page order. A Hub dataset's scans are skipped, to avoid downloading them."""
    label_counts: Counter[str] = Counter()
    transcription_counts: Counter[tuple[tuple[str, ...], bool]] = Counter()
    for page in dataset.pages:
        label_counts.update(label for box in page.boxes for label in box.labels)
        transcription_counts.update((box.labels, has_text(box.text)) for box in page.boxes)
    label_messages = _find_misspelled_labels(label_counts)

    mistakes = []
    first_page_by_digest: dict[tuple[str, str], str] = {}
    for page in dataset.pages:
        size, scan_digest = (page.size, None) if dataset.on_hub else _get_size_and_digest(page)
        digests = [digest for digest in (("text", _hash_page_text(page)), ("scan", scan_digest or "")) if digest[1]]
        if duplicate := next((digest for digest in digests if digest in first_page_by_digest), None):
            message = f"it has the same {duplicate[0]} as the page {first_page_by_digest[duplicate]}."
            mistakes.append(TruthMistake("duplicate-page", message, page.name, None))
        for digest in digests:
            first_page_by_digest.setdefault(digest, page.name)
        mistakes += [
            TruthMistake(kind, text, page.name, box.id)
            for box, kind, text in find_box_mistakes(page.boxes, size, page.has_boxes)
        ]
        mistakes += _find_untranscribed_boxes(page, transcription_counts)
        for box in page.boxes:
            mistakes += [
                TruthMistake("rare-label", label_messages[label], page.name, box.id)
                for label in box.labels
                if label in label_messages
            ]
    return mistakes


def format_mistakes(mistakes: Sequence[TruthMistake]) -> str:
    """Formats `mistakes` for the terminal, with at most `_MAX_LISTED_PER_KIND` of each kind."""
    by_kind: dict[str, list[TruthMistake]] = {}
    for mistake in mistakes:
        by_kind.setdefault(mistake.kind, []).append(mistake)
    lines = ["Likely mistakes" if mistakes else "Likely mistakes\n  none found"]
    for kind, group in by_kind.items():
        lines.append(f"  {kind} ({len(group):,})")
        for mistake in group[:_MAX_LISTED_PER_KIND]:
            box = "" if mistake.box_id is None else f", box {mistake.box_id}"
            lines.append("    " + " ".join(f"{mistake.page_name}{box}: {mistake.message}".split()))
        if len(group) > _MAX_LISTED_PER_KIND:
            lines.append(f"    and {len(group) - _MAX_LISTED_PER_KIND:,} more, which --json lists")
    return escape_control_characters("\n".join(lines))


def _get_size_and_digest(page: Page) -> tuple[Size | None, str | None]:
    with suppress(Refused):
        if page.scan:
            return page.size or page.scan.read_size(), page.scan.compute_digest()
    return page.size, None


def _hash_page_text(page: Page) -> str:
    """Ignores the boxes' order and ids. Returns an empty string if the text is too short to identify a page."""
    texts = sorted(" ".join(box.text.split()) for box in page.boxes if has_text(box.text))
    return files.compute_digest(*texts) if sum(map(len, texts)) >= MIN_DUPLICATE_CHARACTERS else ""


def _find_untranscribed_boxes(
    page: Page, transcription_counts: Counter[tuple[tuple[str, ...], bool]]
) -> Iterator[TruthMistake]:
    for box in find_blank_boxes(page.boxes):
        transcribed, blank = transcription_counts[box.labels, True], transcription_counts[box.labels, False] - 1
        if transcribed and transcribed >= MIN_TRANSCRIBED_FRACTION * (transcribed + blank):
            message = f"it has no text, unlike {transcribed:,} of the {transcribed + blank:,} others with its label."
            yield TruthMistake("empty-box", message, page.name, box.id)


def _find_misspelled_labels(counts: Counter[str]) -> dict[str, str]:
    """Returns a message for each rare label that is spelled almost like a common one."""
    common = counts.most_common(_MAX_COMMON_LABELS)
    messages = {}
    for label, count in counts.items():
        for common_label, common_count in common:
            if count <= MAX_RARE_LABEL_RATIO * common_count and _are_labels_similar(label, common_label):
                messages[label] = (
                    f"its label {label!r} is on {count:,} of the boxes, and {common_label!r} on {common_count:,}."
                )
                break
    return messages


def _are_labels_similar(rare_label: str, common_label: str) -> bool:
    """Labels that differ in their numbers, such as Heading1 and Heading2, are not misspellings."""
    if re.findall(r"\d+", rare_label) != re.findall(r"\d+", common_label):
        return False
    rare_label, common_label = (re.sub(r"[\s_-]", "", label.casefold()) for label in (rare_label, common_label))
    max_distance = (len(common_label) >= 4) + (len(common_label) >= 9)
    return OSA.distance(rare_label, common_label, score_cutoff=max_distance) <= max_distance
