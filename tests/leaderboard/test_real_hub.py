"""The one test that reaches the real Hub. It is skipped unless a maintainer sets both of its variables.

It makes private repositories in that namespace, refuses to start if any of them exists, and deletes them at the end.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import HfApi

from acopbench.evaluate_modules.registration import EVALUATE_MODULE_NAMES
from acopboard.hub import build_commit_operations
from acopboard.publishing import LEADERBOARD_SPACE_NAME, RESULTS_REPO_NAME
from board_entries import create_hub_pages
from board_server import ACOPBENCH_COMMAND

TOKEN, NAMESPACE = (os.environ.get(f"ACOPBENCH_TEST_HUB_{name}") for name in ("TOKEN", "NAMESPACE"))


def run_round_trip(endpoint, token, namespace, directory):
    api = HfApi(endpoint=endpoint, token=token)
    dataset, store, space = (
        f"{namespace}/{name}" for name in ("acopbench-test-pages", RESULTS_REPO_NAME, LEADERBOARD_SPACE_NAME)
    )
    kinds = {dataset: "dataset", store: "dataset", space: "space"} | {
        f"{namespace}/{name}": "space" for name in EVALUATE_MODULE_NAMES
    }
    existing = [repo for repo, kind in kinds.items() if api.repo_exists(repo, repo_type=kind)]
    assert existing == [], "This test deletes these repositories, so give it a namespace that has none of them."

    def run_command(*arguments):
        environment = os.environ | {"HF_ENDPOINT": endpoint, "HF_TOKEN": token, "HF_HUB_DISABLE_XET": "0"}
        return subprocess.check_output([*ACOPBENCH_COMMAND, *arguments], cwd=directory, env=environment, text=True)

    files, predictions = create_hub_pages(2)
    (directory / "p.zip").write_bytes(predictions)
    scoring_arguments = "--dataset", dataset, "--predictions-dir", "p.zip"
    publish_arguments = "publish", "--namespace", namespace, "--dataset", dataset, "--static", "--private"
    try:
        api.create_repo(dataset, repo_type="dataset", private=True)
        api.create_commit(
            dataset, build_commit_operations(files, []), commit_message="Add two pages", repo_type="dataset"
        )
        run_command("pull", "--dataset", dataset, "--output-dir", "pulled")
        assert {"p1", "p2"} <= {path.stem for path in (directory / "pulled").iterdir()}
        run_command("evaluate", *scoring_arguments, "--output-dir", "out")
        assert json.loads((directory / "out/summary.json").read_bytes())["ocr_region_cer"] == 0.5
        run_command(*publish_arguments)
        assert "rank 1 of 1" in run_command("submit", *scoring_arguments, "--name", "Half right", "--store", store)
        assert "unchanged" in run_command("rescore", "--store", store)
        run_command(*publish_arguments)
        page = api.hf_hub_download(space, "index.html", repo_type="space", local_dir=directory / "space")
        assert "Half right" in Path(page).read_text("utf-8")
    finally:
        for repo, kind in kinds.items():
            api.delete_repo(repo, repo_type=kind, missing_ok=True)


@pytest.mark.slow
@pytest.mark.skipif(not (TOKEN and NAMESPACE), reason="ACOPBENCH_TEST_HUB_TOKEN or _NAMESPACE is not set")
def test_pull_evaluate_publish_and_submit_on_the_real_hub(tmp_path):
    run_round_trip("https://huggingface.co", TOKEN, NAMESPACE, tmp_path)


@pytest.mark.slow
def test_the_same_steps_on_the_fake_hub_delete_their_repositories(hub, tmp_path):
    run_round_trip(hub.url, hub.token, "org", tmp_path)
    assert hub.repos == {}
