"""Simulated OCR engines: accurate words with realistic errors added."""

import csv
import io
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from synthetic.typesetting import Corners, TypesetWord

ERROR_RATES = {"first": 0.05, "second": 0.085}
"""Each submission's character error probability. Dropped, split and merged rows add to it."""
_LETTERS = "աբգդեզէըթժիլխծկհձղճմյնշոչպջռսվտրցւփքօֆ,."


@dataclass(frozen=True)
class WordRow:
    box: Corners
    words: list[TypesetWord]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def group_rows(words: Sequence[TypesetWord]) -> list[WordRow]:
    """Group consecutive words that have the same `row`."""
    rows = []
    for _, run in groupby(words, lambda word: word.row):
        members = list(run)
        x1, y1, x2, y2 = zip(*(word.box for word in members), strict=True)
        rows.append(WordRow((min(x1), min(y1), max(x2), max(y2)), members))
    return rows


def add_errors(words: Sequence[TypesetWord], error_rate: float, seed: str) -> list[TypesetWord]:
    rng = random.Random(seed)
    rows = [row for row in group_rows(words) if rng.random() > error_rate / 10]
    result: list[TypesetWord] = []
    for index, row in enumerate(rows):
        row_number, draw = 2 * index, rng.random()
        if draw < error_rate / 40:
            row_number = 2 * _find_left_neighbor(rows, index)
        for position, word in enumerate(row.words):
            x1, y1, x2, y2 = word.box
            box = (x1 - rng.randrange(3), y1 - rng.randrange(3), x2 + rng.randrange(3), y2 + rng.randrange(3))
            text = "".join(char if rng.random() > error_rate else _corrupt_character(char, rng) for char in word.text)
            is_split = draw > 1 - error_rate / 5 and position > 1
            result.append(TypesetWord(box, row_number + is_split, text or word.text))
    return sorted(result, key=lambda word: word.row)


def to_csv(words: Sequence[TypesetWord]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["x1", "y1", "x2", "y2", "group_row", "text"])
    writer.writerows([*word.box, word.row, word.text] for word in words)
    return output.getvalue()


def read_csv(path: Path, scale: float = 1) -> list[TypesetWord]:
    row_numbers: dict[str, int] = {}
    words = []
    with path.open(encoding="utf-8", newline="") as file:
        for record in csv.DictReader(file):
            x1, y1, x2, y2 = (int(float(record[name]) * scale) for name in ("x1", "y1", "x2", "y2"))
            if record["text"].strip():
                words.append(
                    TypesetWord(
                        (x1, y1, x2, y2), row_numbers.setdefault(record["group_row"], len(row_numbers)), record["text"]
                    )
                )
    return sorted(words, key=lambda word: word.row)


def _corrupt_character(char: str, rng: random.Random) -> str:
    letter = rng.choice(_LETTERS)
    return rng.choice([letter, letter, letter, "", char + letter])


def _find_left_neighbor(rows: list[WordRow], index: int) -> int:
    """Return the index of the adjacent row in the column to the left, or `index` if there is none."""
    x1, y1, _, y2 = rows[index].box
    candidates = [
        candidate for candidate, row in enumerate(rows) if row.box[2] < x1 and row.box[1] < (y1 + y2) / 2 < row.box[3]
    ]
    return max(candidates, key=lambda candidate: rows[candidate].box[2], default=index)
