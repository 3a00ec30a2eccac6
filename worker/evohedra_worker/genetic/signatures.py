"""Crossover and mutation of the discrete values: moves from one polyhedron to another.

They work on whole points (n, d), so that a child keeps the amounts of its parents. It need not
obey the rules: `amounts.move_into` brings it into its new polyhedron afterwards.
With descriptors, a label or a component tends to give way to a similar one.
"""

import numpy as np

from evohedra_schemas.variables import Mixture
from evohedra_worker.arrays import Floats, Ints, Rng, log_uniform, squared_distances
from evohedra_worker.genetic.variation import one_of, uniform
from evohedra_worker.space.layout import Space

MAX_GROUP_WEIGHT = 3
"""A mixture has more ways to change than a category, so it is picked up to this much more often."""
MAX_ADDED_SHARE = 0.5
"""A new component starts below this share of its range, so that the recipe stays recognisable."""
MAX_COMPARED = 4096
"""The most labels among which a similar one is sought, which bounds the time in a catalogue."""
_FAR = 1e9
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
        descriptors = _descriptors(space, columns, rng)
        if not space.discrete[columns[0]]:
            changed[block] = _other_components(space, columns, points[block], descriptors, rng)
        elif descriptors is None:
            changed[block] = _other_level(space.levels[int(columns[0])], points[block], rng)
        else:
            changed[block] = _similar(descriptors, points[block][:, 0].astype(int), rng)[:, None]
    return changed


def fill_conditional(
    space: Space, before: Floats, after: Floats, rng: Rng
) -> tuple[Floats, Floats]:
    """Gives random values to variables that have come to exist. Returns signatures and points."""
    for mixture in space.mixtures:
        if mixture.parent is not None:  # A nested mixture comes and goes with its total.
            totals = mixture.totals(after)
            amounts = after[:, mixture.columns] * (totals > 0)
            is_empty = ~amounts.any(1, keepdims=True)
            after[:, mixture.columns] = amounts + totals * one_of(is_empty & (amounts == 0), rng)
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


def _descriptors(space: Space, columns: Ints, rng: Rng) -> Floats | None:
    """One of the variable's sets, with a row for each label or for each of these components."""
    variable = space.variables[columns[0]]
    sets = space.descriptors.get(variable.name)
    if not sets:
        return None
    values = sets[rng.integers(len(sets))].values
    if isinstance(variable, Mixture):
        return values[columns - space.column[variable.components[0]]]
    return values


def _similar(descriptors: Floats, positions: Ints, rng: Rng) -> Ints:
    """For each label another: the most similar of some random ones.

    Their number varies from one to thousands, so there are moves of every length, and descriptors
    that mislead close nothing off.
    """
    pool = rng.choice(len(descriptors), min(len(descriptors), MAX_COMPARED), replace=False)
    distances = squared_distances(descriptors[positions], descriptors[pool])
    compared = log_uniform((1, len(pool)), (len(positions), 1), rng)
    turn = (np.arange(len(pool)) + rng.integers(len(pool), size=(len(positions), 1))) % len(pool)
    # Past those that are compared, the next in turn stands in if they are only the label itself.
    scores = np.where(turn + 1 <= compared, distances, _FAR + turn)
    scores[pool == positions[:, None]] = np.inf
    return np.asarray(pool[scores.argmin(1)])


def _other_level(levels: Floats, values: Floats, rng: Rng) -> Floats:
    """For values (n, 1), other levels (n, 1)."""
    order = levels.argsort()
    positions = order[np.searchsorted(levels[order], values[:, 0]).clip(max=len(levels) - 1)]
    shifts = rng.integers(1, len(levels), len(values))
    other: Floats = levels[(positions + shifts) % len(levels), None]
    return other


def _other_components(
    space: Space, columns: Ints, amounts: Floats, descriptors: Floats | None, rng: Rng
) -> Floats:
    """Adds one component to each row, drops one, or hands the amount of one to another."""
    move = rng.integers(3, size=(len(amounts), 1))
    present = amounts > 0
    leaving = one_of(present, rng)
    joining = one_of(~present, rng)
    if descriptors is not None:
        similar = np.eye(len(columns), dtype=bool)[_similar(descriptors, leaving.argmax(1), rng)]
        swaps_for_similar = (move == _SWAP) & (similar & ~present).any(1, keepdims=True)
        joining = np.where(swaps_for_similar, similar, joining)
    floor = space.floor[columns]
    high = space.high[columns]
    # The square favours small amounts.
    added = floor + (high - floor) * MAX_ADDED_SHARE * rng.random((len(amounts), 1)) ** 2
    handed_on = (amounts * leaving).sum(1, keepdims=True).clip(floor, np.maximum(floor, high))
    amounts = np.where(joining & (move == _ADD), added, amounts)
    amounts = np.where(joining & (move == _SWAP), handed_on, amounts)
    return np.where(leaving & ((move == _DROP) | (move == _SWAP)), 0.0, amounts)
