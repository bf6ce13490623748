import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acopbench.model.problems import Refused
from acopboard import rules
from acopboard.entry import Entry, SystemDetails, get_name_key, get_utc_now, validate_details
from acopboard.store import Store, open_store
from board_entries import MAINTAINER, USER1, USER2, add_entry, make_entry, make_result, withdraw_entry


def get_scored_ids(store: Store):
    return [entry.id for entry in store.refresh_snapshot().get_scored_entries()]


def test_the_old_entry_stays_until_its_replacement_is_scored(store: Store):
    old = add_entry(store, "My OCR", make_result(), USER1)
    new = add_entry(store, "my  ocr", None, USER1)
    assert get_scored_ids(store) == [old]
    rules.record_result(store, new, make_result())
    assert get_scored_ids(store) == list(store.last_snapshot.entries) == [new]


def test_a_late_result_does_not_undo_a_later_replacement_or_a_withdrawal(store: Store):
    first, second = add_entry(store, "system"), add_entry(store, "system")
    rules.record_result(store, second, make_result())
    rules.record_result(store, first, make_result())
    assert get_scored_ids(store) == [second]
    third = add_entry(store, "system")
    withdraw_entry(store, MAINTAINER, "SYSTEM")
    rules.record_result(store, third, make_result())
    assert list(store.refresh_snapshot().entries) == [second]


def test_withdrawing_a_pending_replacement_leaves_the_scored_entry_and_names_both(store: Store):
    old, new = add_entry(store, "system", make_result(), USER1), add_entry(store, "system", None, USER1)
    pending = store.last_snapshot.entries[new]
    withdraw_entry(store, USER1, "system")
    assert list(store.refresh_snapshot().entries) == [old]
    report = rules.describe_withdrawal(store.last_snapshot, pending)
    assert re.match("Withdrew user1's pending submission “system” .* This leaves user1's scored entry “system”", report)
    with pytest.raises(Refused, match="already been withdrawn"):
        rules.withdraw_entry(store, USER1, pending)


def test_a_replacement_that_was_scored_meanwhile_is_not_withdrawn_as_pending(store: Store):
    add_entry(store, "system", make_result())
    new = add_entry(store, "system")
    pending = store.last_snapshot.entries[new]
    rules.record_result(store, new, make_result())
    with pytest.raises(Refused, match="scored meanwhile"):
        rules.withdraw_entry(store, MAINTAINER, pending)
    assert get_scored_ids(store) == [new]


def test_editing_changes_the_given_details_alone_and_costs_no_submission(store: Store):
    old = add_entry(store, "sytsem", make_result(), USER1, authors="Us", link="https://example.org", description="Tpyo")
    new, _ = add_entry(store, "sytsem", None, USER1), add_entry(store, "other", user=USER1)
    before = store.last_snapshot
    rules.edit_details(store, USER1, before.entries[old], {"name": "system", "description": "Typo", "authors": "Us"})
    details = SystemDetails(name="system", authors="Us", link="https://example.org", description="Typo")
    for entry_id in old, new:
        assert store.last_snapshot.entries[entry_id] == before.entries[entry_id].model_copy(update={"details": details})
    assert store.last_snapshot.recent == before.recent
    for user, changes, message in [(USER2, {"authors": ""}, "belongs to"), (USER1, {"name": "OTHER"}, "another entry")]:
        with pytest.raises(Refused, match=message):
            rules.edit_details(store, user, store.last_snapshot.entries[old], changes)


def test_a_replacement_inherits_blank_details_except_trained_on_pages(store: Store):
    add_entry(store, "system", make_result(), authors="Us", description="Old", trained_on_pages="no")
    new = add_entry(store, "System", description="New")
    assert store.last_snapshot.entries[new].details == SystemDetails(name="System", authors="Us", description="New")


def test_only_the_owner_or_a_maintainer_changes_an_entry(store: Store):
    original_id = add_entry(store, "system", make_result(), USER1)
    with pytest.raises(Refused, match="belongs to user1"):
        add_entry(store, "Sys tem", make_result(), USER2)
    with pytest.raises(Refused, match="belongs to user1"):
        withdraw_entry(store, USER2, "system")
    with pytest.raises(Refused, match=r"belongs to user1.*--as-maintainer"):
        add_entry(store, "system", make_result(), MAINTAINER)
    assert get_scored_ids(store) == [original_id]
    replaced = add_entry(store, "system", make_result(), MAINTAINER, as_maintainer=True)
    assert store.last_snapshot.entries[replaced].owner == "user1"
    withdraw_entry(store, rules.User("User1"), "system")
    assert get_scored_ids(store) == []


def test_the_daily_limit_survives_withdrawal_and_restart_and_expires_after_24_hours(store_location, monkeypatch):
    for _ in range(3):
        add_entry(open_store(store_location), "system", user=USER1)
        withdraw_entry(open_store(store_location), USER1, "system")
    with pytest.raises(Refused, match=r"3 of your 3 submissions in 24 hours.* on \d{4}-\d\d-\d\d at \d\d:\d\d UTC"):
        add_entry(open_store(store_location), "another", user=USER1)
    add_entry(open_store(store_location), "user2's", user=USER2)
    monkeypatch.setattr(rules, "get_utc_now", lambda: get_utc_now() + timedelta(hours=24, seconds=1))
    store = open_store(store_location)
    add_entry(store, "another", user=USER1)
    assert list(store.last_snapshot.recent.times) == ["user1"]


@pytest.mark.parametrize(
    "equivalent_name",
    ["CAFÉ ԵՒ 2", " café\u00a0 և  2 ", "cafe\u0301 և 2", "ｃａｆé և ２", "café\u200b և\u202e 2", "caféև2"],
)
def test_names_that_differ_only_in_form_have_equal_keys(equivalent_name):
    assert get_name_key(equivalent_name) == get_name_key("Café և 2") != get_name_key("Café և 3")


def test_validation_reports_every_invalid_field():
    with pytest.raises(Refused) as error:
        validate_details("\u200b ", "a" * 201, "javascript:alert(1)", "", "")
    assert {problem.kind for problem in error.value.problems} == {"no-name", "too-long", "bad-link", "not-stated"}


@given(st.text(st.characters(codec=None), max_size=20))
def test_any_name_is_refused_or_stored_as_one_line_that_keeps_its_key(name):
    try:
        details = validate_details(name, "", "", "", "no")
    except Refused:
        assert not any(char.isalnum() for char in name)
        return
    entry = make_entry(details.name)
    assert Entry.from_file(entry.to_file(), "") == entry
    assert details.name.isprintable()
    assert get_name_key(details.name) == get_name_key(name)
