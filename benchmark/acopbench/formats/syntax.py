"""UTF-8 validation and JSON parsing, with errors that include the line number."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import orjson

from acopbench.formats.parsed import check_delimiter_count
from acopbench.model.problems import Problem, Refused, create_validation_error

_MAX_JSON_VALUES = 5_000_000
_FENCED = re.compile(rb"\s*```(?:json)?\s*(?=[\[{])")


def validate_utf8(data: bytes) -> bytes:
    """Returns `data` without its byte order mark. Raises `Refused` if it is not UTF-8 text."""
    try:
        data.decode()
        position, cause = data.find(b"\0"), "there is a NUL byte here, so this is UTF-16 or not text"
    except UnicodeDecodeError as error:
        position, cause = error.start, "this is not UTF-8 text"
    if position >= 0:
        message = f'{cause}. Open it and save as UTF-8 (in Excel, "CSV UTF-8").'
        raise create_validation_error("not-utf8", message, line=data.count(b"\n", 0, position) + 1)
    return data.removeprefix(codecs.BOM_UTF8)


def looks_like_json(data: bytes) -> bool:
    return bool(re.match(rb'\s*(?:\{\s*(?:["\'}]|$)|\[\s*(?:[\[\]{"]|null\s*[,\]]|$))', data) or _FENCED.match(data))


def check_json_values(data: bytes) -> None:
    check_delimiter_count(data, b",[{", _MAX_JSON_VALUES, "JSON values")


def parse_json(data: bytes, check_limits: bool = True) -> Any:
    """Also accepts JSON inside a Markdown code fence, as language models write it."""
    if check_limits:
        check_json_values(data)
    if fence := _FENCED.match(data):
        data = b"\n" * fence[0].count(b"\n") + data[fence.end() :].rstrip().removesuffix(b"```")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "end of data" in error.msg or error.pos >= len(error.doc.rstrip()):
            message = "the JSON is cut off here, so text may be missing. Run the engine again or, if it is all there, "
            message += "close the open brackets."
        else:
            message = f"the JSON is broken here ({error.msg}). Correct it, or export it again."
        raise Refused(Problem("bad-json", message, None, error.lineno, str(error.colno))) from None


def parse_json_lines(data: bytes) -> list[Any]:
    """Parses JSON Lines: one value per line."""
    check_delimiter_count(data, b",[{\n", _MAX_JSON_VALUES, "JSON values")
    values = []
    for number, line in enumerate(validate_utf8(data).splitlines(), 1):
        try:
            values += [parse_json(line)] if line.strip() else []
        except Refused as error:
            raise Refused(replace(error.problems[0], line=number)) from None
    return values


@contextmanager
def convert_structure_errors(format_name: str) -> Iterator[None]:
    """Converts the exception for a missing or mistyped field to a `bad-structure` error that names `format_name`."""
    try:
        yield
    except Refused:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        if isinstance(error, TypeError | AttributeError):
            cause = "a value is null, or of the wrong type"
        message = f"this looks like {format_name}, but does not follow that format ({cause[:120]}). Export it again."
        raise create_validation_error("bad-structure", message) from None
