"""Distances between signatures, and which cluster's model speaks for a point (thesis, 4.3)."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.messages import ClusterModel
from evohedra_schemas.variables import Categorical
from evohedra_worker.arrays import Floats, Ints, distinct_rows, unpack
from evohedra_worker.space.layout import Space


def marks(space: Space, points: Floats) -> Floats:
    """Signatures for clustering: the discrete values, and flags for the amounts that can be absent."""
    return np.where(space.choice, points, space.switched & (points > 0)) + 0.0


def indicators(space: Space, columns: Sequence[int], rows: Floats, numeric: bool = False) -> Floats:
    """Flags as they are, and a 0 or 1 for each level of a choice (or a discrete number itself)."""
    parts = [np.empty((len(rows), 0))]
    for values, column in zip(rows.T[:, :, None], columns, strict=True):
        if numeric and not isinstance(space.variables[column], Categorical):
            parts.append((values - space.low[column]) / space.width[column])
        else:
            parts.append(values == space.levels[column] if space.choice[column] else values)
    return np.hstack(parts)


def distances(space: Space, columns: Sequence[int], a: Floats, b: Floats, metric: str) -> Floats:
    """The share of columns that differ: of all (Hamming), or of those that either has (Jaccard)."""
    choice = space.choice[list(columns)]
    flags_a, flags_b = a[:, ~choice], b[:, ~choice]
    both = flags_a @ flags_b.T
    either = flags_a.sum(1)[:, None] + flags_b.sum(1) - both
    differing: Floats = either - both
    for column in np.flatnonzero(choice):
        differing += a[:, column, None] != b[:, column]
    return differing / np.maximum(len(columns) if metric == "hamming" else either + choice.sum(), 1)


def route(space: Space, models: Sequence[ClusterModel], points: Floats, metric: str) -> Ints:
    """The cluster that holds the signature; else the nearest on average; else the most accurate."""
    if len(models) == 1:
        return np.zeros(len(points), np.int64)
    columns = models[0].columns
    signatures = marks(space, points)[:, list(columns)]
    first, which = distinct_rows(signatures)
    order = np.argsort([model.error for model in models], kind="stable")
    means = []
    for index in order:
        gaps = distances(
            space, columns, signatures[first], unpack(models[index].signatures), metric
        )
        mean = np.average(gaps, axis=1, weights=unpack(models[index].sizes))
        means.append(np.where(gaps.min(1) == 0, -1, mean.round(12)))
    return order[np.argmin(means, axis=0)][which]
