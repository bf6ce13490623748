"""Transforms that simulate scanning artifacts without changing a page's content."""

import cv2
import numpy as np


def _clip_to_uint8(values):
    return np.clip(values, 0, 255).astype(np.uint8)


def _create_border_transform(margin_fraction):
    def add_border(gray, rects):
        margin = round(gray.shape[1] * margin_fraction)
        return np.pad(gray, margin, constant_values=8), rects + margin

    return add_border


def _add_gutter_shadow(gray, rects):
    x = np.linspace(0, 1, gray.shape[1], dtype=np.float32)
    return _clip_to_uint8(gray * (1 - 0.75 * np.exp(-((x / 0.12) ** 2)))), rects


def _skew_scan(gray, rects):
    height, width = gray.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 3, 1)
    corners = rects[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]
    rotated = cv2.warpAffine(gray, matrix, (width, height), borderValue=float(np.median(gray)))
    return rotated, np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _create_resize_transform(factor, interpolation):
    return lambda gray, rects: (
        cv2.resize(gray, None, fx=factor, fy=factor, interpolation=interpolation),
        rects * factor,
    )


def _create_pixel_transform(transform):
    return lambda gray, rects: (transform(gray), rects)


SCAN_TRANSFORMS = {
    "wide border": _create_border_transform(0.05),
    "thin border": _create_border_transform(0.01),
    "gutter shadow": _add_gutter_shadow,
    "paper gray 239": _create_pixel_transform(lambda gray: _clip_to_uint8(gray * np.float32(239 / np.median(gray)))),
    "paper gray 241": _create_pixel_transform(lambda gray: _clip_to_uint8(gray * np.float32(241 / np.median(gray)))),
    "JPEG recompression": _create_pixel_transform(
        lambda gray: cv2.imdecode(cv2.imencode(".jpg", gray, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 0)
    ),
    "negative": _create_pixel_transform(np.invert),
    "skew": _skew_scan,
    "skew corrected by the engine": lambda gray, rects: (_skew_scan(gray, rects)[0], rects),
    "faded": _create_pixel_transform(lambda gray: _clip_to_uint8(255 - ~gray * np.float32(0.3))),
    "binarized": _create_pixel_transform(lambda gray: cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)[1]),
    "halved": _create_resize_transform(0.5, cv2.INTER_AREA),
    "doubled": _create_resize_transform(2, cv2.INTER_CUBIC),
}
"""Each maps `(gray, rects)` to the transformed `(gray, rects)`."""
