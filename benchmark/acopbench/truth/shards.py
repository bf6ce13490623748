"""A dataset's parquet files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acopbench.images.scans import FileScan
from acopbench.model.page import Scan
from acopbench.model.problems import Refused, create_validation_error
from acopbench.system import files


class Shard(ABC):
    """A local or remote parquet file."""

    name: str

    @abstractmethod
    def get_cache_key(self) -> str:
        """A key that changes whenever the content may have changed."""

    @abstractmethod
    def get_local_path(self) -> Path:
        """The local path of the complete file, which is downloaded if necessary."""

    @abstractmethod
    def open_file(self) -> AbstractContextManager[tuple[Any, Any]]:
        """A file that pyarrow can read, and its parquet metadata."""

    @abstractmethod
    def prefetch_ranges(self, source: Any, byte_ranges: Sequence[tuple[int, int]]) -> None:
        """Makes `byte_ranges` readable from `source`, the file that `open_file` returned."""

    def resolve_scan(self, path: str) -> Scan | None:
        """The scan of a row that holds an image's path and not its bytes."""
        return None


@dataclass(frozen=True)
class LocalShard(Shard):
    path: Path
    root: Path
    name: str
    stamp: str
    """The file's `stamp` when its rows were read, to detect a later change."""

    @classmethod
    def from_path(cls, root: Path, name: str) -> LocalShard:
        with convert_parquet_errors(name):
            return cls(root / name, root, name, files.get_file_fingerprint(root / name))

    def get_cache_key(self) -> str:
        return f"{self.path}:{self.stamp}"

    def get_local_path(self) -> Path:
        if files.get_file_fingerprint(self.path) != self.stamp:
            raise create_validation_error(
                "dataset-changed", "the file has changed since the dataset was opened. Run again.", self.name
            )
        return self.path

    def open_file(self) -> AbstractContextManager[tuple[Any, Any]]:
        return open_local_parquet(self.path)

    def prefetch_ranges(self, source: Any, byte_ranges: Sequence[tuple[int, int]]) -> None:
        pass

    def resolve_scan(self, path: str) -> Scan | None:
        file = Path(path.replace("\\", "/"))
        candidates = (directory / name for name in (file, file.name) for directory in (self.path.parent, self.root))
        return next((FileScan(candidate) for candidate in candidates if os.path.isfile(candidate)), None)  # noqa: PTH113 (never raises)


@contextmanager
def open_local_parquet(path: Path) -> Iterator[tuple[Any, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pa.OSFile(str(path)) as source:
        yield source, pq.read_metadata(source)


@contextmanager
def convert_parquet_errors(name: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except Refused:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        message = f"the parquet file cannot be read ({cause}). Get a complete copy; in a git clone, run `git lfs pull`."
        raise create_validation_error("bad-parquet", message, name) from None
