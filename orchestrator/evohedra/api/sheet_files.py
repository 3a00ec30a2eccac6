"""Writes plates, exports and histories as files, without overwriting what is not stored."""

from collections.abc import Mapping
from pathlib import Path

from evohedra.analysis import history
from evohedra.api import plates, problems, results
from evohedra.api.calling import Operations
from evohedra.robots import worklists
from evohedra.state import files
from evohedra.tables.limits import MAX_BYTES
from evohedra.tables.readings import readings
from evohedra.tables.source import Source
from evohedra.tables.writing import format_of
from evohedra_schemas.errors import ConflictError, InputError
from evohedra_schemas.history import HistoryEntry
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.worklists import Worklist


def write_plate(
    operation: Operations,
    path: Path,
    wells: int | None,
    force: bool,
    fidelity: str | None,
    fix: Mapping[str, object] | None,
    more: int | None,
    again: bool,
) -> tuple[plates.Handout, Worklist | None]:
    """Writes the plate, and beside it any worklist. It checks all that it can before it asks."""
    format = format_of(path)
    problem = operation(problems.problem)()
    if again:
        worklists.require_pipetting(problem)
    if problem.pipetting and not force:
        worklists.require_replaceable(path)
    if not force:
        _require_stored(operation, path, is_export=False)
    with files.replacing(path) as file:
        handout = operation(plates.ask_for_sheet)(fix, fidelity, more, wells)
        file.write(handout.sheet.as_file(format))
    if not problem.pipetting:
        return handout, None
    ids = [job.id for job in handout.jobs]
    worklist = operation(plates.worklist)(ids, wells, ids if again else ())
    worklists.write_beside(path, worklist)
    return handout, worklist


def write_export(operation: Operations, path: Path, model_only: bool, force: bool) -> None:
    format = format_of(path)
    if not force:
        _require_stored(operation, path, is_export=True)
    with files.replacing(path) as file:
        file.writelines(operation(results.export)(format, model_only).contents)


def _require_stored(operation: Operations, path: Path, is_export: bool) -> None:
    if not (path.is_file() and (size := path.stat().st_size)):
        return
    found = "more than a sheet may have" if size > MAX_BYTES else None
    if found := found or operation(plates.unstored)(Source.of(path), is_export):
        cause = f"{path} holds something that is not stored: {found}. Tell any results in it first."
        raise ConflictError(Sentence.of(cause, "force"))


def write_history(entries: list[HistoryEntry], path: Path) -> None:
    """It takes the place of an earlier history, and of no other file."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: a history is written as .csv or .xlsx. Name it so.")
    format = format_of(path)
    if path.is_file() and path.stat().st_size:
        first_rows = (reading.top[:1] for reading in readings(Source.of(path)))
        if not any(rows and rows[0] == history.HEADER for rows in first_rows):
            raise ConflictError(f"{path} exists and is no history. Choose another file.")
    files.write(path, history.as_sheet(entries).as_file(format))
