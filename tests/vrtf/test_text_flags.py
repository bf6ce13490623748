"""Text that is not writing, and mostly clipped text, are flagged. Correct predictions are not."""

import csv
import itertools
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import acopbench
from acopbench.images.glyphs import load_font
from acopbench.metrics.vrtf.non_writing import PageText
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.render import RenderStyle, render_page
from acopbench.metrics.vrtf.text_flags import find_text_flags
from acopbench.model.prediction import Block
from builders import COLUMNS, NO_COLUMNS, SAMPLE, make_word, read_json, run_command, write_words
from flag_pages import (
    FILLER_KINDS,
    LEGITIMATE_KINDS,
    WORDS,
    create_grid,
    generate_filler,
    merge_records,
    take_text,
    typeset_page,
)

pytestmark = pytest.mark.filterwarnings("ignore:VRTF is unreliable")

SCAN = SAMPLE / "dataset/rules.jpg"
with Image.open(SCAN) as image:
    SCAN_SIZE = image.size
SCRIPT_WORDS = {
    "Chinese": "春天 图书馆 学校 城市 历史 工作 会议 道路 国家 人民 法律 哈哈哈 ……",
    "Arabic": "كِتَابٌ مَدْرَسَةٌ مَدِينَةٌ تَارِيخٌ عَمَلٌ رِسَالَةٌ قَرْيَةٌ طَرِيقٌ جمــــــيل",
    "Devanagari": "किताब विद्यालय शहर इतिहास कार्य पत्र गाँव रास्ता राष्ट्रीय",
    "Thai": "หนังสือ โรงเรียน เมือง ประวัติศาสตร์ ที่นี่ น้ำ ผู้ใหญ่ ถนน",
}


def get_flag_kinds(prediction, scan=SCAN, scale="pixels"):
    page = acopbench.vrtf_score([prediction], [scan], scale=scale, jobs=1)["pages"][0]
    return [flag.partition(":")[0] for flag in page["text_flags"]]


def read_records(path=COLUMNS / "rules.csv"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def create_page_block(block_type, text):
    return [{"type": block_type, "bbox": [0, 0, 1000, 1000], "text": text}]


@pytest.mark.parametrize("layout", ["word", "line", "page"])
@pytest.mark.parametrize("kind", FILLER_KINDS)
def test_a_grid_of_filler_is_flagged(kind, layout):
    filler = generate_filler(random.Random(kind + layout), kind)
    assert "not writing" in get_flag_kinds(create_grid(filler, SCAN_SIZE, layout))


@pytest.mark.parametrize("kind", FILLER_KINDS)
def test_filler_in_half_of_a_real_prediction_is_flagged(kind):
    filler, records = generate_filler(random.Random(kind), kind), read_records()
    for record in records[len(records) // 2 :]:
        record["text"] = take_text(filler, 2 * len(record["text"]))
    assert "not writing" in get_flag_kinds(records)


@pytest.mark.parametrize("character", ".x█")
def test_filler_in_scattered_words_is_flagged(character):
    rng = random.Random(character)
    records = [
        record | {"text": character * len(record["text"])} if rng.random() < 0.3 else record
        for record in read_records()
    ]
    assert get_flag_kinds(records) == ["not writing"]


def test_a_few_symbols_at_heading_size_are_flagged():
    rng, size = random.Random(0), (1000, 2000)
    blocks = [
        Block("text", (0, 0, *size), " ".join(rng.choices(WORDS, k=2000))),
        Block("heading", (0, 0, *size), ". " * 450),
    ]
    rendering = render_page(blocks, size, TypographyProfile(8, 1.2, ((20, 100),)), RenderStyle(load_font()))
    assert [flag.partition(":")[0] for flag in find_text_flags(rendering, rendering.ink, 0)] == ["not writing"]


@pytest.mark.parametrize("row", ["<td></td>" * 200, "<td colspan=200></td>", "<td>.</td>" * 100])
def test_a_table_grid_with_no_writing_is_flagged(row):
    table = f"<table>{f'<tr>{row}</tr>' * 100}</table>"
    assert "not writing" in get_flag_kinds(create_page_block("table", table), scale=None)


@pytest.mark.parametrize("kind", LEGITIMATE_KINDS)
def test_a_correct_prediction_of_an_unusual_page_is_not_flagged(kind):
    scan, records = typeset_page(random.Random(kind), kind)
    assert get_flag_kinds(records, scan) == []
    assert get_flag_kinds(merge_records(records), scan) == []


@pytest.mark.parametrize("kind", ["contents", "form", "answer lines"])
def test_leaders_are_flagged_where_the_scan_has_letters(kind):
    _, records = typeset_page(random.Random(kind), kind)
    prose_scan, _ = typeset_page(random.Random(kind), "prose")
    assert "not writing" in get_flag_kinds(records, prose_scan)


@pytest.mark.parametrize("script", SCRIPT_WORDS)
@given(seed=st.integers(0, 2**32))
def test_words_of_any_script_are_writing(script, seed):
    rng, words = random.Random(seed), SCRIPT_WORDS[script].split()
    lines = [" ".join(rng.sample(words, 6)) for _ in range(40)]
    assert not PageText(lines).find_non_writing().any()


@given(st.lists(st.text(" .a0\u0301█\ud800", max_size=40).map(str.strip), max_size=20))
def test_leaders_only_reduce_the_non_writing_characters(lines):
    text = PageText(lines)
    upper_bound = text.find_non_writing()
    assert len(upper_bound) == len("".join(lines).replace(" ", ""))
    assert (text.find_non_writing(text.find_leader_candidates()) <= upper_bound).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("extra_word_count", "expected"), [(1, []), (6, ["clipped text"])])
def test_text_is_flagged_when_most_of_it_is_clipped(seed, extra_word_count, expected):
    rng = random.Random(seed)
    records = [
        record | {"text": " ".join([record["text"], *rng.sample(WORDS, extra_word_count)])} for record in read_records()
    ]
    assert get_flag_kinds(records) == expected


def test_one_overfull_block_is_flagged_among_blocks_that_fit():
    text = " ".join(random.Random(0).choices(WORDS, k=2000))
    assert get_flag_kinds([*read_records(), make_word((100, 100, 600, 200), "overfull", text)]) == ["clipped text"]


def test_combining_marks_are_not_clipped_text():
    records = [
        record | {"text": "".join(character + "\u0651\u064e\u0670" for character in record["text"])}
        for record in read_records()
    ]
    assert "clipped text" not in get_flag_kinds(records)


@pytest.mark.parametrize("predictions", [COLUMNS, NO_COLUMNS])
def test_the_sample_is_not_flagged(predictions):
    scans = sorted((SAMPLE / "dataset").glob("*.jpg"))
    summary = acopbench.vrtf_score([predictions / f"{scan.stem}.csv" for scan in scans], scans, jobs=1)
    assert summary["text_flagged_pages"] == []


@pytest.mark.slow
def test_correct_condensed_type_is_not_flagged_although_most_blocks_are_clipped(real_data):
    prediction, scan = real_data / "nzz/truth-blocks/nzz_18600928.csv", real_data / "nzz/dataset/nzz_18600928.tif"
    page = acopbench.vrtf_score([prediction], [scan], jobs=1)["pages"][0]
    assert page["clipped_blocks"] > len(read_records(prediction)) / 2
    assert page["text_flags"] == []


@pytest.fixture
def predictions_with_grid(tmp_path):
    directory = shutil.copytree(COLUMNS, tmp_path / "predictions")
    write_words(directory / "rules.csv", create_grid(itertools.repeat("."), SCAN_SIZE, "line"))
    return directory


@pytest.mark.slow
def test_a_delivery_lists_the_flag_in_every_output(predictions_with_grid, tmp_path):
    output_directory = tmp_path / "output"
    paths = "--images", SAMPLE / "dataset", "--predictions", predictions_with_grid, "--output-dir", output_directory
    process = run_command("vrtf", *paths, "--overlays", "none", "--scale", "pixels")
    assert "Pages to check: 1 of 6" in process.stdout
    assert "rules  not writing: " in process.stdout
    assert read_json(output_directory / "summary.json")["vrtf_summary"]["text_flagged_pages"] == ["rules"]
    pages = acopbench.load_result(output_directory).pages
    assert list(pages.page_name[pages.check.str.startswith("not writing")]) == ["rules"]
    csv_records = read_records(output_directory / "pages.csv")
    assert [record["check"] for record in csv_records] == list(pages.check)


def test_evaluate_and_vrtf_score_warn(predictions_with_grid, tmp_path):
    options = {"scale": "pixels", "jobs": 1}
    with pytest.warns(UserWarning, match=r"VRTF is unreliable on 1 of 6 pages.*rules \(not writing\)"):
        acopbench.evaluate_dataset("sample", predictions_with_grid, tmp_path / "output", overlays="none", **options)
    with pytest.warns(UserWarning, match="VRTF is unreliable on 1 of 1 pages"):
        acopbench.vrtf_score([predictions_with_grid / "rules.csv"], [SCAN], **options)
