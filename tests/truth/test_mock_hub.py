"""The mock Hub responds to the real client as other tests expect."""

import pytest
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from mock_hub import MockHub


def test_commits_are_atomic_and_need_the_head_as_parent(tmp_path):
    with MockHub() as hub:
        api = HfApi(endpoint=hub.url, token=hub.add_user("user1", orgs=["org"]))
        assert api.whoami()["name"] == "user1"
        for _ in range(2):
            api.create_repo("org/board", repo_type="space", space_sdk="gradio", private=True, exist_ok=True)
        api.add_space_variable("org/board", "STORE", "org/results")
        repo, repo_arguments = hub.get_repo("org/board", "space"), {"repo_id": "org/board", "repo_type": "space"}
        first = repo.head
        added = [CommitOperationAdd(path, b"x") for path in ("a/1", "a/2", "README.md", "b.bin")]
        api.create_commit(operations=added, commit_message="Add", parent_commit=first, **repo_arguments)
        with pytest.raises(HfHubHTTPError, match="412"):
            api.create_commit(
                operations=[CommitOperationDelete("a/")], commit_message="x", parent_commit=first, **repo_arguments
            )
        assert [entry.path for entry in api.list_repo_tree(path_in_repo="a", **repo_arguments)] == ["a/1", "a/2"]
        assert [entry.size for entry in api.get_paths_info(paths=["a/1", "c"], **repo_arguments)] == [1]
        api.create_commit(operations=[CommitOperationDelete("a/")], commit_message="Drop", **repo_arguments)
        api.snapshot_download(local_dir=tmp_path, **repo_arguments)
        assert (tmp_path / "b.bin").read_bytes() == b"x"
        assert not (tmp_path / "a").exists()
        assert repo.variables == {"STORE": "org/results"}
        with pytest.raises(RepositoryNotFoundError):
            HfApi(endpoint=hub.url, token=hub.add_user("user2")).repo_info(**repo_arguments)
