"""The coordinate system in which a page is scored: its scan, deskewed and downsampled."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acopbench.model.page import Rects, Size


class WorkingFrame(NamedTuple):
    scan_size: Size
    reduction: int = 1
    """Scan pixels per working pixel, on each axis."""
    skew: float = 0
    """The corrected skew in degrees, positive if the scan's lines descend to the right."""

    @property
    def size(self) -> Size:
        """The size in working pixels."""
        return -(-self.scan_size[0] // self.reduction), -(-self.scan_size[1] // self.reduction)

    def deskew_rects(self, rects: Rects, line_height: float) -> Rects:
        """Returns the deskewed box inscribed in each of `rects`. No side shrinks below `line_height`."""
        if not self.skew:
            return rects
        cos, sin = math.cos(math.radians(self.skew)), math.sin(math.radians(self.skew))
        page_center, sizes = np.array(self.scan_size) / 2, rects[:, 2:] - rects[:, :2]
        centers = ((rects[:, :2] + rects[:, 2:]) / 2 - page_center) @ [[cos, -sin], [sin, cos]] + page_center
        inner_sizes = sizes @ [[cos, -abs(sin)], [-abs(sin), cos]] / (cos**2 - sin**2)
        # If most boxes are too flat to enclose a skewed line, the engine has already deskewed the scan.
        if sizes[inner_sizes[:, 1] < 0.5 * np.minimum(sizes[:, 1], line_height), 0].sum() > 0.6 * sizes[:, 0].sum():
            return rects
        inner_sizes = inner_sizes.clip(np.minimum(sizes, line_height), sizes)
        return np.hstack([centers - inner_sizes / 2, centers + inner_sizes / 2])

    def skew_rects(self, rects: Rects) -> list[list[int]]:
        """Returns the bounding box on the skewed scan of each deskewed box in `rects`."""
        cos, sin = math.cos(math.radians(self.skew)), math.sin(math.radians(self.skew))
        page_center = np.array(self.scan_size) / 2
        corners = (rects[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] - page_center) @ [[cos, sin], [-sin, cos]] + page_center
        return np.hstack([corners.min(axis=1), corners.max(axis=1)]).round().astype(int).tolist()

    def rotate_image(self, image: NDArray[np.uint8], inverse: bool = False) -> NDArray[np.uint8]:
        """Deskews a full-page `image` of any size. With `inverse`, restores the scan's skew."""
        if not self.skew:
            return image
        import cv2

        height, width = image.shape
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -self.skew if inverse else self.skew, 1)
        return np.asarray(cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_NEAREST), np.uint8)
