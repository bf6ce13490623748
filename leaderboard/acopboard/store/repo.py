"""A store in a dataset repository on the Hub."""

from huggingface_hub import RepoFile
from huggingface_hub.errors import HfHubHTTPError

from acopbench.system import cache
from acopbench.system.files import compute_digest
from acopboard.hub import build_commit_operations, download_file, open_hub_client
from acopboard.store.backend import StoreChange, StoreConflictError, StoreListing


class RepoBackend:
    """Each change is one commit, whose parent is the commit of the listing."""

    is_remote = True

    def __init__(self, repo: str) -> None:
        self.label = repo
        self._last_listing = StoreListing("", {})

    def get_operator_name(self) -> str:
        with open_hub_client(self.label) as api:
            return api.whoami(cache=True)["name"]

    def list_files(self) -> StoreListing:
        listing = self._last_listing
        with open_hub_client(self.label) as api:
            commit = str(api.dataset_info(self.label, expand=["sha"], timeout=20).sha)
            if commit != listing.version:
                tree = api.list_repo_tree(self.label, repo_type="dataset", revision=commit, recursive=True)
                listing = StoreListing(commit, {item.path: item.blob_id for item in tree if isinstance(item, RepoFile)})
        self._last_listing = listing
        return listing

    def read_file(self, path: str, listing: StoreListing) -> bytes:
        key = compute_digest(self.label, path, listing.fingerprints[path])
        return cache.load_or_compute("store", key, lambda: download_file(self.label, "dataset", listing.version, path))

    def commit_change(self, change: StoreChange, listing: StoreListing) -> None:
        removed_prefixes = tuple(f"{directory}/" for directory in change.directories_to_remove)
        with open_hub_client(self.label) as api:
            try:
                api.create_commit(
                    self.label,
                    build_commit_operations(
                        change.files_to_write,
                        (path for path in listing.fingerprints if path.startswith(removed_prefixes)),
                    ),
                    commit_message=change.message,
                    repo_type="dataset",
                    parent_commit=listing.version,
                )
            except HfHubHTTPError as error:
                if error.response.status_code in (409, 412):
                    raise StoreConflictError from None
                raise
