"""Polyhedra, made on demand from signatures, and held one to a row beside the points in them.

Interval arithmetic rules out most empty polyhedra without a solver. A linear program then finds a
centre of each of the others, or shows that it is empty. That is the costly part, so it is shared:
any three components of a mixture usually have the same constraints as any other three.
"""

import functools
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, distinct_rows
from evohedra_worker.space.compilation import TINY
from evohedra_worker.space.layout import Space
from evohedra_worker.space.rules import holds
from evohedra_worker.space.system import PRECISION, LinearSystem
from evohedra_worker.space.validator import TOLERANCE, counts_hold

_DECIMALS = 13
"""Scaled limits are rounded to this, so that round-off does not tell equal systems apart."""


@dataclass(frozen=True)
class Region:
    """n polyhedra, each with low <= x <= high and rule_low <= space.matrix . x <= rule_high."""

    low: Floats
    """The least value of each column, (n, d)."""
    high: Floats
    """The greatest value, (n, d). It equals `low` in a column that is discrete, absent or fixed."""
    rule_low: Floats
    """The least sum of each linear rule, (n, m); minus infinity where it sets no limit."""
    rule_high: Floats
    """The greatest sum, (n, m); infinity where it sets no limit."""
    centre: Floats
    """A point deep inside, (n, d). It need not lie on whole steps."""

    def __getitem__(self, rows: Ints | Bools) -> "Region":
        return Region(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.low)

    def pinned(self, points: Floats, columns: Bools) -> "Region":
        """The slices in which these columns (d) keep the values of the points (n, d)."""
        low, high, centre = (
            np.where(columns, points, x) for x in (self.low, self.high, self.centre)
        )
        return Region(low, high, self.rule_low, self.rule_high, centre)

    @property
    def free(self) -> Bools:
        """The columns that can vary, (n, d)."""
        return self.low < self.high

    @property
    def equalities(self) -> Bools:
        """The rules whose sums cannot vary, such as the total of a mixture, (n, m)."""
        equal: Bools = self.rule_low == self.rule_high
        return equal


class ReducedSystem(NamedTuple):
    """One polyhedron for the solver, without the columns and rules that do not matter in it."""

    system: LinearSystem
    columns: Ints
    """The space's column for each unknown."""
    rules: Ints
    """The space's linear rule for each row."""
    unit: Floats
    """A column's value is its lower bound plus its unknown times this: a step, or its range."""


def polyhedra(space: Space, signatures: Floats) -> tuple[Region, Bools]:
    """The polyhedron of each signature (n, d), and whether it holds any allowed point (n)."""
    region, feasible = bound_polyhedra(space, signatures)
    unsolved = np.flatnonzero(feasible & (region.free & space.constrained).any(1))
    first, system = shared_systems(space, region[unsolved])
    by_system = unsolved[system.argsort(kind="stable")]
    groups = np.split(by_system, np.bincount(system).cumsum())
    for rows in groups[: len(first)]:
        feasible[rows] = _place_centres(space, region, rows)
    return region, feasible


def shared_systems(space: Space, region: Region) -> tuple[Ints, Ints]:
    """Groups the polyhedra whose constraints differ only in which columns they fall on.

    Returns the first row of each group, and each row's group.
    """
    # Columns with the same weights, bounds and step are of one kind, and can trade places.
    _, kind = distinct_rows(np.c_[space.matrix.T, space.box.floor, space.box.high, space.step])
    free = region.free & space.constrained
    free_first = (~free).argsort(1, kind="stable")
    free_kinds = np.take_along_axis(np.where(free, kind, -1), free_first, 1)
    lowest_sums = region.low @ space.matrix.T
    scale = (abs(space.matrix) @ space.magnitude).clip(TINY)
    limits = np.c_[
        (region.rule_low - lowest_sums) / scale, (region.rule_high - lowest_sums) / scale
    ]
    return distinct_rows(np.c_[free_kinds, limits.round(_DECIMALS)])


def bound_polyhedra(space: Space, signatures: Floats) -> tuple[Region, Bools]:
    """The limits of each polyhedron, and whether it passes the tests that need no solver.

    The centres are only the middles of the bounds, and may break a rule.
    """
    exists = space.exists(signatures)
    present = exists & ~(space.optional & (signatures == 0))
    low = np.where(space.discrete, signatures, space.box.floor * present)
    high = np.where(space.discrete, signatures, space.box.high * present)
    rule_low = np.full((len(signatures), len(space.linear_rules)), -np.inf)
    rule_high = -rule_low
    for index, rule in enumerate(space.linear_rules):
        applies = holds(rule.when, signatures, exists)
        rule_low[applies, index] = rule.low
        rule_high[applies, index] = rule.high

    slack = TOLERANCE * space.magnitude
    positive = space.matrix.clip(min=0).T
    negative = space.matrix.clip(max=0).T
    least_sums = (low - slack) @ positive + (high + slack) @ negative
    most_sums = (high + slack) @ positive + (low - slack) @ negative
    plausible = counts_hold(space, signatures) & (low <= high + slack).all(1)
    plausible &= ((least_sums <= rule_high) & (most_sums >= rule_low)).all(1)

    # A rule that cannot bind is dropped, so that more polyhedra share one system.
    redundant = (least_sums >= rule_low) & (most_sums <= rule_high)
    rule_low[redundant] = -np.inf
    rule_high[redundant] = np.inf
    high = np.where(high - low <= slack, low, high)
    return Region(low, high, rule_low, rule_high, (low + high) / 2), plausible


def reduced_system(space: Space, region: Region, row: int | np.integer) -> ReducedSystem:
    """One polyhedron of the region, with each rule scaled so that its largest weight is 1."""
    low = region.low[row]
    span = region.high[row] - low
    columns = np.flatnonzero((span > 0) & space.constrained)
    stepped = space.step[columns] > 0
    unit = np.where(stepped, space.step[columns], span[columns])
    matrix = space.matrix[:, columns] * unit
    limited = np.isfinite(region.rule_low[row]) | np.isfinite(region.rule_high[row])
    rules = np.flatnonzero(limited & matrix.any(1))
    scale = abs(matrix[rules]).max(1, initial=0)
    lowest_sums = space.matrix[rules] @ low
    slack = PRECISION * (abs(space.matrix[rules]) @ space.magnitude) / scale
    system = LinearSystem(
        matrix=matrix[rules] / scale[:, None],
        row_low=((region.rule_low[row, rules] - lowest_sums) / scale).round(_DECIMALS),
        row_high=((region.rule_high[row, rules] - lowest_sums) / scale).round(_DECIMALS),
        low=np.zeros(len(columns)),
        high=np.rint(span[columns] / unit),
        integer=stepped,
        # A power of two, so that systems which are otherwise the same share their centre.
        slack=np.exp2(np.ceil(np.log2(slack))),
    )
    return ReducedSystem(system, columns, rules, unit)


def _place_centres(space: Space, region: Region, rows: Ints) -> bool:
    """Writes the centres of polyhedra that share a system. False if they are empty.

    Bounds and rules that leave no room become equalities, so that moves run along them.
    """
    system, _, rules, unit = reduced_system(space, region, rows[0])
    answer = _cached_centre(
        system.matrix.tobytes(),
        system.row_low.tobytes(),
        system.row_high.tobytes(),
        system.high.tobytes(),
        system.integer.tobytes(),
        system.slack.tobytes(),
    )
    if answer is None:
        return False
    centre, no_room = answer
    rule_has_no_room = no_room[: len(rules)]
    column_has_no_room = no_room[len(rules) :]

    # Each polyhedron has the same unknowns in columns of its own.
    free = (region.low[rows] < region.high[rows]) & space.constrained
    columns = np.nonzero(free)[1].reshape(len(rows), -1)
    unknowns = rows[:, None], columns
    region.centre[unknowns] = region.low[unknowns] + centre * unit

    fixed = rows[:, None], columns[:, column_has_no_room]
    region.low[fixed] = region.centre[fixed]
    region.high[fixed] = region.centre[fixed]
    equalities = rules[rule_has_no_room]
    sums = region.centre[rows] @ space.matrix[equalities].T
    region.rule_low[rows[:, None], equalities] = sums
    region.rule_high[rows[:, None], equalities] = sums
    return True


@functools.lru_cache(maxsize=50_000)
def _cached_centre(
    matrix: bytes, row_low: bytes, row_high: bytes, high: bytes, integer: bytes, slack: bytes
) -> tuple[Floats, Bools] | None:
    """Takes bytes so that it can be cached: the same systems return in every generation."""
    row_count = len(np.frombuffer(row_low))
    unknown_count = len(np.frombuffer(high))
    system = LinearSystem(
        matrix=np.frombuffer(matrix).reshape(row_count, unknown_count),
        row_low=np.frombuffer(row_low),
        row_high=np.frombuffer(row_high),
        low=np.zeros(unknown_count),
        high=np.frombuffer(high),
        integer=np.frombuffer(integer, bool),
        slack=np.frombuffer(slack),
    )
    if system.integer.any() and system.solve() is None:
        return None
    return system.centre()
