"""The local board and the static board. Nearly all the tests share one server."""

import csv
import json
import re
import zipfile

import httpx2
import pytest
from gradio_client import handle_file

from acopbench.truth import open_dataset
from acopboard.store import open_store
from acopboard.web import pages
from board_entries import COLUMNS, add_entry, create_zip, make_result, scale_prediction_to_grid
from board_page import (
    expect,
    get_entry_row,
    get_query_parameters,
    get_visible_names,
    open_tab,
    submit_form,
    upload_zip,
    withdraw_entry,
)
from board_server import ACOPBENCH_COMMAND, create_client, run_server, wait_for_result

pytestmark = pytest.mark.slow

HTML_NAME = "<img src=x onerror=window.ran=1> ${1+1} {{x}}"
ONE_PAGE_ZIP = create_zip(rules=(COLUMNS / "rules.csv").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with run_server([*ACOPBENCH_COMMAND, "leaderboard"], tmp_path_factory.mktemp("start")) as url:
        yield url


@pytest.fixture
def board(tab, url):
    tab.set_default_timeout(60_000)
    tab.goto(url)
    expect(tab.locator("#ranking tbody tr").first).to_contain_text("Tesseract, columns")
    yield tab
    assert tab.errors == []


def click_download_link(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("link", name=name).click()
    return download.value


def test_upload_see_the_row_compare_edit_and_withdraw(board):
    upload_zip(board, ONE_PAGE_ZIP)
    expect(board.locator("#verdict")).to_contain_text("can be scored: 1 of 6 pages")
    board.get_by_label("Authors").fill("Us")
    submit_form(board, HTML_NAME)
    expect(board.locator("#progress-pane")).to_contain_text(f"{HTML_NAME}: rank 3 of 3")
    summary = json.loads(
        zipfile.ZipFile(click_download_link(board, "Download the reports").path()).read("summary.json")
    )
    assert (summary["missing_page_count"], summary["name"]) == (5, HTML_NAME)

    open_tab(board, "Ranking")
    row = board.locator("#ranking tbody tr").nth(2)
    for text in (HTML_NAME, "5 of 6 pages missing", f"{summary['ocr_region_cer']:.2%}"):
        expect(row).to_contain_text(text)
    with board.expect_popup() as report:
        row.get_by_role("link", name="Report").click()
    expect(report.value.locator("body")).to_contain_text(f"{summary['ocr_region_cer']:.2%}")
    report.value.close()

    open_tab(board, "Compare")
    view = board.frame_locator("#comparison iframe").locator("body")
    expect(view).to_contain_text("Tesseract, no columns")
    board.get_by_label("System B").select_option(HTML_NAME)
    expect(view).to_contain_text(HTML_NAME)
    expect(board.locator(".verdict")).to_contain_text("Tesseract, columns is better than <img")
    assert board.locator("#comparison iframe").get_attribute("sandbox") == "allow-scripts"
    assert not any(frame.evaluate("window.ran") for frame in board.frames)

    open_tab(board, "Submit")
    get_entry_row(board, HTML_NAME).get_by_role("button", name="Edit details").click()
    editor = board.locator("#editor")
    expect(editor.get_by_label("Authors")).to_have_value("Us")
    editor.get_by_label("System name").fill("Renamed")
    editor.get_by_role("button", name="Save the details").click()
    expect(board.locator("#progress-pane")).to_contain_text("Renamed: rank 3 of 3")
    assert "scored entry “Renamed”" in withdraw_entry(board, get_entry_row(board, "Renamed"))
    expect(board.locator("#changed")).to_contain_text("Withdrew")
    expect(board.locator("#progress-pane")).to_contain_text("withdrawn or replaced")
    expect(board.locator("#progress-pane a")).to_have_count(0)
    expect(get_entry_row(board, "Renamed")).to_have_count(0)
    board.go_back()
    expect(board.locator("#comparison")).to_contain_text(f"“{HTML_NAME}” is not in this ranking")
    open_tab(board, "Ranking")
    expect(get_visible_names(board)).to_have_count(2)


def test_each_upload_resets_validation_and_scale_and_a_rejection_stays_visible(board):
    validation_panel, scale = board.locator("#verdict"), board.get_by_label("Scale")
    for data, message in [
        (create_zip(rules="x1,y1,x2,y2,group_row,text\n<b>,1,2,3,0,a\n"), "rules.csv, line 2"),
        (create_zip(**{"../rules": ""}), "outside the zip's root directory"),
        (create_zip(COLUMNS)[:500], "mine.zip: this zip is damaged"),
        (create_zip(rules=scale_prediction_to_grid("rules")), "Set Scale to 1000"),
    ]:
        upload_zip(board, data)
        expect(validation_panel).to_contain_text(message)
        assert "/gradio/" not in validation_panel.inner_text() and "--" not in validation_panel.inner_text()
    scale.fill("1000")
    scale.press("Enter")
    expect(validation_panel).to_contain_text("can be scored")
    upload_zip(board, create_zip(COLUMNS))
    expect(scale).to_have_value("")
    submit_form(board, "?")
    expect(board.locator("#outcome")).to_contain_text("has no name")
    expect(validation_panel).to_contain_text("can be scored: 6 of 6 pages")
    expect(board.locator("#outcome")).to_contain_text("not accepted")


def test_the_csv_and_the_plot_follow_the_search_and_the_sort(board):
    expect(board.locator(".left-out")).to_contain_text("Region CER leaves out 1 system with no boxes")
    board.get_by_role("link", name="Rank by Page CER").click()
    expect(board.locator(".plot circle")).to_have_count(3)
    board.get_by_role("button", name="System").dblclick()
    board.get_by_label("Search").fill("COL psm")
    expect(get_visible_names(board)).to_have_text(["Tesseract, no columns", "Tesseract, columns"])
    expect(board.locator(".plot circle:visible")).to_have_count(2)
    cers = board.locator("tbody tr:visible strong")
    unfiltered = cers.all_inner_texts()
    board.get_by_label("Armenian only").check()
    expect(cers).not_to_have_text(unfiltered)
    download = click_download_link(board, "Download CSV")
    rows = list(csv.DictReader(download.path().read_text(encoding="utf-8-sig").splitlines()))
    assert download.suggested_filename == "sample-page_cer-non_armenian.csv"
    assert [row["name"] for row in rows] == ["Tesseract, no columns", "Tesseract, columns"]
    assert [f"{float(row['page_cer']):.2%}" for row in rows] == cers.all_inner_texts()
    assert (rows[0]["metric"], rows[0]["variant"]) == ("page_cer", "non_armenian")


def test_every_view_has_a_url_that_survives_reload_and_back(board):
    board.get_by_label("Page CER").check()
    board.get_by_label("Armenian only").check()
    open_tab(board, "Compare")
    board.get_by_label("System B").select_option("Tesseract, no columns")
    expect(board.locator(".verdict")).to_contain_text("no columns")
    initial_parameters = get_query_parameters(board)
    board.get_by_label("Page, largest").select_option("rules")
    view = board.frame_locator("#comparison iframe")
    expect(view.locator("head title")).to_have_js_property("text", "rules")
    regions = view.get_by_label("Region", exact=True)
    expect(view.get_by_label("Filter")).to_have_value("non_armenian")
    edit_differences = [abs(int(a) - int(b)) for a, b in re.findall(r"\(A (\d+), B (\d+)", regions.text_content())]
    assert edit_differences == sorted(edit_differences, reverse=True) and edit_differences[0] > 0
    largest, (second,) = regions.input_value(), regions.select_option(index=1)
    board.wait_for_url(re.compile("region="))
    selected_parameters = get_query_parameters(board)
    assert (
        selected_parameters.items()
        >= {"metric": "page_cer", "variant": "non_armenian", "tab": "compare", "page": "rules"}.items()
    )
    board.reload()
    expect(board.get_by_label("Page, largest")).to_have_value("rules")
    expect(board.get_by_label("System B")).to_have_value("Tesseract, no columns")
    expect(board.get_by_label("Armenian only")).to_be_checked()
    expect(regions).to_have_value(second)
    board.go_back()
    expect(regions).to_have_value(largest)
    board.go_back()
    expect(board.get_by_label("Page, largest")).to_have_value(initial_parameters["page"])
    board.go_back()
    board.go_back()
    expect(get_visible_names(board)).to_have_count(3)


def test_an_empty_unreachable_or_unknown_board_shows_a_notice(board, url):
    board.goto(f"{url}/?board=rlalt/acopper")
    expect(board.locator("#ranking")).to_contain_text("RLALT/ACoPPer has no scored entries yet")
    expect(board.locator("#notice")).to_contain_text("cannot be reached")
    board.goto(f"{url}/?board=nowhere&tab=about")
    expect(board.locator("#unknown")).to_contain_text("There is no board “nowhere” here")
    expect(board.locator("article")).to_contain_text(open_dataset("sample").revision[:8])


def test_the_api_needs_no_token_on_loopback(url, tmp_path):
    (tmp_path / "p.zip").write_bytes(create_zip(COLUMNS))
    api = create_client(url, download_files=tmp_path)
    response = api.predict(predictions=handle_file(tmp_path / "p.zip"), name="twin", api_name="/submit")
    assert wait_for_result(api, response["id"])["rank"] == 1
    assert [row["rank"] for row in api.predict(api_name="/ranking")] == [1, 1, 3]
    assert "report.html" in zipfile.ZipFile(api.predict(response["id"], api_name="/reports")).namelist()
    api.predict(name="twin", api_name="/withdraw")
    assert api.predict(response["id"], api_name="/status") == {"state": "gone", "result": None}


def test_without_a_login_the_app_answers_only_to_loopback_names(url):
    for path in "/", "/pane/ranking":
        assert httpx2.get(url + path, headers={"Host": "localhost"}).status_code == 200
        assert httpx2.get(url + path, headers={"Host": "elsewhere.test"}).status_code == 400


def test_the_static_board_works_from_a_file_and_keeps_its_state_in_the_url(tab, tmp_path):
    store = open_store(str(tmp_path / "store"))
    for name, cer in [("good", 0.1), ("bad", 0.3)]:
        add_entry(store, name, make_result(cer))
    (tmp_path / "index.html").write_text(
        pages.render_static_board(["sample", "org/other"], store.last_snapshot), encoding="utf-8"
    )
    tab.goto((tmp_path / "index.html").as_uri())
    tab.get_by_role("button", name="System").click()
    expect(get_visible_names(tab)).to_have_text(["bad", "good"])
    tab.get_by_label("org/other").check()
    tab.reload()
    expect(tab.locator(".note:visible")).to_have_text("org/other has no scored entries yet.")
    open_tab(tab, "About")
    expect(tab.locator("article")).to_be_visible()
    assert get_query_parameters(tab) == {
        "board": "org/other",
        "metric": "region_cer",
        "variant": "unfiltered",
        "tab": "about",
    }
    tab.go_back()
    tab.go_back()
    expect(get_visible_names(tab)).to_have_count(2)
    assert tab.errors == []
