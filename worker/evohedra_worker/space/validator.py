"""The one test of whether a point is allowed. Every suggestion passes it after rounding.

It reads the rules directly, and uses neither the polyhedra nor a solver. So a fault in those can
lose a suggestion, but cannot let a forbidden one through. Points are (n, d), and answers (n).
"""

from collections.abc import Iterator

import numpy as np

from evohedra_schemas.points import READING, WEIGHING
from evohedra_worker.arrays import Bools, Floats
from evohedra_worker.space import listed
from evohedra_worker.space.layout import Space
from evohedra_worker.space.rules import Rule, holds, is_among

TOLERANCE = 1e-11
"""Room for floating-point error, as a share of the most that a sum or a column can be."""
FORMULA_TOLERANCE = 1e-10
"""The same for a formula, as a share of each amount in it, whose last digits are rounded off."""
_DIFFERENCE = 1e-6


def allowed(space: Space, points: Floats, as_made: bool = False) -> Bools:
    """Which points obey every rule.

    `as_made` is for what was really made, which may be off a step and a little off a limit.
    """
    return _obey_all(check_rules(space, points, as_made), len(points))


def in_polyhedra(space: Space, points: Floats) -> Bools:
    """Which points obey every rule but the formulas that are not linear."""
    return _obey_all(_check_polyhedra(space, points, as_made=False, any_step=False), len(points))


def formulas_hold(space: Space, points: Floats) -> Bools:
    """Which points obey those formulas."""
    return _obey_all(_check_formulas(space, points, as_made=False), len(points))


def check_rules(
    space: Space, points: Floats, as_made: bool = False, any_step: bool = False
) -> Iterator[tuple[str, Bools]]:
    """Each rule's label, and which points obey it. `any_step` waives the steps and no more."""
    yield from _check_polyhedra(space, points, as_made, any_step)
    yield from _check_formulas(space, points, as_made)
    if space.point_table:
        yield listed.RULE, listed.is_listed(space, points, as_made)


def _check_formulas(space: Space, points: Floats, as_made: bool) -> Iterator[tuple[str, Bools]]:
    """The slack is what the formula changes by if each amount is off by its tolerance."""
    if not space.formula_rules:
        return
    values = space.formula_values(points)
    low, high = space.formula_limits
    excess = abs(values - values.clip(low, high))
    slack = TOLERANCE * abs(values)
    share = WEIGHING if as_made else FORMULA_TOLERANCE
    rows = np.flatnonzero((excess > slack).any(1))
    if len(rows):
        amounts = points[rows] * (space.in_formulas & ~space.discrete)
        slopes = space.formula_slopes(points[rows], values[rows], _DIFFERENCE * amounts)
        slack[rows] += share * abs(slopes * amounts[:, None]).sum(2)
    for rule, obeyed in zip(space.formula_rules, (excess <= slack).T, strict=True):
        yield rule.label, obeyed


def _check_polyhedra(
    space: Space, points: Floats, as_made: bool, any_step: bool
) -> Iterator[tuple[str, Bools]]:
    exists = space.exists(points)
    valid = np.where(exists, _valid_values(space, points, as_made, any_step), points == 0)
    yield from zip(space.value_rules, valid.T, strict=True)

    yield from _check_counts(space, points)

    round_off = TOLERANCE * space.magnitudes_at(points)
    for rule in space.linear_rules:
        slack = round_off @ abs(rule.weights)
        if as_made:
            slack += _weighing_error(space, rule, points)
        applies = holds(rule.when, points, exists)
        yield rule.label, _within_limits(rule, points @ rule.weights, slack) | ~applies


def counts_hold(space: Space, rows: Floats) -> Bools:
    """Whether the rules about what is present hold. The rows may be points or signatures."""
    return _obey_all(_check_counts(space, rows), len(rows))


def _obey_all(checks: Iterator[tuple[str, Bools]], count: int) -> Bools:
    obey = np.ones(count, bool)
    for _, obeyed in checks:
        obey &= obeyed
    return obey


def _valid_values(space: Space, points: Floats, as_made: bool, any_step: bool) -> Bools:
    """Whether each value (n, d) is within its bounds and on a step, or is one of its levels."""
    slack = TOLERANCE * space.magnitude
    low, high = _reading_limits(space) if as_made else (space.floor, space.high)
    valid = (points >= low - slack) & (points <= high + slack)
    if not (as_made or any_step):
        steps = (points - space.origin) / np.where(space.step > 0, space.step, 1)
        # A bound stands in for a step that is just outside it.
        at_bound = (points == space.least) | (points == space.greatest)
        valid &= (abs(steps - np.rint(steps)) * space.step <= slack) | at_bound
    valid |= space.optional & (points == 0)
    for column, levels in space.levels.items():
        valid[:, column] = is_among(points[:, column], levels)
    return valid | space.is_measured


def _reading_limits(space: Space) -> tuple[Floats, Floats]:
    """Each column's bounds, moved out by a share of its range; on a log scale, of its decades."""
    margin = READING * (space.high - space.low)
    low = space.floor - margin
    high = space.high + margin
    factor = (space.high[space.log] / space.low[space.log]) ** READING
    low[space.log] = space.floor[space.log] / factor
    high[space.log] = space.high[space.log] * factor
    return low, high


def _weighing_error(space: Space, rule: Rule, points: Floats) -> Floats:
    """How far each point's sum may be off: a share of its terms, or of their ranges if less."""
    weights = abs(rule.weights)
    fixed_total = abs(rule.high) if rule.low == rule.high else 0
    terms = np.maximum(abs(points) @ weights, fixed_total)
    error: Floats = WEIGHING * np.minimum(terms, weights @ space.width)
    return error


def _check_counts(space: Space, rows: Floats) -> Iterator[tuple[str, Bools]]:
    exists = space.exists(rows)
    present = (rows > 0).astype(float)
    for rule in space.count_rules:
        applies = holds(rule.when, rows, exists)
        yield rule.label, _within_limits(rule, present @ rule.weights, 0) | ~applies


def _within_limits(rule: Rule, sums: Floats, slack: Floats | float) -> Bools:
    return (sums >= rule.low - slack) & (sums <= rule.high + slack)
