"""Resolves a dataset's splits with `datasets.data_files`. Importing this module imports `datasets`, which is slow.

The library globs a file system, so it is given a temporary directory of empty files with the dataset's paths. That
serves a Hub repository without downloading its data, and keeps files that are not data, such as `eval.yaml`, from
being taken for a split. Its `load_dataset_builder` would also open the files, and follow any URL in the card.
"""

import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tqdm
import yaml
from datasets.data_files import DEFAULT_PATTERNS_ALL, DataFilesList, get_data_patterns, sanitize_patterns
from datasets.utils.file_utils import is_relative_path
from datasets.utils.metadata import MetadataConfigs
from huggingface_hub import DatasetCardData, metadata_load

from acopbench.formats.syntax import validate_utf8
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system.files import get_natural_sort_key
from acopbench.truth.splits import README, STANDALONE_YAML, SplitLayout

_FRONT_MATTER_WITH_CONFIGS = re.compile(rb"\s*---.*[\r\n]configs:", re.DOTALL)


def resolve_layout(
    dataset_name: str, paths: Iterable[str], card_files: Mapping[str, bytes], config_name: str | None
) -> SplitLayout:
    """Assigns `paths`, which are relative to the dataset's root, to the splits of the configuration `config_name`."""
    tqdm.tqdm.monitor_interval = 0  # its thread would make a later fork unsafe
    card_name = " and ".join(card_files) or dataset_name
    with tempfile.TemporaryDirectory(prefix="acopbench-splits-") as temporary_directory:
        root = Path(temporary_directory).resolve()
        try:
            configs = _load_configs(root, card_files)
            for config in configs.values():
                _check_config_paths(config, card_name)
            config = _select_config(dataset_name, configs, config_name)
            for placeholder in ((root / path).resolve() for path in paths):
                if placeholder.is_relative_to(root):
                    placeholder.parent.mkdir(parents=True, exist_ok=True)
                    placeholder.touch()
            return _resolve_config(root, config)
        except Refused:
            raise
        except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = " ".join(str(error).split())[:300]
            message = f"`datasets` cannot resolve the splits ({cause}). Correct the card's YAML or the file names."
            raise create_validation_error("bad-card", message, card_name) from None


def _load_configs(root: Path, card_files: Mapping[str, bytes]) -> MetadataConfigs:
    """As in `datasets.load`, the keys of the standalone YAML file override those of the README's front matter."""
    for name, content in card_files.items():
        try:
            (root / name).write_bytes(validate_utf8(content))
        except Refused as error:
            raise create_validation_error("not-utf8", "the card is not UTF-8 text. Save it as UTF-8.", name) from error
    metadata = (metadata_load(root / README) if README in card_files else None) or {}
    if not metadata and _FRONT_MATTER_WITH_CONFIGS.match(validate_utf8(card_files.get(README, b""))):
        raise ValueError("the lines around the YAML must be exactly `---`, or its configs are ignored")
    metadata |= yaml.safe_load(card_files.get(STANDALONE_YAML, b"")) or {}
    return MetadataConfigs.from_dataset_card_data(DatasetCardData(configs=metadata.get("configs")))


def _select_config(dataset_name: str, configs: MetadataConfigs, config_name: str | None) -> Mapping[str, Any]:
    configs = MetadataConfigs({str(name): config for name, config in configs.items()} or {"default": {}})
    selected_name = config_name or configs.get_default_config_name()
    if selected_name not in configs:
        cause = f"there is no configuration {config_name!r}" if config_name else "there are several configurations"
        raise create_validation_error(
            "no-such-config", f"{cause}. Choose one with --config: {', '.join(configs)}.", dataset_name
        )
    return configs[selected_name]


def _check_config_paths(config: Mapping[str, Any], card_name: str) -> None:
    patterns = sanitize_patterns(config.get("data_files") or [])
    for path in (config.get("data_dir") or "", *(pattern for split in patterns.values() for pattern in split)):
        if not is_relative_path(path) or "::" in path or ".." in Path(path).parts:  # `::` chains URLs
            message = f"the path {path!r} is outside the dataset. Make data_dir and data_files relative to its root."
            raise create_validation_error("bad-card", message, card_name)


def _resolve_config(root: Path, config: Mapping[str, Any]) -> SplitLayout:
    base_path = (root / (config.get("data_dir") or "")).as_posix()
    data_files = config.get("data_files")
    try:
        patterns = get_data_patterns(base_path) if data_files is None else sanitize_patterns(data_files)
    except FileNotFoundError:
        patterns = DEFAULT_PATTERNS_ALL
    return SplitLayout(
        {str(split): _resolve_patterns(root, base_path, split_patterns) for split, split_patterns in patterns.items()},
        has_named_splits=data_files is not None or patterns != DEFAULT_PATTERNS_ALL,
        has_row_filters=config.get("filters") is not None,
    )


def _resolve_patterns(root: Path, base_path: str, patterns: list[str]) -> list[str]:
    """Each matching path once. The list is empty if a pattern with no wildcard names a file that is absent."""
    try:
        matches = DataFilesList.from_patterns(patterns, base_path)
    except FileNotFoundError:
        return []
    return sorted({Path(match).relative_to(root).as_posix() for match in matches}, key=get_natural_sort_key)
