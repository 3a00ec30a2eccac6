"""Counts the polyhedra of a space, or estimates their number, without listing a large set."""

import itertools
import math

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import bound_polyhedra, polyhedra, shared_systems

MAX_CELLS = 2_000_000
MAX_SOLVED = 600

Group = tuple[Ints, dict[int, int]]
"""Columns that are switched on and off, and in how many ways each number of them can be on."""


def count_polyhedra(space: Space, rng: Rng) -> tuple[int, bool]:
    """How many polyhedra are not empty, and whether that is exact."""
    groups = _groups(space)
    ways = [len(levels) for levels in space.levels.values()]
    total = math.prod(ways) * math.prod(sum(sizes.values()) for _, sizes in groups)
    most = MAX_CELLS // max(space.size, 20)
    exact = total <= most
    raw = _all(space, groups) if exact else _some(space, groups, most, rng)
    signatures = space.canonical(raw)
    region, possible = bound_polyhedra(space, signatures)
    possible &= _counted_once(space, raw)
    signatures, passing = signatures[possible], int(possible.sum())
    if len(shared_systems(space, region[possible])[0]) > MAX_SOLVED:
        exact, signatures = False, rng.permutation(signatures)[:MAX_SOLVED]
    filled = int(polyhedra(space, signatures)[1].sum())
    estimate = total * passing * filled // max(len(raw) * len(signatures), 1)
    return max(estimate, 1), exact


def _groups(space: Space) -> list[Group]:
    groups, single = [], space.optional.copy()
    for blend in space.mixtures:
        columns = blend.columns[space.optional[blend.columns]]
        single[columns] = False
        always = int((space.low[blend.columns] > 0).sum())
        fewest = max(0, max(blend.active[0], 1) - (len(blend.columns) - len(columns)))
        sizes = range(fewest, min(blend.active[1] - always, len(columns)) + 1)
        groups.append((columns, {size: math.comb(len(columns), size) for size in sizes or [0]}))
    return groups + [(np.array([column]), {0: 1, 1: 1}) for column in np.flatnonzero(single)]


def _all(space: Space, groups: list[Group]) -> Floats:
    parts = [np.outer(levels, np.arange(space.size) == j) for j, levels in space.levels.items()]
    for columns, sizes in groups:
        subsets = [list(on) for size in sizes for on in itertools.combinations(columns, size)]
        parts.append(np.zeros((len(subsets), space.size)))
        for row, on in zip(parts[-1], subsets, strict=True):
            row[on] = 1
    rows = np.zeros((1, space.size))
    for part in parts:
        rows = (rows[:, None] + part).reshape(-1, space.size)
    return rows


def _some(space: Space, groups: list[Group], count: int, rng: Rng) -> Floats:
    rows = np.zeros((count, space.size))
    for column, levels in space.levels.items():
        rows[:, column] = rng.choice(levels, count)
    for columns, sizes in groups:
        ways = sum(sizes.values())
        size = rng.choice(list(sizes), (count, 1), p=[part / ways for part in sizes.values()])
        rows[:, columns] = rng.random((count, len(columns))).argsort(1) < size
    return rows


def _counted_once(space: Space, raw: Floats) -> Bools:
    """A variable that does not exist has no levels to multiply by, so only its first counts."""
    first = np.zeros(space.size)
    first[list(space.levels)] = [levels[0] for levels in space.levels.values()]
    once: Bools = (space.exists(raw) | (raw == first)).all(1)
    return once
