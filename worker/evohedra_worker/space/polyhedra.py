"""Polyhedra, made on demand from signatures, and held one to a row beside the points in them."""

import functools
from dataclasses import dataclass, fields

import numpy as np

from evohedra_worker.arrays import Bools, Floats, Ints, distinct_rows
from evohedra_worker.space.layout import Space, holds
from evohedra_worker.space.system import PRECISION, System
from evohedra_worker.space.validator import TOLERANCE, counts_hold


@dataclass(frozen=True)
class Region:
    """For each row: low <= x <= high and row_low <= space.matrix . x <= row_high."""

    low: Floats
    high: Floats
    row_low: Floats
    row_high: Floats
    centre: Floats

    def __getitem__(self, rows: Ints | Bools) -> "Region":
        return Region(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.low)

    @property
    def free(self) -> Bools:
        return self.low < self.high


def polyhedra(space: Space, signatures: Floats) -> tuple[Region, Bools]:
    """The polyhedron of each signature, and whether it holds any allowed point."""
    region, possible = bound_polyhedra(space, signatures)
    rows = np.flatnonzero(possible & (region.free & space.constrained).any(1))
    first, system = shared_systems(space, region[rows])
    for alike in np.split(rows[system.argsort(kind="stable")], np.bincount(system).cumsum())[
        : len(first)
    ]:
        possible[alike] = _place_centres(space, region, alike)
    return region, possible


def shared_systems(space: Space, region: Region) -> tuple[Ints, Ints]:
    """Groups the polyhedra whose constraints differ only in which columns they fall on."""
    _, kind = distinct_rows(np.c_[space.matrix.T, space.box.floor, space.box.high, space.step])
    free = region.free & space.constrained
    kinds = np.take_along_axis(np.where(free, kind, -1), (~free).argsort(1, kind="stable"), 1)
    base = region.low @ space.matrix.T
    scale = (abs(space.matrix) @ space.magnitude).clip(1e-300)
    limits = np.c_[(region.row_low - base) / scale, (region.row_high - base) / scale]
    return distinct_rows(np.c_[kinds, limits.round(13)])


def bound_polyhedra(space: Space, signatures: Floats) -> tuple[Region, Bools]:
    """The constraints of each polyhedron, and whether it passes the tests that need no solver."""
    exists = space.exists(signatures)
    there = exists & ~(space.optional & (signatures == 0))
    low = np.where(space.discrete, signatures, space.box.floor * there)
    high = np.where(space.discrete, signatures, space.box.high * there)
    row_low = np.full((len(signatures), len(space.linear)), -np.inf)
    row_high = -row_low
    for row, rule in enumerate(space.linear):
        applies = holds(rule.when, signatures, exists)
        row_low[applies, row], row_high[applies, row] = rule.low, rule.high

    slack = TOLERANCE * space.magnitude
    rising, falling = space.matrix.clip(min=0).T, space.matrix.clip(max=0).T
    least = (low - slack) @ rising + (high + slack) @ falling
    most = (high + slack) @ rising + (low - slack) @ falling
    possible = counts_hold(space, signatures) & (low <= high + slack).all(1)
    possible &= ((least <= row_high) & (most >= row_low)).all(1)
    # A rule that cannot bind is dropped, so that more polyhedra share one system.
    idle = (least >= row_low) & (most <= row_high)
    row_low[idle], row_high[idle] = -np.inf, np.inf
    high = np.where(high - low <= slack, low, high)
    return Region(low, high, row_low, row_high, (low + high) / 2), possible


def reduce(
    space: Space, region: Region, row: int | np.integer
) -> tuple[System, Ints, Ints, Floats]:
    """One polyhedron's system, with its columns, its rules, and the length of each unknown's unit.

    Unknowns count up from the lower bound: in steps, or else in shares of their range.
    """
    low, span = region.low[row], region.high[row] - region.low[row]
    columns = np.flatnonzero((span > 0) & space.constrained)
    whole = space.step[columns] > 0
    unit = np.where(whole, space.step[columns], span[columns])
    matrix = space.matrix[:, columns] * unit
    binds = np.isfinite(region.row_low[row]) | np.isfinite(region.row_high[row])
    rules = np.flatnonzero(binds & matrix.any(1))
    norm, base = abs(matrix[rules]).max(1, initial=0), space.matrix[rules] @ low
    slack = PRECISION * (abs(space.matrix[rules]) @ space.magnitude) / norm
    system = System(
        matrix[rules] / norm[:, None],
        ((region.row_low[row, rules] - base) / norm).round(13),
        ((region.row_high[row, rules] - base) / norm).round(13),
        np.zeros(len(columns)),
        np.rint(span[columns] / unit),
        whole,
        # A power of two, so that systems which are otherwise the same share their centre.
        np.exp2(np.ceil(np.log2(slack))),
    )
    return system, columns, rules, unit


def _place_centres(space: Space, region: Region, rows: Ints) -> bool:
    """Writes the centres of polyhedra that share a system, and pins the faces that leave no room.

    False if they are empty.
    """
    system, _, rules, unit = reduce(space, region, rows[0])
    parts = (
        system.matrix,
        system.row_low,
        system.row_high,
        system.high,
        system.whole,
        system.slack,
    )
    answer = _centre(*(part.tobytes() for part in parts))
    if answer is None:
        return False
    centre, pinned = answer
    columns = np.nonzero((region.low[rows] < region.high[rows]) & space.constrained)[1].reshape(
        len(rows), -1
    )
    region.centre[rows[:, None], columns] = region.low[rows[:, None], columns] + centre * unit
    held = rows[:, None], columns[:, pinned[len(rules) :]]
    region.low[held] = region.high[held] = region.centre[held]
    tight = rules[pinned[: len(rules)]]
    sums = region.centre[rows] @ space.matrix[tight].T
    region.row_low[rows[:, None], tight] = region.row_high[rows[:, None], tight] = sums
    return True


@functools.lru_cache(maxsize=50_000)
def _centre(
    matrix: bytes, row_low: bytes, row_high: bytes, high: bytes, whole: bytes, slack: bytes
) -> tuple[Floats, Bools] | None:
    """Takes bytes so that it can be cached: the same systems return in every generation."""
    top, floors = np.frombuffer(high), np.frombuffer(row_low)
    system = System(
        np.frombuffer(matrix).reshape(len(floors), len(top)),
        floors,
        np.frombuffer(row_high),
        np.zeros(len(top)),
        top,
        np.frombuffer(whole, bool),
        np.frombuffer(slack),
    )
    if system.whole.any() and system.solve() is None:
        return None
    return system.centre()
