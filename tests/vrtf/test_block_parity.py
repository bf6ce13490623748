"""Whole pages of tables, equations and headings, scored by us and by the `vrtf` package with one profile."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import acopbench
from reference_vrtf import compute_reference_profile, compute_reference_score

pytestmark = pytest.mark.slow

FORMULAS = (Path(__file__).parents[1] / "formulas.txt").read_text(encoding="utf-8").splitlines()
TOLERANCES = {"pdflatex": 0.01, "builtin": 0.03}
# Without these the reference draws equations as text, and says so only in its log.
needs_tex = pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftoppm"])), reason="needs TeX and poppler")


def score_page(blocks, image, equations="builtin"):
    [page] = acopbench.vrtf_score([blocks], [image], equations=equations, scale="1000", raw_scans=True)["pages"]
    return page


def load_real_page(real_data, name):
    blocks = json.loads((real_data / "blocks" / "predictions" / f"{name}.json").read_bytes())
    return blocks, real_data / "blocks" / "images" / f"{name}.jpg"


def assert_parity(blocks, image, expected_failed_count):
    pages = {renderer: score_page(blocks, image, renderer) for renderer in TOLERANCES}
    expected = compute_reference_score(image, blocks, pages["builtin"]["profile"])
    for renderer, page in pages.items():
        assert page["vrtf"] == pytest.approx(expected, abs=TOLERANCES[renderer])
        assert page["failed_blocks"] == expected_failed_count


def test_a_real_page_with_a_table_and_headings(real_data):
    blocks, image = load_real_page(real_data, "chemistry")
    page = score_page(blocks, image)
    assert page["vrtf"] == pytest.approx(compute_reference_score(image, blocks, page["profile"]), abs=0.005)
    assert page["failed_blocks"] == 0


@needs_tex
def test_a_real_page_with_equations(real_data):
    blocks, image = load_real_page(real_data, "physics")
    assert_parity(blocks, image, expected_failed_count=4)  # those that end in a full-width comma
    body_height = score_page(blocks, image)["profile"]["body_h_norm"]
    assert body_height == pytest.approx(compute_reference_profile([(image, blocks)]).body_h_norm, abs=0.5)


@needs_tex
@pytest.mark.parametrize(("formulas", "dpi"), [(FORMULAS[:14], 200), (FORMULAS[14:28], 120), (FORMULAS[28:], 300)])
def test_a_page_with_only_equations(tmp_path, formulas, dpi):
    """The scan is rendered by TeX, so any deviation of the built-in renderer lowers the score."""
    pages = "".join(rf"\begin{{formula}}$\displaystyle{{{formula}}}$\end{{formula}}" for formula in formulas)
    preamble = r"\documentclass[multi=formula,border=1pt]{standalone}\usepackage{amsmath,amssymb,bm}"
    (tmp_path / "scan.tex").write_text(rf"{preamble}\begin{{document}}{pages}\end{{document}}")
    for command in "pdflatex -halt-on-error scan.tex", f"pdftoppm -gray -r {dpi} scan.pdf formula":
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    scan, blocks, top = Image.new("L", (8 * dpi, 11 * dpi), 255), [], dpi // 2
    for formula, path in zip(formulas, sorted(tmp_path.glob("formula-*.pgm")), strict=True):
        with Image.open(path) as formula_image:
            scan.paste(formula_image, (dpi, top))
            rect = np.array([dpi, top, dpi + formula_image.width, top + formula_image.height])
        blocks.append({"type": "equation", "bbox": (rect * 1000 // (scan.size * 2)).tolist(), "text": f"$${formula}$$"})
        top += formula_image.height + dpi // 5
    scan.save(tmp_path / "scan.png")
    assert_parity(blocks, tmp_path / "scan.png", expected_failed_count=0)


@pytest.mark.parametrize(
    ("kind", "text", "failed_count"),
    [
        ("equation", r"\def\x{\x}\x " + "a " * 99, 1),
        ("equation", "x+" * 500_000, 1),
        ("table", "<table>" + "<tr><td>a</td><td>12.5</td></tr>" * 10_000, 0),
        ("table", "| " + "a" * 1_000_000 + " |", 0),
        ("text", r"\frac{a " * 125_000, 0),
        ("heading", "a" * 1_000_000, 0),
    ],
    ids=["loop", "long formula", "10,000 rows", "long cell", "nested text", "long word"],
)
def test_an_oversized_block_is_scored_and_counted(kind, text, failed_count):
    page = score_page([{"type": kind, "bbox": [100, 100, 200, 120], "text": text}], Image.new("L", (1000, 1400), 255))
    assert (page["vrtf"], page["failed_blocks"], page["clipped_blocks"]) == (0, failed_count, 1)
