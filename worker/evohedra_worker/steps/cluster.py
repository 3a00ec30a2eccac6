"""Step 2: groups the measured points by their discrete values (thesis, 4.2 and 5.3).

The distinct signatures are the leaves of an average-linkage tree. The tree is not cut at one
height: a subtree becomes a cluster as soon as it holds enough results to train a model on.
"""

import math

import numpy as np
import scipy

from evohedra_schemas.messages import Clusters, ClusterTask
from evohedra_schemas.problem import Problem
from evohedra_worker.arrays import Floats, Ints, Rng, distinct_rows, unpack
from evohedra_worker.space.layout import Space, space_of
from evohedra_worker.surrogate.distances import cluster_signatures, distances, indicators
from evohedra_worker.surrogate.features import Features

MAX_LEAVES = 1500
"""Linkage is quadratic, so rarer signatures than these join the cluster of their nearest leaf."""
NO_CLUSTER = -1
CLUSTER_SIZE = 500
"""The results for each cluster, unless the settings say otherwise."""
MAX_CLUSTERS = 32
"""Past this many, clusters grow instead, since each adds to every prediction and message."""


def cluster(task: ClusterTask, rng: Rng) -> Clusters:
    space = space_of(task.problem)
    settings = task.problem.search.method.clusters
    signatures = cluster_signatures(space, unpack(task.points))
    columns = chosen_columns(task.problem, space, signatures)
    first, which = distinct_rows(signatures[:, columns])
    min_size = _min_size(task.problem, space, len(signatures))

    labels = np.zeros(len(signatures), np.int64)
    if len(first) > 1 and len(signatures) >= 2 * min_size:
        distinct = signatures[first][:, columns]
        sizes = np.bincount(which)
        leaves = distinct[np.lexsort((rng.random(len(first)), -sizes))[:MAX_LEAVES]]
        leaf = _nearest_leaf(space, columns, distinct, leaves, settings.metric)
        leaf_sizes = np.bincount(leaf, sizes, len(leaves)).astype(np.int64)
        tree = dendrogram(space, columns, leaves, settings.metric)
        labels = cut(tree, leaf_sizes, min_size)[leaf][which]
    members = [tuple(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]
    return Clusters(members=tuple(members), columns=tuple(columns))


def dendrogram(space: Space, columns: list[int], signatures: Floats, metric: str) -> Floats:
    """The average-linkage tree of the signatures, as scipy's linkage matrix."""
    between = distances(space, columns, signatures, signatures, metric)
    return scipy.cluster.hierarchy.linkage(
        scipy.spatial.distance.squareform(between, checks=False), "average"
    )


def cut(tree: Floats, sizes: Ints, min_size: int) -> Ints:
    """Each leaf's cluster. A subtree is cut off as soon as it holds `min_size` points.

    A leaf that is left over joins the first finished cluster that it met on the way up. Where two
    finished clusters meet, the smaller goes on up the tree.
    """
    labels = np.full(len(sizes), NO_CLUSTER)
    first_met = np.full(len(sizes), NO_CLUSTER)
    cluster_sizes: list[int] = []
    # For each node: its leaves that are in no cluster yet, and the cluster that it carries up.
    loose_at: list[list[int]] = []
    carried_at: list[int] = []

    def add_node(loose: list[int], carried: int) -> None:
        size = int(sizes[loose].sum())
        if size >= min_size:
            carried = len(cluster_sizes)
            cluster_sizes.append(size)
            labels[loose] = carried
            loose = []
        first_met[loose] = np.where(first_met[loose] == NO_CLUSTER, carried, first_met[loose])
        loose_at.append(loose)
        carried_at.append(carried)

    for leaf in range(len(sizes)):
        add_node([leaf], NO_CLUSTER)
    for left, right in tree[:, :2].astype(int):
        meeting = [carried_at[node] for node in (left, right) if carried_at[node] != NO_CLUSTER]
        smaller = min(meeting, key=lambda label: cluster_sizes[label], default=NO_CLUSTER)
        add_node(loose_at[left] + loose_at[right], smaller)
    # If even the whole tree is too small, it is cluster 0.
    return np.asarray(np.where(labels == NO_CLUSTER, first_met, labels).clip(min=0))


def chosen_columns(problem: Problem, space: Space, signatures: Floats) -> list[int]:
    """The user's columns; else every flag, and each discrete one that those do not determine."""
    names = problem.search.method.clusters.columns
    if names is not None:
        return [
            column
            for column, variable in enumerate(space.variables)
            if space.names[column] in names or variable.name in names
        ]
    distinct = signatures[distinct_rows(signatures)[0]]
    columns = [j for j in np.flatnonzero(~space.discrete).tolist() if np.ptp(distinct[:, j])]

    def rank(columns: list[int]) -> int:
        values = indicators(space, columns, distinct[:, columns], numeric=True)
        design = np.c_[np.ones(len(distinct)), values]
        return int(np.linalg.matrix_rank(design.T @ design, hermitian=True))

    for column in space.levels:
        rank_before = rank(columns)
        # With too few signatures every column depends on the others, which then means nothing.
        too_few_to_tell = rank_before >= len(distinct) > 1
        if too_few_to_tell or rank([*columns, column]) > rank_before:
            columns.append(column)
    return sorted(columns)


def _nearest_leaf(
    space: Space, columns: list[int], signatures: Floats, leaves: Floats, metric: str
) -> Ints:
    """For each signature. In chunks, so that the matrix of distances stays small."""
    chunks = np.array_split(signatures, len(signatures) // MAX_LEAVES + 1)
    nearest = [distances(space, columns, chunk, leaves, metric).argmin(1) for chunk in chunks]
    return np.concatenate(nearest)


def _min_size(problem: Problem, space: Space, results: int) -> int:
    settings = problem.search.method.clusters
    needed = max(rows_needed(problem, space), default=0)
    if isinstance(settings.min_size, int):
        return max(settings.min_size, needed)
    if settings.min_size == "weights" and needed:
        return needed
    return max(CLUSTER_SIZE, results // MAX_CLUSTERS, needed)


def rows_needed(problem: Problem, space: Space) -> list[int]:
    """For each architecture, the results with which a fold has as many rows as it has weights."""
    settings = problem.search.method.models
    inputs = Features(space).count
    architectures = [one for candidate in settings.candidates for one in candidate.architectures()]
    folds = settings.folds
    return [math.ceil(one.weights(inputs) * folds / (folds - 1)) for one in architectures]
