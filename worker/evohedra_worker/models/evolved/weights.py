"""Trains a network's weights: by differential evolution, and then perhaps Levenberg-Marquardt.

Differential evolution finds a good basin but descends it slowly, so the second method polishes its
result. Both stop early by a validation set, and both count the weight vectors that they rate.
Networks run in single precision, which is faster and is precise enough to rank them.

Shapes are those of `network`.
"""

import numpy as np
from scipy.linalg import lapack

from evohedra_schemas.families import Evolved
from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.genetic.loops import Cost, differential_evolution
from evohedra_worker.models.evolved.network import Network

VALIDATION_DIVISOR = 5
MIN_ROWS_TO_VALIDATE = 10
"""One row in five is held out. A smaller table can spare none, and validates on all its rows."""

DE_POPULATION = 24
"""Small, because every candidate architecture needs a run of its own."""
DE_PATIENCE = 3
"""The validations without a gain that end a run."""
FIRST_SIGMA = 0.5
"""The spread of new weights, at which neurons are neither linear nor saturated."""
RESTART_SIGMA = 0.05
"""The spread about weights that are already good."""

POLISH_STEPS = 40
"""Enough to rank architectures. The winner gets more."""
POLISH_PATIENCE = 6
"""The good steps without a gain in validation that end a polish."""
EVALUATIONS_PER_POLISH_STEP = 3
"""A step is charged for its Jacobian, its trial and its validation."""
FIRST_DAMPING = 1.0
DAMPING_DECREASE = 5
DAMPING_INCREASE = 4
"""Damping falls after a good step and rises after a bad one. Unequal factors keep off a cycle."""
MIN_DAMPING = 1e-7
MAX_DAMPING = 1e7
"""Below the one the equations may be singular. Past the other no step helps any more."""


class Trainer:
    """Trains any number of networks on one table, within one budget of evaluations."""

    def __init__(self, settings: Evolved, sequences: Floats, y: Floats, rng: Rng) -> None:
        self.settings = settings
        self.sequences: Floats = sequences.astype(np.float32)
        self.y: Floats = y.astype(np.float32)
        self.rng = rng
        self.evaluations = 0
        order = rng.permutation(len(y))
        if len(y) >= MIN_ROWS_TO_VALIDATE:
            self._validation_rows = order[: len(y) // VALIDATION_DIVISOR]
            self._training_rows = order[len(y) // VALIDATION_DIVISOR :]
        else:
            self._validation_rows = order
            self._training_rows = order

    @property
    def evaluations_left(self) -> int:
        return self.settings.max_evaluations - self.evaluations

    def train(
        self, network: Network, start: Floats | None = None, effort: int = 1
    ) -> tuple[Floats, float]:
        """The weights (w) and their validation RMSE. `effort` multiplies the length of training."""
        cost = self._rmse_on(network, self._training_rows)
        validation_cost = self._rmse_on(network, self._validation_rows)
        population = self._first_population(network, start)
        # Each generation may be validated. The first population and the last checks count too.
        affordable = self.evaluations_left // (DE_POPULATION + 1) - 2
        generations = min(effort * self.settings.weight_generations, affordable)
        if self.settings.early_stopping:
            watched_cost, patience = validation_cost, effort * DE_PATIENCE
        else:
            watched_cost, patience = cost, generations
        weights, evaluations = differential_evolution(
            cost, watched_cost, population, generations, self.rng, patience
        )
        self.evaluations += evaluations
        if self.settings.polish:
            weights = self._polish(network, weights, cost, watched_cost, effort)
        self.evaluations += 1
        return weights, float(validation_cost(weights[None])[0])

    def _first_population(self, network: Network, start: Floats | None) -> Floats:
        shape = DE_POPULATION, network.size
        if start is None:
            return self.rng.normal(0, FIRST_SIGMA, shape)
        population = start + self.rng.normal(0, RESTART_SIGMA, shape)
        population[0] = start
        return population

    def _subset(self, rows: Ints) -> tuple[Floats, Floats]:
        return np.ascontiguousarray(self.sequences[..., rows]), self.y[rows]

    def _rmse_on(self, network: Network, rows: Ints) -> Cost:
        sequences, y = self._subset(rows)

        def rmse(weights: Floats) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):  # A wild trial just loses.
                residuals = network.outputs(weights.astype(np.float32), sequences) - y
                errors = np.sqrt(np.vecdot(residuals, residuals) / len(y))
            return np.asarray(np.fmin(errors, np.inf))  # NaN becomes infinite.

        return rmse

    def _polish(
        self, network: Network, weights: Floats, cost: Cost, validation_cost: Cost, effort: int
    ) -> Floats:
        """Levenberg-Marquardt, as in `models.marquardt`. The best weights by validation stay."""
        sequences, y = self._subset(self._training_rows)
        best = weights
        best_score = validation_cost(weights[None])[0]
        damping = FIRST_DAMPING
        moved = True
        stalls = 0
        affordable = self.evaluations_left // EVALUATIONS_PER_POLISH_STEP - 1
        for _ in range(min(effort * POLISH_STEPS, affordable)):
            if moved:  # After a bad step only the damping has changed.
                output, single = network.jacobian(weights.astype(np.float32), sequences)
                jacobian = single.astype(float)
                curvature = jacobian @ jacobian.T
                gradient = jacobian @ (output - y)
                error = np.linalg.norm(output - y) / len(y) ** 0.5
            _, change, failed = lapack.dposv(curvature + damping * np.eye(len(weights)), gradient)
            moved = not failed and cost((weights - change)[None])[0] < error
            if moved:
                weights = weights - change
                damping = max(damping / DAMPING_DECREASE, MIN_DAMPING)
                score = validation_cost(weights[None])[0]
                stalls += 1
                if score < best_score:
                    best, best_score, stalls = weights, score, 0
            else:
                damping *= DAMPING_INCREASE
            self.evaluations += EVALUATIONS_PER_POLISH_STEP
            if damping > MAX_DAMPING or stalls >= effort * POLISH_PATIENCE:
                break
        return best
