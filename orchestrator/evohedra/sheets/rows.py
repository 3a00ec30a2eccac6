"""Jobs as the rows of a plate."""

from collections.abc import Iterable, Mapping, Sequence

from evohedra.sheets import slots
from evohedra.tables.writing import Sheet
from evohedra_schemas.base import Cell, Point
from evohedra_schemas.controls import CONTROL
from evohedra_schemas.exchange import OpenJob
from evohedra_schemas.fidelities import FIDELITY
from evohedra_schemas.outcomes import result_cells
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_schemas.variables import Mixture


class RecipeColumns:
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


def plate(
    problems: Sequence[Problem], jobs: Sequence[OpenJob], told: Mapping[str, Measurement]
) -> Sheet:
    """`problems` are all the versions so far. `told` has the results that some of the jobs have."""
    problem = problems[-1]
    points = [job.point | (told[job.id].point if job.id in told else job.dosed) for job in jobs]
    # A job from before a component was dropped still shows all that goes into it.
    columns = list(dict.fromkeys([*problem.columns, *(name for job in jobs for name in job.point)]))
    recipes = RecipeColumns(problems, columns, points)
    derived = [one.name for one in problem.derived]
    objectives = [objective.name for objective in problem.measured]
    places = _places(jobs)
    if problem.fidelities:
        places[FIDELITY] = [job.fidelity for job in jobs]
    if any(job.control for job in jobs):
        places[CONTROL] = [job.control for job in jobs]
    rows = []
    for row, (job, point) in enumerate(zip(jobs, points, strict=True)):
        result = told.get(job.id)
        results = result_cells(problem.shown(result.values), result.bounds, {}) if result else {}
        cells: list[Cell] = [job.id, *(one[row] for one in places.values()), *recipes.cells(point)]
        rows.append([*cells, *map(job.derived.get, derived), *map(results.get, objectives)])
    users_names = [*recipes.header, *derived, *objectives]
    return Sheet(["id", *distinct_names(places, users_names), *users_names], rows)


def _places(jobs: Sequence[OpenJob]) -> dict[str, list[str | None]]:
    """The column of wells, and one of well plates unless all are on the first of one plate."""
    plates = {job.well_plate for job in jobs}
    if not any(plates):
        return {}
    is_plain = len(plates) == 1 and str(jobs[0].well_plate).endswith("-1")
    wells = {"well": [job.well for job in jobs]}
    return wells if is_plain else {"plate": [job.well_plate for job in jobs]} | wells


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
