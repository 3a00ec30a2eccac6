"""A campaign as rows: a plate to work from, or an export of everything."""

import json
from collections.abc import Iterable, Sequence
from typing import get_args

from evohedra.jobs import plate_layout
from evohedra.sheets import slots
from evohedra.sheets.writing import Sheet
from evohedra.state import computing, versions
from evohedra.state.repository import Repository
from evohedra_schemas.base import Cell, Meta, Point
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.outcomes import result_cells, std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job, JobState, Measurement
from evohedra_schemas.variables import Mixture

MAX_META_COLUMNS = 500
_FURTHER_META = "further cells"
"""The column that has, as JSON, what is past that many."""


class _RecipeColumns:
    """A column for each variable and component, or for each slot where the recipes fit in them."""

    def __init__(
        self, problems: Sequence[Problem], names: Sequence[str], points: Sequence[Point]
    ) -> None:
        owners = {name: v.name for problem in problems for name, v in problem.columns.items()}
        self._parts: list[str | tuple[Mixture, list[str]]] = list(names)
        for mixture in problems[-1].variables:
            if not (isinstance(mixture, Mixture) and mixture.slots):
                continue
            own = [name for name in names if owners.get(name) == mixture.name]
            counts = (sum(bool(point.get(name)) for name in own) for point in points)
            if max(counts, default=0) <= len(mixture.slots):
                self._parts[self._parts.index(own[0])] = mixture, own
                self._parts = [part for part in self._parts if part not in own]
        self.header = [
            name
            for part in self._parts
            for name in ([part] if isinstance(part, str) else slots.header(part[0]))
        ]

    def cells(self, point: Point) -> list[Cell]:
        if len(self._parts) == len(self.header):
            return list(map(point.get, self.header))
        return [
            cell
            for part in self._parts
            for cell in ([point.get(part)] if isinstance(part, str) else slots.cells(*part, point))
        ]


def plate(problems: Sequence[Problem], jobs: Sequence[OpenJob], wells: int | None = None) -> Sheet:
    """`problems` are all the versions so far."""
    problem = problems[-1]
    # A job from before a component was dropped still shows all that goes into it.
    columns = list(dict.fromkeys([*problem.columns, *(name for job in jobs for name in job.point)]))
    recipes = _RecipeColumns(problems, columns, [job.point for job in jobs])
    derived = [one.name for one in problem.derived]
    objectives = [objective.name for objective in problem.measured]
    if wells is None and problem.pipetting:
        wells = problem.pipetting.wells
    places = {} if wells is None else _places(jobs, wells)
    if problem.fidelities:
        places[FIDELITY] = [str(job.fidelity) for job in jobs]
    no_results: list[Cell] = [None] * len(objectives)
    rows: list[list[Cell]] = [
        [
            job.id,
            *(cells[row] for cells in places.values()),
            *recipes.cells(job.point),
            *map(job.derived.get, derived),
            *no_results,
        ]
        for row, job in enumerate(jobs)
    ]
    users_names = [*recipes.header, *derived, *objectives]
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
    results = {one.trial: one for one in repository.completed(repository.trials().values())}
    # Of a job that is done, the export shows nothing that can change.
    not_done = repository.find(Job, states=set(get_args(JobState)) - {"done"})
    all_jobs = repository.unchanging(Job) | {job.id: job for job in not_done}
    withdrawn = {job.id for job in not_done if job.state == "withdrawn"}
    jobs = [all_jobs[id] for id in sorted(all_jobs.keys() - withdrawn)]
    individuals = repository.unchanging(Individual)

    as_first_told = repository.measurements()
    imported = [one for one in results.values() if one.imported]
    imported.sort(key=lambda one: as_first_told[one.trial].received)  # As in their tables.
    records: list[Job | Measurement | Individual] = [*imported, *jobs]
    if model_only:
        asked = {job.individual for job in jobs}
        unpicked = repository.find(Individual, states=["model-only"])
        records += [one for one in unpicked if one.id not in asked]
    done = [job for job in jobs if job.id in results and results[job.id].point != job.point]
    dosed_differently = [
        name
        for name in columns
        if any(results[job.id].point.get(name) != job.point.get(name) for job in done)
    ]

    has_fidelities = any(problem.fidelities for problem in campaign.problems)
    records.sort(key=lambda one: one.generation)
    ids = [one.trial if isinstance(one, Measurement) else one.id for one in records]
    latest = [results.get(id) or record for id, record in zip(ids, records, strict=True)]
    points = [one.point for one in latest]
    if len(campaign.problems) > 1:
        points = [versions.restated(campaign.problem, point) | point for point in points]
    recipes = _RecipeColumns(campaign.problems, columns, points)
    derived_names = [one.name for one in campaign.problem.derived]
    derived = computing.derived(campaign.problems, points)
    with_std = {name for result in results.values() for name in result.std}
    told_names = [
        column for name in objectives for column in [name, *[std_name(name)] * (name in with_std)]
    ]
    meta_names, metas = _meta_columns(
        [{} if isinstance(one, Individual) else one.meta for one in latest]
    )
    rows = []
    for number, (id, record) in enumerate(zip(ids, records, strict=True)):
        result = results.get(id)
        told = result_cells(result.values, result.bounds, result.std) if result else {}
        fidelity = [campaign.problem.fidelity_name(record.cheaper_fidelity)] * has_fidelities
        row: list[Cell] = [id, *fidelity, *recipes.cells(points[number])]
        row += [*map(derived[number].get, derived_names), *map(told.get, told_names)]
        row += map(metas[number].get, meta_names)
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
    users_names = [*recipes.header, *derived_names, *told_names]
    first = distinct_names(["id", *[FIDELITY] * has_fidelities], users_names)
    last = distinct_names(our_names, users_names)
    others = distinct_names(meta_names, [*first, *users_names, *last, *columns])
    return Sheet([*first, *users_names, *others, *last], rows)


def _meta_columns(metas: Sequence[Meta]) -> tuple[list[str], Sequence[Meta]]:
    names = list(dict.fromkeys(name for meta in metas for name in meta))
    if len(names) <= MAX_META_COLUMNS:
        return names, metas
    shown = set(names[:MAX_META_COLUMNS])
    further = [{k: value for k, value in meta.items() if k not in shown} for meta in metas]
    return [*names[:MAX_META_COLUMNS], _FURTHER_META], [
        meta | {_FURTHER_META: json.dumps(rest, ensure_ascii=False)} if rest else meta
        for meta, rest in zip(metas, further, strict=True)
    ]


def _trouble(record: Job | Measurement | Individual) -> str | None:
    return (record.error or record.flag) if isinstance(record, Job) else None


def _status(result: Measurement) -> str:
    if result.excluded or result.retracted:
        return "failed" if result.retracted else "excluded"
    if result.unmakeable:
        return "unmakeable"
    if result.imported:
        return "imported"
    return "late" if result.late else "done"


def distinct_names(ours: Iterable[str], theirs: Sequence[str]) -> list[str]:
    """The names of our own columns, with underscores added where the user has the same."""
    taken = {name.casefold() for name in theirs}
    names = []
    for name in ours:
        while name.casefold() in taken:
            name += "_"
        names.append(name)
        taken.add(name.casefold())
    return names
