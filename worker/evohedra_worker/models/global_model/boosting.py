"""Grows regression trees one after another, each on what those before it leave.

It is stochastic gradient boosting (Friedman, 2002) on histograms, with the best leaf split first
(Ke et al., LightGBM, NIPS 2017). scikit-learn's own has no public form in which it could be stored,
and takes as long to import as these trees take to grow.

Shapes: n rows, d inputs, and b bins of all inputs together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.models.global_model.learner import Rows

LEAVES = 12
"""Small trees fit less noise than the usual 31 leaves, and grow faster."""
LEARNING_RATE = 0.15
ROWS_PER_LEAF = (5, 20)
"""The fewest rows in a leaf: a hundredth of all rows, within these limits."""
BINS = 255
"""The most values of one input that are told apart."""
SAMPLED_SHARE = 0.2
MIN_SAMPLED = 3000
"""A tree's splits are chosen on a sample of the rows. Its leaves' values come from all."""


class Split(NamedTuple):
    leaf: int
    """Which leaf it divided, counted from the left when it was made."""
    column: int
    threshold: float
    """Values above it go right."""


class Tree(NamedTuple):
    splits: list[Split]
    values: Floats
    """(LEAVES,), from left to right."""


def leaves_of(splits: list[Split], x: Floats) -> Ints:
    """Each row's leaf (n,), counted from the left. It is quickest if x is stored by columns."""
    leaves = np.zeros(len(x), np.uint8)
    for leaf, column, threshold in splits:
        leaves += (leaves > leaf) | ((leaves == leaf) & (x[:, column] > threshold))
    return leaves.astype(np.int64)


def boost(rows: Rows, baseline: float, rng: Rng) -> Iterator[Tree]:
    """Without end. The baseline and the trees so far add up to the prediction."""
    x = np.asfortranarray(rows.x)
    grower = _Grower(x, rows.precision)
    residuals = rows.y - baseline
    count = max(MIN_SAMPLED, int(SAMPLED_SHARE * len(x)))
    while True:
        weighted = residuals * rows.precision
        sample = rng.choice(len(x), min(count, len(x)), replace=False, shuffle=False)
        splits = grower.grow(sample, weighted)
        leaves = leaves_of(splits, x)
        weights = np.bincount(leaves, rows.precision, LEAVES).clip(min=1e-12)
        values = LEARNING_RATE * np.bincount(leaves, weighted, LEAVES) / weights
        residuals -= values[leaves]
        yield Tree(splits, values)


class _Leaf(NamedTuple):
    rows: Ints
    sums: Floats
    """(2, b): the weighted residuals and the weights of its rows, up to each bin of an input."""
    gain: float
    last_left: int
    """The gain of its best split, and the last bin that goes left there."""


class _Grower:
    def __init__(self, x: Floats, weights: Floats) -> None:
        thresholds = [_thresholds(column) for column in x.T]
        sizes = [len(one) for one in thresholds]
        self._thresholds = np.concatenate(thresholds)
        self._input_of_bin = np.arange(len(sizes)).repeat(sizes)
        self._last_bin = sizes[0] - 1
        within = [one.searchsorted(column) for one, column in zip(thresholds, x.T, strict=True)]
        self._bins = np.column_stack(within) + np.cumsum(sizes) - sizes
        self._weights = weights
        self._least_weight = np.clip(len(x) // 100, *ROWS_PER_LEAF) * weights.mean() - 1e-6

    def grow(self, rows: Ints, residuals: Floats) -> list[Split]:
        """The splits that best explain the weighted residuals (n,) of these rows."""
        leaves = [self._leaf(rows, self._sums(rows, residuals))]
        splits: list[Split] = []
        while len(leaves) < LEAVES:
            place = max(range(len(leaves)), key=lambda place: leaves[place].gain)
            rows, sums, gain, last_left = leaves[place]
            if gain <= 0:
                break
            column = int(self._input_of_bin[last_left])
            splits.append(Split(place, column, self._thresholds[last_left]))
            goes_left = self._bins[rows, column] <= last_left
            left, right = rows[goes_left], rows[~goes_left]
            # Only the smaller side is counted, since the other has the rest.
            if len(left) < len(right):
                of_left = self._sums(left, residuals)
            else:
                of_left = sums - self._sums(right, residuals)
            leaves[place : place + 1] = self._leaf(left, of_left), self._leaf(right, sums - of_left)
        return splits

    def _sums(self, rows: Ints, residuals: Floats) -> Floats:
        bins = self._bins.take(rows, axis=0)
        histograms = [
            np.bincount(bins.ravel(), one[rows].repeat(bins.shape[1]), len(self._thresholds))
            for one in (residuals, self._weights)
        ]
        sums = np.cumsum(histograms, axis=1)
        # Each input before a bin's own has added the total once.
        return np.asarray(sums - sums[:, self._last_bin, None] * self._input_of_bin)

    def _leaf(self, rows: Ints, sums: Floats) -> _Leaf:
        """A split gains as much as it lowers the weighted sum of squares."""
        total, weight = sums[:, self._last_bin]
        left, left_weight = sums
        right_weight = weight - left_weight
        gains = np.zeros(len(left))
        np.divide(
            (left - left_weight * (total / weight)) ** 2,
            left_weight * right_weight,
            out=gains,
            where=np.minimum(left_weight, right_weight) >= self._least_weight,
        )
        best = int(gains.argmax())
        return _Leaf(rows, sums, gains[best] * weight, best)


def _thresholds(values: Floats) -> Floats:
    """The upper end of each bin, halfway to the next value or quantile. The last is infinite."""
    levels = np.unique(values)
    if len(levels) > BINS:
        levels = np.unique(np.quantile(values, np.linspace(0, 1, BINS), method="nearest"))
    return np.append((levels[:-1] + levels[1:]) / 2, np.inf)
