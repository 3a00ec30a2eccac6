"""Crossover and mutation of the discrete values: moves from one polyhedron to another.

They work on whole points (n, d), so that a child keeps the amounts of its parents. It need not
obey the rules: `amounts.move_into` brings it into its new polyhedron afterwards.
"""

import numpy as np

from evohedra_worker.arrays import Floats, Ints, Rng
from evohedra_worker.genetic.variation import one_of, uniform
from evohedra_worker.space.layout import Space

MAX_GROUP_WEIGHT = 3
"""A mixture has more ways to change than a category, so it is picked up to this much more often."""
MAX_ADDED_SHARE = 0.5
"""A new component starts below this share of its range, so that the recipe stays recognisable."""
_ADD, _DROP, _SWAP = range(3)


def cross(space: Space, mothers: Floats, fathers: Floats, rng: Rng) -> Floats:
    """Each value from either parent; a mixture that gets too full keeps its largest parts."""
    children = uniform(mothers, fathers, rng)
    for mixture in space.mixtures:
        amounts = children[:, mixture.columns]
        rank = (-amounts).argsort(1, kind="stable").argsort(1)
        children[:, mixture.columns] = amounts * (rank < mixture.max_active)
    return children


def neighbours(space: Space, points: Floats, rng: Rng) -> Floats:
    """Each point with one change: another level, or a component added, dropped or swapped."""
    sites = _mutation_sites(space)
    chosen_site = rng.integers(max(len(sites), 1), size=len(points))
    changed = points.copy()
    for site, columns in enumerate(sites):
        rows = np.flatnonzero(chosen_site == site)
        block = rows[:, None], columns
        if space.discrete[columns[0]]:
            changed[block] = _other_level(space.levels[int(columns[0])], points[block], rng)
        else:
            changed[block] = _other_components(space, columns, points[block], rng)
    return changed


def fill_conditional(
    space: Space, before: Floats, after: Floats, rng: Rng
) -> tuple[Floats, Floats]:
    """Gives random values to variables that have come to exist. Returns signatures and points."""
    if space.conditional:
        random_values = space.from_unit(rng.random(after.shape))
        for column, levels in space.levels.items():
            random_values[:, column] = rng.choice(levels, len(after))
            is_level = np.isin(after[:, column], levels)
            after[:, column] = np.where(is_level, after[:, column], levels[0])
        # A new value can bring yet another variable into existence.
        for _ in space.conditional:
            appeared = space.exists(after) & ~space.exists(before)
            after = np.where(appeared, random_values, after)
    return space.canonical(space.signatures(after)), after


def _mutation_sites(space: Space) -> list[Ints]:
    """The sets of columns that one mutation can change, each as often as it should be picked."""
    sites = [np.array([column]) for column, levels in space.levels.items() if len(levels) > 1]
    groups = [mixture.columns[space.optional[mixture.columns]] for mixture in space.mixtures]
    groups.append(space.optional_outside_mixtures())
    for columns in groups:
        sites += [columns] * min(MAX_GROUP_WEIGHT, len(columns))
    return sites


def _other_level(levels: Floats, values: Floats, rng: Rng) -> Floats:
    """For values (n, 1), other levels (n, 1)."""
    positions = (values == levels).argmax(1)
    shifts = rng.integers(1, len(levels), len(values))
    other: Floats = levels[(positions + shifts) % len(levels), None]
    return other


def _other_components(space: Space, columns: Ints, amounts: Floats, rng: Rng) -> Floats:
    """Adds one component to each row, drops one, or hands the amount of one to another."""
    move = rng.integers(3, size=(len(amounts), 1))
    present = amounts > 0
    leaving = one_of(present, rng)
    joining = one_of(~present, rng)
    floor = space.floor[columns]
    high = space.high[columns]
    # The square favours small amounts.
    added = floor + (high - floor) * MAX_ADDED_SHARE * rng.random((len(amounts), 1)) ** 2
    handed_on = (amounts * leaving).sum(1, keepdims=True).clip(floor, np.maximum(floor, high))
    amounts = np.where(joining & (move == _ADD), added, amounts)
    amounts = np.where(joining & (move == _SWAP), handed_on, amounts)
    return np.where(leaving & ((move == _DROP) | (move == _SWAP)), 0.0, amounts)
