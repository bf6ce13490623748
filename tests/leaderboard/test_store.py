import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from acopbench.model.problems import Refused, create_validation_error
from acopboard import rules
from acopboard.store import Store, open_store
from acopboard.store.directory import DirectoryBackend
from board_entries import MAINTAINER, USER1, add_entry, make_entry, make_result, withdraw_entry
from builders import inject_path_failure


def get_system_names(store: Store):
    return sorted(entry.details.name for entry in store.refresh_snapshot().entries.values())


def test_an_entry_round_trips_through_another_store_instance(store: Store, store_location):
    entry_id = add_entry(store, "Նոր / ../ system", make_result(), predictions=b"words")
    reopened_store = open_store(store_location)
    assert reopened_store.refresh_snapshot().entries == store.last_snapshot.entries
    assert reopened_store.read_predictions(reopened_store.last_snapshot.entries[entry_id]) == b"words"
    assert sorted(reopened_store.last_snapshot.listing.fingerprints) == [
        f"{entry_id}/predictions.zip",
        f"{entry_id}/submission.json",
    ]


@pytest.mark.slow
def test_ten_concurrent_writers_lose_no_entry(store: Store, store_location):
    with ThreadPoolExecutor(10) as pool:
        list(
            pool.map(
                lambda number: add_entry(open_store(store_location), f"s{number}", predictions=b"%d" % number),
                range(10),
            )
        )
    assert get_system_names(store) == [f"s{number}" for number in range(10)]
    assert {store.read_predictions(entry) for entry in store.last_snapshot.get_pending_entries()} == {
        b"%d" % number for number in range(10)
    }


def test_of_several_users_who_race_for_a_name_one_gets_it(store: Store, store_location):
    def claim_name(number):
        try:
            return add_entry(open_store(store_location), "name", user=rules.User(f"user{number}"))
        except Refused:
            return None

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(claim_name, range(4))))
    assert len(winners) == 1
    assert list(store.refresh_snapshot().entries) == winners


def test_a_commit_conflict_is_retried_on_the_new_state(hub):
    repo = hub.add_repo("org/results")
    concurrent_entries = [make_entry("rival")]

    def commit_concurrently(method, path):
        if "/commit/" in path and concurrent_entries:
            concurrent_entry = concurrent_entries.pop()
            repo.create_commit({f"{concurrent_entry.id}/submission.json": concurrent_entry.to_file()})

    hub.before_request = commit_concurrently
    store = open_store("org/results")
    add_entry(store, "mine")
    assert get_system_names(store) == ["mine", "rival"]
    assert sum("/commit/" in path for _, path in hub.requests) == 2


def test_storing_an_entry_twice_keeps_it(store: Store):
    entry = make_entry("system", make_result())
    for _ in range(2):
        rules.accept_entry(store, MAINTAINER, entry, b"zip")
    assert store.read_predictions(store.refresh_snapshot().entries[entry.id]) == b"zip"


def test_during_an_outage_nothing_is_accepted_and_nothing_is_left(hub):
    repo = hub.add_repo("org/results")
    hub.before_request = lambda method, path: setattr(hub, "outage", "/commit/" in path)
    with pytest.raises(Refused, match="cannot be reached") as error:
        add_entry(open_store("org/results"), "system")
    assert repo.files == {}
    assert hub.token not in str(error.value)


@pytest.mark.parametrize("commit_failure", [(504, True), (504, False)], ids=["after", "before"])
def test_each_change_is_applied_once_when_its_commit_returns_504(hub, commit_failure):
    repo, store = hub.add_repo("org/results"), open_store("org/results")

    def assert_commits_once(change, *arguments):
        hub.commit_failures, count = [commit_failure], len(repo.commits)
        result = change(store, *arguments)
        assert (len(repo.commits), hub.commit_failures) == (count + 1, [])
        return result

    entry_id = assert_commits_once(add_entry, "system", None, USER1)
    assert_commits_once(rules.record_result, entry_id, make_result())
    assert_commits_once(rules.edit_details, USER1, store.last_snapshot.entries[entry_id], {"name": "renamed"})
    assert_commits_once(withdraw_entry, USER1, "renamed")
    assert (get_system_names(store), len(store.last_snapshot.recent.times["user1"])) == ([], 1)


def test_a_commit_with_an_unknown_outcome_is_reported_as_unknown(hub):
    repo = hub.add_repo("org/results")
    hub.commit_failures = [(504, True)]
    hub.before_request = lambda *_: setattr(hub, "outage", bool(repo.files))
    with pytest.raises(Refused, match="not known whether"):
        add_entry(open_store("org/results"), "system")


def test_a_committed_entry_is_accepted_even_if_the_next_refresh_fails(hub, monkeypatch):
    repo, store = hub.add_repo("org/results"), open_store("org/results")
    hub.commit_failures, listing, errors = (
        [(504, True)],
        store.backend.list_files,
        [create_validation_error("hub-limit", "too many")],
    )

    def list_files_with_rate_limit():
        if repo.files and errors:
            raise errors.pop()
        return listing()

    monkeypatch.setattr(store.backend, "list_files", list_files_with_rate_limit)
    assert [add_entry(store, "system")] == list(store.last_snapshot.entries)


def test_a_read_only_token_and_the_commit_limit_have_distinct_messages(hub):
    hub.add_repo("org/results")
    hub.rate_limited_commit_prefix = "Accept"
    with pytest.raises(Refused, match=r"limit on requests or commits.*Retry in about 1 hour"):
        add_entry(open_store("org/results"), "system")
    hub.read_only.add(hub.token)
    with pytest.raises(Refused, match="denied access"):
        add_entry(open_store("org/results"), "system")


@pytest.mark.slow
@pytest.mark.parametrize(("may_write", "kind"), [(False, "hub-denied"), (True, "hub-unreachable")])
def test_a_failed_xet_upload_has_the_expected_problem_kind(hub, may_write, kind):
    repo, hub.broken_xet = hub.add_repo("org/results"), True
    hub.read_only = set() if may_write else {hub.token}
    code = """import acopboard.store, acopbench, board_entries
acopboard.store.RESEND_SECONDS = ()
try: board_entries.add_entry(acopboard.store.open_store("org/results"), "system")
except acopbench.Refused as error: print(error.kind, error)"""
    environment = hub.build_env(HF_HUB_DISABLE_XET="0")
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[1], env=environment)
    assert (output.decode().split()[0], repo.files) == (kind, {})


def test_a_failure_at_any_step_of_a_replacement_leaves_one_whole_entry(tmp_path, monkeypatch):
    for failing_step in itertools.count():
        store = open_store(str(tmp_path / str(failing_step)))
        add_entry(store, "system", make_result(0.2), predictions=b"old")
        with inject_path_failure(monkeypatch, failing_step, "replace"):
            try:
                rules.record_result(store, add_entry(store, "system", predictions=b"new"), make_result(0.1))
                break
            except KeyboardInterrupt:
                pass
        (scored_entry,) = store.refresh_snapshot().get_scored_entries()
        assert store.read_predictions(scored_entry) == (
            b"old" if scored_entry.result.scores["region_cer"]["all"].value > 0.15 else b"new"
        )
        assert all(store.read_predictions(entry) for entry in store.last_snapshot.entries.values())
        assert len(store.last_snapshot.listing.fingerprints) == 2 * len(store.last_snapshot.entries)
    assert failing_step == 3


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (lambda record: json.dumps(record)[:200], "damaged-entry"),
        (lambda record: "[]", "damaged-entry"),
        (lambda record: "", "damaged-entry"),
        (lambda record: json.dumps(record | {"format_version": "one"}), "damaged-entry"),
        (lambda record: json.dumps(record | {"details": None}), "damaged-entry"),
        (lambda record: json.dumps(record | {"result": record["result"] | {"scores": {}}}), "damaged-entry"),
        (lambda record: json.dumps({"format_version": 3}), "newer-entry"),
    ],
)
def test_a_damaged_or_newer_entry_is_named_and_kept_and_the_rest_work(tmp_path, damage, kind):
    store = open_store(str(tmp_path))
    path = tmp_path / add_entry(store, "bad", make_result()) / "submission.json"
    text = damage(json.loads(path.read_bytes()))
    path.write_text(text)
    add_entry(store, "good", make_result())
    assert get_system_names(store) == ["good"]
    assert [(problem.kind, problem.file) for problem in store.last_snapshot.problems] == [
        (kind, f"{path.parent.name}/submission.json")
    ]
    assert path.read_text() == text


def test_modified_predictions_fail_the_digest_check(tmp_path):
    store = open_store(str(tmp_path))
    entry_id = add_entry(store, "system")
    (tmp_path / entry_id / "predictions.zip").write_bytes(b"other")
    with pytest.raises(Refused, match="missing or damaged"):
        store.read_predictions(store.last_snapshot.entries[entry_id])


def test_a_version_1_file_opens_and_keeps_fields_it_does_not_know(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/submission.json").write_text("""{
        "format_version": 1, "id": "a", "board": "sample", "dataset": {"name": "sample", "on_hub": false},
        "details": {"name": "A", "licence": "MIT"}, "owner": "user1", "submitted_at": "2026-01-02T03:04:05Z",
        "scale": "1000", "predictions_digest": "0", "result": null}""")
    rules.record_result(open_store(str(tmp_path)), "a", make_result())
    record = json.loads((tmp_path / "a/submission.json").read_bytes())
    assert (record["format_version"], record["scale"], record["details"]["licence"]) == (2, "1000", "MIT")
    assert record["result"]["signature"] == "rules:1"


def test_the_seed_is_shown_without_writing_and_copied_once(tmp_path):
    seed = open_store(str(tmp_path / "seed"))
    add_entry(seed, "shipped", make_result())
    store = Store(DirectoryBackend(tmp_path / "mine", seed=tmp_path / "seed"))
    assert get_system_names(store) == ["shipped"]
    assert not (tmp_path / "mine").exists()
    withdraw_entry(store, MAINTAINER, "shipped")
    assert (get_system_names(store), get_system_names(seed)) == ([], ["shipped"])


def test_a_failure_at_any_step_of_the_first_change_keeps_every_shipped_entry(tmp_path, monkeypatch):
    seed = open_store(str(tmp_path / "seed"))
    for name in "abc":
        add_entry(seed, name, make_result())
    for failing_step in range(4):
        directory = tmp_path / str(failing_step)
        with inject_path_failure(monkeypatch, failing_step, "replace"), pytest.raises(KeyboardInterrupt):
            add_entry(Store(DirectoryBackend(directory, seed=tmp_path / "seed")), "mine", make_result())
        store = Store(DirectoryBackend(directory, seed=tmp_path / "seed"))
        assert get_system_names(store) == ["a", "b", "c"]
        withdraw_entry(store, MAINTAINER, "b")
        assert get_system_names(store) == get_system_names(open_store(str(directory))) == ["a", "c"]


def test_a_location_is_a_repository_only_if_it_cannot_be_a_directory(tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    locations = ["org/results", "out/store", "./org/results", "store", "a/b/c"]
    assert [open_store(location).backend.is_remote for location in locations] == [True, False, False, False, False]
    with pytest.raises(Refused, match=r"no such repository.*start its path with \./"):
        open_store("org/results").refresh_snapshot()
