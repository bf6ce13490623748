"""The page view: its scan, its diff, and the same view in another site's frame."""

import csv
import html
import io
import json
import shutil
from itertools import groupby

import pypdfium2
import pytest
from PIL import Image
from playwright.sync_api import expect

from acopbench.model.options import Options
from acopbench.reporting.html import render_page_view_html
from acopbench.reporting.page_data import read_page_script
from acopbench.run.jobs import evaluate_delivery, evaluate_submission, render_page_view
from acopbench.truth import open_dataset
from browser import chromium, tab  # noqa: F401
from small_runs import MARKUP, SAMPLE_PREDICTIONS

pytestmark = pytest.mark.slow

# ruff: noqa: F811

COLLECT_DIFFS_SCRIPT = """() => {
    const list = document.querySelector(".chooser select");
    return [...list.options].map((_, index) => {
        list.selectedIndex = index;
        list.dispatchEvent(new Event("change"));
        const text = (side) => [...document.querySelectorAll(`.region-detail ${side}`)].map(node => node.textContent);
        return [text(".truth").join(""), text(".prediction").join("")];
    });
}"""


def get_view_box(tab):
    return [float(number) for number in tab.locator(".scan").get_attribute("viewBox").split()]


def get_crop_area(crop):
    return [float(number) for number in crop.get_attribute("data-area").split()]


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_small_print_is_kept_within_four_megabytes_a_page(nzz):
    with Image.open(nzz / "report_files/nzz_19180430.jpg") as image:
        assert image.height == 4400
    assert sum(path.stat().st_size for path in nzz.rglob("*") if path.is_file()) <= 4 * 4_000_000


def test_the_wheel_zooms_at_the_pointer_and_a_drag_pans(tab, open_report, columns):
    open_report(columns, "#page=newspaper-1&region=b4")
    initial_view_box, region = get_view_box(tab), tab.locator(".region[data-id=b9] rect")
    x, y = get_center(region)
    tab.mouse.move(x, y)
    for _ in range(3):
        tab.mouse.wheel(0, -200)
    tab.wait_for_function(f"document.querySelector('.scan').viewBox.baseVal.width < {initial_view_box[2] / 4}")
    assert get_center(region) == pytest.approx((x, y), abs=5)
    tab.mouse.down()
    tab.mouse.move(x + 60, y - 40, steps=4)
    tab.mouse.up()
    assert get_center(region) == pytest.approx((x + 60, y - 40), abs=5)
    expect(tab.locator(".region.chosen")).to_have_attribute("data-id", "b4")
    tab.mouse.click(*get_center(region))
    expect(tab.locator(".region.chosen")).to_have_attribute("data-id", "b9")


def test_keys_and_a_pinch_zoom_and_the_view_follows_the_region(tab, open_report, columns):
    open_report(columns, "#page=newspaper-1")
    initial_view_box, scan = get_view_box(tab), tab.locator(".scan")
    for key in "+", "+", "ArrowDown":
        scan.press(key)
    _, top, width, height = get_view_box(tab)
    assert width == pytest.approx(initial_view_box[2] / 2.25) and top > (initial_view_box[3] - height) / 2
    for _ in range(4):
        scan.press("n")
        expect(tab.locator(".region.chosen")).to_be_in_viewport(ratio=0.99)
    scan.press("0")
    assert get_view_box(tab) == initial_view_box

    x, y = get_center(scan)
    session = tab.context.new_cdp_session(tab)
    for kind, offset in ("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", None):
        touch_points = [{"x": x + side * offset, "y": y} for side in (-1, 1)] if offset else []
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touch_points})
    assert get_view_box(tab)[2] == pytest.approx(initial_view_box[2] / 3, rel=0.05)


def test_the_tint_can_be_switched_off_and_the_overlay_on(tab, open_report, no_columns):
    open_report(no_columns, "#page=newspaper-1")
    tab.get_by_role("button", name="Scan only").click()
    assert set(
        tab.locator(".region rect").evaluate_all("nodes => nodes.map(node => getComputedStyle(node).fillOpacity)")
    ) == {"0"}
    tab.get_by_role("button", name="VRTF overlay").click()
    expect(tab.locator(".sheet image")).to_have_attribute("href", "vrtf_overlays/newspaper-1.png")
    expect(tab.locator(".scan-view .keys")).to_contain_text("spurious")


def test_a_skipped_passage_is_one_span_and_the_rest_is_word_over_word(tab, open_report, nzz):
    open_report(nzz, "#page=nzz_19180430&region=r_10_4")
    expect(tab.locator(".caption")).to_have_text("1,480 characters not read")
    missed, first_line = (get_crop_area(crop) for crop in tab.locator(".region-detail .crop").all()[:2])
    assert missed[3] == pytest.approx(first_line[1], abs=15)
    word = tab.locator(".is-line .word", has_text="Konferenz").first
    assert word.locator("> span").all_text_contents() == ["Konferenz ", "Konferenz "]
    assert tab.locator(".is-line .right").count() > 50


def test_each_line_has_its_strip_above_it_and_a_word_shows_on_the_scan(tab, open_report, columns):
    with (SAMPLE_PREDICTIONS / "tesseract-columns/newspaper-1.csv").open(encoding="utf-8") as file:
        word = next(record for record in csv.DictReader(file) if record["text"] == "բացվեց")
    x1, y1, x2, y2 = (float(word[side]) for side in ("x1", "y1", "x2", "y2"))
    open_report(columns, "#page=newspaper-1&region=b4")
    cell = tab.locator(".region-detail .word", has_text="բացվեց")
    strip = cell.locator("xpath=ancestor::*[contains(@class, 'passage')]").locator(".crop")
    left, top, right, bottom = get_crop_area(strip)
    assert left <= x1 < x2 <= right and top <= y1 < y2 <= bottom < top + 2 * (y2 - y1)
    above, below = strip.bounding_box(), cell.bounding_box()
    assert 0 <= below["y"] - above["y"] - above["height"] < 6
    cell.click()
    highlight_rect = [float(tab.locator(".spot").get_attribute(name)) for name in ("x", "y", "width", "height")]
    assert highlight_rect == pytest.approx([x1, y1, x2 - x1, y2 - y1], abs=8)
    expect(tab.locator(".spot")).to_be_in_viewport(ratio=1)


def test_a_merged_region_shows_all_its_boxes(tab, open_report, no_columns):
    regions = read_page_script(no_columns / "report_files/newspaper-1.js")["regions"]
    open_report(no_columns, "#page=newspaper-1")
    crops = [get_crop_area(crop) for crop in tab.locator(".region-detail .crop").all()]
    for x1, y1, x2, y2 in max(regions, key=lambda region: region["edits"])["boxes"]:
        assert any(left < x2 and x1 < right and y1 < (top + bottom) / 2 < y2 for left, top, right, bottom in crops)
    scored_match_count = tab.locator(".region-detail .right").count()
    tab.get_by_role("button", name="Rows regrouped").click()
    assert tab.locator(".region-detail .right").count() > 2 * scored_match_count


@pytest.mark.parametrize(("run", "page"), [("nzz", "nzz_18950214"), ("no_columns", "newspaper-3")])
def test_every_diff_holds_exactly_the_two_texts_that_were_scored(tab, open_report, request, run, page):
    results = request.getfixturevalue(run)
    pages = json.loads((results / "overall_accuracy_report.json").read_bytes())["pages"]
    texts = [
        region["text_metrics"] for record in pages if record["page_name"] == page for region in record["ocr_regions"]
    ]
    open_report(results, f"#page={page}")
    scored = [[record["gt_normalized_text"], record["pr_normalized_text"].replace(" ", "")] for record in texts]
    assert sorted(
        [truth, prediction.replace(" ", "")] for truth, prediction in tab.evaluate(COLLECT_DIFFS_SCRIPT)
    ) == sorted(scored)


def test_the_page_view_applies_the_filter(tab, open_report, columns):
    open_report(columns, "#page=newspaper-2")
    russian = tab.locator(".region.chosen").get_attribute("data-id")
    open_report(columns, "#page=newspaper-2&variant=non_armenian")
    assert tab.locator(f".region[data-id={russian}]").count() == 0 < tab.locator("rect.excluded").count()
    summary = json.loads((columns / "summary.json").read_bytes())
    page = next(page for page in summary["pages"] if page["page_name"] == "newspaper-2")
    cer = page["edits"]["non_armenian"] / page["chars"]["non_armenian"]
    expect(tab.locator(".page-figures dd").first).to_have_text(f"{cer:.2%}")
    open_report(columns, f"#page=newspaper-2&variant=non_armenian&region={russian}")
    expect(tab.locator(".page-side .notice")).to_have_text(f"The filter leaves out the region {russian}.")


def test_text_with_no_boxes_has_the_box_beside_its_diff_and_a_loop_is_named(tab, open_report, tmp_path):
    for path in (SAMPLE_PREDICTIONS / "tesseract-columns").iterdir():
        rows = groupby(csv.DictReader(io.StringIO(path.read_text("utf-8"))), lambda record: record["group_row"])
        text = "\n".join(" ".join(record["text"] for record in row) for _, row in rows)
        (tmp_path / f"{path.stem}.txt").write_text(text + text[-60:] * 20 * (path.stem == "rules"), "utf-8")
    evaluate_submission(open_dataset("sample"), tmp_path, tmp_path / "results", Options(jobs=1))
    open_report(tmp_path / "results", "#page=newspaper-1&region=b4")
    crop, words = (tab.locator(f".region-detail {part}").bounding_box() for part in (".crop", ".words"))
    assert crop["x"] + crop["width"] < words["x"] and crop["y"] == words["y"]
    tab.get_by_role("button", name="‹ Back").click()
    expect(tab.locator(".panel", has_text="Page CER's edits")).to_contain_text("Extra")
    tab.locator(".panel", has_text="Pages that loop").get_by_role("link", name="rules").click()
    expect(tab.locator(".page-side")).to_contain_text("repeats itself")


def test_with_no_truth_it_shows_the_prediction(tab, open_report, tmp_path):
    scans, predictions = SAMPLE_PREDICTIONS.parent / "dataset", tmp_path / "delivery"
    shutil.copytree(SAMPLE_PREDICTIONS / "tesseract-columns", predictions)
    records = (predictions / "rules.csv").read_bytes().splitlines(keepends=True)
    (predictions / "rules.csv").write_bytes(b"".join(records[: len(records) // 2]))
    evaluate_delivery(scans, predictions, tmp_path, Options(jobs=1, ablate=("resize",), language_sample="sample"))
    open_report(tmp_path)
    for text in "Source-aware ablation (resize)", "missed outside every block":
        expect(tab.locator("main:visible")).to_contain_text(text)
    expect(tab.locator("main:visible")).not_to_contain_text("CER")
    assert {"Unread ink", "Odd text", "Reasons to check"} <= set(tab.locator(".pages th").all_text_contents())
    expect(tab.locator(".pages tbody tr").first.locator(".reasons")).to_have_text("unread ink")
    tab.locator(".pages").get_by_role("link", name="rules").click()
    expect(tab.locator(".page-side .notice").first).to_contain_text("of the lines of print lie in no block")
    expect(tab.locator(".region-detail .crop").first).to_be_visible()
    with (predictions / "rules.csv").open(encoding="utf-8") as file:
        words = [record["text"] for record in csv.DictReader(file)]
    diffs = tab.evaluate(COLLECT_DIFFS_SCRIPT)
    assert sorted(" ".join(prediction for _, prediction in diffs).split()) == sorted(" ".join(words).split())
    assert tab.locator(".region").count() == len(diffs) > 1


def test_a_printed_page_has_its_whole_diff_once(tab, open_report, columns):
    open_report(columns, "#page=newspaper-1&region=b4")
    first, *_, last = tab.locator(".region-detail .truth").all_text_contents()
    printed = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(tab.pdf()))
    assert (printed.count("edits in"), first.strip() in printed, last.strip() in printed) == (1, True, True)
    assert "Why it fails" not in printed


def test_on_a_phone_a_tap_on_a_region_brings_its_diff_into_view(tab, open_report, columns):
    tab.set_viewport_size({"width": 360, "height": 640})
    open_report(columns, "#page=newspaper-1")
    tab.locator(".region[data-id=b4]").click()
    expect(tab.locator(".region-detail .word", has_text="Կիրակի")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".scan")).to_be_in_viewport(ratio=0.9)


def test_a_host_chooses_the_variant_and_region_and_receives_the_user_selection(tab):
    dataset = open_dataset("sample")
    runs = {MARKUP: "tesseract-columns", "B": "tesseract-no-columns"}
    views = [(title, render_page_view(dataset, SAMPLE_PREDICTIONS / run, "newspaper-1")) for title, run in runs.items()]
    escaped_document = html.escape(render_page_view_html(views, "non_armenian", "b2"))
    tab.set_content(f'<iframe sandbox="allow-scripts" width="1200" height="800" srcdoc="{escaped_document}"></iframe>')
    tab.evaluate("addEventListener('message', ({data}) => window.lastMessage = data)")
    frame = tab.frame_locator("iframe")
    expect(frame.locator("h2")).to_have_text([f"A{MARKUP}", "BB"])
    expect(frame.get_by_label("Filter")).to_have_value("non_armenian")
    expect(frame.locator(".region.chosen")).to_have_attribute("data-id", "b2")
    expect(frame.locator("canvas").first).not_to_have_attribute("width", "0")

    frame.get_by_label("Filter").select_option("unfiltered")
    frame.locator(".region[data-id=b1]").click()
    tab.wait_for_function("window.lastMessage?.region === 'b1'")
    assert tab.evaluate("lastMessage") == {"type": "acopbench:view", "variant": "unfiltered", "region": "b1"}
    tab.evaluate("frames[0].postMessage({type: 'acopbench:view', variant: 'all', region: 'b5'}, '*')")
    expect(frame.get_by_label("Filter")).to_have_value("all")
    expect(frame.locator(".region.chosen").first).to_have_attribute("data-id", "b4")
    assert tab.errors == []
