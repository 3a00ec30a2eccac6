"""A plate's round trip: written to a file, and taken in with its results."""

import re
from collections.abc import Collection, Mapping, Sequence

from evohedra.import_export import by_well, namesakes
from evohedra.jobs import intake
from evohedra.jobs.revisions import revisions
from evohedra.jobs.transitions import OPEN
from evohedra.sheets import columns, exported, readouts, slots
from evohedra.sheets.exported import NO_MARKS
from evohedra.sheets.former_names import table_in_todays_names
from evohedra.sheets.results import ResultReader, Told, meta, meta_columns, std_names
from evohedra.state import sources, versions
from evohedra.state.plates import plates_of
from evohedra.state.repository import Repository
from evohedra.tables import layout
from evohedra.tables.cells import FAULT, UNMAKEABLE, fold, shown
from evohedra.tables.source import Source
from evohedra.tables.table import Table
from evohedra.tables.values import RowReader
from evohedra_schemas.base import Meta, Point
from evohedra_schemas.errors import InputError, refuse
from evohedra_schemas.exchange import Outcome, SheetReceipt
from evohedra_schemas.explain import suggest
from evohedra_schemas.mistakes import Sentence
from evohedra_schemas.points import PointReader, same_value
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import IMPORTED, CampaignRecord, Job, Measurement
from evohedra_schemas.wells import well_named

_LISTED_IDS = 5
_ID = re.compile(rf"-g\d+-\d+$|^{IMPORTED}", re.IGNORECASE)


def tell(
    repository: Repository,
    source: Source,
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
    table = _open(repository, problem, source, campaign.renames.keyed(mapping), plate, correct)
    outcomes, empty, mistakes = _read(repository, problem, table, correct)
    refuse(() if skip_bad else mistakes, columns.SKIP_ADVICE)
    outdated = [] if correct else _failures_before_retries(repository, outcomes)
    outcomes = [one for one in outcomes if one.id not in outdated]
    receipt = intake.take(repository, outcomes, "correct" if correct else "refuse", dry_run, note)
    # A row without a result is empty, whatever else it says.
    unsaid = {one.id for one in outcomes if not _has_result(one)}
    repeated = tuple(id for id in receipt.repeated if id not in unsaid)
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
    source: Source,
    mapping: Mapping[str, str],
    plate: str | None,
    correct: bool,
) -> Table:
    """The plate with its ids and in the problem's names, also if the file goes by wells."""
    results = [one.name for one in problem.measured]
    for name in mapping.keys() - set(results):
        raise InputError(f"{name!r} is not a result that is measured.{suggest(name, results)}")
    names = ["id", *problem.columns, *problem.slots, *results]
    renames = repository.campaign().renames
    table = table_in_todays_names(source, [*names, *mapping.values()], problem, renames)
    if not _has_ids(table) and (readout := readouts.read(source, results, mapping)):
        frame, notes = by_well.as_plate(repository, source, readout, plate, correct)
        table = table_in_todays_names(frame, names, problem, renames)
        table.notes += notes
        return table
    if table.column("id") is None:
        raise InputError(
            f"{source.name}: there is no column 'id', no column of wells, and no grid with the "
            "columns 1, 2, 3 over the rows A, B, C. So nothing says which job a result is of."
        )
    if plate:
        raise InputError(f"{source.name} does not go by wells, so it takes no name of a plate.")
    for name, column in {name: table.require(own) for name, own in mapping.items()}.items():
        table.header = ["" if fold(text) == fold(name) else text for text in table.header]
        table.header[column] = name
    return table


def _has_ids(table: Table) -> bool:
    """Of any campaign. A plate reader may have a column of that name for its samples."""
    column = table.column("id")
    return column is not None and any(_ID.search(shown(cell)) for cell in table.cells(column))


def _read(
    repository: Repository, problem: Problem, table: Table, correct: bool
) -> tuple[list[Outcome], int, list[str]]:
    """The outcomes, how many jobs have none yet, and the mistakes in the other rows."""
    objectives = [objective.name for objective in problem.measured]
    id_column = table.require("id")
    found = table.columns(objectives) or {objectives[0]: table.require(objectives[0])}
    fidelity = columns.fidelity(problem, table)
    found |= table.columns([*problem.columns, *std_names(problem)])
    columns.take_units(table, problem, found)
    found = slots.unfold(table, problem, found | {"id": id_column})
    results = columns.result_columns(problem, found)
    doses = columns.variable_columns(problem, found)
    campaign = repository.campaign()
    ids = {row: _job_id(campaign, shown(table.cell(row, id_column))) for row in table.rows}
    problems = campaign.problems
    planned = _planned(repository, set(ids.values()))
    # An export that is told back has the rows of sources, which are no jobs.
    of_sources = {one.id for one in sources.find(repository, set(ids.values()) - planned.keys())}
    table.drop([row for row, id in ids.items() if id in of_sources])
    marks = exported.marks(table)
    layout.keep_data(
        table,
        columns.numeric(results),
        names_point=lambda row: False,
        is_data=lambda row: ids[row] in planned,
    )
    point_reader = PointReader(problem)
    dose_reader = RowReader(table, doses)
    # People write "failed" across all the empty cells of a row.
    of_failed = RowReader(table, {k: one for k, one in doses.items() if k not in problem.observed})
    rows = list(table.rows)
    told_results, bad_results = ResultReader(table, problem, results, found).read(rows)
    has_controls = any(version.controls for version in problems)
    ours = [
        *columns.place_columns(table, id_column, has_controls),
        *(one.index for one in fidelity.values()),
    ]
    # A plate from before a variable was dropped still has its column.
    former = table.columns({name for one in planned.values() for name in one.point} - found.keys())
    others = meta_columns(table, problem, [*found.values(), *ours, *former.values()])

    stated: dict[str, Point] = {}

    def outcome_of(position: int, word: str | None) -> tuple[Outcome | None, list[str]]:
        row = rows[position]
        source = planned[ids[row]]
        plan = versions.in_todays_columns(problems, source.point)
        cells, errors = (of_failed if word else dose_reader).read(row, plan)
        if isinstance(source, Job) and source.state in OPEN and word != "":
            stated[source.id] = cells
        # A sheet from before the real dose was told still shows the plan, which undoes nothing.
        if isinstance(source, Job) and source.state == "done":
            stale = plan if word == "" else {}
        else:
            stale = source.dosed if isinstance(source, Job) and not correct else {}
        cells = {k: v for k, v in cells.items() if not (k in stale and same_value(v, plan.get(k)))}
        result = told_results[position]
        errors += [] if word else bad_results.get(position, [])
        wrong = point_reader.results(result.values)
        if not errors:  # A bad cell would be reported again, as a missing value.
            wrong |= point_reader.dosed(plan, cells)[1]
        errors += columns.by_cell(table, row, doses | results, wrong)
        due = str(problem.fidelity_name(planned[ids[row]].cheaper_fidelity))
        for column in fidelity.values():
            # The result would be learned as that of another fidelity, or even be called the best.
            if fold(table.cell(row, column.index)) not in ("", fold(due)):
                text = Sentence.of(f"this job is {due}.", "import-fidelity")
                errors.append(table.message(row, column.index, text))
        if errors:
            return None, errors
        other_cells = meta(table, row, others)
        if word == "" and not (cells or other_cells):
            return None, []
        return _outcome(problem, ids[row], word, cells, result, other_cells), []

    told: dict[str, tuple[int, Outcome | None]] = {}
    empty = 0
    mistakes = []
    for position, row in enumerate(rows):
        id = ids[row]
        word = columns.result_word(table, row, results.values())
        if marks.get(row, NO_MARKS).status == "retracted":
            word = FAULT  # Its numbers are only on record.
        if word == "" and not isinstance(planned.get(id), Job):
            empty += id in planned
            if id in planned and (mistake := table.row_mistake(row)):
                mistakes.append(mistake)  # Its result may have been pushed out of its column.
        elif id not in planned:
            text = f"{repository.name} has no job {id!r}." if id else "the id is missing."
            mistakes.append(table.message(row, id_column, text))
        else:
            outcome, errors = outcome_of(position, word)
            mistakes += errors
            if word == "" and (not outcome or id in told):
                empty += not errors
                continue
            if id in told and not _has_result(told[id][1]):
                del told[id]
                empty += 1
            first, known = told.setdefault(id, (row, outcome))
            if known and outcome and known == outcome.model_copy(update={"meta": known.meta}):
                told[id] = first, known.model_copy(update={"meta": outcome.meta | known.meta})
            elif known != outcome:
                told[id] = first, None
                text = f"{table.row_name(first)} has this id and other values."
                mistakes.append(table.message(row, id_column, text))
    if not correct:
        jobs = [one for one in planned.values() if isinstance(one, Job) and one.id in stated]
        namesakes.refuse_foreign(repository, problem, jobs, stated)
    return [outcome for _, outcome in told.values() if outcome], empty, mistakes


def _failures_before_retries(repository: Repository, outcomes: Sequence[Outcome]) -> list[str]:
    """The retried jobs that fail in a sheet which is older than their present attempt.

    It is if that is on no plate yet, or if the sheet has a job that was finished before it was.
    """
    failing = repository.get(Job, [one.id for one in outcomes if one.error]).values()
    if not (retried := [job for job in failing if job.spoiled and job.state == "queued"]):
        return []
    needed = {one.name for one in repository.campaign().problem.learned}
    finished = [
        next(one.received for one in told if needed <= one.values.keys())
        for told in revisions(
            repository, [one.id for one in outcomes if one.values or one.grades]
        ).values()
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
        _job_id(campaign, shown(table.cell(row, id_column))): shown(table.cell(row, column))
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


def _has_result(outcome: Outcome | None) -> bool:
    """One that could not be read counts as having one."""
    return not outcome or bool(
        outcome.values or outcome.grades or outcome.error or outcome.unmakeable
    )


def _planned(repository: Repository, ids: Collection[str]) -> dict[str, Job | Measurement]:
    imported_ids = [id for id in ids if id.startswith(IMPORTED)]
    return {**repository.get(Job, ids), **repository.get(Measurement, imported_ids)}


def _outcome(
    problem: Problem, id: str, word: str | None, doses: Point, result: Told, others: Meta
) -> Outcome:
    result = Told() if word else result
    return Outcome(
        id=id,
        **result.for_outcome(problem),
        meta=others,
        point=doses,
        error="marked as failed on the plate" if word == FAULT else None,
        instrument_fault=word == FAULT,
        unmakeable=word == UNMAKEABLE,
    )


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


def _job_id(campaign: CampaignRecord, text: str) -> str:
    """Undoes a change of letter case. A job keeps the name that its campaign had at the time."""
    names = [campaign.name, *campaign.earlier_names]
    fitting = [name for name in names if text[: len(name) + 1].casefold() == f"{name}-".casefold()]
    if name := max(fitting, key=lambda name: (len(name), text.startswith(name)), default=None):
        return name + text[len(name) :].lower()
    return text.lower() if text.lower().startswith(IMPORTED) else text
