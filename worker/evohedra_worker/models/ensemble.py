"""Uncertainty for families that have none of their own, from the models of the folds.

Cross-validation trains one member for each fold anyway. How far those members lie from the one that
learned from all rows serves as the posterior's spread, at no further cost (Krogh and Vedelsby,
Neural Network Ensembles, Cross Validation, and Active Learning, NIPS 1994).

Shapes: n rows, m points to predict, d inputs, k members.
"""

from abc import abstractmethod
from typing import Self

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models.base import Architecture, Model, State, TrainingSet

MIN_NOISE_VARIANCE = 1e-6
"""Keeps an interval from shrinking to a point where the members fit perfectly."""
NOISE_PER_SHARED_ERROR = 3
"""Members can agree and all be wrong, so a third of their held-out error counts as uncertainty."""


class Ensemble(Model[Architecture]):
    """One member for each fold and a last one for all rows, which gives the mean.

    Members see only the inputs that vary in the table, scaled to [-1, 1].
    """

    @classmethod
    @abstractmethod
    def learn(cls, architecture: Architecture, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        """Trains one member for each row of `rows` (k, n), on the table's rows that it marks."""

    @abstractmethod
    def outputs(self, x: Floats) -> Floats:
        """What each member says (k, m) of each row of the scaled inputs x."""

    @classmethod
    def train(
        cls, architecture: Architecture, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        fold_count = int(folds.max(initial=0)) + 1
        row_count = len(table.y)
        training_rows = [fold != np.arange(fold_count)[:, None] for fold in folds]
        rows = np.vstack([*training_rows, np.ones(row_count, bool)])
        rows[~rows.any(1)] = True  # With one distinct point, a fold holds out everything.

        state = {"low": table.x.min(0), "span": np.ptp(table.x, axis=0)}
        state |= cls.learn(architecture, _varying_inputs(table, state), rows, rng)
        model = cls(architecture, state)

        outputs = model.members(table.x)
        held_out_by = folds + fold_count * np.arange(len(folds))[:, None]
        held_out = outputs[held_out_by, np.arange(row_count)]
        residuals = (held_out if len(folds) else outputs) - table.y
        state["noise"] = np.array(np.sqrt(max(np.mean(residuals**2), MIN_NOISE_VARIANCE)))
        return model, held_out

    def members(self, x: Floats) -> Floats:
        """As `outputs`, for inputs (m, d) that are not yet scaled."""
        return self.outputs(self.scaled(x))

    def scaled(self, x: Floats) -> Floats:
        return _scaled(self.state, x)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, factor = self._posterior(x)
        return mean, np.sqrt((factor**2).sum(0) + self._shared_error**2)

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, factor = self._posterior(x)
        correlated = rng.normal(size=(count, len(factor))) @ factor
        return mean + correlated + self._shared_error * rng.normal(size=correlated.shape)

    @property
    def weights(self) -> Floats:
        last: Floats = self.state["weights"][-1]
        return last

    def _posterior(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean (m,), and a factor F (k - 1, m) of the members' covariance F.T @ F."""
        members = self.members(x)
        of_folds = members[:-1]
        mean = members[-1]
        return mean, (of_folds - mean) / np.sqrt(max(len(of_folds), 1))

    @property
    def _shared_error(self) -> float:
        return self.noise / NOISE_PER_SHARED_ERROR


def _varying_inputs(table: TrainingSet, state: State) -> TrainingSet:
    """The table as the members see it. If no input varies, one constant input stays."""
    kept = np.flatnonzero(state["span"] > 0) if state["span"].any() else np.arange(1)
    sometimes_absent = table.optional & (state["low"] == 0)
    return TrainingSet(
        x=_scaled(state, table.x),
        y=table.y,
        variable=table.variable[kept],
        inputs=table.inputs[kept],
        optional=sometimes_absent[kept],
        labels=table.labels[kept],
    )


def _scaled(state: State, x: Floats) -> Floats:
    varies = state["span"] > 0
    if not varies.any():
        return np.zeros((len(x), 1))
    return 2 * (x[:, varies] - state["low"][varies]) / state["span"][varies] - 1
