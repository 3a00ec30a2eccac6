"""What pipetting means for a problem's amounts: their steps, their least values, and their sum.

An amount with no step of its own gets the one that is one resolution in volume, so that it is
pipetted exactly. That cannot be had for a step that the user gives, or for the one step of a
mixture whose stocks differ. The search then stays on those steps, and a job shows the amount that
the rounded volume really gives.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from evohedra_schemas.base import Point, without_round_off
from evohedra_schemas.constraints import Forbid, Linear
from evohedra_schemas.errors import InputError
from evohedra_schemas.pipetting import Dispense, Volumes
from evohedra_schemas.problem import Problem
from evohedra_schemas.variables import Categorical, Discrete, Mixture, Range

MAX_VOLUME_RULES = 200
MIN_RESOLUTIONS_PER_STEP = 2
"""With fewer, two steps could be rounded to one volume."""
MIN_EXACT_STEPS = 100
"""A mixture's step that needs no rounding is preferred if the total has at least so many."""

_SLACK = 1e-7


@dataclass(frozen=True)
class Grid:
    """The amounts of one variable or component that can be pipetted."""

    least: float
    """The smallest amount above 0."""
    step: float
    """0 for a discrete variable."""
    origin: float
    rounding_error: float
    """The most by which a real amount differs from its step. 0 if it is exact."""


class Dosing:
    """Raises `InputError` if the steps of a problem cannot be pipetted."""

    def __init__(self, problem: Problem, volumes: Volumes) -> None:
        self._problem = problem
        self._volumes = volumes
        self._has_solvent = bool(problem.pipetting and problem.pipetting.solvent)
        self._factors: dict[str, list[float]] = {}
        """For each amount, the microlitres per unit of each stock that can supply it."""
        for dispense in volumes.dispenses:
            if dispense.of:
                self._factors.setdefault(dispense.of, []).append(dispense.microlitres)
        self.grids: dict[str, Grid] = {}
        for variable in problem.variables:
            if isinstance(variable, Mixture):
                self.grids |= self._mixture_grids(variable)
            elif variable.name in self._factors and not isinstance(variable, Categorical):
                self.grids[variable.name] = self._single_grid(variable)

    def volumes_of(self, point: Point) -> dict[str, float]:
        """The rounded microlitres of each stock solution that a recipe has."""
        dispenses = (one for one in self._volumes.dispenses if _applies(one, point))
        found = {dispense.stock: self._volume(dispense, point) for dispense in dispenses}
        return {stock: volume for stock, volume in found.items() if volume}

    def as_pipetted(self, point: Point) -> Point:
        """The recipe with the amounts that its rounded volumes give."""
        digits = max(6, math.ceil(math.log10(self._volumes.well / self._volumes.resolution)) + 2)
        rounded = {}
        for one in self._volumes.dispenses:
            if one.of and self.grids[one.of].rounding_error and _applies(one, point):
                amount = self._volume(one, point) / one.microlitres
                if not math.isclose(amount, cast(float, point[one.of])):
                    shown = float(f"{amount:.{digits}g}")
                    low, high = self._bounds(one.of)
                    # Dropping digits must not cross a bound either.
                    rounded[one.of] = shown if low <= shown <= high else amount
        return point | rounded

    def describe(self, rule: Linear | Forbid) -> str:
        volumes = self._volumes
        need = f"leave {volumes.least:g} uL for the solvent in" if self._has_solvent else "fill"
        return (
            f"pipetting (the stocks must {need} a well of {volumes.well:g} uL: {rule.describe()})"
        )

    def volume_rules(self) -> Iterator[Linear | Forbid]:
        """The stock solutions leave room for one dispense of solvent, or else fill the well."""
        volumes = self._volumes
        has_solvent = self._has_solvent
        inexact = sum(bool(grid.rounding_error) for grid in self.grids.values())
        room = volumes.well - has_solvent * (volumes.least + inexact * volumes.resolution)
        if not has_solvent or self._volume_range(volumes.dispenses)[1] > room:
            for when, dispenses, is_complete in self._cases():
                least = room if is_complete and not has_solvent else 0
                low, high = self._volume_range(dispenses)
                if low < least - _SLACK or high > room + _SLACK:
                    yield _volume_rule(dispenses, least, room, when)

    def _volume(self, dispense: Dispense, point: Point) -> float:
        resolution = self._volumes.resolution
        amount = cast(float, point[dispense.of]) if dispense.of else 1
        per_unit = dispense.microlitres / resolution
        count = round(amount * per_unit)
        if dispense.of:  # Rounding must not cross a bound.
            low, high = self._bounds(dispense.of)
            fewest = math.ceil(low * per_unit - _SLACK)
            most = math.floor(high * per_unit + _SLACK)
            count = min(max(count, fewest), most) if fewest <= most else count
        return without_round_off(count * resolution)

    def _bounds(self, name: str) -> tuple[float, float]:
        variable = self._problem.columns[name]
        if isinstance(variable, Mixture):
            total = self._problem.totals[variable.name]
            low, high = variable.bounds.get(name, (0, total))
            return max(low, variable.min_amount), min(high, total)
        if isinstance(variable, Discrete):
            return min(variable.values), max(variable.values)
        return cast(Range, variable).bounds

    def _single_grid(self, variable: Range | Discrete) -> Grid:
        name = variable.name
        factors = self._factors[name]
        if isinstance(variable, Discrete):
            return self._grid(name, 0, 0, variable.values)
        if variable.step and self._is_coarse_enough(variable.step, factors):
            low = variable.bounds[0]
            return self._grid(name, variable.step, low, [variable.step, low])
        self._refuse_new_step(variable)
        finest = self._volumes.resolution / min(factors)
        step = finest if self._is_exact([finest], factors) else MIN_RESOLUTIONS_PER_STEP * finest
        return self._grid(name, step, 0, [step])

    def _mixture_grids(self, mixture: Mixture) -> dict[str, Grid]:
        names = [name for name in mixture.components if name in self._factors]
        factors = [factor for name in names for factor in self._factors[name]]
        step = mixture.step or 0
        if names and not (step and self._is_coarse_enough(step, factors)):
            self._refuse_new_step(mixture)
            step = self._mixture_step(mixture, factors)
        return {name: self._grid(name, step, 0, [step]) for name in names}

    def _mixture_step(self, mixture: Mixture, factors: Sequence[float]) -> float:
        total = self._problem.totals[mixture.name]
        counts = {total * min(factors) / self._volumes.resolution}
        counts |= {digit * 10**power for digit in (1, 2, 5) for power in range(9)}
        steps = [total / round(count) for count in sorted(counts)[::-1] if _is_whole(count)]
        steps = [step for step in steps if _is_whole(step / (mixture.step or step))]
        exact = (s for s in steps if self._is_exact([s], factors) and s * MIN_EXACT_STEPS <= total)
        usable = (step for step in steps if self._is_coarse_enough(step, factors))
        return next(itertools.chain(exact, usable), total)

    def _grid(self, name: str, step: float, origin: float, marks: Sequence[float]) -> Grid:
        """`marks` are the amounts of which all others are made up."""
        factors = self._factors[name]
        error = 0 if self._is_exact(marks, factors) else self._volumes.resolution / min(factors)
        return Grid(self._volumes.least / min(factors), step, origin, error)

    def _is_exact(self, amounts: Sequence[float], factors: Sequence[float]) -> bool:
        volumes = (amount * factor for amount in amounts for factor in factors if amount)
        return all(_is_whole(volume / self._volumes.resolution) for volume in volumes)

    def _is_coarse_enough(self, step: float, factors: Sequence[float]) -> bool:
        least = MIN_RESOLUTIONS_PER_STEP * self._volumes.resolution - _SLACK
        return step * min(factors) >= least or self._is_exact([step], factors)

    def _refuse_new_step(self, variable: Range | Mixture) -> None:
        """The steps of a nested mixture and of its total must go on fitting each other."""
        nested = {
            name
            for one in self._problem.variables
            if isinstance(one, Mixture) and isinstance(one.total, str)
            for name in (one.name, self._problem.columns[one.total].name)
        }
        if variable.name in nested:
            least = MIN_RESOLUTIONS_PER_STEP * self._volumes.resolution
            raise InputError(
                f"{variable.name}: to be pipetted as part of a nested mixture, it needs a step of "
                f"at least {least:g} uL of each stock solution."
            )

    def _cases(self) -> Iterator[tuple[dict[str, list[str]], list[Dispense], bool]]:
        """For each choice of labels: its `when`, its dispenses, and whether no more can apply."""
        dispenses = self._volumes.dispenses
        categories = list(dict.fromkeys(one.category for one in dispenses if one.category))
        choices = [self._alike_labels(category) for category in categories]
        if math.prod(map(len, choices)) > MAX_VOLUME_RULES:
            raise InputError(
                f"pipetting: the labels' stock solutions fill a well in over {MAX_VOLUME_RULES} "
                "ways. Give more of them the same concentration."
            )
        for chosen in itertools.product(*choices):
            when = {name: labels for name, labels in zip(categories, chosen, strict=True) if labels}
            firsts = {labels[0] for labels in when.values()}
            used = [one for one in dispenses if not one.category or one.stock in firsts]
            yield when, used, len(when) == len(categories)

    def _alike_labels(self, category: str) -> list[list[str]]:
        """Labels that take the same volumes share a rule. An empty list stands for its absence."""
        groups: dict[object, list[str]] = {}
        for one in self._volumes.dispenses:
            if one.category == category:
                groups.setdefault((one.of, one.microlitres), []).append(one.stock)
        may_be_absent = bool(self._problem.columns[category].when)
        return [*groups.values(), []] if may_be_absent else list(groups.values())

    def _volume_range(self, dispenses: Sequence[Dispense]) -> tuple[float, float]:
        """Volumes that no recipe falls below or exceeds. Of a category, the largest counts."""
        terms: dict[str, float] = {}
        fixed: dict[str, float] = {}
        for one in dispenses:
            largest = terms if one.of else fixed
            key = one.of or one.category or one.stock
            largest[key] = max(largest.get(key, 0), one.microlitres)
        low = high = sum(fixed.values())
        for variable in self._problem.variables:
            if isinstance(variable, Mixture):
                factors = [terms.get(name, 0) for name in variable.components]
                total = self._problem.totals[variable.name]
                is_certain = not (variable.when or isinstance(variable.total, str))
                low += is_certain * total * min(factors)
                high += total * max(factors)
            elif variable.name in terms:
                high += self._bounds(variable.name)[1] * terms[variable.name]
        return low, high


def dosing_of(problem: Problem) -> Dosing | None:
    volumes = problem.pipetting.volumes if problem.pipetting else None
    return Dosing(problem, volumes) if volumes else None


def _applies(dispense: Dispense, point: Point) -> bool:
    is_chosen = not dispense.category or point.get(dispense.category) == dispense.stock
    return is_chosen and (not dispense.of or bool(point.get(dispense.of)))


def _is_whole(number: float) -> bool:
    return number > 1 - _SLACK and math.isclose(number, round(number), rel_tol=1e-10)


def _volume_rule(
    dispenses: Sequence[Dispense], least: float, most: float, when: Mapping[str, list[str]]
) -> Linear | Forbid:
    terms = {one.of: one.microlitres for one in dispenses if one.of}
    fixed = sum(one.microlitres for one in dispenses if not one.of)
    if terms:
        limits = {"min": least - fixed if least else None, "max": most - fixed}
        return Linear.model_validate({"terms": terms, "when": when, **limits})
    if not when:
        raise InputError(f"pipetting: the fixed amounts take {fixed:g} uL, and not {most:g}.")
    return Forbid.model_validate({"when": when})
