"""Takes in a filled-in plate, and says what became of its rows."""

import re
from collections.abc import Mapping, Sequence

from evohedra.import_export import by_well, plate_rows
from evohedra.jobs import intake
from evohedra.jobs.revisions import revisions
from evohedra.sheets import columns, readouts
from evohedra.sheets.former_names import table_in_todays_names
from evohedra.state import versions
from evohedra.state.plates import plates_of
from evohedra.state.repository import Repository
from evohedra.tables.cells import fold, shown
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import Outcome, SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, Job
from evohedra_schemas.wells import well_named

_LISTED_IDS = 5
_ID = re.compile(rf"-g\d+-\d+$|^{IMPORTED}", re.IGNORECASE)


def tell(
    repository: Repository,
    file: Source,
    mapping: Mapping[str, str],
    *,
    dry_run: bool = False,
    skip_bad: bool = False,
    correct: bool = False,
    note: str | None = None,
    plate: str | None = None,
) -> SheetReceipt:
    """`mapping` has the file's names for some results, and `plate` is that of a file by wells."""
    campaign = repository.campaign()
    problem = versions.widened(campaign.problems, [])
    table = _open(repository, problem, file, campaign.renames.keyed(mapping), plate, correct)
    outcomes, empty, mistakes = plate_rows.read(repository, problem, table, correct)
    refuse(() if skip_bad else mistakes, columns.SKIP_ADVICE)
    outdated = [] if correct else _failures_before_retries(repository, outcomes)
    outcomes = [one for one in outcomes if one.id not in outdated]
    receipt = intake.take(repository, outcomes, "correct" if correct else "refuse", dry_run, note)
    # A row without a result is empty, whatever else it says.
    without_result = {one.id for one in outcomes if not plate_rows.has_result(one)}
    repeated = tuple(id for id in receipt.repeated if id not in without_result)
    empty += len(receipt.repeated) - len(repeated) + len(receipt.noted)
    warnings = [
        f"{id} has been retried since this sheet was made, so its row is passed over. If it has "
        "failed again, tell that on a new plate or as a correction."
        for id in outdated
    ]
    warnings += [*_other_wells(repository, table), *receipt.warnings]
    receipt = receipt.model_copy(update={"repeated": (*repeated, *outdated), "warnings": warnings})
    notes = (*table.notes, *_missing_results(repository, problem, outcomes))
    return SheetReceipt.model_validate(
        dict(receipt) | {"empty": empty, "skipped": mistakes, "notes": notes, "dry_run": dry_run}
    )


def _open(
    repository: Repository,
    problem: Problem,
    file: Source,
    mapping: Mapping[str, str],
    plate: str | None,
    correct: bool,
) -> Table:
    """The plate with its ids and in the problem's names, also if the file goes by wells."""
    results = [one.name for one in problem.measured]
    for name in mapping:
        if name not in results:
            raise InputError(f"{name!r} is not a result that is measured.{suggest(name, results)}")
    names = ["id", *problem.columns, *problem.slots, *results]
    renames = repository.campaign().renames
    table = table_in_todays_names(file, [*names, *mapping.values()], problem, renames)
    if not _has_ids(table) and (readout := readouts.read(file, results, mapping)):
        frame, notes = by_well.as_plate(repository, file, readout, plate, correct)
        table = table_in_todays_names(frame, names, problem, renames)
        table.notes += notes
        return table
    if table.column("id") is None:
        raise InputError(
            f"{file.name}: there is no column 'id', no column of wells, and no grid with the "
            "columns 1, 2, 3 over the rows A, B, C. So nothing says which job a result is of."
        )
    if plate:
        raise InputError(f"{file.name} does not go by wells, so it takes no name of a plate.")
    for name, column in {name: table.require(own) for name, own in mapping.items()}.items():
        table.header = ["" if fold(text) == fold(name) else text for text in table.header]
        table.header[column] = name
    return table


def _has_ids(table: Table) -> bool:
    """Of any campaign. A plate reader may have a column of that name for its samples."""
    column = table.column("id")
    return column is not None and any(_ID.search(shown(cell)) for cell in table.cells(column))


def _failures_before_retries(repository: Repository, outcomes: Sequence[Outcome]) -> list[str]:
    """The retried jobs that fail in a sheet which is older than their present attempt.

    The sheet is older if that attempt is on no plate yet, or if the sheet has a result that was
    complete before that attempt began.
    """
    failing = repository.get(Job, [one.id for one in outcomes if one.error]).values()
    if not (retried := [job for job in failing if job.spoiled and job.state == "queued"]):
        return []
    needed = {one.name for one in repository.campaign().problem.learned}
    measured = [one.id for one in outcomes if one.values or one.grades]
    finished = [
        next(one.received for one in told if needed <= one.values.keys())
        for told in revisions(repository, measured).values()
        if needed <= told[-1].values.keys()
    ]
    return [
        job.id
        for job in retried
        if not (job.asked and job.started) or any(moment < job.started for moment in finished)
    ]


def _other_wells(repository: Repository, table: Table) -> list[str]:
    """A warning for each row whose well is not that of its id, as after a mix-up."""
    id_column = table.require("id")
    places = columns.place_columns(table, id_column)
    column = next((j for j in places if table.header[j].rstrip("_") == "well"), None)
    if column is None:
        return []
    campaign = repository.campaign()
    stated = {
        plate_rows.job_id(campaign, shown(table.cell(row, id_column))): shown(
            table.cell(row, column)
        )
        for row in table.rows
    }
    jobs = repository.get(Job, stated).values()
    given = {
        id: place.well
        for plate in plates_of(repository, jobs).values()
        for id, place in plate.places.items()
    }
    return [
        f"{id} is in well {given[id]}, and its row says {well}. It was matched by its id."
        for id, well in stated.items()
        if well and id in given and well_named(well) != given[id]
    ]


def _missing_results(
    repository: Repository, problem: Problem, outcomes: Sequence[Outcome]
) -> list[str]:
    """A note for each objective that measured jobs lack, on this plate and in the store."""
    needed = {objective.name for objective in problem.learned}
    told = {one.id: {*one.values, *one.grades} for one in outcomes}
    partial = {id: names for id, names in told.items() if names and needed - names}
    for job in repository.get(Job, list(partial)).values():
        if job.is_blank:
            del partial[job.id]
    for id, results in revisions(repository, list(partial)).items():
        partial[id].update(results[-1].values)
    notes = []
    for objective in problem.learned:
        if ids := [id for id, values in partial.items() if objective.name not in values]:
            listed = ", ".join(ids[:_LISTED_IDS]) + (", ..." if len(ids) > _LISTED_IDS else "")
            notes.append(f"jobs whose {objective.name} is still missing: {len(ids):,} ({listed})")
    return notes
