"""Rounds points to whole steps without leaving their polyhedra."""

import numpy as np

from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import Space
from evohedra_worker.space.polyhedra import Region, bound_polyhedra, reduce
from evohedra_worker.space.validator import allowed

DIGITS = 12
"""Significant digits that are kept: 0.1 + 0.2 becomes 0.3, and a spreadsheet can hold them all."""
_EXACT_POWERS = 22
"""A float holds no higher power of ten exactly, so smaller amounts are rounded one by one."""


def round_to_steps(
    space: Space, region: Region, points: Floats, repairs: int = 0
) -> tuple[Floats, Bools]:
    """The rounded points, and which of them are allowed.

    Plain rounding can break a rule. The first `repairs` points where it does get a MILP each.
    """
    rounded = _tidy(space, _to_steps(space, points).clip(region.low, region.high))
    good = allowed(space, rounded)
    for row in np.flatnonzero(~good)[:repairs]:
        rounded[row] = _repair(space, points[row], rounded[row])
    return rounded, allowed(space, rounded) if repairs else good


def _to_steps(space: Space, points: Floats) -> Floats:
    stepped = space.step > 0
    steps = (points - space.origin) / np.where(stepped, space.step, 1)
    whole = np.rint(steps)
    for blend in space.mixtures:
        if stepped[blend.columns[0]]:
            whole[:, blend.columns] = _largest_remainders(steps[:, blend.columns])
    return np.where(stepped, space.origin + whole * space.step, points)


def _largest_remainders(steps: Floats) -> Floats:
    whole: Floats = np.floor(steps + 1e-7)
    missing = np.rint((steps - whole).sum(1, keepdims=True))
    return np.asarray(whole + ((whole - steps).argsort(1, kind="stable").argsort(1) < missing))


def _tidy(space: Space, points: Floats) -> Floats:
    size = np.where(space.log, np.maximum(points, space.low), space.magnitude)
    decimals = (DIGITS - np.ceil(np.log10(size))).clip(0)
    factor = 10.0 ** np.minimum(decimals, _EXACT_POWERS)
    tidy = np.rint(points * factor) / factor
    tiny = (decimals > _EXACT_POWERS) & (points != 0)
    pairs = zip(points[tiny].tolist(), decimals[tiny].astype(int).tolist(), strict=True)
    tidy[tiny] = [round(amount, places) for amount, places in pairs]
    # A bound with more digits than are kept must not be crossed.
    inside = np.where((space.step == 0) & (points != 0), tidy.clip(space.floor, space.high), tidy)
    return np.where(space.discrete, points, inside) + 0.0


def _repair(space: Space, point: Floats, rounded: Floats) -> Floats:
    region, _ = bound_polyhedra(space, space.signatures(rounded[None]))
    system, columns, _, unit = reduce(space, region, 0)
    if not len(columns):
        return rounded
    low = region.low[0, columns]
    solution = system.nearest((point[columns] - low) / unit, unit / space.box.width[columns])
    repaired = rounded.copy()
    if solution is not None:
        repaired[columns] = low + solution.clip(0, system.high) * unit
    tidy: Floats = _tidy(space, repaired[None])[0]
    return tidy
