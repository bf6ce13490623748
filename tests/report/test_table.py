"""`acopbench table`, in each of its formats."""

import csv
import io
import json
import shutil
import subprocess

import lxml.html
import pytest
from markdown_it import MarkdownIt

import acopbench
from acopbench.model.problems import Refused
from acopbench.reporting.interval_plot import write_plot
from acopbench.reporting.table import WRITERS
from acopbench.results.ranking_table import build_ranking_table
from builders import run_command, unpack_release
from small_runs import score_texts, write_dataset

TEXT = "աբգդեզէըթժ" * 3
SPECIAL_NAME = r"""=a_b|*c* <i>&amp; $x^2$ 5% #1 {\relax} ~ [d](e) --f "g" `h' Նé"""


def score_with_errors(dataset, directory, error_count, page_count=12, **options):
    """Scores predictions with `error_count` or `error_count + 1` substitutions per page."""
    pages = {f"p{n}": ["x" * (error_count + n % 2) + TEXT[error_count + n % 2 :]] for n in range(page_count)}
    return score_texts(dataset, directory, pages, **options)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    dataset = write_dataset(directory / "dataset", {f"p{index}": [TEXT] for index in range(12)})
    return {
        "dataset": dataset,
        "bad": score_with_errors(dataset, directory / "bad", 20, page_count=11),
        "odd": score_with_errors(dataset, directory / "odd", 9, name=SPECIAL_NAME),
        "good": score_with_errors(dataset, directory / "good", 1, name="good"),
        "twin": score_with_errors(dataset, directory / "twin", 1, name="twin"),
    }


@pytest.fixture(scope="module")
def table(runs):
    return build_ranking_table([runs[name] for name in ("bad", "odd", "twin", "good")])


def test_json_is_best_first_with_intervals_and_rank_ranges(table):
    records = json.loads(WRITERS["json"](table))
    assert [(record["name"], record["rank"], record["rank_range"], record["tested"]) for record in records] == [
        ("good", 1, [1, 2], True),
        ("twin", 1, [1, 2], True),
        (SPECIAL_NAME, 3, [3, 3], True),
        ("bad-predictions", 4, [4, 4], True),
    ]
    assert records[0]["interval"][0] < records[0]["cer"] == 0.05 < records[0]["interval"][1]


def test_a_name_stays_text_in_markdown_and_missing_pages_are_noted(table):
    page = lxml.html.fromstring(MarkdownIt("js-default", {"html": True}).render(WRITERS["markdown"](table)))
    assert [cell.text for cell in page.xpath("//tbody/tr[3]/td")][:3] == ["3", SPECIAL_NAME, "31.67%"]
    assert "bad-predictions has no prediction for 1 of the pages" in page.text_content()


def test_a_name_is_no_formula_in_csv(table):
    row = list(csv.DictReader(io.StringIO(WRITERS["csv"](table))))[2]
    assert (row["name"][:3], row["best_rank"], row["cer"]) == ("'=a", "3", "0.316667")


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="TeX is not installed")
def test_the_latex_compiles_and_prints_the_name(table, tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\usepackage[landscape]{geometry}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{WRITERS['latex'](table)}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    printed = subprocess.run(
        ["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    for part in "<i>&amp;", "5% #1 {\\relax}", "[d](e) --f", "0546", "31.67%", "1–2":
        assert part in printed


@pytest.mark.slow
def test_the_plot_names_every_system(table, tmp_path):
    write_plot(table, tmp_path / "plot.svg")
    svg = (tmp_path / "plot.svg").read_text("utf-8")
    assert all(part in svg for part in ("good", "twin", "$x^2$", "1–2"))
    with pytest.raises(Refused, match="must end in"):
        write_plot(table, tmp_path / "plot")


def test_a_system_with_no_boxes_puts_the_table_on_page_cer(runs, tmp_path):
    (tmp_path / "chat").mkdir()
    for index in range(12):
        (tmp_path / "chat" / f"p{index}.md").write_text(f"**{TEXT}**", "utf-8")
    acopbench.evaluate_dataset(runs["dataset"], tmp_path / "chat", tmp_path / "out", overlays="none", jobs=1)
    records = json.loads(WRITERS["json"](build_ranking_table([runs["good"], tmp_path / "out"])))
    actual = [(record["name"], record["metric"], record["cer"], record["region_cer"]) for record in records]
    assert actual == [("chat", "page_cer", 0, None), ("good", "page_cer", 0.05, 0.05)]
    with pytest.raises(Refused, match="no Region CER"):
        build_ranking_table([runs["good"], tmp_path / "out"], "region_cer")


def test_one_page_gives_no_test_and_says_so(tmp_path):
    dataset = write_dataset(tmp_path / "dataset", {"p0": [TEXT]})
    table = build_ranking_table(
        [score_with_errors(dataset, tmp_path / f"r{error_count}", error_count, 1) for error_count in (1, 20)]
    )
    assert [(record["tested"], record["interval"]) for record in json.loads(WRITERS["json"](table))] == [
        (False, None)
    ] * 2
    for table_format in "markdown", "latex":
        assert "No test could be run" in WRITERS[table_format](table) and "not tested" in WRITERS[table_format](table)


def test_systems_of_one_name_get_their_paths_and_a_repeated_result_counts_once(runs, tmp_path):
    namesake = score_with_errors(runs["dataset"], tmp_path / "again", 5, name="good")
    table = build_ranking_table([runs["good"], namesake, runs["good"]])
    assert [line.name for line in table.rows] == [f"good ({runs['good']})", f"good ({namesake})"]


def test_incomparable_results_are_refused(runs, tmp_path):
    other = score_with_errors(runs["dataset"], tmp_path / "other", 1, watermarks=("more",))
    with pytest.raises(Refused, match=r"other \(B\).*watermarks"):
        build_ranking_table([runs["good"], runs["twin"], other])
    with pytest.raises(Refused, match="variant 'custom'"):
        build_ranking_table([runs["good"]], variant="custom")
    with pytest.raises(Refused, match="Choose from region_cer"):
        build_ranking_table([runs["good"]], metric_name="wer")


def test_results_of_the_first_release_are_named_after_their_directories(tmp_path):
    summaries = [
        path for path in unpack_release("0.1.0", tmp_path).rglob("summary.json") if b'"evaluate"' in path.read_bytes()
    ]
    assert [line.name for line in build_ranking_table(summaries[:1]).rows] == [summaries[0].parent.name]


@pytest.mark.slow
def test_the_command_prints_json_and_writes_the_plot(runs, tmp_path):
    process = run_command("table", runs["bad"], runs["good"], "--as", "json", "--plot", tmp_path / "plot.pdf")
    assert [record["name"] for record in json.loads(process.stdout)] == ["good", "bad-predictions"]
    assert "no prediction for 1" in process.stderr and (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
