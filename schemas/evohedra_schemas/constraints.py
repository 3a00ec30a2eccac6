"""The constraints of a problem. Each describes itself, for messages about it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Count, Keyword, Label, Whole
from evohedra_schemas.field_types import Labels, Positive, Size, When, lower_type
from evohedra_schemas.formulas import FormulaText
from evohedra_schemas.mistakes import wrong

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
    """The lowest that it may be."""
    max: Size | None = None
    """The highest that it may be. Make it equal to `min` to fix it."""
    when: When = {}
    """The rule holds only where each categorical or discrete variable named here has one of the
    listed values. By default it holds everywhere."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise wrong("max", "it has no limit. Give min, max or both.", "no-limit")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise wrong(
                "max", f"min {self.min:g} is above max {self.max:g}. Swap them.", "reversed"
            )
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
            raise wrong(
                "present", "it would forbid everything. Give when, present or both.", "forbids-all"
            )
        return self

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        return f"no {' with '.join(self.present or ['point'])}{_describe_when(self.when)}"


class Formula(_Bounded):
    """A limit on any formula of the recipe.

    Example:
        >>> Formula(formula="solvent * cure_T", max=6000).describe()
        'solvent * cure_T is at most 6000'
    """

    type: Literal["formula"] = "formula"
    """The kind of constraint. A problem file or a dict must give it."""
    formula: FormulaText
    """Arithmetic on variables, components, derived values and descriptors."""

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        return f"{self.formula} is {self._limits()}{_describe_when(self.when)}"


class Distinct(Contract):
    """A limit on how many different settings of some variables a batch has.

    Example:
        >>> Distinct(of=["metals", "support"], max=20).describe()
        'a batch has at most 20 different settings of metals, support'
    """

    type: Literal["distinct"] = "distinct"
    """The kind of constraint. A problem file or a dict must give it."""
    of: Labels
    """The variables that are costly to change, such as those that make up a sample."""
    max: Annotated[Count, Field(le=MAX_COUNT)]
    """The most settings in a batch. They share its jobs as evenly as they can."""

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        return f"a batch has at most {self.max} different settings of {', '.join(self.of)}"


class Stock(Contract):
    """A limit on what the jobs of a batch, or of the whole campaign, use up together.

    Example:
        >>> Stock(formula="0.05 * Cs", max=20).describe()
        'the campaign uses at most 20 of 0.05 * Cs'
    """

    type: Literal["stock"] = "stock"
    """The kind of constraint. A problem file or a dict must give it."""
    formula: FormulaText
    """What one job uses up. If it names only variables of a `distinct` rule, it is what one sample
    uses, however many of a batch's jobs test that sample."""
    each_job: bool = False
    """Whether every job uses it all the same, as when each test consumes a portion."""
    max: Positive
    """What there is in all."""
    per: Annotated[Literal["campaign", "batch"], Keyword] = "campaign"
    """Whether that is for the whole campaign, or for each batch anew."""
    when: When = {}
    """Only jobs count in which each categorical or discrete variable named here has one of the
    listed values. By default all do."""

    def describe(self) -> str:
        """The rule in words, as messages give it."""
        user = "the campaign" if self.per == "campaign" else "a batch"
        return f"{user} uses at most {self.max:g} of {self.formula}{_describe_when(self.when)}"


Constraint = Annotated[
    Linear | CountOf | Forbid | Formula | Distinct | Stock,
    Field(discriminator="type"),
    BeforeValidator(lower_type),
]
