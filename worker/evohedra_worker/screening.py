"""Which variables matter: a GA over bit masks, rated by a GRNN's or a PNN's leave-one-out error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng, distinct_rows, squared_distances
from evohedra_worker.genetic.loops import binary_ga, flip_descent
from evohedra_worker.models.base import Table
from evohedra_worker.models.grnn import weighted_mean

SMOOTHING = 0.3
POPULATION, CROSSOVER = 100, 0.3
PENALTIES = (0.02, 0.01, 0.005, 0.002, 0.001, 0.0)
MAX_ROWS = 800
"""Each rating is quadratic in the rows, so a larger table is sampled."""
CLEARLY = 3.0
"""A selection must beat the plain mean by this many standard errors, or nothing stands out."""


@dataclass(frozen=True)
class Selection:
    columns: list[int]
    error: float
    baseline: float


class Screen:
    """Errors are root mean squares, as a share of the target's range."""

    def __init__(self, table: Table, classes: bool, rng: Rng) -> None:
        rows = np.sort(rng.permutation(len(table.y))[:MAX_ROWS])
        x, y = table.x[rows], table.y[rows]
        self.columns, self._variable = np.unique(table.source, return_inverse=True)
        span = np.where(table.labels, 1, np.ptp(x, axis=0))
        self._x = (2 * (x - x.min(0)) / np.where(span > 0, span, np.inf) - 1).astype(np.float32)
        targets = (
            y[:, None] == np.unique(y) if classes else (y[:, None] - y.min()) / (np.ptp(y) or 1)
        )
        self._y = targets.astype(np.float32)
        # A row is left out together with its replicates, which would vouch for any mask.
        group = distinct_rows(x)[1]
        same = (
            group[:, None] == group if group.max() > len(group) / 10 else np.eye(len(y), dtype=bool)
        )
        self._left_out = np.float32(1e9) * same
        self._known: dict[bytes, float] = {}

    def select(self, penalty: float, rng: Rng, generations: int) -> Selection:
        start = rng.random((POPULATION, len(self.columns))) < rng.uniform(
            0.05, 0.5, (POPULATION, 1)
        )
        mask = binary_ga(
            lambda masks: self._costs(masks, penalty), start, generations, CROSSOVER, rng
        )
        return self._settled(mask, penalty)

    def sweep(self, penalties: Sequence[float]) -> list[Selection]:
        """For each penalty, a descent from the best of all the masks that have been rated."""
        masks = np.array([np.frombuffer(key, bool) for key in self._known])
        return [
            self._settled(masks[self._costs(masks, penalty).argmin()], penalty)
            for penalty in penalties
        ]

    def _settled(self, mask: Bools, penalty: float) -> Selection:
        mask = flip_descent(lambda masks: self._costs(masks, penalty), mask)
        gains = self._squared_errors(mask & False) - self._squared_errors(mask)
        if gains.mean() <= CLEARLY * gains.std() / np.sqrt(len(gains)):
            mask = mask & False
        error, baseline = self._costs(np.array([mask, mask & False]), 0).tolist()
        return Selection(self.columns[mask].tolist(), error, baseline)

    def _costs(self, masks: Bools, penalty: float) -> Floats:
        for mask in masks:
            if mask.tobytes() not in self._known:
                self._known[mask.tobytes()] = float(np.sqrt(self._squared_errors(mask).mean()))
        costs: Floats = np.array(
            [self._known[mask.tobytes()] for mask in masks]
        ) + penalty * masks.sum(1)
        return costs

    def _squared_errors(self, mask: Bools) -> Floats:
        x = self._x[:, mask[self._variable]]
        squares = squared_distances(
            x, x.copy()
        )  # With itself, numpy takes a slower symmetric route.
        squares += self._left_out
        errors: Floats = ((weighted_mean(squares, self._y, SMOOTHING) - self._y) ** 2).mean(1)
        return errors


def tiers(selections: Sequence[Selection]) -> list[list[int]]:
    """From selections at falling penalties: the variables that each is the first to keep."""
    seen: set[int] = set()
    found = []
    for selection in selections:
        found.append(sorted(set(selection.columns) - seen))
        seen.update(selection.columns)
    return found
