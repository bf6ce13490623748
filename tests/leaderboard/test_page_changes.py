"""No path scores a stored entry on pages that were added, renamed or replaced after its submission."""

import json
import random
import shutil
from pathlib import Path

import pytest

from acopbench.cli import main
from acopbench.truth import DatasetOptions, open_dataset
from acopboard import rules, scoring
from acopboard.boards import Board
from acopboard.entry import SystemDetails
from acopboard.scoring_queue import ScoringQueue
from acopboard.store import open_store

TEXTS = {
    f"p{number}": "".join(random.Random(number).choices("աբգդեզէթժիլխծկհձղճմյնշոչպ", k=40)) for number in range(1, 7)
}
RESCORE = ["rescore", "--store", "store", "--dataset", "book"]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_pages(directory, *page_names, **texts):
    shutil.rmtree(directory, ignore_errors=True)
    Path(directory).mkdir()
    for name, text in ({name: TEXTS[name] for name in page_names} | texts).items():
        Path(directory, f"{name}.txt").write_text(text, encoding="utf-8")


def submit_pages(*page_names):
    write_pages("predictions", *page_names)
    assert main(["submit", "--store", "store", "--dataset", "book", "--predictions", "predictions", "--name", "A"]) == 0


def accept_pending_entry(*page_names):
    write_pages("predictions", *page_names)
    checked = scoring.validate_predictions(open_dataset("book"), DatasetOptions(), Path("predictions"), None)
    entry = checked.create_entry("book", SystemDetails(name="A"), "local")
    rules.accept_entry(open_store("store"), rules.User("local"), entry, checked.predictions)
    return entry.id


def get_scored_entry():
    (entry,) = open_store("store").refresh_snapshot().get_scored_entries()
    return entry


def get_page_cer():
    return get_scored_entry().result.scores["page_cer"]["unfiltered"].value


def convert_to_release_0_2_0():
    for path in Path("store").glob("*/submission.json"):
        fields = json.loads(path.read_bytes())
        del fields["missing_pages"]
        path.write_text(json.dumps(fields))


@pytest.mark.parametrize("is_old_entry", [False, True])
@pytest.mark.parametrize(
    ("pages", "changed_page"),
    [
        ({"p1": "p1", "p2": "p2", "p3": "p3", "p4": "p4"}, "p4"),
        ({"p1": "p1", "new": "p2", "p3": "p3"}, "new"),
        ({"p1": "p1", "p2": "p3"}, "p2"),
    ],
    ids=["added", "renamed", "renumbered"],
)
def test_rescore_leaves_the_entry_and_names_it_and_the_page(capfd, pages, changed_page, is_old_entry):
    write_pages("book", "p1", "p2", "p3")
    submit_pages("p1", "p2")
    if is_old_entry:
        convert_to_release_0_2_0()
    expected = get_scored_entry()
    write_pages("book", **{name: TEXTS[original] for name, original in pages.items()})
    assert main(RESCORE) == 1
    message = capfd.readouterr().err
    assert "A is left as it was, under its old signature" in message and f"({changed_page})" in message
    assert get_scored_entry() == expected


@pytest.mark.parametrize("is_old_entry", [False, True])
def test_an_entry_with_missing_pages_is_rescored_after_a_correction_and_a_removal(capfd, is_old_entry):
    write_pages("book", "p1", "p2", "p3")
    submit_pages("p1", "p2")
    if is_old_entry:
        convert_to_release_0_2_0()
    write_pages("book", "p3", p1=TEXTS["p1"][:-4] + "ֆֆֆֆ")
    assert main(RESCORE) == 0
    assert "rescored without the pages that were removed (p2)" in capfd.readouterr().out
    assert get_page_cer() == pytest.approx(44 / 80)


def test_a_perfect_entry_stays_perfect_under_random_page_changes():
    rng, submitted_pages = random.Random(0), ["p1", "p2", "p3", "p4"]
    write_pages("book", *submitted_pages)
    submit_pages(*submitted_pages)
    for _ in range(20):
        page_names = ["p1", *rng.sample(list(TEXTS)[1:], rng.randint(0, 3))]
        write_pages("book", *page_names)
        assert main(RESCORE) == int(not set(page_names) <= set(submitted_pages))
        assert get_page_cer() == 0


@pytest.mark.slow
def test_a_pending_replacement_is_not_scored_on_a_page_added_after_its_check(capfd):
    write_pages("book", "p1", "p2")
    submit_pages("p1", "p2")
    expected, pending_id = get_scored_entry(), accept_pending_entry("p1")
    write_pages("book", "p1", "p2", "p3")
    store = open_store("store")
    store.refresh_snapshot()
    queue = ScoringQueue(store, {"book": Board("book", str(Path("book").absolute()))})
    assert queue.score_next_entry()
    assert (queue.get_status(pending_id).state, queue.get_status(pending_id).reason.kind) == (
        "delayed",
        "pages-changed",
    )
    assert main(RESCORE) == 1 and "A is left pending" in capfd.readouterr().err
    assert get_scored_entry() == expected
    submit_pages("p1", "p2", "p3")
    assert (len(store.refresh_snapshot().entries), get_page_cer()) == (1, 0)


def test_a_pending_entry_is_scored_with_the_pages_that_it_was_missing():
    write_pages("book", "p1", "p2")
    accept_pending_entry("p1")
    assert main(RESCORE) == 0
    assert get_page_cer() == 0.5


def test_rescore_says_so_if_no_page_keeps_its_name(capfd):
    write_pages("book", "p1")
    submit_pages("p1")
    write_pages("book", new=TEXTS["p1"])
    main(RESCORE)
    assert "has no entries. The store's boards are: book." in capfd.readouterr().err
    assert get_page_cer() == 0
