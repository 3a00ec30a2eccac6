"""A problem that was drafted from a table, and what checking or changing a problem has found."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from evohedra_schemas.base import Contract, Point
from evohedra_schemas.errors import InputError
from evohedra_schemas.mistakes import Mistake

ColumnRole = Literal["maximize", "minimize", "result", "variable", "descriptor", "ignore"]
GOALS: tuple[ColumnRole, ...] = ("maximize", "minimize")
_STATED: tuple[ColumnRole, ...] = ("maximize", "minimize", "result", "variable", "ignore")


def stated_roles(*names: Iterable[str] | str | None) -> dict[str, ColumnRole]:
    """From the columns to maximize, to minimize, to record, to vary and to ignore."""
    roles: dict[str, ColumnRole] = {}
    for role, given in zip(_STATED, names, strict=True):
        for name in [given] if isinstance(given, str) else given or ():
            if roles.setdefault(name, role) != role:
                raise InputError(f"{name} is named as both {roles[name]} and {role}. Choose one.")
    return roles


class Guess(Contract):
    column: str
    role: ColumnRole
    reason: str
    variable: str | None = Field(None, description="The variable that it is, or is a part of.")
    objective: str | None = Field(None, description="The objective that it is.")
    is_question: bool = Field(False, description="Whether the user should confirm it.")
    question: str | None = Field(None, description="What the table cannot tell.")
    examples: tuple[str, ...] = Field((), description="A few of its values.")


class Draft(Contract):
    problem: dict[str, Any] = Field(description="With the keys of a problem file.")
    guesses: tuple[Guess, ...] = Field(description="One for each column.")
    rules: tuple[str, ...] = Field((), description="Why each of its constraints is offered.")
    rows: int
    notes: tuple[str, ...]


class Review(Contract):
    """What is wrong with a problem, or else some recipes that it allows."""

    mistakes: tuple[Mistake, ...] = ()
    problem: dict[str, Any] | None = Field(None, description="With its typed numbers read.")
    examples: tuple[Point, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    consequences: tuple[str, ...] = Field((), description="What a change would rule out.")
