"""The family `svr`: support vector regression with the kernel exp(-gamma |x - x'|^2).

See Smola and Schölkopf, "A tutorial on support vector regression" (2004). scikit-learn trains it,
and only the dual coefficients are kept, so that a stored model is plain arrays.
"""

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

        gamma = architecture.gamma or _default_gamma(table.x)
        weights = np.zeros((len(rows), len(table.x) + 1))
        for member, own_rows in enumerate(rows):
            machine = SVR(C=architecture.c, epsilon=architecture.epsilon, gamma=gamma)
            machine.fit(table.x[own_rows], table.y[own_rows])
            support_rows = np.flatnonzero(own_rows)[machine.support_]
            weights[member, support_rows] = machine.dual_coef_[0]
            weights[member, -1] = machine.intercept_[0]
        return {"weights": weights, "x": table.x, "gamma": np.array(gamma)}

    def outputs(self, x: Floats) -> Floats:
        kernel = np.exp(-self.state["gamma"] * squared_distances(self.state["x"], x))
        return np.asarray(self.state["weights"] @ np.vstack([kernel, np.ones(len(x))]))


def _default_gamma(x: Floats) -> float:
    """One over the mean squared distance between two rows, which is twice the total variance."""
    return 0.5 / max(float(x.var(0).sum()), 1e-9)


MODEL = SupportVectors
