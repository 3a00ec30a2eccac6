"""A problem compiled to arrays.

Each variable is a column, and a mixture has a column for each of its components. A point is a row
of d numbers: a category's position in its list, and otherwise the value itself. A variable that
does not exist at a point, because its `when` is not met, is 0.

A signature is a row of the same width that names a polyhedron. It keeps the discrete values, has 1
for each amount that has a presence flag and is non-zero, and 0 elsewhere. With the columns
(support, Fe, Ce, temperature), the point (2, 0, 1.0, 450) may have the signature (2, 0, 1, 0).
"""

import functools
import graphlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.constraints import CountOf, Distinct, Forbid, Formula, Linear, Stock
from evohedra_schemas.dosing import Dosing, dosing_of
from evohedra_schemas.formulas import Node, parse
from evohedra_schemas.point_lists import PointTable
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import (
    Categorical,
    Discrete,
    Integer,
    Mixture,
    Range,
    Variable,
    When,
)
from evohedra_worker.arrays import Bools, Floats, Ints, row_blocks
from evohedra_worker.descriptors import ScaledDescriptors, scaled_descriptors
from evohedra_worker.space.formulas import Formulas
from evohedra_worker.space.propagation import CONFINED, implied_magnitudes

TRACE = 1e-4
"""The least share of its upper bound at which an amount with no step or minimum is present."""
TINY = 1e-300
"""Takes the place of a divisor of 0, and is too small to change any other."""
STEP_TOLERANCE = 1e-7
"""The share of a step that is put down to round-off: 0.3 / 0.1 is 3 steps, not 2.999..."""
BOUND_TOLERANCE = 1e-9
"""The share of its size by which a lower bound may pass the upper one through round-off."""
_LOG_MAGNITUDE_FACTOR = 100
"""On a log scale, errors are measured against this multiple of the amount itself."""
_NEGLIGIBLE = 1e-100
"""An amount that the rules hold below this share of its bounds is held at 0, and has no scale."""
_FEW_LEVELS = 100
_POSSIBLE_RESULTS = (1.7e-4, 0.37, 0.83, 7.1, 43.0, 2900.0, 1.3e6, -0.61, -53.0)
_PROBES = 48
"""How many combinations of possible results an objective's formula is tried on."""
_MAX_MOVED_CELLS = 1_000_000

Condition = tuple[tuple[int, Floats], ...]
"""A compiled `when`: columns, each with the values of which it must have one."""


@dataclass(frozen=True)
class Rule:
    """A compiled constraint: low <= weights . v <= high wherever `when` holds.

    For a linear rule v is the point. For a count rule it is 1 for each non-zero amount, else 0.
    """

    label: str
    """What a message to the user calls it."""
    weights: Floats
    low: float
    high: float
    when: Condition


@dataclass(frozen=True)
class FormulaRule:
    """A constraint that is not linear: low <= formula <= high wherever `when` holds.

    With no limits, it only says that the formula must be defined.
    """

    label: str
    formula: Node
    low: float = -math.inf
    high: float = math.inf
    when: Condition = ()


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


@dataclass(frozen=True)
class Box:
    """The scale on which each column is computed: the arrays of `Space` with the same names.

    They differ from those only where the rules confine an amount to a tiny part of its bounds.
    Tolerances are shares of the magnitude, and would otherwise be wider than that part.
    """

    floor: Floats
    high: Floats
    width: Floats
    magnitude: Floats


class Space:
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
    width: Floats
    """`high - low`, but never 0, so that one can divide by it."""
    magnitude: Floats
    """The greatest absolute value in the `box`, which tolerances are shares of."""
    box: Box
    """The bounds for computing, which take the linear rules into account."""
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
        self._results = {
            objective.name: np.random.default_rng(number).choice(_POSSIBLE_RESULTS, (_PROBES, 1))
            for number, objective in enumerate(problem.measured)
        }

        for variable in problem.variables:
            if isinstance(variable, Mixture):
                self._add_mixture(variable, problem.totals[variable.name])
            elif isinstance(variable, Range):
                self._add_range(variable)
            else:
                self._add_discrete(variable)
        self.has_flag[self._flagged_totals] = True
        if any(mixture.parent is not None for mixture in self.mixtures):
            order = list(problem.totals)
            self.mixtures.sort(key=lambda one: order.index(self.variables[one.columns[0]].name))
        for number, constraint in enumerate(problem.constraints, 1):
            label = f"constraint {number} ({constraint.describe()})"
            if isinstance(constraint, Formula | Stock):
                self._add_formula(label, constraint)
            elif not isinstance(constraint, Distinct):
                self._add_constraint(label, constraint)
        self._add_point_table(problem.allowed_points)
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

        self.conditions = [self.condition(variable.when) for variable in self.variables]
        self.conditional = _in_dependency_order(self.conditions)
        self.optional = self.has_flag & (self.low == 0)
        self.width = np.where(self.high > self.low, self.high - self.low, 1.0)
        for mixture in self.mixtures:
            # A component that has run out is still in earlier results, which need a scale.
            run_out = mixture.columns[self.high[mixture.columns] == 0]
            self.width[run_out] = mixture.total or 1
        self.box = self.box_under(self.linear_rules)
        self.magnitude = self.box.magnitude
        self.matrix = np.array([rule.weights for rule in self.linear_rules]).reshape(-1, self.size)
        self.constrained = (self.matrix != 0).sum(0) > 0

    @functools.cached_property
    def descriptors(self) -> dict[str, list[ScaledDescriptors]]:
        """By variable, for those that have any. No rule depends on them."""
        variables = {variable.name: variable for variable in self.variables}
        found = {name: scaled_descriptors(variable) for name, variable in variables.items()}
        return {name: sets for name, sets in found.items() if sets}

    @functools.cached_property
    def positions(self) -> dict[int, dict[object, int]]:
        """For the column of each category, the number of each of its labels."""
        return {
            column: {label: position for position, label in enumerate(variable.values)}
            for column, variable in enumerate(self.variables)
            if isinstance(variable, Categorical)
        }

    def evaluate(
        self, name: str, points: Floats, results: Mapping[str, Floats] | None = None
    ) -> Floats:
        """A derived value or a computed objective at each point, with NaN where it is undefined."""
        tree = self.formulas.named[name]
        return self.formulas.evaluate(tree, points, self.exists(points), results)

    def formula_values(self, points: Floats) -> Floats:
        """(n, r). Where a rule does not apply, it has a value that obeys it."""
        exists = self.exists(points)
        values = np.empty((len(points), len(self.formula_rules)))
        for column, rule in enumerate(self.formula_rules):
            value = self.formulas.evaluate(rule.formula, points, exists, self._results)
            harmless = min(max(0, rule.low), rule.high)
            applies = holds(rule.when, points, exists)
            # An objective's formula counts as defined if it is so for any of the possible results.
            values[:, column] = np.where(applies, np.fmax.reduce(np.atleast_2d(value)), harmless)
        return values

    def formula_slopes(self, points: Floats, values: Floats, moves: Floats) -> Floats:
        """(n, r, d), by finite differences from the `values` (n, r). 0 where `moves` (n, d) is."""
        slopes = np.zeros((*values.shape, self.size))
        rows, columns = np.nonzero(moves)
        for block in row_blocks(len(rows), _MAX_MOVED_CELLS // self.size):
            row, column = rows[block], columns[block]
            moved = points[row]
            moved[np.arange(len(row)), column] += moves[row, column]
            changes = self.formula_values(moved) - values[row]
            slopes[row, :, column] = changes / moves[row, column, None]
        return np.nan_to_num(slopes, posinf=0, neginf=0)

    def box_under(self, rules: Sequence[Rule]) -> Box:
        """The bounds, pulled in where these linear rules confine an amount to a tiny part."""
        unconditional = [rule for rule in rules if not rule.when]
        weights = np.array([rule.weights for rule in unconditional]).reshape(-1, self.size)
        sides = np.vstack([weights, -weights])
        limits = np.array(
            [rule.high for rule in unconditional] + [-rule.low for rule in unconditional]
        )
        # A variable that does not exist counts as 0.
        may_be_absent = np.isin(np.arange(self.size), self.conditional)
        low = np.where(may_be_absent, np.minimum(self.low, 0), self.low)
        high = np.where(may_be_absent, np.maximum(self.high, 0), self.high)
        implied = implied_magnitudes(sides, limits, low, high)

        magnitude = np.maximum(abs(self.low), abs(self.high)).clip(TINY)
        confined = (implied > _NEGLIGIBLE * magnitude) & (implied < CONFINED * magnitude)
        confined &= ~self.discrete & (self.step == 0)
        # Twice what is implied, so that it is still the rules that decide what is allowed.
        edge = np.where(confined, 2 * implied, np.inf)
        return Box(
            floor=np.maximum(self.floor, -edge),
            high=np.minimum(self.high, edge),
            width=np.minimum(self.width, edge),
            magnitude=np.minimum(magnitude, edge),
        )

    def magnitudes_at(self, points: Floats) -> Floats:
        """What error is measured against, (n, d). On a log scale that follows the amount itself."""
        relative = np.minimum(_LOG_MAGNITUDE_FACTOR * abs(points), self.magnitude)
        return np.where(self.log, relative, self.magnitude)

    def exists(self, rows: Floats) -> Bools:
        """For points or signatures (n, d): which columns have their `when` met, (n, d)."""
        exists = np.ones(rows.shape, bool)
        for column in self.conditional:
            exists[:, column] = holds(self.conditions[column], rows, exists)
        return exists

    def optional_outside_mixtures(self) -> Ints:
        """The columns of the optional amounts that are no component of a mixture."""
        outside = self.optional.copy()
        for mixture in self.mixtures:
            outside[mixture.columns] = False
        return np.flatnonzero(outside)

    def signatures(self, points: Floats) -> Floats:
        """The signature of each point, (n, d)."""
        flags = self.has_flag & (points > 0)
        return np.where(self.discrete, points, flags) + 0.0  # Adding 0 turns -0 into 0.

    def canonical(self, signatures: Floats) -> Floats:
        """The one way to write each signature: 0 for what does not exist, 1 for what must."""
        required = self.has_flag & ~self.optional
        return np.where(self.exists(signatures), np.where(required, 1.0, signatures), 0.0)

    def to_unit(self, points: Floats) -> Floats:
        """Every column on a scale from 0 to 1, logarithmic where the problem says so."""
        unit = (points - self.low) / self.width
        low = self.low[self.log]
        ratio = np.where(points[:, self.log] > 0, points[:, self.log] / low, 1.0)
        unit[:, self.log] = np.log(ratio) / np.log1p(self.width[self.log] / low)
        return unit

    def from_unit(self, unit: Floats) -> Floats:
        """The inverse of `to_unit`."""
        points = self.low + unit * self.width
        low = self.low[self.log]
        points[:, self.log] = low * (1 + self.width[self.log] / low) ** unit[:, self.log]
        return points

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

    def _add_mixture(self, mixture: Mixture, total: float) -> None:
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
        self._add_constraint(f"{mixture.name} ({_describe(mixture)})", sums)
        label = f"{mixture.name} (active = [{fewest}, {most}])"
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


def space_of(problem: Problem) -> Space:
    """The same object for the same variables and constraints, so that its caches are shared."""
    return _compile(problem.model_dump_json(exclude={"search"}))


@functools.lru_cache(maxsize=32)
def _compile(text: str) -> Space:
    return Space(Problem.model_validate_json(text))


def holds(condition: Condition, rows: Floats, exists: Bools) -> Bools:
    """Which rows (n, d) meet a condition. A column that does not exist meets none."""
    met = np.ones(len(rows), bool)
    for column, values in condition:
        met &= exists[:, column] & is_among(rows[:, column], values)
    return met


def is_among(values: Floats, levels: Floats) -> Bools:
    """As `np.isin`, whose overhead is most of the time where the levels are few."""
    if len(levels) > _FEW_LEVELS:
        return np.isin(values, levels)
    return np.asarray((values[:, None] == levels).any(1))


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
