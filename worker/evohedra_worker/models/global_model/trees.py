"""Gradient-boosted trees: trained by `boosting`, and kept as plain arrays.

Evaluation is QuickScorer's (Lucchese et al., SIGIR 2015). A tree's leaves are the bits of one
number, from left to right. Each split at which a point goes right clears the bits of the leaves to
its left, and the lowest bit that remains is the point's leaf. For one input these masks are
combined in advance, so a point costs one look-up for each input and none for each split.

Shapes: t trees, s splits in all. The state has `tree`, `input`, `threshold` and `left_leaves` (s),
and `values` (t, LEAVES).
"""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State
from evohedra_worker.models.global_model.boosting import LEAVES, Tree, boost, leaves_of
from evohedra_worker.models.global_model.learner import Learner, Rows, chunks

MAX_TREES = 250
VALIDATION_SHARE = 0.15
PATIENCE = 10
"""Trees are added until so many in a row have not predicted that share of the rows any better."""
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
        baseline = float(np.average(rows.y[~held_out], weights=rows.precision[~held_out]))
        trees = _until_no_better(rows.where(~held_out), baseline, rng)
        predictions = cls(as_state(trees, baseline)).predict(rows.x[held_out])
        trees = list(itertools.islice(boost(rows, baseline, rng), len(trees)))
        return cls(as_state(trees, baseline)), predictions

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


def _until_no_better(rows: Rows, baseline: float, rng: Rng) -> list[Tree]:
    """As many trees as best predict some rows that they do not learn from."""
    is_judged = rng.permutation(len(rows.y)) < VALIDATION_SHARE * len(rows.y)
    x, y, precision = rows.where(is_judged)
    residuals = y - baseline
    trees, errors = [], []
    for tree in itertools.islice(boost(rows.where(~is_judged), baseline, rng), MAX_TREES):
        residuals -= tree.values[leaves_of(tree.splits, x)]
        trees.append(tree)
        errors.append(precision @ residuals**2)
        if len(trees) - np.argmin(errors) > PATIENCE:
            break
    return trees[: np.argmin(errors) + 1]


def as_state(trees: Sequence[Tree], baseline: float) -> State:
    splits = []
    for number, tree in enumerate(trees):
        # From the last split back, the two sides of each become one set of leaves again.
        leaves = [2**leaf for leaf in range(len(tree.splits) + 1)]
        for leaf, column, threshold in reversed(tree.splits):
            splits.append([number, column, threshold, leaves[leaf]])
            leaves[leaf] |= leaves.pop(leaf + 1)
    columns = np.array(splits, float).reshape(-1, 4).T
    state = dict(zip(("tree", "input", "threshold", "left_leaves"), columns, strict=True))
    values = np.array([tree.values for tree in trees])
    return state | {"values": values, "baseline": np.array([baseline])}
