"""Opens a dataset by its Hub id or its path, or from memory."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from acopbench.formats.zip_archives import is_zip
from acopbench.model.problems import create_validation_error
from acopbench.system.files import expand_user_path
from acopbench.truth.dataset import Dataset, build_dataset
from acopbench.truth.local import read_directory, read_file
from acopbench.truth.options import DatasetOptions
from acopbench.truth.zipped import extract_zip

if TYPE_CHECKING:
    import datasets

SAMPLE_DIRECTORY = Path(__file__).parent.parent / "sample" / "dataset"
_HUB_ID = re.compile(r"(hf://datasets/|https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)(?(1)/?)", re.ASCII)
_DEFAULT_OPTIONS = DatasetOptions()


def open_dataset(dataset: str | Path | datasets.Dataset, options: DatasetOptions = _DEFAULT_OPTIONS) -> Dataset:
    """Opens a Hub dataset, a local file or directory, `"sample"`, or a `datasets.Dataset`. Scans load lazily."""
    if isinstance(dataset, str) and (repo_id := _parse_hub_id(dataset)):
        from acopbench.truth.remote import open_hub_dataset

        return open_hub_dataset(repo_id, options)
    opened = (
        _open_local(dataset, options) if isinstance(dataset, str | os.PathLike) else _open_hf_dataset(dataset, options)
    )
    if not opened.revision.startswith(options.revision or ""):
        message = f"its content has the hash {opened.revision}, not {options.revision}. Leave out --revision, "
        raise create_validation_error("no-such-revision", message + "which is for datasets on the Hub.", opened.name)
    return opened


def _parse_hub_id(name: str) -> str | None:
    """The repository id, or None if the name is a local path or looks like one."""
    match = _HUB_ID.fullmatch(name)
    if not match or match[1]:
        return match[2] if match else None
    is_local = name.lower().endswith((".parquet", ".json", ".xml", ".zip")) or os.path.isdir(name.partition("/")[0])  # noqa: PTH112
    return None if is_local else name


def _open_local(path_argument: str | os.PathLike[str], options: DatasetOptions) -> Dataset:
    path = SAMPLE_DIRECTORY if path_argument == "sample" else Path(os.path.abspath(expand_user_path(path_argument)))  # noqa: PTH100
    if not path_argument or not os.path.exists(path):  # noqa: PTH110 (never raises)
        hub_name = (
            f"hf://datasets/{path_argument}"
            if _HUB_ID.fullmatch(str(path_argument)) and not path.suffix
            else "ORG/NAME"
        )
        message = f"there is no such file or directory. Check the path; for a dataset on the Hub, write {hub_name}."
        raise create_validation_error("dataset-not-found", message, str(path_argument))
    name = "sample" if path_argument == "sample" else path.name
    try:
        if path.is_file() and is_zip(path):
            name, path = path.stem, extract_zip(path)
        pages, reader_info = read_directory(path, options) if path.is_dir() else read_file(path, options)
    except OSError as error:
        raise create_validation_error(
            "unreadable-file", f"it cannot be read ({error.strerror}).", str(path_argument)
        ) from None
    return build_dataset(name, options, pages, reader_info)


def _open_hf_dataset(hf_dataset: datasets.Dataset, options: DatasetOptions) -> Dataset:
    from acopbench.truth.hf_datasets import read_hf_dataset

    name = getattr(getattr(hf_dataset, "info", None), "dataset_name", None) or "dataset"
    pages, reader_info = read_hf_dataset(hf_dataset, name, options)
    return build_dataset(
        name, replace(options, split=str(getattr(hf_dataset, "split", None) or options.split)), pages, reader_info
    )
