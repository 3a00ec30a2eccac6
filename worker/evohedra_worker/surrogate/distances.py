"""How far apart points are for clustering: by their signatures, or by their features.

A signature is the discrete part of a point: its labels and levels, and a flag for each amount that
can be absent. Clusters are made by some of its columns, and `columns` says which.

Shapes: n and m signatures, c columns.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.variables import Categorical
from evohedra_worker.arrays import Floats, squared_distances
from evohedra_worker.space.layout import Space


def cluster_signatures(space: Space, points: Floats) -> Floats:
    """The discrete values, and flags for what can be absent."""
    # Adding 0 turns -0.0 into 0.0, since signatures are compared by their bytes.
    return np.where(space.discrete, points, space.optional & (points > 0)) + 0.0


def indicators(
    space: Space, columns: Sequence[int], signatures: Floats, numeric: bool = False
) -> Floats:
    """Flags as they are, and a 0 or 1 for each level that one of the signatures has.

    With `numeric`, a discrete number stays one column, scaled to its range.
    """
    parts = [np.empty((len(signatures), 0))]
    for values, column in zip(signatures.T[:, :, None], columns, strict=True):
        if numeric and not isinstance(space.variables[column], Categorical):
            parts.append((values - space.low[column]) / space.width[column])
        elif space.discrete[column]:
            parts.append(values == np.unique(values))
        else:
            parts.append(values)
    return np.hstack(parts)


def distances(space: Space, columns: Sequence[int], a: Floats, b: Floats, metric: str) -> Floats:
    """(n, m), between a (n, c) and b (m, c).

    It is the share of columns that differ: of all (Hamming), or of those that either has (Jaccard).
    """
    discrete = space.discrete[list(columns)]
    flags_a = a[:, ~discrete]
    flags_b = b[:, ~discrete]
    in_both = flags_a @ flags_b.T
    in_either = flags_a.sum(1)[:, None] + flags_b.sum(1) - in_both
    differing: Floats = in_either - in_both
    for column in np.flatnonzero(discrete):
        differing += a[:, column, None] != b[:, column]
    compared = len(columns) if metric == "hamming" else in_either + discrete.sum()
    return np.asarray(differing / np.maximum(compared, 1))


def to_centres(x: Floats, centres: Floats, lengths: Floats) -> Floats:
    """The squared distances (n, clusters) from features to centres, in length scales."""
    return squared_distances(x / lengths, centres / lengths)
