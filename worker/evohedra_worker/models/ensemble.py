"""Uncertainty for families that have none of their own, from the models of the folds."""

from abc import abstractmethod
from typing import Self

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.models.base import Architecture, Model, State, TrainingSet


class Ensemble(Model[Architecture]):
    """One member for each fold and a last one for all rows, which gives the mean.

    Members see only the inputs that vary in the table, scaled to [-1, 1].
    """

    @classmethod
    @abstractmethod
    def learn(cls, architecture: Architecture, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        """Trains one member for each row of `rows`, on the rows of the table that it marks."""

    @abstractmethod
    def outputs(self, x: Floats) -> Floats:
        """What each member says of each point."""

    @classmethod
    def train(
        cls, architecture: Architecture, table: TrainingSet, folds: Ints, rng: Rng
    ) -> tuple[Self, Floats]:
        count, size = int(folds.max(initial=0)) + 1, len(table.y)
        rows = np.vstack(
            [*(fold != np.arange(count)[:, None] for fold in folds), np.ones(size, bool)]
        )
        rows[~rows.any(1)] = True
        state = {"low": table.x.min(0), "span": np.ptp(table.x, axis=0)}
        state |= cls.learn(architecture, _narrowed(table, state), rows, rng)
        model = cls(architecture, state)
        member = folds + count * np.arange(len(folds))[:, None]
        outputs = model.members(table.x)
        held_out = outputs[member, np.arange(size)]
        unexplained = np.mean(((held_out if len(folds) else outputs) - table.y) ** 2)
        state["noise"] = np.array(np.sqrt(max(unexplained, 1e-6)))
        return model, held_out

    def members(self, x: Floats) -> Floats:
        return self.outputs(self.scaled(x))

    def scaled(self, x: Floats) -> Floats:
        return _scaled(self.state, x)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, apart = self._spread(x)
        return mean, np.sqrt((apart**2).sum(0) + self._roughness**2)

    def draw(self, x: Floats, count: int, rng: Rng) -> Floats:
        mean, apart = self._spread(x)
        shared = rng.normal(size=(count, len(apart))) @ apart
        return mean + shared + self._roughness * rng.normal(size=shared.shape)

    def _spread(self, x: Floats) -> tuple[Floats, Floats]:
        *folds, whole = members = self.members(x)
        return whole, (members[:-1] - whole) / np.sqrt(max(len(folds), 1))

    @property
    def weights(self) -> Floats:
        last: Floats = self.state["weights"][-1]
        return last

    @property
    def _roughness(self) -> float:
        """Members can agree and all be wrong, so part of their held-out error counts as doubt."""
        return self.noise / 3


def _narrowed(table: TrainingSet, state: State) -> TrainingSet:
    kept = np.flatnonzero(state["span"] > 0) if state["span"].any() else np.arange(1)
    optional = table.optional & (state["low"] == 0)
    return TrainingSet(
        _scaled(state, table.x), table.y, table.source[kept], table.inputs[kept], optional[kept]
    )


def _scaled(state: State, x: Floats) -> Floats:
    varies = state["span"] > 0
    if not varies.any():
        return np.zeros((len(x), 1))
    return 2 * (x[:, varies] - state["low"][varies]) / state["span"][varies] - 1
