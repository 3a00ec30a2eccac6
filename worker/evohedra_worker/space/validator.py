"""The one judge of whether a point is allowed. Every suggestion passes it after rounding."""

from collections.abc import Iterator

import numpy as np

from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import Rule, Space, holds

TOLERANCE = 1e-11
"""Room for floating-point error, as a share of the most that a sum or a column can be."""
WEIGHING = 0.02
"""How far from an exact sum a recipe that was really made may be."""


def allowed(space: Space, points: Floats, as_made: bool = False) -> Bools:
    """`as_made` judges what was really made, which need not be on a step or sum exactly."""
    verdict = np.ones(len(points), bool)
    for _, obeyed in verdicts(space, points, as_made):
        verdict &= obeyed
    return verdict


def verdicts(space: Space, points: Floats, as_made: bool = False) -> Iterator[tuple[str, Bools]]:
    """Each rule's label, and which points obey it."""
    exists, slack = space.exists(points), TOLERANCE * space.magnitude
    within = (points >= space.floor - slack) & (points <= space.high + slack)
    steps = (points - space.origin) / np.where(space.step > 0, space.step, 1)
    within &= as_made | (abs(steps - np.rint(steps)) * space.step <= slack)
    within |= space.switched & (points == 0)
    for column, levels in space.levels.items():
        within[:, column] = (points[:, column, None] == levels).any(1)
    yield from zip(space.domains, np.where(exists, within, points == 0).T, strict=True)

    yield from _counts(space, points)
    error = TOLERANCE * space.magnitudes_at(points)
    for rule in space.linear:
        room = error @ abs(rule.weights)
        room += WEIGHING * abs(rule.high) if as_made and rule.low == rule.high else 0
        yield (
            rule.label,
            _obeyed(rule, points @ rule.weights, room) | ~holds(rule.when, points, exists),
        )


def counts_hold(space: Space, rows: Floats) -> Bools:
    """Whether the rules about what is present hold. The rows may be points or signatures."""
    verdict = np.ones(len(rows), bool)
    for _, obeyed in _counts(space, rows):
        verdict &= obeyed
    return verdict


def _counts(space: Space, rows: Floats) -> Iterator[tuple[str, Bools]]:
    exists, present = space.exists(rows), (rows > 0).astype(float)
    for rule in space.counts:
        yield rule.label, _obeyed(rule, present @ rule.weights, 0) | ~holds(rule.when, rows, exists)


def _obeyed(rule: Rule, value: Floats, room: Floats | float) -> Bools:
    return (value >= rule.low - room) & (value <= rule.high + room)
