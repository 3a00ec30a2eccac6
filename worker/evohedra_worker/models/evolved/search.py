"""Genetic programming that learns, as it runs, which of its operators to use.

For each child a selection, a crossover and a mutation are drawn from their lists. After each
generation, the variant of each whose children did best becomes more likely. This is the
self-configuration of Semenkin and Semenkina (2012). It spares the user three choices that depend
on the data.

Symbols: z variants of one operator, N planned generations, and the rate of adaptation K.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.genetic import selection
from evohedra_worker.models.evolved.decoding import decode
from evohedra_worker.models.evolved.network import Network
from evohedra_worker.models.evolved.trees import Node, TreeOperators
from evohedra_worker.models.evolved.weights import DE_POPULATION, Trainer

ADAPTATION_RATE = 2
"""K: the probability that a whole run can shift."""
MIN_PROBABILITY = 0.05
"""No variant dies out, since it may be the best one later."""
ROWS_PER_WEIGHT = 2
"""A network gets no more neurons than the rows can carry."""
FINAL_EFFORT = 15
"""The winner is trained this many times as long as a candidate, which only has to be ranked."""
RESERVED_TRAININGS = 20
"""The evaluations of this many candidates are kept for the winner, up to a quarter of them all."""
MIN_DE_GENERATIONS = 4
"""A candidate is only trained if there are evaluations left for this many generations."""

SELECTIONS: list[selection.Scheme] = [
    selection.proportional,
    selection.rank_roulette,
    partial(selection.tournament, size=3),
    partial(selection.tournament, size=5),
]
CROSSOVERS = [
    TreeOperators.standard_crossover,
    TreeOperators.one_point_crossover,
    TreeOperators.uniform_crossover,
]
# Each kind in a weak, an average and a strong form.
MUTATIONS = [
    partial(mutation, mean_changes=mean_changes)
    for mutation in (TreeOperators.point_mutation, TreeOperators.subtree_mutation)
    for mean_changes in (0.5, 1, 3)
]


@dataclass(frozen=True)
class Candidate:
    """A tree with its trained network."""

    tree: Node
    network: Network
    weights: Floats
    error: float
    """The root mean square error on the validation rows."""


def search(trainer: Trainer, recurrent: bool, rng: Rng) -> Candidate:
    """The best network that the generations, or the evaluations, allow."""
    settings = trainer.settings
    inputs = trainer.sequences.shape[1]
    operators = TreeOperators(inputs, recurrent, rng)
    weights_per_neuron = inputs + 2
    supported = len(trainer.y) // (ROWS_PER_WEIGHT * weights_per_neuron)
    max_neurons = int(np.clip(supported, 1, settings.max_neurons))
    one_training = settings.weight_generations * DE_POPULATION
    reserve = min(trainer.evaluations_left // 4, RESERVED_TRAININGS * one_training)

    def trained(tree: Node) -> Candidate:
        tree, network = decode(tree, inputs, rng)
        weights, error = trainer.train(network)
        return Candidate(tree, network, weights, error)

    def random_candidate() -> Candidate:
        neurons = int(rng.integers(max_neurons // 3 + 1, max_neurons + 1))
        return trained(operators.random_tree(neurons))

    def can_afford_another() -> bool:
        return trainer.evaluations_left > reserve + MIN_DE_GENERATIONS * DE_POPULATION

    population = [random_candidate()]
    while len(population) < settings.population and can_afford_another():
        population.append(random_candidate())

    probabilities = [
        np.full(len(variants), 1 / len(variants))
        for variants in (SELECTIONS, CROSSOVERS, MUTATIONS)
    ]
    for _ in range(settings.generations - 1):
        fitness = _fitness(population)
        # For each of the three operators, the variant that each child gets.
        variants = [rng.choice(len(p), settings.population - 1, p=p) for p in probabilities]
        children = []
        for select, cross, mutate in zip(*variants, strict=True):
            if not can_afford_another():
                break
            mother, father = (population[row].tree for row in SELECTIONS[select](fitness, 2, rng))
            tree = CROSSOVERS[cross](operators, mother, father)
            tree = MUTATIONS[mutate](operators, tree)
            children.append(trained(tree if tree.neurons <= max_neurons else mother))
        if children:
            probabilities = [
                adapt(p, used[: len(children)], _fitness(children), settings.generations)
                for p, used in zip(probabilities, variants, strict=True)
            ]
        elite = population[fitness.argmax()]
        population = [elite, *children]

    best = min(population, key=lambda candidate: candidate.error)
    weights, error = trainer.train(best.network, best.weights, effort=FINAL_EFFORT)
    return Candidate(best.tree, best.network, weights, error)


def adapt(probabilities: Floats, used: Ints, fitness: Floats, generations: int) -> Floats:
    """Every variant loses K / (z N), and the one whose children did best on average gains K / N.

    `used` has the variant of each child, and `fitness` how it did.
    """
    count = len(probabilities)
    mean_fitness = np.bincount(used, fitness, count) / np.bincount(used, minlength=count).clip(1)
    adapted = probabilities - ADAPTATION_RATE / (count * generations)
    adapted[mean_fitness.argmax()] += ADAPTATION_RATE / generations
    adapted = adapted.clip(min=MIN_PROBABILITY)
    return np.asarray(adapted / adapted.sum())


def _fitness(candidates: list[Candidate]) -> Floats:
    errors = np.array([candidate.error for candidate in candidates])
    fitness: Floats = 1 / (1e-9 + errors)  # An error can be 0.
    return fitness
