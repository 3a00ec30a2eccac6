"""The whole space as one mixed-integer program, for the questions that sampling cannot settle.

Binary unknowns choose the polyhedron, and a rule with a `when` is switched off by the usual big-M
term. The k unknowns are, in order:

1. for each level of each discrete column, 1 if it is the chosen one. Labels that no `when` tells
   apart are one level here, so a catalogue of labels adds no work;
2. for each column, 1 if it exists;
3. for each column, 1 if it is present, which only an optional amount can exist without being;
4. for each column, how far it is above its floor: in steps, or else as a share of its range.
"""

from collections.abc import Sequence

import numpy as np

from evohedra_worker.arrays import Floats, Ints
from evohedra_worker.space.layout import BOUND_TOLERANCE, Space
from evohedra_worker.space.rules import Condition, Rule
from evohedra_worker.space.system import PRECISION, LinearSystem


class MixedIntegerProgram:
    """The program of a space under all its rules, or under only the given ones."""

    size: int
    """The number of unknowns, k."""
    exists: Ints
    """For each column, the index of its unknown of the second kind."""
    present: Ints
    """The same for the third kind."""
    above_floor: Ints
    """The same for the fourth kind."""
    max_above: Floats
    """The upper bound of each unknown of the fourth kind, (d)."""
    values: Floats
    """The matrix (d, k) that turns a solution into a point."""
    alike: dict[int, list[Floats]]
    """For each discrete column, its levels in the groups that share an unknown. In a solution the
    first of a group stands for all."""
    system: LinearSystem
    """The constraints, ready for the solver."""

    def __init__(self, space: Space, rules: Sequence[Rule] | None = None) -> None:
        self.space = space
        if rules is None:
            linear_rules = space.linear_rules
            count_rules = space.count_rules
            box = space.box
        else:
            kept = {id(rule) for rule in rules}
            linear_rules = [rule for rule in space.linear_rules if id(rule) in kept]
            count_rules = [rule for rule in space.count_rules if id(rule) in kept]
            box = space.box_under(linear_rules)
        self.alike = {column: _alike_levels(space, column) for column in space.levels}
        self._first_levels = {
            column: np.array([group[0] for group in groups])
            for column, groups in self.alike.items()
        }
        self._number_unknowns()

        span = np.where(space.discrete, 0, box.high - box.floor)
        unit = np.where(space.step > 0, space.step, np.where(span > 0, span, 1))
        self.max_above = np.rint(span / unit).clip(min=0)
        self._high = np.ones(self.size)
        self._high[self.above_floor] = self.max_above
        presence = self._unit_vectors(self.present)
        self.values = presence * (box.floor * ~space.discrete)[:, None]
        self.values += self._unit_vectors(self.above_floor) * unit[:, None]
        for column, levels in self._first_levels.items():
            self.values[column, self.levels(column)] = levels

        self._rows: list[tuple[Floats, float, float]] = []
        self._rule_slacks: dict[int, float] = {}
        never_present = span < -BOUND_TOLERANCE * box.magnitude
        for column in range(space.size):
            self._add_column(column, never_present[column])
        for rule in linear_rules:
            magnitude = float(abs(rule.weights) @ box.magnitude)
            self._add_rule(rule, rule.weights @ self.values, magnitude)
        for rule in count_rules:
            self._add_rule(rule, rule.weights @ presence, abs(rule.weights).sum())
        self.system = self._assemble()

    def levels(self, column: int) -> range:
        """The indices of the unknowns for the `alike` levels of a discrete column."""
        return self._levels[column]

    def points(self, solutions: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The signatures and the unrounded points that these solutions stand for, both (n, d)."""
        rows = np.array(solutions).reshape(-1, self.size)
        points = rows @ self.values.T
        flags = rows[:, self.present] * self.space.has_flag
        return np.where(self.space.discrete, points, flags) + 0.0, points

    def choices(self, point: Floats) -> dict[int, Floats]:
        """For each discrete column that exists at a solution's point (d), the levels it may be."""
        exists = self.space.exists(point[None])[0]
        return {
            column: groups[int(abs(self._first_levels[column] - point[column]).argmin())]
            for column, groups in self.alike.items()
            if exists[column]
        }

    def _number_unknowns(self) -> None:
        self._levels: dict[int, range] = {}
        used = 0
        for column, levels in self._first_levels.items():
            self._levels[column] = range(used, used + len(levels))
            used += len(levels)
        self.size = used + 3 * self.space.size
        self.exists, self.present, self.above_floor = np.arange(used, self.size).reshape(3, -1)

    def _unit_vectors(self, unknowns: Sequence[int] | Ints) -> Floats:
        """A row (k) for each of these unknowns. Sums of such rows are linear expressions."""
        vectors = np.zeros((len(unknowns), self.size))
        vectors[np.arange(len(unknowns)), unknowns] = 1
        return vectors

    def _clauses(self, condition: Condition) -> list[Floats]:
        """For each clause, the sum of unknowns that is 1 if it is met and 0 if not."""
        clauses = []
        for column, values in condition:
            clause = np.zeros(self.size)
            clause[self.levels(column)] = np.isin(self._first_levels[column], values)
            clauses.append(clause)
        return clauses

    def _add_row(self, expression: Floats, low: float, high: float) -> None:
        self._rows.append((expression, low, high))

    def _add_column(self, column: int, never_present: bool) -> None:
        unknowns = [self.exists[column], self.present[column], self.above_floor[column]]
        exists, present, above_floor = self._unit_vectors(unknowns)
        # It exists exactly when all its clauses are met.
        clauses = self._clauses(self.space.conditions[column])
        for clause in clauses:
            self._add_row(clause - exists, 0, 1)
        self._add_row(exists - sum(clauses), 1 - len(clauses), 1)
        # Only an optional amount can exist and be absent, and what is absent is 0.
        self._add_row(exists - present, 0, int(self.space.optional[column]))
        self._add_row(self.max_above[column] * present - above_floor, 0, np.inf)
        if never_present:
            self._add_row(present, 0, 0)
        # A discrete column that exists has exactly one level.
        if column in self.space.levels:
            self._add_row(self._unit_vectors(self.levels(column)).sum(0) - exists, 0, 0)

    def _add_rule(self, rule: Rule, terms: Floats, magnitude: float) -> None:
        clauses = self._clauses(rule.when)
        for side, limit in ((terms, rule.high), (-terms, -rule.low)):
            if not np.isfinite(limit):
                continue
            # Each clause that is not met lifts the limit out of reach.
            big_m = max(side.clip(min=0) @ self._high - limit, 0)
            expression = side + big_m * sum(clauses)
            lifted_limit = limit + big_m * len(clauses)
            scale = abs(side).max() or 1
            self._rule_slacks[len(self._rows)] = PRECISION * max(magnitude / scale, 1)
            self._add_row(expression / scale, -np.inf, lifted_limit / scale)

    def _assemble(self) -> LinearSystem:
        matrix, row_low, row_high = (np.array(part) for part in zip(*self._rows, strict=True))
        integer = np.ones(self.size, bool)
        integer[self.above_floor] = self.space.step > 0
        slack = PRECISION * abs(matrix).max(1).clip(min=1)
        slack[list(self._rule_slacks)] = list(self._rule_slacks.values())
        low = np.zeros(self.size)
        return LinearSystem(matrix, row_low, row_high, low, self._high, integer, slack)


def _alike_levels(space: Space, column: int) -> list[Floats]:
    levels = space.levels[column]
    if column not in space.positions:  # A number may be a term of a sum.
        return list(levels[:, None])
    rules = [*space.linear_rules, *space.count_rules]
    conditions = [*space.conditions, *(rule.when for rule in rules)]
    group = np.zeros(len(levels), np.int64)
    for named in (values for clauses in conditions for j, values in clauses if j == column):
        _, group = np.unique(2 * group + np.isin(levels, named), return_inverse=True)
    return sorted((levels[group == one] for one in np.unique(group)), key=lambda one: one[0])
