import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acopbench.model.prediction import Words
from acopbench.model.rows import group_into_rows
from acopbench.text.normalization import normalize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("мои\u0306", "мой"),
        ("№ 5…", "№ 5…"),
        ("ձ\u200bյ\u2060ո\ufeffւն", "ձյուն"),
        ("գա\u00adրուն", "գարուն"),
        ("գա\u00ad\nրուն", "գարուն"),
        ("գա\u00ad", "գա-"),
        ("Այո։ Գ․ ինքը՝ կ՚ըսէ l’an", "Այո: Գ. ինքը` կ'ըսէ l'an"),
        ("a֊b‐c‑d¬e⸗f", "a-b-c-d-e-f"),
        ("ﬁﬄﬅ ﬓﬗ", "fifflſt մնմխ"),
        (" մեկ\t\u00a0երկու\r\n", "մեկ երկու"),
        ("աշ֊\nխար¬ հ", "աշխարհ"),
        ("1914- 18, Ա - Բ, x²- y", "1914- 18, Ա - Բ, x²- y"),
        ("- ա", "- ա"),
        ("արեւ ե- ւ ﬔւ", "արև և մև"),
        ("Եւ եվ", "Եւ եվ"),
    ],
)
def test_normal_form(text, expected):
    assert normalize_text(text) == expected


@given(st.text(" \t\n\u00a0\u200b\u2060\ufeff\u3000\u00ad-ա", max_size=4))
def test_a_word_is_empty_exactly_when_its_normalized_text_is_empty(text):
    rows = group_into_rows(Words(np.array([[0.0, 0, 5, 5]]), ["0"], [text]))
    assert bool(rows.ids) == bool(normalize_text(text))
