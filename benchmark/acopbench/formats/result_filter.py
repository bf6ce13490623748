"""Excludes an earlier run's result files, which are also named after pages, from truth and prediction listings."""

from collections.abc import Collection

from acopbench.model.result_files import JSON_REPORT, SUMMARY, is_result_name
from acopbench.model.variants import UNFILTERED, VARIANTS


def exclude_result_files(paths: Collection[str]) -> list[str]:
    """Returns the `paths` (separated by `/`) that do not belong to a result.

    A result directory is one that contains the upstream kit's main report, or a summary beside a report.
    """
    path_set, result_directories = set(paths), set()
    for directory, slash, name in (path.rpartition("/") for path in paths):
        if name == VARIANTS[UNFILTERED].report or (
            JSON_REPORT.fullmatch(name) and directory + slash + SUMMARY in path_set
        ):
            result_directories.add(directory + slash)

    def is_result_path(directory: str, path: str) -> bool:
        return path.startswith(directory) and is_result_name(path.removeprefix(directory).partition("/")[0])

    return [path for path in paths if not any(is_result_path(directory, path) for directory in result_directories)]
