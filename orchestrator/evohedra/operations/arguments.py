"""Brings the several forms in which Python users give problems, ids and points into one."""

from collections.abc import Iterable, Mapping
from typing import Any

from evohedra.sheets import frames
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.errors import InputError
from evohedra_schemas.problem import Problem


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


def points(repository: Repository, given: Any, advice: str, *, to_make: bool = False) -> list[Any]:
    """A dict for each point. The rows of a DataFrame are checked here, where they have names."""
    if frames.is_series(given):
        given = given.to_frame().T
    if frames.is_frame(given):
        campaign = repository.campaign()
        if to_make:
            return frames.point_of_each_row(campaign.problem, given, advice, to_make=True)
        # The models also know the labels of imported results and of earlier versions.
        widened = versions.widened(campaign.problems, repository.everything_learned())
        return frames.point_of_each_row(widened, given, advice)
    is_several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    items = list(given) if is_several else [given]
    for item in items:
        if not isinstance(item, Mapping):
            raise InputError(
                "Give points as dicts of values by name, or as a pandas DataFrame, "
                f"not as {type(item).__name__}. {advice}"
            )
    return items
