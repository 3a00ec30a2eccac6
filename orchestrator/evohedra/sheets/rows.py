"""A campaign as rows: a plate to work from, or an export of everything."""

from collections.abc import Iterable, Sequence

from evohedra.jobs import plate_layout
from evohedra.sheets.writing import Cell, Sheet
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job, Measurement


def plate(problem: Problem, jobs: Sequence[OpenJob], wells: int | None = None) -> Sheet:
    # A job from before a component was dropped still shows all that goes into it.
    columns = list(dict.fromkeys([*problem.columns, *(name for job in jobs for name in job.point)]))
    objectives = [objective.name for objective in problem.objectives]
    places: dict[str, list[Cell]] = {}
    if wells is not None:
        seats = [plate_layout.well(job.slot, wells) for job in jobs]
        plates: list[Cell] = [
            f"g{job.plate}-{number}" for job, (number, _) in zip(jobs, seats, strict=True)
        ]
        places = ({"plate": plates} if len(set(plates)) > 1 else {}) | {
            "well": [well for _, well in seats]
        }
    rows: list[list[Cell]] = [
        [
            job.id,
            *(cells[row] for cells in places.values()),
            *map(job.point.get, columns),
            *[None] * len(objectives),
        ]
        for row, job in enumerate(jobs)
    ]
    return Sheet(["id", *_unlike(places, [*columns, *objectives]), *columns, *objectives], rows)


def export(repository: Repository, model_only: bool = False) -> Sheet:
    """A row for each job and imported result. The variables show what was really made."""
    campaign = repository.campaign()
    trials = repository.trials()
    columns = list(
        dict.fromkeys(name for problem in reversed(campaign.problems) for name in problem.columns)
    )
    names = list(
        dict.fromkeys(o.name for problem in reversed(campaign.problems) for o in problem.objectives)
    )
    individuals, jobs = (
        {one.id: one for one in repository.find(Individual)},
        [job for job in repository.find(Job) if job.state != "withdrawn"],
    )
    asked = {job.individual for job in jobs}
    sources: list[Job | Measurement | Individual] = [one for one in trials.values() if one.imported]
    sources += jobs
    sources += [
        one
        for one in individuals.values()
        if model_only and one.state == "model-only" and one.id not in asked
    ]
    dosed = [
        name
        for name in columns
        if any(j.id in trials and trials[j.id].point.get(name) != j.point.get(name) for j in jobs)
    ]

    rows = []
    for source in sorted(sources, key=lambda one: one.generation):
        id = source.trial if isinstance(source, Measurement) else source.id
        result = trials.get(id)
        point = (result or source).point
        point = (
            versions.restated(campaign.problem, point) | point
            if len(campaign.problems) > 1
            else point
        )
        individual = (
            source if isinstance(source, Individual) else individuals.get(source.individual)
        )
        predicted = individual.predicted if individual else {}
        row: list[Cell] = [
            id,
            *map(point.get, columns),
            *(result.values.get(name) if result else None for name in names),
        ]
        row += [source.generation, _status(result) if result else source.state]
        row.append(
            result.note
            if result
            else (source.error or source.flag)
            if isinstance(source, Job)
            else None
        )
        for name in names:
            row += (
                [predicted[name].mean, predicted[name].std] if name in predicted else [None, None]
            )
        rows.append(
            row + [source.point.get(name) if isinstance(source, Job) else None for name in dosed]
        )
    extra = ["generation", "status", "note"]
    extra += [f"{prefix} {name}" for name in names for prefix in ("predicted", "predicted std")]
    extra += [f"planned {name}" for name in dosed]
    return Sheet(["id", *columns, *names, *_unlike(extra, [*columns, *names])], rows)


def _status(result: Measurement) -> str:
    marks = {
        "failed": result.retracted,
        "excluded": result.excluded,
        "unmakeable": result.unmakeable,
        "imported": result.imported,
        "late": result.late,
    }
    return next((word for word, marked in marks.items() if marked), "done")


def _unlike(ours: Iterable[str], theirs: Sequence[str]) -> list[str]:
    """Our own columns give way to the user's names."""
    taken, names = {name.casefold() for name in theirs}, []
    for name in ours:
        while name.casefold() in taken:
            name += "_"
        names.append(name)
    return names
