"""The space of a problem, and how its points are laid out as rows.

Each variable is a column, and a mixture has a column for each of its components. A point is a row
of d numbers: a category's position in its list, and otherwise the value itself. A variable that
does not exist at a point, because its `when` is not met, is 0.

A signature is a row of the same width that names a polyhedron. It keeps the discrete values, has 1
for each amount that has a presence flag and is non-zero, and 0 elsewhere. With the columns
(support, Fe, Ce, temperature), the point (2, 0, 1.0, 450) may have the signature (2, 0, 1, 0).
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical
from evohedra_worker.arrays import Bools, Floats, Ints, row_blocks
from evohedra_worker.descriptors import ScaledDescriptors, scaled_descriptors
from evohedra_worker.space.compilation import TINY, CompiledProblem
from evohedra_worker.space.propagation import CONFINED, implied_magnitudes
from evohedra_worker.space.rules import Rule, holds

MAX_LISTED = 8
"""A sentence names at most so many values."""
BOUND_TOLERANCE = 1e-9
"""The share of its size by which a lower bound may pass the upper one through round-off."""
_LOG_MAGNITUDE_FACTOR = 100
"""On a log scale, errors are measured against this multiple of the amount itself."""
_NEGLIGIBLE = 1e-100
"""An amount that the rules hold below this share of its bounds is held at 0, and has no scale."""
_POSSIBLE_RESULTS = (1.7e-4, 0.37, 0.83, 7.1, 43.0, 2900.0, 1.3e6, -0.61, -53.0)
"""Of many sizes and both signs, to ask whether an objective's formula can be defined at all."""
_PROBES = 48
"""How many combinations of possible results an objective's formula is tried on."""
_MAX_MOVED_CELLS = 1_000_000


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


class Space(CompiledProblem):
    """A compiled problem, with its scales and with what it says of points and signatures."""

    magnitude: Floats
    """The greatest absolute value in the `box`, which tolerances are shares of."""
    box: Box
    """The bounds for computing, which take the linear rules into account."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.box = self.box_under(self.linear_rules)
        self.magnitude = self.box.magnitude
        self._results = {
            objective.name: np.random.default_rng(number).choice(_POSSIBLE_RESULTS, (_PROBES, 1))
            for number, objective in enumerate(problem.measured)
        }

    @functools.cached_property
    def descriptors(self) -> dict[str, list[ScaledDescriptors]]:
        """By variable, for those that have any. No rule depends on them."""
        variables = {variable.name: variable for variable in self.variables}
        found = {name: scaled_descriptors(variable) for name, variable in variables.items()}
        return {name: sets for name, sets in found.items() if sets}

    @functools.cached_property
    def value_rules(self) -> list[str]:
        """For each column, the label of the rule that its own values must obey."""
        return [self._value_rule(column) for column in range(self.size)]

    def allowed_numbers(self, column: int) -> str:
        """In words that can follow "must be", without any step."""
        if column in self.levels:
            listed = ", ".join(f"{level:g}" for level in self.levels[column][:MAX_LISTED])
            return f"one of {listed}" + " and so on" * (len(self.levels[column]) > MAX_LISTED)
        absent = "0, or " * bool(self.optional[column] and self.floor[column])
        return f"{absent}from {self.floor[column]:g} to {self.high[column]:g}"

    def _value_rule(self, column: int) -> str:
        name, variable = self.names[column], self.variables[column]
        if isinstance(variable, Categorical):
            return f"the list of labels that {name} may have"
        has_step = self.step[column] and column not in self.levels
        steps = f" in steps of {self.step[column]:g}" * bool(has_step)
        where = ", and only where its `when` holds" * bool(variable.when)
        return f"the rule that {name} is {self.allowed_numbers(column)}{steps}{where}"

    def evaluate(
        self, name: str, points: Floats, results: Mapping[str, Floats] | None = None
    ) -> Floats:
        """A derived value or a computed objective at each point, with NaN where it is undefined."""
        tree = self.formulas.named[name]
        return self.formulas.evaluate(tree, points, self.exists(points), results)

    @property
    def formula_limits(self) -> tuple[Floats, Floats]:
        """The lower and the upper limit (r,) of each formula rule."""
        rules = self.formula_rules
        return np.array([rule.low for rule in rules]), np.array([rule.high for rule in rules])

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


def space_of(problem: Problem) -> Space:
    """The same object for the same variables and constraints, so that its caches are shared."""
    return _compile(problem.model_dump_json(exclude={"search"}))


@functools.lru_cache(maxsize=32)
def _compile(text: str) -> Space:
    return Space(Problem.model_validate_json(text))
