"""A whole campaign as rows, with all that qualifies each number. `exported` reads them back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from evohedra.sheets.exported import FIRST_COLUMNS, OF_SOURCE, OPTIONAL_COLUMNS
from evohedra.sheets.rows import RecipeColumns, distinct_names
from evohedra.state import computing, versions
from evohedra.state.ranking import rank
from evohedra.state.repository import Repository
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Cell, Meta, Point
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.outcomes import result_cells, std_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import (
    CampaignRecord,
    Individual,
    Job,
    JobState,
    Measurement,
    PlateRecord,
)

MAX_META_COLUMNS = 500
_FURTHER_META = "further cells"
"""The column that has, as JSON, what is past that many."""


@dataclass(slots=True)
class _Row:
    id: str
    point: Point
    ours: dict[str, Cell]
    """The cells of the columns from `generation` on."""
    fidelity: str | None = None
    told: Mapping[str, Cell] = field(default_factory=dict)
    meta: Meta = field(default_factory=dict)
    planned: Point = field(default_factory=dict)


def export(repository: Repository, model_only: bool = False) -> Sheet:
    """A row for each job and imported result. The variables show what was really made."""
    campaign = repository.campaign()
    newest_first = campaign.problems[::-1]
    objectives = list(
        dict.fromkeys(one.name for problem in newest_first for one in problem.objectives)
    )
    own = _own_rows(repository, campaign, model_only)
    of_sources = _source_rows(repository, campaign.problem)
    rows = of_sources + own

    names = [name for problem in newest_first for name in problem.columns]
    columns = list(dict.fromkeys([*names, *(name for row in of_sources for name in row.point)]))
    recipes = RecipeColumns(campaign.problems, columns, [row.point for row in rows])
    derived_names = [one.name for one in campaign.problem.derived]
    derived: list[dict[str, float]] = [{} for _ in of_sources]
    derived += computing.derived(campaign.problems, [row.point for row in own])
    with_errors = [column for name in objectives for column in (name, std_name(name))]
    filled = {name for row in own for name in row.told}
    told_names = [name for name in with_errors if name in objectives or name in filled]
    meta_names, metas = _meta_columns([row.meta for row in rows])

    filled = {name for row in rows for name in row.ours}
    optional = [*OPTIONAL_COLUMNS, *(OF_SOURCE + name for name in with_errors)]
    our_names = [*FIRST_COLUMNS, *(name for name in optional if name in filled)]
    for name in objectives:
        our_names += [f"predicted {name}", f"predicted std {name}"]
    changed = [row for row in own if not row.planned.items() <= row.point.items()]
    dosed_differently = [
        name
        for name in columns
        if any(name in one.planned and one.planned[name] != one.point.get(name) for one in changed)
    ]

    has_fidelities = any(problem.fidelities for problem in campaign.problems)
    cells: list[list[Cell]] = [
        [
            row.id,
            *([row.fidelity] if has_fidelities else []),
            *recipes.cells(row.point),
            *map(values.get, derived_names),
            *map(row.told.get, told_names),
            *map(meta.get, meta_names),
            *map(row.ours.get, our_names),
            *map(row.planned.get, dosed_differently),
        ]
        for row, values, meta in zip(rows, derived, metas, strict=True)
    ]
    our_names += [f"planned {name}" for name in dosed_differently]
    users_names = [*recipes.header, *derived_names, *told_names]
    first = distinct_names(["id", FIDELITY] if has_fidelities else ["id"], users_names)
    last = distinct_names(our_names, users_names)
    others = distinct_names(meta_names, [*first, *users_names, *last, *columns])
    return Sheet([*first, *users_names, *others, *last], cells)


def _own_rows(repository: Repository, campaign: CampaignRecord, model_only: bool) -> list[_Row]:
    results = {one.trial: one for one in repository.completed(repository.trials().values())}
    ranking = rank(repository, campaign)
    borne_out = ranking.borne_out()
    # Of a job that is done, the export shows nothing that can change.
    not_done = repository.find(Job, states=set(get_args(JobState)) - {"done"})
    all_jobs = repository.unchanging(Job) | {job.id: job for job in not_done}
    withdrawn = {job.id for job in not_done if job.state == "withdrawn"}
    jobs = [all_jobs[id] for id in sorted(all_jobs.keys() - withdrawn)]
    individuals = repository.unchanging(Individual)
    problem = campaign.problem
    shows_plates = bool(problem.controls or ranking.adjusted.effects)
    places: dict[str, dict[str, Cell]] = {
        id: {"plate": place.plate_name(plate.generation), "well": place.well}
        for plate in repository.find(PlateRecord)
        for id, place in plate.places.items()
    }

    as_first_told = repository.measurements()
    imported = [one for one in results.values() if one.imported]
    imported.sort(key=lambda one: as_first_told[one.trial].received)  # As in their tables.
    records: list[Job | Measurement | Individual] = [*imported, *jobs]
    if model_only:
        asked = {job.individual for job in jobs}
        unpicked = repository.find(Individual, states=["model-only"])
        records += [one for one in unpicked if one.id not in asked]
    records.sort(key=lambda one: one.generation)

    def restated(point: Point) -> Point:
        return versions.restated(problem, point) | point if len(campaign.problems) > 1 else point

    rows = []
    for record in records:
        id = record.trial if isinstance(record, Measurement) else record.id
        ours: dict[str, Cell] = {"generation": record.generation, "status": record.state}
        planned = restated(record.point)
        row = _Row(id, planned, ours, campaign.problem.fidelity_name(record.cheaper_fidelity))
        result = results.get(id)
        if isinstance(record, Job) and (not result or _is_made_again(record, result)):
            row.point, row.meta = planned | record.dosed, record.meta
            ours["note"] = record.error or record.flag
        elif result:
            row.point = restated(result.point)
            row.told = result_cells(problem.shown(result.values), result.bounds, result.std)
            row.meta = result.meta
            ours |= _qualifiers(result, id in ranking.suspect_trials, id in borne_out)
        if isinstance(record, Job):
            row.planned = {k: one for k, one in record.point.items() if k not in problem.observed}
            ours |= {"plate": f"g{record.plate}"} if shows_plates else {}
            ours |= {"control": record.control} if record.control else {}
            ours |= {"status": "blank"} if record.is_blank and record.id in results else {}
        ours |= places.get(id, {})
        individual = (
            record if isinstance(record, Individual) else individuals.get(record.individual)
        )
        for name, prediction in individual.predicted.items() if individual else ():
            ours[f"predicted {name}"] = prediction.mean
            ours[f"predicted std {name}"] = prediction.std
        rows.append(row)
    _name_plates_apart(rows, {one.trial for one in imported})
    return rows


def _name_plates_apart(rows: Sequence[_Row], imported: set[str]) -> None:
    """Another campaign's g1 must not be read back as one plate with this one's."""
    with_plate = [row for row in rows if row.ours.get("plate")]
    own = {row.ours["plate"] for row in with_plate if row.id not in imported}
    taken = {row.ours["plate"] for row in with_plate}
    for row in (row for row in with_plate if row.id in imported and row.ours["plate"] in own):
        while row.ours["plate"] in taken:
            row.ours["plate"] = f"imported {row.ours['plate']}"


def _is_made_again(job: Job, result: Measurement) -> bool:
    """Whether the job has been retried or dosed anew since its result was retracted."""
    is_other_dose = any(value != result.point.get(name) for name, value in job.dosed.items())
    return result.retracted and job.state != "done" and (bool(job.spoiled) or is_other_dose)


def _qualifiers(result: Measurement, is_suspect: bool, is_borne_out: bool) -> dict[str, Cell]:
    if result.retracted:
        status = "retracted" if result.values else "failed"
    elif result.excluded or result.unmakeable:
        status = "excluded" if result.excluded else "unmakeable"
    elif is_suspect:
        status = "suspect"
    else:
        status = "imported" if result.imported else "late" if result.late else "done"
    cells: dict[str, Cell] = {"status": status, "note": result.note}
    confirmed = "yes" if result.confirmed or is_borne_out else None
    revision = max(result.revision, result.exported_revision)
    optional: dict[str, Cell] = {
        "revision": revision if revision > 1 else None,
        "confirmed": confirmed,
        "plate": result.plate,
        "well": result.well,
    }
    return cells | {name: cell for name, cell in optional.items() if cell}


def _source_rows(repository: Repository, problem: Problem) -> list[_Row]:
    columns = problem.columns.items()
    assumed: Point = {name: one.assume for name, one in columns if one.assume is not None}
    rows = []
    excluded = repository.earlier("excluded")
    for status, results in (("source", repository.earlier("counts")), ("excluded", excluded)):
        for one in results:
            told = result_cells(problem.shown(one.values), one.bounds, one.std)
            ours: dict[str, Cell] = {OF_SOURCE + name: cell for name, cell in told.items()}
            ours |= {"generation": 0, "status": status, "source": one.source}
            rows.append(_Row(one.id, assumed | one.point, ours))
    return sorted(rows, key=lambda row: (row.ours["source"], row.id))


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
