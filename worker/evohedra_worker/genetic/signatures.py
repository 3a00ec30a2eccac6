"""Variation of the discrete values: moves from one polyhedron to another."""

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.genetic.variation import uniform
from evohedra_worker.space.layout import Space


def cross(space: Space, mothers: Floats, fathers: Floats, rng: Rng) -> Floats:
    """Each value from either parent; a mixture that gets too full keeps its largest parts."""
    children = uniform(mothers, fathers, rng)
    for blend in space.mixtures:
        amounts = children[:, blend.columns]
        rank = (-amounts).argsort(1, kind="stable").argsort(1)
        children[:, blend.columns] = amounts * (rank < blend.active[1])
    return children


def neighbours(space: Space, points: Floats, rng: Rng) -> Floats:
    """Each point with one change: another level, or a component added, dropped or swapped."""
    sites = [np.array([column]) for column, levels in space.levels.items() if len(levels) > 1]
    loose = space.optional.copy()
    for blend in space.mixtures:
        loose[blend.columns] = False
    for group in [*(blend.columns for blend in space.mixtures), np.flatnonzero(loose)]:
        # A mixture has more ways to change than a category has, so it is picked more often.
        sites += [group[space.optional[group]]] * min(3, int(space.optional[group].sum()))

    changed = points.copy()
    site = rng.integers(max(len(sites), 1), size=len(points))
    for index, columns in enumerate(sites):
        rows = np.flatnonzero(site == index)
        block = rows[:, None], columns
        if space.discrete[columns[0]]:
            changed[block] = _other_level(space.levels[int(columns[0])], points[block], rng)
        else:
            changed[block] = _other_parts(space, columns, points[block], rng)
    return changed


def fill_conditional(
    space: Space, before: Floats, after: Floats, rng: Rng
) -> tuple[Floats, Floats]:
    """Gives random values to variables that have come to exist. Returns signatures and points."""
    if space.conditional:
        random = space.from_unit(rng.random(after.shape))
        for column, levels in space.levels.items():
            random[:, column] = rng.choice(levels, len(after))
            after[:, column] = np.where(
                np.isin(after[:, column], levels), after[:, column], levels[0]
            )
        for _ in space.conditional:
            after = np.where(space.exists(after) & ~space.exists(before), random, after)
    return space.canonical(space.signatures(after)), after


def _other_level(levels: Floats, values: Floats, rng: Rng) -> Floats:
    shift = rng.integers(1, len(levels), len(values))
    other: Floats = levels[((values == levels).argmax(1) + shift) % len(levels), None]
    return other


def _other_parts(space: Space, columns: Ints, amounts: Floats, rng: Rng) -> Floats:
    present, move = amounts > 0, rng.integers(3, size=(len(amounts), 1))
    leaving, joining = _one_of(present, rng), _one_of(~present, rng)
    floor, high = space.floor[columns], space.high[columns]
    small = floor + (high - floor) * 0.5 * rng.random((len(amounts), 1)) ** 2
    handed_on = (amounts * leaving).sum(1, keepdims=True).clip(floor, np.maximum(floor, high))
    add, drop, swap = move == 0, move == 1, move == 2
    amounts = np.where(joining & add, small, np.where(joining & swap, handed_on, amounts))
    return np.where(leaving & (drop | swap), 0.0, amounts)


def _one_of(mask: Bools, rng: Rng) -> Bools:
    luck = rng.random(mask.shape) * mask
    one: Bools = mask & (luck == luck.max(1, keepdims=True))
    return one
