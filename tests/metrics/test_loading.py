"""Every way to load the modules, and the contents of their directories."""

import doctest
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import evaluate
import gradio
import pytest
from huggingface_hub import SpaceCard

import acopbench
from acopbench.evaluate_modules import registration
from acopbench.evaluate_modules.registration import EVALUATE_MODULE_NAMES
from acopbench.model.problems import Refused
from mock_hub import MockHub

SAMPLE = Path(acopbench.__file__).with_name("sample")
PREDICTIONS = SAMPLE / "predictions/tesseract-columns"
SCORE_SAMPLE_SCRIPT = """
import json, sys
from pathlib import Path
import evaluate, vrtf as reference

prefix, sample, predictions = sys.argv[1], Path(sys.argv[2]), sorted(Path(sys.argv[3]).iterdir())
rows = [json.loads(path.read_bytes()) for path in sorted(sample.glob("dataset/*.json"))]
cer = evaluate.load(prefix + "ocr_region_cer").compute(predictions=predictions, references=rows)
vrtf = evaluate.load(prefix + "vrtf").compute(predictions=predictions, images=sorted(sample.glob("dataset/*.jpg")))
assert sys.modules["vrtf"] is reference and reference.QualityEvaluationService
print(json.dumps([cer, vrtf["vrtf"]]))
"""
# The code of ocr_page_cer.py in release 0.2.0, of which users have copies. It must not be updated.
RELEASED_SCRIPT = """
import acopbench
import acopbench.metric_module

class OcrPageCer(acopbench.metric_module.PageMetric):
    summary = "Character error rate"
    bibtex = acopbench.metric_module.OWN_CITATION
    page_input = "references"
    takes_text = True

    def score(self, predictions, pages, **options):
        return acopbench.page_cer(predictions, pages, **options)
"""


def run_process(*command, cwd, **environment):
    environment = {**os.environ, "HF_HOME": str(cwd / "hf"), **environment}
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_acopbench(*arguments, cwd):
    return run_process(Path(sys.executable).with_name("acopbench"), *arguments, cwd=cwd)


def score_sample(prefix, cwd, **environment):
    return json.loads(
        run_process(sys.executable, "-c", SCORE_SAMPLE_SCRIPT, prefix, SAMPLE, PREDICTIONS, cwd=cwd, **environment)
    )


@pytest.fixture(scope="module")
def cli_scores(tmp_path_factory):
    directory = tmp_path_factory.mktemp("commands")
    common_options = ["--overlays", "none", "--jobs", "1", "--output-dir"]
    run_acopbench(
        "evaluate",
        "--dataset",
        "sample",
        "--predictions-dir",
        PREDICTIONS,
        "--no-vrtf",
        *common_options,
        "a",
        cwd=directory,
    )
    run_acopbench(
        "vrtf", "--images", SAMPLE / "dataset", "--predictions", PREDICTIONS, *common_options, "b", cwd=directory
    )
    cer, vrtf = (json.loads((directory / name / "summary.json").read_bytes()) for name in "ab")
    return [cer["variants"]["unfiltered"], vrtf["vrtf"]]


@pytest.mark.slow
def test_registered_names_load_offline_and_after_a_404(tmp_path, cli_scores):
    stale_script = tmp_path / f"hf/modules/evaluate_modules/metrics/evaluate-metric--vrtf/{'f' * 64}/vrtf.py"
    stale_script.parent.mkdir(parents=True)
    stale_script.write_text("raise ImportError('an earlier release')")
    run_acopbench("register", cwd=tmp_path)
    assert score_sample("", tmp_path) == cli_scores
    with MockHub() as hub:
        assert score_sample("", tmp_path, HF_ENDPOINT=hub.url, HF_EVALUATE_OFFLINE="0") == cli_scores


@pytest.mark.slow
def test_a_space_loads_by_its_id(tmp_path, cli_scores):
    with MockHub() as hub:
        for name in EVALUATE_MODULE_NAMES:
            script = Path(acopbench.metric_path(name), f"{name}.py")
            hub.add_repo(f"org/{name}", {script.name: script.read_bytes()}, "space")
        assert score_sample("org/", tmp_path, HF_ENDPOINT=hub.url, HF_EVALUATE_OFFLINE="0") == cli_scores


def test_a_script_from_release_0_2_0_still_scores(tmp_path):
    (tmp_path / "ocr_page_cer.py").write_text(RELEASED_SCRIPT)
    module = evaluate.load(str(tmp_path / "ocr_page_cer.py"), cache_dir=str(tmp_path))
    module.add(prediction="բարև", reference="բարի")
    assert module.compute(jobs=1) == acopbench.page_cer(["բարև"], ["բարի"], jobs=1)
    assert module.description.startswith("Character error rate") and "@software{acopbench" in module.citation


def test_metric_path_matches_the_wheel_layout(tmp_path, monkeypatch):
    pyproject = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    included_paths = pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    expected_directory = tmp_path / included_paths["metrics"] / "vrtf"
    for directory in expected_directory, tmp_path / "acopbench/metrics/vrtf":
        directory.mkdir(parents=True)
    monkeypatch.setattr(registration, "__file__", str(tmp_path / "acopbench/evaluate_modules/registration.py"))
    assert Path(acopbench.metric_path("vrtf")).samefile(expected_directory)


def test_an_unknown_metric_is_rejected():
    with pytest.raises(Refused, match="ocr_region_cer or vrtf"):
        acopbench.metric_path("cer")


@pytest.mark.parametrize("name", EVALUATE_MODULE_NAMES)
def test_the_cards_example_runs(name):
    card = Path(acopbench.metric_path(name), "README.md")
    result = doctest.testfile(str(card), module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("name", EVALUATE_MODULE_NAMES)
def test_the_card_describes_a_space(name):
    directory = Path(acopbench.metric_path(name))
    card_data = SpaceCard.load(directory / "README.md").data
    python_version = (Path(__file__).parents[2] / ".python-version").read_text().strip()
    assert (card_data.sdk, card_data.python_version) == ("gradio", python_version)
    assert card_data.sdk_version.split(".")[0] == gradio.__version__.split(".")[0]
    assert (directory / card_data.app_file).is_file()


@pytest.mark.parametrize("name", EVALUATE_MODULE_NAMES)
def test_nothing_asks_an_index_for_acopbench(name):
    """Anyone who registered that name on a package index could have their code run."""
    from evaluate.loading import get_imports

    directory = Path(acopbench.metric_path(name))
    requirements = [line for line in (directory / "requirements.txt").read_text().splitlines() if line[:1] != "#"]
    assert "acopbench" not in "".join(requirements)
    install_hints = {
        install for _, module, install, _ in get_imports(str(directory / f"{name}.py")) if module == "acopbench"
    }
    assert install_hints == {"PATH_OR_GIT_URL_OF_ACOPBENCH"}
