"""The overview of report.html, its lists of examples, and its URL fragments."""

import json
import re
import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from acopbench.reporting.html import render_run_report
from acopbench.results.storage import read_result
from browser import chromium, tab  # noqa: F401
from firefox import firefox  # noqa: F401
from small_runs import MARKUP, score_texts, write_dataset

pytestmark = pytest.mark.slow

# ruff: noqa: F811

SPECIAL_PAGE_NAME = "<img src=x onerror=alert(3)> էջ #1 50%+&?"
TRUTH = {"p2": ["𝔄😀 նոր տարի", "բարի լույս"], "p10": ["բարև ձեզ։"], SPECIAL_PAGE_NAME: ["տող"], "blank": []}
PREDICTIONS = {"p2": ["𝔄😀 նոռ տարիք", ""], "p10": ["բարև ձեզ։"], SPECIAL_PAGE_NAME: [MARKUP], "blank": []}


@pytest.fixture(scope="module")
def small_result(tmp_path_factory):
    directory = tmp_path_factory.mktemp("small")
    return score_texts(
        write_dataset(directory / "dataset", TRUTH, label=MARKUP), directory / "results", PREDICTIONS, name=MARKUP
    )


def get_page_names(tab):
    return tab.locator(".pages a").all_text_contents()


def get_page_link(tab, name):
    return tab.locator(".pages").get_by_role("link", name=name)


def get_panel(tab, heading):
    return tab.locator(".panel", has=tab.get_by_role("heading", name=heading, exact=True))


def get_title(tab):
    return tab.locator("h1:visible")


def get_fragment_parameters(tab):
    return dict(parse_qsl(urlsplit(tab.evaluate("location.href")).fragment))


def read_summary(output_directory):
    return json.loads((output_directory / "summary.json").read_bytes())


def test_sort_open_click_and_read_the_diff(tab, open_report, small_result):
    open_report(small_result)
    assert get_page_names(tab) == [SPECIAL_PAGE_NAME, "p2", "p10", "blank"]
    tab.get_by_role("button", name="Region CER", exact=True).click()
    assert get_page_names(tab) == ["p10", "p2", SPECIAL_PAGE_NAME, "blank"]
    tab.get_by_role("button", name="Page", exact=True).click()
    assert get_page_names(tab)[1:] == ["blank", "p2", "p10"]

    get_page_link(tab, "p2").click()
    diff = tab.locator(".region-detail .diff")
    expect(diff).to_contain_text("Nothing was read here")
    expect(tab.locator(".region.missed")).to_have_count(1)
    tab.locator(".region:not(.missed)").click()
    assert diff.locator("del").all_text_contents() == ["ր"]
    assert diff.locator("ins").all_text_contents() == ["ռ", "ք"]
    assert "".join(diff.locator(".truth").all_text_contents()) == TRUTH["p2"][0]
    assert "".join(diff.locator(".prediction").all_text_contents()) == PREDICTIONS["p2"][0]


def test_the_keyboard_reaches_pages_and_regions(tab, open_report, small_result):
    open_report(small_result)
    get_page_link(tab, "p2").press("Enter")
    expect(get_title(tab)).to_have_text("p2")
    tab.keyboard.press("n")
    expect(tab.locator(".facts")).to_contain_text("2 edits in 11 characters")
    tab.get_by_role("button", name="Next page").press("Enter")
    expect(get_title(tab)).to_have_text("p10")
    tab.keyboard.press("Escape")
    expect(get_page_link(tab, "p2")).to_be_focused()


def test_markup_in_a_prediction_label_source_or_name_is_text(tab, open_report, small_result):
    open_report(small_result)
    expect(get_title(tab)).to_have_text(MARKUP)
    get_panel(tab, "CER by source").get_by_role("link", name=MARKUP).click()
    expect(get_title(tab)).to_have_text(f"Regions of {MARKUP}")
    tab.locator(".example", has_text=SPECIAL_PAGE_NAME).click()
    expect(get_title(tab)).to_have_text(SPECIAL_PAGE_NAME)
    expect(tab.get_by_label("Region", exact=True)).to_contain_text(MARKUP)
    assert "".join(tab.locator(".region-detail .prediction").all_text_contents()) == MARKUP
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)


def test_a_rate_with_a_zero_denominator_is_a_dash(tab, open_report, small_result, tmp_path):
    open_report(small_result)
    expect(tab.locator(".pages tr", has_text="blank").locator(".number").first).to_have_text("–")
    headlines = write_dataset(tmp_path / "dataset", {"p": ["լուր"]}, label="Headline")
    open_report(score_texts(headlines, tmp_path / "results", {"p": ["լուր"]}))
    expect(tab.locator(".lead .value")).to_have_text("0.00%")
    tab.get_by_role("button", name="Armenian, no pictures or headers").click()
    expect(tab.locator(".lead .value")).to_have_text("too little text")


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        ("#page=p3", "no page named “p3”"),
        ("#page=p2&region=b7", "no region b7"),
        ("#page=p2&region=b0&at=999&diff=x&metric=x&variant=constructor", "2 edits in 11 characters"),
        ("#page=blank", "no transcribed boxes"),
        ("#examples=constructor", "no examples of “constructor”"),
        ("#examples=confusion&of=abc", "None on 4 pages"),
    ],
)
def test_an_invalid_fragment_shows_a_message(tab, open_report, small_result, fragment, message):
    open_report(small_result, fragment)
    expect(tab.locator("main:visible")).to_contain_text(message)
    tab.get_by_role("button", name="‹ Back").click()
    expect(get_page_link(tab, "p2")).to_be_visible()


@pytest.mark.parametrize("fragment", ["#page=p2", "#examples=cause&of=missed"])
def test_a_report_without_its_directory_says_so(tab, open_report, small_result, tmp_path, fragment):
    shutil.copy(small_result / "report.html", tmp_path)
    open_report(tmp_path, fragment)
    expect(tab.locator("main:visible")).to_contain_text("Keep the report_files directory")


def test_the_headline_names_the_system_and_explains_each_figure(tab, open_report, no_columns):
    open_report(no_columns)
    summary = read_summary(no_columns)
    expect(get_title(tab)).to_have_text("tesseract-no-columns")
    low, high = summary["intervals"]["cer"]["unfiltered"]
    figures = f"{summary['ocr_region_cer']:.2%}↓ lower is better95% interval {low:.2%} to {high:.2%}, from 4 sources"
    expect(tab.locator(".lead")).to_contain_text(f"{figures}Character error rate")
    expect(tab.locator(".card", has_text="Word error rate")).to_contain_text("lower is better")
    expect(tab.locator(".card", has_text="Visual roundtrip fidelity")).to_contain_text("higher is better")

    pages = json.loads((no_columns / "overall_accuracy_report.json").read_bytes())["pages"]
    regions = [region for page in pages for region in page["ocr_regions"]]
    lengths = [(region["text_metrics"]["gt_char_count"], region["normal_single_box_region"]) for region in regions]
    share = sum(length for length, is_clean in lengths if is_clean) / sum(length for length, _ in lengths)
    expect(tab.locator(".card", has_text="Clean-box CER")).to_contain_text(f"{share:.0%} of the text")


@pytest.mark.parametrize(
    ("heading", "link"),
    [
        ("Commonest confusions", "և → ն"),
        ("Commonest confusions", "none → space"),
        ("Regions by CER", "60 to 100%"),
        ("Predicted rows", "Merging boxes"),
        ("Predicted rows", "Stray"),
    ],
)
def test_a_figure_leads_to_as_many_examples_as_it_counts(tab, open_report, no_columns, heading, link):
    open_report(no_columns)
    link_element = get_panel(tab, heading).get_by_role("link", name=link).first
    figure = link_element.locator("xpath=ancestor::tr").locator(".number:not(:empty)").last.text_content()
    link_element.click()
    status = tab.locator(".examples-screen [role=status]")
    expect(status).to_contain_text(f"of {figure} examples on 6 pages")
    expect(tab.locator(".example").first.locator("canvas")).not_to_have_attribute("width", "0")


@pytest.mark.parametrize(
    ("heading", "link"),
    [
        ("CER by label", "Caption"),
        ("CER by source", "nature-reader"),
        ("Why it fails", "Layout"),
        ("Why it fails", "Missed text"),
        ("Letters", "և"),
        ("Edits by class", "Digits"),
        ("Page CER's edits", "Misplaced"),
        ("Predicted rows", "In one box"),
    ],
)
def test_an_example_opens_its_page_and_region(tab, open_report, no_columns, heading, link):
    open_report(no_columns)
    get_panel(tab, heading).get_by_role("link", name=link).first.click()
    page, region = tab.locator(".example > .note").first.text_content().split(" · ")[:2]
    expect(tab.locator(".example").first.locator(".crop")).to_be_visible()
    tab.locator(".example").first.click()
    expect(get_title(tab)).to_have_text(page)
    expect(tab.locator(".region.chosen").first).to_have_attribute("data-id", region)
    tab.keyboard.press("Escape")
    expect(tab.locator(".example").first).to_be_focused()


def test_a_confusion_opens_at_its_word(tab, open_report, columns):
    open_report(columns, "#examples=confusion&of=և→ն")
    tab.locator(".example").nth(5).click()
    word = tab.locator(".region-detail .word.chosen")
    expect(word).to_be_in_viewport()
    assert "և" in word.locator(".truth").text_content() and "ն" in word.locator(".prediction").text_content()
    expect(tab.locator(".spot")).to_be_in_viewport()


@pytest.mark.parametrize(("text", "page"), [("ՆՈՌ", "p2"), ("բարեւ  ձեզ։", "p10"), ("alert(2)", SPECIAL_PAGE_NAME)])
def test_search_finds_text_as_it_is_typed(tab, open_report, small_result, text, page):
    open_report(small_result)
    tab.get_by_role("searchbox").fill(text)
    expect(tab.locator(".in-text .example")).to_have_count(1)
    tab.locator(".in-text .example").click()
    expect(get_title(tab)).to_have_text(page)


def test_the_fragment_holds_the_filter_search_order_and_region(tab, open_report, columns):
    open_report(columns)
    tab.get_by_role("searchbox").fill("newspaper")
    tab.get_by_role("button", name="Page", exact=True).click()
    tab.get_by_role("button", name="Armenian only").click()
    expected_names = ["newspaper-1", "newspaper-2", "newspaper-3"]
    assert get_page_names(tab) == expected_names
    get_page_link(tab, "newspaper-2").click()
    tab.locator(".region[data-id=b5]").click()
    persistent_parameters = {"variant": "non_armenian", "find": "newspaper", "sort": "Page", "order": "up"}
    assert get_fragment_parameters(tab) == persistent_parameters | {"page": "newspaper-2", "region": "b5"}

    open_report(columns, tab.evaluate("location.hash"))
    expect(tab.locator(".region.chosen")).to_have_attribute("data-id", "b5")
    tab.get_by_role("button", name="‹ Back").click()
    expect(tab.get_by_role("button", name="Armenian only")).to_have_attribute("aria-pressed", "true")
    assert (get_page_names(tab), get_fragment_parameters(tab)) == (expected_names, persistent_parameters)


def test_opening_and_closing_add_no_history_entry(tab, open_report, columns):
    open_report(columns)
    for name in "rules", "textbook":
        get_page_link(tab, name).click()
        tab.get_by_role("button", name="Next region").click()
        tab.get_by_label("Filter").and_(tab.locator("select")).select_option("all")
        tab.get_by_role("button", name="‹ Back").click()
        expect(tab.get_by_role("button", name="Armenian, no pictures")).to_have_attribute("aria-pressed", "true")
    tab.go_forward()
    expect(get_title(tab)).to_have_text("textbook")
    tab.go_back()
    tab.go_back()
    assert tab.url == "about:blank"


@pytest.mark.parametrize("fragment", ["", "#page=newspaper-1", "#examples=rows&of=multiple_boxes"])
def test_every_view_fits_a_phone_and_has_a_dark_theme(tab, open_report, no_columns, fragment):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme="dark")
    open_report(no_columns, fragment)
    expect(tab.locator(".card, .crop").locator("visible=true").first).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    background, text = tab.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
    assert max(map(int, re.findall(r"\d+", background))) < 60 < 200 < min(map(int, re.findall(r"\d+", text)))


def test_high_contrast_keeps_the_bars_and_marks(tab, open_report, columns):
    color_script = "node => getComputedStyle(node).backgroundColor"
    for fragment, selectors in ("", [".bar i"]), ("#page=rules", [".diff del", ".diff ins", ".swatch"]):
        tab.emulate_media(forced_colors="none")
        open_report(columns, fragment)
        marks = [tab.locator(f"main:visible {selector}").first for selector in selectors]
        default_colors = [mark.evaluate(color_script) for mark in marks]
        tab.emulate_media(forced_colors="active")
        assert [mark.evaluate(color_script) for mark in marks] == default_colors


def test_a_long_run_draws_a_hundred_rows_at_a_time(tab, open_report, small_result, tmp_path):
    summary = read_summary(small_result)
    page = next(page for page in summary["pages"] if page["page_name"] == "p2")
    summary["pages"] = [page | {"page_name": f"p{n}", "edits": dict.fromkeys(page["edits"], n)} for n in range(2000)]
    details = json.loads(re.search(r'id="data">(.*?)</script>', (small_result / "report.html").read_text("utf-8"))[1])
    summary["page_count"] = len(summary["pages"])
    (tmp_path / "summary.json").write_text(json.dumps(summary), "utf-8")
    (tmp_path / "report.html").write_bytes(render_run_report(read_result(tmp_path), summary, details["details"]))
    open_report(tmp_path)
    assert get_page_names(tab) == [f"p{n}" for n in range(1999, 1899, -1)]
    tab.get_by_role("button", name="Show more").click()
    assert len(get_page_names(tab)) == 200
    tab.get_by_role("searchbox").fill("p1234")
    assert get_page_names(tab) == ["p1234"]


def test_firefox_goes_from_a_confusion_to_the_ink_and_back(firefox, columns):
    def click_element(selector):
        firefox.wait_until(f"document.querySelector({selector!r})?.checkVisibility()")
        firefox.wait_until(f"(window.clicked ??= {{}})[{selector!r}] ||= !document.querySelector({selector!r}).click()")

    firefox.goto((columns / "report.html").as_uri())
    click_element("a[href*=confusion]")
    firefox.wait_until("document.querySelector('.example canvas')?.width > 50")
    click_element(".example")
    assert "և" in firefox.wait_until("document.querySelector('.region-detail .chosen .truth')?.textContent")
    firefox.wait_until("document.querySelector('.region-detail canvas').width > 50")
    firefox.wait_until("document.querySelector('.scan.zoomed').clientHeight > 200")
    assert firefox.wait_until("document.querySelector('.spot').getBoundingClientRect().width") > 20
    click_element(".page-screen .top-bar button")
    firefox.wait_until("location.hash.includes('examples=confusion') && document.querySelector('.page-screen').hidden")
    assert firefox.errors == []
