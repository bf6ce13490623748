"""A variant that keeps under 1% of the truth has no figure, rank or verdict in any output."""

import csv
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import lxml.html
import pytest
from playwright.sync_api import expect

import acopbench
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.reporting.comparison_text import format_comparison
from acopbench.reporting.interval_plot import write_plot
from acopbench.reporting.metrics.registry import format_score
from acopbench.reporting.region_changes import compare_with_regions
from acopbench.reporting.table import WRITERS
from acopbench.reporting.terminal import format_result
from acopbench.results.page_result import parse_pages
from acopbench.results.page_table import PageTable
from acopbench.results.ranking import rank_results
from acopbench.results.ranking_table import build_ranking_table
from acopbench.results.result import get_scores
from acopbench.results.storage import parse_entry_result, read_result, serialize_entry_result
from acopboard.ranking import build_rankings, serialize_standing
from acopboard.spreadsheet import format_csv_lines
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web import comparison, pages
from board_entries import make_entry
from browser import chromium, tab  # noqa: F401
from builders import read_json
from simulated_results import PAGE_CER, REGION_CER
from small_runs import score_texts, write_dataset

VARIANT, EXPECTED_TEXT = "non_armenian", "too little text"
PERCENTAGE = re.compile(r"\d\.\d+%")


@pytest.fixture(scope="module")
def result_paths(tmp_path_factory):
    """Two systems on Latin pages, each of which has one Armenian letter. Only the first system reads it."""
    directory = tmp_path_factory.mktemp("latin")
    truth = {f"p{index}": ["lorem ipsum " * 20, "ա"] for index in range(3)}
    dataset = write_dataset(directory / "dataset", truth)
    flawed = {name: [texts[0], "բգդ" * 9] for name, texts in truth.items()}
    return [
        score_texts(dataset, directory / name, texts, name=name) for name, texts in (("good", truth), ("bad", flawed))
    ]


def create_page_table(metrics, region_cer_chars, page_cer_chars):
    """Three pages of 10,000 characters each, of which `VARIANT` keeps these counts in region CER and in page CER."""
    counts = {"edits": {"unfiltered": 0, VARIANT: 0}, "chars": {"unfiltered": 10_000, VARIANT: region_cer_chars}}
    counts |= {
        "page_cer": {"unfiltered": [0, 10_000], VARIANT: [0, page_cer_chars]},
        "page_cer_split": {},
        "loops": False,
    }
    rows = parse_pages([counts | {"page_name": f"p{index}", "source": None} for index in range(3)], metrics)
    return PageTable(EvaluationMode.BENCHMARK, metrics, {name: VARIANTS[name] for name in (UNFILTERED, VARIANT)}, rows)


@pytest.mark.parametrize("region_cer_chars", [98, 102])
@pytest.mark.parametrize(("page_cer_chars", "expected"), [(0, [VARIANT]), (99, [VARIANT]), (100, [])])
def test_the_threshold_ignores_counts_that_depend_on_the_system(region_cer_chars, page_cer_chars, expected):
    table = create_page_table([REGION_CER, PAGE_CER], region_cer_chars, page_cer_chars)
    assert table.variants_with_too_little_text == expected


def test_results_without_page_cer_share_one_decision(result_paths):
    results = []
    for region_cer_chars in 99, 101:
        result = read_result(result_paths[0])
        table = create_page_table([REGION_CER], region_cer_chars, 0)
        scores = {name: result.scores["region_cer"][name] for name in ("unfiltered", VARIANT)}
        results.append(replace(result, pages=table, scores={"region_cer": scores}))
    assert [result.pages.variants_with_too_little_text for result in results] == [[VARIANT], []]
    assert all(item.has_too_little_text for item in get_scores(results, REGION_CER, VARIANT))
    assert not any(item.is_tested for item in rank_results(results, REGION_CER, VARIANT))


def test_the_terminal_hides_the_figures_and_the_kit_report_keeps_them(result_paths):
    summary = read_json(result_paths[1] / "summary.json")
    rows = [
        row for row in format_result(read_result(result_paths[1]), summary).splitlines() if row.startswith("Armenian")
    ]
    assert [row.endswith(EXPECTED_TEXT) for row in rows] == [True] * 4
    assert (summary["too_little_text"], summary["intervals"]["cer"][VARIANT]) == ([VARIANT, "all"], None)
    kit_report = read_json(result_paths[1] / "overall_accuracy_filtered_non_armenian_report.json")
    assert kit_report["summary"]["ocr_region_cer"] == 27


def test_a_summary_from_before_the_rule_gets_it_too(result_paths, tmp_path):
    summary = read_json(result_paths[1] / "summary.json")
    del summary["too_little_text"], summary["intervals"]["method"]["version"]
    summary["intervals"]["cer"][VARIANT] = [27, 27]
    (tmp_path / "summary.json").write_text(json.dumps(summary), "utf-8")
    result = read_result(tmp_path)
    assert format_score(result.get_score(REGION_CER, VARIANT), REGION_CER) == EXPECTED_TEXT
    assert result.get_score(REGION_CER, VARIANT).interval is None


def test_compare_gives_no_verdict(result_paths):
    output = acopbench.compare_results(*result_paths, variant=VARIANT)
    assert (output["too_little_text"], output["pages"], output["regions"]) == (True, [], [])
    assert [output["cer_a"], output["cer_difference"], output["p_value"], output["page_cer"]["p_value"]] == [None] * 4
    text = format_comparison(compare_with_regions(*result_paths, VARIANT, None))
    assert f"Region CER (Armenian only)  {EXPECTED_TEXT}\nPage CER (Armenian only)  {EXPECTED_TEXT}" in text
    assert "significant" not in text
    assert acopbench.compare_results(*result_paths)["too_little_text"] is False


def test_a_table_ranks_nothing_in_any_format(result_paths, tmp_path):
    table = build_ranking_table(result_paths, variant=VARIANT)
    for table_format in "markdown", "latex":
        text = WRITERS[table_format](table)
        assert (text.count(EXPECTED_TEXT), PERCENTAGE.findall(text)) == (5, [])
    csv_records = csv.DictReader(WRITERS["csv"](table).splitlines())
    assert [(item["rank"], item["cer"], item["page_cer"]) for item in csv_records] == [("", *[EXPECTED_TEXT] * 2)] * 2
    json_records = json.loads(WRITERS["json"](table))
    assert [(item["rank"], item["cer"], item["too_little_text"]) for item in json_records] == [(None, None, True)] * 2
    write_plot(table, tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").read_text("utf-8").count(EXPECTED_TEXT) == 2


def test_the_board_ranks_and_compares_nothing(result_paths):
    entries = [
        make_entry(path.name, parse_entry_result(serialize_entry_result(read_result(path)))) for path in result_paths
    ]
    ranked = build_rankings(entries, VARIANT)
    assert [(item["rank"], item["ocr_region_cer"], item["tested"]) for item in map(serialize_standing, ranked[0])] == [
        (None, None, False)
    ] * 2
    assert EXPECTED_TEXT in format_csv_lines(ranked[0][0])[1]
    board = lxml.html.fromstring(pages.render_board("sample", "region_cer", ranked, StoreSnapshot(), False))
    assert board.xpath("//td[@class='rank']/text()") == ["–"] * 2
    assert (board.text_content().count(EXPECTED_TEXT), PERCENTAGE.findall(board.text_content())) == (5, [])
    assert not board.xpath("//figure")
    view = {"board": "sample", "variant": VARIANT, "metric": "region_cer"}
    html = comparison.render_comparison(SimpleNamespace(get_rankings=lambda *_: ranked), view)
    assert (EXPECTED_TEXT in html, "better" in html, PERCENTAGE.findall(html)) == (True, False, [])


@pytest.mark.slow
def test_the_reports_show_no_figure(result_paths, tmp_path, open_report, tab):  # noqa: F811
    open_report(result_paths[1])
    expect(tab.locator(".panel", has_text="CER by filter").get_by_text(EXPECTED_TEXT)).to_have_count(2)
    acopbench.compare_results(*result_paths, output_dir=tmp_path / "comparison")
    for directory in result_paths[1], tmp_path / "comparison":
        open_report(directory, f"#variant={VARIANT}")
        expect(tab.locator(".card .value")).to_have_text([EXPECTED_TEXT] * 2)
        assert PERCENTAGE.findall(tab.locator("main:visible").inner_text()) == []
        open_report(directory, f"#variant={VARIANT}&page=p0")
        expect(tab.locator("dd").first).to_contain_text(EXPECTED_TEXT)
