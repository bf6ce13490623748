"""A metric or a variant is added in one file, and every output has it."""

import inspect
import json

import lxml.html
import pytest

import acopbench
from acopbench.cli import main
from acopbench.metrics.metric import Metric
from acopbench.metrics.registry import METRICS
from acopbench.model import variants
from acopbench.model.options import Options
from acopbench.run.jobs import compute_result
from acopbench.truth import open_dataset
from acopboard.store import open_store
from acopboard.web import pages
from browser import chromium, tab  # noqa: F401
from builders import COLUMNS, SAMPLE, make_box, make_word, read_json, unpack_release, write_page, write_words
from toy_metric import WordCountError


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """`whole` predicts both words of each page, and `half` only one."""
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        words = [make_word((10, 10, 90, 40), 0, "բարի"), make_word((110, 10, 190, 40), 0, "լույս")]
        write_page(tmp_path, name, [make_box("b", (0, 0, 200, 50), "բարի լույս")])
        write_words(tmp_path / "whole" / f"{name}.csv", words)
        write_words(tmp_path / "half" / f"{name}.csv", words[:1])
    METRICS.append(WordCountError())
    for name in "whole", "half":
        acopbench.evaluate_dataset("truth", name, f"{name}-out", vrtf=False, overlays="none", jobs=1)
    yield tmp_path
    METRICS.pop()


def test_a_new_metric_is_in_the_summary_and_the_terminal(runs, capsys):
    assert main(["evaluate", "--dataset", "truth", "--predictions-dir", "half", "--output-dir", "o", "--no-vrtf"]) == 0
    assert "Word count error    mean" in capsys.readouterr().out
    summary = read_json("o/summary.json")
    assert (summary["word_count_error"], summary["intervals"]["word_count_error"]) == (0.5, [0.5, 0.5])
    assert summary["signatures"]["word_count_error"].endswith("pages:3|word_count_error:1")
    assert "word_count_error" not in summary["signatures"]["region_cer"]


def test_a_new_metric_is_compared(runs, capsys):
    assert acopbench.compare_results("whole-out", "half-out")["word_count_error"]["difference"] == -0.5
    main(["compare", "whole-out", "half-out"])
    assert "Word count error  A 0.0000  B 0.5000" in capsys.readouterr().out


@pytest.mark.slow
def test_a_new_metric_is_in_the_report(runs, tab):  # noqa: F811
    tab.goto((runs / "half-out" / "report.html").as_uri())
    assert tab.locator(".card", has_text="Word count error").locator(".value").inner_text() == "0.500"
    assert tab.locator("table.pages th").last.inner_text() == "Word count error"
    assert tab.locator("table.pages td").last.inner_text() == "0.500"


def test_a_new_metric_is_on_the_board(runs, capsys):
    assert main(["submit", "--dataset", "truth", "--predictions-dir", "half", "--name", "x", "--store", "./s"]) == 0
    capsys.readouterr()
    main(["leaderboard", "--json", "--store", "./s"])
    assert json.loads(capsys.readouterr().out)[0]["word_count_error"] == 0.5
    snapshot = open_store("./s").refresh_snapshot()
    board = lxml.html.fromstring(pages.render_static_board(snapshot.get_board_names(), snapshot))
    headings, cells = (board.xpath(f"(//{part}/tr)[1]/*") for part in ("thead", "tbody"))
    cells_by_heading = {
        heading.text_content(): cell.text_content() for heading, cell in zip(headings, cells, strict=True)
    }
    assert cells_by_heading["Word count error\u00a0↓"] == "0.5000"


def test_the_metric_interface_has_at_most_seven_methods():
    method_names = [name for name, _ in inspect.getmembers(Metric, inspect.isfunction) if not name.startswith("__")]
    assert 0 < len(method_names) <= 7


@pytest.mark.slow
def test_only_reports_call_explain_page(monkeypatch, tmp_path):
    explained_metrics = set()

    def wrap_method(explain_page):
        def record_call(self, *arguments):
            explained_metrics.add(self.name)
            return explain_page(self, *arguments)

        return record_call

    for metric in METRICS:
        monkeypatch.setattr(type(metric), "explain_page", wrap_method(type(metric).explain_page))
    assert compute_result(open_dataset("sample"), COLUMNS, Options(jobs=1)).metrics == METRICS
    predictions, references = [COLUMNS / "rules.csv"], [read_json(SAMPLE / "dataset" / "rules.json")]
    assert acopbench.region_cer(predictions, references, jobs=1)["ocr_region_cer"] > 0
    assert acopbench.page_cer(predictions, references, jobs=1)["page_cer"] > 0
    assert acopbench.vrtf_score(predictions, [SAMPLE / "dataset" / "rules.jpg"], jobs=1)["vrtf"] > 0
    assert explained_metrics == set()
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, jobs=1)
    assert explained_metrics == {metric.name for metric in METRICS}


def test_stored_entries_load_with_a_new_variant(tmp_path, monkeypatch):
    monkeypatch.setitem(variants.VARIANTS, "no_photos", variants.Variant("No photos", "", ("photo",), "p_report.json"))
    monkeypatch.chdir(unpack_release("0.1.0", tmp_path))
    snapshot = open_store(None).refresh_snapshot()
    assert (len(snapshot.entries), snapshot.problems) == (2, [])
    assert "No photos" in pages.render_static_board(["sample"], snapshot)
