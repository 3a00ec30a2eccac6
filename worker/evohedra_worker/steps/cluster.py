"""Step 2: groups the measured points by their discrete values (thesis, 4.2 and 5.3)."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from evohedra_schemas.messages import Clusters, ClusterTask
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows, unpack
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate.features import sources
from evohedra_worker.surrogate.routing import distances, indicators, marks

MAX_LEAVES = 1500
"""Linkage is quadratic, so rarer signatures than these join the cluster of their nearest leaf."""


def cluster(task: ClusterTask, rng: Rng) -> Clusters:
    space, settings = space_of(task.problem), task.problem.search.method.clusters
    rows = marks(space, unpack(task.points))
    columns = chosen_columns(task.problem, space, rows)
    first, base = distinct_rows(rows[:, columns])
    least = max(settings.min_size or len(rows), _rows_for_largest_network(task.problem, space))
    label = np.zeros(len(first), np.int64)
    if len(first) > 1 and len(rows) >= 2 * least:
        sizes, signatures = np.bincount(base), rows[first][:, columns]
        leaves = np.lexsort((rng.random(len(first)), -sizes))[:MAX_LEAVES]
        nearest = np.concatenate([
            distances(space, columns, part, signatures[leaves], settings.metric).argmin(1)
            for part in np.array_split(signatures, len(first) // MAX_LEAVES + 1)
        ])  # fmt: skip
        tree = dendrogram(space, columns, signatures[leaves], settings.metric)
        label = cut(tree, np.bincount(nearest, sizes, len(leaves)).astype(np.int64), least)[nearest]
    members = (tuple(np.flatnonzero(label[base] == k).tolist()) for k in np.unique(label))
    return Clusters(members=tuple(members), columns=tuple(columns))


def dendrogram(space: Space, columns: list[int], signatures: Floats, metric: str) -> Floats:
    gaps = distances(space, columns, signatures, signatures, metric)
    return linkage(squareform(gaps, checks=False), "average")


def cut(tree: Floats, sizes: Ints, least: int) -> Ints:
    """Each leaf's cluster. A subtree is cut off as soon as it holds `least` points.

    A leaf that is left over joins the first finished cluster that it met on the way up.
    """
    label, met = np.full(len(sizes), -1), np.full(len(sizes), -1)
    totals: list[int] = []
    # For each node: its leaves that are in no cluster yet, and the cluster that it carries up.
    nodes: list[tuple[list[int], int]] = []

    def close(loose: list[int], carried: int) -> None:
        if sizes[loose].sum() >= least:
            label[loose] = carried = len(totals)
            totals.append(int(sizes[loose].sum()))
            loose = []
        met[loose] = np.where(met[loose] < 0, carried, met[loose])
        nodes.append((loose, carried))

    for leaf in range(len(sizes)):
        close([leaf], -1)
    for left, right in tree[:, :2].astype(int):
        carried = [nodes[child][1] for child in (left, right) if nodes[child][1] >= 0]
        close(nodes[left][0] + nodes[right][0], min(carried, key=totals.__getitem__, default=-1))
    return np.asarray(np.where(label >= 0, label, met).clip(min=0))


def chosen_columns(problem: Problem, space: Space, rows: Floats) -> list[int]:
    """The user's columns; else every flag, and each choice that these do not determine."""
    if (names := problem.search.method.clusters.columns) is not None:
        return [
            j for j, v in enumerate(space.variables) if space.names[j] in names or v.name in names
        ]
    rows = rows[distinct_rows(rows)[0]]
    columns = [j for j in np.flatnonzero(~space.discrete).tolist() if np.ptp(rows[:, j])]

    def rank(columns: list[int]) -> int:
        table = np.c_[
            np.ones(len(rows)), indicators(space, columns, rows[:, columns], numeric=True)
        ]
        return int(np.linalg.matrix_rank(table.T @ table, hermitian=True))

    for column in space.levels:
        # With too few signatures every column depends on the others, which then means nothing.
        if (before := rank(columns)) >= len(rows) > 1 or rank([*columns, column]) > before:
            columns.append(column)
    return sorted(columns)


def _rows_for_largest_network(problem: Problem, space: Space) -> int:
    settings, inputs = problem.search.method.models, len(sources(space))
    weights = (one.weights(inputs) for c in settings.candidates for one in c.architectures())
    return -(-max(weights, default=0) * settings.folds // (settings.folds - 1))
