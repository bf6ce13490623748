"""The Submit tab's form: validates an upload, stores it and shows its progress."""

from typing import Any

import gradio as gr

from acopbench.model.problems import Refused
from acopbench.text.form_advice import SCALE_HINT
from acopboard import rules
from acopboard.entry import MAX_FIELD_LENGTHS, validate_details
from acopboard.scoring import ValidatedSubmission
from acopboard.service import BoardService
from acopboard.store import OUTCOME_UNKNOWN
from acopboard.web import pages
from acopboard.web.access import AccessControl, Profile, Token
from acopboard.web.events import INSERT_BOARD_JS, PRIVATE_EVENT, RELOAD_PANES, VALIDATION_CONCURRENCY, create_panel

_REVALIDATE_JS = "addEventListener('acop-check', () => trigger('select'));"
"""The page dispatches `acop-check` when the file or the board changes."""


def create_detail_fields(name_info: str | None = None) -> list[Any]:
    """Returns the input components in the order of the parameters of `validate_details`."""
    return [
        gr.Textbox(label="System name", info=name_info, max_length=MAX_FIELD_LENGTHS["name"]),
        gr.Textbox(label="Authors", max_length=MAX_FIELD_LENGTHS["authors"]),
        gr.Textbox(label="Link", placeholder="https://", max_length=MAX_FIELD_LENGTHS["link"]),
        gr.Textbox(label="Description", lines=2, max_length=MAX_FIELD_LENGTHS["description"]),
        gr.Radio([("No", "no"), ("Yes", "yes")], label="Was the system trained on any of these pages?"),
    ]


def add_form(service: BoardService, access: AccessControl) -> None:
    with gr.Row(elem_id="form"):
        with gr.Column():
            fields = create_detail_fields("Replaces your entry of this name, but for details left blank.")
        with gr.Column():
            upload = gr.File(label="Predictions: a zip with one file a page", file_types=[".zip"], height=170)
            scale = gr.Textbox(label="Scale", info=SCALE_HINT, max_length=40)
            # Validation and submission respond independently, so each has its own output panel.
            validation_panel = create_panel(js_on_load=_REVALIDATE_JS, elem_id="verdict")
            replace_checkbox = gr.Checkbox(label="Replace their entry, as a maintainer", visible=False)
            submit_button = gr.Button("Submit for scoring", variant="primary")
            outcome = create_panel(elem_id="outcome")
    board = gr.Textbox(visible=False)
    hide_checkbox = gr.update(value=False, visible=False)

    def validate_upload(board: str, upload: str | None, scale: str, profile: Profile, token: Token) -> str:
        if not upload:
            return ""
        try:
            access.authenticate_user(profile, token)
            checked = service.validate_upload(board, upload, scale)
        except (Refused, OSError) as error:
            return pages.render_note("bad", "These predictions cannot be scored.", pages.get_problems(error))
        return pages.render_note(
            "plain", f"These predictions can be scored: {_describe_coverage(checked)}", checked.warnings
        )

    def accept_submission(
        board: str, upload: str | None, scale: str, as_maintainer: bool, name: str, authors: str, link: str,
        description: str, trained: str | None, profile: Profile, token: Token,
    ) -> tuple[str, Any]:  # fmt: skip
        try:
            user = access.authenticate_user(profile, token)
            details = validate_details(name or "", authors or "", link or "", description or "", trained or "")
            entry, checked = service.prepare_entry(user, board, details, upload, scale, as_maintainer)
            rules.accept_entry(service.store, user, entry, checked.predictions, as_maintainer)
        except (Refused, OSError) as error:
            kind = pages.get_problems(error)[0].kind
            if kind == OUTCOME_UNKNOWN:
                unknown_note = pages.render_note(
                    "plain", "The store stopped answering while this submission was being stored."
                )
                return unknown_note + pages.render_progress(entry.id), hide_checkbox
            error_note = pages.render_note("bad", "The submission was not accepted.", pages.get_problems(error))
            return error_note, gr.update(visible=True) if kind == rules.OTHERS_ENTRY else hide_checkbox
        title = f"Accepted and stored on {entry.board}: {_describe_coverage(checked)}"
        return pages.render_note("good", title) + pages.render_progress(entry.id), hide_checkbox

    validation_options = {
        "inputs": [board, upload, scale],
        "outputs": validation_panel,
        "js": INSERT_BOARD_JS,
        **PRIVATE_EVENT,
        **VALIDATION_CONCURRENCY,
    }
    file_change_event = gr.on(
        [upload.upload, upload.clear], None, None, [scale, validation_panel, outcome], js="() => ['', '', '']"
    )
    file_change_event.then(None, js="() => { dispatchEvent(new Event('acop-check')); }")
    # All validations share one event, so that a stale response never overwrites a newer one.
    gr.on(
        [scale.submit, scale.blur, validation_panel.select],
        validate_upload,
        trigger_mode="always_last",
        **validation_options,
    )
    # A maintainer's confirmation applies to one entry, so reset it when the name, file or board changes.
    hide_checkbox_js = "() => ({ __type__: 'update', value: false, visible: false })"
    gr.on([fields[0].input, validation_panel.select], None, None, replace_checkbox, js=hide_checkbox_js)
    submit_inputs = [board, upload, scale, replace_checkbox, *fields]
    submit_event = submit_button.click(
        accept_submission,
        submit_inputs,
        [outcome, replace_checkbox],
        js=INSERT_BOARD_JS,
        show_progress_on=outcome,
        **PRIVATE_EVENT,
        **VALIDATION_CONCURRENCY,
    )
    submit_event.then(**RELOAD_PANES)


def _describe_coverage(checked: ValidatedSubmission) -> str:
    present_count = checked.page_count - checked.missing_page_count
    return f"{present_count} of {checked.page_count} pages." + " The others count as empty." * (
        present_count < checked.page_count
    )
