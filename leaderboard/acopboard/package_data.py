"""Locates data files, which are outside the package in a checkout and inside it in a wheel."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent


def get_data_path(path_in_checkout: str) -> Path:
    wheel_directory = _PACKAGE_DIRECTORY / "_shipped"
    return (wheel_directory if wheel_directory.is_dir() else _PACKAGE_DIRECTORY.parents[1]) / path_in_checkout
