"""The examples in the docs run, and their links resolve."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acopbench.cli.parser import build_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = ["scoring-a-model.md", "checking-a-delivery.md", "owning-a-dataset.md", "running-a-board.md"]


def extract_code_blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def read_doc_page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize(
    "example", extract_code_blocks("python", read_doc_page("python.md").partition("\n## A result in pandas")[0])
)
@pytest.mark.slow
def test_the_python_examples_run_as_plain_scripts_without_evaluate(example, tmp_path):
    script = tmp_path / "example.py"
    script.write_text(f"{example}\nimport sys\nassert 'evaluate' not in sys.modules\n", encoding="utf-8")
    process = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("guide", GUIDES)
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_a_guide_runs_from_an_empty_directory(guide, tmp_path):
    text = read_doc_page(guide)
    if functions := extract_code_blocks("python", text):
        (tmp_path / "my_ocr.py").write_text(functions[0], encoding="utf-8")
    # The leaderboard's server runs until it is stopped, and has tests of its own.
    commands = [block for block in extract_code_blocks("sh", text) if not block.startswith("acopbench leaderboard")]
    script = "".join(['acopbench() { "$PYTHON" -m acopbench "$@"; }\n', *commands])
    environment = os.environ | {"PYTHON": sys.executable, "HF_HUB_OFFLINE": "1"}
    process = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_every_option_has_a_help_text_and_is_documented():
    documented = set(re.findall(r"--[a-z-]+", " ".join(page.read_text("utf-8") for page in PAGES)))
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    options = [action for command in commands.choices.values() for action in command._actions]
    assert [option.dest for option in options if not option.help] == []
    assert {flag for option in options for flag in option.option_strings} - documented == {"-h"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
