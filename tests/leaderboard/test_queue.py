import pytest

from acopboard import boards, scoring_queue
from acopboard.boards import Board
from acopboard.scoring_queue import ScoringQueue
from acopboard.store import open_store
from board_entries import COLUMNS, add_entry, create_zip, make_result

BOARDS = {"sample": Board("sample", "sample")}


@pytest.mark.slow
def test_an_entry_that_fails_to_score_stays_pending_and_blocks_no_other(tmp_path):
    store = open_store(str(tmp_path))
    old = add_entry(store, "bad", make_result())
    bad, good = (
        add_entry(store, "bad", predictions=b"not a zip"),
        add_entry(store, "good", predictions=create_zip(COLUMNS)),
    )
    queue = ScoringQueue(store, BOARDS)
    assert (queue.get_status(good).state, queue.get_status(good).ahead_count) == ("queued", 1)
    assert queue.score_next_entry() and queue.score_next_entry()
    assert (queue.get_status(bad).state, queue.get_status(good).state) == ("delayed", "scored")
    assert "zip is damaged" in str(queue.get_status(bad).reason)
    assert [entry.id for entry in store.refresh_snapshot().get_scored_entries()] == [old, good]


def test_a_result_is_stored_after_an_outage_without_rescoring(hub, monkeypatch):
    monkeypatch.setattr(scoring_queue, "INITIAL_RETRY_DELAY_SECONDS", 0)
    hub.add_repo("org/results")
    store = open_store("org/results")
    entry_id = add_entry(store, "system", predictions=create_zip(COLUMNS))
    queue = ScoringQueue(store, BOARDS)
    hub.before_request = lambda method, path: setattr(hub, "outage", "/commit/" in path)
    queue.score_next_entry()
    assert queue.get_status(entry_id).state == "delayed"
    hub.before_request, hub.outage = None, False
    monkeypatch.setattr(boards, "run_in_process", None)
    queue.score_next_entry()
    assert [entry.id for entry in open_store("org/results").refresh_snapshot().get_scored_entries()] == [entry_id]
