"""The family `rbf`: a network of radial basis functions.

The output is a bias plus the sum of w f(q) over the components, where q = |x - c|^2 / r^2 for a
component with the centre c, the radius r and the weight w. Centres come from k-means and weights
from least squares, much as in Moody and Darken, "Fast learning in networks of locally-tuned
processing units" (1989). A radius is the root mean square distance of its centre's members.
L-BFGS-B can then train all of them together.

Shapes: n rows, d inputs and k components.
"""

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
_MIN_RADIUS = 1e-6
_FALLBACK_RADIUS = 0.5
"""A centre whose members have no spread gets the largest radius, and at least this one."""
_RANK_TOLERANCE = 1e-8
"""Components that nearly repeat each other share a weight, and do not get huge opposite ones."""
_CENTRE_BOUNDS = (-3.0, 3.0)
_LOG_RADIUS_BOUNDS = (-5.0, 4.0)
_WEIGHT_BOUNDS = (-1e6, 1e6)
"""Generous for inputs from -1 to 1. They only keep the line search from overflowing."""


class RbfNetwork(Ensemble[Rbf]):
    """A member is one row: the centres, the logarithms of the radii, the weights, and a bias."""

    @classmethod
    def learn(cls, architecture: Rbf, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        members = []
        for own_rows in rows:
            x = table.x[own_rows]
            y = table.y[own_rows]
            parameters = _first_fit(architecture, x, y, rng)
            if architecture.iterations:
                parameters = _train_together(architecture, parameters, x, y)
            members.append(parameters)
        return {"weights": np.array(members)}

    def outputs(self, x: Floats) -> Floats:
        outputs = []
        for parameters in self.state["weights"]:
            centres, radii, weights, bias = _split(self.architecture, parameters)
            values, _ = BASES[self.architecture.basis](squared_distances(x, centres) / radii**2)
            outputs.append(values @ weights + bias)
        return np.array(outputs)


def _first_fit(architecture: Rbf, x: Floats, y: Floats, rng: Rng) -> Floats:
    count = architecture.size
    first_centres = x[np.resize(rng.permutation(len(x)), count)]
    with warnings.catch_warnings(action="ignore"):  # A centre may end up with no members.
        centres, cluster = kmeans2(x, first_centres, minit="matrix")
    squares = ((x - centres[cluster]) ** 2).sum(1)
    members = np.bincount(cluster, minlength=count)
    radii = np.sqrt(np.bincount(cluster, squares, count) / members.clip(1))
    radii = np.where(radii > _MIN_RADIUS, radii, max(radii.max(), _FALLBACK_RADIUS))

    values, _ = BASES[architecture.basis](squared_distances(x, centres) / radii**2)
    design = np.c_[values, np.ones(len(x))]
    weights_and_bias = np.linalg.lstsq(design, y, rcond=_RANK_TOLERANCE)[0]
    return np.asarray(np.r_[centres.ravel(), np.log(radii), weights_and_bias])


def _train_together(architecture: Rbf, parameters: Floats, x: Floats, y: Floats) -> Floats:
    def objective(trial: Floats) -> tuple[float, Floats]:
        return _error_and_gradient(architecture, trial, x, y)

    count = architecture.size
    bounds = [_CENTRE_BOUNDS] * (count * x.shape[1])
    bounds += [_LOG_RADIUS_BOUNDS] * count
    bounds += [_WEIGHT_BOUNDS] * (count + 1)
    options: Any = {"maxiter": architecture.iterations}
    result = minimize(
        objective, parameters, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return np.asarray(result.x)


def _split(architecture: Rbf, parameters: Floats) -> tuple[Floats, Floats, Floats, float]:
    """The centres (k, d), the radii (k), the weights (k) and the bias."""
    count = architecture.size
    centres, log_radii, weights = np.split(parameters[:-1], [-2 * count, -count])
    return centres.reshape(count, -1), np.exp(log_radii), weights, parameters[-1]


def _error_and_gradient(
    architecture: Rbf, parameters: Floats, x: Floats, y: Floats
) -> tuple[float, Floats]:
    """Half the sum of squared residuals, and its derivatives by the parameters."""
    centres, radii, weights, bias = _split(architecture, parameters)
    q = squared_distances(x, centres) / radii**2
    values, slopes = BASES[architecture.basis](q)
    residuals = values @ weights + bias - y
    by_q = residuals[:, None] * weights * slopes
    by_centre = 2 * (by_q.sum(0)[:, None] * centres - by_q.T @ x) / radii[:, None] ** 2
    by_log_radius = -2 * (by_q * q).sum(0)
    by_weight = residuals @ values
    gradient = np.r_[by_centre.ravel(), by_log_radius, by_weight, residuals.sum()]
    return float(residuals @ residuals / 2), gradient


MODEL = RbfNetwork
