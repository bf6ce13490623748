import json

import pytest

from acopbench.metrics.vrtf.formula_replacements import read_formulas
from acopbench.model.problems import Refused

FORMULAS = {"images/բ.jpg": r"\frac{a}{b}"}
CLEANUP = {"version": 1, "formulas": {"images/բ.jpg": {"cleaned_latex": r"\frac{a}{b}"}, "c.jpg": {"status": "no"}}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("document", [FORMULAS | {"c.jpg": None, "d.jpg": ""}, CLEANUP, {"formulas": FORMULAS}])
def test_both_schemas_in_any_encoding(tmp_path, document, encoding):
    path = tmp_path / "formulas.json"
    path.write_text(json.dumps(document, ensure_ascii=False, indent=1), encoding=encoding, newline="\r\n")
    assert read_formulas(path) == FORMULAS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot be read"),
        (b'{\n"a": "\\alpha"}', "line 2: .*backslash twice"),
        (b'{"a": "\\frac12"}', "backslash twice"),
        (b'{"a": "\xe9"}', "UTF-8"),
        (b'["x"]', "no object"),
        (b'{"a": {"latex": "x"}}', "'a' is not text"),
        (b"[" * 9999, "not JSON"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_rejected_with_its_cause(tmp_path, data, message):
    path = tmp_path / "formulas.json"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(Refused, match=message):
        read_formulas(path)
