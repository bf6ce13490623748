"""Fits the transform from predicted boxes to truth boxes on anchors: words that occur in both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from acopbench.model.page import Box, Rects
from acopbench.model.prediction import Words
from acopbench.model.scale import Pair, ScaleTransform

Floats = NDArray[np.float64]

_MIN_ANCHOR_LENGTH = 3
_SUFFICIENT_ANCHOR_COUNT, _SUFFICIENT_BOX_COUNT, _MAX_SAMPLED_BOXES = 12, 4, 100
_MAX_TOKENS_PER_RECORD = 400
_OVERHANG_TOLERANCE = 0.4
"""How far a record may extend beyond its box, in units of the square root of its area per character."""
_MAX_INLIER_DISTANCE = 0.05
"""A record farther from its box than this fraction of the page is an OCR error that matches another word."""
_MIN_FIT, _MIN_FIT_GAIN, _FIT_TOLERANCE = 0.7, 0.01, 0.005
_MIN_DISPLACEMENT, _MIN_DISPLACEMENT_FOR_FEW_BOXES = 0.004, 0.015
_FACTOR_TOLERANCE = 0.01


@dataclass(frozen=True, slots=True)
class ScaleAnchors:
    """The records whose text occurs in exactly one truth box, sorted by box."""

    rects: Rects
    lengths: Floats
    boxes: NDArray[np.intp]
    box_rects: Rects

    def are_sufficient(self) -> bool:
        """Some transform always fits a few words of a single box, so those are not evidence."""
        return len(self.boxes) >= _SUFFICIENT_ANCHOR_COUNT or len(set(self.boxes.tolist())) > 1

    def compute_fit(self, transform: ScaleTransform) -> float:
        """The fraction of anchors that lie inside their boxes after `transform`."""
        return float((self._compute_overhang(transform) <= 0).mean())

    def find_better_transform(
        self, current: ScaleTransform, known_factors: Sequence[Pair], height: float
    ) -> ScaleTransform | None:
        """The simplest best-fitting transform, or None if none beats `current`. Prefers `known_factors`."""
        overhang = self._compute_overhang(current)
        outside, inliers = overhang > 0, overhang < _MAX_INLIER_DISTANCE * self.box_rects.max()
        if outside.mean() < 1 - _MIN_FIT and (outside & inliers).mean() < _MIN_FIT_GAIN:
            return None
        candidates = [
            transform
            for swapped in (current.swapped, not current.swapped)
            for transform in self._generate_transforms(swapped, known_factors)
        ]
        candidates.append(replace(current, factors=(current.factors[0], -current.factors[1]), shift=(0, height)))
        candidates.sort(key=lambda transform: (transform.shift != (0, 0), transform.shift != (0, height)))
        fits = np.nan_to_num([self.compute_fit(candidate) for candidate in candidates] + [0])
        if fits.max() < max(_MIN_FIT, 1 - outside.mean() + _MIN_FIT_GAIN):
            return None
        best = candidates[int(np.argmax(fits >= fits.max() - _FIT_TOLERANCE))]
        # With few boxes, one undersized box looks like a small translation.
        min_displacement = (
            _MIN_DISPLACEMENT
            if len(set(self.boxes.tolist())) >= _SUFFICIENT_BOX_COUNT
            else _MIN_DISPLACEMENT_FOR_FEW_BOXES
        )
        return best if self.compute_displacement(current, best) >= min_displacement else None

    def compute_displacement(self, first: ScaleTransform, second: ScaleTransform) -> float:
        """The maximum distance between an anchor's positions under the two transforms, as a fraction of the page."""
        return float(np.abs(first.apply(self.rects) - second.apply(self.rects)).max() / self.box_rects.max())

    def _compute_overhang(self, transform: ScaleTransform) -> Floats:
        """How many pixels each anchor extends beyond its box, minus the tolerance."""
        rects, boxes = transform.apply(self.rects), np.asfortranarray(self.box_rects)
        overhang = np.maximum(boxes[:, :2] - rects[:, :2], rects[:, 2:] - boxes[:, 2:]).max(axis=1)
        return overhang - _OVERHANG_TOLERANCE * np.sqrt((rects[:, 2:] - rects[:, :2]).prod(axis=1) / self.lengths)

    def _generate_transforms(self, swapped: bool, known_factors: Sequence[Pair]) -> Iterator[ScaleTransform]:
        """Simplest first. Each is estimated from the median center of each box's words, then refined on edges."""
        rects = ScaleTransform((1, 1), swapped).apply(self.rects)
        starts = np.flatnonzero(np.diff(self.boxes, prepend=-1))
        middles = starts + np.diff(starts, append=len(rects)) // 2
        medians = np.transpose([side[np.lexsort((side, self.boxes))[middles]] for side in _compute_centers(rects).T])
        models = [_fit_uniform_scale, _fit_axis_scales, _fit_translation, _fit_scales_and_translation]
        for model in models[
            : 4 if len(starts) >= _SUFFICIENT_BOX_COUNT else 3 if len(rects) >= _SUFFICIENT_ANCHOR_COUNT else 1
        ]:
            transform = replace(model(medians, _compute_centers(self.box_rects[starts])), swapped=swapped)
            for _ in range(2):
                inliers = np.flatnonzero(
                    self._compute_overhang(transform) < _MAX_INLIER_DISTANCE * self.box_rects.max()
                )
                if len(inlier_starts := np.flatnonzero(np.diff(self.boxes[inliers], prepend=-1))):
                    doubled_centers = np.minimum.reduceat(rects[inliers, :2], inlier_starts) + np.maximum.reduceat(
                        rects[inliers, 2:], inlier_starts
                    )
                    transform = replace(
                        model(doubled_centers / 2, _compute_centers(self.box_rects[inliers[inlier_starts]])),
                        swapped=swapped,
                    )
            if transform.shift == (0, 0):
                similar_factors = (
                    factors
                    for factors in known_factors
                    if np.allclose(transform.factors, factors, _FACTOR_TOLERANCE, 0)
                )
                yield from (ScaleTransform(factors, swapped) for factors in similar_factors)
            yield transform
        yield from (ScaleTransform(factors, swapped) for factors in known_factors)


def find_anchors(words: Words, truth: Sequence[Box], extents: Rects) -> ScaleAnchors:
    box_by_token: dict[str, int] = {}
    for index, box in enumerate(truth):
        for token in box.text.split():
            if box_by_token.setdefault(token, index) != index:
                box_by_token[token] = -1

    def find_majority_box(text: str) -> int:
        tokens = text.split()
        tokens = tokens[:: len(tokens) // _MAX_TOKENS_PER_RECORD + 1]
        votes = Counter(box_by_token.get(token, -1) for token in tokens if len(token) >= _MIN_ANCHOR_LENGTH)
        del votes[-1]
        return next((box for box, count in votes.most_common(1) if count >= 0.9 * votes.total()), -1)

    boxes = np.fromiter(map(box_by_token.get, words.texts, repeat(-1)), np.intp, len(words.texts))
    joined = "".join(words.texts)
    if " " in joined or "\n" in joined:
        for word, text in enumerate(words.texts):
            if " " in text or "\n" in text:
                boxes[word] = find_majority_box(text)
    lengths = np.fromiter(map(len, words.texts), float, len(boxes))
    anchor_indices = np.flatnonzero((boxes >= 0) & (lengths >= _MIN_ANCHOR_LENGTH))
    anchor_indices = anchor_indices[np.argsort(boxes[anchor_indices], kind="stable")]
    return ScaleAnchors(
        words.rects[anchor_indices],
        lengths[anchor_indices],
        boxes[anchor_indices],
        extents.take(boxes[anchor_indices], axis=0),
    )


def _compute_centers(rects: Rects) -> Floats:
    return (rects[:, :2] + rects[:, 2:]) / 2


def _compute_median_ratio(source: Floats, target: Floats) -> float:
    """The median of `target / source`, weighted by distance from the origin, where the ratio is mostly noise."""
    source, target = source.ravel(), target.ravel()
    order = np.argsort(target / source)
    weights = np.cumsum(np.abs(target[order]))
    return float((target / source)[order[np.searchsorted(weights, weights[-1] / 2)]])


def _fit_uniform_scale(source: Floats, target: Floats) -> ScaleTransform:
    return ScaleTransform((factor := _compute_median_ratio(source, target), factor))


def _fit_axis_scales(source: Floats, target: Floats) -> ScaleTransform:
    return ScaleTransform(
        (_compute_median_ratio(source[:, 0], target[:, 0]), _compute_median_ratio(source[:, 1], target[:, 1]))
    )


def _fit_translation(source: Floats, target: Floats) -> ScaleTransform:
    return _fit_translation_at_scale(source, target, (1, 1))


def _fit_scales_and_translation(source: Floats, target: Floats) -> ScaleTransform:
    """Estimates the factors from the distances between boxes, which are invariant under translation."""
    step = len(source) // _MAX_SAMPLED_BOXES + 1
    differences = ((side[::step, None] - side[::step]).reshape(-1, 2) for side in (source, target))
    return _fit_translation_at_scale(source, target, _fit_axis_scales(*differences).factors)


def _fit_translation_at_scale(source: Floats, target: Floats, factors: Pair) -> ScaleTransform:
    shift_x, shift_y = np.median(target - source * factors, axis=0).tolist()
    return ScaleTransform(factors, shift=(shift_x, shift_y))
