"""Takes results in every form that a user can give them: dicts, outcomes, sheets and frames."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from evohedra.engine import driver
from evohedra.jobs import intake
from evohedra.jobs.revisions import revisions
from evohedra.sheets import earlier, frames, imports, plates, recipes
from evohedra.sheets.cells import FAULT, UNMAKEABLE, fold
from evohedra.sheets.grid import Source
from evohedra.sheets.results import Told
from evohedra.state.repository import Repository
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.exchange import Outcome, Receipt, SheetReceipt
from evohedra_schemas.explain import explain
from evohedra_schemas.outcomes import split_answer


def tell(repository: Repository, results: Any, correct: bool, note: str | None) -> Receipt:
    """Stores all the results or, if one is bad, none."""
    if frames.is_series(results):
        objectives = _objective_names(repository)
        results = results.to_frame(objectives[0] if len(objectives) == 1 else results.name)
    if frames.is_frame(results):
        return tell_plate(repository, frames.source_of(results), correct=correct, note=note)
    outcomes = _outcomes(repository, results)
    receipt = intake.take(repository, outcomes, "correct" if correct else "refuse", note=note)
    driver.tidy(repository)
    return receipt


def tell_typed(
    repository: Repository,
    id: str,
    typed: Mapping[str, str],
    note: str | None = None,
    based_on: int | None = None,
) -> Receipt:
    """Gives a job these cells in place of its own, unless `based_on` is not its newest revision."""
    history = revisions(repository, [id]).get(id, [])
    if based_on not in (None, len(history)):
        raise ConflictError(f"Someone else has changed {id} meanwhile. Nothing was stored.")
    problem = repository.campaign().problem
    words = {fold(typed[one.name]) for one in problem.measured if one.name in typed}
    if words == {FAULT}:
        outcome = Outcome(id=id, error="corrected to failed", instrument_fault=True)
    elif words == {UNMAKEABLE}:
        outcome = Outcome(id=id, unmakeable=True)
    else:
        stored = Told(history[-1].values, history[-1].bounds) if history else Told()
        doses, told = recipes.read_correction(problem, typed, stored)
        if not (history or told.values):
            raise InputError(f"{id}: no result was given. Nothing was stored.")
        outcome = Outcome.model_validate(
            {"id": id, "point": doses, "unmakeable": not told.values, **dataclasses.asdict(told)}
        )
    return tell(repository, outcome, correct=True, note=note)


def tell_plate(
    repository: Repository,
    source: Source,
    *,
    dry_run: bool = False,
    skip_bad: bool = False,
    correct: bool = False,
    note: str | None = None,
) -> SheetReceipt:
    receipt = plates.tell(repository, source, dry_run, skip_bad, correct, note)
    driver.tidy(repository)
    return receipt


def import_results(
    repository: Repository,
    source: Source,
    columns: Mapping[str, str],
    *,
    dry_run: bool = False,
    skip_bad: bool = False,
    earlier_campaign: str | None = None,
) -> SheetReceipt:
    if earlier_campaign is None:
        receipt = imports.import_results(repository, source, columns, dry_run, skip_bad)
    else:
        receipt = earlier.import_results(
            repository, source, earlier_campaign, columns, dry_run, skip_bad
        )
    driver.tidy(repository)
    return receipt


def _outcomes(repository: Repository, results: object) -> list[Outcome]:
    if isinstance(results, Outcome):
        return [results]
    if isinstance(results, Mapping):
        return _outcomes_by_id(results, _objective_names(repository))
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


def _outcomes_by_id(results: Mapping[str, object], objectives: list[str]) -> list[Outcome]:
    outcomes = []
    mistakes = []
    for id, values in results.items():
        if not isinstance(values, Mapping):
            if len(objectives) > 1:
                names = ", ".join(objectives)
                mistakes.append(f"{id}: say which of {names} is {values!r}, in a dict.")
                continue
            values = {objectives[0]: values}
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


def _objective_names(repository: Repository) -> list[str]:
    return [objective.name for objective in repository.campaign().problem.measured]
