"""Whole searches that several model families use. Each minimises a cost.

A population is (p, g): p individuals of g genes. A cost function rates it as one array, and
returns (p), since a call for each individual would spend its time in Python.
"""

from collections.abc import Callable

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.genetic import selection, variation

Cost = Callable[[Floats], Floats]
BitCost = Callable[[Bools], Floats]

REAL_GA_POPULATION = 30
"""Small, because crossover rates four children for each pair."""
REAL_GA_MUTATION_RATE = 0.1
"""The share of genes that mutate, so that a child stays close to its parents."""
REAL_GA_FIRST_SIGMA = 0.1
"""The evolution strategy's first step, as a share of each gene's range. It then adapts."""

ES_OFFSPRING = 20
"""Enough trials for one step to estimate the rate of success."""
ES_MUTATION_RATE = 0.3
"""The share of genes that a trial changes. Changing all of them at once seldom helps."""
ES_TARGET_SUCCESS = 0.2
ES_GROWTH = 1.2
ES_SHRINKAGE = 0.9
"""Rechenberg's one-fifth rule: steps grow if more trials than that succeed, and else shrink."""

DE_GUIDE_DIVISOR = 8
"""Trials head for one of the best eighth of the population. The best alone converges too soon."""
DE_VALIDATION_INTERVAL = 10
"""The generations between two validations, since a single one changes little."""


def binary_ga(cost: BitCost, masks: Bools, generations: int, crossover: float, rng: Rng) -> Bools:
    """The best mask (g) of a GA that starts from `masks`.

    It has proportional selection, one-point crossover at the given rate, bit flips and one elite.
    """
    costs = cost(masks)
    for _ in range(generations - 1):
        parents = selection.proportional(-costs, 2 * len(masks), rng)
        mothers, fathers = masks[parents.reshape(2, -1)]
        crossed = rng.random((len(masks), 1)) < crossover
        children = np.where(crossed, variation.one_point(mothers, fathers, rng), mothers)
        children = variation.bit_flip(children, rng)
        children[0] = masks[costs.argmin()]
        masks = children
        costs = cost(masks)
    best: Bools = masks[costs.argmin()]
    return best


def flip_descent(cost: BitCost, mask: Bools) -> Bools:
    """Steepest descent: flips the best single bit for as long as that helps."""
    while True:
        candidates = np.vstack([mask, mask ^ np.eye(len(mask), dtype=bool)])
        best = cost(candidates).argmin()
        if best == 0:
            return mask
        mask = candidates[best]


def real_ga(
    cost: Cost, start: Floats, low: Floats, high: Floats, generations: int, rng: Rng
) -> Floats:
    """The best genes (g) between the bounds. They are never worse than `start`.

    It has max-min-arithmetical crossover and non-uniform mutation, and the elite takes a step of
    an evolution strategy in each generation.
    """
    length = len(start)
    genes = np.vstack([start, rng.uniform(low, high, (REAL_GA_POPULATION - 1, length))])
    costs = cost(genes)
    sigma = REAL_GA_FIRST_SIGMA
    for generation in range(generations):
        parents = selection.stochastic_universal(-costs, REAL_GA_POPULATION, rng)
        mothers, fathers = genes[parents.reshape(2, -1)]
        four_children = variation.max_min_arithmetical(mothers, fathers)
        four_costs = cost(four_children.reshape(-1, length)).reshape(4, -1)
        best_two = four_costs.argsort(0)[:2]
        children = np.take_along_axis(four_children, best_two[..., None], 0).reshape(-1, length)
        progress = generation / generations
        children = variation.non_uniform(children, low, high, progress, rng, REAL_GA_MUTATION_RATE)
        elite = genes[costs.argmin()]
        children[0], sigma = evolution_strategy_step(cost, elite, low, high, sigma, rng)
        genes = children
        costs = cost(genes)
    best: Floats = genes[costs.argmin()]
    return best


def evolution_strategy_step(
    cost: Cost, parent: Floats, low: Floats, high: Floats, sigma: float, rng: Rng
) -> tuple[Floats, float]:
    """One generation of a (1 + lambda) evolution strategy: the next parent and the next sigma."""
    copies = np.tile(parent, (1 + ES_OFFSPRING, 1))
    trials = variation.gaussian(copies, sigma * (high - low), rng, ES_MUTATION_RATE).clip(low, high)
    trials[0] = parent
    costs = cost(trials)
    success_rate = (costs < costs[0]).mean()
    factor = ES_GROWTH if success_rate > ES_TARGET_SUCCESS else ES_SHRINKAGE
    return trials[costs.argmin()], sigma * factor


def differential_evolution(
    cost: Cost, validation_cost: Cost, genes: Floats, generations: int, rng: Rng, patience: int
) -> tuple[Floats, int]:
    """The genes (g) with the least validation cost, and how many individuals were rated.

    The method is Storn and Price's (1997). It stops early once `patience` validations in a row
    have brought no gain.
    """
    costs = cost(genes)
    best = genes[costs.argmin()].copy()
    best_score = validation_cost(best[None])[0]
    evaluations = len(genes) + 1
    stalls = 0
    guide_count = max(2, len(genes) // DE_GUIDE_DIVISOR)
    for generation in range(1, generations + 1):
        guides = genes[rng.choice(costs.argsort()[:guide_count], len(genes))]
        trials = variation.differential(genes, guides, rng)
        trial_costs = cost(trials)
        evaluations += len(genes)
        genes = np.where((trial_costs < costs)[:, None], trials, genes)
        costs = np.minimum(trial_costs, costs)

        if generation % DE_VALIDATION_INTERVAL == 0 or generation == generations:
            leader = genes[costs.argmin()]
            score = validation_cost(leader[None])[0]
            evaluations += 1
            if score < best_score:
                best = leader.copy()
                best_score = score
                stalls = 0
            else:
                stalls += 1
            if stalls >= patience:
                break
    return best, evaluations
