"""Reads the results on a plate, and never overwrites a plate whose results are not yet stored."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from evohedra import intake
from evohedra.history import History
from evohedra.sheets.grid import Source
from evohedra.sheets.table import CellError, Table, fold, shown
from evohedra.sheets.writing import Sheet
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Job
from evohedra_schemas.variables import Categorical


@dataclass
class Plate:
    outcomes: list[Outcome] = field(default_factory=list)
    empty: int = 0
    problems: list[str] = field(default_factory=list)


def read(history: History, source: Source) -> Plate:
    problem = history.campaign().problem
    objectives = [objective.name for objective in problem.objectives]
    table = Table(source, ["id", *problem.columns, *objectives])
    ids = table.require("id")
    results = {name: table.require(name) for name in objectives}
    doses = {name: column for name in problem.columns if (column := table.column(name)) is not None}
    spelt = {row: _job_id(history.name, shown(table.cell(row, ids))) for row in table.rows}
    jobs = history.store.get(Job, history.name, set(spelt.values()))
    if spelt and next(iter(spelt.values())) not in jobs:
        table.drop_units(results.values())

    plate, seen = Plate(), dict[str, tuple[int, Outcome]]()
    for row in table.rows:
        if all(table.cell(row, column) == "" for column in results.values()):
            plate.empty += spelt[row] in jobs
        elif spelt[row] not in jobs:
            text = (
                f"{history.name} has no job {spelt[row]!r}." if spelt[row] else "the id is missing."
            )
            plate.problems.append(str(table.error(row, ids, text)))
        elif outcome := _outcome(
            table, row, problem, jobs[spelt[row]], results, doses, plate.problems
        ):
            first, same = seen.setdefault(outcome.id, (row, outcome))
            if first == row:
                plate.outcomes.append(outcome)
            elif same != outcome:
                plate.outcomes = [other for other in plate.outcomes if other.id != outcome.id]
                plate.problems.append(
                    str(table.error(row, ids, f"row {first} has this id and other values."))
                )
    return plate


def save(history: History, sheet: Sheet, path: str | os.PathLike[str], force: bool = False) -> None:
    path = Path(path)
    if not force and path.is_file() and path.stat().st_size and not _all_stored(history, path):
        raise ConflictError(
            f"{path} holds something that {history.name} has not stored. "
            "Tell it first, choose another file, or give --force."
        )
    try:
        path.write_bytes(sheet.xlsx() if path.suffix.lower() == ".xlsx" else sheet.csv())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _all_stored(history: History, path: Path) -> bool:
    try:
        plate = read(history, Source.of(path))
        receipt = intake.take(history, plate.outcomes, keep_conflicts=True, dry_run=True)
    except InputError:
        return False
    return not plate.problems and len(receipt.repeated) == len(plate.outcomes)


def _job_id(campaign: str, text: str) -> str:
    """Undoes a change of letter case."""
    head, tail = text[: len(campaign)], text[len(campaign) :]
    return campaign + tail.lower() if head.casefold() == campaign.casefold() else text


def _outcome(
    table: Table,
    row: int,
    problem: Problem,
    job: Job,
    results: dict[str, int],
    doses: dict[str, int],
    problems: list[str],
) -> Outcome | None:
    """None, with every bad cell added to `problems`, if the row cannot be used."""
    try:
        table.check_width(row)
    except CellError as error:
        problems.append(str(error))
        return None
    if any(fold(table.cell(row, column)) == "failed" for column in results.values()):
        return Outcome(id=job.id, error="marked as failed on the plate")

    cells: Point = {}
    columns, before = problem.columns, len(problems)
    for name, column in (doses | results).items():
        variable = columns.get(name)
        try:
            if isinstance(variable, Categorical):
                cells[name] = table.label(row, column, variable.values, job.point.get(name))
            else:
                cells[name] = table.number(row, column, job.point.get(name))
        except CellError as error:
            problems.append(str(error))
    if len(problems) > before:
        return None
    filled = {name: value for name, value in cells.items() if value is not None}
    return Outcome.model_validate({
        "id": job.id,
        "values": {name: filled[name] for name in results if name in filled},
        "point": {name: filled[name] for name in doses if name in filled},
    })  # fmt: skip
