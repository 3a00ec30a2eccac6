"""Ways to choose parents.

A scheme takes the fitness (p) of a population, of which more is better, and returns the row numbers
of `count` parents. A row may be chosen several times.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from evohedra_schemas.search import GeneticSettings
from evohedra_worker.arrays import Draws, Floats, Ints, Rng, descending

Scheme = Callable[[Floats, int, Rng], Ints]

PRESSURE = 0.5
"""The exponent of rank selection. It is mild: the best has twice the chance of the fourth."""
_LEAST_WEIGHT = 1e-12
"""Gives a roulette wheel some size even if all are equally fit."""


def proportional(fitness: Floats, count: int, rng: Rng) -> Ints:
    """A roulette wheel on how far each is above the worst."""
    weights = fitness - fitness.min() + _LEAST_WEIGHT * (1 + np.ptp(fitness))
    return rng.choice(len(fitness), count, p=weights / weights.sum())


def rank_roulette(fitness: Floats, count: int, rng: Rng, pressure: float = PRESSURE) -> Ints:
    """A roulette wheel on the ranks, spun once for each parent."""
    return rng.choice(len(fitness), count, p=rank_shares(fitness, pressure))


def stochastic_universal(fitness: Floats, count: int, rng: Rng, pressure: float = PRESSURE) -> Ints:
    """One spin of that wheel, with evenly spaced pointers (Baker, 1987).

    Each row is chosen within one of its expected number of times.
    """
    pointers = (rng.random() + np.arange(count)) / max(count, 1)
    wheel = rank_shares(fitness, pressure).cumsum()
    rows = np.searchsorted(wheel, pointers).clip(max=len(fitness) - 1)
    return rng.permutation(rows)


def tournament(fitness: Floats, count: int, rng: Rng, size: int) -> Ints:
    """Each parent is the fittest of `size` random rows."""
    entrants = rng.integers(len(fitness), size=(count, size))
    winners = fitness[entrants].argmax(1)
    return np.asarray(entrants[np.arange(count), winners])


def noisy_tournament(fitness: Floats, count: int, rng: Rng) -> Ints:
    """Of two rows, the one whose fitness, scaled to [0, 1], times a random number is larger."""
    scaled = (fitness - fitness.min()) / (np.ptp(fitness) or 1)
    pairs = rng.integers(len(fitness), size=(count, 2))
    winners = (scaled[pairs] * rng.random(pairs.shape)).argmax(1)
    return np.asarray(pairs[np.arange(count), winners])


def rank_shares(fitness: Floats, pressure: float = PRESSURE) -> Floats:
    """Shares that fall as rank ** -pressure, so that no outlier takes over the wheel."""
    shares = np.empty(len(fitness))
    shares[descending(fitness)] = np.arange(1.0, len(fitness) + 1) ** -pressure
    return shares / float(shares.sum())


def within_groups(scheme: Scheme, group: Ints, fitness: Floats, wanted: Ints, rng: Rng) -> Ints:
    """For each group number in `wanted`, a parent from among the rows of that group."""
    chosen = np.empty(len(wanted), np.int64)
    for number in np.unique(wanted):
        members = np.flatnonzero(group == number)
        is_wanted = wanted == number
        chosen[is_wanted] = members[scheme(fitness[members], int(is_wanted.sum()), rng)]
    return chosen


def random_mates(group: Ints, rng: Draws) -> Ints:
    """For each row a random row of the same group. The group numbers must be sorted."""
    starts = np.searchsorted(group, group)
    ends = np.searchsorted(group, group, "right")
    return np.asarray(starts + (rng.random(len(group)) * (ends - starts)).astype(np.int64))


def scheme_of(settings: GeneticSettings) -> Scheme:
    """The scheme that a problem's settings ask for."""
    if settings.selection == "tournament":
        return partial(tournament, size=settings.tournament)
    if settings.selection == "roulette":
        return partial(rank_roulette, pressure=settings.pressure)
    return partial(stochastic_universal, pressure=settings.pressure)
