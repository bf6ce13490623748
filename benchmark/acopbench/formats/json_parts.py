"""Finds the byte ranges of the items of a large JSON list or object, so that each can be parsed separately.

Streaming parsers such as ijson give no offsets, and do not reject the same inputs as the whole-file parser.
"""

import codecs
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

_CHUNK_BYTES = 2**18
_IS_PUNCTUATION = bytes(code in b'"[]{},:' for code in range(256))
_DEPTH_STEPS = np.array([(code in b"[{") - (code in b"]}") for code in range(256)], np.int8)
_SPACE = b" \t\r\n"


class MalformedJsonError(Exception):
    """Carries no cause or position. Parse the whole file to get them."""


class JsonPart(NamedTuple):
    key: str | None
    """None in a list."""
    start: int
    end: int

    def read_bytes(self, stream: IO[bytes]) -> bytes:
        stream.seek(self.start)
        return stream.read(self.end - self.start)

    def parse_value(self, stream: IO[bytes]) -> Any:
        try:
            return orjson.loads(self.read_bytes(stream))
        except orjson.JSONDecodeError:
            raise MalformedJsonError from None


class JsonList(Sequence[Any]):
    """A lazy view of the JSON list in an open file. Items are parsed on access and are not cached."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._parts = stream, list(iter_json_parts(stream))

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return self._parts[index].parse_value(self._stream)


def read_first_byte(stream: IO[bytes]) -> bytes:
    """The file's first byte that is not white space: `[` for a JSON list, and `{` for an object."""
    stream.seek(0)
    return stream.read(4096).removeprefix(codecs.BOM_UTF8).lstrip(_SPACE)[:1]


def iter_json_parts(stream: IO[bytes], within: JsonPart | None = None) -> Iterator[JsonPart]:
    """Yields the items of the top-level list or object, or of `within`. The items' syntax is not validated."""
    start, end = (within.start, within.end) if within else (0, stream.seek(0, 2))
    tokens = _iter_outer_punctuation(stream, start, end)
    offset, opener = next(tokens, (start, ""))
    prefix = JsonPart(None, start, offset).read_bytes(stream) if opener in ("[", "{") else b"?"
    if (prefix if within else prefix.removeprefix(codecs.BOM_UTF8)).strip(_SPACE):
        raise MalformedJsonError
    closer = "]" if opener == "[" else "}"
    start, key, previous = offset + 1, None, opener
    for offset, token in tokens:
        part = JsonPart(key, start, offset)
        if opener == "{" and key is None and token == ":":
            if not isinstance(key := part.parse_value(stream), str):
                raise MalformedJsonError
        elif token not in (",", closer):
            raise MalformedJsonError
        elif (previous, token) != (opener, closer) or not _is_blank(stream, start, offset):
            if opener == "{" and key is None:
                raise MalformedJsonError
            yield part
            key = None
        start, previous = offset + 1, token
        if token == closer:
            break
    if previous != closer or not _is_blank(stream, start, end):
        raise MalformedJsonError


def _is_blank(stream: IO[bytes], start: int, end: int) -> bool:
    return not any(chunk.strip(_SPACE) for _, chunk in _iter_chunks(stream, start, end))


def _iter_chunks(stream: IO[bytes], start: int, end: int) -> Iterator[tuple[int, bytes]]:
    for offset in range(start, end, _CHUNK_BYTES):
        yield offset, JsonPart(None, offset, min(offset + _CHUNK_BYTES, end)).read_bytes(stream)


def _iter_outer_punctuation(stream: IO[bytes], start: int, end: int) -> Iterator[tuple[int, str]]:
    """The outermost brackets, and the commas and colons directly inside them, each with its offset."""
    depth, in_string, is_escaped = 0, False, False
    for offset, chunk in _iter_chunks(stream, start, end):
        if is_escaped:
            chunk = b"_" + chunk[1:]
        if b"\\" in chunk:
            chunk = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        is_escaped = chunk.endswith(b"\\")
        offsets = np.flatnonzero(np.frombuffer(chunk.translate(_IS_PUNCTUATION), np.bool_))
        if not len(offsets):
            continue
        tokens = np.frombuffer(chunk, np.uint8).take(offsets)
        is_quote = tokens == ord('"')
        quoted = np.logical_xor.accumulate(is_quote) ^ in_string
        is_syntax = ~(quoted | is_quote)
        steps = _DEPTH_STEPS.take(tokens) * is_syntax
        depths = np.cumsum(steps, dtype=np.int32) + depth
        outer = is_syntax & (depths + (steps < 0) <= 1)
        depth, in_string = int(depths[-1]), bool(quoted[-1])
        yield from zip((offsets[outer] + offset).tolist(), tokens[outer].tobytes().decode(), strict=True)
