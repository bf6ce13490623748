"""The similarity of two renderings, by VRTF's formula."""

import cv2
import numpy as np


def compute_ink_agreement(first, second, tolerance):
    """`first` and `second` are boolean ink masks, aligned at the top left."""
    shape = np.maximum(first.shape, second.shape)
    first, second = (np.pad(ink, [(0, gap) for gap in shape - ink.shape]) for ink in (first, second))

    def dilate_ink(ink):
        return cv2.distanceTransform((~ink).astype(np.uint8), cv2.DIST_L2, 3) <= tolerance

    matched = (first & dilate_ink(second)).sum()
    return 2 * matched / (matched + first.sum() + (second & ~dilate_ink(first)).sum())
