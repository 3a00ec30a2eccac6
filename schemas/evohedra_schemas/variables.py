"""The variables of a problem."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from evohedra_schemas.base import Contract, Keyword, Label, ListOf, Whole
from evohedra_schemas.descriptors import ELEMENTS, Descriptors
from evohedra_schemas.field_types import (
    MAX_VALUES,
    Labels,
    Positive,
    Size,
    When,
    lower_type,
    no_repeats,
    one_complaint,
)
from evohedra_schemas.mistakes import wrong

MAX_LABELS = 100_000
MAX_STEPS = 1e9

_DOUBLE_ROUND_OFF = 1e-14
"""The relative error that a few operations in double precision can add up to."""
_SINGLE_ROUND_OFF = 1e-7
"""Single precision errs by at most 6e-8."""
_SLACK = 1e-9
"""Keeps round-off from refusing a step or an amount that just fits."""


def _checked_tolerance(given: object) -> object:
    if not isinstance(given, str):
        return given
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", given.strip())
    if not (found and 0 < float(found[1]) < 100):
        raise ValueError(
            f'should be a number, or a share below 100% such as "5%" (found {given[:60]!r}).'
        )
    return f"{found[1]}%"


Tolerance = Annotated[
    Positive | str,
    one_complaint("should be above 0 (found {found})."),
    BeforeValidator(_checked_tolerance),
]
Total = Annotated[
    Positive | Label,
    Field(union_mode="left_to_right"),
    one_complaint("should be a number above 0, or the name of an amount (found {found})."),
]


class _Variable(Contract):
    """What every kind of variable has."""

    name: Label
    """What it is called in points, sheets and constraints. Any text but `id` will do."""
    was: Label | None = None
    """Its name so far, to rename it in an update. Its jobs and results follow it."""
    when: When = {}
    """It exists only where each categorical or discrete variable named here has one of the listed
    values. Elsewhere it is None in a point, empty in a sheet and 0 in a constraint."""
    shared: bool = False
    """Whether a whole batch has one value of it, as with the temperature of one furnace. Evohedra
    chooses that value. A shared variable cannot have `when`."""
    assume: Label | Size | None = None
    """The value that it had in earlier results that do not give one. A mixture cannot have it."""
    role: Annotated[Literal["context", "measured"], Keyword] | None = None
    """Leave it out for what you choose. A `context`, such as the substrate, is one of several that
    the answer must all serve; the search chooses which to test. A `measured` variable, such as the
    humidity, is told with the result and learned from, and never suggested."""

    @property
    def is_measured(self) -> bool:
        """Whether it is told with the result, and so is no part of the recipe."""
        return self.role == "measured"

    def exists(self, point: Mapping[str, object]) -> bool:
        """Whether the variable exists at a point, going by its `when`.

        Args:
            point: The values of the variables, by name.
        """
        return not self.when or all(point.get(name) in values for name, values in self.when.items())

    @model_validator(mode="after")
    def _check_sharing(self) -> Self:
        if self.shared and self.when:
            raise wrong("shared", "a shared variable must always exist. Remove shared or when.")
        if self.role and self.when:
            raise wrong("role", f"a {self.role} variable must always exist. Remove role or when.")
        if self.is_measured and self.shared:
            raise wrong("shared", "a measured variable is never chosen, so it cannot be shared.")
        return self


class Categorical(_Variable):
    """A choice among labels that have no order, such as solvents.

    Example:
        >>> solvent = Categorical(name="solvent", values=["THF", "DMF", "water"])
        >>> described = Categorical(
        ...     name="solvent",
        ...     descriptors={"THF": {"smiles": "C1CCOC1"}, "DMF": {"smiles": "CN(C)C=O"}},
        ... )
    """

    type: Literal["categorical"] = "categorical"
    """The kind of variable. A problem file or a dict must give it."""
    values: Annotated[ListOf[Label], Field(max_length=MAX_LABELS), AfterValidator(no_repeats)] = ()
    """The labels to choose from. Letter case matters. Without it, they are those of `descriptors`,
    which are read when the campaign is created."""
    were: dict[Label, Label] = {}
    """For each label that an update renames, its name so far."""
    descriptors: Descriptors | None = None
    """What the labels are, so that one that was never tried can be predicted. It is the path of a
    table, or `"elements"`, or for each label its `smiles` and any numbers by name."""

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if not self.values and not (self.descriptors and self.descriptors != ELEMENTS):
            raise wrong("values", "it has no labels. List them in values.", "no-labels")
        return self


class Discrete(_Variable):
    """A choice among a few numbers, such as the pressures that a reactor offers.

    Example:
        >>> pressure = Discrete(name="pressure", values=[1, 2, 5])
    """

    type: Literal["discrete"] = "discrete"
    """The kind of variable. A problem file or a dict must give it."""
    values: Annotated[
        ListOf[Size], Field(min_length=1, max_length=MAX_VALUES), AfterValidator(no_repeats)
    ]
    """The numbers to choose from."""

    def listed(self, value: str | float) -> str | float:
        """The listed number that differs from a value only by round-off, or else that value.

        Args:
            value: The value to look up. Text is returned as it is.
        """
        if isinstance(value, str) or value in self.values:
            return value
        nearest = min(self.values, key=lambda level: abs(level - value))
        # Error near 0 is a share of the other values, as in 0.3 - 3 * 0.1.
        at_zero = _DOUBLE_ROUND_OFF * max(map(abs, self.values)) if 0 in (value, nearest) else 0
        is_close = math.isclose(value, nearest, rel_tol=_SINGLE_ROUND_OFF, abs_tol=at_zero)
        return nearest if is_close else value

    def twins(self) -> tuple[float, float] | None:
        """Two listed values that differ only by floating-point error, if there are any."""
        neighbours = itertools.pairwise(sorted(self.values))
        return next(
            (pair for pair in neighbours if math.isclose(*pair, rel_tol=_DOUBLE_ROUND_OFF)), None
        )


class Range(_Variable):
    """What continuous and integer variables have in common."""

    bounds: tuple[Size, Size]
    """The lowest and the highest value."""
    step: Positive | None = None
    """The distance between allowed values, counted from the lower bound. Give the smallest change
    that you can set. Without it, values have 12 significant digits."""
    log: bool = False
    """Whether to search by ratios, so that 1 to 10 gets as much attention as 10 to 100. The lower
    bound must then be above 0."""
    tolerance: Tolerance | None = None
    """How far it will wander to either side in use: an amount, or a share of its value such as
    `"5%"`. The recommendation is then the recipe that does best when it wanders that far."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.bounds
        if self.role == "context":
            raise wrong(
                "role", 'a context needs a list of values. Use type = "discrete".', "context-range"
            )
        if self.tolerance and self.is_measured:
            raise wrong("tolerance", "a measured variable is never set, so it has no tolerance.")
        if low > high:
            raise wrong(
                "bounds",
                f"bounds run from {low:g} down to {high:g}. Put the lower one first.",
                "reversed",
            )
        if self.log and low <= 0:
            raise wrong(
                "bounds", f"a log scale cannot start at {low:g}. Use a lower bound above 0."
            )
        if self.step and 0 < high - low < self.step * (1 - _SLACK):
            raise wrong("step", f"step {self.step:g} is wider than the bounds. Use a smaller step.")
        _check_steps(high - low, self.step)
        return self


class Continuous(Range):
    """A number between two bounds, such as a temperature.

    Example:
        >>> temperature = Continuous(name="temperature", bounds=(20, 120), step=5)
    """

    type: Literal["continuous"] = "continuous"
    """The kind of variable. A problem file or a dict must give it."""


class Integer(Range):
    """A whole number between two bounds, such as a number of washes.

    Example:
        >>> washes = Integer(name="washes", bounds=(1, 5), when={"solvent": ["water"]})
    """

    type: Literal["integer"] = "integer"
    """The kind of variable. A problem file or a dict must give it."""
    step: Positive = 1
    """The distance between allowed values, counted from the lower bound."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if any(number % 1 for number in (*self.bounds, self.step)):
            raise wrong(
                "bounds", 'bounds and step must be whole. Or use type = "continuous".', "not-whole"
            )
        return self


class Mixture(_Variable):
    """Components whose amounts sum to a fixed total, such as the metals of a catalyst.

    Each component has its own value in a point, and its own column in a sheet.

    Example:
        >>> metals = Mixture(
        ...     name="metals", components=["Pt", "Ni", "Co"], total=100, active=(1, 2), step=1
        ... )
    """

    type: Literal["mixture"] = "mixture"
    """The kind of variable. A problem file or a dict must give it."""
    components: Labels
    """The names of the components."""
    were: dict[Label, Label] = {}
    """For each component that an update renames, its name so far."""
    total: Total = 1
    """What the amounts sum to: a number, or the name of another component or amount."""
    slots: Labels | None = None
    """Names such as `M1`, `M2` and `M3`. A plate then has a component and its amount in each slot,
    in place of a column for each component."""
    active: tuple[Whole, Whole] | None = None
    """The fewest and the most components that a recipe may contain. By default, any number."""
    min_amount: Annotated[Size, Field(ge=0)] = 0
    """Each component is either absent or has at least this amount."""
    step: Positive | None = None
    """Every amount is a multiple of this. Give the smallest amount that you can dose."""
    bounds: dict[Label, tuple[Size, Size]] = {}
    """The lowest and the highest amount of single components, by name. A component whose lower
    bound is above 0 is in every recipe."""
    descriptors: Descriptors | None = None
    """What the components are, so that one that was never tried can be predicted. It takes the
    same forms as for a categorical variable."""
    tolerance: Tolerance | None = None
    """How far each component that is present will wander to either side in use, as for a number.
    The amounts are then scaled back to their total."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.role:
            raise ValueError(f"a mixture cannot be a {self.role} variable. Remove role.")
        if self.assume is not None:
            raise ValueError("a mixture takes no assume: a component that is not given is 0.")
        for name, (low, high) in self.bounds.items():
            if name not in self.components:
                raise wrong(
                    "bounds",
                    f"bounds name {name!r}, which is not one of its components.",
                    "no-component",
                )
            most = high if isinstance(self.total, str) else min(high, self.total)
            if not 0 <= low <= most:
                total = self.total if isinstance(self.total, str) else f"{self.total:g}"
                raise wrong(
                    "bounds",
                    f"the bounds of {name} are [{low:g}, {high:g}]. "
                    f"Put the lower one first, between 0 and the total of {total}.",
                )
        return self

    @model_validator(mode="after")
    def _check_total(self) -> Self:
        fewest, most = self.active or (1, len(self.components))
        if not 0 <= fewest <= min(most, len(self.components)) or most < 1:
            raise wrong(
                "active",
                f"active = [{fewest}, {most}] does not fit {len(self.components)} components. "
                "Give the fewest and the most that may be non-zero.",
                "active",
            )
        if self.slots and len(self.slots) < min(most, len(self.components)):
            raise wrong(
                "slots",
                f"{len(self.slots)} slots cannot hold {most} components. Add slots or lower "
                "active.",
            )
        if isinstance(self.total, str):
            return self
        _check_steps(self.total, self.step)
        if self.step and not math.isclose(round(self.total / self.step) * self.step, self.total):
            raise wrong(
                "step",
                f"steps of {self.step:g} cannot sum to {self.total:g}. Change step or total.",
            )
        fewest = max(fewest, 1)
        if fewest * self.min_amount > self.total * (1 + _SLACK):
            noun = "components" if fewest > 1 else "component"
            raise wrong(
                "min_amount",
                f"{fewest} {noun} of at least {self.min_amount:g} "
                f"cannot sum to {self.total:g}. Lower min_amount or active.",
                "least-amount",
            )
        return self


def amount_column(slot: str) -> str:
    """What a sheet calls the amount in one of a mixture's slots."""
    return f"{slot} amount"


def _check_steps(width: float, step: float | None) -> None:
    if step and width / step > MAX_STEPS:
        raise wrong("step", f"step {step:g} makes over {MAX_STEPS:,.0f} steps. Use a wider step.")


def labels_of(variable: Categorical | Mixture) -> Sequence[str]:
    """What descriptors describe: a category's labels, or a mixture's components."""
    return variable.values if isinstance(variable, Categorical) else variable.components


Variable = Annotated[
    Categorical | Discrete | Continuous | Integer | Mixture,
    Field(discriminator="type"),
    BeforeValidator(lower_type),
]


def column_names(variable: Variable) -> Sequence[str]:
    """Its keys in a point: its own name, or those of a mixture's components."""
    return variable.components if isinstance(variable, Mixture) else (variable.name,)
