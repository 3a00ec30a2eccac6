"""Which cluster's model predicts a point (thesis, 4.3).

Shapes: n and m signatures of c columns, as in `distances`.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.trained import Centre, ClusterModel
from evohedra_worker.arrays import Floats, Ints, distinct_rows, unpack
from evohedra_worker.space.layout import Space
from evohedra_worker.surrogate.distances import (
    cluster_signatures,
    distances,
    indicators,
    to_centres,
)

TIE_DECIMALS = 12
"""Distances that differ only by round-off are ties, which go to the more accurate model."""


class CentreRouter:
    """The cluster with the nearest centre."""

    def __init__(self, centres: Sequence[Centre]) -> None:
        self._centres = np.array([unpack(centre.features) for centre in centres])
        self._lengths = unpack(centres[0].lengths)

    def route(self, points: Floats, x: Floats) -> Ints:
        """For each point, with its features x, the index of its cluster's model."""
        return np.asarray(to_centres(x, self._centres, self._lengths).argmin(1))


def router(space: Space, models: Sequence[ClusterModel], metric: str) -> "Router | CentreRouter":
    """The one that suits how the clusters were made."""
    centres = [model.centre for model in models if model.centre]
    return CentreRouter(centres) if centres else Router(space, models, metric)


class Router:
    """The cluster that holds the signature; else the nearest on average; else the most accurate."""

    def __init__(self, space: Space, models: Sequence[ClusterModel], metric: str) -> None:
        self._space = space
        self._metric = metric
        self._columns = list(models[0].columns)
        self._by_accuracy = np.argsort([model.error for model in models], kind="stable")
        # From here on, a cluster goes by its rank in accuracy.
        self._members: list[tuple[Floats, Floats]] = []
        self._rank_of: dict[bytes, int] = {}
        if len(models) > 1:
            for rank, cluster in enumerate(self._by_accuracy):
                signatures = unpack(models[cluster].signatures)
                self._members.append((signatures, unpack(models[cluster].sizes)))
                self._rank_of |= {signature.tobytes(): rank for signature in signatures}

    def route(self, points: Floats, x: Floats) -> Ints:
        """For each point, with its features x, the index of its cluster's model."""
        if not self._members:
            return np.zeros(len(points), np.int64)
        signatures = cluster_signatures(self._space, points)[:, self._columns]
        first, which = distinct_rows(signatures)
        distinct = signatures[first]
        ranks = np.array([self._rank_of.get(row.tobytes(), -1) for row in distinct], np.int64)
        unseen = ranks < 0
        if unseen.any():
            means = [self._mean_distance(distinct[unseen], *members) for members in self._members]
            ranks[unseen] = np.round(means, TIE_DECIMALS).argmin(0)
        return self._by_accuracy[ranks][which]

    def _mean_distance(self, signatures: Floats, members: Floats, sizes: Floats) -> Floats:
        """(n,), to a cluster that has `sizes` (m,) results with each of its `members` (m, c)."""
        space = self._space
        columns = self._columns
        if self._metric == "jaccard":
            to_members = distances(space, columns, signatures, members, "jaccard")
            return np.asarray(to_members @ sizes / sizes.sum())
        # Hamming's distance is linear, so the members' mean stands for them all.
        both = np.vstack([signatures, members])
        ours, theirs = np.split(indicators(space, columns, both), [len(signatures)])
        mean_member = sizes @ theirs / sizes.sum()
        differing = ours * (1 - mean_member) + (1 - ours) * mean_member
        # Two different levels differ in two indicators, so each counts a half.
        widths = [
            len(np.unique(values)) if space.discrete[column] else 1
            for column, values in zip(columns, both.T, strict=True)
        ]
        weights = np.where(space.discrete[columns], 0.5, 1).repeat(widths)
        return np.asarray(differing @ weights / max(len(columns), 1))
