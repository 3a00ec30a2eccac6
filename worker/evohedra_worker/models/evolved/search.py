"""Genetic programming that learns, as it runs, which of its operators to use."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.genetic import selection
from evohedra_worker.models.evolved.decoding import decode
from evohedra_worker.models.evolved.network import Network
from evohedra_worker.models.evolved.trees import Grower, Node
from evohedra_worker.models.evolved.weights import SWARM, Trainer

K, FLOOR = 2, 0.05
SELECTIONS: list[selection.Scheme] = [
    selection.proportional,
    selection.roulette,
    partial(selection.tournament, size=3),
    partial(selection.tournament, size=5),
]
CROSSOVERS = [Grower.standard_crossover, Grower.one_point_crossover, Grower.uniform_crossover]
MUTATIONS = [
    partial(kind, expected=strength)
    for kind in (Grower.point_mutation, Grower.growth_mutation)
    for strength in (0.5, 1, 3)
]


@dataclass(frozen=True)
class Candidate:
    tree: Node
    network: Network
    weights: Floats
    error: float


def search(trainer: Trainer, recurrent: bool, rng: Rng) -> Candidate:
    settings, inputs = trainer.settings, trainer.sequences.shape[1]
    grower = Grower(inputs, recurrent, rng)
    # No more neurons than the rows can carry.
    most = int(np.clip(len(trainer.y) // (2 * (inputs + 2)), 1, settings.max_neurons))
    reserve = min(trainer.left // 4, 20 * settings.weight_generations * SWARM)

    def rated(tree: Node) -> Candidate:
        tree, network = decode(tree, inputs, rng)
        return Candidate(tree, network, *trainer.train(network))

    def affordable() -> bool:
        return trainer.left > reserve + 4 * SWARM

    population = [
        rated(grower.tree(int(rng.integers(most // 3 + 1, most + 1))))
        for n in range(settings.population)
        if not n or affordable()
    ]
    odds = [
        np.full(len(options), 1 / len(options)) for options in (SELECTIONS, CROSSOVERS, MUTATIONS)
    ]
    for _ in range(settings.generations - 1):
        fitness = 1 / (1e-9 + np.array([one.error for one in population]))
        used = np.array([rng.choice(len(p), settings.population - 1, p=p) for p in odds]).T
        children = []
        for select, cross, mutate in used:
            if affordable():
                mother, father = (
                    population[row].tree for row in SELECTIONS[select](fitness, 2, rng)
                )
                tree = MUTATIONS[mutate](grower, CROSSOVERS[cross](grower, mother, father))
                children.append(rated(tree if tree.neurons <= most else mother))
        if children:
            gains = 1 / (1e-9 + np.array([child.error for child in children]))
            odds = [
                reconfigured(p, which[: len(children)], gains, settings.generations)
                for p, which in zip(odds, used.T, strict=True)
            ]
        population = [population[fitness.argmax()], *children]

    best = min(population, key=lambda one: one.error)
    return Candidate(best.tree, best.network, *trainer.train(best.network, best.weights, effort=15))


def reconfigured(odds: Floats, used: Ints, fitness: Floats, generations: int) -> Floats:
    """Every variant loses K / (z N), and the one whose children did best on average gains K / N."""
    means = np.bincount(used, fitness, len(odds)) / np.bincount(used, minlength=len(odds)).clip(1)
    odds = (
        odds
        - K / (len(odds) * generations)
        + K / generations * (np.arange(len(odds)) == means.argmax())
    )
    floored: Floats = odds.clip(min=FLOOR)
    return np.asarray(floored / floored.sum())
