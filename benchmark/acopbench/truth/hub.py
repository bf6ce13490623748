"""A dataset on the Hub at one commit: its list of files, and parts of them. Both are cached for offline use."""

import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import orjson
from huggingface_hub import HfApi, constants, errors, hf_hub_download, hf_hub_url, snapshot_download
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff, tqdm

from acopbench.model.problems import Refused, create_validation_error
from acopbench.system import cache, files
from acopbench.truth.options import DatasetOptions
from acopbench.truth.splits import CARD_FILES, get_local_split_paths, is_parquet, parse_shard_count

_LISTING_VERSION = "2"
_TIMEOUT_SECONDS = 30
_UNREACHABLE, _RATE_LIMITED = "hub-unreachable", "hub-limit"
# If the Hub denies a Xet token, hf_xet's error has the status only in its text.
_XET_STATUS = re.compile(r"\b(401|403|429) (?:Unauthorized|Forbidden|Too Many Requests)")
_LOGIN_ADVICE = "log in with `hf auth login`, or set HF_TOKEN"


class _ProgressBar(tqdm):
    monitor_interval = 0  # starts no thread, which would outlive the download and make a later fork unsafe


@dataclass(frozen=True)
class DatasetRepository:
    id: str
    commit: str
    endpoint: str = field(default_factory=lambda: constants.ENDPOINT)

    def get_cache_key(self, *parts: str) -> str:
        return files.compute_digest(self.endpoint, self.id, self.commit, *parts)

    def download_file(self, path: str) -> Path:
        with _convert_dataset_errors(self.id):
            return Path(hf_hub_download(self.id, path, **self._get_download_options()))

    def download_snapshot(self) -> Path:
        with _convert_dataset_errors(self.id):
            return Path(snapshot_download(self.id, **self._get_download_options()))

    def read_range(self, path: str, start: int, end: int) -> bytes:
        def fetch_range() -> bytes:
            url = hf_hub_url(self.id, path, repo_type="dataset", revision=self.commit, endpoint=self.endpoint)
            headers = {**build_hf_headers(), "Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
            with _convert_dataset_errors(self.id):
                response = http_backoff("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, max_retries=2)
                hf_raise_for_status(response)
                data = response.content if response.status_code == 206 else response.content[start:end]
                if len(data) != end - start:
                    raise ConnectionError("the response body is truncated")
            return data

        return cache.load_or_compute("hub-range", self.get_cache_key(path, f"{start}-{end}"), fetch_range)

    def _get_download_options(self) -> dict[str, Any]:
        return {"repo_type": "dataset", "revision": self.commit, "endpoint": self.endpoint, "tqdm_class": _ProgressBar}


@dataclass(frozen=True)
class RepositoryListing:
    commit: str
    sizes: dict[str, int]
    """File sizes in bytes, by path."""
    id: str | None = None
    """The canonical repository id, which may differ in letter case from the requested id."""


def list_files(repo_id: str, options: DatasetOptions) -> RepositoryListing:
    """Pins the revision to a commit. If the Hub cannot be reached, the last known commit is used."""

    def get_cache_key(revision: str) -> str:
        return files.compute_digest(_LISTING_VERSION, constants.ENDPOINT, repo_id, revision)

    revision = options.revision or "main"
    data = cache.load_entry("hub-listing", get_cache_key(revision))
    cached_listing = RepositoryListing(**orjson.loads(data)) if data else None
    if cached_listing and re.fullmatch("[0-9a-f]{40}", revision):
        return cached_listing
    try:
        with _convert_dataset_errors(repo_id):
            info = HfApi().dataset_info(repo_id, revision=revision, files_metadata=True, timeout=_TIMEOUT_SECONDS / 3)
    except Refused as error:
        if error.kind not in (_UNREACHABLE, _RATE_LIMITED) or not (
            cached_listing := cached_listing or _list_cached_snapshot(repo_id, options)
        ):
            raise
        notice = "The Hub is out of reach, so %s is read from the cache, at commit %s."
        logging.getLogger(__name__).warning(notice, repo_id, cached_listing.commit[:12])
        return cached_listing
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    listing = RepositoryListing(str(info.sha), sizes, info.id)
    for name in {revision, listing.commit}:
        cache.try_write_entry("hub-listing", get_cache_key(name), orjson.dumps(listing))
    return listing


def _list_cached_snapshot(repo_id: str, options: DatasetOptions) -> RepositoryListing | None:
    """The files that `load_dataset` or `hf download` left in the Hub's cache, or None if the split is incomplete."""
    try:
        revision = HfApi().resolve_revision(
            repo_id, repo_type="dataset", revision=options.revision, local_files_only=True
        )
        directory = Path(
            constants.HF_HUB_CACHE, f"datasets--{repo_id.replace('/', '--')}", "snapshots", revision.resolved
        )
        paths = (path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
        sizes = {path: (directory / path).stat().st_size for path in paths if is_parquet(path) or path in CARD_FILES}
        names = get_local_split_paths(repo_id, directory, sizes, options) if any(map(is_parquet, sizes)) else []
        return RepositoryListing(revision.resolved, sizes) if names and parse_shard_count(names) == len(names) else None
    except errors.RevisionResolutionError, OSError, Refused:
        return None


def _convert_dataset_errors(repo_id: str) -> AbstractContextManager[None]:
    not_found_message = "there is no such file or directory here, and no such dataset on the Hub. Check the spelling. "
    not_found_message += f"If the dataset is private, {_LOGIN_ADVICE}."
    offline_advice = (
        "The cache lacks what this run needs. Run again when online, or give --dataset the path of a local copy."
    )
    return convert_hub_errors(
        repo_id, create_validation_error("dataset-not-found", not_found_message, repo_id), offline_advice
    )


@contextmanager
def convert_hub_errors(
    subject: str, not_found_error: Refused, unreachable_advice: str = "Try again later."
) -> Iterator[None]:
    """Re-raises Hub client errors as `Refused` about `subject`. No message quotes a request, which has a token."""
    try:
        yield
    except (OSError, httpx2.HTTPError, errors.HFValidationError, errors.RevisionResolutionError, RuntimeError) as error:
        classification = _classify_error(error, subject, unreachable_advice)
        raise (create_validation_error(*classification, subject) if classification else not_found_error) from None


def _classify_error(error: BaseException, subject: str, unreachable_advice: str) -> tuple[str, str] | None:
    """A problem's kind and message, or None if there is no such repository."""
    if isinstance(error, errors.LocalEntryNotFoundError) and isinstance(error.__cause__, errors.HfHubHTTPError):
        error = error.__cause__
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0
    if isinstance(error, ConnectionError) and (match := _XET_STATUS.search(str(error))):
        status = int(match[1])
    if isinstance(error, errors.GatedRepoError):
        dataset_url = f"{constants.ENDPOINT}/datasets/{subject}"
        return "dataset-gated", f"the dataset is gated. Ask for access at {dataset_url}, then {_LOGIN_ADVICE}."
    if isinstance(error, errors.RepositoryNotFoundError):
        return None
    if isinstance(error, errors.HFValidationError):
        return "hub-name", "this is not a valid Hub repository id. Write it as ORG/NAME."
    if isinstance(error, errors.RevisionNotFoundError):
        return "no-such-revision", "the dataset has no such revision. Give --revision a branch, tag or commit."
    if status in (401, 403) or isinstance(error, errors.LocalTokenNotFoundError):
        return "hub-denied", f"the Hub denied access. With a token that has the rights for this, {_LOGIN_ADVICE}."
    if status == 402:
        return "hub-denied", "the Hub asks for a paid plan for this. `acopbench publish --static` needs none."
    if status == 429:
        server_message = " ".join(str(getattr(error, "server_message", None) or "Try again later.").split())
        return _RATE_LIMITED, f"the Hub's limit on requests or commits is used up (HTTP 429). {server_message}"
    if isinstance(error, errors.HfHubHTTPError) and status < 500:
        return "hub-error", f"the Hub refused the request (HTTP {status}: {error.server_message})."
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        return "cannot-download", f"the download cannot be saved ({error.strerror}). Free disk space, or move HF_HOME."
    cause = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else f"HTTP {status}" if status else "no connection"
    if isinstance(error, RuntimeError):  # how hf_xet, which transfers the large files, reports any failure
        cause = str(error).partition("\n")[0][:200] + "; HF_HUB_DISABLE_XET=1 uses plain HTTP instead"
    return _UNREACHABLE, f"the Hub cannot be reached ({cause}). {unreachable_advice}"
