"""Measurement of the line heights in a page's headings, for calibration."""

from collections.abc import Iterable

import numpy as np

from acopbench.metrics.vrtf import bits
from acopbench.metrics.vrtf.binarized_scan import BinarizedScan
from acopbench.metrics.vrtf.blocks import clip_blocks_to_pixels, reduce_rect
from acopbench.model.prediction import Block


def measure_heading_heights(scan: BinarizedScan, blocks: Iterable[Block]) -> list[int]:
    """Returns the height, in scan pixels, of each run of heading rows whose ink exceeds 10% of the peak row's."""
    heights: list[int] = []
    for _, rect in clip_blocks_to_pixels([block for block in blocks if block.kind == "heading"], scan.frame.scan_size):
        row_sums = bits.crop_pixels(scan.ink, reduce_rect(rect, scan.frame.reduction)).sum(axis=1)
        smoothed = np.convolve(row_sums, np.hanning((max(3, len(row_sums) // 20) | 1) + 2), "same")
        edges = np.flatnonzero(np.diff(smoothed > 0.1 * smoothed.max(), prepend=False, append=False))
        heights += ((edges[1::2] - edges[::2]) * scan.frame.reduction).tolist()
    return heights
