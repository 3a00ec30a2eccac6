"""The one judge of whether a point is allowed. Every suggestion passes it after rounding."""

from collections.abc import Iterator

import numpy as np

from evohedra_schemas.points import READING, WEIGHING
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space.layout import Rule, Space, holds

TOLERANCE = 1e-11
"""Room for floating-point error, as a share of the most that a sum or a column can be."""


def allowed(space: Space, points: Floats, as_made: bool = False) -> Bools:
    """`as_made` judges what was really made, which may be off a step and a little off a limit."""
    verdict = np.ones(len(points), bool)
    for _, obeyed in check_rules(space, points, as_made):
        verdict &= obeyed
    return verdict


def check_rules(
    space: Space, points: Floats, as_made: bool = False, any_step: bool = False
) -> Iterator[tuple[str, Bools]]:
    """Each rule's label, and which points obey it. `any_step` waives the steps and no more."""
    exists, slack = space.exists(points), TOLERANCE * space.magnitude
    low, high = _reading_limits(space) if as_made else (space.floor, space.high)
    within = (points >= low - slack) & (points <= high + slack)
    steps = (points - space.origin) / np.where(space.step > 0, space.step, 1)
    within &= (as_made or any_step) | (abs(steps - np.rint(steps)) * space.step <= slack)
    within |= space.optional & (points == 0)
    for column, levels in space.levels.items():
        within[:, column] = (points[:, column, None] == levels).any(1)
    yield from zip(space.domains, np.where(exists, within, points == 0).T, strict=True)

    yield from _counts(space, points)
    error = TOLERANCE * space.magnitudes_at(points)
    for rule in space.linear:
        room = error @ abs(rule.weights) + (_weighing_error(space, rule, points) if as_made else 0)
        yield (
            rule.label,
            _obeyed(rule, points @ rule.weights, room) | ~holds(rule.when, points, exists),
        )


def _reading_limits(space: Space) -> tuple[Floats, Floats]:
    """Each column's bounds, moved out by a share of its range; on a log scale, of its decades."""
    margin = READING * (space.high - space.low)
    low, high = space.floor - margin, space.high + margin
    factor = (space.high[space.log] / space.low[space.log]) ** READING
    low[space.log] = space.floor[space.log] / factor
    high[space.log] = space.high[space.log] * factor
    return low, high


def _weighing_error(space: Space, rule: Rule, points: Floats) -> Floats:
    """How far each point's sum may be off: a share of its terms, or of their ranges if less."""
    sizes = abs(rule.weights)
    terms = np.maximum(abs(points) @ sizes, abs(rule.high) if rule.low == rule.high else 0)
    error: Floats = WEIGHING * np.minimum(terms, sizes @ space.width)
    return error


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
