"""A campaign as rows: a plate to work from, or an export of everything."""

from collections.abc import Iterable, Sequence

from evohedra.jobs import plate_layout
from evohedra.sheets.writing import Cell, Sheet
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job, Measurement


def plate(problem: Problem, jobs: Sequence[OpenJob], wells: int | None = None) -> Sheet:
    # A job from before a component was dropped still shows all that goes into it.
    columns = list(dict.fromkeys([*problem.columns, *(name for job in jobs for name in job.point)]))
    objectives = [objective.name for objective in problem.objectives]
    places = {} if wells is None else _places(jobs, wells)
    if problem.fidelities:
        places[FIDELITY] = [str(job.fidelity) for job in jobs]
    no_results: list[Cell] = [None] * len(objectives)
    rows: list[list[Cell]] = [
        [
            job.id,
            *(cells[row] for cells in places.values()),
            *map(job.point.get, columns),
            *no_results,
        ]
        for row, job in enumerate(jobs)
    ]
    users_names = [*columns, *objectives]
    return Sheet(["id", *distinct_names(places, users_names), *users_names], rows)


def _places(jobs: Sequence[OpenJob], wells: int) -> dict[str, list[str]]:
    """The column of wells, and one of plates if the jobs fill several."""
    plate_names = []
    well_names = []
    for job in jobs:
        number, well = plate_layout.well(job.slot, wells)
        plate_names.append(f"g{job.plate}-{number}")
        well_names.append(well)
    if len(set(plate_names)) > 1:
        return {"plate": plate_names, "well": well_names}
    return {"well": well_names}


def export(repository: Repository, model_only: bool = False) -> Sheet:
    """A row for each job and imported result. The variables show what was really made."""
    campaign = repository.campaign()
    newest_first = campaign.problems[::-1]
    columns = list(dict.fromkeys(name for problem in newest_first for name in problem.columns))
    objectives = list(
        dict.fromkeys(one.name for problem in newest_first for one in problem.objectives)
    )
    results = repository.trials()
    individuals = {one.id: one for one in repository.find(Individual)}
    jobs = [job for job in repository.find(Job) if job.state != "withdrawn"]

    records: list[Job | Measurement | Individual] = [
        one for one in results.values() if one.imported
    ]
    records += jobs
    if model_only:
        asked = {job.individual for job in jobs}
        records += [
            one for one in individuals.values() if one.state == "model-only" and one.id not in asked
        ]
    done = [job for job in jobs if job.id in results]
    dosed_differently = [
        name
        for name in columns
        if any(results[job.id].point.get(name) != job.point.get(name) for job in done)
    ]

    has_fidelities = any(problem.fidelities for problem in campaign.problems)
    rows = []
    for record in sorted(records, key=lambda one: one.generation):
        id = record.trial if isinstance(record, Measurement) else record.id
        result = results.get(id)
        point = (result or record).point
        if len(campaign.problems) > 1:
            point = versions.restated(campaign.problem, point) | point
        values = result.values if result else {}
        fidelity = [campaign.problem.fidelity_name(record.cheaper_fidelity)] * has_fidelities
        row: list[Cell] = [id, *fidelity, *map(point.get, columns), *map(values.get, objectives)]
        row += [record.generation, _status(result) if result else record.state]
        row.append(result.note if result else _trouble(record))

        individual = (
            record if isinstance(record, Individual) else individuals.get(record.individual)
        )
        for name in objectives:
            prediction = individual.predicted.get(name) if individual else None
            row += [prediction.mean, prediction.std] if prediction else [None, None]
        planned = record.point if isinstance(record, Job) else {}
        rows.append([*row, *map(planned.get, dosed_differently)])

    our_names = ["generation", "status", "note"]
    for name in objectives:
        our_names += [f"predicted {name}", f"predicted std {name}"]
    our_names += [f"planned {name}" for name in dosed_differently]
    users_names = [*columns, *objectives]
    first = distinct_names(["id", *[FIDELITY] * has_fidelities], users_names)
    return Sheet([*first, *users_names, *distinct_names(our_names, users_names)], rows)


def _trouble(record: Job | Measurement | Individual) -> str | None:
    return (record.error or record.flag) if isinstance(record, Job) else None


def _status(result: Measurement) -> str:
    marks = {
        "failed": result.retracted,
        "excluded": result.excluded,
        "unmakeable": result.unmakeable,
        "imported": result.imported,
        "late": result.late,
    }
    return next((word for word, marked in marks.items() if marked), "done")


def distinct_names(ours: Iterable[str], theirs: Sequence[str]) -> list[str]:
    """The names of our own columns, with underscores added where the user has the same."""
    taken = {name.casefold() for name in theirs}
    names = []
    for name in ours:
        while name.casefold() in taken:
            name += "_"
        names.append(name)
    return names
