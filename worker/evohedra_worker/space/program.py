"""The whole space as one mixed-integer program, for the questions that sampling cannot settle."""

from collections.abc import Sequence

import numpy as np

from evohedra_worker.arrays import Floats
from evohedra_worker.space.layout import Condition, Rule, Space
from evohedra_worker.space.system import PRECISION, System


class MixedIntegerProgram:
    """Unknowns, in order: one for each level of each choice; then for every column whether it
    exists, whether it is present, and how far above its floor it is (in steps, or as a share)."""

    def __init__(self, space: Space, rules: Sequence[Rule] | None = None) -> None:
        self.space = space
        sizes = [len(levels) for levels in space.levels.values()]
        self.first_level = dict(zip(space.levels, np.cumsum([0, *sizes]).tolist(), strict=False))
        self.size = sum(sizes) + 3 * space.size
        self.exists, self.present, self.above = np.arange(sum(sizes), self.size).reshape(3, -1)
        self._rows: list[tuple[Floats, float, float]] = []
        self._slacks: dict[int, float] = {}
        """The room for floating-point error in each row that stands for a rule."""
        kept = {id(rule) for rule in ([*space.linear, *space.counts] if rules is None else rules)}
        linear = [rule for rule in space.linear if id(rule) in kept]
        counts = [rule for rule in space.counts if id(rule) in kept]
        box = space.box if rules is None else space.box_under(linear)

        span = np.where(space.discrete, 0, box.high - box.floor)
        unit = np.where(space.step > 0, space.step, np.where(span > 0, span, 1))
        self.top = np.rint(span / unit).clip(min=0)
        self.values = self._picks(self.present) * (box.floor * ~space.discrete)[:, None]
        self.values += self._picks(self.above) * unit[:, None]
        for column, levels in space.levels.items():
            self.values[column, self.levels(column)] = levels

        for column in range(space.size):
            self._add_column(column, never=span[column] < -1e-9 * box.magnitude[column])
        for rule in linear:
            magnitude = float(abs(rule.weights) @ box.magnitude)
            self._add_rule(rule, rule.weights @ self.values, magnitude)
        presence = self._picks(self.present)
        for rule in counts:
            self._add_rule(rule, rule.weights @ presence, abs(rule.weights).sum())

        matrix, row_low, row_high = (np.array(part) for part in zip(*self._rows, strict=True))
        whole = np.ones(self.size, bool)
        whole[self.above] = space.step > 0
        slack = PRECISION * abs(matrix).max(1).clip(min=1)
        slack[list(self._slacks)] = list(self._slacks.values())
        low = np.zeros(self.size)
        self.system = System(matrix, row_low, row_high, low, self._highs(), whole, slack)

    def levels(self, column: int) -> range:
        first = self.first_level[column]
        return range(first, first + len(self.space.levels[column]))

    def points(self, solutions: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The signatures and the unrounded points that these solutions stand for."""
        rows = np.array(solutions).reshape(-1, self.size)
        points = rows @ self.values.T
        flags = rows[:, self.present] * self.space.has_flag
        return np.where(self.space.discrete, points, flags) + 0.0, points

    def _picks(self, unknowns: Sequence[int] | np.ndarray) -> Floats:
        picks = np.zeros((len(unknowns), self.size))
        picks[np.arange(len(unknowns)), unknowns] = 1
        return picks

    def _highs(self) -> Floats:
        high = np.ones(self.size)
        high[self.above] = self.top
        return high

    def _clauses(self, condition: Condition) -> list[Floats]:
        """For each clause, the sum of unknowns that is 1 if it is met and 0 if not."""
        clauses = []
        for column, values in condition:
            clause = np.zeros(self.size)
            clause[self.levels(column)] = np.isin(self.space.levels[column], values)
            clauses.append(clause)
        return clauses

    def _add_column(self, column: int, never: bool) -> None:
        unknowns = [self.exists[column], self.present[column], self.above[column]]
        exists, present, above = self._picks(unknowns)
        clauses = self._clauses(self.space.conditions[column])
        self._rows += [(clause - exists, 0, 1) for clause in clauses]
        self._rows.append((exists - sum(clauses), 1 - len(clauses), 1))
        self._rows.append((exists - present, 0, int(self.space.optional[column])))
        self._rows.append((self.top[column] * present - above, 0, np.inf))
        if never:
            self._rows.append((present, 0, 0))
        if column in self.space.levels:
            self._rows.append((self._picks(self.levels(column)).sum(0) - exists, 0, 0))

    def _add_rule(self, rule: Rule, terms: Floats, magnitude: float) -> None:
        clauses = self._clauses(rule.when)
        for side, limit in ((terms, rule.high), (-terms, -rule.low)):
            if np.isfinite(limit):
                # Each clause that is not met lifts the limit out of reach.
                lift = max(side.clip(min=0) @ self._highs() - limit, 0)
                scale = abs(side).max() or 1
                row, most = side + lift * sum(clauses), limit + lift * len(clauses)
                self._slacks[len(self._rows)] = PRECISION * max(magnitude / scale, 1)
                self._rows.append((row / scale, -np.inf, most / scale))
