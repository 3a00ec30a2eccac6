"""Ways to choose parents. Each takes fitness, of which more is better, and returns row numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from evohedra_schemas.search import GeneticSettings
from evohedra_worker.arrays import Floats, Ints, Rng, descending

Scheme = Callable[[Floats, int, Rng], Ints]


def proportional(fitness: Floats, count: int, rng: Rng) -> Ints:
    """A roulette on how far each is above the worst."""
    weights = fitness - fitness.min() + 1e-12 * (1 + np.ptp(fitness))
    return rng.choice(len(fitness), count, p=weights / weights.sum())


def roulette(fitness: Floats, count: int, rng: Rng, pressure: float = 0.5) -> Ints:
    return rng.choice(len(fitness), count, p=rank_shares(fitness, pressure))


def stochastic_universal(fitness: Floats, count: int, rng: Rng, pressure: float = 0.5) -> Ints:
    """Stochastic universal sampling: one spin with evenly spaced pointers."""
    pointers = (rng.random() + np.arange(count)) / max(count, 1)
    rows = np.searchsorted(rank_shares(fitness, pressure).cumsum(), pointers).clip(
        max=len(fitness) - 1
    )
    return rng.permutation(rows)


def tournament(fitness: Floats, count: int, rng: Rng, size: int = 4) -> Ints:
    entrants = rng.integers(len(fitness), size=(count, size))
    return np.asarray(entrants[np.arange(count), fitness[entrants].argmax(1)])


def noisy_tournament(fitness: Floats, count: int, rng: Rng) -> Ints:
    """Of two, the one whose fitness, scaled to [0, 1], times a random number is larger."""
    scaled = (fitness - fitness.min()) / (np.ptp(fitness) or 1)
    pairs = rng.integers(len(fitness), size=(count, 2))
    return np.asarray(pairs[np.arange(count), (scaled[pairs] * rng.random(pairs.shape)).argmax(1)])


def rank_shares(fitness: Floats, pressure: float = 0.5) -> Floats:
    """Shares that fall as rank ** -pressure, so that no outlier takes over the wheel."""
    shares = np.empty(len(fitness))
    shares[descending(fitness)] = np.arange(1.0, len(fitness) + 1) ** -pressure
    return shares / float(shares.sum())


def within_groups(scheme: Scheme, group: Ints, fitness: Floats, wanted: Ints, rng: Rng) -> Ints:
    """For each entry of `wanted`, a row of that group."""
    chosen = np.empty(len(wanted), np.int64)
    for label in np.unique(wanted):
        members, slots = np.flatnonzero(group == label), wanted == label
        chosen[slots] = members[scheme(fitness[members], int(slots.sum()), rng)]
    return chosen


def random_mates(group: Ints, rng: Rng) -> Ints:
    """For each row a random row of the same group. The groups must be in order."""
    return rng.integers(np.searchsorted(group, group), np.searchsorted(group, group, "right"))


def scheme_of(settings: GeneticSettings) -> Scheme:
    if settings.selection == "tournament":
        return partial(tournament, size=settings.tournament)
    return partial(
        roulette if settings.selection == "roulette" else stochastic_universal,
        pressure=settings.pressure,
    )
