"""A run's character tables: confusions, per-letter error rates, and edits by character class."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson

from acopbench.metrics.characters import GAP_CHARACTER, CharacterCounts
from acopbench.model.json_types import JsonObject
from acopbench.reporting.metrics.records import DataTable
from acopbench.text.number_formatting import compute_error_rate

EDIT_CLASSES = ("armenian_letters", "other_scripts", "digits", "punctuation", "case", "spaces", "layout")
_COLUMNS = {
    "confusions": ("truth", "prediction", "count", "edit_class"),
    "letters": ("letter", "count", "misread", "missed", "error_rate"),
    "edit_classes": ("edit_class", "edits"),
}
_CONFUSION_BATCH_SIZE = 64
_MAX_VIEW_CONFUSIONS = 100


class _CharacterSums:
    def __init__(self) -> None:
        self.truth: Counter[str] = Counter()
        self.missed: Counter[str] = Counter()
        self.extra: Counter[str] = Counter()
        self.confusions: Counter[int] = Counter()
        self.layout = 0
        self._pending_confusions: list[str] = []

    def add_counts(self, group: CharacterCounts) -> None:
        self.truth.update(group.truth)
        self.missed.update(group.missed)
        self.extra.update(group.extra)
        self.layout += group.layout
        self._pending_confusions.append(group.confusions)
        if len(self._pending_confusions) == _CONFUSION_BATCH_SIZE:
            self.count_confusions()

    def count_confusions(self) -> None:
        """Flushes `_pending_confusions` into `confusions`, keyed by each UTF-32 character pair as a 64-bit integer."""
        pairs = np.frombuffer("".join(self._pending_confusions).encode("utf-32-be"), ">u8").astype(np.uint64)
        unique_pairs, counts = np.unique(pairs, return_counts=True)
        self.confusions.update(dict(zip(unique_pairs.tolist(), counts.tolist(), strict=True)))
        self._pending_confusions.clear()


class CharacterTotals:
    """Accumulates `CharacterCounts` page by page."""

    def __init__(self, variants: Iterable[str]) -> None:
        self._variants = list(variants)
        self._groups: dict[tuple[str, ...], _CharacterSums] = defaultdict(_CharacterSums)
        self._tables: dict[str, JsonObject] = {}

    def add_page(self, counts: Sequence[CharacterCounts]) -> None:
        self._tables = {}
        for group in counts:
            self._groups[group.variants].add_counts(group)

    def get_tables(self) -> dict[str, JsonObject]:
        """Returns the `edit_classes`, `letters` and `confusions` tables, by variant."""
        self._tables = self._tables or {variant: self._build_tables(variant) for variant in self._variants}
        return self._tables

    def get_report_fields(self) -> JsonObject:
        """Returns the `characters` field of a JSON report, or no field if no page was added."""
        return {"characters": self.get_tables()} if self._groups else {}

    def get_view_data(self) -> JsonObject:
        """For report.html: the tables with only the most frequent confusions, and each character's edit class."""
        if not self._groups:
            return {}
        tables = self.get_tables()
        chars = {char for sums in self._groups.values() for char in (*sums.truth, *sums.extra)}
        chars |= {confusion["prediction"] for table in tables.values() for confusion in table["confusions"]}
        truncated_tables = {
            name: table | {"confusions": table["confusions"][:_MAX_VIEW_CONFUSIONS]} for name, table in tables.items()
        }
        return {
            "characters": truncated_tables,
            "classes": {char: _classify_character(char) for char in sorted(chars - {""})},
        }

    def _build_tables(self, variant: str) -> JsonObject:
        total = _CharacterSums()
        for variants, sums in self._groups.items():
            if variant in variants:
                sums.count_confusions()
                total.truth.update(sums.truth)
                total.missed.update(sums.missed)
                total.extra.update(sums.extra)
                total.confusions.update(sums.confusions)
                total.layout += sums.layout
        classes = dict.fromkeys(EDIT_CLASSES, 0) | {"layout": total.layout}
        for char, count in (total.missed + total.extra).items():
            classes[_classify_character(char)] += count
        confusions = []
        misread: Counter[str] = Counter()
        for pair, count in sorted(sorted(total.confusions.items()), key=itemgetter(1), reverse=True):
            truth_char, predicted_char, edit_class = _decode_confusion(pair)
            confusions.append(
                {"truth": truth_char, "prediction": predicted_char, "count": count, "edit_class": edit_class}
            )
            classes[edit_class] += count
            misread[truth_char] += count
        letters = [
            {"letter": char, "count": count, "misread": misread[char], "missed": total.missed[char]}
            | {"error_rate": compute_error_rate(misread[char] + total.missed[char], count)}
            for char, count in sorted(total.truth.items())
            if char.isalpha()
        ]
        return {"edit_classes": classes, "letters": letters, "confusions": confusions}


def read_character_table(report_path: Path, name: str, variant: str) -> DataTable | None:
    """Reads table `name` of `CharacterTotals.get_report_fields`. None if the report or that field is missing."""
    if not report_path.exists() or not (tables := orjson.loads(report_path.read_bytes()).get("characters")):
        return None
    records = tables[variant][name]
    if isinstance(records, dict):
        records = [dict(zip(_COLUMNS[name], item, strict=True)) for item in records.items()]
    return DataTable(_COLUMNS[name], records)


@lru_cache(2**16)  # variants share most of their pairs
def _decode_confusion(pair: int) -> tuple[str, str, str]:
    """Returns `(truth_char, predicted_char, edit_class)`. An absent character is an empty string."""
    truth_char, predicted_char = (chr(code).strip(GAP_CHARACTER) for code in divmod(pair, 2**32))
    is_case_error = truth_char.lower() == predicted_char.lower()
    return truth_char, predicted_char, "case" if is_case_error else _classify_character(truth_char or predicted_char)


@cache
def _classify_character(char: str) -> str:
    category = unicodedata.category(char)[0]
    if category in "LM":
        return "armenian_letters" if unicodedata.name(char, "").startswith("ARMENIAN") else "other_scripts"
    return {"N": "digits", "Z": "spaces"}.get(category, "punctuation")
