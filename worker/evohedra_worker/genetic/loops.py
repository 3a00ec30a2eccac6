"""Whole searches that several learners use. A cost function rates a population as one array."""

from collections.abc import Callable

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Rng
from evohedra_worker.genetic import selection, variation

Cost = Callable[[Floats], Floats]
BitCost = Callable[[Bools], Floats]


def binary_ga(cost: BitCost, masks: Bools, generations: int, crossover: float, rng: Rng) -> Bools:
    """Proportional selection, one-point crossover, bit flips and one elite. Returns the best."""
    costs = cost(masks)
    for _ in range(generations - 1):
        mothers, fathers = masks[selection.proportional(-costs, 2 * len(masks), rng).reshape(2, -1)]
        crossed = rng.random((len(masks), 1)) < crossover
        children = variation.flip(
            np.where(crossed, variation.one_point(mothers, fathers, rng), mothers), rng
        )
        children[0] = masks[costs.argmin()]
        masks, costs = children, cost(children)
    best: Bools = masks[costs.argmin()]
    return best


def flip_descent(cost: BitCost, mask: Bools) -> Bools:
    """Flips the best single bit for as long as that helps."""
    while True:
        neighbours = np.vstack([mask, mask ^ np.eye(len(mask), dtype=bool)])
        if not (best := cost(neighbours).argmin()):
            return mask
        mask = neighbours[best]


def real_ga(
    cost: Cost, first: Floats, low: Floats, high: Floats, generations: int, rng: Rng, size: int = 30
) -> Floats:
    """Max-min-arithmetical crossover, non-uniform mutation, and a strategy step on the best."""
    genes = np.vstack([first, rng.uniform(low, high, (size - 1, len(first)))])
    costs, spread = cost(genes), 0.1
    for generation in range(generations):
        mothers, fathers = genes[selection.stochastic_universal(-costs, size, rng).reshape(2, -1)]
        four = variation.max_min_arithmetical(mothers, fathers)
        best_two = cost(four.reshape(-1, len(first))).reshape(4, -1).argsort(0)[:2]
        children = np.take_along_axis(four, best_two[..., None], 0).reshape(-1, len(first))
        children = variation.non_uniform(children, low, high, generation / generations, rng, 0.1)
        children[0], spread = strategy_step(cost, genes[costs.argmin()], low, high, spread, rng)
        genes, costs = children, cost(children)
    best: Floats = genes[costs.argmin()]
    return best


def strategy_step(
    cost: Cost, parent: Floats, low: Floats, high: Floats, spread: float, rng: Rng
) -> tuple[Floats, float]:
    """One step of a (1 + 20) evolution strategy, whose spread follows the one-fifth rule."""
    trials = variation.gaussian(np.tile(parent, (21, 1)), spread * (high - low), rng, 0.3).clip(
        low, high
    )
    trials[0] = parent
    costs = cost(trials)
    return trials[costs.argmin()], spread * (1.2 if (costs < costs[0]).mean() > 0.2 else 0.9)


def differential_evolution(
    cost: Cost, check: Cost, genes: Floats, generations: int, rng: Rng, patience: int = 3
) -> tuple[Floats, int]:
    """The best by `check`, and how many were rated. It stops early once `check` stalls."""
    costs, rated = cost(genes), len(genes) + 1
    best = genes[costs.argmin()].copy()
    record, stalls = check(best[None])[0], 0
    for generation in range(1, generations + 1):
        guides = genes[rng.choice(costs.argsort()[: max(2, len(genes) // 8)], len(genes))]
        trial_costs = cost(trials := variation.differential(genes, guides, rng))
        genes, costs = (
            np.where((trial_costs < costs)[:, None], trials, genes),
            np.minimum(trial_costs, costs),
        )
        rated += len(genes)
        if generation % 10 == 0 or generation == generations:
            score, rated = check(genes[costs.argmin()][None])[0], rated + 1
            best, stalls = (
                (genes[costs.argmin()].copy(), 0) if score < record else (best, stalls + 1)
            )
            record = min(score, record)
            if stalls >= patience:
                break
    return best, rated
