"""Writes a dataset as scans and page JSON, for an engine to run on."""

import io
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acopbench.images import tiff
from acopbench.images.decoding import apply_orientation, get_orientation
from acopbench.images.scans import IMAGE_SUFFIXES, SCAN_ERROR_KINDS, BytesScan, EncodedScan
from acopbench.model.page import Page, Size
from acopbench.model.problems import Problem, Refused, create_validation_error, raise_errors
from acopbench.system import files
from acopbench.truth.dataset import Dataset
from acopbench.truth.page_metadata import escape_field_name

if TYPE_CHECKING:
    from PIL.Image import Image

_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "TIFF": ".tif", "JPEG2000": ".jp2"}
_ORIENTATION_TAG = 0x0112


def pull_dataset(dataset: Dataset, output_dir: Path, progress: Callable[[str, int, int], None] | None = None) -> None:
    """Writes each page's scan and `<page>.json`. Unreadable scans raise `Refused` after the rest is written."""
    stems = [files.make_file_stem(name) for name in dataset.names]
    problems: list[Problem] = []
    try:
        _check_output_directory(output_dir, stems)
        for completed_count, (stem, page) in enumerate(zip(stems, dataset.pages, strict=True), 1):
            try:
                _write_page(page, output_dir, stem)
            except Refused as error:
                if error.kind not in SCAN_ERROR_KINDS:
                    raise
                problems += error.problems
            if progress:
                progress("pull", completed_count, len(stems))
    except OSError as error:
        message = f"cannot write here ({error.strerror}). Free disk space, or choose another --output-dir."
        raise create_validation_error("cannot-write", message, str(output_dir)) from None
    raise_errors(problems)


def _check_output_directory(directory: Path, stems: list[str]) -> None:
    """Rejects truth files of another dataset, which would be read back as part of this one."""
    page_stems = {unicodedata.normalize("NFC", stem) for stem in stems}
    for path in sorted(directory.iterdir()) if directory.exists() else ():
        suffix, stem = path.suffix.lower(), unicodedata.normalize("NFC", path.stem)
        if (suffix == ".xml" or (suffix == ".json" and stem not in page_stems)) and not files.is_hidden_or_system_file(
            Path(path.name)
        ):
            message = f"it holds {path.name}, which is not page JSON of this dataset. Choose an empty --output-dir."
            raise create_validation_error("folder-in-use", message, str(directory))


def _write_page(page: Page, directory: Path, stem: str) -> None:
    contents, size = {}, page.size
    if isinstance(page.scan, EncodedScan):
        data, suffix, scan_size = _export_scan(page.scan)
        contents[directory / f"{stem}{suffix}"], size = data, size or scan_size
    if page.has_boxes:
        contents[directory / f"{stem}.json"] = files.encode_json(_build_page_json(page, size))
    else:
        contents[directory / f"{stem}.txt"] = "\n\n".join(box.text for box in page.boxes).encode()
    other_scan_paths = [directory / f"{stem}{suffix}" for suffix in IMAGE_SUFFIXES if len(contents) > 1]
    for path in (*contents, *other_scan_paths):
        if path.exists() and path.read_bytes() != contents.get(path):
            message = "this file exists with different content, and is not overwritten. Choose an empty --output-dir."
            raise create_validation_error("folder-in-use", message, str(path))
    for path, data in contents.items():
        if not path.exists():
            files.write_atomically(path, data)


def _build_page_json(page: Page, size: Size | None) -> dict[str, Any]:
    annotations = [
        {
            "id": box.id,
            "label": box.labels[0] if len(box.labels) == 1 else list(box.labels),
            "bbox": _compact_numbers(box.rect),
            "transcription": box.text,
            **({"polygon": list(map(_compact_numbers, box.outline))} if box.outline else {}),
            **({"line_boxes": list(map(_compact_numbers, box.lines))} if box.lines else {}),
        }
        for box in page.boxes
    ]
    width, height = size or (None, None)
    reserved_fields = {"page_id": page.name, "source": page.source, "image_width": width, "image_height": height}
    # The reserved keys come first, because the reader takes the first of `source` and `Source` for the role.
    metadata = {escape_field_name(name): value for name, value in page.metadata.items()}
    return {**reserved_fields, "annotations": annotations, **metadata}


def _compact_numbers(numbers: Sequence[float]) -> list[float]:
    return [int(number) if number.is_integer() else number for number in numbers]


def _export_scan(scan: EncodedScan) -> tuple[bytes, str, Size]:
    """(bytes, suffix, size). Only a rotated, inverted or multi-page image is re-encoded, to match what is scored."""
    from PIL import Image

    data = scan.read_bytes()
    with (scan if scan.frame else BytesScan(data, scan.name)).open_image() as image:
        tiff.check_layout(image)
        if tiff.needs_inversion(image):
            return _encode_losslessly(Image.fromarray(scan.read_gray()))
        is_tiff = image.format == "TIFF"
        is_rotated = image.getexif().get(_ORIENTATION_TAG) in range(2, 9) if is_tiff else get_orientation(image) != 1
        if is_rotated or (is_tiff and getattr(image, "is_animated", False)):
            return _encode_losslessly(apply_orientation(image))
        return data, _SUFFIXES.get(image.format or "", f".{image.format}".lower()), image.size


def _encode_losslessly(image: Image) -> tuple[bytes, str, Size]:
    stripped_image, stream = image.copy(), io.BytesIO()
    stripped_image.info = {key: value for key, value in image.info.items() if key == "transparency"}
    resolution = {"dpi": image.info["dpi"]} if "dpi" in image.info else {}
    if stripped_image.mode in ("CMYK", "LAB", "YCbCr", "F", "I"):  # modes that PNG does not support
        stripped_image.save(stream, "TIFF", compression="tiff_adobe_deflate", **resolution)
        return stream.getvalue(), ".tif", stripped_image.size
    stripped_image.save(stream, "PNG", compress_level=3, **resolution)
    return stream.getvalue(), ".png", stripped_image.size
