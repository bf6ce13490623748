"""The pages of a document without truth: a directory of scans, one image, or a PDF."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from acopbench.images import scans
from acopbench.images.decoding import reduce_image
from acopbench.images.pdfium_lock import PDFIUM_LOCK
from acopbench.model.page import GrayImage, Page, Scan, Size
from acopbench.model.problems import Refused, create_validation_error
from acopbench.model.result_files import is_result_name
from acopbench.system import files

if TYPE_CHECKING:
    from PIL.Image import Image

_POINTS_PER_INCH = 72


@dataclass(frozen=True)
class PdfScan:
    path: Path
    index: int
    dpi: int

    @property
    def name(self) -> str:
        return f"{self.path.name}, page {self.index + 1}"

    def compute_digest(self) -> str:
        return files.compute_digest(files.compute_file_digest(self.path), str(self.index), str(self.dpi))

    def read_size(self) -> Size:
        with _open_pdf(self.path, self.name) as pdf:
            width, height = (np.ceil(side * (self.dpi / _POINTS_PER_INCH)) for side in pdf.get_page_size(self.index))
        scans.check_size((width, height), self.name)
        return int(width), int(height)

    def read_gray(self, reduction: int = 1) -> GrayImage:
        self.read_size()
        with _open_pdf(self.path, self.name) as pdf:
            bitmap = pdf[self.index].render(scale=self.dpi / _POINTS_PER_INCH, grayscale=True)
            with closing(bitmap):
                return reduce_image(np.asarray(bitmap.to_pil()), reduction)

    def read_color(self) -> Image:
        self.read_size()
        with _open_pdf(self.path, self.name) as pdf:
            bitmap = pdf[self.index].render(scale=self.dpi / _POINTS_PER_INCH)
            with closing(bitmap):
                return bitmap.to_pil().convert("RGB")


def list_document_pages(path: Path, dpi: int, predictions: Path | None = None) -> list[Page]:
    """Returns pages in natural order, named by file stem, with `-1`, `-2`, … appended for a multi-page file.

    A subdirectory is a batch: its relative path is its pages' `source` and the prefix of their names.
    """
    path = path.absolute()
    if not path.exists():
        raise create_validation_error("no-scans", "there is no such directory or file. Check the path.", str(path))
    pages: dict[str, Page] = {}
    for batch, file in _find_scan_files(path, predictions and predictions.resolve()) if path.is_dir() else [("", path)]:
        stem, origin = batch + files.decode_os_string(file.stem), batch + file.name
        file_scans = _list_scans(file, dpi)
        for number, scan in enumerate(file_scans, 1):
            name = stem if len(file_scans) == 1 else f"{stem}-{number}"
            if name in pages:
                message = f"{pages[name].origin} and {origin} are both the page {name}. Keep one."
                raise create_validation_error("repeated-page", message, str(path))
            pages[name] = Page(name, source=batch[:-1] or None, scan=scan, origin=origin)
    if not pages:
        raise create_validation_error(
            "no-scans", "the directory contains no scans. Provide PNG, JPEG or TIFF files, or a PDF.", str(path)
        )
    return list(pages.values())


def _find_scan_files(directory: Path, predictions: Path | None, batch: str = "") -> Iterator[tuple[str, Path]]:
    """Yields `(batch, path)` recursively, skipping result directories and the `predictions` subdirectory."""
    entries = [entry for entry in directory.iterdir() if not files.is_hidden_or_system_file(Path(entry.name))]
    for file in sorted(entries, key=lambda file: files.get_natural_sort_key(file.stem)):
        if file.suffix.lower() in (*scans.IMAGE_SUFFIXES, ".pdf") and file.is_file():
            yield batch, file
    for subdirectory in sorted(
        filter(Path.is_dir, entries), key=lambda subdirectory: files.get_natural_sort_key(subdirectory.name)
    ):
        may_form_cycle = directory.resolve().is_relative_to(subdirectory.resolve()) or (
            batch and subdirectory.is_symlink()
        )
        if not may_form_cycle and not is_result_name(subdirectory.name) and subdirectory.resolve() != predictions:
            yield from _find_scan_files(
                subdirectory, predictions, f"{batch}{files.decode_os_string(subdirectory.name)}/"
            )


def _list_scans(file: Path, dpi: int) -> list[Scan]:
    """A file that cannot be opened counts as one page, which is reported as unreadable when it is processed."""
    if file.suffix.lower() == ".pdf":
        try:
            with _open_pdf(file, file.name) as pdf:
                page_count = len(pdf)
        except Refused:
            return [PdfScan(file, 0, dpi)]
        return [PdfScan(file, index, dpi) for index in range(page_count)]
    frames = scans.FileScan(file).list_page_frames() if file.suffix.lower() in (".tif", ".tiff") else [0]
    return [scans.FileScan(file, frame) for frame in frames]


@contextmanager
def _open_pdf(path: Path, name: str) -> Iterator[Any]:
    """Call once per page, because PDFium retains decoded data until the document is closed."""
    import pypdfium2

    try:
        with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(path)) as pdf:
            yield pdf
    except (pypdfium2.PdfiumError, OSError) as error:
        raise scans.create_unreadable_scan_error(name, error) from None
