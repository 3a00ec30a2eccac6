"""Support vector regression with a Gaussian kernel (thesis, 3.5)."""

import numpy as np

from evohedra_schemas.families import Svr
from evohedra_worker.arrays import Bools, Floats, Rng, squared_distances
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble


class SupportVectors(Ensemble[Svr]):
    """A member is a dual coefficient for each row of the table, and a bias."""

    @classmethod
    def learn(cls, architecture: Svr, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        from sklearn.svm import SVR  # Only training needs it.

        x, y = table.x, table.y
        gamma = architecture.gamma or 0.5 / max(float(x.var(0).sum()), 1e-9)
        weights = np.zeros((len(rows), len(x) + 1))
        for member, own in zip(weights, rows, strict=True):
            fitted = SVR(C=architecture.c, epsilon=architecture.epsilon, gamma=gamma).fit(
                x[own], y[own]
            )
            member[np.flatnonzero(own)[fitted.support_]] = fitted.dual_coef_[0]
            member[-1] = fitted.intercept_[0]
        return {"weights": weights, "x": x, "gamma": np.array(gamma)}

    def outputs(self, x: Floats) -> Floats:
        kernel = np.exp(-self.state["gamma"] * squared_distances(self.state["x"], x))
        return np.asarray(self.state["weights"] @ np.vstack([kernel, np.ones(len(x))]))


MODEL = SupportVectors
