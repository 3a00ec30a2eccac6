"""The constraints of a problem. Each describes itself, for messages about it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Label, Whole
from evohedra_schemas.variables import Labels, Size, When, lower_type

MAX_COUNT = 10**6


def _describe_when(when: When) -> str:
    clauses = (
        f"{name} is {' or '.join(v if isinstance(v, str) else f'{v:g}' for v in values)}"
        for name, values in when.items()
    )
    return f" when {' and '.join(clauses)}" if when else ""


class _Bounded(Contract):
    """What the constraints with a lower or an upper limit have in common."""

    min: Size | None = None
    """The lowest that the sum may be."""
    max: Size | None = None
    """The highest that the sum may be. Make it equal to `min` to fix the sum."""
    when: When = {}
    """The rule holds only where each categorical or discrete variable named here has one of the
    listed values. By default it holds everywhere."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("it has no limit. Give min, max or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}. Swap them.")
        return self

    def _limits(self) -> str:
        if self.min == self.max:
            return f"exactly {self.min:g}"
        limits = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{word} {limit:g}" for word, limit in limits if limit is not None)


class Linear(_Bounded):
    """A limit on a weighted sum of amounts, such as a cost.

    Example:
        >>> Linear(terms={"Pt": 1, "Ir": 2}, max=30).describe()
        'Pt + 2 Ir is at most 30'
    """

    type: Literal["linear"] = "linear"
    """The kind of constraint. A problem file or a dict must give it."""
    terms: Annotated[dict[Label, Size], Field(min_length=1)]
    """The factor of each component or numeric variable in the sum, by name."""

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        terms = (
            name if factor == 1 else f"{factor:g} {name}" for name, factor in self.terms.items()
        )
        return f"{' + '.join(terms)} is {self._limits()}{_describe_when(self.when)}"


class CountOf(_Bounded):
    """A limit on how many of some ingredients a recipe contains.

    Example:
        >>> CountOf(of=["Ni", "Co", "Re"], max=1).describe()
        'at most 1 of Ni, Co, Re'
    """

    type: Literal["count"] = "count"
    """The kind of constraint. A problem file or a dict must give it."""
    of: Labels
    """The components, or variables that cannot be negative, to count. One counts if it is not 0."""
    min: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] | None = None
    """The fewest of them that a recipe may contain."""
    max: Annotated[Whole, Field(ge=0, le=MAX_COUNT)] | None = None
    """The most of them that a recipe may contain."""

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        return f"{self._limits()} of {', '.join(self.of)}{_describe_when(self.when)}"


class Forbid(Contract):
    """A combination that must not be made.

    It forbids the recipes that match `when` and contain all of `present`. To forbid each of several
    ingredients, write one rule for each.

    Example:
        >>> Forbid(when={"support": ["SiO2"]}, present=["Re"]).describe()
        'no Re when support is SiO2'
    """

    type: Literal["forbid"] = "forbid"
    """The kind of constraint. A problem file or a dict must give it."""
    when: When = {}
    """The values of categorical or discrete variables for which the rule holds. By default it holds
    everywhere."""
    present: Labels | None = None
    """The components or amounts that must not all be in one recipe. Without it, every recipe that
    matches `when` is forbidden."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.when and not self.present:
            raise ValueError("it would forbid everything. Give when, present or both.")
        return self

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        return f"no {' with '.join(self.present or ['point'])}{_describe_when(self.when)}"


Constraint = Annotated[
    Linear | CountOf | Forbid, Field(discriminator="type"), BeforeValidator(lower_type)
]
