"""Every output has an added metric's values, and `lower_is_better` alone decides its ranks, verdicts and labels."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import lxml.html
import pytest
from playwright.sync_api import expect

import acopbench
from acopbench.cli import main
from acopbench.metrics.metric import AnyMetric
from acopbench.metrics.registry import METRICS
from acopbench.model.variants import UNFILTERED
from acopbench.reporting.html import describe_metric
from acopbench.results.ranking import rank_results
from acopbench.results.storage import read_result
from acopboard.ranking import build_rankings
from acopboard.store import open_store
from acopboard.web import comparison, pages
from browser import chromium, tab  # noqa: F401
from builders import read_json
from small_runs import get_predictions_directory, score_texts, write_dataset
from toy_metric import WordCountError
from toy_metric_subclasses import HigherIsBetterMean, HigherIsBetterRate, WordCountErrorRate

# ruff: noqa: F811

TRUTH = {f"p{index}": ["բարի"] * (4 + index % 2) for index in range(6)}
# `low` omits 1 word per page and `high` 3. `low` has the higher CER, so CER's order differs from the toy metric's.
PREDICTIONS = {
    "low": {name: ["լույս"] * (len(texts) - 1) for name, texts in TRUTH.items()},
    "high": {name: texts[3:] for name, texts in TRUTH.items()},
}
PAGE_VALUES = {"low": [0.25, 0.2] * 3, "high": [0.75, 0.6] * 3}


@dataclass(frozen=True)
class ToyRuns:
    metric: AnyMetric
    directory: Path
    """Contains `dataset`, `store`, and the output directories `low` and `high`."""
    values: dict[str, float]
    """The expected score, by system name."""
    texts: dict[str, str]
    """The expected formatted score, by system name."""

    @property
    def names(self):
        """In the expected rank order."""
        return ["low", "high"] if self.metric.lower_is_better else ["high", "low"]

    @property
    def paths(self):
        return [self.directory / name for name in self.names]

    @property
    def direction(self):
        return "lower" if self.metric.lower_is_better else "higher"

    @property
    def arrow(self):
        return "↓" if self.metric.lower_is_better else "↑"


@pytest.fixture(
    scope="module",
    params=[WordCountError, HigherIsBetterMean, WordCountErrorRate, HigherIsBetterRate],
    ids=["mean-lower", "mean-higher", "rate-lower", "rate-higher"],
)
def runs(request, tmp_path_factory):
    metric = request.param()
    directory = tmp_path_factory.mktemp("toy")
    dataset = write_dataset(directory / "dataset", TRUTH)
    METRICS.append(metric)
    try:
        for name, texts in PREDICTIONS.items():
            predictions = get_predictions_directory(score_texts(dataset, directory / name, texts, name=name))
            options = ["--dataset", dataset, "--predictions-dir", predictions, "--store", directory / "store"]
            assert main(["submit", "--name", name, *map(str, options)]) == 0
        if metric.aggregation.is_error_rate:
            yield ToyRuns(metric, directory, {"low": 0.222222, "high": 0.666667}, {"low": "22.22%", "high": "66.67%"})
        else:
            yield ToyRuns(metric, directory, {"low": 0.225, "high": 0.675}, {"low": "0.2250", "high": "0.6750"})
    finally:
        METRICS.remove(metric)


@pytest.fixture
def run_main(capsys):
    """A function that runs a command in this process, where the toy metric is registered, and returns its stdout."""

    def run_main(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return run_main


def load_snapshot(runs):
    return open_store(str(runs.directory / "store")).refresh_snapshot()


def compute_rankings(runs, metric_name):
    snapshot = load_snapshot(runs)
    return build_rankings(snapshot.get_scored_entries(*snapshot.get_board_names()), metric_name=metric_name)


def test_the_summary_has_the_value_interval_and_signature(runs):
    for name, path in zip(runs.names, runs.paths, strict=True):
        summary = read_json(path / "summary.json")
        interval = summary["intervals"]["word_count_error"]
        low, high = interval[UNFILTERED] if runs.metric.aggregation.is_error_rate else interval
        assert low < summary["word_count_error"] == runs.values[name] < high
        assert summary["signatures"]["word_count_error"].endswith("pages:6|word_count_error:1")


def test_the_terminal_has_the_value(runs, run_main, tmp_path):
    inputs = ["--dataset", runs.directory / "dataset", "--predictions-dir", runs.directory / "low-predictions"]
    lines = run_main("evaluate", *inputs, "--output-dir", tmp_path, "--no-vrtf", "--jobs", 1).splitlines()
    [index] = [index for index, line in enumerate(lines) if line.startswith("Word count error")]
    assert lines[index].split()[3] == ("corpus" if runs.metric.aggregation.is_error_rate else "mean")
    assert lines[index + 1].split()[2] == runs.texts["low"]


def test_pages_csv_and_load_result_have_the_page_values(runs):
    for name, path in zip(runs.names, runs.paths, strict=True):
        rows = csv.DictReader((path / "pages.csv").read_text("utf-8-sig").splitlines())
        assert [float(row["word_count_error"]) for row in rows] == PAGE_VALUES[name]
        assert acopbench.load_result(path).pages.word_count_error.tolist() == PAGE_VALUES[name]
        frames = acopbench.load_result(path, metric="word_count_error")
        assert frames.summary["word_count_error"] == runs.values[name]
        column = "cer" if runs.metric.aggregation.is_error_rate else "word_count_error"
        assert frames.pages[column].tolist() == PAGE_VALUES[name]
        with pytest.raises(acopbench.Refused, match="no regions table for Word count error"):
            len(frames.regions)


def test_ranks_follow_the_direction(runs):
    better, worse = map(read_result, runs.paths)
    ranks = rank_results([worse, better], runs.metric, UNFILTERED)
    assert [(item.result_index, item.rank_range) for item in ranks] == [(1, (1, 1)), (0, (2, 2))]


def test_compare_has_the_values_and_the_verdict(runs, run_main):
    for (name_a, name_b), winner in (runs.names, "A"), (runs.names[::-1], "B"):
        paths = runs.directory / name_a, runs.directory / name_b
        lines = run_main("compare", *paths, "--metric", "word_count_error").splitlines()
        assert lines[3].startswith("Word count error")
        assert lines[3].endswith(f"A {runs.texts[name_a]}  B {runs.texts[name_b]}")
        assert lines[5] == f"  {winner} is significantly better."
        figures = acopbench.compare_results(*paths)["word_count_error"]
        value_a, value_b = runs.values[name_a], runs.values[name_b]
        assert (figures["word_count_error_a"], figures["word_count_error_b"]) == (value_a, value_b)
        assert figures["difference"] == round(value_a - value_b, 6) and figures["p_value"] < 0.05


@pytest.mark.parametrize(("table_format", "separator"), [("markdown", "|"), ("latex", "&")])
def test_text_tables_follow_the_direction(runs, run_main, table_format, separator):
    text = run_main("table", *runs.paths[::-1], "--metric", "word_count_error", "--as", table_format)
    rows = [
        [cell.strip() for cell in line.strip("|").split(separator)] for line in text.replace("\\%", "%").split("\n")
    ]
    assert [(*row[:3], row[4]) for row in rows if row[0].isdigit()] == [
        (str(number), name, runs.texts[name], str(number)) for number, name in enumerate(runs.names, 1)
    ]
    assert f"{runs.direction} is better" in text


@pytest.mark.parametrize("table_format", ["csv", "json"])
def test_data_tables_follow_the_direction(runs, run_main, table_format):
    text = run_main("table", *runs.paths[::-1], "--metric", "word_count_error", "--as", table_format)
    records = json.loads(text) if table_format == "json" else csv.DictReader(text.splitlines())
    value_key = "cer" if runs.metric.aggregation.is_error_rate else "word_count_error"
    assert [(int(item["rank"]), item["name"], float(item[value_key]), item["metric"]) for item in records] == [
        (number, name, runs.values[name], "word_count_error") for number, name in enumerate(runs.names, 1)
    ]


@pytest.mark.slow
def test_the_plot_follows_the_direction(runs, run_main, tmp_path):
    run_main("table", *runs.paths[::-1], "--metric", "word_count_error", "--plot", tmp_path / "plot.svg")
    # Matplotlib writes each label as a comment, in drawing order.
    labels = [comment.text.strip() for comment in lxml.html.parse(tmp_path / "plot.svg").xpath("//comment()")]
    assert [label for label in labels if label in runs.names] == runs.names
    assert any(label.startswith("Word count error") for label in labels)
    assert any(label.endswith("%") for label in labels) == runs.metric.aggregation.is_error_rate


def test_the_report_data_has_the_direction(runs):
    description = describe_metric(runs.metric)
    assert description["lower_is_better"] == runs.metric.lower_is_better
    assert description["is_percentage"] == runs.metric.aggregation.is_error_rate


@pytest.mark.slow
def test_the_reports_have_the_values_direction_and_verdict(runs, tab, open_report, tmp_path):
    open_report(runs.directory / "low")
    card = tab.locator(".card", has_text="Word count error")
    is_error_rate = runs.metric.aggregation.is_error_rate
    expect(card.locator(".value")).to_have_text("22.22%" if is_error_rate else "0.225")
    expect(card).to_contain_text(f"{runs.arrow} {runs.direction} is better")
    column_index = [text.strip() for text in tab.locator("table.pages th").all_text_contents()].index(
        "Word count error"
    )
    cell = tab.locator("table.pages tr", has_text="p1").locator("th, td").nth(column_index)
    expect(cell).to_have_text("20.00%" if is_error_rate else "0.200")
    for metric_name in None, "word_count_error":
        acopbench.compare_results(*runs.paths, metric=metric_name, output_dir=tmp_path / str(metric_name))
        open_report(tmp_path / str(metric_name))
        tab.get_by_role("button", name="‹ Back").click()
        expect(card).to_contain_text("A is significantly better")


def test_leaderboard_rows_follow_the_direction(runs, run_main):
    text = run_main("leaderboard", "--json", "--metric", "word_count_error", "--store", runs.directory / "store")
    assert [(row["rank"], row["rank_range"], row["name"], row["word_count_error"]) for row in json.loads(text)] == [
        (number, [number, number], name, runs.values[name]) for number, name in enumerate(runs.names, 1)
    ]


def test_the_board_has_a_column_and_a_ranking(runs):
    snapshot = load_snapshot(runs)
    [board_name] = snapshot.get_board_names()
    by_cer, by_toy = (
        pages.render_board(board_name, name, compute_rankings(runs, name), snapshot, False)
        for name in ("region_cer", "word_count_error")
    )
    assert f"Word count error\u00a0{runs.arrow}" in by_cer
    assert f"{runs.direction.title()} is better" in by_toy
    for html, expected_names in (by_cer, ["high", "low"]), (by_toy, runs.names):
        rows = lxml.html.fromstring(html).xpath("//tbody/tr")
        assert [row.findtext(".//bdi") for row in rows] == expected_names
        assert all(runs.texts[name] in row.text_content() for name, row in zip(expected_names, rows, strict=True))


@pytest.mark.slow
def test_the_static_board_ranks_by_the_selected_metric(runs, tab, tmp_path):
    snapshot = load_snapshot(runs)
    (tmp_path / "index.html").write_text(pages.render_static_board(snapshot.get_board_names(), snapshot), "utf-8")
    tab.goto((tmp_path / "index.html").as_uri() + "?metric=word_count_error")
    rows = tab.locator("tbody tr:visible")
    expect(rows.locator("bdi")).to_have_text(runs.names)
    expect(rows).to_contain_text([runs.texts[name] for name in runs.names])
    assert tab.errors == []


@pytest.mark.parametrize(("name_a", "name_b"), [("low", "high"), ("high", "low")])
def test_the_compare_pane_names_the_better_system(runs, name_a, name_b):
    service = SimpleNamespace(get_rankings=lambda *_: compute_rankings(runs, "word_count_error"))
    view = {"board": "dataset", "variant": UNFILTERED, "metric": "word_count_error", "a": name_a, "b": name_b}
    html = comparison.render_comparison(service, view)
    better, worse = runs.names
    assert f"<bdi>{better}</bdi> is significantly better than <bdi>{worse}</bdi>" in html
    assert f"{runs.texts[better]} against {runs.texts[worse]}" in html
    expected_difference = "44.44 points" if runs.metric.aggregation.is_error_rate else "0.4500"
    assert f"The lead is {expected_difference} (95% interval" in " ".join(html.split())
