"""A problem compiled to arrays.

A point is a row of `size` numbers: a category's position in its list, and otherwise the value
itself; 0 where a variable does not exist. A signature is a row of the same width that keeps the
discrete values, has 1 for each flagged amount that is non-zero, and 0 elsewhere.
"""

import functools
import graphlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.constraints import CountOf, Forbid, Linear
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Range, When
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.space.propagation import CONFINED, implied_magnitudes

TRACE = 1e-4
"""The least share of its upper bound at which an amount with no step or minimum is present."""

Condition = tuple[tuple[int, Floats], ...]
"""Columns, each with the values of which it must have one."""


@dataclass(frozen=True)
class Rule:
    """low <= weights . v <= high where `when` holds; v is the point, or which amounts it has."""

    label: str
    weights: Floats
    low: float
    high: float
    when: Condition


@dataclass(frozen=True)
class MixtureColumns:
    """A mixture's columns."""

    columns: Ints
    total: float
    active: tuple[int, int]


@dataclass(frozen=True)
class Box:
    """The scale on which each column is computed. Tolerances are shares of its magnitude."""

    floor: Floats
    high: Floats
    width: Floats
    magnitude: Floats


class Space:
    def __init__(self, problem: Problem) -> None:
        self.variables = list(problem.columns.values())
        self.names = list(problem.columns)
        self.column = {name: column for column, name in enumerate(self.names)}
        self.size = len(self.names)
        self.domains = [f"the values that {name} may take" for name in self.names]
        self.low, self.high, self.step, self.origin, self.floor = np.zeros((5, self.size))
        self.log, self.has_flag, self.discrete = np.zeros((3, self.size), bool)
        self.levels: dict[int, Floats] = {}
        self.mixtures: list[MixtureColumns] = []
        self.linear: list[Rule] = []
        self.counts: list[Rule] = []

        for variable in problem.variables:
            if isinstance(variable, Mixture):
                self._add_mixture(variable)
            elif isinstance(variable, Range):
                self._add_range(variable)
            else:
                self._add_choice(variable)
        for number, constraint in enumerate(problem.constraints, 1):
            self._add_constraint(f"constraint {number} ({constraint.describe()})", constraint)
        self._fit_to_steps()

        self.conditions = [self._condition(variable.when) for variable in self.variables]
        needs = {j: [k for k, _ in condition] for j, condition in enumerate(self.conditions)}
        self.conditional = [j for j in graphlib.TopologicalSorter(needs).static_order() if needs[j]]
        self.optional = self.has_flag & (self.low == 0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1.0)
        for blend in self.mixtures:  # One that has run out is still in earlier results.
            self.width[blend.columns[self.high[blend.columns] == 0]] = blend.total
        self.box = self.box_under(self.linear)
        self.magnitude = self.box.magnitude
        self.matrix = np.array([rule.weights for rule in self.linear]).reshape(-1, self.size)
        self.constrained: Bools = (self.matrix != 0).sum(0) > 0

    def box_under(self, rules: Sequence[Rule]) -> Box:
        """The bounds, pulled in where these linear rules confine an amount to a speck of them."""
        always = [rule for rule in rules if not rule.when]
        weights = np.array([rule.weights for rule in always]).reshape(-1, self.size)
        sides = np.vstack([weights, -weights])
        limits = np.array([rule.high for rule in always] + [-rule.low for rule in always])
        # A variable that does not exist counts as 0.
        may_be_absent = np.isin(np.arange(self.size), self.conditional)
        low = np.where(may_be_absent, np.minimum(self.low, 0), self.low)
        high = np.where(may_be_absent, np.maximum(self.high, 0), self.high)
        reach = implied_magnitudes(sides, limits, low, high)

        magnitude = np.maximum(abs(self.low), abs(self.high)).clip(1e-300)
        confined = (reach > 1e-100 * magnitude) & (reach < CONFINED * magnitude)
        confined &= ~self.discrete & (self.step == 0)
        # Twice the reach, so that it is still the rules that decide what is allowed.
        edge = np.where(confined, 2 * reach, np.inf)
        return Box(
            floor=np.maximum(self.floor, -edge),
            high=np.minimum(self.high, edge),
            width=np.minimum(self.width, edge),
            magnitude=np.minimum(magnitude, edge),
        )

    def magnitudes_at(self, points: Floats) -> Floats:
        """What error is measured against. On a log scale that follows the amount itself."""
        return np.where(self.log, np.minimum(100 * abs(points), self.magnitude), self.magnitude)

    def exists(self, rows: Floats) -> Bools:
        exists = np.ones(rows.shape, bool)
        for column in self.conditional:
            exists[:, column] = holds(self.conditions[column], rows, exists)
        return exists

    def signatures(self, points: Floats) -> Floats:
        return np.where(self.discrete, points, self.has_flag & (points > 0)) + 0.0

    def canonical(self, signatures: Floats) -> Floats:
        """Clears what does not exist, and flags the amounts that cannot be zero."""
        always = self.has_flag & ~self.optional
        return np.where(self.exists(signatures), np.where(always, 1.0, signatures), 0.0)

    def to_unit(self, points: Floats) -> Floats:
        """Every column on a scale from 0 to 1, logarithmic where the problem says so."""
        unit = (points - self.low) / self.width
        low = self.low[self.log]
        ratio = np.where(points[:, self.log] > 0, points[:, self.log] / low, 1.0)
        unit[:, self.log] = np.log(ratio) / np.log1p(self.width[self.log] / low)
        return unit

    def from_unit(self, unit: Floats) -> Floats:
        points = self.low + unit * self.width
        low = self.low[self.log]
        points[:, self.log] = low * (1 + self.width[self.log] / low) ** unit[:, self.log]
        return points

    def _add_choice(self, variable: Categorical | Discrete) -> None:
        column = self.column[variable.name]
        values = variable.values if isinstance(variable, Discrete) else range(len(variable.values))
        self.levels[column] = levels = np.array(values, float)
        self.low[column], self.high[column], self.discrete[column] = (
            levels.min(),
            levels.max(),
            True,
        )

    def _add_range(self, variable: Range) -> None:
        column = self.column[variable.name]
        self.low[column], self.high[column] = variable.bounds
        self.step[column], self.origin[column] = variable.step or 0, variable.bounds[0]
        self.log[column] = variable.log

    def _add_mixture(self, mixture: Mixture) -> None:
        columns = np.array([self.column[name] for name in mixture.components])
        for column, name in zip(columns, mixture.components, strict=True):
            low, high = mixture.bounds.get(name, (0, mixture.total))
            self.low[column], self.high[column] = low, min(high, mixture.total)
        self.step[columns], self.floor[columns] = mixture.step or 0, mixture.min_amount
        self.has_flag[columns] = mixture.min_amount > 0
        active = mixture.active or (1, len(columns))
        self.mixtures.append(
            MixtureColumns(columns, mixture.total, (active[0], min(active[1], len(columns))))
        )

        ones, when = dict.fromkeys(mixture.components, 1.0), mixture.when
        total = Linear(terms=ones, min=mixture.total, max=mixture.total, when=when)
        self._add_constraint(f"{mixture.name} ({_describe(mixture)})", total)
        if active[0] > 1 or active[1] < len(columns):
            count = CountOf(of=mixture.components, min=active[0], max=active[1], when=when)
            self._add_constraint(f"{mixture.name} (active = {list(active)})", count)

    def _add_constraint(self, label: str, constraint: Linear | CountOf | Forbid) -> None:
        if isinstance(constraint, Forbid):
            terms = dict.fromkeys(constraint.present or (), 1.0)
            low, high = -math.inf, len(terms) - 1.0
        else:
            counted = isinstance(constraint, CountOf) and dict.fromkeys(constraint.of, 1.0)
            terms = constraint.terms if isinstance(constraint, Linear) else counted or {}
            low = -math.inf if constraint.min is None else constraint.min
            high = math.inf if constraint.max is None else constraint.max
        weights = np.zeros(self.size)
        weights[[self.column[name] for name in terms]] = list(terms.values())
        rule = Rule(label, weights, low, high, self._condition(constraint.when))
        if isinstance(constraint, Linear):
            self.linear.append(rule)
        else:
            self.counts.append(rule)
            self.has_flag |= weights != 0

    def _condition(self, when: When) -> Condition:
        clauses = []
        for name, values in when.items():
            variable = self.variables[self.column[name]]
            labels = variable.values if isinstance(variable, Categorical) else ()
            numbers = [labels.index(v) if isinstance(v, str) else v for v in values]
            clauses.append((self.column[name], np.array(numbers, float)))
        return tuple(clauses)

    def _fit_to_steps(self) -> None:
        """Pulls the bounds in to whole steps.

        `floor` becomes the least that a present amount is.
        """
        stepped = self.step > 0
        least = np.where(stepped, self.step, TRACE * self.high).clip(1e-300)
        needs_least = self.has_flag & (self.low == 0) & (stepped | (self.floor == 0))
        floor = np.where(needs_least, np.maximum(self.floor, least), self.floor)
        floor = np.where(self.has_flag, np.maximum(floor, self.low), self.low)
        step, origin = self.step[stepped], self.origin[stepped]
        floor[stepped] = origin + step * np.ceil((floor[stepped] - origin) / step - 1e-7)
        self.high[stepped] = origin + step * np.floor((self.high[stepped] - origin) / step + 1e-7)
        self.floor, self.low = floor, np.where(self.low == 0, 0.0, floor)


def holds(condition: Condition, rows: Floats, exists: Bools) -> Bools:
    met = np.ones(len(rows), bool)
    for column, values in condition:
        met &= exists[:, column] & (rows[:, column, None] == values).any(1)
    return met


def _describe(mixture: Mixture) -> str:
    parts = [f"sum to {mixture.total:g}"]
    parts += [f"min_amount = {mixture.min_amount:g}"] if mixture.min_amount else []
    parts += [f"step = {mixture.step:g}"] if mixture.step else []
    parts += [f"{name} from {low:g} to {high:g}" for name, (low, high) in mixture.bounds.items()]
    return ", ".join(parts)


def space_of(problem: Problem) -> Space:
    """The same object for the same variables and constraints, so that its caches are shared."""
    return _compile(problem.model_dump_json(exclude={"search"}))


@functools.lru_cache(maxsize=32)
def _compile(text: str) -> Space:
    return Space(Problem.model_validate_json(text))
