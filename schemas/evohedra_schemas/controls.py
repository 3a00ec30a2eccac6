"""What goes on every plate, to show how plates differ."""

from typing import Annotated

from pydantic import Field

from evohedra_schemas.base import Contract, Count, Label, Number

MAX_CONTROLS = 20
CONTROL = "control"
"""The column of a sheet, and the input of an evaluator, that names a job's control."""


class Control(Contract):
    """A standard recipe or a blank that is on every plate. It shows that plate's offset.

    Example:
        >>> standard = Control(name="standard", recipe={"temperature": 60}, count=2)
        >>> blank = Control(name="blank")
    """

    name: Label
    """What plates and the report call it."""
    recipe: Annotated[dict[Label, Label | Number], Field(min_length=1)] | None = None
    """A value for each variable, but for the shared and the measured ones. Leave it out for a
    blank, which teaches nothing about recipes."""
    count: Count = 1
    """How many wells of each plate it takes. They count toward `batch` and `budget`."""
