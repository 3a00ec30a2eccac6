"""Takes in the results on a plate, and never overwrites one whose results are not yet stored."""

import os
from collections.abc import Mapping
from pathlib import Path

from evohedra import files, intake, versions
from evohedra.history import History
from evohedra.sheets.grid import Source
from evohedra.sheets.table import Table, fold, shown
from evohedra.sheets.writing import Sheet
from evohedra_schemas.base import Point
from evohedra_schemas.errors import ConflictError, InputError, refuse
from evohedra_schemas.exchange import Outcome, SheetReceipt
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Job, Measurement
from evohedra_schemas.variables import Categorical

FAULT, UNMAKEABLE = "failed", "unmakeable"
"""The words that a result's cell may hold instead of a number."""
SKIP_ADVICE = "Nothing was stored. Mend these cells, or give --skip-bad to store the other rows."


def tell(
    history: History,
    source: Source,
    dry_run: bool = False,
    skip_bad: bool = False,
    correct: bool = False,
) -> SheetReceipt:
    outcomes, empty, problems = _read(history, source)
    refuse(() if skip_bad else problems, SKIP_ADVICE)
    receipt = intake.take(history, outcomes, "correct" if correct else "refuse", dry_run)
    return SheetReceipt(**dict(receipt), empty=empty, skipped=tuple(problems), dry_run=dry_run)


def save(history: History, sheet: Sheet, path: str | os.PathLike[str], force: bool = False) -> None:
    path = Path(path)
    if not force and path.is_file() and path.stat().st_size and not _all_stored(history, path):
        raise ConflictError(
            f"{path} holds something that {history.name} has not stored. "
            "Tell it first, choose another file, or give --force."
        )
    files.write(path, sheet.xlsx() if path.suffix.lower() == ".xlsx" else sheet.csv())


def labels_of(problem: Problem) -> dict[str, tuple[str, ...]]:
    return {v.name: v.values for v in problem.variables if isinstance(v, Categorical)}


def word_in(table: Table, row: int, results: Mapping[str, int]) -> str | None:
    """A row fails as a whole.

    One that also holds a number is left for the number reader to refuse.
    """
    words = {fold(table.cell(row, column)) for column in results.values()} - {""}
    return words.pop() if len(words) == 1 and words <= {FAULT, UNMAKEABLE} else None


def _read(history: History, source: Source) -> tuple[list[Outcome], int, list[str]]:
    """The outcomes, how many jobs have none yet, and the problems of the other rows."""
    problem = versions.widened(history.campaign().problems, [])
    objectives = [objective.name for objective in problem.objectives]
    table = Table(source, ["id", *problem.columns, *objectives], ours=True)
    ids = table.require("id")
    results = table.columns(objectives) or {objectives[0]: table.require(objectives[0])}
    doses, labels = table.columns(problem.columns), labels_of(problem)
    spelt = {row: _job_id(history.name, shown(table.cell(row, ids))) for row in table.rows}
    planned: dict[str, Point] = {
        id: job.point
        for id, job in history.store.get(Job, history.name, set(spelt.values())).items()
    }
    imported = {id for id in spelt.values() if id.startswith(IMPORTED)}
    planned |= {
        id: one.point for id, one in history.store.get(Measurement, history.name, imported).items()
    }
    if spelt and next(iter(spelt.values())) not in planned:
        table.drop_units(results.values(), keep=[row for row, id in spelt.items() if id in planned])

    found: dict[str, tuple[int, Outcome | None]] = {}
    empty, problems = 0, []
    for row in table.rows:
        id, word = spelt[row], word_in(table, row, results)
        if all(table.cell(row, column) == "" for column in results.values()):
            empty += id in planned
            continue
        if id not in planned:
            problems.append(
                str(
                    table.error(
                        row,
                        ids,
                        f"{history.name} has no job {id!r}." if id else "the id is missing.",
                    )
                )
            )
            continue
        cells, errors = table.record(row, doses if word else doses | results, labels, planned[id])
        problems += errors
        outcome = None if errors else _outcome(id, word, cells, results)
        first, same = found.setdefault(id, (row, outcome))
        if same != outcome:
            found[id] = first, None
            problems.append(
                str(table.error(row, ids, f"row {first} has this id and other values."))
            )
    return [outcome for _, outcome in found.values() if outcome], empty, problems


def _outcome(id: str, word: str | None, cells: Point, results: Mapping[str, int]) -> Outcome:
    filled = {name: value for name, value in cells.items() if value is not None}
    values = {name: filled.pop(name) for name in results if name in filled}
    error = "marked as failed on the plate" if word == FAULT else None
    return Outcome.model_validate(
        {
            "id": id,
            "values": values,
            "point": filled,
            "error": error,
            "instrument_fault": word == FAULT,
            "unmakeable": word == UNMAKEABLE,
        }
    )


def _all_stored(history: History, path: Path) -> bool:
    try:
        outcomes, _, problems = _read(history, Source.of(path))
        receipt = intake.take(history, outcomes, "keep", dry_run=True)
    except InputError:
        return False
    return not problems and len(receipt.repeated) == len(outcomes)


def _job_id(campaign: str, text: str) -> str:
    """Undoes a change of letter case."""
    head, tail = text[: len(campaign)], text[len(campaign) :]
    return (
        campaign + tail.lower()
        if head.casefold() == campaign.casefold()
        else text.lower()
        if text.lower().startswith(IMPORTED)
        else text
    )
