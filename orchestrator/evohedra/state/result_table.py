"""Measurements as columns, for the ranking and the models. They are far quicker than the records.

Shapes: n measurements, k objectives, g goals and t stocks, as one version of the problem has them.
Of its columns, c are categories and d are numbers.
"""

import hashlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evohedra.state import computing, rules, versions
from evohedra.state.means import is_acceptable, outstanding, utilities, worst_case
from evohedra.state.repository import Repository
from evohedra_schemas.base import Point
from evohedra_schemas.objectives import SIGN_OF
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, EarlierResult, Job, Measurement, ResultColumns
from evohedra_schemas.variables import Categorical
from evohedra_worker import (
    Bools,
    Floats,
    Ints,
    Results,
    as_columns,
    encode_columns,
    pack,
    space_of,
    unpack,
)

Texts = NDArray[np.object_]
_DTYPES: dict[object, type] = {Texts: object, Ints: np.int64, Bools: bool, Floats: float}
Reader = Callable[[Sequence[str]], list[Measurement]]
"""The measurements of some ids, with the objectives that formulas give."""


@dataclass(frozen=True, eq=False)
class ResultTable:
    """A row depends only on its own measurement and on the problem, so it is computed once."""

    id: Texts
    trial: Texts
    individual: Texts
    is_cheaper: Bools
    cheaper_fidelity: Texts
    generation: Ints
    plate: Texts
    """What it was measured together with. It is empty if unknown, and for an evaluator."""
    control: Texts
    is_blank: Bools
    revision: Ints
    problem_version: Ints
    is_conflict: Bools
    excluded: Bools
    imported: Bools
    is_doubted: Bools
    unmakeable: Bools
    has_values: Bools
    labels: Texts
    numbers: Floats
    """(n, c) and (n, d): what was made, with None or NaN where a variable has no value."""
    recipe: Ints
    """The same for replicates."""
    is_ruled_out: Bools
    broken_rule: Texts
    """Why its point may not be recommended, or None."""
    acceptable: Bools
    """Whether it has every goal and meets the limits."""
    is_waiting: Bools
    """Whether it would, but for a limit whose result is not back yet."""
    was_acceptable: Bools
    """Whether it is acceptable, or was under the version of the problem that it was told to."""
    values: Floats
    stds: Floats
    sides: Floats
    """(n, k), as `told_columns` gives them."""
    utilities: Floats
    """(n, g), with each bound as bad as it may be."""
    stock_uses: Floats
    """(n, t), with 0 for imported rows and cheaper fidelities."""

    @classmethod
    def of(
        cls, repository: Repository, campaign: CampaignRecord, measurements: Sequence[Measurement]
    ) -> Self:
        problem = campaign.problem
        names = [objective.name for objective in problem.objectives]
        results = computing.completed(campaign.problems, measurements)
        at_worst = [worst_case(problem.objectives, [one]) for one in results]
        acceptable = [is_acceptable(problem, values) for values in at_worst]
        values, stds, sides = told_columns(names, results)
        space = space_of(versions.with_labels_of(campaign.problems, []))
        made = as_columns(space, [one.point for one in results])
        labels, numbers = (
            np.reshape([made[name] for name in some], (len(some), len(results))).T
            for some in _point_columns(campaign.problems)
        )
        rated = [utilities(problem, values) for values in at_worst]
        broken = rules.ruled_out(repository, campaign, results)
        stock_uses = computing.stock_uses(campaign.problems, [one.point for one in results])
        stock_uses[
            [one.imported or one.is_blank or bool(one.cheaper_fidelity) for one in results]
        ] = 0
        jobs = repository.get(Job, {one.trial for one in results if not one.imported})
        return cls._of_cells(
            {
                "id": [one.id for one in results],
                "trial": [one.trial for one in results],
                "individual": [one.individual for one in results],
                "is_cheaper": [bool(one.cheaper_fidelity) for one in results],
                "cheaper_fidelity": [one.cheaper_fidelity for one in results],
                "generation": [one.generation for one in results],
                "plate": [_plate(problem, one, jobs.get(one.trial)) for one in results],
                "control": [
                    (one.trial in jobs and jobs[one.trial].control) or "" for one in results
                ],
                "is_blank": [one.is_blank for one in results],
                "revision": [one.revision for one in results],
                "problem_version": [one.problem_version for one in results],
                "is_conflict": [one.state == "conflict" for one in results],
                "excluded": [one.excluded for one in results],
                "imported": [one.imported for one in results],
                "is_doubted": [one.doubted and not one.confirmed for one in results],
                "unmakeable": [one.unmakeable for one in results],
                "has_values": [bool(one.values) for one in results],
                "labels": labels,
                "numbers": numbers,
                "recipe": [recipe_number(problem, one.point) for one in results],
                "is_ruled_out": [bool(rule) for rule in broken],
                "broken_rule": broken,
                "acceptable": acceptable,
                "is_waiting": [
                    not is_now and bool(outstanding(problem, values))
                    for values, is_now in zip(at_worst, acceptable, strict=True)
                ],
                "was_acceptable": [
                    is_now or _was_acceptable(campaign.problems, one)
                    for one, is_now in zip(results, acceptable, strict=True)
                ],
                "values": values,
                "stds": stds,
                "sides": sides,
                "utilities": np.reshape(rated, (len(results), len(problem.goals))),
                "stock_uses": stock_uses,
            }
        )

    @classmethod
    def unpacked(cls, stored: ResultColumns) -> Self:
        arrays = {name: unpack(array) for name, array in stored.arrays.items()}
        return cls._of_cells({**stored.lists, **arrays})

    @classmethod
    def _of_cells(cls, cells: Mapping[str, object]) -> Self:
        return cls(*(np.asarray(cells[one.name], _DTYPES[one.type]) for one in fields(cls)))

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def followed_by(self, others: Sequence[Self]) -> Self:
        columns = (
            [getattr(one, column.name) for one in (self, *others)] for column in fields(self)
        )
        return type(self)(*map(np.concatenate, columns))

    def packed(self) -> ResultColumns:
        columns = {column.name: getattr(self, column.name) for column in fields(self)}
        # JSON has no NaN and no infinity.
        arrays = {name: pack(one) for name, one in columns.items() if one.dtype == float}
        lists = {name: one.tolist() for name, one in columns.items() if name not in arrays}
        return ResultColumns(lists=lists, arrays=arrays)

    @cached_property
    def latest(self) -> Self:
        """The rows of `Repository.trials`, in its order: each trial's latest result."""
        return self[self._latest_rows]

    @cached_property
    def results(self) -> Self:
        """Those of `Repository.results`."""
        return self[self._counted[~(self.is_cheaper | self.is_blank)[self._counted]]]

    @cached_property
    def blanks(self) -> Self:
        return self[self._counted[self.is_blank[self._counted]]]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.id)}

    @cached_property
    def cheaper(self) -> Self:
        """Those at the other fidelities, which only teach."""
        return self[self._counted[self.is_cheaper[self._counted]]]

    @property
    def has_bounds(self) -> Bools:
        return np.asarray(self.sides.any(1))

    def usual_values(self, problems: Sequence[Problem]) -> Point:
        """Of each measured variable that was told: its latest label, or its median."""
        found: Point = {}
        observed = problems[-1].observed
        categories, numbers = _point_columns(problems) if observed else ([], [])
        for name in observed:
            if name in categories:
                told = [one for one in self.labels[:, categories.index(name)] if one is not None]
                found |= {name: told[-1]} if told else {}
            elif not np.isnan(values := self.numbers[:, numbers.index(name)]).all():
                # With few digits it seldom changes, and the models that depend on it are kept.
                found[name] = float(f"{np.nanmedian(values):.3g}")
        return found

    def labels_used(self, problems: Sequence[Problem]) -> list[Point]:
        """Each label that a row has, as a point with nothing else."""
        names, _ = _point_columns(problems)
        columns = zip(names, self.labels.T, strict=True)
        return [{name: label} for name, column in columns for label in set(column)]

    def for_models(self, problems: Sequence[Problem], widened: Problem) -> Results:
        """`widened` is the last of the problems, with every label that the rows have."""
        names = itertools.chain(*_point_columns(problems))
        made = dict(zip(names, [*self.labels.T, *self.numbers.T], strict=True))
        searched = [widened.objectives.index(one) for one in widened.searched]
        told = (column[:, searched] for column in (self.values, self.stds, self.sides))
        return Results(encode_columns(space_of(widened), made, len(self)), *told)

    def of_trials(self, trials: set[str]) -> Bools:
        if not trials:
            return np.zeros(len(self), bool)
        return np.fromiter(map(trials.__contains__, self.trial), bool, len(self))

    def values_of(self, problem: Problem, name: str) -> Floats:
        return self.values[:, [objective.name for objective in problem.objectives].index(name)]

    def lacks(self, problem: Problem, name: str) -> Bools:
        return np.isnan(self.values_of(problem, name))

    @cached_property
    def _counted(self) -> Ints:
        counted: Ints = self._latest_rows[~self.excluded[self._latest_rows]]
        return counted

    @cached_property
    def _latest_rows(self) -> Ints:
        rows = np.lexsort((self.revision, self.trial, self.generation))
        rows = rows[~self.is_conflict[rows]]
        trials = self.trial[rows]
        is_latest = np.ones(len(rows), bool)
        is_latest[:-1] = trials[:-1] != trials[1:]
        latest: Ints = rows[is_latest]
        return latest


def told_columns(
    names: Sequence[str], results: Sequence[Measurement | EarlierResult]
) -> tuple[Floats, Floats, Floats]:
    """The values, known errors and sides (n, k) of some objectives, as `Results` has them."""
    cells = [one.values.get(name, math.nan) for one in results for name in names]
    values = np.reshape(cells, (len(results), len(names)))
    stds, sides = np.zeros((2, *values.shape))
    for row, one in enumerate(results):
        if one.std or one.bounds:
            stds[row] = [one.std.get(name, 0) for name in names]
            sides[row] = [SIGN_OF[one.bounds.get(name)] for name in names]
    return values, stds, sides


def _point_columns(problems: Sequence[Problem]) -> tuple[list[str], list[str]]:
    """The names of the categories, and of the numbers, which include former components."""
    columns = versions.with_labels_of(problems, []).columns
    categories = [name for name, variable in columns.items() if isinstance(variable, Categorical)]
    return categories, [name for name in columns if name not in categories]


def recipe_number(problem: Problem, point: Point) -> int:
    """A hash of 64 bits. Among a million recipes, the chance that two share one is 3e-8."""
    if point.keys() != problem.columns.keys():  # It is from another version of the problem.
        point = versions.restated(problem, point) | point
    if problem.observed:
        point = point | dict.fromkeys(problem.observed)
    digest = hashlib.blake2b(rules.recipe_key(point).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _plate(problem: Problem, result: Measurement, job: Job | None) -> str:
    """The name of an imported plate is marked, since another campaign's may be g1 too."""
    if job:
        return f"g{job.plate}" if job.asked or problem.controls else ""
    return f"{result.plate} (imported)" if result.plate else ""


def _was_acceptable(problems: Sequence[Problem], result: Measurement) -> bool:
    then = problems[: result.problem_version][-1]
    return is_acceptable(then, worst_case(then.objectives, [result]))
