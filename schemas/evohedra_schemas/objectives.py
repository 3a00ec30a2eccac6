"""What is measured or computed of a recipe, and what is wanted of it."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, model_validator

from evohedra_schemas import grades
from evohedra_schemas.base import Contract, Keyword, Label, ListOf, Number
from evohedra_schemas.formulas import FormulaText
from evohedra_schemas.mistakes import wrong

Side = Literal["<", ">"]
"""Marks a result that is only a bound: the true value is below it, or above it."""
SIGN_OF: dict[Side | None, int] = {"<": -1, None: 0, ">": 1}
"""Which way the true value lies from the one that was told."""
_LEVEL_REACH = 0.499
"""Just under a half, so that replicates in two neighbouring levels do not pass as the better."""


def at_least(value: float | None, limit: float | None) -> bool:
    """Round-off aside: 0.1 + 0.7 is at least 0.8. Nothing falls short where either is missing."""
    return value is None or limit is None or value >= limit or math.isclose(value, limit)


class Objective(Contract):
    """Something that you measure or compute, with a goal, a limit, or both.

    With neither, it is only recorded, and formulas can use it.

    Example:
        >>> product = Objective(name="yield", goal="maximize", range=(0, 100))
        >>> purity = Objective(name="purity", min=95)
        >>> viscosity = Objective(name="viscosity", goal="match", value=250)
        >>> economy = Objective(name="yield per euro", goal="maximize", formula="yield / cost")
        >>> appearance = Objective(name="appearance", levels=["clear", "hazy", "solid"], max="hazy")
    """

    name: Label
    """What it is called in results and sheets."""
    was: Label | None = None
    """Its name so far, to rename it in an update. Its results follow it."""
    goal: Annotated[Literal["maximize", "minimize", "match"], Keyword] | None = None
    """Which way is better. Leave it out for an objective that only has a limit."""
    value: Number | None = None
    """The value to come close to, for the goal `match`."""
    formula: FormulaText | None = None
    """How it follows from variables, derived values and other objectives. It is then never told."""
    min: Number | None = None
    """The lowest acceptable value. A result below it is stored, but is never called the best."""
    max: Number | None = None
    """The highest acceptable value. A result above it is stored, but is never called the best."""
    range: tuple[Number, Number] | None = None
    """The lowest and the highest value that can be measured at all, such as 0 and 100 for a yield.
    A result outside it is refused."""
    levels: Annotated[ListOf[Label], Field(min_length=2, max_length=grades.MAX_LEVELS)] | None = (
        None
    )
    """The grades in which it is told, from the lowest to the highest, such as `["no", "yes"]`. Then
    `min`, `max` and `value` name a level too. As a number, a level is its place, from 0."""
    over: Annotated[Literal["mean", "worst"], Keyword] | None = None
    """Whether its mean or its worst value counts, over all contexts and tolerances. By default that
    is the mean if it has a goal, and else the worst."""

    @model_validator(mode="before")
    @classmethod
    def _read_levels(cls, data: object) -> object:
        if not (isinstance(data, Mapping) and isinstance(data.get("levels"), list | tuple)):
            return data
        levels = list(map(grades.as_text, data["levels"]))
        if len({level.casefold() for level in levels}) < max(len(levels), 2):
            raise wrong(
                "levels", "levels needs two or more, which differ in more than letter case."
            )
        named = [key for key in ("min", "max", "value") if data.get(key) is not None]
        places = {key: grades.place_of(levels, data[key]) for key in named}
        return {**data, "levels": levels, **places}

    @field_serializer("min", "max", "value")
    def _as_written(self, number: float | None) -> float | str | None:
        return None if number is None else self.shown(number)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.levels and (self.range or self.formula):
            raise wrong("levels", "with levels, it can have no range and no formula.")
        if self.range and self.range[0] >= self.range[1]:
            low, high = self.range
            raise wrong(
                "range",
                f"range runs from {low:g} to {high:g}. Put the lower end first.",
                "reversed",
            )
        if self.range and not (
            at_least(self.range[1], self.min) and at_least(self.max, self.range[0])
        ):
            raise wrong(
                "range", "no value within its range can meet its limit. Change one of them."
            )
        if (self.goal == "match") != (self.value is not None):
            raise wrong(
                "value", 'goal = "match" and value go together. Give both or neither.', "no-value"
            )
        if self.value is not None and self.within_range(self.value) != self.value:
            raise wrong("value", f"value {self.value:g} is outside its range. Change one of them.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise wrong(
                "max",
                f"min {self.text(self.min)} is above max {self.text(self.max)}. Swap them.",
                "reversed",
            )
        return self

    def shown(self, value: float) -> float | str:
        """A result as it is told: its level if there are levels, and else the number itself.

        Args:
            value: The result as it is stored.
        """
        return grades.level_at(self.levels, value) if self.levels else value

    def text(self, value: float) -> str:
        """The same, for a sentence.

        Args:
            value: The result as it is stored.
        """
        return grades.level_at(self.levels, value) if self.levels else f"{value:g}"

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest acceptable number. A level reaches halfway to the next."""
        margin = _LEVEL_REACH if self.levels else 0
        low = -math.inf if self.min is None else self.min - margin
        high = math.inf if self.max is None else self.max + margin
        if self.levels:  # A model may predict beyond the ends of the list.
            return low if low > 0 else -math.inf, high if high < len(self.levels) - 1 else math.inf
        return low, high

    @property
    def counts_worst(self) -> bool:
        """Whether its worst value over all contexts and tolerances counts, and not its mean."""
        return self.over == "worst" if self.over else self.is_wanted and not self.goal

    @property
    def is_wanted(self) -> bool:
        """Whether it has a goal or a limit."""
        return (self.goal, self.min, self.max) != (None, None, None)

    def far_end(self, side: Side) -> float:
        """How far the true value of a result that is only a bound may lie.

        Args:
            side: `<` or `>`, as the result has it.
        """
        low, high = self.range or (-math.inf, math.inf)
        return low if side == "<" else high

    def accepts(self, value: float | None) -> bool:
        """Whether a result meets the limits `min` and `max`.

        Args:
            value: The result, or None if it is missing. A missing result meets no limit.
        """
        if value is None:
            return self.min is None and self.max is None
        low, high = self.limits
        return at_least(value, low) and at_least(high, value)

    def within_range(self, value: float) -> float:
        """The nearest value that can be measured.

        Args:
            value: A value that may lie outside `range`, such as a prediction.
        """
        low, high = (0, len(self.levels) - 1) if self.levels else self.range or (value, value)
        return min(max(value, low), high)
