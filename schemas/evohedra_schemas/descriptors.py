"""What is known of labels and components beforehand: as a user gives it, and as it is stored."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from evohedra_schemas.base import Array, Contract, Label, Number
from evohedra_schemas.field_types import path_as_text

ELEMENTS = "elements"
"""The word for the built-in properties of the chemical elements."""
SMILES = "smiles"
"""The key or column that gives a molecule."""
FINGERPRINT = tuple(f"fingerprint {number}" for number in range(1, 65))
"""The columns that say which fragments a molecule has."""
MAX_DESCRIPTORS = 2000
MAX_DESCRIPTOR_VALUES = 8_000_000
"""In a whole problem. Even if they cannot be compressed, they fit in a message to a worker."""
MAX_SMILES_CHARS = 2000

DescriptorKind = Literal["given", "molecule", "element"]
"""The user's own numbers, those computed from SMILES, or those of the periodic table."""


class DescriptorSet(Contract):
    """Descriptors of one kind. The models learn how far to trust each set."""

    kind: DescriptorKind
    """Where the numbers come from."""
    names: Annotated[tuple[Label, ...], Field(min_length=1, max_length=MAX_DESCRIPTORS)]
    """The name of each column."""
    values: Array
    """A row for each label of the table, with NaN for a gap."""


class DescriptorTable(Contract):
    """Descriptors as a campaign stores them. They are computed once, and never change."""

    labels: tuple[str, ...]
    """The labels or components. There may be more than the variable has."""
    smiles: tuple[str | None, ...] = ()
    """The molecule of each label, if any were given."""
    sets: Annotated[tuple[DescriptorSet, ...], Field(max_length=2)]
    """The numbers."""


def _form(given: object) -> str:
    if isinstance(given, dict):
        return "stored" if isinstance(given.get("sets"), list | tuple) else "by label"
    return "stored" if isinstance(given, DescriptorTable) else "by name"


def _name(given: object) -> object:
    if isinstance(given, str) and given.strip().lower() == ELEMENTS:
        return ELEMENTS
    return path_as_text(given)


def _keep_text(value: object) -> object:
    if not isinstance(value, str | int | float | None) or isinstance(value, bool):
        raise ValueError(f"expected a number or a SMILES, not {repr(value)[:40]}.")
    return None if value != value else value  # NaN is how a DataFrame shows a gap.


GivenDescriptors = dict[
    Label, dict[Label, Annotated[str | Number | None, BeforeValidator(_keep_text)]]
]
Descriptors = Annotated[
    Annotated[str, Field(min_length=1), BeforeValidator(_name), Tag("by name")]
    | Annotated[GivenDescriptors, Tag("by label")]
    | Annotated[DescriptorTable, Tag("stored")],
    Discriminator(_form),
]
