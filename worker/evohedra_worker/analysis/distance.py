"""Whether a recipe is far from all that has been measured.

Distances are in shares of each variable's range, and another label is a whole range away.
Shapes: n results, d columns.
"""

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.space.compilation import TINY, MixtureColumns
from evohedra_worker.space.layout import Space

BEYOND_THE_RESULTS = 0.1
"""How far past the range of the results an amount may lie, as a share of its own range."""
ALWAYS_NEAR = 0.3
USUAL_SHARE = 0.9
"""A recipe is far if it is further from the results than this share of them are from each other."""
MAX_COMPARED = 100


class Neighbourhood:
    def __init__(self, space: Space, points: Floats) -> None:
        self._space = space
        self._points = points
        self._is_label = np.isin(np.arange(space.size), list(space.positions))
        self._unit = space.to_unit(points)
        others = (self._distances(point) for point in points[:: len(points) // MAX_COMPARED + 1])
        gaps = [distances[distances > 0].min(initial=np.inf) for distances in others]
        usual = np.quantile(gaps, USUAL_SHARE, method="lower") if np.isfinite(gaps).all() else 0
        self._near = max(ALWAYS_NEAR, float(usual))

    def nearest(self, point: Floats) -> tuple[int, str | None]:
        """The row of the nearest result to a point (d), and a sentence if that is far."""
        distances = self._distances(point)
        row = int(distances.argmin())
        reason = self._untried(point) or self._off_total(point)
        if not reason and distances[row] > self._near * (1 + 1e-9):
            reason = "No result has a similar combination of values."
        return row, reason

    def _untried(self, point: Floats) -> str | None:
        space = self._space
        (unit,) = space.to_unit(point[None])
        for column in np.flatnonzero(space.exists(point[None])[0]):
            name = space.names[column]
            measured = self._points[:, column]
            excess = max(
                self._unit[:, column].min() - unit[column],
                unit[column] - self._unit[:, column].max(),
            )
            if self._is_label[column] and point[column] not in measured:
                return f"No result has this {name}."
            if not self._is_label[column] and excess > BEYOND_THE_RESULTS:
                return (
                    f"The results have {name} only from {measured.min():g} to {measured.max():g}."
                )
        return None

    def _off_total(self, point: Floats) -> str | None:
        """Spread over many components, even a whole missing total is a short distance."""
        for mixture in self._space.mixtures:
            measured = self._surplus(mixture, self._points)
            (surplus,) = self._surplus(mixture, point[None])
            if abs(surplus - measured).min() > BEYOND_THE_RESULTS:
                name = self._space.variables[mixture.columns[0]].name
                return f"No result has {name} that sums to {point[mixture.columns].sum():g}."
        return None

    def _surplus(self, mixture: MixtureColumns, points: Floats) -> Floats:
        """(n,). A mixture's sum less its total, as a share of the greater. -1 if it is empty."""
        sums = points[:, mixture.columns].sum(1)
        exists = self._space.exists(points)[:, mixture.columns[0]]
        totals = mixture.totals(points)[:, 0] * exists
        return np.asarray((sums - totals) / np.maximum(sums, totals).clip(TINY))

    def _distances(self, point: Floats) -> Floats:
        gaps = np.where(
            self._is_label, self._points != point, self._unit - self._space.to_unit(point[None])
        )
        distances: Floats = np.sqrt(np.einsum("nd,nd->n", gaps, gaps))
        return distances
