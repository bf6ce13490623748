"""The leaderboard's client for the Hugging Face Hub."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_session
from tqdm import tqdm

from acopbench.model.problems import create_validation_error
from acopbench.truth.hub import convert_hub_errors

TIMEOUT_SECONDS = 60
HUB_MISSING = "hub-missing"
_DISABLED_PROGRESS_BAR: Any = partial(tqdm, disable=True)
_NO_REPOSITORY_MESSAGE = (
    "the Hub has no such repository, or the token cannot see it. `acopbench publish` creates one. "
    "For a local directory, start its path with ./"
)


@contextmanager
def open_hub_client(subject: str) -> Iterator[HfApi]:
    """Yields a Hub client, and converts its errors to `Refused` with `subject` as the file."""
    get_session().timeout = httpx2.Timeout(TIMEOUT_SECONDS)  # the default is no timeout
    with convert_hub_errors(subject, create_validation_error(HUB_MISSING, _NO_REPOSITORY_MESSAGE, subject)):
        yield HfApi()


def download_file(repo: str, repo_type: str, commit: str, path: str) -> bytes:
    with open_hub_client(repo) as api, tempfile.TemporaryDirectory() as directory:
        options = {
            "repo_type": repo_type,
            "revision": commit,
            "local_dir": directory,
            "tqdm_class": _DISABLED_PROGRESS_BAR,
        }
        return Path(api.hf_hub_download(repo, path, **options)).read_bytes()


def build_commit_operations(
    files_to_write: Mapping[str, bytes], paths_to_delete: Iterable[str]
) -> list[CommitOperation]:
    return [
        *(CommitOperationAdd(path, data) for path, data in files_to_write.items()),
        *map(CommitOperationDelete, paths_to_delete),
    ]
