"""A campaign's results as they would be on an average plate, where plates are found to differ.

The ranking and every model get these, so none of them has to know about plates. Where the evidence
shows no difference, they are the results themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import evohedra_worker as worker
from evohedra.state import computing, versions
from evohedra.state.repository import Repository
from evohedra.state.result_table import ResultTable, Texts
from evohedra_schemas.direction import utility
from evohedra_schemas.messages import PlateSpread
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import Measurement
from evohedra_worker import Bools, Floats, Ints

MIN_ROWS = 3
"""On a smaller plate without a control, one odd result would pass for its offset."""
LINKING_SHARE = 2 / 3
"""A recipe that is on more than this share of the plates is a control, whatever it is called."""

ByPlate = dict[str, tuple[float, float]]
"""The offset and the factor of each plate."""


@dataclass(frozen=True)
class Adjusted:
    table: ResultTable
    effects: dict[str, ByPlate] = field(default_factory=dict)
    """For each objective that differs between plates."""

    @property
    def spreads(self) -> dict[str, PlateSpread]:
        stds = {name: np.std(list(one.values()), 0, ddof=1) for name, one in self.effects.items()}
        return {name: PlateSpread(offset=std[0], factor=std[1]) for name, std in stds.items()}

    def records(self, problem: Problem, results: Sequence[Measurement]) -> list[Measurement]:
        """The same results, with the values of this table."""
        if not self.effects:
            return list(results)
        columns = {objective.name: column for column, objective in enumerate(problem.objectives)}
        found = []
        for result in results:
            row = self.table.values[self.table.row_of[result.id]].tolist()
            values = {name: row[columns[name]] for name in result.values if name in columns}
            found.append(result.model_copy(update={"values": result.values | values}))
        return found


def adjusted(
    repository: Repository, problems: Sequence[Problem], table: ResultTable, suspects: set[str]
) -> Adjusted:
    """The ranking and the next generation ask for the same, which is then computed once."""
    known: tuple[ResultTable, set[str], Adjusted] | None = repository.cache.get("plate effects")
    if known and known[0] is table and known[1] == suspects:
        return known[2]
    rows = table.results.followed_by([table.blanks]) if len(set(table.plate)) > 1 else table[:0]
    rows = rows[rows.has_values & ~rows.of_trials(suspects)]
    names = [one.name for one in problems[-1].learned if len(rows) and not one.levels]
    effects = {name: found for name in names if (found := _effects(problems, rows, name))}
    result = Adjusted(_without(problems, table, effects), effects) if effects else Adjusted(table)
    repository.cache["plate effects"] = table, suspects, result
    return result


def _effects(problems: Sequence[Problem], rows: ResultTable, name: str) -> ByPlate:
    column = [objective.name for objective in problems[-1].objectives].index(name)
    rows = rows[~np.isnan(rows.values[:, column]) & (rows.sides[:, column] == 0)]
    plate = _numbered(rows.plate)
    is_control = _link_plates(rows, plate)
    is_kept = (np.bincount(plate)[plate] >= MIN_ROWS) | np.isin(plate, plate[is_control])
    rows, is_control = rows[is_kept], is_control[is_kept]
    names = list(dict.fromkeys(rows.plate[np.argsort(rows.generation, kind="stable")]))
    if len(names) < 2:
        return {}
    widened = versions.with_labels_of(problems, rows.labels_used(problems))
    points = rows.for_models(problems, widened).points
    table = worker.Features(worker.space_of(widened)).training_set(points, rows.values[:, column])
    numbers = {name: number for number, name in enumerate(names)}
    blanks = _numbered(rows.control) + 1
    plates = np.array([numbers[one] for one in rows.plate])
    with worker.single_threaded():
        found = worker.plate_effects(table, plates, is_control, blanks * rows.is_blank)
    return dict(zip(names, map(tuple, np.transpose(found).tolist()), strict=True)) if found else {}


def _numbered(names: Texts) -> Ints:
    """Each name's place among the distinct ones. `np.unique` would sort them all."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.fromiter(map(places.__getitem__, names), np.int64, len(names))


def _link_plates(rows: ResultTable, plates: Ints) -> Bools:
    recipes = np.unique(rows.recipe, return_inverse=True)[1]
    count = plates.max(initial=0) + 1
    on_plates = np.bincount(np.unique(recipes * count + plates) // count)[recipes]
    return np.asarray((rows.control != "") | (on_plates > max(LINKING_SHARE * count, 1)))


def _without(
    problems: Sequence[Problem], table: ResultTable, effects: dict[str, ByPlate]
) -> ResultTable:
    problem = problems[-1]
    names = [objective.name for objective in problem.objectives]
    values, stds = table.values.copy(), table.stds.copy()
    for name, by_plate in effects.items():
        offsets, factors = np.array([by_plate.get(plate, (0, 1)) for plate in table.plate]).T
        rows, column = ~table.is_cheaper, names.index(name)
        values[rows, column] = ((values[:, column] - offsets) / factors)[rows]
        stds[rows, column] /= factors[rows]
    if any(objective.formula for objective in problem.objectives):
        widened = versions.with_labels_of(problems, table.labels_used(problems))
        points = table.for_models(problems, widened).points
        values = computing.with_formulas(widened, points, values)

    # A result with a bound counts as it was told, since it is as bad as it may be.
    is_exact = ~table.has_bounds
    rated = np.column_stack(
        [utility(goal, values[:, names.index(goal.name)]) for goal in problem.goals]
    )
    is_within = _within_limits(problem, values)
    is_complete = ~np.isnan(values[:, [one.is_wanted for one in problem.objectives]]).any(1)
    return replace(
        table,
        values=values,
        stds=stds,
        utilities=np.where(is_exact[:, None], rated, table.utilities),
        acceptable=np.where(is_exact, is_within & is_complete, table.acceptable),
        is_waiting=table.is_waiting & is_within,
        was_acceptable=table.was_acceptable & ~table.acceptable,
    )


def _within_limits(problem: Problem, values: Floats) -> Bools:
    low, high = np.array([objective.limits for objective in problem.objectives]).T
    return np.asarray(~((values < low) | (values > high)).any(1))
