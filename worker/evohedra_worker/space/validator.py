"""The one judge of whether a point is allowed. Every suggestion passes it after rounding."""

import numpy as np

from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import Rule, Space, holds

TOLERANCE = 1e-11
"""Room for floating-point error, as a share of the largest value that a sum or a column can take."""


def allowed(space: Space, points: Floats) -> Bools:
    exists = space.exists(points)
    slack = TOLERANCE * space.magnitude
    within = (points >= space.floor - slack) & (points <= space.high + slack)
    steps = (points - space.origin) / np.where(space.step > 0, space.step, 1)
    within &= abs(steps - np.rint(steps)) * space.step <= slack
    within |= space.switched & (points == 0)
    for column, levels in space.levels.items():
        within[:, column] = (points[:, column, None] == levels).any(1)

    verdict: Bools = np.where(exists, within, points == 0).all(1) & counts_hold(space, points)
    for rule in space.linear:
        room = float(abs(rule.weights) @ slack)
        verdict &= _obeyed(rule, points @ rule.weights, room) | ~holds(rule.when, points, exists)
    return verdict


def counts_hold(space: Space, rows: Floats) -> Bools:
    """Whether the rules about what is present hold. The rows may be points or signatures."""
    exists, present = space.exists(rows), (rows > 0).astype(float)
    verdict = np.ones(len(rows), bool)
    for rule in space.counts:
        verdict &= _obeyed(rule, present @ rule.weights, 0) | ~holds(rule.when, rows, exists)
    return verdict


def _obeyed(rule: Rule, value: Floats, room: float) -> Bools:
    return (value >= rule.low - room) & (value <= rule.high + room)
