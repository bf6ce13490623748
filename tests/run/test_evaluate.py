"""The files and the terminal output of `evaluate`."""

import re
import shutil

import pytest
from PIL import Image

import acopbench
from acopbench.model.result_files import MANIFEST
from acopbench.model.variants import get_run_variants
from acopbench.results.signature import parse_signature
from acopbench.run.jobs import compute_dataset_signature
from acopbench.truth import open_dataset
from builders import (
    COLUMNS,
    SAMPLE,
    evaluate_pages,
    make_box,
    make_word,
    read_directory_contents,
    read_json,
    run_command,
    write_page,
)

REPORT_FILES = {name: variant.report for name, variant in get_run_variants(("photo",)).items()}

SUMMARY_FIELDS = """total_rows ignored_watermark_rows exactly_one_box exactly_one_box_rate multiple_boxes
    multiple_boxes_rate no_box no_box_rate split_line split_line_rate split_line_rows split_line_rows_rate
    mean_best_coverage ocr_region_count multibox_region_count ocr_region_mean_cer ocr_region_cer ocr_region_cer_buckets
    normal_single_box_region total_detected_word_boxes missing_text_boxes missing_text_box_rate redundant_box_count
    missing_page_count regrouped_page_count"""
PAGE_FIELDS = {"page_name": "p", "predictions_csv": "p.csv", "annotations_json": "p.json"}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    process = run_command("demo", "--output-dir", directory)
    assert process.returncode == 0, process.stderr
    return directory, process.stdout


@pytest.fixture
def partial_predictions(tmp_path):
    directory = shutil.copytree(COLUMNS, tmp_path / "predictions")
    (directory / "newspaper-1.csv").unlink()
    return directory


@pytest.mark.slow
def test_the_demo_writes_four_reports_that_differ_and_prints_them(demo):
    directory, stdout = demo
    cers = [read_json(directory / name)["summary"]["ocr_region_cer"] for name in list(REPORT_FILES.values())[:4]]
    assert len(set(cers)) == 4
    assert all(f"{cer:.2%}" in stdout for cer in cers)
    assert "synthetic" in stdout
    assert re.search("[ա-ֆ]", (directory / REPORT_FILES["unfiltered"]).read_text(encoding="utf-8"))


def test_every_page_has_overlays_of_at_most_2000_pixels(demo):
    for name in open_dataset("sample").names:
        for directory in "region_overlays/unfiltered", "vrtf_overlays":
            assert max(Image.open(demo[0] / directory / f"{name}.png").size) <= 2000
        assert read_json(demo[0] / "region_overlays" / "unfiltered" / f"{name}.json")


def test_a_documents_vrtf_is_the_mean_of_its_pages(demo):
    report = read_json(demo[0] / "vrtf_report.json")
    scores = [page["vrtf"] for page in report["pages"]]
    assert (
        report["summary"]["vrtf"] == round(sum(scores) / len(scores), 6) == read_json(demo[0] / "summary.json")["vrtf"]
    )
    assert report["summary"]["pages_below_70_rate"] == round(sum(score < 0.7 for score in scores) / len(scores), 6)


def test_every_field_of_a_report(tmp_path):
    boxes = [make_box("h", (0, 0, 300, 40), "News", "Headline"), make_box("a", (0, 50, 300, 150), "բարի\nօր։")]
    words = [
        make_word((0, 60, 100, 80), "r1", "բարի"),
        make_word((150, 60, 250, 80), "r2", "օռ:"),
        make_word((0, 900, 300, 920), "w", "Digitized by Google"),
    ]
    write_page(tmp_path, "p", boxes, words)
    evaluate_pages(tmp_path)
    unfiltered_report = read_json(tmp_path / "out" / REPORT_FILES["unfiltered"])
    assert list(unfiltered_report) == ["summary", "pages", "split_line_groups", "ignored_rows", "excluded_labels"]
    assert list(unfiltered_report["summary"]) == ["pair_count", *SUMMARY_FIELDS.split()]
    assert list(unfiltered_report["pages"][0]["summary"]) == SUMMARY_FIELDS.split()

    report = read_json(tmp_path / "out" / REPORT_FILES["all"])
    page = report["pages"][0]
    assert page.items() >= PAGE_FIELDS.items()
    assert page["ocr_regions"] == [
        {
            "region_id": "a",
            "box_ids": ["a"],
            "box_types": ["Text"],
            "gt_boxes": [[0, 50, 300, 150]],
            "gt_box_details": [{"box_id": "a", "box_type": "Text", "labels": ["Text"], "box": [0, 50, 300, 150]}],
            "predicted_box": [0, 60, 250, 80],
            "predicted_line_count": 1,
            "normal_single_box_region": False,
            "text_metrics": {
                "gt_normalized_text": "բարի օր:",
                "pr_normalized_text": "բարի օռ:",
                "gt_char_count": 8,
                "predicted_char_count": 8,
                "char_edit_distance": 1,
                "cer": 0.125,
            },
        }
    ]
    group = {"group_id": "a:r1", "box_id": "a", "box_text": "բարի\nօր։", "fragment_count": 2, "row_ids": ["r1", "r2"]}
    assert (
        report["split_line_groups"]
        == page["split_line_groups"]
        == [group | {"row_texts": ["բարի", "օռ:"]} | PAGE_FIELDS]
    )
    ignored = {
        "row_id": "w",
        "row_text": "Digitized by Google",
        "words": ["Digitized by Google"],
        "reason": "watermark",
    }
    assert report["ignored_rows"] == page["ignored_rows"] == [ignored | PAGE_FIELDS]
    (excluded,) = report["filtered_text_boxes"]
    assert page["filtered_text_boxes"] == [excluded]
    assert (excluded["matched_filters"], excluded["non_armenian_ratio"]) == (["non-armenian", "image-header"], 1)
    assert report["summary"]["filter"] == {
        "filters": ["non-armenian", "image-header"],
        "text_box_count": 2,
        "excluded_box_count": 1,
        "excluded_box_rate": 0.5,
        "included_box_count": 1,
        "threshold": 0.9,
        "labels": report["excluded_labels"],
    }
    assert len(report["excluded_labels"]) == 12


def test_the_returned_summary_equals_the_stored_one(tmp_path):
    write_page(tmp_path, "p", [make_box("a", (0, 0, 90, 40), "ա")], [make_word((0, 0, 90, 40), 0, "ա")])
    assert evaluate_pages(tmp_path) == read_json(tmp_path / "out" / "summary.json")


def test_a_report_larger_than_its_buffer_is_complete(tmp_path):
    for number in range(12):
        write_page(tmp_path, f"p{number}", [make_box("a", (0, 0, 300, 40), "ա" * 60_000)], [])
    evaluate_pages(tmp_path)
    assert len(read_json(tmp_path / "out" / REPORT_FILES["all"])["pages"]) == 12


@pytest.mark.slow
def test_a_missing_page_is_named_and_scored_as_empty(demo, partial_predictions, tmp_path):
    process = run_command(
        "evaluate", "--dataset", "sample", "--predictions-dir", partial_predictions, "--output-dir", tmp_path / "o"
    )
    summary, complete_summary = read_json(tmp_path / "o" / "summary.json"), read_json(demo[0] / "summary.json")
    assert (process.returncode, summary["missing_pages"]) == (0, ["newspaper-1"])
    assert "newspaper-1" in process.stderr
    page = next(page for page in summary["pages"] if page["missing"])
    assert (page["edits"], page["vrtf"]) == (page["chars"], 0)
    assert summary["variants"]["all"]["missing_page_count"] == 1
    assert summary["signature"] == complete_summary["signature"] == compute_dataset_signature(open_dataset("sample"))


@pytest.mark.slow
def test_skipping_missing_pages_marks_the_signature_and_keeps_tau(demo, partial_predictions, tmp_path):
    with pytest.warns(UserWarning, match="partial"):
        summary = acopbench.evaluate_dataset("sample", partial_predictions, tmp_path / "o", skip_missing=True, jobs=1)
    assert parse_signature(summary["signature"])["pages"].startswith("partial-5-of-6")
    complete_pages = read_json(demo[0] / "vrtf_report.json")["pages"]
    assert all(page in complete_pages for page in read_json(tmp_path / "o" / "vrtf_report.json")["pages"])


@pytest.mark.slow
def test_the_signature_depends_on_content_and_not_on_the_path(demo, tmp_path):
    dataset_copy = shutil.copytree(SAMPLE / "dataset", tmp_path / "copy")
    original = read_json(demo[0] / "summary.json")["signature"]

    def get_changed_parts(**options):
        signature_parts = parse_signature(
            acopbench.evaluate_dataset(dataset_copy, COLUMNS, tmp_path / "o", overlays="none", jobs=1, **options)[
                "signature"
            ]
        )
        return [name for name, value in parse_signature(original).items() if signature_parts[name] != value]

    assert get_changed_parts(filters="photo") == []
    assert get_changed_parts(watermarks=["Հին դիվան"]) == ["watermarks"]
    scan = next(path for path in dataset_copy.iterdir() if path.suffix != ".json")
    Image.open(scan).convert("L").point(lambda value: value // 2).save(scan)
    assert get_changed_parts() == ["scans"]


@pytest.mark.slow
def test_a_scan_of_another_size_than_its_truth_states(demo, tmp_path):
    dataset_copy = shutil.copytree(SAMPLE / "dataset", tmp_path / "copy")
    scans = [path for path in dataset_copy.iterdir() if path.suffix != ".json"]
    for path in scans:
        image = Image.open(path).convert("L")
        image.resize((image.width * 2, image.height * 2), Image.Resampling.BILINEAR).save(path)
    summary = acopbench.evaluate_dataset(dataset_copy, COLUMNS, tmp_path / "o", overlays="none", jobs=1)
    assert summary["vrtf"] == pytest.approx(read_json(demo[0] / "summary.json")["vrtf"], abs=0.02)
    Image.open(scans[0]).transpose(Image.Transpose.ROTATE_90).save(scans[0])
    with pytest.raises(acopbench.Refused, match="rotation"):
        acopbench.evaluate_dataset(dataset_copy, COLUMNS, tmp_path / "o", jobs=1)


@pytest.mark.slow
def test_a_new_result_replaces_all_of_the_old_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, filters="photo", overlays="all", jobs=1)
    assert {path.name for path in (tmp_path / "region_overlays").iterdir()} == set(REPORT_FILES)
    acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, vrtf=False, overlays="none", jobs=1)
    expected = {
        "notes.txt",
        MANIFEST,
        "summary.json",
        "pages.csv",
        "region_counts_report.json",
        "characters_report.json",
        "page_cer_report.json",
        "report.html",
        "report_files",
        *list(REPORT_FILES.values())[:4],
    }
    assert {path.name for path in tmp_path.iterdir()} == expected


@pytest.mark.parametrize("options", [[], ["--no-vrtf", "--overlays", "none"]])
@pytest.mark.slow
def test_refused_input_writes_nothing_and_names_every_file(partial_predictions, tmp_path, options):
    for name in "rules", "textbook":
        with (partial_predictions / f"{name}.csv").open("a", encoding="utf-8") as file:
            file.write("left,1,2,3,0,ա\n")
    process = run_command(
        "evaluate",
        "--dataset",
        "sample",
        "--predictions-dir",
        partial_predictions,
        "--output-dir",
        tmp_path / "o",
        *options,
    )
    assert (process.returncode, process.stdout) == (1, "")
    assert "rules.csv, line" in process.stderr
    assert "textbook.csv, line" in process.stderr
    assert not (tmp_path / "o").exists()


def test_a_page_id_is_never_a_path(tmp_path):
    write_page(tmp_path, "good", [make_box("a", (0, 0, 90, 40), "ա")], [make_word((0, 0, 90, 40), 0, "ա")])
    write_page(tmp_path, "../../../escaped", [make_box("a", (0, 0, 90, 40), "ա")], stem="other")
    before = read_directory_contents(tmp_path)
    with pytest.warns(UserWarning, match="no prediction"):
        evaluate_pages(tmp_path, overlays="unfiltered")
    assert all(name in before or name.startswith("out/") for name in read_directory_contents(tmp_path))
    assert len(list((tmp_path / "out" / "region_overlays" / "unfiltered").glob("*.png"))) == 2


def test_vrtf_without_scans_is_refused_with_advice(tmp_path):
    write_page(tmp_path, "p", [make_box("a", (0, 0, 90, 40), "ա")], [])
    with pytest.raises(acopbench.Refused, match="--no-vrtf"):
        evaluate_pages(tmp_path, vrtf=True)


def test_the_result_records_the_format_and_an_explicit_one_is_enforced(tmp_path):
    write_page(tmp_path, "p", [make_box("a", (0, 0, 100, 50), "տող")], [make_word((0, 0, 100, 50), 0, "տող")])
    assert evaluate_pages(tmp_path)["formats"] == evaluate_pages(tmp_path, format="csv")["formats"] == {"csv": 1}
    with pytest.raises(acopbench.Refused, match="Correct --format alto"):
        evaluate_pages(tmp_path, format="alto")


@pytest.mark.slow
def test_a_rate_over_no_regions_is_zero_in_the_kit_report_and_not_printed(tmp_path):
    write_page(tmp_path, "p", [make_box("a", (0, 0, 90, 40), "News")], [])
    path_arguments = "--dataset", "truth", "--predictions-dir", "predictions", "--output-dir", "o"
    process = run_command("evaluate", *path_arguments, "--no-vrtf", cwd=tmp_path)
    assert re.search(r"Armenian only +too little text\n", process.stdout)
    assert read_json(tmp_path / "o" / REPORT_FILES["all"])["summary"]["ocr_region_cer"] == 0


@pytest.mark.parametrize(
    "invalid_arguments", [["--jobs", "0"], ["--jobs", "x"], ["--filter", "x"], ["--scale", "x"], ["--overlays", "x"]]
)
@pytest.mark.slow
def test_wrong_usage_exits_with_2(invalid_arguments, tmp_path):
    process = run_command(
        "evaluate", "--dataset", "sample", "--predictions-dir", COLUMNS, "--output-dir", tmp_path, *invalid_arguments
    )
    assert process.returncode == 2
    assert invalid_arguments[0] in process.stderr.splitlines()[-1]


def test_help_loads_no_heavy_library():
    process = run_command("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "evaluate" in process.stdout
    assert not re.search(r"\| +(numpy|PIL|pyarrow|gradio|huggingface_hub)\n", process.stderr)


def test_a_large_box_is_not_repeated_for_every_split_line(tmp_path):
    texts = {"a": "ա" * 300_000, "b": "բարի"}
    boxes = [make_box(name, (x, 0, x + 400, 900), texts[name]) for name, x in (("a", 0), ("b", 500))]
    words = [make_word((x, y, x + 90, y + 20), f"{x}-{y}", "օր") for x in (0, 100, 500, 600) for y in range(0, 300, 50)]
    words += [make_word((x, y, x + 190, y + 20), f"{x}-{y}", "օր") for x in (0, 500) for y in range(300, 600, 50)]
    write_page(tmp_path, "p", boxes, words)
    evaluate_pages(tmp_path)
    groups = read_json(tmp_path / "out" / REPORT_FILES["unfiltered"])["split_line_groups"]
    assert [group["box_text"] for group in groups] == [texts["a"]] * 4 + [""] * 2 + [texts["b"]] + [""] * 5


def test_words_that_each_cover_every_box_are_refused_past_the_limit(tmp_path):
    boxes = [make_box(f"b{y}", (0, y, 1000, y + 1), "ա") for y in range(1000)]
    write_page(tmp_path, "p", boxes, [make_word((0, 0, 1000, 1000), row, "ա") for row in range(2001)])
    with pytest.raises(acopbench.Refused, match="limit of 2,000,000 times"):
        evaluate_pages(tmp_path)
    write_page(tmp_path, "p", boxes, [make_word((0, row / 4, 1000, row / 4 + 1), row, "ա") for row in range(2001)])
    assert evaluate_pages(tmp_path)["variants"]["unfiltered"]["total_rows"] == 2001
