"""A published Space, from start to end: as a visitor, a submitter and a maintainer, through outages and a restart."""

from urllib.parse import urlsplit

import pytest

from acopbench.cli import main
from acopboard.store import open_store
from board_entries import create_hub_pages
from board_page import expect, get_entry_row, get_visible_names, open_tab, submit_form, upload_zip, withdraw_entry
from board_server import create_session_cookie, start_space

RESULTS = "org/acopbench-results"


def sign_in(tab, url, name):
    tab.context.clear_cookies()
    tab.context.add_cookies([{"name": "session", "value": create_session_cookie(name), "url": url}])
    tab.reload()
    expect(tab.locator("#account")).to_contain_text(f"signed in as {name}")


@pytest.mark.slow
def test_a_space_reports_each_outcome_to_visitors_submitters_and_maintainers(hub, tab, tmp_path):
    files, predictions = create_hub_pages(2)
    hub.add_repo("org/pages", files, gated=True)
    assert main(["publish", "--namespace", "org", "--dataset", "org/pages"]) == 0
    store, outcome, progress = open_store(RESULTS), tab.locator("#outcome"), tab.locator("#progress-pane")
    tab.set_default_timeout(60_000)

    with start_space(hub, tmp_path / "first disk") as url:
        tab.goto(f"{url}/?tab=submit")
        expect(tab.locator("#account")).to_contain_text("You are signed out")

        sign_in(tab, url, "user1")
        upload_zip(tab, predictions)
        hub.read_only.add(hub.token)
        submit_form(tab, "System")
        expect(outcome).to_contain_text("denied this to the leaderboard's own token")
        hub.read_only.clear()
        hub.commit_failures = [(504, True)]
        submit_form(tab, "System")
        expect(outcome).to_contain_text("Accepted and stored")
        expect(progress).to_contain_text("System: rank 1 of 1")
        expect(tab.locator("#account")).to_contain_text("1 of your 5 submissions")
        (first,) = store.refresh_snapshot().entries
        assert "gated or private" in tab.request.get(f"{url}/reports/{first}/report.html").text()

        sign_in(tab, url, "maintainer1")
        upload_zip(tab, predictions)
        submit_form(tab, "system")
        expect(outcome).to_contain_text("belongs to user1")
        tab.get_by_label("Replace their entry").check()
        hub.rate_limited_commit_prefix = "Score"  # so that the replacement stays pending
        tab.get_by_role("button", name="Submit for scoring").click()
        expect(progress).to_contain_text("limit on requests or commits")
        expect(tab.get_by_label("Replace their entry")).to_be_hidden()
        pending = get_entry_row(tab, "pending")
        expect(pending).to_be_visible()
        question = withdraw_entry(tab, pending)
        assert "pending submission “system”" in question and "leaves user1's scored entry “System”" in question
        expect(tab.locator("#changed")).to_contain_text("This leaves user1's scored entry")
        assert list(store.refresh_snapshot().entries) == [first]

    expect(tab.locator("#offline")).to_be_visible()
    with start_space(hub, tmp_path / "second disk", port=urlsplit(url).port):
        expect(tab.locator("#offline")).to_be_hidden()
        open_tab(tab, "Ranking")
        expect(get_visible_names(tab)).to_have_text(["System"])
        open_tab(tab, "Submit")
        withdraw_entry(tab, get_entry_row(tab, "System"))
        expect(get_entry_row(tab, "System")).to_have_count(0)
        assert store.refresh_snapshot().entries == {}
