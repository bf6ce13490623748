"""Streams a JSON report whose lists are appended page by page, and are never fully in memory."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import orjson

from acopbench.system.files import encode_json

_MAX_NUMBER_LENGTH = 16


def serialize_list_items(items: list[Any]) -> bytes:
    """Serializes `items` without brackets, indented for a top-level list of a report."""
    return orjson.dumps([items], option=orjson.OPT_INDENT_2)[len("[\n  [\n") : -len("\n  ]\n]")]


class JsonReportSpool:
    """Writes the first and largest list directly to the report, after bytes reserved for the header fields."""

    def __init__(self, path: Path, header_fields: Mapping[str, object], cleanup: ExitStack) -> None:
        """`header_fields` must match those later passed to `finalize_report`, except for their numbers."""
        self._reserved_size = len(re.sub(rb"[\d.]+(?=,?\n)", b"0" * _MAX_NUMBER_LENGTH, encode_json(header_fields)))
        self._directory = path.parent
        self._cleanup = cleanup
        self._report = cleanup.enter_context(path.open("wb"))
        self._report.write(b" " * self._reserved_size)
        self._lists: dict[str, IO[bytes]] = {}
        self._nonempty_lists: set[str] = set()

    def append_items(self, name: str, items: bytes) -> None:
        """Appends the output of `serialize_list_items` to the list `name`. Lists are ordered by first use."""
        if not self._lists:
            self._lists[name] = self._report
            self._report.write(f'\n  "{name}": ['.encode())
        elif name not in self._lists:
            self._lists[name] = self._cleanup.enter_context(tempfile.TemporaryFile(dir=self._directory))  # noqa: SIM115
        if items:
            self._lists[name].writelines([b",\n" if name in self._nonempty_lists else b"\n", items])
            self._nonempty_lists.add(name)

    def finalize_report(self, header_fields: Mapping[str, object], footer_fields: Mapping[str, object]) -> None:
        """Completes the report, in the order `header_fields`, lists, `footer_fields`."""
        for name, items in self._lists.items():
            if items is not self._report:
                self._report.write(f',\n  "{name}": ['.encode())
                items.seek(0)
                shutil.copyfileobj(items, self._report)
            self._report.write(b"\n  ]" if name in self._nonempty_lists else b"]")
        self._report.write(
            b"," * bool(self._lists) + encode_json(footer_fields).removeprefix(b"{") if footer_fields else b"\n}\n"
        )
        header = encode_json(header_fields).removesuffix(b"\n}\n") + b"," * bool(self._lists or footer_fields)
        assert len(header) <= self._reserved_size
        self._report.seek(0)
        self._report.write(header)
        self._report.close()
