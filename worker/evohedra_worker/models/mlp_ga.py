"""The family `mlp-ga`: a perceptron that is trained by a GA, after Biskup and Čermáková.

A genotype is the weights and biases as in `mlp`, and then a slope for each hidden neuron, by which
its potential is multiplied. The error is half the sum of squared residuals. A new generation has
four parts: the elite, random survivors, children of crossover, and mutants. No derivative is
needed, so neurons may be steps.

Shapes: p genotypes of g genes, n rows and d inputs.
"""

from collections.abc import Callable

import numpy as np

from evohedra_schemas.families import MlpGa
from evohedra_worker.arrays import Bools, Floats, Rng, log_uniform
from evohedra_worker.genetic import selection, variation
from evohedra_worker.models.base import State, TrainingSet
from evohedra_worker.models.ensemble import Ensemble
from evohedra_worker.models.mlp import initial_weights, layer_sizes, layers

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": np.tanh,
    "step": np.sign,
    "saturated": lambda potential: potential.clip(-1, 1),
}
SELECTIONS: dict[str, selection.Scheme] = {
    "tournament": selection.noisy_tournament,
    "roulette": selection.proportional,
}
ELITE_SHARE = 0.1
SURVIVOR_SHARE = 0.05
CHILD_SHARE = 0.55
"""Shares of a new generation. The rest are mutants."""
FIRST_SLOPES = (0.5, 2)
"""From half as steep as a plain tanh to twice as steep."""
WORST_QUANTILE = 0.7
"""Errors are capped here, since a few wild networks would make all the others look equally fit."""
UNIFORM_SHARE = 0.2
"""The children that swap genes. The others step along their parents' line, to follow valleys."""
LINE_EXTENSION = 1.5
"""How far past its parents such a child may lie, so that the population can travel."""
MUTATION_SIGMAS = (0.011, 1)
"""Each mutant draws its own step size, so that both coarse and fine steps are always tried."""
MUTATION_RATE = 0.15
"""The share of a mutant's genes that change. Changing all of them at once seldom helps."""
POLISH_STEPS = 60
"""As many Levenberg-Marquardt steps as `mlp` takes by default."""


class GeneticPerceptron(Ensemble[MlpGa]):
    """A member is the best genotype of a GA of its own."""

    @classmethod
    def learn(cls, architecture: MlpGa, table: TrainingSet, rows: Bools, rng: Rng) -> State:
        genes = np.array(
            [_evolve(architecture, table.x[own_rows], table.y[own_rows], rng) for own_rows in rows]
        )
        if architecture.polish:
            genes = _polish(architecture, genes, table, rows)
        return {"weights": genes}

    def outputs(self, x: Floats) -> Floats:
        return _forward(self.architecture, self.state["weights"], x)


def _evolve(architecture: MlpGa, x: Floats, y: Floats, rng: Rng) -> Floats:
    """The best genotype (g)."""
    size = architecture.population
    elite_count = max(1, round(ELITE_SHARE * size))
    survivor_count = max(1, round(SURVIVOR_SHARE * size))
    child_count = max(1, round(CHILD_SHARE * size))
    mutant_count = size - elite_count - survivor_count - child_count
    select = SELECTIONS[architecture.selection]
    single_x: np.ndarray = x.astype(np.float32)  # Faster, and precise enough to rank networks.

    def errors_of(genes: Floats) -> Floats:
        residuals = _forward(architecture, genes.astype(np.float32), single_x) - y
        errors: Floats = (residuals**2).sum(1) / 2
        return errors

    weights = initial_weights(layer_sizes(architecture, x), size, rng)
    slopes = rng.uniform(*FIRST_SLOPES, (size, sum(architecture.hidden)))
    genes = np.c_[weights, slopes]
    errors = errors_of(genes)
    for _ in range(architecture.generations):
        if errors.min() <= architecture.target_error:
            break
        elite = errors.argsort()[:elite_count]
        survivors = rng.integers(size, size=survivor_count)
        kept = np.r_[elite, survivors]
        fitness = -np.minimum(errors, np.quantile(errors, WORST_QUANTILE))
        mothers, fathers = genes[select(fitness, 2 * child_count, rng).reshape(2, -1)]
        children = _cross(mothers, fathers, rng)
        mutants = _mutants(np.vstack([genes[kept], children]), mutant_count, rng)
        offspring = np.vstack([children, mutants])
        genes = np.vstack([genes[kept], offspring])
        errors = np.r_[errors[kept], errors_of(offspring)]
    best: Floats = genes[errors.argmin()]
    return best


def _cross(mothers: Floats, fathers: Floats, rng: Rng) -> Floats:
    swaps_genes = rng.random((len(mothers), 1)) < UNIFORM_SHARE
    swapped = variation.uniform(mothers, fathers, rng)
    on_line = variation.line(mothers, fathers, rng, LINE_EXTENSION)
    return np.where(swaps_genes, swapped, on_line)


def _mutants(genes: Floats, count: int, rng: Rng) -> Floats:
    originals = genes[rng.integers(len(genes), size=count)]
    sigmas = log_uniform(MUTATION_SIGMAS, (count, 1), rng)
    return variation.gaussian(originals, sigmas, rng, MUTATION_RATE)


def _plain_layers(sizes: list[int], genes: Floats) -> list[Floats]:
    """The layers as in `mlp`, with each neuron's slope multiplied into its weights and its bias."""
    neurons = sum(sizes[1:-1])
    *hidden, last = layers(sizes, genes[:, :-neurons])
    slopes = np.split(genes[:, -neurons:], np.cumsum(sizes[1:-2], dtype=int), axis=1)
    return [*(layer * slope[:, None] for layer, slope in zip(hidden, slopes, strict=True)), last]


def _forward(architecture: MlpGa, genes: Floats, x: Floats) -> Floats:
    """Genotypes (p, g) and inputs (n, d) give outputs (p, n)."""
    activate = ACTIVATIONS[architecture.activation]
    *hidden, last = _plain_layers(layer_sizes(architecture, x), genes)
    signal = x.T
    for layer in hidden:
        signal = activate(layer[:, :-1].mT @ signal + layer[:, -1:].mT)
    output: Floats = last[:, :-1].mT @ signal + last[:, -1:].mT
    return output[:, 0]


def _polish(architecture: MlpGa, genes: Floats, table: TrainingSet, rows: Bools) -> Floats:
    """Trains the networks further by Levenberg-Marquardt, which leaves every slope at 1."""
    from evohedra_worker.models import marquardt  # Only the polish needs torch.

    sizes = layer_sizes(architecture, table.x)
    weights = np.hstack([layer.reshape(len(genes), -1) for layer in _plain_layers(sizes, genes)])
    weights, _ = marquardt.train(sizes, weights, table.x, table.y, rows, POLISH_STEPS, decay=0)
    slopes = np.ones((len(genes), sum(architecture.hidden)))
    return np.hstack([weights, slopes])


MODEL = GeneticPerceptron
