"""Which variables matter: the set that best predicts each row from the other rows.

A set of variables is a bit mask. Its cost is its leave-one-out error plus a penalty for each
variable. The search has two stages:

1. A GA rates thousands of masks with Gaussian kernel regression, which is cheap. That is a
   GRNN (see `grnn`), or for classes a probabilistic neural network.
2. Single bits are flipped for as long as that helps, now rated with kernel ridge regression too.
   A GRNN only averages its nearest rows, and each variable that is added puts those further away.
   With few rows that costs more than even a strong variable gains. Ridge regression follows
   trends, so it can afford the variable.

Shapes: n rows, d inputs (a category has one for each label), v variables, k target columns (one
for each class, or else one), and m masks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from evohedra_schemas.messages import MAX_SCREENED_ROWS
from evohedra_worker.arrays import Bools, Floats, Ints, Rng, distinct_rows, squared_distances
from evohedra_worker.genetic.loops import binary_ga, flip_descent
from evohedra_worker.models.base import TrainingSet
from evohedra_worker.models.grnn import LEFT_OUT, softmax_mean

SMOOTHING = 0.3
"""The width of the GRNN's kernel, on inputs that run from -1 to 1."""
LABEL_DISTANCE = 0.6
"""How far apart two labels of a category are, on the same scale.

Much further, and rows with other labels say nothing of each other: selecting the category would
then cut the table into pieces that are too small to learn from.
"""
RIDGE_SETTINGS = ((1.0, 0.02), (1.5, 0.5))
"""Pairs of a length scale and a ridge: one for precise results, and one for noisy ones."""
MIN_RIDGE = 0.002
"""However many replicates there are, this much stays, so that single precision is enough."""
POPULATION = (20, 100)
MASKS_PER_VARIABLE = 2.5
CROSSOVER = 0.3
"""The GA's size, within limits, and its rate of crossover. They find 4 variables among 50."""
DESCENTS = 3
"""A GA on only some rows has its best masks rated on all, and the best of those start descents."""
FIRST_DENSITIES = (0.05, 0.5)
"""Each first mask keeps its own share of the variables, since the right number is not known."""
PENALTIES = (0.02, 0.01, 0.005, 0.002, 0.001, 0.0)
"""The costs of a variable that sort the variables into tiers, from strict to free."""
MIN_STANDARD_ERRORS = 3.5
"""A selection must beat the plain mean by this many standard errors, or nothing stands out."""
MAX_MEAN_REPLICATES = 10
"""With more rows than this for each point, replicates are no longer left out together."""


@dataclass(frozen=True)
class Selection:
    """A set of variables, and how well it predicts."""

    columns: list[int]
    """The variables, numbered as in `TrainingSet.variable`."""
    error: float
    """The leave-one-out error with them."""
    baseline: float
    """The same error with no variable at all."""


class MaskErrors:
    """The root mean square error of each mask by one method, computed once."""

    def __init__(self, squared_errors: Callable[[Bools], Floats]) -> None:
        self.squared_errors = squared_errors
        self._known: dict[bytes, float] = {}

    def error(self, mask: Bools) -> float:
        key = mask.tobytes()
        if key not in self._known:
            self._known[key] = float(np.sqrt(self.squared_errors(mask).mean()))
        return self._known[key]

    def costs(self, masks: Bools, penalty: float) -> Floats:
        """Masks (m, v) give costs (m)."""
        costs: Floats = np.array([self.error(mask) for mask in masks]) + penalty * masks.sum(1)
        return costs

    def descend(self, mask: Bools, penalty: float) -> Bools:
        return flip_descent(lambda masks: self.costs(masks, penalty), mask)

    def best(self, penalty: float) -> Bools:
        """The cheapest of the masks that have been rated."""
        cheapest: Bools = self.ranked(penalty)[0]
        return cheapest

    def ranked(self, penalty: float) -> Bools:
        """The masks (m, v) that have been rated, the cheapest first."""
        masks = np.array([np.frombuffer(key, bool) for key in self._known])
        return masks[self.costs(masks, penalty).argsort(kind="stable")]


class _Grnn:
    """Predicts some of the rows, each without it and its replicates."""

    def __init__(self, x: Floats, y: Floats, variable: Ints, group: Ints, rows: Ints) -> None:
        self._x = x / SMOOTHING
        self._y = y
        self._variable = variable
        self._rows = rows
        self._left_out = np.flatnonzero(group[rows, None] == group)

    def errors(self, mask: Bools) -> Floats:
        """The squared error of each of those rows."""
        x = self._x.compress(mask[self._variable], axis=1)
        # Minus half the squared distances, but for each row's own length, which cancels out.
        halves = np.einsum("ij,ij->i", x, x)[:, None] / 2
        log_weights = np.hstack([x, np.ones_like(halves)])[self._rows] @ np.hstack([x, -halves]).T
        log_weights.put(self._left_out, -LEFT_OUT)
        predicted = softmax_mean(log_weights, self._y)
        errors: Floats = ((predicted - self._y[self._rows]) ** 2).mean(1)
        return errors


class Screen:
    """Screens one table. Errors are root mean squares, as a share of the target's range."""

    def __init__(
        self, table: TrainingSet, classes: bool, rng: Rng, max_rows: int = MAX_SCREENED_ROWS
    ) -> None:
        rows = np.sort(rng.permutation(len(table.y))[:max_rows])
        self.columns, self._variable = np.unique(table.variable, return_inverse=True)
        self._x = _scaled_inputs(table.x[rows], table.labels)
        self._varies = np.bincount(self._variable, np.ptp(self._x, axis=0)) > 0
        self._y = _scaled_targets(table.y[rows], classes)
        self._first_rows, self._group = _replicates(table.x[rows])
        self._quick = self._grnn_errors(np.arange(len(rows)))
        self._thorough = self._quick if classes else MaskErrors(self._least_errors)

    def select(
        self, penalty: float, rng: Rng, generations: int, rated_rows: int | None = None
    ) -> Selection:
        """Both stages, for one cost of a variable.

        With `rated_rows`, the GA predicts only so many of the rows, though from all the others.
        """
        rough = self._quick
        if rated_rows and rated_rows < len(self._y):
            rows = np.linspace(0, len(self._y) - 1, rated_rows).round().astype(np.int64)
            rough = self._grnn_errors(rows)
        size = int(np.clip(MASKS_PER_VARIABLE * len(self.columns), *POPULATION))
        draws = rng.random((size, len(self.columns)))
        start = draws < rng.uniform(*FIRST_DENSITIES, (size, 1))
        mask = binary_ga(
            lambda masks: rough.costs(masks, penalty), start, generations, CROSSOVER, rng
        )
        if rough is not self._quick:
            finalists = rough.ranked(penalty)[:size]
            order = self._quick.costs(finalists, penalty).argsort(kind="stable")
            for finalist in finalists[order[:DESCENTS]]:
                self._quick.descend(finalist, penalty)
            mask = self._quick.best(penalty)
        return self._finish(self._quick.descend(mask, penalty), penalty)

    def sweep(self, penalties: Sequence[float]) -> list[Selection]:
        """After `select`: for each penalty, a descent from the best mask that has been rated."""
        return [self._finish(self._thorough.best(penalty), penalty) for penalty in penalties]

    def _finish(self, mask: Bools, penalty: float) -> Selection:
        """The second stage. It selects nothing unless that is clearly worse."""
        errors = self._thorough
        # At no penalty nothing else would keep out a variable that is the same in every row.
        mask = errors.descend(mask, penalty) & self._varies
        nothing = np.zeros_like(mask)
        # With squared errors, one large result would scatter the gains and hide a perfect fit.
        gains = np.sqrt(errors.squared_errors(nothing)) - np.sqrt(errors.squared_errors(mask))
        margin = MIN_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        if gains.mean() <= margin:
            mask = nothing
        return Selection(self.columns[mask].tolist(), errors.error(mask), errors.error(nothing))

    def _grnn_errors(self, rows: Ints) -> MaskErrors:
        return MaskErrors(_Grnn(self._x, self._y, self._variable, self._group, rows).errors)

    def _least_errors(self, mask: Bools) -> Floats:
        """Each row's squared error (n), by the GRNN or the ridge regression that does best."""
        x = self._x[self._first_rows][:, mask[self._variable]]
        squares = squared_distances(x, x)
        values = self._y[:, 0]
        counts = np.bincount(self._group)
        means = np.bincount(self._group, values) / counts
        options = [self._quick.squared_errors(mask)]
        for length, ridge in RIDGE_SETTINGS:
            predicted = _ridge_leave_one_out(squares, means, length, ridge / counts)
            options.append((predicted[self._group] - values) ** 2)
        return min(options, key=lambda errors: float(errors.mean()))


def tiers(selections: Sequence[Selection]) -> list[list[int]]:
    """From selections at falling penalties: the variables that each is the first to keep."""
    seen: set[int] = set()
    found = []
    for selection in selections:
        found.append(sorted(set(selection.columns) - seen))
        seen.update(selection.columns)
    return found


def _scaled_inputs(x: Floats, labels: Bools) -> Floats:
    """Inputs (n, d) from -1 to 1, and labels `LABEL_DISTANCE` apart."""
    span = np.ptp(x, axis=0)
    scaled = 2 * (x - x.min(0)) / np.where(span > 0, span, np.inf) - 1
    # Two labels differ in two inputs, each by 2.
    scaled[:, labels] *= LABEL_DISTANCE / np.sqrt(8)
    return np.asarray(scaled, np.float32)


def _scaled_targets(y: Floats, classes: bool) -> Floats:
    """Values (n) as targets (n, k) from 0 to 1."""
    column = y[:, None]
    targets = column == np.unique(y) if classes else (column - y.min()) / (np.ptp(y) or 1)
    return np.asarray(targets, np.float32)


def _replicates(x: Floats) -> tuple[Ints, Ints]:
    """The first row of each group that is left out together, and each row's group.

    Replicates would vouch for any mask. But a table of only a few points, each measured many
    times, has nothing else to predict from.
    """
    first, group = distinct_rows(x)
    if group.max() > len(group) / MAX_MEAN_REPLICATES:
        return first, group
    return np.arange(len(x)), np.arange(len(x))


def _ridge_leave_one_out(squares: Floats, values: Floats, length: float, ridges: Floats) -> Floats:
    """Each value (n) as predicted from the others, given their squared distances (n, n).

    The closed form is equation 5.12 of Rasmussen and Williams, Gaussian Processes for Machine
    Learning (2006).
    """
    covariance = np.exp(squares * (-0.5 / length**2)) + 1  # The 1 lets it learn the mean.
    covariance[np.diag_indices_from(covariance)] += ridges.clip(min=MIN_RIDGE)
    factor, _ = lapack.spotrf(covariance.T, lower=True, overwrite_a=True)
    whitening, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
    weights = whitening.T @ (whitening @ values.astype(whitening.dtype))
    predicted: Floats = values - weights / np.einsum("ij,ij->j", whitening, whitening)
    return predicted
