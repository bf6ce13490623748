"""Zip archives of predictions. Members are read directly from the archive, never extracted to disk."""

import io
import stat
import struct
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from acopbench.formats.zip_archives import list_zip_entries
from acopbench.model import limits
from acopbench.model.problems import Refused, create_validation_error
from acopbench.predictions.file import PredictionFile, Submission, create_file_size_problem, create_read_error

_LOCAL_HEADER = struct.Struct("<4s22xHH")


@dataclass(frozen=True)
class ZipMember(PredictionFile):
    """Stores its header offset, because `zipfile` would reread the central directory for each member."""

    archive: Path
    offset: int
    compressed_size: int
    deflated: bool
    crc: int

    def read_bytes(self) -> bytes:
        if self.size > limits.PREDICTION_FILE_BYTES:
            raise Refused(create_file_size_problem(self.name))
        try:
            with self.archive.open("rb") as stream:
                stream.seek(self.offset)
                _, name_length, extra_length = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
                stream.seek(name_length + extra_length, io.SEEK_CUR)
                data = stream.read(min(self.compressed_size, 2 * self.size + 1024))
            if self.deflated:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, self.size + 1)
            if len(data) == self.size and zlib.crc32(data) == self.crc:
                return data
        except OSError as error:
            raise create_read_error(self.name, error) from None
        except struct.error, zlib.error, ValueError, OverflowError:
            pass
        message = "the member does not match the size and CRC in the zip's directory. Create the zip again."
        raise create_validation_error("bad-archive", message, self.name)


def list_members(path: Path) -> list[PredictionFile]:
    """Raises `Refused` if the archive is unsafe or exceeds a size or file count limit."""
    members: list[PredictionFile] = []
    for name, entry in list_zip_entries(path, limits.ARCHIVE_FILES):
        location = (path.absolute(), entry.header_offset, entry.compress_size)
        members.append(
            ZipMember(name, entry.file_size, *location, entry.compress_type != zipfile.ZIP_STORED, entry.CRC)
        )
    if sum(member.size for member in members) > limits.ARCHIVE_BYTES:
        message = f"the zip unpacks to over the limit of {limits.ARCHIVE_BYTES // 1024**3} GB."
        raise create_validation_error("archive-too-large", f"{message} Zip the predictions alone.", path.name)
    return members


def write_archive(submission: Submission, target: Path) -> None:
    """Writes the matched files to the zip `target`. The bytes depend only on their names and content."""
    with zipfile.ZipFile(target, "w") as archive:
        for file in sorted(submission.files.values(), key=lambda file: file.name):
            entry = zipfile.ZipInfo(file.name)
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=3)
