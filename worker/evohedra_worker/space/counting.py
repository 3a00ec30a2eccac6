"""Counts the polyhedra of a space, or estimates their number, without listing a large set.

Combinatorics gives the number of signatures. Some of them break a rule or have an empty
polyhedron. If the signatures are few, each is checked; otherwise a uniform sample is, and the
total is multiplied by the share that passed.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, Rng
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import bound_polyhedra, polyhedra, shared_systems

MAX_CELLS = 2_000_000
"""The most numbers in the array of signatures that are checked, which bounds the memory."""
MAX_SIGNATURES = 100_000
"""The most signatures that are checked, however few columns they have."""
MAX_SOLVED = 600
"""The most linear programs that are solved, so that a count takes only seconds."""


class FlagGroup(NamedTuple):
    """Optional amounts whose presence is chosen together: those of a mixture, or a single one."""

    columns: Ints
    subsets_by_size: dict[int, int]
    """For each number of them that may be present, in how many ways they can be chosen."""

    @property
    def subsets(self) -> int:
        return sum(self.subsets_by_size.values())


def count_polyhedra(space: Space, rng: Rng) -> tuple[int, bool]:
    """How many polyhedra are not empty, and whether that number is exact."""
    groups = _flag_groups(space)
    level_combinations = math.prod(len(levels) for levels in space.levels.values())
    total = level_combinations * math.prod(group.subsets for group in groups)
    limit = min(MAX_CELLS // space.size, MAX_SIGNATURES)
    exact = total <= limit
    drawn = _all_signatures(space, groups) if exact else _sample(space, groups, limit, rng)

    signatures = space.canonical(drawn)
    region, plausible = bound_polyhedra(space, signatures)
    plausible &= _counted_once(space, drawn)
    signatures = signatures[plausible]
    distinct_systems, _ = shared_systems(space, region[plausible])
    if len(distinct_systems) > MAX_SOLVED:
        exact = False
        signatures = rng.permutation(signatures)[:MAX_SOLVED]
    _, feasible = polyhedra(space, signatures)

    # The total, times the share that is plausible, times the share of those that is feasible.
    passed = int(plausible.sum()) * int(feasible.sum())
    checked = len(drawn) * len(signatures)
    estimate = total * passed // max(checked, 1)
    return max(estimate, 1), exact


def _flag_groups(space: Space) -> list[FlagGroup]:
    groups = []
    for mixture in space.mixtures:
        columns = mixture.columns[space.optional[mixture.columns]]
        required = int((space.low[mixture.columns] > 0).sum())
        not_optional = len(mixture.columns) - len(columns)
        fewest = max(0, max(mixture.min_active, 1) - not_optional) * (mixture.parent is None)
        most = min(mixture.max_active - required, len(columns))
        sizes = range(fewest, most + 1) or [0]
        groups.append(FlagGroup(columns, {size: math.comb(len(columns), size) for size in sizes}))
    for column in space.optional_outside_mixtures():
        groups.append(FlagGroup(np.array([column]), {0: 1, 1: 1}))
    return groups


def _all_signatures(space: Space, groups: list[FlagGroup]) -> Floats:
    """The Cartesian product of all levels and all subsets, as (n, d)."""
    # A factor has a row for each of its options, and zeros in the columns of other factors.
    factors = [
        np.outer(levels, np.arange(space.size) == column) for column, levels in space.levels.items()
    ]
    for group in groups:
        subsets = [
            list(subset)
            for size in group.subsets_by_size
            for subset in itertools.combinations(group.columns, size)
        ]
        factor = np.zeros((len(subsets), space.size))
        for row, subset in zip(factor, subsets, strict=True):
            row[subset] = 1
        factors.append(factor)

    rows = np.zeros((1, space.size))
    for factor in factors:
        rows = (rows[:, None] + factor).reshape(-1, space.size)
    return rows


def _sample(space: Space, groups: list[FlagGroup], count: int, rng: Rng) -> Floats:
    """`count` rows drawn uniformly from the same product."""
    rows = np.zeros((count, space.size))
    for column, levels in space.levels.items():
        rows[:, column] = rng.choice(levels, count)
    for group in groups:
        shares = [subsets / group.subsets for subsets in group.subsets_by_size.values()]
        sizes = rng.choice(list(group.subsets_by_size), (count, 1), p=shares)
        permutations = rng.random((count, len(group.columns))).argsort(1)
        rows[:, group.columns] = permutations < sizes
    return rows


def _counted_once(space: Space, rows: Floats) -> Bools:
    """A variable that does not exist has no levels to multiply by, so only its first counts."""
    first_levels = np.zeros(space.size)
    first_levels[list(space.levels)] = [levels[0] for levels in space.levels.values()]
    once: Bools = (space.exists(rows) | (rows == first_levels)).all(1)
    return once
