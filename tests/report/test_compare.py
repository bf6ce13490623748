import json
import shutil
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acopbench import compare_results, evaluate_dataset
from acopbench.model.problems import Refused
from acopbench.reporting.comparison_text import format_comparison
from acopbench.reporting.region_changes import compare_with_regions
from builders import COLUMNS
from small_runs import score_texts, write_dataset

TRUTH = {f"p{n}": ["առաջին տող", "երկրորդ տող", "երրորդ տող", "չորրորդ տող"] for n in range(8)}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("compare") / "dataset", TRUTH)


@pytest.fixture(scope="module")
def perfect_result(dataset):
    return score_texts(dataset, dataset.with_name("right"), TRUTH)


@pytest.fixture(scope="module")
def flawed_result(dataset):
    """Page n has n + 1 characters too many in its third box."""
    predictions = {
        name: [*texts[:2], texts[2] + "x" * (n + 1), texts[3]] for n, (name, texts) in enumerate(TRUTH.items())
    }
    return score_texts(dataset, dataset.with_name("wrong"), predictions)


def format_compared_results(path_a, path_b):
    return format_comparison(compare_with_regions(path_a, path_b, "unfiltered", None))


def write_modified_summary(results, directory, modify_summary):
    summary = json.loads((results / "summary.json").read_bytes())
    modify_summary(summary)
    directory.mkdir(exist_ok=True)
    (directory / "summary.json").write_text(json.dumps(summary))
    return directory


def test_a_run_does_not_differ_from_itself(flawed_result):
    result = compare_results(flawed_result, flawed_result / "summary.json")
    assert (result["cer_difference"], result["interval"], result["p_value"]) == (0, [0, 0], 1)
    assert result["pages"] == result["regions"] == []
    assert "No significant difference" in format_compared_results(flawed_result, flawed_result / "summary.json")


def test_the_difference_is_a_minus_b_and_changes_are_sorted_by_size(perfect_result, flawed_result):
    result = compare_results(flawed_result, perfect_result)
    assert result["cer_difference"] == result["cer_a"] == round(36 / (8 * 42), 6)
    assert result["interval"][0] > 0
    assert [page["edit_difference"] for page in result["pages"]] == [8, 7, 6, 5, 4, 3, 2, 1]
    expected_region = {"page_name": "p7", "box_ids": ["b2"], "edit_difference": 8, "cer_a": 0.8, "cer_b": 0}
    assert result["regions"][0] == expected_region
    assert "Region CER (All text)" in format_compared_results(flawed_result, perfect_result)
    assert "B is significantly better" in format_compared_results(flawed_result, perfect_result)
    assert "A is significantly better" in format_compared_results(perfect_result, flawed_result)


def test_regions_are_joined_until_both_runs_cover_the_same_boxes(dataset, tmp_path):
    a = score_texts(dataset, tmp_path / "a", {**TRUTH, "p0": ["առաջին տողx", *TRUTH["p0"][1:]]}, rows=[0, 0, 1, 2])
    b = score_texts(dataset, tmp_path / "b", TRUTH, rows=[0, 1, 1, 2])
    [region_change] = compare_results(a, b)["regions"]
    assert (region_change["page_name"], region_change["box_ids"], region_change["edit_difference"]) == (
        "p0",
        ["b0", "b1", "b2"],
        1,
    )


def test_the_order_of_a_reports_pages_changes_nothing(perfect_result, flawed_result, tmp_path):
    path = shutil.copytree(flawed_result, tmp_path / "reversed") / "region_counts_report.json"
    report = json.loads(path.read_bytes())
    report["pages"].reverse()
    path.write_text(json.dumps(report))
    regions = compare_results(path.parent, perfect_result)["regions"]
    assert len(regions) == 8
    assert regions == compare_results(flawed_result, perfect_result)["regions"]


def test_a_summary_alone_gives_all_but_the_regions(perfect_result, flawed_result, tmp_path):
    result = compare_results(shutil.copy(flawed_result / "summary.json", tmp_path), perfect_result)
    assert result["regions"] is None
    assert result["p_value"] == compare_results(flawed_result, perfect_result)["p_value"]


def test_other_settings_are_refused_by_name(dataset, perfect_result, tmp_path):
    with pytest.raises(Refused, match="signatures differ in watermarks"):
        compare_results(perfect_result, score_texts(dataset, tmp_path / "marked", TRUTH, watermarks=("Պատճեն",)))
    photo, header = (score_texts(dataset, tmp_path / name, TRUTH, filters=(name,)) for name in ("photo", "header"))
    with pytest.raises(Refused, match="filters"):
        compare_results(photo, header, "custom")
    with pytest.raises(Refused, match="Choose from unfiltered"):
        compare_results(perfect_result, photo, "custom")


def test_runs_of_vrtf_alone_are_compared_by_their_published_means(perfect_result, tmp_path):
    def create_vrtf_modifier(*scores):
        pages = [{"page_name": f"p{n}", "source": None, "vrtf": vrtf} for n, vrtf in enumerate(scores)]
        mean = round(fmean(vrtf for vrtf in scores if vrtf is not None), 6)
        fields = {"kind": "vrtf", "vrtf": mean, "intervals": {}, "pages": pages, "page_count": len(pages)}
        return lambda summary: summary.update(fields)

    a = write_modified_summary(perfect_result, tmp_path / "a", create_vrtf_modifier(0.9, 0.8, 0.7, None))
    result = compare_results(
        a, write_modified_summary(perfect_result, tmp_path / "b", create_vrtf_modifier(0.9, 0.5, 0.7, 0.1))
    )
    assert result["cer_difference"] is None
    assert [result["vrtf"][key] for key in ("vrtf_a", "vrtf_b", "difference")] == [0.8, 0.55, 0.25]
    assert [page["page_name"] for page in result["vrtf"]["pages"]] == ["p1"]
    assert "CER" not in format_compared_results(a, tmp_path / "b")
    with pytest.raises(Refused, match="acopbench vrtf"):
        compare_results(a, perfect_result)


def test_each_metric_is_compared_under_its_own_signature(tmp_path):
    def score_sample(name, **options):
        evaluate_dataset("sample", COLUMNS, tmp_path / name, overlays="none", jobs=1, **options)
        return tmp_path / name

    default_result = score_sample("whole")
    result = compare_results(default_result, score_sample("no-vrtf", vrtf=False))
    assert (result["cer_difference"], result["vrtf"], result["not_compared"]) == (0, None, {})
    result = compare_results(default_result, score_sample("figures", figures=True))
    assert (result["cer_difference"], result["vrtf"]) == (0, None)
    assert "VRTF is not compared: their signatures differ in figures" in format_compared_results(
        default_result, tmp_path / "figures"
    )


def test_files_that_cannot_be_used_are_refused_with_the_cause(perfect_result, flawed_result, tmp_path):
    with pytest.raises(Refused, match="cannot be read"):
        compare_results(tmp_path, perfect_result)
    with pytest.raises(Refused, match="acopbench did not write it"):
        compare_results(perfect_result / "overall_accuracy_report.json", perfect_result)
    with pytest.raises(Refused, match="newer acopbench"):
        compare_results(
            write_modified_summary(
                perfect_result, tmp_path, lambda summary: summary.update(format_version=2, pages=None)
            ),
            perfect_result,
        )
    shutil.copy(perfect_result / "summary.json", tmp_path)
    shutil.copy(flawed_result / "overall_accuracy_report.json", tmp_path)
    with pytest.raises(Refused, match="not from the run"):
        compare_results(tmp_path, perfect_result)


@given(st.data(), st.sampled_from([None, "x", -1, 0, 0.5, 10**19, [], {}]))
def test_a_damaged_summary_gives_a_result_or_a_validation_error(perfect_result, flawed_result, data, invalid_value):
    def corrupt_summary(summary):
        page = summary["pages"][0]
        container = data.draw(st.sampled_from([summary, page, page["edits"], page["chars"], summary["variants"]]))
        container[data.draw(st.sampled_from(list(container)))] = invalid_value

    damaged = write_modified_summary(flawed_result, flawed_result.with_name("damaged"), corrupt_summary)
    for pair in (damaged, perfect_result), (perfect_result, damaged):
        try:
            assert "CER" in format_compared_results(*pair)
            assert compare_results(*pair)["metric"]
        except Refused as error:
            assert error.problems[0].kind in ("damaged-results", "newer-format", "incomparable")
