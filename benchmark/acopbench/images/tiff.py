"""Detection of page frames in a TIFF, and of TIFF layouts that Pillow decodes incorrectly."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from acopbench.model.page import Size

if TYPE_CHECKING:
    from PIL.Image import Image

_NEW_SUBFILE_TYPE, _SUBFILE_TYPE, _BITS_PER_SAMPLE, _PHOTOMETRIC, _PLANAR_CONFIGURATION = 254, 255, 258, 262, 284
_PREVIEW_OR_MASK, _REDUCED_RESOLUTION = 0b101, 2
_MAX_THUMBNAIL_SIDE = 512


def iterate_page_frames(image: Image) -> Iterator[int]:
    """Yields the indexes of frames that are not masks or previews. An unmarked thumbnail is detected by its size."""
    previous_size = None
    for frame in count():
        image.seek(frame)
        size, is_marked_preview = image.size, is_preview(image)
        try:
            image.seek(frame + 1)
            next_size = image.size
        except EOFError:
            next_size = None
        if not is_marked_preview and not any(
            _is_thumbnail(size, other_size) for other_size in (previous_size, next_size) if other_size
        ):
            yield frame
        if next_size is None:
            return
        previous_size = size


def is_preview(image: Image) -> bool:
    return (
        bool(_get_tag(image, _NEW_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK)
        or _get_tag(image, _SUBFILE_TYPE) == _REDUCED_RESOLUTION
    )


def needs_inversion(image: Image) -> bool:
    """Pillow applies WhiteIsZero only up to 8 bits."""
    return _get_tag(image, _PHOTOMETRIC) == 0 and image.mode[0] in "IF"


def check_layout(image: Image) -> None:
    """Raises ValueError for a TIFF that Pillow would decode incorrectly."""
    if image.format != "TIFF":
        return
    is_compressed = image.info.get("compression") != "raw"
    if _get_tag(image, _PLANAR_CONFIGURATION) == 2 and len(image.getbands()) > 1:
        if image.mode not in ("RGB", "RGBA", "CMYK") or not (
            is_compressed or set(_get_tag(image, _BITS_PER_SAMPLE)) == {8}
        ):
            raise ValueError("this kind of planar TIFF is not supported: save it with interleaved samples")
    elif image.mode in ("F", "I") and is_compressed and image.tag_v2.prefix == b"MM":  # type: ignore[attr-defined]
        raise ValueError("compressed big-endian TIFF with signed or 32-bit samples is not supported: save it in 8 bits")


def _is_thumbnail(size: Size, other_size: Size) -> bool:
    scale = max(size) / max(other_size)
    return max(size) <= _MAX_THUMBNAIL_SIDE and scale <= 0.25 and abs(min(other_size) * scale - min(size)) <= 2


def _get_tag(image: Image, tag: int, default: Any = None) -> Any:
    return getattr(image, "tag_v2", {}).get(tag, default)
