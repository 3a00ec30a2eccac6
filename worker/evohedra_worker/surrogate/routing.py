"""Distances between signatures, and which cluster's model speaks for a point (thesis, 4.3)."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.messages import ClusterModel
from evohedra_schemas.variables import Categorical
from evohedra_worker.arrays import Floats, Ints, distinct_rows, unpack
from evohedra_worker.space.layout import Space


def marks(space: Space, points: Floats) -> Floats:
    """Signatures for clustering: the discrete values, and flags for what can be absent."""
    return np.where(space.discrete, points, space.optional & (points > 0)) + 0.0


def indicators(space: Space, columns: Sequence[int], rows: Floats, numeric: bool = False) -> Floats:
    """Flags as they are, and a 0 or 1 for each level of a choice (or a discrete number itself)."""
    parts = [np.empty((len(rows), 0))]
    for values, column in zip(rows.T[:, :, None], columns, strict=True):
        if numeric and not isinstance(space.variables[column], Categorical):
            parts.append((values - space.low[column]) / space.width[column])
        else:
            parts.append(values == space.levels[column] if space.discrete[column] else values)
    return np.hstack(parts)


def distances(space: Space, columns: Sequence[int], a: Floats, b: Floats, metric: str) -> Floats:
    """The share of columns that differ: of all (Hamming), or of those that either has (Jaccard)."""
    choice = space.discrete[list(columns)]
    flags_a, flags_b = a[:, ~choice], b[:, ~choice]
    both = flags_a @ flags_b.T
    either = flags_a.sum(1)[:, None] + flags_b.sum(1) - both
    differing: Floats = either - both
    for column in np.flatnonzero(choice):
        differing += a[:, column, None] != b[:, column]
    return np.asarray(
        differing / np.maximum(len(columns) if metric == "hamming" else either + choice.sum(), 1)
    )


class Router:
    """The cluster that holds the signature; else the nearest on average; else the most accurate."""

    def __init__(self, space: Space, models: Sequence[ClusterModel], metric: str) -> None:
        self._space, self._metric, self._columns = space, metric, list(models[0].columns)
        self._order = np.argsort([model.error for model in models], kind="stable")
        self._members = (
            [(unpack(models[i].signatures), unpack(models[i].sizes)) for i in self._order]
            if len(models) > 1
            else []
        )
        self._homes = {
            row.tobytes(): rank for rank, (rows, _) in enumerate(self._members) for row in rows
        }

    def route(self, points: Floats) -> Ints:
        if not self._members:
            return np.zeros(len(points), np.int64)
        signatures = marks(self._space, points)[:, self._columns]
        first, which = distinct_rows(signatures)
        ranks = np.array(
            [self._homes.get(row.tobytes(), -1) for row in signatures[first]], np.int64
        )
        if len(strangers := signatures[first[ranks < 0]]):
            means = [
                self._mean_distance(strangers, *members).round(12) for members in self._members
            ]
            ranks[ranks < 0] = np.argmin(means, axis=0)
        return self._order[ranks][which]

    def _mean_distance(self, signatures: Floats, members: Floats, sizes: Floats) -> Floats:
        space, columns = self._space, self._columns
        if self._metric == "jaccard":
            return np.asarray(
                distances(space, columns, signatures, members, "jaccard") @ sizes / sizes.sum()
            )
        # Hamming's is linear, so the members' mean stands for them all.
        ours = indicators(space, columns, signatures)
        usual = sizes @ indicators(space, columns, members) / sizes.sum()
        widths = [len(space.levels[j]) if space.discrete[j] else 1 for j in columns]
        weights = np.where(space.discrete[columns], 0.5, 1).repeat(widths)
        return np.asarray(
            (ours * (1 - usual) + (1 - ours) * usual) @ weights / max(len(columns), 1)
        )
