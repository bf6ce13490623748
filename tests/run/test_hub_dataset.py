"""The upstream kit's command line, on real pages that a mock Hub serves."""

import subprocess
import sys
from pathlib import Path

import pytest

import acopbench
from builders import read_json
from dataset_factories import SHAPES, convert_row, encode_shards, load_real_rows
from mock_hub import MockHub

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "scripts" / "evaluate_from_hf.py"


def run_kit_script(real_data, directory, shape, convention, *options):
    """Returns the summary, and the fraction of the dataset's bytes that were fetched."""
    files = encode_shards(
        [convert_row(row, shape, *convention) for row in load_real_rows(real_data / "nzz" / "dataset")], 2
    )
    with MockHub() as hub:
        hub.add_repo("org/nzz", files)
        command = [sys.executable, SCRIPT, "--dataset", "org/nzz", "--predictions-dir", real_data / "nzz" / "abbyy"]
        env = hub.build_env(HF_HOME=str(directory / "hf"), ACOPBENCH_CACHE=str(directory / "cache"))
        subprocess.run(
            [*command, "--output-dir", directory / "out", *options], env=env, check=True, capture_output=True
        )
        summary = read_json(directory / "out" / "summary.json")
        assert f"commit:{hub.get_repo('org/nzz').refs['main']}|" in summary["signature"]
        return summary, hub.bytes_served / sum(map(len, files.values()))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("convention", [("corners", "pixels"), ("xywh", "pixels"), ("xywh", "percent")], ids="-".join)
def test_every_shape_and_convention_gives_the_same_cer_from_few_bytes(real_data, tmp_path, shape, convention):
    summary, fetched_fraction = run_kit_script(
        real_data, tmp_path, shape, convention, "--no-vrtf", "--overlays", "none"
    )
    assert summary["ocr_region_cer"] == read_json(real_data / "expected.json")["nzz"]["abbyy"]["ocr_region_cer"]
    assert fetched_fraction < 0.05


def test_a_run_with_scans_gives_the_page_results_of_the_local_dataset(real_data, tmp_path):
    summary, _ = run_kit_script(real_data, tmp_path, "lists", ("xywh", "percent"))
    local_summary = acopbench.evaluate_dataset(
        real_data / "nzz" / "dataset", real_data / "nzz" / "abbyy", tmp_path / "local"
    )
    assert summary["pages"] == local_summary["pages"]
    assert len(list((tmp_path / "out" / "vrtf_overlays").iterdir())) == 4
