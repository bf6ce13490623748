"""The truth boxes never substitute for an engine's layout analysis."""

import csv
import random

import pytest

import acopbench
from builders import COLUMNS, NO_COLUMNS, make_box, make_word, run_command, write_words

CHANGES = {
    "no group_row": lambda words: [record | {"group_row": ""} for record in words],
    "a row for each word": lambda words: [record | {"group_row": n} for n, record in enumerate(words)],
}


def write_modified_run(run, directory, change):
    for path in run.iterdir():
        write_words(directory / path.name, change(list(csv.DictReader(path.read_text("utf-8").splitlines()))))
    return directory


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("run", "cer"), [(COLUMNS, 0.0949), (NO_COLUMNS, 0.5496)])
def test_words_without_their_rows_keep_their_score(run, cer, change, tmp_path):
    predictions = write_modified_run(run, tmp_path / "p", CHANGES[change])
    summary = acopbench.evaluate_dataset("sample", predictions, tmp_path / "out", vrtf=False, overlays="none", jobs=1)
    assert summary["ocr_region_cer"] == pytest.approx(cer, abs=0.005)
    assert summary["regrouped_page_count"] == len(summary["regrouped_pages"]) == 6


@pytest.mark.parametrize("order", [lambda record: random.Random(record["x1"]).random(), lambda r: -int(r["x1"])])
@pytest.mark.slow
def test_words_with_neither_rows_nor_order_are_refused(order, tmp_path):
    write_modified_run(NO_COLUMNS, tmp_path / "p", lambda words: CHANGES["no group_row"](sorted(words, key=order)))
    problems = acopbench.validate("sample", tmp_path / "p", jobs=1).problems
    assert [(problem.kind, problem.file[-4:]) for problem in problems] == [("ungrouped-words", ".csv")] * 6
    arguments = "--dataset", "sample", "--predictions-dir", tmp_path / "p", "--no-vrtf", "--overlays", "none"
    process = run_command("evaluate", *arguments, "--output-dir", tmp_path / "out")
    assert process.returncode == 1 and "group_row" in process.stderr and not (tmp_path / "out").exists()


def test_a_table_in_one_box_that_was_read_column_by_column_is_scored():
    cells = {(x, y): f"{x}{y}" for x in range(3) for y in range(4)}
    words = [make_word((200 * x, 50 * y, 200 * x + 90, 50 * y + 40), text, text) for (x, y), text in cells.items()]
    truth = [make_box("a", (0, 0, 600, 200), " ".join(cells[x, y] for y in range(4) for x in range(3)))]
    summary = acopbench.region_cer([words], [truth])
    assert (summary["ocr_region_cer"], summary["split_line"], summary["regrouped_page_count"]) == (0, 4, 0)
