"""What the results say of the Gaussian process's hyperparameters: their mode, and samples.

The samples come from elliptical slice sampling (Murray, Adams and MacKay, AISTATS 2010) on ellipses
of the Laplace approximation, as in Nishihara, Murray and Adams (JMLR 15, 2014). That is so close
to the posterior that a few steps give a new sample.

Shapes: h hyperparameters.
"""

import numpy as np
import scipy

from evohedra_worker.arrays import Floats, Rng
from evohedra_worker.models import kernel
from evohedra_worker.models.hyperprior import Prior
from evohedra_worker.models.likelihood import JointLikelihood, Likelihood

MAX_ITERATIONS = 30
TOLERANCE = 1e-4
"""The optimiser stops early, since the hyperparameters' posterior is far wider than this."""
DIFFERENCE = 0.05
"""The step in a logarithm over which the curvature is measured."""
STEPS_PER_SAMPLE = 2


def mode(
    likelihood: Likelihood | JointLikelihood, prior: Prior, start: Floats
) -> tuple[Floats, float]:
    """The most probable theta, and its log posterior density up to a constant."""

    # In units of the prior's standard deviations, the problem is better conditioned.
    def loss(scaled: Floats) -> tuple[float, Floats]:
        theta = scaled * prior.std
        of_data, data_gradient = likelihood.loss_and_gradient(theta)
        of_prior, prior_gradient = prior.loss_and_gradient(theta)
        return of_data + of_prior, (data_gradient + prior_gradient) * prior.std

    best = scipy.optimize.minimize(
        loss,
        start / prior.std,
        method="L-BFGS-B",
        jac=True,
        bounds=(prior.bounds / prior.std[:, None]).tolist(),
        options={"maxiter": MAX_ITERATIONS, "ftol": TOLERANCE},
    )
    return best.x * prior.std, -float(best.fun)


def samples(likelihood: Likelihood, prior: Prior, centre: Floats, count: int, rng: Rng) -> Floats:
    """(count, h), from around the mode. All have its bends, so that they share one scale."""
    axes = _laplace_axes(likelihood, prior, centre)

    def theta_at(position: Floats) -> Floats:
        return centre + axes @ position

    def log_ratio(position: Floats) -> float:
        """Of the posterior density to that of the approximation."""
        theta = theta_at(position)
        loss = likelihood.loss(theta.clip(*prior.bounds.T)) + prior.loss_and_gradient(theta)[0]
        return float(position @ position / 2 - loss)

    position = np.zeros(axes.shape[1])
    height = log_ratio(position)
    chain = []
    for _ in range(count * STEPS_PER_SAMPLE):
        other = rng.standard_normal(len(position))
        least = height - rng.exponential()
        angle = rng.uniform(0, 2 * np.pi)
        bracket = [angle - 2 * np.pi, angle]
        while (
            height := log_ratio(moved := position * np.cos(angle) + other * np.sin(angle))
        ) < least:
            bracket[angle > 0] = angle
            angle = rng.uniform(bracket[0], bracket[1])
        position = moved
        chain.append(theta_at(position).clip(*prior.bounds.T))
    return np.array(chain[STEPS_PER_SAMPLE - 1 :: STEPS_PER_SAMPLE])


def _laplace_axes(likelihood: Likelihood, prior: Prior, centre: Floats) -> Floats:
    """A (h, h - 2), where A A^T is the approximation's covariance. It leaves the bends alone."""
    free = slice(kernel.BENDS.start)
    steps = DIFFERENCE * np.eye(len(centre))[free]
    slope = likelihood.loss_and_gradient(centre)[1]
    slopes = np.array([likelihood.loss_and_gradient(centre + step)[1] for step in steps])
    curvature = (slopes - slope)[:, free] / DIFFERENCE
    root = np.linalg.cholesky(prior.covariance[free, free])
    gains, directions = np.linalg.eigh(root.T @ (curvature + curvature.T) / 2 @ root)
    axes = np.zeros((len(centre), len(steps)))
    # Where the likelihood curves the wrong way, the prior's spread stands.
    axes[free] = root @ directions / np.sqrt(1 + gains.clip(min=0))
    return axes
