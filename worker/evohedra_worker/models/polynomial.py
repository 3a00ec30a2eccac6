"""The second-order polynomial, by least squares (thesis, 3.5)."""

import numpy as np

from evohedra_schemas.families import Polynomial
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble


class Quadratic(Ensemble[Polynomial]):
    @classmethod
    def learn(cls, architecture: Polynomial, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        # The shortest solution, since the parts of a mixture make the terms depend on each other.
        terms = _terms(x)
        return {"weights": np.array([np.linalg.lstsq(terms[own], y[own], 1e-7)[0] for own in rows])}

    def outputs(self, x: Floats) -> Floats:
        return self.state["weights"] @ _terms(x).T


def _terms(x: Floats) -> Floats:
    padded = np.c_[np.ones(len(x)), x]
    first, second = np.triu_indices(padded.shape[1])
    products: Floats = padded[:, first] * padded[:, second]
    return products


MODEL = Quadratic
