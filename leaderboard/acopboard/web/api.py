"""The API endpoints. `Refused` reaches the caller as an error with the same message.

Gradio names an event after its function by default, so no UI handler may have the `api_name` of an endpoint.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from acopbench.model.problems import Refused
from acopbench.model.variants import UNFILTERED
from acopboard import rules
from acopboard.entry import Entry, SystemDetails, validate_detail_fields, validate_details
from acopboard.ranking import get_ranking_metric, serialize_standing
from acopboard.service import BoardService
from acopboard.web import pages
from acopboard.web.access import AccessControl, Profile, Token
from acopboard.web.events import VALIDATION_CONCURRENCY


def add_api(service: BoardService, access: AccessControl) -> None:
    def submit_entry(
        dataset: str, predictions: str | None, name: str, authors: str, link: str, description: str,
        trained_on_pages: str, scale: str, as_maintainer: bool, profile: Profile, token: Token,
    ) -> dict[str, Any]:  # fmt: skip
        """Check a zip of predictions, store it and queue it. Gives the `id` to ask /status about."""
        with _convert_errors():
            user = access.authenticate_user(profile, token)
            details = validate_details(name or "", authors or "", link or "", description or "", trained_on_pages)
            entry, checked = service.prepare_entry(user, dataset, details, predictions, scale, as_maintainer)
            rules.accept_entry(service.store, user, entry, checked.predictions, as_maintainer)
        warnings = [
            pages.format_problems_for_visitors([warning]).removeprefix("warning: ") for warning in checked.warnings
        ]
        return {"id": entry.id, "warnings": warnings}

    def get_status(id: str) -> dict[str, Any]:
        """An entry's `state`: queued, scoring, delayed, scored, gone or unknown. Once ranked, also its `result`."""
        state, entry = service.get_status(id).state, service.store.last_snapshot.entries.get(id)
        standings = service.get_standings(entry) if entry else []
        return {"state": state, "result": serialize_standing(standings[0][0]) if standings else None}

    def get_ranking(dataset: str, variant: str, metric: str) -> list[dict[str, Any]]:
        """A board's ranking, best first."""
        with _convert_errors():
            return [
                serialize_standing(standing)
                for standing in next(iter(service.get_rankings(dataset, variant, metric)), [])
            ]

    def get_reports(id: str) -> str:
        """A zip of an entry's reports."""
        with _convert_errors():
            return str(service.request_reports(service.get_entry(id)).result())

    def edit_entry(
        dataset: str, name: str, new_name: str | None = None, authors: str | None = None, link: str | None = None,
        description: str | None = None, trained_on_pages: str | None = None, profile: Profile = None,
        token: Token = None,
    ) -> None:  # fmt: skip
        """Change the details that are given, and keep the others."""
        raw_fields = dict(
            zip(SystemDetails.model_fields, (new_name, authors, link, description, trained_on_pages), strict=True)
        )
        with _convert_errors():
            rules.edit_details(
                service.store,
                access.authenticate_user(profile, token),
                get_latest_version(dataset, name),
                validate_detail_fields(raw_fields),
            )

    def withdraw_entry(dataset: str, name: str, profile: Profile, token: Token) -> str:
        """Take an entry off a board, or only its replacement if one is pending. Says what went and what stays."""
        with _convert_errors():
            user, entry = access.authenticate_user(profile, token), get_latest_version(dataset, name)
            rules.withdraw_entry(service.store, user, entry)
        return rules.describe_withdrawal(service.store.last_snapshot, entry)

    def get_latest_version(dataset: str, name: str) -> Entry:
        return service.store.refresh_snapshot().get_latest_version(service.get_board(dataset).name, name or "")

    with gr.Column(visible=False):
        # Gradio restricts a File to uploaded files, and takes each parameter's default from its component.
        defaults = next(iter(service.boards)), "not stated", UNFILTERED, get_ranking_metric().name
        dataset, trained_input, variant, metric = map(gr.Textbox, defaults)
        required, optional = gr.Textbox(None), [gr.Textbox("") for _ in range(4)]
        detail_inputs = [gr.Textbox(None) for _ in SystemDetails.model_fields]
        upload, json_output, download, trigger, as_maintainer_input = (
            gr.File(),
            gr.JSON(),
            gr.File(),
            gr.Button(),
            gr.Checkbox(False),
        )
    submit_inputs = [dataset, upload, required, *optional[:3], trained_input, optional[3], as_maintainer_input]
    trigger.click(submit_entry, submit_inputs, json_output, api_name="submit", **VALIDATION_CONCURRENCY)
    trigger.click(get_status, required, json_output, api_name="status", concurrency_limit=None)
    trigger.click(get_ranking, [dataset, variant, metric], json_output, api_name="ranking", concurrency_limit=None)
    trigger.click(get_reports, required, download, api_name="reports")
    trigger.click(edit_entry, [dataset, required, *detail_inputs], api_name="edit")
    trigger.click(withdraw_entry, [dataset, required], optional[0], api_name="withdraw")


@contextmanager
def _convert_errors() -> Iterator[None]:
    try:
        yield
    except (Refused, OSError) as error:
        raise gr.Error(pages.format_problems_for_visitors(pages.get_problems(error)), print_exception=False) from None
