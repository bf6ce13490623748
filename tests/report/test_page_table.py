"""Properties of the table of page results and of its JSON form."""

import json
from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import acopbench
from acopbench.metrics.metric import Aggregation, Count, Ratio, Statistics
from acopbench.metrics.registry import METRICS
from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.options import Options
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.results.page_result import PAGE_TABLE_VERSION, PageResult, parse_pages, serialize_page
from acopbench.results.page_table import PageTable
from acopbench.results.storage import parse_entry_result, read_result, serialize_entry_result
from acopbench.run.jobs import compute_result
from acopbench.truth import open_dataset
from builders import COLUMNS, read_json
from simulated_results import create_pages, create_result
from small_runs import score_texts, write_dataset
from toy_metric import WordCountError, WordCountStatistics

TRUTH = {"p0": ["բարի լույս"], "p1": ["նոր տարի"]}


class DetailedRateStatistics(Statistics):
    detailed_rate: dict[str, Ratio]
    details: list[Count] | None = None

    def get_ratio(self, variant):
        return self.detailed_rate[variant]


class DetailedRate(WordCountError):
    name, aggregation, statistics_type = "detailed_rate", Aggregation.ERROR_RATE, DetailedRateStatistics


TOY_METRICS = [DetailedRate(), WordCountError()]
COUNTS = st.integers(0, 3) | st.integers(0, 10**6)
UNIT_SCORES = st.none() | st.integers(0, 10**6).map(lambda millionths: millionths / 10**6)
SCALARS = st.sampled_from(["a", "բ", "", 0, 1900, 2.5, True])
RATIOS = st.fixed_dictionaries(dict.fromkeys(VARIANTS, st.tuples(COUNTS, COUNTS)))
PAGE_RESULTS = st.builds(
    PageResult,
    page_name=st.text(max_size=4),
    source=st.sampled_from([None, "s0", "s1"]),
    statistics=st.fixed_dictionaries(
        {
            "detailed_rate": st.builds(DetailedRateStatistics, RATIOS, st.none() | st.lists(COUNTS, max_size=2)),
            "word_count_error": st.builds(WordCountStatistics, UNIT_SCORES),
        }
    ),
    is_missing=st.none() | st.booleans(),
    metadata=st.dictionaries(st.sampled_from(["year", "genre"]), SCALARS),
    mean_confidence=UNIT_SCORES,
    review_reasons=st.sampled_from([None, [], ["unread ink: 20%"]]),
    other_fields=st.dictionaries(st.sampled_from(["later_metric", "note"]), st.sampled_from([None, 0.5, {"a": [1]}])),
)
PAGE_LISTS = st.lists(PAGE_RESULTS, min_size=1, max_size=6)
GROUPINGS = [
    (None, lambda page: None),
    ("source", lambda page: page.source),
    ("year", lambda page: page.metadata.get("year")),
    ("absent_field", lambda page: None),
    (lambda page: len(page.page_name), lambda page: len(page.page_name)),
]
"""Each `group_by`, and a function that returns a page's expected group key."""


def round_trip_pages(pages, metrics, include_details):
    return parse_pages(json.loads(json.dumps([serialize_page(page, include_details) for page in pages])), metrics)


def remove_details(page):
    statistics = {
        name: msgspec.structs.replace(item, details=None) if hasattr(item, "details") else item
        for name, item in page.statistics.items()
    }
    return replace(page, statistics=statistics)


@given(PAGE_LISTS, st.sampled_from(list(VARIANTS)))
def test_groups_partition_the_pages_and_add_up_to_the_total(pages, variant):
    table = PageTable(EvaluationMode.BENCHMARK, TOY_METRICS, VARIANTS, pages)
    for group_by, get_key in GROUPINGS:
        groups = table.split_into_groups(group_by)
        assert list(groups) == list(dict.fromkeys(map(get_key, pages)))
        assert all(list(group) == [page for page in pages if get_key(page) == key] for key, group in groups.items())
        for metric in TOY_METRICS:
            total, aggregates = table.compute_total(metric, variant), table.aggregate(metric, variant, group_by)
            assert aggregates.keys() == groups.keys()
            assert sum(item.numerator for item in aggregates.values()) == total.numerator
            assert sum(item.denominator for item in aggregates.values()) == total.denominator
            assert total.numerator == sum(page.statistics[metric.name].get_ratio(variant)[0] for page in pages)
            for value, numerator, denominator in aggregates.values():
                assert value == (pytest.approx(numerator / denominator, abs=1e-6) if denominator else None)


@given(PAGE_LISTS)
def test_pages_round_trip_with_and_without_details(pages):
    assert round_trip_pages(pages, TOY_METRICS, True) == pages
    assert round_trip_pages(pages, TOY_METRICS, False) == list(map(remove_details, pages))


@given(PAGE_LISTS)
def test_the_fields_of_an_unknown_metric_are_written_back_unchanged(pages):
    records = json.loads(json.dumps(list(map(serialize_page, pages))))
    parsed_pages = parse_pages(records, [WordCountError()])
    assert all("detailed_rate" in page.other_fields for page in parsed_pages)
    assert list(map(serialize_page, parsed_pages)) == records


@pytest.mark.slow
def test_the_built_in_metrics_round_trip():
    pages = list(compute_result(open_dataset("sample"), COLUMNS, Options(jobs=1)).pages)
    assert all(page.statistics[metric.name].details for page in pages for metric in METRICS)
    assert round_trip_pages(pages, METRICS, True) == pages
    assert round_trip_pages(pages, METRICS, False) == list(map(remove_details, pages))


@pytest.fixture
def summary_path(tmp_path):
    return score_texts(write_dataset(tmp_path / "dataset", TRUTH), tmp_path / "output", TRUTH) / "summary.json"


def test_a_later_page_table_version_is_refused(summary_path):
    summary, entry_result = read_json(summary_path), serialize_entry_result(create_result(create_pages([1], [9])))
    assert summary["page_table_version"] == entry_result["page_table_version"] == PAGE_TABLE_VERSION
    later_version = {"page_table_version": PAGE_TABLE_VERSION + 1}
    summary_path.write_text(json.dumps(summary | later_version), "utf-8")
    for load in lambda: read_result(summary_path), lambda: parse_entry_result(entry_result | later_version):
        with pytest.raises(acopbench.Refused, match=f"page_table_version is {PAGE_TABLE_VERSION + 1}") as error:
            load()
        assert error.value.problems[0].kind == "newer-format"


@pytest.mark.parametrize(
    ("field_name", "value"),
    [
        ("page_name", 7),
        ("source", []),
        ("missing", "no"),
        ("metadata", {"year": [1900]}),
        ("mean_confidence", "high"),
        ("edits", {UNFILTERED: -1}),
        ("chars", {UNFILTERED: 0.5}),
        ("page_cer", {UNFILTERED: [1]}),
    ],
)
def test_the_error_for_an_invalid_field_names_the_file_page_and_field(summary_path, field_name, value):
    summary = read_json(summary_path)
    summary["pages"][1][field_name] = value
    summary_path.write_text(json.dumps(summary), "utf-8")
    with pytest.raises(acopbench.Refused, match=rf"(?s)summary\.json.*\[1\]\.{field_name}\b") as error:
        read_result(summary_path)
    assert error.value.problems[0].kind == "damaged-results"


def test_page_metadata_reaches_the_summary_and_changes_no_signature(summary_path, tmp_path):
    metadata = {"year": 1900, "genre": "թերթ", "is_damaged": False}
    page_path = tmp_path / "dataset" / "0.json"
    page_path.write_text(json.dumps(read_json(page_path) | metadata), "utf-8")
    output_directory = score_texts(tmp_path / "dataset", tmp_path / "with-metadata", TRUTH)
    original, summary = read_json(summary_path), read_json(output_directory / "summary.json")
    assert [page.get("metadata") for page in summary["pages"]] == [metadata, None]
    assert (summary["signature"], summary["signatures"]) == (original["signature"], original["signatures"])
    assert list(read_result(output_directory).pages.split_into_groups("year")) == [1900, None]
