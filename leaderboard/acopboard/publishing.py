"""Creates or updates the results repository, the leaderboard Space and a Space for each metric."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import acopbench
import acopboard
from acopbench.evaluate_modules.registration import EVALUATE_MODULE_NAMES, metric_path
from acopbench.model.problems import create_validation_error
from acopboard.boards import OFFICIAL_DATASETS, SAMPLE_BOARD
from acopboard.entry import is_web_link
from acopboard.hub import build_commit_operations, open_hub_client
from acopboard.package_data import get_data_path
from acopboard.settings import SETTINGS_FILE, BoardSettings
from acopboard.space_content import SpaceContent, check_not_emptied, read_repository
from acopboard.store import is_repo_id, open_store
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web import pages

LEADERBOARD_SPACE_NAME = "acopbench-leaderboard"
RESULTS_REPO_NAME = "acopbench-results"
_SOURCE_SUFFIXES = (".py", ".typed", ".html", ".css", ".js", ".txt")
_GRADIO_KEYS = re.compile(r"^(?:sdk|sdk_version|python_version|app_file|hf_oauth):.*\n", re.MULTILINE)
_RESULTS_CARD = """---
pretty_name: acopbench results
viewer: false
---

The store of an acopbench leaderboard. Each directory is one submission: `predictions.zip` as it was accepted, and
`submission.json` with its details and the scores that the server measured. Change it with `acopbench submit`,
`edit`, `withdraw` and `rescore`.
"""


@dataclass(frozen=True)
class RepoUpload:
    id: str
    kind: Literal["dataset", "gradio space", "static space"]
    files: dict[str, bytes]


def build_settings(
    namespace: str, store: str | None, maintainers: Sequence[str], contact: str, **other_settings: Any
) -> BoardSettings:
    if not is_repo_id(f"{namespace}/{RESULTS_REPO_NAME}"):
        raise create_validation_error(
            "hub-name", "--namespace must be the name of a user or an organization on the Hub.", namespace
        )
    if contact and not is_web_link(contact) and not re.fullmatch(r"[^\s@:]+@[^\s@]+", contact):
        raise create_validation_error(
            "bad-contact", f"--contact must be an email address or a URL that starts with https://, got {contact!r}."
        )
    return BoardSettings(
        store=store or f"{namespace}/{RESULTS_REPO_NAME}",
        maintainers=[name for names in maintainers for name in re.findall(r"[^\s,@]+", names)],
        contact=contact or f"https://huggingface.co/spaces/{namespace}/{LEADERBOARD_SPACE_NAME}/discussions",
        **other_settings,
    )


def check_locations(settings: BoardSettings, static: bool) -> None:
    assert settings.store
    if not static and not all(
        name == SAMPLE_BOARD or _is_on_hub(name) for name in (settings.store, *settings.datasets)
    ):
        message = (
            "a Space cannot read this machine's directories. Give --store and --dataset as ORG/NAME, or use --static."
        )
        raise create_validation_error("local-path", message)


def load_space_content(namespace: str, settings: BoardSettings, static: bool, allow_empty: bool) -> SpaceContent:
    """Returns the content that the Space would display. Rejects a likely typo before anything is created."""
    assert settings.store
    if _is_on_hub(settings.store):
        snapshot = read_repository(settings.store)
        if snapshot is None and static and not allow_empty and settings.store != f"{namespace}/{RESULTS_REPO_NAME}":
            message = "the Hub has no such repository. Check the spelling, or pass --allow-empty to create it."
            raise create_validation_error("bad-store", message, settings.store)
    elif Path(settings.store).expanduser().is_dir():
        snapshot = open_store(settings.store).refresh_snapshot()
    else:
        raise create_validation_error("bad-store", "there is no such directory. Check --store.", settings.store)
    content = SpaceContent.from_snapshot(snapshot or StoreSnapshot(), settings.datasets, static)
    if not allow_empty:
        check_not_emptied(f"{namespace}/{LEADERBOARD_SPACE_NAME}", content)
    return content


def plan_uploads(namespace: str, settings: BoardSettings, static_content: SpaceContent | None) -> list[RepoUpload]:
    """Returns every repository to upload. The Spaces are static if `static_content` is set."""
    assert settings.store
    results = [RepoUpload(settings.store, "dataset", {"README.md": _RESULTS_CARD.encode()})] * _is_on_hub(
        settings.store
    )
    if static_content:
        html = pages.render_static_board(static_content.board_names, static_content.snapshot, settings.contact)
        board = _build_static_space(f"{namespace}/{LEADERBOARD_SPACE_NAME}", _read_space_files(), html)
    else:
        space_settings = settings.model_copy(update={"datasets": settings.datasets or list(OFFICIAL_DATASETS)})
        files = (
            _read_space_files()
            | {SETTINGS_FILE: space_settings.to_file()}
            | _read_library_files()
            | _read_package_files(acopboard.__file__)
        )
        board = RepoUpload(f"{namespace}/{LEADERBOARD_SPACE_NAME}", "gradio space", files)
    return [
        *results,
        board,
        *(_build_metric_space(f"{namespace}/{name}", name, bool(static_content)) for name in EVALUATE_MODULE_NAMES),
    ]


def publish_repos(
    namespace: str, settings: BoardSettings, static_content: SpaceContent | None, private: bool
) -> Iterator[str]:
    """Uploads each repository in one commit, and yields its URL. The publishing user becomes a maintainer."""
    with open_hub_client(namespace) as api:
        maintainers = sorted({api.whoami()["name"], *settings.maintainers})
    for repo in plan_uploads(namespace, settings.model_copy(update={"maintainers": maintainers}), static_content):
        yield _upload_repo(repo, private)


def describe_next_step(namespace: str, settings: BoardSettings, static: bool) -> str:
    if static:
        return "The board is read-only and needs no secret. Publish it again to show new entries."
    return (
        f"In the settings of the Space {namespace}/{LEADERBOARD_SPACE_NAME}, set the secret HF_TOKEN to a "
        f"fine-grained token that may write to {settings.store} and read the boards' datasets."
    )


def build_requirements() -> bytes:
    """Returns requirements.txt: the package's dependencies without extras. The package itself is on no index."""
    dependencies = (line for line in metadata.requires("acopbench") or () if "extra ==" not in line)
    return "".join(f"{line}\n" for line in dependencies).encode()


def _upload_repo(repo: RepoUpload, private: bool) -> str:
    sdk, _, repo_type = repo.kind.rpartition(" ")
    with open_hub_client(repo.id) as api:
        url = api.create_repo(repo.id, repo_type=repo_type, space_sdk=sdk or None, private=private, exist_ok=True)
        existing_paths = api.list_repo_files(repo.id, repo_type=repo_type)
        if repo_type == "dataset":  # never overwrite or delete a file of the store
            files, stale_paths = {path: data for path, data in repo.files.items() if path not in existing_paths}, []
        else:
            package_paths = (path for path in existing_paths if path.startswith(("acopbench/", "acopboard/")))
            files, stale_paths = repo.files, [path for path in package_paths if path not in repo.files]
        if files:
            message = f"Publish acopbench {acopbench.__version__}"
            api.create_commit(
                repo.id, build_commit_operations(files, stale_paths), commit_message=message, repo_type=repo_type
            )
    return str(url)


def _is_on_hub(name: str) -> bool:
    return is_repo_id(name) and not Path(name).exists()


def _read_space_files() -> dict[str, bytes]:
    return {name: get_data_path(f"leaderboard/{name}").read_bytes() for name in ("app.py", "README.md")}


def _build_metric_space(repo_id: str, name: str, static: bool) -> RepoUpload:
    directory = Path(metric_path(name))
    files = {file: (directory / file).read_bytes() for file in (f"{name}.py", "app.py", "README.md")}
    if static:
        return _build_static_space(repo_id, files, pages.render_static_metric(repo_id))
    return RepoUpload(repo_id, "gradio space", files | _read_library_files())


def _build_static_space(repo_id: str, files: dict[str, bytes], page: str) -> RepoUpload:
    """Returns a static Space that serves `page` as index.html instead of app.py."""
    _, header, body = files["README.md"].decode().replace("\r\n", "\n").split("---\n", 2)
    card = f"---\n{_GRADIO_KEYS.sub('', header)}sdk: static\napp_file: index.html\n---\n{body}"
    static_files = {path: data for path, data in files.items() if path != "app.py"}
    return RepoUpload(repo_id, "static space", static_files | {"README.md": card.encode(), "index.html": page.encode()})


def _read_library_files() -> dict[str, bytes]:
    license_text = metadata.distribution("acopbench").read_text("licenses/LICENSE") or ""
    return {"requirements.txt": build_requirements(), "LICENSE": license_text.encode()} | _read_package_files(
        acopbench.__file__
    )


def _read_package_files(init_file: str) -> dict[str, bytes]:
    """Returns a package's source files and the sample, by path. Other files in its directory are excluded."""
    root, files = Path(init_file).parent, {}
    for path in sorted(root.rglob("*")):
        parts = path.relative_to(root).parts
        is_excluded = any(part.startswith(".") or part in ("__pycache__", "_shipped") for part in parts)
        if path.is_file() and not is_excluded and (path.suffix in _SOURCE_SUFFIXES or parts[0] == SAMPLE_BOARD):
            files["/".join((root.name, *parts))] = path.read_bytes()
    return files
