"""Brings the several forms in which Python users give problems, points and results into one."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from evohedra.sheets import frame_points
from evohedra.tables import frames
from evohedra.tables.source import Source
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.explain import explain
from evohedra_schemas.http import Names
from evohedra_schemas.outcomes import split_answer
from evohedra_schemas.problem import Problem
from evohedra_schemas.submissions import ProblemWithFiles, named_tables


def problem(given: Problem | Mapping[str, Any]) -> Problem:
    if isinstance(given, Problem):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f"Give a Problem or a dict, not a {type(given).__name__}. "
            "Problem.from_file reads a problem file."
        )
    return Problem.from_dict(given)


def ids(given: str | Iterable[str]) -> list[str]:
    """One id is a list of one, not of its letters."""
    if frames.is_frame(given):
        raise InputError('Give the ids alone, such as frame["id"], not a whole DataFrame.')
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"An id is text, such as job.id, not a {type(item).__name__}.")
    return [str(item) for item in items]


def pairs(columns: Mapping[str, str] | None) -> list[str]:
    return [f"{name}={column}" for name, column in (columns or {}).items()]


def with_files(given: Problem | Mapping[str, Any]) -> ProblemWithFiles:
    """With the tables that it names, read from this machine."""
    stated = problem(given)
    return ProblemWithFiles.of(stated, {one: Source.of(one).data for one in named_tables(stated)})


def points(
    given: Any, problem: Callable[[], Problem], advice: str, *, to_make: bool = False
) -> list[Any]:
    """A dict for each point. The rows of a DataFrame are checked here, where they have names."""
    if frames.is_series(given):
        given = given.to_frame().T
    if frames.is_frame(given):
        return frame_points.point_of_each_row(problem(), given, advice, to_make=to_make)
    is_several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    items = list(given) if is_several else [given]
    for item in items:
        if not isinstance(item, Mapping):
            raise InputError(
                "Give points as dicts of values by name, or as a pandas DataFrame, "
                f"not as {type(item).__name__}. {advice}"
            )
    return items


def outcomes(results: object, names: Callable[[], Names]) -> list[Outcome]:
    if isinstance(results, Outcome):
        return [results]
    if isinstance(results, Mapping):
        known = names()
        return _outcomes_by_id(results, known.objectives, known.former)
    if isinstance(results, str | os.PathLike | Source):
        raise InputError("To store the results in a file, use tell_plate.")
    items: list[Any] = list(results) if isinstance(results, Iterable) else [results]
    for item in items:
        if not isinstance(item, Outcome):
            raise InputError(
                "Give results as a dict by job id, as a list of Outcome, or as a pandas "
                f"DataFrame, not as {type(item).__name__}. Nothing was stored."
            )
    return items


def _outcomes_by_id(
    results: Mapping[str, object], objectives: Sequence[str], former: Mapping[str, str]
) -> list[Outcome]:
    outcomes = []
    mistakes = []
    for id, values in results.items():
        if not isinstance(values, Mapping):
            if len(objectives) > 1:
                names = ", ".join(objectives)
                mistakes.append(f"{id}: say which of {names} is {values!r}, in a dict.")
                continue
            values = {objectives[0]: values}
        values = {former.get(name, name): one for name, one in values.items()}
        parts = split_answer(values, objectives)
        # Here another key is likelier a misspelt objective than a note, so it is refused as one.
        stated = {
            name: one for name, one in values.items() if name in objectives or name in parts["meta"]
        }
        data = {"id": id, "values": stated, "std": parts["std"]}
        try:
            outcomes.append(Outcome.model_validate(data))
        except ValidationError as error:
            mistakes += [f"{id}: {line.removeprefix('values: ')}" for line in explain(error, data)]
    refuse(mistakes)
    return outcomes
