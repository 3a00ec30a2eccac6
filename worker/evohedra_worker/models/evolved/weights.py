"""A network's weights: by differential evolution with early stopping, then perhaps a polish."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from evohedra_schemas.families import Evolved
from evohedra_worker.arrays import Floats, Rng
from evohedra_worker.genetic.loops import Cost, differential_evolution
from evohedra_worker.models.evolved.network import Network

SWARM = 24


@dataclass
class Trainer:
    """Holds back every fifth row, to stop early on and to rate architectures by."""

    settings: Evolved
    sequences: Floats
    y: Floats
    rng: Rng
    evaluations: int = 0

    def __post_init__(self) -> None:
        order = self.rng.permutation(len(self.y))
        self._held, self._taught = (
            (order[: len(order) // 5], order[len(order) // 5 :])
            if len(order) >= 10
            else (order, order)
        )
        self.sequences, self.y = self.sequences.astype(np.float32), self.y.astype(np.float32)

    def train(
        self, network: Network, start: Floats | None = None, effort: int = 1
    ) -> tuple[Floats, float]:
        """The weights and their held-back RMSE."""
        cost, check = self._cost(network, self._taught), self._cost(network, self._held)
        genes = self.rng.normal(0, 0.5 if start is None else 0.05, (SWARM, network.size))
        if start is not None:
            genes = start + genes * (np.arange(SWARM) > 0)[:, None]
        generations = min(effort * self.settings.weight_generations, self.left // (SWARM + 1) - 2)
        weights, rated = differential_evolution(
            cost, check, genes, generations, self.rng, 3 * effort
        )
        self.evaluations += rated
        if self.settings.polish:
            weights = self._polished(network, weights, check, min(40 * effort, self.left // 3 - 1))
        self.evaluations += 1
        return weights, float(check(weights[None])[0])

    @property
    def left(self) -> int:
        return self.settings.max_evaluations - self.evaluations

    def _cost(self, network: Network, rows: np.ndarray) -> Cost:
        sequences, y = np.ascontiguousarray(self.sequences[..., rows]), self.y[rows]

        def rmse(weights: Floats) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):  # A wild trial just loses.
                errors = np.sqrt(
                    ((network.outputs(weights.astype(np.float32), sequences) - y) ** 2).mean(1)
                )
            return np.asarray(np.nan_to_num(errors, nan=np.inf))

        return rmse

    def _polished(self, network: Network, weights: Floats, check: Cost, steps: int) -> Floats:
        """Levenberg-Marquardt. The weights that did best on the held-back rows are kept."""
        sequences, y = np.ascontiguousarray(self.sequences[..., self._taught]), self.y[self._taught]
        cost, damping, moved = self._cost(network, self._taught), 1.0, True
        best, record = weights, check(weights[None])[0]
        for _ in range(steps):
            if moved:
                output, slopes = network.jacobian(weights.astype(np.float32), sequences)
                wide = slopes.astype(float)
                curvature, gradient, error = (
                    wide @ wide.T,
                    wide @ (output - y),
                    np.sqrt(np.mean((output - y) ** 2)),
                )
            _, change, failed = lapack.dposv(curvature + damping * np.eye(len(weights)), gradient)
            moved = not failed and cost((weights - change)[None])[0] < error
            weights, damping = (
                (weights - change, max(damping / 5, 1e-7)) if moved else (weights, damping * 4)
            )
            if moved and (score := check(weights[None])[0]) < record:
                best, record = weights, score
            self.evaluations += 3
            if damping > 1e7:
                break
        return best
