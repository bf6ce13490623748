"""The Submit tab's list of entries, from which they are edited and withdrawn."""

from typing import Any

import gradio as gr

from acopbench.model.problems import Refused
from acopboard import rules
from acopboard.entry import SystemDetails, validate_detail_fields
from acopboard.service import BoardService
from acopboard.store import OUTCOME_UNKNOWN
from acopboard.web import pages
from acopboard.web.access import AccessControl, Profile, Token
from acopboard.web.events import PRIVATE_EVENT, RELOAD_PANES, create_panel
from acopboard.web.submit_tab import create_detail_fields

_CLICK_HANDLER_JS = """element.addEventListener("click", ({ target }) => {
  const { action, id, state, question } = target.dataset;
  if (action && (!question || confirm(question))) trigger(action, { id, state });
});"""


def add_entry_editor(service: BoardService, access: AccessControl) -> None:
    entries = create_panel(pages.render_pane("entries", "board", 3), _CLICK_HANDLER_JS, elem_id="entries")
    outcome = create_panel(elem_id="changed")
    with gr.Column(visible=False, variant="panel", elem_id="editor") as editor:
        fields = create_detail_fields()
        with gr.Row():
            save, cancel = gr.Button("Save the details", variant="primary"), gr.Button("Cancel")
    edited_id = gr.Textbox(visible=False)
    hide_editor = gr.update(visible=False)

    def open_editor(event: gr.EventData) -> dict[Any, Any]:
        try:
            entry = service.get_entry(event.id, allow_pending=True)
        except Refused as error:
            return {outcome: _render_error("This entry cannot be edited.", error), editor: hide_editor}
        values = [getattr(entry.details, field) for field in SystemDetails.model_fields]
        values[-1] = None if values[-1] == "not stated" else values[-1]
        return dict(zip(fields, values, strict=True)) | {
            edited_id: entry.id,
            outcome: "",
            editor: gr.update(visible=True),
        }

    def save_details(
        entry_id: str, name: str, authors: str, link: str, description: str, trained: str | None,
        profile: Profile, token: Token,
    ) -> tuple[str, Any]:  # fmt: skip
        try:
            raw_values = name or "", authors or "", link or "", description or "", trained
            changes = validate_detail_fields(dict(zip(SystemDetails.model_fields, raw_values, strict=True)))
            rules.edit_details(
                service.store,
                access.authenticate_user(profile, token),
                service.get_entry(entry_id, allow_pending=True),
                changes,
            )
        except (Refused, OSError) as error:
            return _render_error("The details were not saved.", error), gr.skip()
        return pages.render_note("good", f"Saved the details of {changes['name']}."), hide_editor

    def withdraw_entry(event: gr.EventData, profile: Profile, token: Token) -> tuple[str, Any]:
        try:
            entry = service.get_entry(event.id, allow_pending=True)
            displayed_entry = entry.model_copy(update={"result": None}) if event.state == "pending" else entry
            rules.withdraw_entry(service.store, access.authenticate_user(profile, token), displayed_entry)
        except (Refused, OSError) as error:
            return _render_error("Nothing was withdrawn.", error), gr.skip()
        return pages.render_note("good", rules.describe_withdrawal(service.store.last_snapshot, entry)), hide_editor

    event_options: dict[str, Any] = PRIVATE_EVENT | {"show_progress_on": outcome}
    entries.edit(open_editor, None, [*fields, edited_id, outcome, editor], scroll_to_output=True, **event_options)
    save.click(save_details, [edited_id, *fields], [outcome, editor], **event_options).then(**RELOAD_PANES)
    cancel.click(lambda: ("", hide_editor), None, [outcome, editor], **event_options)
    entries.delete(withdraw_entry, None, [outcome, editor], trigger_mode="multiple", **event_options).then(
        **RELOAD_PANES
    )


def _render_error(title: str, error: Refused | OSError) -> str:
    problems = pages.get_problems(error)
    return pages.render_note(
        "bad", "The store did not answer." if problems[0].kind == OUTCOME_UNKNOWN else title, problems
    )
