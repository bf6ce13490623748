"""The server-rendered parts of the page. Each depends on the URL and the store, with no server-side session."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from acopbench.model.variants import UNFILTERED
from acopboard import rules, scoring
from acopboard.entry import get_name_key
from acopboard.ranking import get_ranking_metric
from acopboard.service import BoardService
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web import comparison, pages
from acopboard.web.access import AccessControl, Profile

ViewParameters = Mapping[str, str]
"""The query parameters of the page's URL."""


@dataclass(frozen=True)
class PaneRenderer:
    service: BoardService
    access: AccessControl
    _tables: dict[Any, tuple[StoreSnapshot, str]] = field(default_factory=dict)
    """The last HTML of each ranking, with its snapshot. Cached because every open page polls for one."""

    def render_pane(self, name: str, query: ViewParameters, profile: Profile) -> str | None:
        """Returns the HTML of the pane `name`, or None if there is no such pane."""
        board = self.service.get_board(query.get("board") or next(iter(self.service.boards))).name
        view = {"metric": get_ranking_metric().name, "variant": UNFILTERED, **query, "board": board}
        renderers: dict[str, Callable[[], str]] = {
            "ranking": lambda: self._render_ranking(view),
            "notice": lambda: self._render_notice(board),
            "signature": lambda: pages.render_template(
                "signature", signature=self.service.get_dataset_info(board).signature
            ),
            "compare": lambda: comparison.render_comparison(self.service, view),
            "side-by-side": lambda: comparison.render_side_by_side(self.service, view),
            "account": lambda: self._render_account(profile),
            "progress": lambda: self._render_progress(view.get("id", "")),
            "entries": lambda: self._render_entries(board, profile),
        }
        return renderers[name]() if name in renderers else None

    def _render_ranking(self, view: ViewParameters) -> str:
        service, name = self.service, view["board"]
        snapshot, has_reports = service.get_snapshot(), not service.hides_pages(name)
        rankings = service.get_rankings(name, view["variant"], view["metric"])
        key = name, view["metric"], view["variant"], has_reports
        cached_snapshot, table = self._tables.get(key, (None, ""))
        if cached_snapshot is not snapshot:
            table = pages.render_board(name, view["metric"], rankings, snapshot, has_reports)
            self._tables[key] = snapshot, table
        if service.store.is_current:
            return table
        warning = pages.render_note("bad", "The store cannot be reached now, so entries may be missing here.")
        return warning + (table if rankings else "")

    def _render_notice(self, name: str) -> str:
        signature, entries = (
            self.service.get_dataset_info(name).signature,
            self.service.store.last_snapshot.get_scored_entries(name),
        )
        if self.service.get_board(name).location is None:
            text = f"This server was started without the path of {name}, so it can only show the ranking."
        elif signature is None:
            text = f"{name} cannot be reached from this server now, so it takes no submissions."
        elif entries and not any(scoring.matches_signature(entry, signature) for entry in entries):
            text = "These scores were made with another version of the dataset or the rules than this server has."
        else:
            return ""
        return pages.render_note("plain", text)

    def _render_account(self, profile: Profile) -> str:
        if not self.access.needs_login:
            return ""
        if profile is None:
            return pages.render_note(
                "bad", "You are signed out. Sign in before you fill in the form, as that reloads the page."
            )
        user = self.access.authenticate_user(profile, None)
        if user.daily_limit is None:
            return pages.render_note("plain", f"You are signed in as {user.name}, a maintainer.")
        submission_count = len(rules.get_recent_submission_times(self.service.get_snapshot(), user))
        usage_text = f"You have made {submission_count} of your {user.daily_limit} submissions in 24 hours."
        return pages.render_note("plain", f"You are signed in as {user.name}. {usage_text}")

    def _render_progress(self, entry_id: str) -> str:
        status, entry = self.service.get_status(entry_id), self.service.store.last_snapshot.entries.get(entry_id)
        if status.state == "delayed":
            title = "Scoring failed, and will be tried again. The submission is kept."
            return pages.render_note("plain", title, pages.get_problems(status.reason) if status.reason else ())
        standings = self.service.get_standings(entry) if entry else []
        has_reports = entry and not self.service.hides_pages(entry.board)
        return pages.render_template("progress", status=status, standings=standings, has_reports=has_reports)

    def _render_entries(self, board: str, profile: Profile) -> str:
        if self.access.needs_login and profile is None:
            return ""
        user, snapshot = self.access.authenticate_user(profile, None), self.service.get_snapshot()
        entries = [entry for entry in snapshot.entries.values() if entry.board == board]
        entries = [entry for entry in entries if user.is_maintainer or user.owns_entry(entry)]
        entries.sort(key=lambda entry: (not user.owns_entry(entry), get_name_key(entry.details.name)))
        systems = [list(versions) for _, versions in groupby(entries, lambda entry: entry.key)]
        return pages.render_template(
            "entries", systems=systems, user=user, has_reports=not self.service.hides_pages(board)
        )
