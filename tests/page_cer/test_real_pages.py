import csv
import random

import pytest
from rapidfuzz.distance import Levenshtein

import acopbench
from builders import read_json


@pytest.fixture(scope="module")
def nzz(real_data):
    return {path.stem: read_json(path) for path in sorted((real_data / "nzz/dataset").glob("*.json"))}


def get_box_texts(page):
    return [box["transcription"] for box in page["annotations"]]


def score_pages(predictions, nzz):
    return acopbench.page_cer(predictions, list(nzz.values()))


@pytest.mark.parametrize(("engine", "max_cer"), [("abbyy", 0.0544), ("tesseract", 0.1334)])
def test_engines_on_newspapers(real_data, nzz, engine, max_cer):
    assert (
        max_cer - 0.005
        < score_pages([real_data / f"nzz/{engine}/{name}.csv" for name in nzz], nzz)["page_cer"]
        <= max_cer
    )


def test_the_truth_shuffled_is_perfect_and_written_twice_is_not(nzz):
    shuffled = [
        "\n\n".join(random.Random(0).sample(box_texts, len(box_texts)))
        for box_texts in map(get_box_texts, nzz.values())
    ]
    assert score_pages(shuffled, nzz)["edits"] == 0
    twice = score_pages([f"{text}\n\n{text}" for text in shuffled], nzz)
    assert (round(twice["page_cer"], 2), twice["extra"], twice["looping_page_count"]) == (1, twice["edits"], 4)


def test_lines_read_across_the_columns_are_misplaced(real_data, nzz):
    def join_lines_across_columns(name):
        with (real_data / f"nzz/truth-lines/{name}.csv").open(encoding="utf-8", newline="") as file:
            lines = sorted(csv.DictReader(file), key=lambda line: (float(line["y1"]), float(line["x1"])))
        return "\n".join(line["text"] for line in lines)

    result = score_pages(list(map(join_lines_across_columns, nzz)), nzz)
    assert 0.6 < result["page_cer"] < 0.70
    assert result["misplaced"] > 0.8 * result["edits"]


def test_model_refusals_commentary_and_duplicated_pages_are_classified(real_data, tmp_path):
    def evaluate_model(model):
        directory = real_data / "chat-models"
        acopbench.evaluate_dataset(directory / "truth", directory / model, tmp_path / model, jobs=1)
        result = read_json(tmp_path / model / "page_cer_report.json")["pages"]
        assert all(Levenshtein.distance(page["truth_text"], page["predicted_text"]) == page["edits"] for page in result)
        return result

    refusals = [page for page in evaluate_model("openai_simple") if len(page["predicted_text"]) < 200]
    assert refusals
    assert all(page["missed"] > 0.95 * page["chars"] for page in refusals)
    assert all(page["page_cer"] > 0.7 and not page["loops"] for page in evaluate_model("anthropic_simple"))
    doubled = [page for page in evaluate_model("transkribus_inferenced") if page["loops"]]
    assert [page["extra"] > 0.9 * page["chars"] for page in doubled] == [True, True]
