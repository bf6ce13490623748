"""`compare --output-dir`."""

import pytest
from playwright.sync_api import expect

import acopbench
from acopbench.cli import main
from acopbench.model.options import Options
from acopbench.reporting.page_data import encode_page_script, read_page_script
from acopbench.run.jobs import evaluate_delivery
from acopbench.system.files import encode_json
from browser import chromium, tab  # noqa: F401
from small_runs import MARKUP, SAMPLE_PREDICTIONS, score_texts, write_dataset

# ruff: noqa: F811

TRUTH = {"p": ["բարի լույս", "նոր տարի", "հին գիրք"], "q": ["տող"]}


@pytest.fixture
def result_paths(tmp_path):
    """B merges the first two boxes of `p`."""
    dataset = write_dataset(tmp_path / "dataset", TRUTH)
    a = score_texts(dataset, tmp_path / "a", {"p": ["բարի լոյս", "նոր տարի", "հին գիրկ"], "q": ["տող"]}, name=MARKUP)
    b = score_texts(
        dataset, tmp_path / "b", {"p": ["բարի լույս", "նոռ դառիք", "հին գիրք"], "q": ["տող"]}, [0, 0, 1], name="b"
    )
    return a, b


def get_detail_text(tab, selector):
    return "".join(tab.locator(f".region-detail {selector}").all_text_contents())


@pytest.mark.slow
def test_it_opens_where_they_differ_most_with_both_predictions(tab, open_report, result_paths, tmp_path, capsys):
    assert main(["compare", *map(str, result_paths), "--output-dir", str(tmp_path / "both")]) == 0
    assert f"Report: {tmp_path / 'both' / 'report.html'}" in capsys.readouterr().out
    open_report(tmp_path / "both")
    expect(tab.locator(".facts")).to_contain_text(["1 edit in 18", "4 edits in 19"])
    assert get_detail_text(tab, ".truth") == "բարի լույսնոր տարի"
    assert get_detail_text(tab, ".prediction.system-0") == "բարի լոյսնոր տարի"
    assert get_detail_text(tab, ".prediction.system-1") == "բարի լույս նոռ դառիք"
    tab.get_by_role("button", name="‹ Back").click()
    expect(tab.locator("h1:visible")).to_have_text(f"A{MARKUP}Bb")
    expect(tab.locator(".card").first).to_contain_text("A − B = -")
    assert tab.locator(".pages a").all_text_contents() == ["p", "q"]
    tab.reload()
    expect(tab.locator(".pages")).to_be_visible()


@pytest.mark.slow
def test_both_predictions_are_below_each_line_of_the_scan(tab, open_report, columns, no_columns, tmp_path):
    comparison = acopbench.compare_results(columns, no_columns, output_dir=tmp_path)
    open_report(tmp_path)
    largest_change = comparison["regions"][0]
    expect(tab.locator("h1:visible")).to_have_text(largest_change["page_name"])
    expect(tab.locator(".region.chosen")).to_have_count(len(largest_change["box_ids"]))
    line = tab.locator(".is-line").first
    expect(line.locator("canvas")).not_to_have_attribute("width", "0")
    tops = [line.locator(part).first.bounding_box()["y"] for part in (".crop", ".truth", ".system-0", ".system-1")]
    assert tops == sorted(set(tops))
    regions = read_page_script(no_columns / f"report_files/{largest_change['page_name']}.js")["regions"]
    merged = max(regions, key=lambda region: region["edits"])
    assert sorted(get_detail_text(tab, ".prediction.system-1")) == sorted(merged["prediction"])
    tab.get_by_role("button", name="‹ Back").click()
    expect(tab.locator(".verdict").first).to_contain_text("With only 4 sources, the test is inconclusive")


def test_it_never_replaces_a_result(result_paths):
    before = (result_paths[0] / "report.html").read_bytes()
    with pytest.raises(acopbench.Refused, match="holds a result"):
        acopbench.compare_results(*result_paths, output_dir=result_paths[0])
    assert (result_paths[0] / "report.html").read_bytes() == before


@pytest.mark.parametrize("content", [None, b'document.currentScript.page = {"name": "q"};\n'])
def test_a_result_with_absent_or_older_page_data_is_refused(result_paths, tmp_path, content):
    script = result_paths[1] / "report_files/q.js"
    script.write_bytes(content) if content else script.unlink()
    with pytest.raises(acopbench.Refused, match="Score it again"):
        acopbench.compare_results(*result_paths, output_dir=tmp_path / "both")
    assert not (tmp_path / "both").exists()


def test_it_copies_no_file_from_outside_a_result(result_paths, tmp_path):
    (tmp_path / "private.jpg").write_text("private")
    script = result_paths[0] / "report_files/q.js"
    script.write_bytes(encode_page_script(encode_json(read_page_script(script) | {"scan": {"path": "../private.jpg"}})))
    acopbench.compare_results(*result_paths, output_dir=tmp_path / "both")
    assert not list((tmp_path / "both").rglob("*.jpg"))


@pytest.mark.slow
def test_with_no_truth_each_system_keeps_its_own_boxes(tab, open_report, tmp_path):
    scan = SAMPLE_PREDICTIONS.parent / "dataset" / "rules.jpg"
    results = [tmp_path / system.name for system in sorted(SAMPLE_PREDICTIONS.iterdir())]
    for result in results:
        evaluate_delivery(scan, SAMPLE_PREDICTIONS / result.name / "rules.csv", result, Options(jobs=1))
    acopbench.compare_results(*results, output_dir=tmp_path / "both")
    open_report(tmp_path / "both", "#page=rules&region=B1")
    assert get_detail_text(tab, ".prediction.system-1") and not tab.locator(".region-detail .system-0").count()
    expect(tab.locator(".region[data-id=A1]")).to_have_count(1)
