"""The problem that a user writes, and the checks that span its parts."""

import graphlib
import json
import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from evohedra_schemas.base import Contract, Keyword, Label
from evohedra_schemas.constraints import Constraint, CountOf, Linear
from evohedra_schemas.errors import InputError
from evohedra_schemas.explain import explain, suggest
from evohedra_schemas.search import Search
from evohedra_schemas.variables import (
    Categorical,
    Discrete,
    Mixture,
    Range,
    Variable,
    When,
    repeated,
)

MAX_COLUMNS = 300
MAX_CONSTRAINTS = 500
MAX_FILE_BYTES = 2**20


def _addressable(name: str) -> str:
    if not (name[0].isalnum() and all(char.isalnum() or char in "_-. " for char in name)):
        raise ValueError(
            f"{name!r} cannot name a campaign. Start with a letter or digit, "
            "and use only those, spaces and _ - ."
        )
    return name


Name = Annotated[Label, Field(max_length=64), AfterValidator(_addressable)]


class Objective(Contract):
    name: Label
    goal: Annotated[Literal["maximize", "minimize"], Keyword]

    @property
    def sign(self) -> int:
        """A value times the sign is its merit, of which more is always better."""
        return 1 if self.goal == "maximize" else -1


class Problem(Contract):
    name: Name
    objectives: Annotated[tuple[Objective, ...], Field(min_length=1)]
    variables: Annotated[tuple[Variable, ...], Field(min_length=1, max_length=MAX_COLUMNS)]
    constraints: Annotated[tuple[Constraint, ...], Field(max_length=MAX_CONSTRAINTS)] = ()
    search: Search = Search()

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """Reads a TOML file, or a JSON one if its name ends in .json."""
        data = _parse(Path(path))
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(
                "\n".join(f"{path}: {line}" for line in explain(error, data))
            ) from None

    @property
    def columns(self) -> dict[str, Variable]:
        """The keys of a point, in order, each with the variable that it belongs to."""
        return {name: variable for variable in self.variables for name in _keys(variable)}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [name for variable in self.variables for name in _keys(variable)]
        if len(names) > MAX_COLUMNS:
            raise ValueError(f"{len(names)} variables and components; the limit is {MAX_COLUMNS}.")
        names += [objective.name for objective in self.objectives]
        if any(name.casefold() == "id" for name in names):
            raise ValueError("the name 'id' is kept for the first column of a plate. Use another.")
        names += [variable.name for variable in self.variables if isinstance(variable, Mixture)]
        if (twice := repeated(names)) is not None:
            raise ValueError(f"the name {twice!r} is used twice. Rename one.")
        if len(self.objectives) > 1:
            raise ValueError("objectives: only one objective is supported. Remove the others.")
        return self

    @model_validator(mode="after")
    def _check_conditions(self) -> Self:
        for variable in self.variables:
            self._check_when(variable.name, variable.when)
        try:
            graphlib.TopologicalSorter({v.name: v.when for v in self.variables}).prepare()
        except graphlib.CycleError as error:
            raise ValueError(f"when goes in a circle: {' -> '.join(error.args[1])}.") from None
        return self

    @model_validator(mode="after")
    def _check_constraints(self) -> Self:
        columns = self.columns.items()
        numbers = [name for name, v in columns if not isinstance(v, Categorical)]
        amounts = [
            name
            for name, v in columns
            if isinstance(v, Mixture) or (isinstance(v, Range) and v.bounds[0] >= 0)
        ]
        for number, constraint in enumerate(self.constraints, 1):
            owner = f"constraint {number}"
            self._check_when(owner, constraint.when)
            if isinstance(constraint, Linear):
                _require(owner, constraint.terms, numbers, "a component or a numeric variable")
            else:
                counted = constraint.of if isinstance(constraint, CountOf) else constraint.present
                _require(owner, counted or (), amounts, "a component or a non-negative amount")
        return self

    def _check_when(self, owner: str, when: When) -> None:
        choices = {
            v.name: v.values for v in self.variables if isinstance(v, Categorical | Discrete)
        }
        _require(owner, when, list(choices), "a categorical or discrete variable")
        for name, values in when.items():
            _require(owner, values, list(choices[name]), f"a value of {name}")


def _keys(variable: Variable) -> tuple[str, ...]:
    return variable.components if isinstance(variable, Mixture) else (variable.name,)


def _require(owner: str, used: Iterable[object], known: Iterable[object], kind: str) -> None:
    for item in used:
        if item not in known:
            raise ValueError(f"{owner}: {item!r} is not {kind}.{suggest(item, known)}")


def _parse(path: Path) -> object:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: a problem file may have at most {MAX_FILE_BYTES:,} bytes.")
        text = path.read_text(encoding="utf-8-sig")
        return json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise InputError(
            f'{path}: {error}. Text goes in straight "quotes", as does a key with spaces or '
            "brackets, and numbers take a decimal point."
        ) from None
    except RecursionError:
        raise InputError(f"{path}: its lists or tables are nested too deeply.") from None
