"""A randomly corrupted file gives a valid result or a validation error, never another exception."""

import contextlib
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine_files as files
import more_engine_files
from acopbench.model.problems import Refused, format_problems
from acopbench.scale_check.decision import find_scale_problems
from acopbench.scale_check.evidence import collect_scale_evidence
from builders import read_truth

FORMATS = files.WORD_FORMATS + files.BLOCK_FORMATS + list(more_engine_files.FORMATS)
INVALID_TOKENS = [
    "",
    "-1",
    "0",
    "1e999",
    "1e308",
    "nan",
    "9" * 400,
    "x",
    '"',
    ",",
    "\t",
    "\n",
    "<",
    "&",
    "<a>",
    "\0",
    "²",
    "\r",
]
INVALID_VALUES = [None, True, -1, 0, 0.5, 1e308, 10**30, "", "x", [], [[]], [None], {}, {"a": 1}, [1, 2, 3, 4]]


def build_label_studio_export():
    return [
        files.build_label_studio_task(
            [
                files.build_label_studio_result("a", "label", labels=["Text"]),
                files.build_label_studio_result("a", "transcription", text=["ա"]),
            ]
        )
    ]


def build_label_studio_min_export():
    shape = {"points": [[1, 1], [9, 9]], "original_width": 20, "original_height": 30, "labels": ["Text"]}
    return [{"ocr": "p1.png", "annotator": 1, "annotation_id": 1, "label": [shape], "transcription": ["ա"]}]


def iter_entries(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from iter_entries(value[key])


@st.composite
def corrupt_file(draw, write):
    content = write()
    if isinstance(content, bytes):
        content = content.decode()
    if not isinstance(content, str):
        value = json.loads(json.dumps(content))
        if draw(st.integers(0, 3)):
            container, key = draw(st.sampled_from(list(iter_entries(value))))
            if draw(st.integers(0, 3)):
                container[key] = draw(st.sampled_from(INVALID_VALUES))
            else:
                del container[key]
            return json.dumps(value).encode()
        content = json.dumps(value)
    tokens = re.findall(r"\w+|.", content, re.DOTALL)
    for _ in range(draw(st.integers(1, 3))):
        tokens[draw(st.integers(0, len(tokens) - 1))] = draw(st.sampled_from(INVALID_TOKENS + tokens))
    data = "".join(tokens).encode()
    start = draw(st.integers(0, len(data)))
    return draw(st.sampled_from([data, data, data, data[:start], data[:start] + b"\xff" + data[start + 9 :]]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("write", FORMATS)
@given(data=st.data())
@pytest.mark.slow
def test_corrupted_prediction(write, data):
    parsed = files.parse_prediction(data.draw(corrupt_file(write)))
    words = parsed.prediction.words
    assert len(words.rects) == len(words.rows) == len(words.texts)
    assert np.isfinite(words.rects).all() and (words.rects[:, 2:] >= words.rects[:, :2]).all()
    assert all(isinstance(text, str) for text in (*words.texts, *words.rows))
    assert all(problem.file and len(problem.message) < 500 for problem in parsed.problems)
    evidence = collect_scale_evidence(parsed, files.PAGE)
    json.dumps(evidence and vars(evidence), allow_nan=False)
    format_problems(parsed.problems + find_scale_problems([evidence])).encode()


@pytest.mark.parametrize(
    "write", [files.as_alto, files.as_page_xml, build_label_studio_export, build_label_studio_min_export]
)
@given(data=st.data())
def test_corrupted_truth(write, data, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "damaged-truth"
    path.write_bytes(data.draw(corrupt_file(write)))
    with contextlib.suppress(Refused):
        for page in read_truth(path) or ():
            assert len({box.id for box in page.boxes}) == len(page.boxes)
            for box in page.boxes:
                assert np.isfinite(box.rect).all() and all(isinstance(text, str) for text in (box.text, *box.labels))
