"""A list of the only recipes that may be suggested: as a user gives it, and as it is stored."""

from typing import Annotated

from pydantic import BeforeValidator, Discriminator, Field, Tag

from evohedra_schemas.base import Array, Contract, Label, ListOf, Number
from evohedra_schemas.field_types import path_as_text

MAX_LISTED_POINTS = 250_000
MAX_LISTED_VALUES = 4_000_000


class PointTable(Contract):
    """Allowed points as a campaign stores them."""

    columns: Annotated[tuple[Label, ...], Field(min_length=1)]
    """The variables and components that the list gives."""
    labels: dict[Label, tuple[Label, ...]]
    """For each categorical column, the labels that its numbers stand for."""
    values: Array
    """A row for each point, with NaN for a variable that does not exist there."""


def _form(given: object) -> str:
    if isinstance(given, dict | PointTable):
        return "stored"
    return "listed" if isinstance(given, list | tuple) else "by name"


AllowedPoints = Annotated[
    Annotated[str, Field(min_length=1), BeforeValidator(path_as_text), Tag("by name")]
    | Annotated[
        ListOf[dict[Label, Label | Number | None]],
        Field(min_length=1, max_length=MAX_LISTED_POINTS),
        Tag("listed"),
    ]
    | Annotated[PointTable, Tag("stored")],
    Discriminator(_form),
]
