"""Datasets on disk: parquet, page JSON, annotation tool exports, and plain text."""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

from acopbench.formats.json_parts import read_first_byte
from acopbench.formats.result_filter import exclude_result_files
from acopbench.formats.syntax import parse_json, validate_utf8
from acopbench.images.scans import IMAGE_SUFFIXES, FileScan
from acopbench.model.page import Page
from acopbench.model.problems import Problem, Refused, create_validation_error, raise_errors
from acopbench.system import files
from acopbench.truth.columns import DatasetRow
from acopbench.truth.dataset import PackedPage, ReadResult, check_duplicate_names, pack_page
from acopbench.truth.file_selection import check_ignored_files, select_text_pages
from acopbench.truth.options import ABSENT, DatasetOptions
from acopbench.truth.page_builder import BoxFormatPolicy, DatasetPageBuilder
from acopbench.truth.plain_text import add_text_truth
from acopbench.truth.rows import add_rows, get_scan_stem
from acopbench.truth.shards import LocalShard
from acopbench.truth.splits import (
    SAVED_DATASET_FILES,
    STANDARD_SPLITS,
    check_split,
    get_local_split_paths,
    is_parquet,
    parse_shard_count,
)

_TRUTH_SUFFIXES = (".json", ".xml", ".alto")
_SUPPORTED_FORMATS_ADVICE = "Give parquet, page JSON, a Label Studio export, PAGE-XML, ALTO or .txt files."


def read_file(path: Path, options: DatasetOptions) -> ReadResult:
    if is_parquet(path.name):
        return _read_shards(path.parent, [path.name], options)
    scan_paths = [other.name for other in path.parent.iterdir() if other.suffix.lower() in IMAGE_SUFFIXES]
    result = (
        _read_truth(path.parent, [path.name], scan_paths, options) if path.suffix.lower() in _TRUTH_SUFFIXES else None
    )
    if path.suffix.lower() == ".txt":
        result = _read_texts(path.parent, [path.name], scan_paths, options)
    if result is None:
        raise create_validation_error(
            "not-a-dataset", f"this file is not a dataset. {_SUPPORTED_FORMATS_ADVICE}", path.name
        )
    return result


def read_directory(directory: Path, options: DatasetOptions) -> ReadResult:
    all_paths = [path.relative_to(directory).as_posix() for path in directory.rglob("*") if not path.is_dir()]
    paths = _filter_paths(all_paths)
    if is_image_folder(paths) or set(SAVED_DATASET_FILES) & set(paths):
        return _read_with_datasets(directory, options)
    if any(map(is_parquet, paths)) and not has_truth_with_scans(paths):
        names = get_local_split_paths(directory.name, directory, all_paths, options)  # a card may name hidden files
        if (expected_count := parse_shard_count(names)) > len(names):
            message = (
                f"only {len(names)} of the split's {expected_count} shards are here. Fetch the rest, or name one file."
            )
            raise create_validation_error("missing-shards", message, directory.name)
        if not names:
            return _read_with_datasets(directory, options)
        pages, reader_info = _read_shards(directory, names, options)
        page_names = {page.header.name for page in pages}
        truth_paths = (path for path in paths if path.lower().endswith((*_TRUTH_SUFFIXES, ".txt")))
        conflicting_paths = [path for path in truth_paths if _get_page_name(path) in page_names]
        return _add_warnings(
            (pages, reader_info), check_ignored_files(directory, conflicting_paths, pages, _get_page_name)
        )
    return _read_page_files(directory, paths, options)


def _read_page_files(directory: Path, paths: list[str], options: DatasetOptions) -> ReadResult:
    """Reads truth with boxes if there is any, else text: at the top, or else in the split's directories or in all."""
    scans = _group_scans_by_stem(paths)
    box_paths = [path for path in paths if path.lower().endswith(_TRUTH_SUFFIXES)]
    text_paths, text_warnings = select_text_pages(
        directory, paths, lambda path: _get_stem_key(_strip_gt(path)) in scans
    )
    known_splits = {*STANDARD_SPLITS, options.split}

    def get_split(path: str) -> str | None:
        return next((part for part in path.split("/")[:-1] if part in known_splits), None)

    for reader, truth_paths, warnings in [(_read_truth, box_paths, []), (_read_texts, text_paths, text_warnings)]:
        candidate_paths = [*box_paths, *text_paths, *filter(is_parquet, paths)]
        result = reader(directory, [path for path in truth_paths if "/" not in path], paths, options)
        if not result and (splits := sorted(set(filter(None, map(get_split, truth_paths))))):
            check_split(directory.name, splits, options)
            truth_paths = [path for path in truth_paths if get_split(path) == options.split]
            candidate_paths = [path for path in candidate_paths if get_split(path) in (None, options.split)]
            if all(path.startswith(f"{options.split}/") for path in truth_paths):
                outside_paths = [path for path in candidate_paths if not path.startswith(f"{options.split}/")]
                result = read_directory(directory / options.split, options)
                return _add_warnings(result, check_ignored_files(directory, outside_paths, [], _get_page_name))
        if result := result or reader(directory, truth_paths, paths, options):
            ignored = check_ignored_files(directory, candidate_paths, result[0], _get_page_name)
            return _add_warnings(result, warnings + ignored)
    raise Refused(
        Problem("not-a-dataset", f"this directory holds no truth. {_SUPPORTED_FORMATS_ADVICE}", directory.name),
        *text_warnings,
    )


def _add_warnings(result: ReadResult, warnings: list[Problem]) -> ReadResult:
    pages, reader_info = result
    if not warnings:
        return result
    return pages, {**reader_info, "warnings": [*reader_info.get("warnings", ()), *map(Problem.to_json, warnings)]}


def is_image_folder(paths: Sequence[str]) -> bool:
    """Whether `paths` have the `imagefolder` layout of `datasets`: images and a metadata table."""
    has_table = any(path.rpartition("/")[2] in ("metadata.jsonl", "metadata.csv", "metadata.parquet") for path in paths)
    return (
        has_table
        and any(path.lower().endswith((*IMAGE_SUFFIXES, ".zip")) for path in paths)
        and not has_truth_with_scans(paths)
    )


def has_truth_with_scans(paths: Sequence[str]) -> bool:
    scans = _group_scans_by_stem(paths)
    return any(_get_stem_key(path) in scans for path in paths if path.lower().endswith(_TRUTH_SUFFIXES))


def _filter_paths(paths: Sequence[str]) -> list[str]:
    """Sorts `paths`, and removes clutter and results."""
    return sorted(
        exclude_result_files([path for path in paths if not files.is_hidden_or_system_file(Path(path))]),
        key=files.get_natural_sort_key,
    )


def _read_with_datasets(directory: Path, options: DatasetOptions) -> ReadResult:
    from acopbench.truth.hf_datasets import read_repository

    return read_repository(directory, directory.name, options)


def _read_shards(root: Path, names: Sequence[str], options: DatasetOptions) -> ReadResult:
    from acopbench.truth.parquet import read_parquet

    return read_parquet([LocalShard.from_path(root, name) for name in names], options)


def _read_truth(root: Path, names: Sequence[str], paths: Sequence[str], options: DatasetOptions) -> ReadResult | None:
    """Returns None if no file in `names` is truth. `paths` are the files that may be their scans."""
    scans = _group_scans_by_stem(paths if options.image_column != ABSENT else ())
    builder = DatasetPageBuilder(options, BoxFormatPolicy.ASSUME_PIXEL_CORNERS)
    exported: list[PackedPage] = []
    for name in names:
        try:
            content = _load_json_object(root / name)
            if _is_page_json(content):
                row = DatasetRow(
                    content, name, _select_scan(root, scans.get(_get_stem_key(name), [])), _get_page_stem(name)
                )
                add_rows(builder, [row], {key: type(value).__name__ for key, value in content.items()})
            else:
                exported += _read_export(root, name)
        except OSError as error:
            builder.problems.append(Problem("unreadable-file", f"it cannot be read ({error.strerror}).", name))
        except Refused as error:
            if error.problems[0].kind == "bad-option":
                raise
            builder.problems += (replace(problem, file=name) for problem in error.problems)
    if not (builder.pages or exported or builder.problems):
        return None
    if not builder.pages and exported and (override_flags := options.get_override_flags()):
        builder.problems.append(
            Problem("bad-option", f"{override_flags[0]} is for tables and page JSON. Leave it out here.")
        )
    builder.problems += check_duplicate_names([page.header for page in (*builder.pages, *exported)])
    pages, reader_info = builder.build_pages()
    formats = ["page JSON"] * bool(pages) + ["Label Studio, PAGE-XML or ALTO"] * bool(exported)
    pages = sorted(pages + exported, key=lambda page: files.get_natural_sort_key(page.header.name))
    return pages, {"format": " and ".join(formats), "files": len({page.header.origin for page in pages}), **reader_info}


def _read_texts(root: Path, names: Sequence[str], paths: Sequence[str], options: DatasetOptions) -> ReadResult | None:
    """As `_read_truth`, for pages of plain text. `p1.gt.txt`, as OCR trainers name it, is the page `p1`."""
    scans = _group_scans_by_stem(paths if options.image_column != ABSENT else ())
    pages, problems = [], []
    for name in names:
        stripped_path = _strip_gt(name)
        try:
            header = Page(
                _get_page_stem(stripped_path),
                scan=_select_scan(root, scans.get(_get_stem_key(stripped_path), [])),
                origin=name,
            )
            pages.append(pack_page(add_text_truth(header, validate_utf8((root / name).read_bytes()).decode())))
        except Refused as error:
            problems += [replace(problem, file=name) for problem in error.problems]
    if pages and (override_flags := options.get_override_flags()):
        problems.append(Problem("bad-option", f"{override_flags[0]} is for tables and page JSON. Leave it out here."))
    raise_errors(problems + check_duplicate_names([page.header for page in pages]))
    return (pages, {"format": "plain text", "files": len(pages)}) if pages else None


def _load_json_object(path: Path) -> Any:
    """None if `path` is not a `.json` file, or if it is an array, which may be a large export and is not a page."""
    if path.suffix.lower() != ".json":
        return None
    with path.open("rb") as stream:
        if read_first_byte(stream) == b"[":
            return None
    data = path.read_bytes()
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(data.removeprefix(codecs.BOM_UTF8))
    return parse_json(
        validate_utf8(data), check_limits=False
    )  # slower, but reports the cause and position of the error


def _is_page_json(content: Any) -> bool:
    """Distinguishes page JSON from Label Studio tasks and COCO files, which also have `annotations`."""
    return isinstance(content, dict) and ("page_id" in content or not content.keys() & {"data", "task", "images"})


def _read_export(root: Path, name: str) -> list[PackedPage]:
    from acopbench.formats.annotations.truth_pages import read_truth_pages

    pages = [pack_page(replace(page, origin=name)) for page in read_truth_pages(root / name)]
    if not pages and name.lower().endswith(".json"):  # other XML, such as METS, comes with exports
        raise create_validation_error(
            "not-truth", "this is neither page JSON nor a Label Studio export. Correct it, or move it away."
        )
    return pages


def _strip_gt(path: str) -> str:
    return re.sub(r"\.gt(?=\.txt$)", "", path)


def _get_page_name(path: str) -> str:
    return _get_page_stem(_strip_gt(path))


def _get_page_stem(path: str) -> str:
    """`p1` for `p1.json`, and for `p1.png.json`."""
    return get_scan_stem(PurePosixPath(path).stem)


def _get_stem_key(path: str) -> str:
    return unicodedata.normalize("NFC", f"{path.rpartition('/')[0]}/{_get_page_stem(path)}")


def _group_scans_by_stem(paths: Iterable[str]) -> dict[str, list[str]]:
    scans: dict[str, list[str]] = {}
    for path in paths:
        if path.lower().endswith(IMAGE_SUFFIXES):
            scans.setdefault(_get_stem_key(path), []).append(path)
    return scans


def _select_scan(root: Path, paths: list[str]) -> FileScan | None:
    if len(paths) > 1:
        raise create_validation_error("two-scans", f"the page has more than one scan: {' and '.join(paths)}. Keep one.")
    return FileScan(root / paths[0]) if paths else None
