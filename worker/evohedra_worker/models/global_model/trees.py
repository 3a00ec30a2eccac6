"""Gradient-boosted trees: grown by scikit-learn, kept as plain arrays, and evaluated in numpy.

Evaluation is QuickScorer's (Lucchese et al., SIGIR 2015). A tree's leaves are the bits of one
number, from left to right. Each split at which a point goes right clears the bits of the leaves to
its left, and the lowest bit that remains is the point's leaf. For one input these masks are
combined in advance, so a point costs one look-up for each input and none for each split.

Shapes: t trees, s splits in all. The state has `tree`, `input`, `threshold` and `left_leaves` (s),
and `values` (t, LEAVES).
"""

from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State
from evohedra_worker.models.global_model.learner import Learner, Rows, chunks

LEAVES = 12
"""Small trees fit less noise than scikit-learn's 31 leaves, and grow faster."""
LEARNING_RATE = 0.15
MAX_TREES = 250
ROWS_PER_LEAF = (5, 20)
"""The fewest rows in a leaf: a hundredth of all rows, within these limits."""
BINS = 255
"""The most values of one input that scikit-learn tells apart."""
ALL_LEAVES = np.uint16(2**LEAVES - 1)


class Trees(Learner):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        trees = len(state["values"])
        self._tables = []
        for column in np.unique(state["input"]).astype(int):
            splits = state["input"] == column
            thresholds, rank = np.unique(state["threshold"][splits], return_inverse=True)
            masks = np.full((len(thresholds) + 1, trees), ALL_LEAVES)
            cleared = state["left_leaves"][splits].astype(np.uint16)
            np.bitwise_and.at(masks, (rank + 1, state["tree"][splits].astype(int)), ~cleared)
            self._tables.append((column, thresholds, np.bitwise_and.accumulate(masks)))

    @classmethod
    def train(cls, rows: Rows, held_out: Bools, rng: Rng) -> tuple[Self, Floats]:
        # Importing scikit-learn takes most of a second, which a prediction should not pay.
        from sklearn.ensemble import HistGradientBoostingRegressor

        booster = HistGradientBoostingRegressor(
            learning_rate=LEARNING_RATE,
            max_iter=MAX_TREES,
            max_leaf_nodes=LEAVES,
            min_samples_leaf=int(np.clip(len(rows.y) // 100, *ROWS_PER_LEAF)),
            early_stopping=True,
            validation_fraction=0.15,
            random_state=int(rng.integers(2**31)),
        )
        binned = rows._replace(x=np.apply_along_axis(_binned, 0, rows.x))
        # Its OpenMP may have been loaded only now, after the task's threads were limited.
        with threadpool_limits(1, "openmp"):
            predictions = booster.fit(*binned.where(~held_out)).predict(rows.x[held_out])
            trees = max(int(booster.validation_score_.argmax()), 1)
            booster.set_params(max_iter=trees, early_stopping=False).fit(*binned)
        return cls(export(booster)), predictions

    def predict(self, x: Floats) -> Floats:
        values = self.state["values"]
        first_leaves = LEAVES * np.arange(len(values))
        means = []
        for rows in chunks(len(x)):
            remaining = np.full((len(x[rows]), len(values)), ALL_LEAVES)
            for column, thresholds, masks in self._tables:
                remaining &= masks[thresholds.searchsorted(x[rows, column])]
            leaves = np.bitwise_count(~remaining & (remaining - 1))
            means.append(values.take(first_leaves + leaves).sum(1))
        return np.asarray(self.state["baseline"] + np.concatenate(means))


def _binned(values: Floats) -> Floats:
    """Each as the nearest of their quantiles.

    With weights, scikit-learn would take three times as long over its own bins as over the trees.
    """
    if len(np.unique(values)) <= BINS:
        return values
    levels = np.unique(np.quantile(values, np.linspace(0, 1, BINS), method="nearest"))
    return np.asarray(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)])


def export(booster: Any) -> State:
    """A fitted booster's trees. They have no public form, so a test compares the predictions."""
    values = np.zeros((len(booster._predictors), LEAVES))
    splits = []
    for tree, (predictor,) in enumerate(booster._predictors):
        # Nodes are stored depth first, so a subtree's nodes, and its leaves, are consecutive.
        nodes = predictor.nodes
        is_leaf = nodes["is_leaf"].astype(bool)
        leaves_before = np.cumsum(is_leaf) - is_leaf
        values[tree, : is_leaf.sum()] = nodes["value"][is_leaf]
        inner = nodes[~is_leaf]
        left_leaves = 2 ** leaves_before[inner["right"]] - 2 ** leaves_before[inner["left"]]
        trees = np.full(len(inner), tree)
        splits.append([trees, inner["feature_idx"], inner["num_threshold"], left_leaves])
    state = dict(zip(("tree", "input", "threshold", "left_leaves"), np.hstack(splits), strict=True))
    return state | {"values": values, "baseline": booster._baseline_prediction.ravel()}
