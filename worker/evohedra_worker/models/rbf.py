"""A network of radial basis functions (thesis, 2.6)."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize

from evohedra_schemas.families import Rbf
from evohedra_worker.arrays import Bools, Floats, Rng, squared_distances
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble

# Each basis as a function of q = (distance / radius)^2, with its derivative by q.
BASES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {
    "linear": lambda q: (np.sqrt(q), 0.5 / np.sqrt(q + 1e-12)),
    "cubic": lambda q: (q**1.5, 1.5 * np.sqrt(q)),
    "gaussian": lambda q: (np.exp(-q / 2), -np.exp(-q / 2) / 2),
    "cauchy": lambda q: (1 / (1 + q), -1 / (1 + q) ** 2),
}


class Network(Ensemble[Rbf]):
    """A member is one row: the centres, the logarithms of the radii, the weights, and a bias."""

    @classmethod
    def learn(cls, architecture: Rbf, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        return {"weights": np.array([_fit(architecture, x[own], y[own], rng) for own in rows])}

    def outputs(self, x: Floats) -> Floats:
        return np.array([_forward(self.architecture, row, x)[0] for row in self.state["weights"]])


def _fit(architecture: Rbf, x: Floats, y: Floats, rng: Rng) -> Floats:
    count = architecture.size
    with warnings.catch_warnings(action="ignore"):  # A centre may end up with no members.
        centres, label = kmeans2(x, x[np.resize(rng.permutation(len(x)), count)], minit="matrix")
    squares = ((x - centres[label]) ** 2).sum(1)
    radii = np.sqrt(
        np.bincount(label, squares, count) / np.bincount(label, minlength=count).clip(1)
    )
    radii = np.where(radii > 1e-6, radii, max(radii.max(), 0.5))
    design = np.c_[
        BASES[architecture.basis](squared_distances(x, centres) / radii**2)[0], np.ones(len(x))
    ]
    genes = np.r_[centres.ravel(), np.log(radii), np.linalg.lstsq(design, y, rcond=1e-8)[0]]
    if not architecture.iterations:
        return np.asarray(genes)
    limits = [(-3.0, 3.0)] * centres.size + [(-5.0, 4.0)] * count + [(-1e6, 1e6)] * (count + 1)

    def error(trial: Floats) -> tuple[float, Floats]:
        return _error(architecture, trial, x, y)

    options: Any = {"maxiter": architecture.iterations}
    return np.asarray(
        minimize(error, genes, method="L-BFGS-B", jac=True, bounds=limits, options=options).x
    )


def _parts(architecture: Rbf, genes: Floats) -> tuple[Floats, Floats, Floats]:
    count = architecture.size
    centres, logs, weights = np.split(
        genes[:-1], [len(genes) - 1 - 2 * count, len(genes) - 1 - count]
    )
    return centres.reshape(count, -1), np.exp(logs), weights


def _forward(architecture: Rbf, genes: Floats, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    centres, radii, weights = _parts(architecture, genes)
    q = squared_distances(x, centres) / radii**2
    values, slopes = BASES[architecture.basis](q)
    return values @ weights + genes[-1], q, values, slopes


def _error(architecture: Rbf, genes: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
    centres, radii, weights = _parts(architecture, genes)
    output, q, values, slopes = _forward(architecture, genes, x)
    residual = output - y
    by_q = residual[:, None] * weights * slopes
    by_centre = 2 * (by_q.sum(0)[:, None] * centres - by_q.T @ x) / radii[:, None] ** 2
    gradient = np.r_[by_centre.ravel(), -2 * (by_q * q).sum(0), residual @ values, residual.sum()]
    return float(residual @ residual / 2), gradient


MODEL = Network
