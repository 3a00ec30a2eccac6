"""Turns outside input into a checked point, and told numbers into checked results.

Every way in uses this one reader: a dict, a row of a sheet, an HTTP body. It refuses what cannot
be a point at all. Whether a point obeys the problem's rules is for the validator to say.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real

from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.errors import refuse
from evohedra_schemas.explain import suggest
from evohedra_schemas.objectives import at_least
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Integer, Mixture, Range, Variable

ROUND_OFF = 1e-6
"""Numbers that agree to this share are the same. Single precision keeps about seven digits."""
READING = 0.01
"""How far, as a share of its range, a value that was really used may lie outside its bounds."""
WEIGHING = 0.02
"""How far, as a share of itself, a sum that was really weighed out may be off."""

Mistakes = dict[str, str]
"""For each name that is at fault, a sentence that says why."""
Value = int | float | str | None
NumberCheck = Callable[[float], int | float]
"""Gives the allowed number that differs from a value only by round-off, or else that value."""


class PointReader:
    def __init__(self, problem: Problem) -> None:
        self._columns = problem.columns
        self._objectives = {objective.name: objective for objective in problem.objectives}
        self._labels = {
            variable.name: frozenset(variable.values)
            for variable in problem.variables
            if isinstance(variable, Categorical)
        }
        self._numbers = {
            name: _number_check(variable, name, problem.totals)
            for name, variable in self._columns.items()
            if not isinstance(variable, Categorical)
        }
        self._conditional = [name for name, variable in self._columns.items() if variable.when]
        components = {name: 0.0 for name, v in self._columns.items() if isinstance(v, Mixture)}
        self._blank: Point = dict.fromkeys(self._columns) | components
        self._assumed = {name: v.assume for name, v in self._columns.items()} | components
        self._observed = set(problem.observed)
        # Large tables repeat the same few values, such as the 0 of an absent component.
        self._known: dict[str, dict[object, Value]] = {name: {} for name in self._columns}

    def point(
        self, given: Mapping[str, object], *, to_make: bool = False, new_labels: bool = False
    ) -> tuple[Point, Mistakes]:
        """A whole point. A component that is not given is 0, and None means not given.

        A point `to_make` must say all: no value is assumed, and none may be left over. With
        `new_labels`, as in earlier results, a category may have a label that the problem lacks.
        """
        stated = {name: value for name, value in given.items() if value is not None}
        values, mistakes = self.values(stated, new_labels)
        point = (self._blank if to_make else self._assumed) | values
        self._check_conditions(point, mistakes, values if to_make else {})
        return point, mistakes

    def of_columns(
        self,
        given: Mapping[str, Sequence[float | str | None]],
        count: int,
        *,
        new_labels: bool = False,
    ) -> tuple[list[Point], dict[int, Mistakes]]:
        """As `point`, for so many rows of a table. Mistakes are by the position of their row."""
        mistakes: dict[int, Mistakes] = {}
        columns = {name: [assumed] * count for name, assumed in self._assumed.items()}
        for name, column in given.items():
            columns[name], sentences = self._column(name, column, new_labels)
            for position, sentence in sentences.items():
                mistakes.setdefault(position, {})[name] = sentence
        rows = zip(*columns.values(), strict=True)
        points = [dict(zip(columns, row, strict=False)) for row in rows]
        may_lack = (column for name, column in columns.items() if self._assumed[name] is None)
        if self._conditional or any(None in column for column in may_lack):
            for position, point in enumerate(points):
                found = mistakes.get(position, {})
                self._check_conditions(point, found, {})
                if found:
                    mistakes[position] = found
        return points, mistakes

    def points(
        self, given: Iterable[Mapping[str, object]], advice: str, *, to_make: bool = False
    ) -> list[Point]:
        """Whole points, or an error that lists every mistake and ends with the advice."""
        read = [self.point(one, to_make=to_make) for one in given]
        lines = (
            f"point {number}: {sentence}"
            for number, (_, mistakes) in enumerate(read, 1)
            for sentence in mistakes.values()
        )
        refuse(lines, advice)
        return [point for point, _ in read]

    def dosed(self, planned: Point, given: Mapping[str, object]) -> tuple[Point, Mistakes]:
        """The point that was really made, from the plan and the values that differ from it."""
        changed = {
            name: value
            for name, value in given.items()
            if name not in planned or not same_value(value, planned[name])
        }
        if not changed:
            return planned, {}
        # A job from an earlier version of the problem may have a variable that is now gone.
        gone: Point = {
            name: value
            for name, value in changed.items()
            if name in planned
            and name not in self._columns
            and isinstance(value, int | float | str)
        }
        stated = {k: v for k, v in changed.items() if v is not None and k not in gone}
        values, mistakes = self.values(stated)
        point = planned | gone | values
        self._clear_absent(point)
        for name in changed.keys() - self._columns.keys() - gone.keys():
            mistakes[name] = self._unknown(name)
        for name, variable in self._columns.items():
            erased = name in changed and changed[name] is None
            arisen = not variable.exists(planned) and point.get(name) is None
            if variable.is_measured:
                point = point | {name: None} if erased else point
            elif (erased or arisen) and variable.exists(point):
                mistakes.setdefault(name, f"{name} needs a value. Give what was really used.")
        return point, mistakes

    def results(self, given: Mapping[str, float]) -> Mistakes:
        """The results that are of no objective, or outside what can be measured."""
        mistakes = {}
        for name, value in given.items():
            if not (objective := self._objectives.get(name)):
                mistakes[name] = f"{name!r} is not an objective.{suggest(name, self._objectives)}"
            elif objective.formula:
                mistakes[name] = f"{name} is computed by its formula, and cannot be told."
            elif mistake := outside_range(name, value, objective.range):
                mistakes[name] = mistake
        return mistakes

    def values(
        self, given: Mapping[str, object], new_labels: bool = False
    ) -> tuple[Point, Mistakes]:
        """Some of a point's values, each checked on its own."""
        values: Point = {}
        mistakes = {}
        for name, value in given.items():
            known = self._known.get(name) if type(value) is float else None
            try:
                if known is None:
                    values[name] = self._value(name, value, new_labels)
                elif value in known:
                    values[name] = known[value]
                else:
                    values[name] = known[value] = self._value(name, value, new_labels)
            except ValueError as error:
                mistakes[name] = str(error)
        return values, mistakes

    def _column(
        self, name: str, given: Sequence[float | str | None], new_labels: bool
    ) -> tuple[list[Value], dict[int, str]]:
        """The checked values, and a sentence for the position of each that is at fault."""
        checked: dict[float | str | None, Value] = dict.fromkeys(given, self._assumed[name])
        sentences: dict[object, str] = {}
        for value in checked:
            try:
                if value is not None:
                    checked[value] = self._value(name, value, new_labels)
            except ValueError as error:
                sentences[value] = str(error)
        if 0 in checked:  # The first of 0.0 and -0.0 stands for both, as stored rows' ids expect.
            checked[0] = self._known[name].setdefault(0, checked[0])
        at_fault = enumerate(given) if sentences else ()
        return (
            list(map(checked.__getitem__, given)),
            {position: sentences[value] for position, value in at_fault if value in sentences},
        )

    def _value(self, name: str, value: object, new_labels: bool) -> Value:
        if (check := self._numbers.get(name)) is None:
            return self._label(name, value, new_labels)
        if type(value) is not float:  # Nearly always it is, and the general test is slow.
            if isinstance(value, bool) or not isinstance(value, Real):
                raise ValueError(f"{name} is {value!r}, but takes a number.")
            value = float(value)
        if not math.isfinite(value):
            raise ValueError(f"{name} is {value!r}, which is not a finite number.")
        return check(value)

    def _label(self, name: str, value: object, new_labels: bool) -> str:
        if not isinstance(variable := self._columns.get(name), Categorical):
            raise ValueError(self._unknown(name))
        if not isinstance(value, str):
            raise ValueError(f"{name} is {value!r}, but takes a label.")
        # A lot that has just been opened must not hold its results back.
        if value not in self._labels[name] and not (new_labels or variable.is_measured):
            hint = suggest(value, variable.values)
            raise ValueError(f"{value!r} is not a value of {name}.{hint}")
        return str(value)

    def _unknown(self, name: str) -> str:
        return f"{name!r} is not a variable or component.{suggest(name, self._columns)}"

    def _check_conditions(self, point: Point, mistakes: Mistakes, demanded: Point) -> None:
        """Clears the variables that do not exist there, and adds the mistakes that this shows.

        It is one if a variable exists without a value, or is cleared though its value is demanded.
        """
        self._clear_absent(point)
        for name, variable in self._columns.items() if None in point.values() else ():
            if name in self._observed:
                if name in demanded:
                    mistakes[name] = (
                        f"{name} is measured. Leave it out, and tell it with the result."
                    )
            elif point[name] is None and variable.exists(point):
                mistakes.setdefault(name, f"{name} needs a value.")
            elif point[name] is None and demanded.get(name):
                mistakes[name] = f"{name} does not exist there."

    def _clear_absent(self, point: Point) -> None:
        """Clearing one variable can end another that depends on it."""
        while absent := [
            name
            for name in self._conditional
            if point.get(name) is not None and not self._columns[name].exists(point)
        ]:
            point.update(dict.fromkeys(absent))


def outside_range(name: str, value: float, limits: tuple[float, float] | None) -> str | None:
    """A sentence if the value is not one that can be measured."""
    if limits and not (at_least(value, limits[0]) and at_least(limits[1], value)):
        return f"{name} is {value:g}, outside its range of {limits[0]:g} to {limits[1]:g}."
    return None


def same_value(told: object, known: object) -> bool:
    """Whether two values differ by no more than the digits that a spreadsheet or a robot drops."""
    if not (isinstance(told, int | float) and isinstance(known, int | float)):
        return told == known
    return math.isclose(told, known, rel_tol=ROUND_OFF)


def _number_check(variable: Variable, name: str, totals: Mapping[str, float]) -> NumberCheck:
    if isinstance(variable, Discrete):
        return _level_check(variable)
    if isinstance(variable, Mixture):
        return _amount_check(variable, name, totals[variable.name])
    assert isinstance(variable, Range)
    return _range_check(variable)


def _level_check(variable: Discrete) -> NumberCheck:
    levels = variable.values
    span = max(levels) - min(levels)
    is_whole = all(level.is_integer() for level in levels)

    def check(value: float) -> int | float:
        value = _snapped(value, levels, span)
        return int(value) if is_whole and value.is_integer() else value

    return check


def _amount_check(mixture: Mixture, name: str, total: float) -> NumberCheck:
    """`total` is the most that the mixture can sum to."""
    marks = [0.0, total, mixture.min_amount, *mixture.bounds.get(name, ())]
    step = mixture.step
    least = -READING * total
    most = (1 + WEIGHING) * total

    def check(value: float) -> float:
        if not least <= value <= most:
            raise ValueError(
                f"{name} is {value:g}, which is impossible in a mixture whose total is {total:g}."
            )
        if value <= 0:  # A balance can show a little less than nothing.
            return 0.0
        return _snapped(value, _with_nearest_step(marks, value, 0, step), total)

    return check


def _range_check(variable: Range) -> NumberCheck:
    low, high = variable.bounds
    step = variable.step
    span = 0 if variable.log else high - low
    is_whole = isinstance(variable, Integer)

    def check(value: float) -> int | float:
        value = _snapped(value, _with_nearest_step([low, high], value, low, step), span)
        return int(value) if is_whole and value.is_integer() else value

    return check


def _with_nearest_step(
    bounds: list[float], value: float, origin: float, step: float | None
) -> list[float]:
    """A bound stands in for a step that misses it by round-off, which might be outside it."""
    if not step or abs(value - origin) > 1e15 * step:
        return bounds
    nearest = origin + step * round((value - origin) / step)
    if any(abs(nearest - bound) <= 1e-7 * step for bound in bounds):
        return bounds
    # Rounded, or three steps of 0.1 would be 0.30000000000000004. A step of pi / 2 keeps 12 digits.
    size = max(abs(origin), abs(nearest), step)
    digits = max(9 - math.floor(math.log10(step)), 11 - math.floor(math.log10(size)))
    return [without_round_off(round(nearest, digits)), *bounds]


def _snapped(value: float, marks: Sequence[float], span: float) -> float:
    """The span of the variable's values tells round-off near 0 from a small amount."""
    nearest = None
    least_gap = 2 * ROUND_OFF * abs(value) + 2e-14 * span  # No mark that is further can be close.
    for mark in marks:
        if abs(mark - value) < least_gap or mark == value:
            nearest = mark
            least_gap = abs(mark - value)
    if nearest is None:
        return value
    close = math.isclose(value, nearest, rel_tol=ROUND_OFF, abs_tol=1e-14 * span)
    return nearest + 0.0 if close and (not span or least_gap < 1e-3 * span) else value
