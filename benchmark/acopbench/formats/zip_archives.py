"""Lists the entries of a prediction or dataset zip, and rejects corrupt or unsafe archives."""

import contextlib
import io
import re
import stat
import struct
import zipfile
from pathlib import Path

from acopbench.formats.parsed import ParseErrorCollector
from acopbench.model.problems import Refused, create_validation_error, raise_errors

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DIRECTORY_BYTES_PER_FILE = 600
_PATH_TRAVERSAL = re.compile(r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)")


class _BoundedReader(io.BufferedReader):
    """Stops `zipfile` from loading a directory of millions of entries, which it reads in one call."""

    max_files = 0

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _DIRECTORY_BYTES_PER_FILE * self.max_files:
            raise _create_file_limit_error(Path(self.name).name, self.max_files)
        return super().read(size)


def is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06") or path.suffix.lower() == ".zip"


def list_zip_entries(path: Path, max_files: int) -> list[tuple[str, zipfile.ZipInfo]]:
    """Returns (name, entry) for each file. Each name is separated by `/` and stays inside the archive root."""
    try:
        with _BoundedReader(io.FileIO(path)) as stream:
            stream.max_files = max_files
            with zipfile.ZipFile(stream) as archive:
                entries = [(_decode_entry_name(entry), entry) for entry in archive.infolist()]
    except Refused:
        raise
    except zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error:
        raise create_corrupt_zip_error(path.name) from None
    errors = ParseErrorCollector()
    for name, entry in entries:
        if reason := _describe_unsafe_entry(entry, name):
            errors.add_error("unsafe-archive", f"{name[:200]} {reason}")
    entries = [(name, entry) for name, entry in entries if name and not name.endswith("/")]
    if len(entries) > max_files:
        errors.add_exception(_create_file_limit_error(path.name, max_files))
    raise_errors(errors.get_problems(path.name))
    return entries


def create_corrupt_zip_error(name: str) -> Refused:
    return create_validation_error("bad-archive", "this zip is damaged or cut off. Make it again.", name)


def _decode_entry_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


def _describe_unsafe_entry(entry: zipfile.ZipInfo, name: str) -> str | None:
    if _PATH_TRAVERSAL.search(name):
        return "is outside the zip's root directory. Create the zip from inside that directory."
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link. Zip the file itself."
    if entry.flag_bits & _ENCRYPTED:
        return "is encrypted. Make the zip without a password."
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return f"uses unsupported compression method {entry.compress_type}. Create the zip with Deflate."
    return None


def _create_file_limit_error(name: str, max_files: int) -> Refused:
    message = f"the zip holds more than the limit of {max_files:,} files. Pass a directory, or fewer files."
    return create_validation_error("archive-too-large", message, name)
