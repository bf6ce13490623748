"""Cached VRTF data of a page's scan, and the transform from page coordinates to the binarized scan."""

import pickle

import numpy as np

from acopbench.metrics.page_context import PageContext
from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.binarized_scan import BinarizedScan, binarize_clean_scan, binarize_raw_scan
from acopbench.metrics.vrtf.blocks import RectTransform
from acopbench.metrics.vrtf.confusion import ScanInk
from acopbench.metrics.vrtf.profile import TypographyProfile
from acopbench.metrics.vrtf.rules import RULES_VERSION
from acopbench.model.page import Rects


def load_binarized_scan(context: PageContext) -> BinarizedScan:
    """Call it through `PageContext.get_or_compute`."""
    scan, binarize = context.scan, binarize_raw_scan if context.options.raw_scans else binarize_clean_scan
    return BinarizedScan.from_bytes(
        scan.load_or_compute("ink", lambda: binarize(scan.read_gray, scan.size).to_bytes(), *get_cache_key(context))
    )


def get_cache_key(context: PageContext) -> tuple[str, ...]:
    return str(RULES_VERSION), "raw" if context.options.raw_scans else "clean"


def get_truth_key(context: PageContext) -> tuple[bytes | str, ...]:
    """The cache key for entries that also depend on the page's truth."""
    return (
        *get_cache_key(context),
        str(context.scan.declared_size),
        pickle.dumps(context.page.boxes),  # does not unpack packed boxes
    )


def create_box_transform(context: PageContext) -> RectTransform:
    """The transform scales rectangles from `scan.declared_size` to `scan.size`, then deskews them."""
    binarized, scan = context.get_or_compute(load_binarized_scan), context.scan
    factors = np.tile(np.divide(scan.size, scan.declared_size or scan.size), 2)

    def transform_rects(rects: Rects) -> Rects:
        return binarized.frame.deskew_rects(rects * factors, binarized.lines.height if binarized.lines else 0)

    return transform_rects


def load_scan_ink(context: PageContext, profile: TypographyProfile) -> ScanInk:
    frame, ink, *_ = context.get_or_compute(load_binarized_scan)
    tau = profile.get_tau_px(frame.scan_size[1]) / frame.reduction
    dilated_ink = context.scan.load_or_compute(
        "near", lambda: bits.dilate_mask(ink, tau).tobytes(), *get_cache_key(context), str(tau)
    )
    return ScanInk(frame.size, ink, tau, np.frombuffer(dilated_ink, np.uint8).reshape(ink.shape))
