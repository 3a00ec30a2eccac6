"""The variables of a problem."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Label, Number, Whole

MAX_VALUES = 1000
MAX_MAGNITUDE = 1e12
MAX_STEPS = 1e9


def repeated(items: Iterable[object]) -> object | None:
    return next((item for item, count in Counter(items).items() if count > 1), None)


def _distinct(items: tuple[object, ...]) -> tuple[object, ...]:
    if (twice := repeated(items)) is not None:
        raise ValueError(f"{twice!r} is listed twice. Remove one.")
    return items


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def lower_type(value: object) -> object:
    """Lets the `type` that picks a class be written in any letter case."""
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        return {**value, "type": value["type"].strip().lower()}
    return value


Size = Annotated[Number, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Positive = Annotated[Number, Field(gt=0, le=MAX_MAGNITUDE)]
Labels = Annotated[
    tuple[Label, ...], Field(min_length=1, max_length=MAX_VALUES), AfterValidator(_distinct)
]
When = dict[
    Label, Annotated[tuple[Label | Number, ...], Field(min_length=1), BeforeValidator(_listed)]
]
"""Holds where every named variable has one of the values listed for it."""


class _Variable(Contract):
    name: Label
    when: When = {}
    shared: bool = False
    assume: Label | Size | None = None
    """The value that it had in the results that do not say."""

    def exists(self, point: Mapping[str, object]) -> bool:
        return not self.when or all(point.get(name) in values for name, values in self.when.items())

    @model_validator(mode="after")
    def _check_sharing(self) -> Self:
        if self.shared and self.when:
            raise ValueError("a shared variable must always exist. Remove shared or when.")
        return self


class Categorical(_Variable):
    type: Literal["categorical"] = "categorical"
    values: Labels


class Discrete(_Variable):
    type: Literal["discrete"] = "discrete"
    values: Annotated[
        tuple[Size, ...], Field(min_length=1, max_length=MAX_VALUES), AfterValidator(_distinct)
    ]

    def listed(self, value: str | float) -> str | float:
        """The listed value that differs from this one only by floating-point error; else itself."""
        if isinstance(value, str) or value in self.values:
            return value
        nearest = min(self.values, key=lambda level: abs(level - value))
        # Error near 0 is a share of the other values, as in 0.3 - 3 * 0.1.
        at_zero = 1e-14 * max(map(abs, self.values)) if 0 in (value, nearest) else 0
        # Single precision errs by at most 6e-8.
        return nearest if math.isclose(value, nearest, rel_tol=1e-7, abs_tol=at_zero) else value

    def twins(self) -> tuple[float, float] | None:
        """Two listed values that differ only by floating-point error, if there are any."""
        neighbours = itertools.pairwise(sorted(self.values))
        return next((pair for pair in neighbours if math.isclose(*pair, rel_tol=1e-14)), None)


class Range(_Variable):
    bounds: tuple[Size, Size]
    step: Positive | None = None
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.bounds
        if low > high:
            raise ValueError(f"bounds run from {low:g} down to {high:g}. Put the lower one first.")
        if self.log and low <= 0:
            raise ValueError(f"a log scale cannot start at {low:g}. Use a lower bound above 0.")
        if self.step and 0 < high - low < self.step * (1 - 1e-9):
            raise ValueError(f"step {self.step:g} is wider than the bounds. Use a smaller step.")
        _check_steps(high - low, self.step)
        return self


class Continuous(Range):
    type: Literal["continuous"] = "continuous"


class Integer(Range):
    type: Literal["integer"] = "integer"
    step: Positive = 1

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if any(number % 1 for number in (*self.bounds, self.step)):
            raise ValueError('bounds and step must be whole. Or use type = "continuous".')
        return self


class Mixture(_Variable):
    type: Literal["mixture"] = "mixture"
    components: Labels
    total: Positive = 1
    active: tuple[Whole, Whole] | None = None
    min_amount: Annotated[Size, Field(ge=0)] = 0
    step: Positive | None = None
    bounds: dict[Label, tuple[Size, Size]] = {}

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.assume is not None:
            raise ValueError("a mixture takes no assume: a component that is not given is 0.")
        for name, (low, high) in self.bounds.items():
            if name not in self.components:
                raise ValueError(f"bounds name {name!r}, which is not one of its components.")
            if not 0 <= low <= min(high, self.total):
                raise ValueError(
                    f"the bounds of {name} are [{low:g}, {high:g}]. "
                    f"Put the lower one first, between 0 and the total of {self.total:g}."
                )
        return self

    @model_validator(mode="after")
    def _check_total(self) -> Self:
        fewest, most = self.active or (1, len(self.components))
        if not 0 <= fewest <= min(most, len(self.components)) or most < 1:
            raise ValueError(
                f"active = [{fewest}, {most}] does not fit {len(self.components)} components. "
                "Give the fewest and the most that may be non-zero."
            )
        _check_steps(self.total, self.step)
        if self.step and not math.isclose(round(self.total / self.step) * self.step, self.total):
            raise ValueError(
                f"steps of {self.step:g} cannot sum to {self.total:g}. Change step or total."
            )
        fewest = max(fewest, 1)
        if fewest * self.min_amount > self.total * (1 + 1e-9):
            raise ValueError(
                f"{fewest} component{'s' * (fewest > 1)} of at least {self.min_amount:g} "
                f"cannot sum to {self.total:g}. Lower min_amount or active."
            )
        return self


def _check_steps(width: float, step: float | None) -> None:
    if step and width / step > MAX_STEPS:
        raise ValueError(f"step {step:g} makes over {MAX_STEPS:,.0f} steps. Use a wider step.")


Variable = Annotated[
    Categorical | Discrete | Continuous | Integer | Mixture,
    Field(discriminator="type"),
    BeforeValidator(lower_type),
]
