"""Browser actions on the leaderboard's page."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def open_tab(tab, name):
    tab.get_by_role("tab", name=name).click()


def get_query_parameters(tab):
    return dict(parse_qsl(urlsplit(tab.evaluate("location.href")).query))


def get_visible_names(tab):
    return tab.locator("tbody tr:visible bdi")


def upload_zip(tab, data):
    open_tab(tab, "Submit")
    form = tab.locator("#form")
    expect(form.get_by_label("Scale")).to_be_visible()
    if form.get_by_label("Clear").count():
        form.get_by_label("Clear").click()
    form.locator("input[type=file]").set_input_files(
        {"name": "mine.zip", "mimeType": "application/zip", "buffer": data}
    )
    expect(form).to_contain_text("mine")


def submit_form(tab, name):
    form = tab.locator("#form")
    form.get_by_label("System name").fill(name)
    form.get_by_label("No", exact=True).check()
    form.get_by_role("button", name="Submit for scoring").click()


def get_entry_row(tab, name):
    return tab.locator("#entries li", has_text=name)


def withdraw_entry(tab, row):
    """Returns the message of the confirmation dialog."""
    dialog_messages = []
    tab.once("dialog", lambda dialog: (dialog_messages.append(dialog.message), dialog.accept()))
    row.get_by_role("button", name="Withdraw").click()
    return dialog_messages[0]
