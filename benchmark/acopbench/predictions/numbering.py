"""Matches files to the pages of a PDF or a multi-page TIFF by a number in their names."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from acopbench.model.problems import create_validation_error

PageNumberMatcher = Callable[[Sequence[str], Sequence[str]], dict[str, str]]
_NUMBER = re.compile(r"[0-9]{1,18}")


def match_by_page_number(
    file_names: Sequence[str], page_names: Sequence[str], first_number: int | None = None
) -> dict[str, str]:
    """Maps file names to page names. Raises `Refused` if `first_number` is None and cannot be inferred."""
    numbers = _extract_page_numbers(file_names)
    if not numbers:
        return {}
    low, high, page_count = min(numbers.values()), max(numbers.values()), len(page_names)
    if first_number is None:
        possible = [start for start in (0, 1) if start <= low and high < start + page_count]
        if len(possible) != 1:
            cause = "they may count from 0 or from 1" if possible else "they count neither from 0 nor from 1"
            raise create_validation_error(
                "page-numbers",
                f"the files are numbered {low} to {high} and the document has {page_count} pages, so {cause}.",
                page_count=page_count,
            )
        (first_number,) = possible
    return {
        name: page_names[number - first_number]
        for name, number in numbers.items()
        if 0 <= number - first_number < page_count
    }


def _extract_page_numbers(file_names: Sequence[str]) -> dict[str, int]:
    """If a name has several numbers, the page number is the one with the most distinct values across names."""
    numbers_by_file: dict[str, dict[str, int]] = {}
    values_by_prefix = defaultdict(set)
    for name in file_names:
        stem = name.removesuffix(PurePosixPath(name).suffix)
        # A number is identified by its prefix: the text before it, with other numbers replaced by 0.
        if number_by_prefix := {
            _NUMBER.sub("0", stem[: match.start()]): int(match[0]) for match in _NUMBER.finditer(stem)
        }:
            numbers_by_file[name] = number_by_prefix
        for prefix, number in number_by_prefix.items():
            values_by_prefix[prefix].add(number)
    numbers = {}
    for name, number_by_prefix in numbers_by_file.items():
        max_distinct_count = max(len(values_by_prefix[prefix]) for prefix in number_by_prefix)
        candidates = sorted(
            {
                number
                for prefix, number in number_by_prefix.items()
                if len(values_by_prefix[prefix]) == max_distinct_count
            }
        )
        if len(candidates) > 1:
            message = f"its page may be {candidates[0]} or {candidates[1]}. "
            message += "Name the files by their page alone, as in page_1.csv."
            raise create_validation_error("page-numbers", message, name)
        numbers[name] = candidates[0]
    return numbers
