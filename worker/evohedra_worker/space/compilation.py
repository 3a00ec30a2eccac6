"""Compiles a problem's variables and constraints to arrays, with the columns of `layout`."""

import functools
import graphlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.constraints import CountOf, Distinct, Forbid, Formula, Linear, Stock
from evohedra_schemas.dosing import Dosing, dosing_of
from evohedra_schemas.field_types import When
from evohedra_schemas.formulas import parse
from evohedra_schemas.mistakes import Place, Sentence
from evohedra_schemas.point_lists import PointTable
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Integer, Mixture, Range, Variable
from evohedra_worker.arrays import Bools, Floats, Ints
from evohedra_worker.space.formulas import Formulas
from evohedra_worker.space.rules import Condition, FormulaRule, Rule

TRACE = 1e-4
"""The least share of its upper bound at which an amount with no step or minimum is present."""
TINY = 1e-300
"""Takes the place of a divisor of 0, and is too small to change any other."""
STEP_TOLERANCE = 1e-7
"""The share of a step that is put down to round-off: 0.3 / 0.1 is 3 steps, not 2.999..."""


@dataclass(frozen=True)
class MixtureColumns:
    """The columns of a mixture, their sum, and how many of them may be non-zero."""

    columns: Ints
    total: float
    """For a nested mixture, the most that it can be."""
    min_active: int
    max_active: int
    parent: int | None = None
    """The column that a nested mixture sums to."""

    def totals(self, points: Floats) -> Floats:
        """What it must sum to at each of the points, (n, 1)."""
        if self.parent is None:
            return np.full((len(points), 1), self.total)
        return points[:, [self.parent]]


class CompiledProblem:
    """The variables and constraints of a problem. Arrays are (d) unless they say otherwise."""

    size: int
    """The number of columns, d."""
    names: list[str]
    """Each column's key in a point: the name of its variable or component."""
    column: dict[str, int]
    """The column of each name."""
    variables: list[Variable]
    """The variable that each column belongs to. A mixture is there once for each component."""

    low: Floats
    """The least value, moved up to a whole step. It is 0 for an optional amount."""
    floor: Floats
    """The least value of an amount that is present. It is `low` unless the amount is optional."""
    high: Floats
    """The greatest value, moved down to a whole step."""
    least: Floats
    greatest: Floats
    """What rounding must not cross: `floor` and `high`, but the stated bounds if there is a step.

    The first and the last step can be a little outside those, as four steps of pi / 2 are."""
    width: Floats
    """`high - low`, but never 0, so that one can divide by it."""
    step: Floats
    """The distance between allowed values, or 0 if any value will do."""
    origin: Floats
    """The value that steps are counted from."""
    point_table: PointTable | None
    """The list of allowed points, if there is one."""
    listed: Bools
    """Which columns that list gives."""
    dosing: Dosing | None
    """How the amounts are pipetted, if they are."""
    rounding_error: Floats
    """How far a pipetted amount can be from the step or level that it stands for."""
    log: Bools
    """Which columns are searched on a logarithmic scale."""
    is_context: Bools
    is_measured: Bools
    """Which columns have these roles. A measured one is no part of a recipe, and obeys no rule."""

    discrete: Bools
    """Which columns take one of a list of values. All the others are called amounts."""
    levels: dict[int, Floats]
    """The values of each discrete column. Those of a category are 0, 1, 2 and so on."""
    has_flag: Bools
    """Which amounts have a presence flag in a signature, because a rule asks whether they are 0."""
    optional: Bools
    """Which of those may really be 0. Such an amount is either 0 or at least its `floor`."""
    mixtures: list[MixtureColumns]
    """The columns of each mixture. Its total and its `active` are among the rules too.

    A nested mixture comes after the one that it is in."""

    conditions: list[Condition]
    """When each column exists. An empty condition always holds."""
    conditional: list[int]
    """The columns that have a condition, each after those that it depends on."""
    linear_rules: list[Rule]
    """The m rules on weighted sums of amounts."""
    count_rules: list[Rule]
    """The rules on how many amounts are non-zero, and the forbidden combinations."""
    formulas: Formulas
    """Evaluates any formula of the problem."""
    formula_rules: list[FormulaRule]
    """The r rules that the polyhedra know nothing of."""
    in_formulas: Bools
    """Which columns are in a formula rule that has a limit."""
    derived: list[str]
    """The names of the derived values."""
    matrix: Floats
    """The weights of the linear rules, (m, d)."""
    constrained: Bools
    """Which columns are in some linear rule. Each of the others can move on its own."""

    def __init__(self, problem: Problem) -> None:
        self.names = list(problem.columns)
        self.variables = list(problem.columns.values())
        self.column = {name: column for column, name in enumerate(self.names)}
        self.size = len(self.names)
        self.is_context = np.array([one.role == "context" for one in self.variables])
        self.is_measured = np.array([one.is_measured for one in self.variables])
        self.low = np.zeros(self.size)
        self.floor = np.zeros(self.size)
        self.high = np.zeros(self.size)
        self.step = np.zeros(self.size)
        self.origin = np.zeros(self.size)
        self.log = np.zeros(self.size, bool)
        self.discrete = np.zeros(self.size, bool)
        self.has_flag = np.zeros(self.size, bool)
        self.levels = {}
        self.mixtures = []
        self.linear_rules = []
        self.count_rules = []
        self._flagged_totals: list[int] = []
        self.formulas = Formulas(problem)
        self.formula_rules = []
        self.in_formulas = np.zeros(self.size, bool)
        self.derived = [one.name for one in problem.derived]

        for variable in problem.variables:
            if isinstance(variable, Mixture):
                place = "variables", problem.variables.index(variable)
                self._add_mixture(variable, problem.totals[variable.name], place)
            elif isinstance(variable, Range):
                self._add_range(variable)
            else:
                self._add_discrete(variable)
        self.has_flag[self._flagged_totals] = True
        if any(mixture.parent is not None for mixture in self.mixtures):
            order = list(problem.totals)
            self.mixtures.sort(key=lambda one: order.index(self.variables[one.columns[0]].name))
        for number, constraint in enumerate(problem.constraints, 1):
            text = f"constraint {number} ({constraint.describe()})"
            label = Sentence.of(
                text, code="rule", place=("constraints", number - 1), rule=constraint.describe()
            )
            if isinstance(constraint, Formula | Stock):
                self._add_formula(label, constraint)
            elif not isinstance(constraint, Distinct):
                self._add_constraint(label, constraint)
        self._add_point_table(problem.allowed_points)
        stated_low = np.where(self.floor > 0, np.maximum(self.floor, self.low), self.low)
        stated_high = self.high.copy()
        self.dosing = dosing_of(problem)
        self.rounding_error = np.zeros(self.size)
        if self.dosing:
            self._add_pipetting(self.dosing)
        self.formula_rules += [
            FormulaRule(f"the need for {name} to be defined", tree)
            for name, tree in problem.formulas.items()
            if self.formulas.may_be_undefined(tree)
        ]
        self._fit_bounds_to_steps()
        self.least = np.where(self.step > 0, stated_low, self.floor)
        self.greatest = np.where(self.step > 0, stated_high, self.high)

        self.conditions = [self.condition(variable.when) for variable in self.variables]
        self.conditional = _in_dependency_order(self.conditions)
        self.optional = self.has_flag & (self.low == 0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1.0)
        for mixture in self.mixtures:
            # A component that has run out is still in earlier results, which need a scale.
            run_out = mixture.columns[self.high[mixture.columns] == 0]
            self.width[run_out] = mixture.total or 1
        self.matrix = np.array([rule.weights for rule in self.linear_rules]).reshape(-1, self.size)
        self.constrained = (self.matrix != 0).sum(0) > 0

    @functools.cached_property
    def positions(self) -> dict[int, dict[object, int]]:
        """For the column of each category, the number of each of its labels."""
        return {
            column: {label: position for position, label in enumerate(variable.values)}
            for column, variable in enumerate(self.variables)
            if isinstance(variable, Categorical)
        }

    def _add_discrete(self, variable: Categorical | Discrete) -> None:
        column = self.column[variable.name]
        values = variable.values if isinstance(variable, Discrete) else range(len(variable.values))
        levels = np.array(values, float)
        self.levels[column] = levels
        self.low[column] = levels.min()
        self.high[column] = levels.max()
        self.discrete[column] = True

    def _add_range(self, variable: Range) -> None:
        column = self.column[variable.name]
        self.low[column], self.high[column] = variable.bounds
        self.step[column] = variable.step or 0
        self.origin[column] = variable.bounds[0]
        self.log[column] = variable.log

    def _add_mixture(self, mixture: Mixture, total: float, place: Place) -> None:
        columns = np.array([self.column[name] for name in mixture.components])
        for column, name in zip(columns, mixture.components, strict=True):
            low, high = mixture.bounds.get(name, (0, total))
            self.low[column] = low
            self.high[column] = min(high, total)
        self.step[columns] = mixture.step or 0
        self.floor[columns] = mixture.min_amount
        self.has_flag[columns] = mixture.min_amount > 0
        fewest, most = mixture.active or (1, len(columns))
        parent = self.column[mixture.total] if isinstance(mixture.total, str) else None
        self.mixtures.append(
            MixtureColumns(columns, total, fewest, min(most, len(columns)), parent)
        )

        ones = dict.fromkeys(mixture.components, 1.0)
        if isinstance(mixture.total, str):
            sums = Linear(terms=ones | {mixture.total: -1}, min=0, max=0)
        else:
            sums = Linear(terms=ones, min=total, max=total, when=mixture.when)
        text = f"{mixture.name} ({_describe(mixture)})"
        self._add_constraint(Sentence.of(text, code="total", place=(*place, "total")), sums)
        counts = str(most) if fewest == most else f"{fewest} to {most}"
        text = f"{mixture.name} (use {counts} of its components)"
        label = Sentence.of(text, code="active", place=(*place, "active"))
        if fewest > 1 or most < len(columns):
            least = fewest if parent is None else 0
            count = CountOf(of=mixture.components, min=least, max=most, when=mixture.when)
            self._add_constraint(label, count)
        if parent is not None and fewest > 1:  # Its fewest hold only where there is any of it.
            weights = np.isin(np.arange(self.size), columns).astype(float)
            weights[parent] = -fewest
            self.count_rules.append(Rule(label, weights, 0, math.inf, ()))
            self._flagged_totals.append(parent)

    def _add_point_table(self, given: object) -> None:
        """A listed amount is what it is, and need not lie on a step."""
        self.point_table = given if isinstance(given, PointTable) else None
        names = self.point_table.columns if self.point_table else ()
        listed = {self.variables[self.column[name]].name for name in names}
        self.listed = np.array([variable.name in listed for variable in self.variables])
        self.step[self.listed & [not isinstance(one, Integer) for one in self.variables]] = 0

    def _add_pipetting(self, dosing: Dosing) -> None:
        for name, grid in dosing.grids.items():
            column = self.column[name]
            self.rounding_error[column] = grid.rounding_error
            if self.discrete[column]:
                continue
            variable = self.variables[column]
            self.step[[one is variable for one in self.variables]] = grid.step
            self.origin[column] = grid.origin
            if self.low[column] > 0:
                self.low[column] = max(self.low[column], grid.least)
            elif grid.least > grid.step * (1 + STEP_TOLERANCE):
                self.floor[column] = max(self.floor[column], grid.least)
                self.has_flag[column] = True
        for rule in dosing.volume_rules():
            self._add_constraint(dosing.describe(rule), rule)

    def _add_constraint(self, label: str, constraint: Linear | CountOf | Forbid) -> None:
        terms, low, high = _terms_and_limits(constraint)
        weights = np.zeros(self.size)
        weights[[self.column[name] for name in terms]] = list(terms.values())
        rule = Rule(label, weights, low, high, self.condition(constraint.when))
        if isinstance(constraint, Linear):
            self.linear_rules.append(rule)
        else:
            self.count_rules.append(rule)
            self.has_flag |= weights != 0

    def _add_formula(self, label: str, constraint: Formula | Stock) -> None:
        """One that is linear keeps the exact geometry. A stock's only has to be defined."""
        tree = parse(constraint.formula)
        when = self.condition(constraint.when)
        if isinstance(constraint, Stock):
            if self.formulas.may_be_undefined(tree):
                self.formula_rules.append(FormulaRule(label, tree, when=when))
            return
        low, high = _limits(constraint)
        form = self.formulas.linear_form(tree)
        if form is None:
            self.formula_rules.append(FormulaRule(label, tree, low, high, when))
            self.in_formulas |= self.formulas.columns(tree)
        else:
            self.linear_rules.append(Rule(label, form[:-1], low - form[-1], high - form[-1], when))

    def condition(self, when: When) -> Condition:
        clauses = []
        for name, values in when.items():
            position = self.positions.get(self.column[name], {})
            numbers = [position.get(value, value) for value in values]
            clauses.append((self.column[name], np.array(numbers, float)))
        return tuple(clauses)

    def _fit_bounds_to_steps(self) -> None:
        """Pulls the bounds in to whole steps, and gives every optional amount a floor above 0."""
        stepped = self.step > 0
        least = np.where(stepped, self.step, TRACE * self.high).clip(TINY)
        needs_least = self.has_flag & (self.low == 0) & (stepped | (self.floor == 0))
        floor = np.where(needs_least, np.maximum(self.floor, least), self.floor)
        floor = np.where(self.has_flag, np.maximum(floor, self.low), self.low)

        step = self.step[stepped]
        origin = self.origin[stepped]
        first_step = np.ceil((floor[stepped] - origin) / step - STEP_TOLERANCE)
        last_step = np.floor((self.high[stepped] - origin) / step + STEP_TOLERANCE)
        floor[stepped] = origin + step * first_step
        self.high[stepped] = origin + step * last_step
        self.floor = floor
        self.low = np.where(self.low == 0, 0.0, floor)


def _in_dependency_order(conditions: list[Condition]) -> list[int]:
    depends_on = {
        column: [other for other, _ in condition] for column, condition in enumerate(conditions)
    }
    order = graphlib.TopologicalSorter(depends_on).static_order()
    return [column for column in order if depends_on[column]]


def _terms_and_limits(
    constraint: Linear | CountOf | Forbid,
) -> tuple[Mapping[str, float], float, float]:
    if isinstance(constraint, Forbid):
        # Not all of them may be present. With no names at all, that can never be met.
        forbidden = dict.fromkeys(constraint.present or (), 1.0)
        return forbidden, -math.inf, len(forbidden) - 1.0
    low, high = _limits(constraint)
    if isinstance(constraint, CountOf):
        return dict.fromkeys(constraint.of, 1.0), low, high
    return constraint.terms, low, high


def _limits(constraint: Linear | CountOf | Formula) -> tuple[float, float]:
    low = -math.inf if constraint.min is None else constraint.min
    return low, math.inf if constraint.max is None else constraint.max


def _describe(mixture: Mixture) -> str:
    total = mixture.total
    parts = [f"sum to {total}" if isinstance(total, str) else f"sum to {total:g}"]
    if mixture.min_amount:
        parts.append(f"min_amount = {mixture.min_amount:g}")
    if mixture.step:
        parts.append(f"step = {mixture.step:g}")
    parts += [f"{name} from {low:g} to {high:g}" for name, (low, high) in mixture.bounds.items()]
    return ", ".join(parts)
