"""A perceptron whose weights, biases and slopes are trained by a GA (Biskup and Cermakova)."""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.families import MlpGa
from evohedra_worker.arrays import Bools, Floats, Rng, log_uniform
from evohedra_worker.genetic import selection, variation
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.mlp import initial_weights, layers

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": np.tanh,
    "step": np.sign,
    "saturated": lambda potential: potential.clip(-1, 1),
}
ELITE, SURVIVORS, CHILDREN = 0.1, 0.05, 0.55
"""Shares of a new generation. The rest are mutants."""


class GeneticPerceptron(Ensemble[MlpGa]):
    """A genotype is the weights and biases as in `mlp`, and then a slope for each hidden neuron."""

    @classmethod
    def learn(cls, architecture: MlpGa, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        x, y = table.x, table.y
        genes = np.array([_evolve(architecture, x[own], y[own], rng) for own in rows])
        return {
            "weights": _polished(architecture, genes, x, y, rows) if architecture.polish else genes
        }

    def outputs(self, x: Floats) -> Floats:
        return _forward(self.architecture, self.state["weights"], x)


def _evolve(architecture: MlpGa, x: Floats, y: Floats, rng: Rng) -> Floats:
    size, sizes = architecture.population, [x.shape[1], *architecture.hidden, 1]
    elite, survivors, children = (
        max(1, round(share * size)) for share in (ELITE, SURVIVORS, CHILDREN)
    )
    scheme = (
        selection.noisy_tournament
        if architecture.selection == "tournament"
        else selection.proportional
    )
    single: np.ndarray = x.astype(np.float32)

    def errors(genes: Floats) -> Floats:
        halves: Floats = ((_forward(architecture, genes.astype(np.float32), single) - y) ** 2).sum(
            1
        ) / 2
        return halves

    genes = np.c_[
        initial_weights(sizes, size, rng), rng.uniform(0.5, 2, (size, sum(architecture.hidden)))
    ]
    error = errors(genes)
    for _ in range(architecture.generations):
        if error.min() <= architecture.target_error:
            break
        kept = np.r_[error.argsort()[:elite], rng.integers(size, size=survivors)]
        # A few wild networks would make all the others look equally fit.
        fitness = -np.minimum(error, np.quantile(error, 0.7))
        mothers, fathers = genes[scheme(fitness, 2 * children, rng).reshape(2, -1)]
        # The paper's swap of genes, and a step along the line of the parents, which follows
        # valleys.
        swapped = rng.random((children, 1)) < 0.2
        young = np.where(
            swapped,
            variation.uniform(mothers, fathers, rng),
            variation.line(mothers, fathers, rng, 1.5),
        )
        originals = np.vstack([genes[kept], young])[
            rng.integers(len(kept) + children, size=size - len(kept) - children)
        ]
        mutants = variation.gaussian(
            originals, log_uniform((0.011, 1), (len(originals), 1), rng), rng, 0.15
        )
        new = np.vstack([young, mutants])
        genes, error = np.vstack([genes[kept], new]), np.r_[error[kept], errors(new)]
    best: Floats = genes[error.argmin()]
    return best


def _unsloped(sizes: list[int], genes: Floats) -> list[Floats]:
    """The layers, with each neuron's slope multiplied into its weights and its bias."""
    hidden = sum(sizes[1:-1])
    *inner, last = layers(sizes, genes[:, :-hidden])
    slopes = np.split(genes[:, -hidden:], np.cumsum(sizes[1:-2], dtype=int), axis=1)
    return [*(layer * slope[:, None] for layer, slope in zip(inner, slopes, strict=True)), last]


def _forward(architecture: MlpGa, genes: Floats, x: Floats) -> Floats:
    signal, activate = x.T, ACTIVATIONS[architecture.activation]
    for depth, layer in enumerate(_unsloped([x.shape[1], *architecture.hidden, 1], genes)):
        signal = layer[:, :-1].mT @ (activate(signal) if depth else signal) + layer[:, -1:].mT
    return signal[:, 0]


def _polished(architecture: MlpGa, genes: Floats, x: Floats, y: Floats, rows: Bools) -> Floats:
    from evohedra_worker.models import marquardt  # Only the polish needs torch.

    sizes = [x.shape[1], *architecture.hidden, 1]
    weights = np.hstack([layer.reshape(len(genes), -1) for layer in _unsloped(sizes, genes)])
    weights = marquardt.train(sizes, weights, x, y, rows, steps=60, decay=0)[0]
    return np.hstack([weights, np.ones((len(genes), sum(architecture.hidden)))])


MODEL = GeneticPerceptron
