"""A delivery with no truth: batches, odd text, and the pages to check."""

import csv
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import acopbench
from acopbench.metrics.odd_text.ngram_model import CharacterNgramModel, normalize_model_text
from acopbench.model.options import Options
from acopbench.reporting.comparison_text import format_comparison
from acopbench.reporting.region_changes import compare_with_regions
from acopbench.reporting.terminal import format_result
from acopbench.run.jobs import evaluate_delivery, evaluate_submission
from acopbench.truth import open_dataset
from builders import COLUMNS, FIELDS, SAMPLE, read_json, run_command, write_words

ENGLISH_WORDS = (Path(__file__).parents[2] / "LICENSE").read_text(encoding="utf-8").split()[100:]


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def drop_middle_rows(words):
    height = max(float(word["y2"]) for word in words)
    return [word for word in words if not 0.45 < float(word["y1"]) / height < 0.55]


def shuffle_characters(words):
    rng = random.Random(0)
    return [word | {"text": "".join(rng.sample(word["text"], len(word["text"])))} for word in words]


def replace_with_english(words):
    rng, texts = random.Random(0), []
    for word in words:
        start = rng.randrange(len(ENGLISH_WORDS) - 20)
        texts.append(" ".join(ENGLISH_WORDS[start : start + 20])[: len(word["text"])])
    return [word | {"text": text} for word, text in zip(words, texts, strict=True)]


def truncate_file(path):
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"\n", len(data) // 2) + 7])


def write_delivery(directory, dataset, predictions):
    """Writes a batch of intact pages, and a batch of the same pages with one defect each."""
    scans = sorted(path for path in dataset.iterdir() if path.suffix != ".json")
    for batch in "intact", "defective":
        (directory / "scans" / batch).mkdir(parents=True)
    for scan in scans:
        shutil.copy(scan, directory / "scans/intact")
    shutil.copytree(predictions, directory / "ocr/intact")
    for scan, corrupt_words in zip(
        scans, (replace_with_english, drop_middle_rows, shuffle_characters, list), strict=False
    ):
        shutil.copy(scan, directory / "scans/defective" / f"{corrupt_words.__name__}{scan.suffix}")
        write_words(
            directory / "ocr/defective" / f"{corrupt_words.__name__}.csv",
            corrupt_words(read_csv_rows(predictions / f"{scan.stem}.csv")),
        )
    truncate_file(directory / "ocr/defective/list.csv")


def assert_defects_are_flagged(directory, dataset, predictions, sample):
    write_delivery(directory, dataset, predictions)
    paths = "--images", directory / "scans", "--predictions", directory / "ocr", "--output-dir", directory / "out"
    process = run_command("vrtf", *paths, "--language-sample", sample, "--overlays", "none")
    assert process.returncode == 0
    pages = read_csv_rows(directory / "out/pages.csv")
    assert {page["page_name"]: page["check"].partition(":")[0] for page in pages if page["check"]} == {
        "defective/replace_with_english": "odd text",
        "defective/shuffle_characters": "odd text",
        "defective/drop_middle_rows": "unread ink",
        "defective/list": "broken file",
    }
    assert "Pages to check: 4 of" in process.stdout
    batches = read_json(directory / "out/summary.json")["batches"]
    assert [(batch["source"], batch["flagged_page_count"]) for batch in batches] == [("defective", 4), ("intact", 0)]
    intact_scores = [float(page["vrtf"]) for page in pages if page["source"] == "intact"]
    assert batches[1]["vrtf"] == pytest.approx(np.mean(intact_scores), abs=1e-6)
    report = read_json(directory / "out/vrtf_report.json")
    assert report["summary"]["worst_pages"][0]["page_name"] == "defective/list"
    odd_text_rates = [page["odd_text_rate"] for page in report["pages"] if page["odd_text_rate"] is not None]
    assert report["summary"]["odd_text_rate"] == pytest.approx(np.mean(odd_text_rates), abs=1e-6)


@pytest.mark.slow
def test_exactly_the_defective_pages_of_the_sample_are_flagged(tmp_path):
    assert_defects_are_flagged(tmp_path, SAMPLE / "dataset", COLUMNS, "sample")


@pytest.mark.slow
def test_exactly_the_defective_pages_of_a_newspaper_are_flagged(tmp_path, real_data):
    texts = [box.text for page in open_dataset(real_data / "nzz/dataset").pages[:2] for box in page.boxes]
    (tmp_path / "two-pages.txt").write_text("\n".join(texts), encoding="utf-8")
    assert_defects_are_flagged(tmp_path, real_data / "nzz/dataset", real_data / "nzz/abbyy", tmp_path / "two-pages.txt")


@pytest.mark.parametrize("name", ["nzz", "argus"])
def test_odd_text_orders_pages_by_their_noise(real_data, name):
    first, *rest = (
        "\n".join(box.text for box in page.boxes) for page in open_dataset(real_data / name / "dataset").pages
    )
    model, rng = CharacterNgramModel(normalize_model_text(first)), random.Random(0)
    cases = [(text, rng.uniform(0.01, 0.2)) for text in rest for _ in range(10)]
    noisy_texts = (
        "".join(rng.choice(text) if rng.random() < share else char for char in text) for text, share in cases
    )
    rates = [model.find_odd_characters(normalize_model_text(text)).mean() for text in noisy_texts]
    assert np.corrcoef(np.argsort([rates, [share for _, share in cases]]).argsort())[0, 1] >= 0.8


def test_case_digits_line_ends_and_decomposition_are_not_odd():
    assert normalize_model_text("Zü-\nrich,\n 1925") == normalize_model_text("zu\u0308rich, 2007") == "zürich, 0000"


@pytest.mark.parametrize(("content", "message"), [(None, "cannot be read"), (b"\xff", "UTF-8"), (b"abc", "at least")])
def test_a_bad_language_sample_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "sample.txt").write_bytes(content)
    with pytest.raises(acopbench.Refused, match=message):
        acopbench.score_document(SAMPLE / "dataset", COLUMNS, tmp_path / "out", language_sample=tmp_path / "sample.txt")


@pytest.mark.slow
def test_compare_never_calls_more_ink_better(tmp_path):
    for name, corrupt_words in ("a", replace_with_english), ("b", drop_middle_rows):
        for file in COLUMNS.iterdir():
            write_words(tmp_path / "ocr" / file.name, corrupt_words(read_csv_rows(file)))
        options = {"language_sample": "sample", "overlays": "none", "jobs": 1}
        acopbench.score_document(SAMPLE / "dataset", tmp_path / "ocr", tmp_path / name, **options)
    text = format_comparison(compare_with_regions(tmp_path / "a", tmp_path / "b"))
    assert "A covers more of the ink" in text
    assert "B has significantly less odd text" in text
    assert "better" not in text.replace(str(tmp_path), "")


def test_a_large_block_with_little_text_is_flagged_and_names_stay_text(tmp_path):
    for name in "=1+1", "none":
        shutil.copy(SAMPLE / "dataset/rules.jpg", tmp_path / f"{name}.jpg")
    (tmp_path / "unreadable.jpg").write_bytes(b"")
    (tmp_path / "=1+1.json").write_text('[{"type": "text", "bbox": [0, 0, 1000, 1000], "text": "a b"}]')
    for _ in range(2):  # the second run must not take the first run's images for scans
        with pytest.warns(UserWarning, match="none|unreadable"):
            acopbench.score_document(tmp_path, tmp_path, tmp_path / "out", jobs=1)
    review_reasons = [
        (page["page_name"], page["check"].partition(":")[0]) for page in read_csv_rows(tmp_path / "out/pages.csv")
    ]
    assert review_reasons == [("'=1+1", "low VRTF"), ("none", "no prediction"), ("unreadable", "unreadable scan")]
    assert read_json(tmp_path / "out/vrtf_report.json")["summary"]["odd_text_rate"] is None


def test_a_delivery_with_no_readable_prediction_is_refused(tmp_path):
    (tmp_path / "rules.json").write_text('[{"type": "te')
    with pytest.raises(acopbench.Refused, match=r"rules\.json"):
        acopbench.score_document(SAMPLE / "dataset", tmp_path, tmp_path / "out", jobs=1)


def test_evaluate_lists_each_page_with_its_truth_vrtf(tmp_path):
    outcome = evaluate_submission(open_dataset("sample"), COLUMNS, tmp_path, Options(overlays="none", jobs=1))
    summary = outcome.summary
    pages = read_csv_rows(tmp_path / "pages.csv")
    edits, chars = (sum(int(page[f"region_cer_{part}"]) for page in pages) for part in ("edits", "chars"))
    assert round(edits / chars, 6) == summary["ocr_region_cer"]
    assert all(abs(float(page["truth_vrtf"]) - float(page["vrtf"])) < 0.1 for page in pages)
    assert "check" not in pages[0]
    assert f"{summary['vrtf_summary']['truth_vrtf']:.4f}" in format_result(outcome.result, summary)


def test_the_engines_mean_confidence_is_reported_where_it_gives_one(tmp_path):
    header = "level page_num block_num par_num line_num word_num left top width height conf text"
    words = ["5 1 1 1 1 1 300 110 400 50 90 ԸՆԹԵՐՑԱՍՐԱՀԻ", "5 1 1 1 1 2 750 110 340 50 70 ԿԱՆՈՆՆԵՐԸ"]
    (tmp_path / "rules.tsv").write_text("\n".join([header, *words]).replace(" ", "\t"), encoding="utf-8")
    for file in COLUMNS.iterdir():
        if file.stem != "rules":
            write_words(tmp_path / file.name, [{name: word[name] for name in FIELDS} for word in read_csv_rows(file)])
    outcome = evaluate_delivery(SAMPLE / "dataset", tmp_path, tmp_path / "out", Options(overlays="none", jobs=1))
    summary = outcome.summary
    confidences = {page["page_name"]: page["mean_confidence"] for page in read_csv_rows(tmp_path / "out/pages.csv")}
    assert (confidences["rules"], confidences["textbook"]) == ("0.8", "")
    assert summary["mean_confidence"] == summary["vrtf_summary"]["mean_confidence"] == 0.8
    assert "mean confidence: 80.0%" in format_result(outcome.result, summary)


def test_a_defective_file_is_refused_also_once_the_scans_are_cached(tmp_path):
    predictions = shutil.copytree(COLUMNS, tmp_path / "predictions")
    first, second = (
        acopbench.evaluate_dataset("sample", predictions, tmp_path / name, overlays="none") for name in "ab"
    )
    assert first == second
    (predictions / "rules.csv").write_text("x1,y1,x2,y2,text\na,b,c,d,e\n")
    with pytest.raises(acopbench.Refused, match=r"rules\.csv"):
        acopbench.evaluate_dataset("sample", predictions, tmp_path / "c", overlays="none")
