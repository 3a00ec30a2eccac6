"""A campaign's jobs as rows: a plate to work from, or an export of everything."""

from collections.abc import Sequence

from evohedra.history import History
from evohedra.sheets.writing import Cell, Sheet
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Individual, Job


def plate(problem: Problem, jobs: Sequence[OpenJob]) -> Sheet:
    blank, columns = [None] * len(problem.objectives), list(problem.columns)
    return Sheet(_header(problem), [[job.id, *map(job.point.get, columns), *blank] for job in jobs])


def export(history: History) -> Sheet:
    problem, store = history.campaign().problem, history.store
    columns, names = list(problem.columns), [objective.name for objective in problem.objectives]
    results = {result.tag: result for result in history.results()}
    individuals = {one.id: one for one in store.find(Individual, history.name)}
    rows = []
    for job in store.find(Job, history.name):
        result, predicted = results.get(job.id), individuals[job.individual].predicted
        row: list[Cell] = [job.id, *map((result or job).point.get, columns)]
        row += [result.values.get(name) if result else None for name in names]
        row += [job.generation, "late" if result and result.late else job.state, job.error]
        for name in names:
            row += (
                [predicted[name].mean, predicted[name].std] if name in predicted else [None, None]
            )
        rows.append(row)
    extra = ["generation", "status", "error"]
    extra += [f"{prefix} {name}" for name in names for prefix in ("predicted", "predicted std")]
    return Sheet(_header(problem, extra), rows)


def _header(problem: Problem, extra: Sequence[str] = ()) -> list[str]:
    header = ["id", *problem.columns, *(objective.name for objective in problem.objectives)]
    for name in extra:
        # Our own columns give way to the user's names.
        while name.casefold() in {taken.casefold() for taken in header}:
            name += "_"
        header.append(name)
    return header
