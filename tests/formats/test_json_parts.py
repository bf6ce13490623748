"""Parsing a JSON file in parts gives the same value as a full parse, without loading the whole file."""

import io
import json
import random
import tracemalloc

import orjson
import pytest

from acopbench import truth
from acopbench.formats import json_parts as module
from acopbench.formats.json_parts import MalformedJsonError, iter_json_parts
from acopbench.model import limits
from acopbench.model.problems import Refused
from acopbench.predictions import open_submission
from engine_files import as_word_dicts, build_label_studio_result, build_label_studio_task
from more_engine_files import as_paddleocr


def generate_value(rng, depth):
    def generate_text():
        return "".join(rng.choices('\\\\""[]{},: ա\n', k=rng.randrange(5)))

    if depth == 3 or (depth and rng.random() < 0.4):
        return rng.choice([generate_text(), generate_text(), 1.5, None])
    items = [generate_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else {generate_text(): item for item in items}


def parse_in_parts(data):
    stream = io.BytesIO(data)
    try:
        items = [(part.key, part.parse_value(stream)) for part in iter_json_parts(stream)]
    except MalformedJsonError:
        return None
    return dict(items) if module.read_first_byte(stream) == b"{" else [value for _, value in items]


def parse_whole_file(data):
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, list | dict) else None


@pytest.mark.parametrize("chunk", [3, 16, 2**18])
def test_parts_match_a_full_parse_even_for_corrupted_json(chunk, monkeypatch):
    monkeypatch.setattr(module, "_CHUNK_BYTES", chunk)
    rng = random.Random(chunk)
    for _ in range(150):
        value = generate_value(rng, 0)
        data = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])).encode()
        assert parse_in_parts(data) == parse_in_parts(b"\xef\xbb\xbf " + data + b"\r\n") == value
        for _ in range(4):
            offset = rng.randrange(len(data) + 1)
            corrupted = (
                data[:offset]
                + bytes(rng.choices(b'\\"[]{},:1 ', k=rng.randrange(2)))
                + data[offset + rng.randrange(2) :]
            )
            assert parse_in_parts(corrupted) == parse_whole_file(corrupted), corrupted


def measure_peak_bytes(function):
    function()  # excludes lazy imports from the measurement
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def build_export(count, **extra):
    box = [build_label_studio_result("a", "transcription", text=["Նոր օր"])]
    return json.dumps(
        [build_label_studio_task(box, f"p{number}.png", number, **extra) for number in range(count)], indent=1
    )


def test_label_studio_export_is_not_fully_loaded_into_memory(tmp_path):
    path = tmp_path / "export.json"
    path.write_text(build_export(300, note="x" * 100_000))
    dataset, peak = measure_peak_bytes(lambda: truth.open_dataset(path))
    assert [page.boxes[0].text for page in dataset.pages] == ["Նոր օր"] * 300
    assert peak < path.stat().st_size / 2


def test_syntax_error_in_the_last_task_reports_its_line(tmp_path):
    start, _, end = build_export(30).rpartition('"rotation": 0')
    (tmp_path / "export.json").write_text(f'{start}"rotation": zero{end}')
    with pytest.raises(Refused) as raised:
        truth.open_dataset(tmp_path / "export.json")
    assert [(problem.kind, problem.line) for problem in raised.value.problems] == [("bad-json", start.count("\n") + 1)]


@pytest.mark.parametrize("kind", ["words", "text", "paddleocr"])
def test_a_file_for_all_pages_may_be_over_the_limit_for_one_page(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PREDICTION_FILE_BYTES", 50_000)
    names, long = [f"p{number}" for number in range(500)], "a" * 20_000
    pages = {
        "words": {name: as_word_dicts([[((0, 0, 9, 9), name + long)]]) for name in names},
        "text": {name: f'{name} "ա"\n{long}' for name in names},
        "paddleocr": {name: as_paddleocr() | {"input_path": f"{name}.png", "note": long} for name in names},
    }[kind]
    path = tmp_path / "results.json"
    path.write_text(json.dumps(list(pages.values()) if kind == "paddleocr" else pages))
    submission, peak = measure_peak_bytes(lambda: open_submission(path, names))
    assert not submission.problems and peak < path.stat().st_size / 3
    for name in names[::100]:
        data = submission.files[name].read_bytes()
        assert (data.decode() if kind == "text" else json.loads(data)) == json.loads(json.dumps(pages[name]))

    path.write_bytes(path.read_bytes()[:-30_000])
    for source in (tmp_path, path):
        assert [problem.kind for problem in open_submission(source, names).problems] == ["bad-json"]
