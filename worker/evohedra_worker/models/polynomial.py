"""The family `polynomial`: a full second-order response surface, fitted by least squares.

The parts of a mixture add up to a constant, which makes the terms depend on each other. Of all the
best fits, the one with the least norm is therefore taken.

Shapes: n rows and d inputs give (d + 1)(d + 2) / 2 terms.
"""

import numpy as np

from evohedra_schemas.families import Polynomial
from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble

_RANK_TOLERANCE = 1e-7
"""Singular values below this share of the largest come from such a dependence, and are ignored."""


class Quadratic(Ensemble[Polynomial]):
    """A member is a coefficient for each term."""

    @classmethod
    def learn(cls, architecture: Polynomial, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        terms = _terms(table.x)
        coefficients = [
            np.linalg.lstsq(terms[own_rows], table.y[own_rows], rcond=_RANK_TOLERANCE)[0]
            for own_rows in rows
        ]
        return {"weights": np.array(coefficients)}

    def outputs(self, x: Floats) -> Floats:
        return self.state["weights"] @ _terms(x).T


def _terms(x: Floats) -> Floats:
    """A constant, every input, and every product of two inputs."""
    padded = np.c_[np.ones(len(x)), x]
    first, second = np.triu_indices(padded.shape[1])
    products: Floats = padded[:, first] * padded[:, second]
    return products


MODEL = Quadratic
