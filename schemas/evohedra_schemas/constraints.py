"""The constraints of a problem. Each describes itself, for messages about it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evohedra_schemas.base import Contract, Label, Whole
from evohedra_schemas.variables import Labels, Size, When, lower_type


def _describe_when(when: When) -> str:
    clauses = (
        f"{name} is {' or '.join(v if isinstance(v, str) else f'{v:g}' for v in values)}"
        for name, values in when.items()
    )
    return f" when {' and '.join(clauses)}" if when else ""


class _Bounded(Contract):
    min: Size | None = None
    max: Size | None = None
    when: When = {}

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
    type: Literal["linear"] = "linear"
    terms: Annotated[dict[Label, Size], Field(min_length=1)]

    def describe(self) -> str:
        terms = (
            name if factor == 1 else f"{factor:g} {name}" for name, factor in self.terms.items()
        )
        return f"{' + '.join(terms)} is {self._limits()}{_describe_when(self.when)}"


class CountOf(_Bounded):
    type: Literal["count"] = "count"
    of: Labels
    min: Annotated[Whole, Field(ge=0, le=10**6)] | None = None
    max: Annotated[Whole, Field(ge=0, le=10**6)] | None = None

    def describe(self) -> str:
        return f"{self._limits()} of {', '.join(self.of)}{_describe_when(self.when)}"


class Forbid(Contract):
    """No point may match `when` and contain all of `present`."""

    type: Literal["forbid"] = "forbid"
    when: When = {}
    present: Labels | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.when and not self.present:
            raise ValueError("it would forbid everything. Give when, present or both.")
        return self

    def describe(self) -> str:
        return f"no {' with '.join(self.present or ['point'])}{_describe_when(self.when)}"


Constraint = Annotated[
    Linear | CountOf | Forbid, Field(discriminator="type"), BeforeValidator(lower_type)
]
