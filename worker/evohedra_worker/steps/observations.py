"""The results that a generation learns from, as arrays, and which of them each step is sent.

Shapes: n results, oldest first, and k outcomes.
"""

import itertools
import operator
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.messages import (
    ClusterModel,
    GlobalModel,
    PackedPopulation,
    Readings,
    SourceModel,
    SourceName,
    Surrogates,
    outcome_names,
)
from evohedra_schemas.objectives import SIGN_OF
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import EarlierResult, Individual, Measurement
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Bools, Floats, Ints, Keys, descending, pack
from evohedra_worker.genetic.population import Population
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode, keys
from evohedra_worker.space.validator import allowed

PARENTS = 64
"""The best results that a search on the models starts from."""
INCUMBENTS_PER_GOAL = 32
"""With noise, any of the best results may be the truly best, so a new point must beat them all."""
SOURCE_BEST = 32
"""The best results of each source that the search also starts from."""
MIN_TRAINING_ROWS = 30
"""A cluster with fewer values of an outcome borrows this many from the other clusters."""


Sources = Mapping[SourceName, Sequence[Measurement | EarlierResult]]


class SourceResults(NamedTuple):
    name: SourceName
    points: Floats
    outcomes: Floats
    results: Sequence[Measurement | EarlierResult]


class Observations:
    def __init__(
        self, problem: Problem, results: Sequence[Measurement], sources: Sources | None = None
    ) -> None:
        """The problem must be able to describe every result's point, also in the sources."""
        self.problem = problem
        self.results = results
        self._sources = sources or {}
        self.space = space_of(problem)
        self.names = outcome_names(problem)

    def updated(self, results: Sequence[Measurement], sources: Sources) -> "Observations":
        """The observations of these results. Those that both begin with are not encoded again."""
        same = sum(itertools.takewhile(bool, map(operator.is_, self.results, results)))
        added = Observations(self.problem, results[same:])
        updated = Observations(self.problem, results, sources)
        for name in ("makeable", "points", "outcomes", "keys", "_is_allowed"):
            rows = np.concatenate([getattr(self, name)[:same], getattr(added, name)])
            setattr(updated, name, rows)
        return updated

    @cached_property
    def makeable(self) -> Bools:
        """(n,)."""
        return np.array([not result.unmakeable for result in self.results], bool)

    @cached_property
    def keys(self) -> Keys:
        """(n,), of the points."""
        return keys(self.space, self.points)

    @cached_property
    def points(self) -> Floats:
        """(n, columns of the space)."""
        return self.encode([result.point for result in self.results])

    @cached_property
    def outcomes(self) -> Floats:
        """(n, k), as measured or computed, in the order of `names`. NaN is a missing value."""
        return self._as_outcomes([result.values for result in self.results], self.points)

    @cached_property
    def sources(self) -> list[SourceResults]:
        """Those that have a value of any outcome. The other arrays hold none of their results."""
        learned = [self.names.index(objective.name) for objective in self.problem.learned]
        found = []
        for name, results in self._sources.items():
            points = self.encode([result.point for result in results])
            outcomes = self._as_outcomes([result.values for result in results], points)
            if not np.isnan(outcomes[:, learned]).all():
                found.append(SourceResults(name, points, outcomes, results))
        return found

    def readings(
        self, results: Sequence[Measurement | EarlierResult], outcomes: Floats
    ) -> dict[str, Readings]:
        """Some results and their outcomes (n, k), as a task is sent them."""
        marked = [(row, one) for row, one in enumerate(results) if one.std or one.bounds]
        found = {}
        for name, values in zip(self.names, outcomes.T, strict=True):
            stds, sides = np.zeros((2, len(results)))
            for row, result in marked:
                stds[row] = result.std.get(name, 0)
                sides[row] = SIGN_OF[result.bounds.get(name)]
            found[name] = Readings(
                values=pack(values),
                stds=pack(stds) if stds.any() else None,
                sides=pack(sides) if sides.any() else None,
            )
        return found

    @cached_property
    def cheaper(self) -> list[Measurement]:
        """The results of all cheaper fidelities."""
        everything = itertools.chain.from_iterable(self._sources.values())
        return [result for result in everything if isinstance(result, Measurement)]

    def encode(self, points: Sequence[Point]) -> Floats:
        return encode(self.space, points)

    def values(self, name: str) -> Floats:
        """(n,), of one outcome."""
        return self.outcomes[:, self.names.index(name)]

    def training_rows(self) -> Ints:
        """The results that the models learn from: under a cap, the newest."""
        rows = np.arange(len(self.results))
        cap = self.problem.search.method.control.training_cap
        return rows[-cap:] if cap else rows

    def best_training_row(self) -> int:
        """Where the best result stands among `training_rows`. There must be one."""
        return int(self._fitness[self.training_rows()].argmax())

    def cluster_rows(self, members: Ints) -> Ints:
        """A cluster's results, and then those that it borrows. `members` index `training_rows`."""
        everyone = self.training_rows()
        rows = everyone[members]
        for known in ~np.isnan(self.outcomes.T):
            if known[rows].sum() < MIN_TRAINING_ROWS:
                others = np.setdiff1d(everyone[known[everyone]], rows)
                rows = np.r_[rows, others[-MIN_TRAINING_ROWS:]]
        return rows

    def parents(
        self, model_only: Sequence[Individual] | None
    ) -> tuple[list[str], PackedPopulation]:
        """The individuals that breed, as their ids and as a population.

        A search on the models starts from the best results ever. A plain GA breeds from the last
        generation and the elite. If that generation ran on the model alone, `model_only` has its
        individuals, whose predictions stand in for results.
        """
        genetic = self.problem.search.method.genetic
        made = np.flatnonzero(self.makeable)
        best_first = made[descending(self._fitness[made])]
        if model_only is not None:
            rows = best_first[: genetic.elite]
        elif genetic.inner_generations:
            rows = best_first[: PARENTS + genetic.elite]
        else:
            rows = np.union1d(made[-self.problem.search.batch :], best_first[: genetic.elite])

        unmeasured = model_only or ()
        means = [{name: p.mean for name, p in one.predicted.items()} for one in unmeasured]
        points = np.vstack([self.points[rows], self.encode([one.point for one in unmeasured])])
        outcomes = np.vstack([self.outcomes[rows], self._as_outcomes(means, points[len(rows) :])])
        ids = [self.results[row].individual for row in rows] + [one.id for one in unmeasured]
        themselves = np.c_[np.arange(len(points)), np.full(len(points), -1)]
        return ids, Population(points, self._utility.fitness(outcomes), themselves).packed()

    def surrogates(
        self,
        models: Sequence[ClusterModel],
        global_models: Sequence[GlobalModel] = (),
        sources: Sequence[SourceModel] = (),
    ) -> Surrogates:
        """The models, with what the acquisition has to know of the results."""
        # What cannot be made today sets no bar, unless there is nothing else.
        rows = np.flatnonzero(self.makeable & self._is_allowed)
        if not len(rows) and not self.sources:
            rows = np.array([self._fitness.argmin()])
        count = INCUMBENTS_PER_GOAL * len(self.problem.goals)
        incumbents = rows[descending(self._fitness[rows])[:count]]
        worst = self._utility.worst(self.outcomes)
        is_unknown = np.isnan(self.outcomes).all(0)
        source_best = [np.empty((0, self.space.size))]
        for _, points, outcomes, _ in self.sources:
            source_best.append(points[descending(self._utility.fitness(outcomes))[:SOURCE_BEST]])
            # As the model does, an outcome with no results takes the units of the last source.
            is_lent = is_unknown & ~np.isnan(outcomes).all(0)
            worst[is_lent] = self._utility.worst(outcomes)[is_lent]
        return Surrogates(
            models=tuple(models),
            global_models=tuple(global_models),
            sources=tuple(sources),
            incumbents=pack(self.points[incumbents]),
            source_best=pack(np.vstack(source_best)),
            worst=pack(worst),
        )

    @cached_property
    def _is_allowed(self) -> Bools:
        return allowed(self.space, self.points, as_made=True)

    @cached_property
    def _utility(self) -> Utility:
        return Utility(self.problem)

    @cached_property
    def _fitness(self) -> Floats:
        return self._utility.fitness(self.outcomes)

    def _as_outcomes(self, rows: Sequence[Mapping[str, float]], points: Floats) -> Floats:
        table = [values.get(name, np.nan) for values in rows for name in self.names]
        outcomes = np.array(table, float).reshape(-1, len(self.names))
        measured = {
            one.name: outcomes[:, self.names.index(one.name)] for one in self.problem.learned
        }
        for column, objective in enumerate(self.problem.searched):
            if objective.formula:
                outcomes[:, column] = self.space.evaluate(objective.name, points, measured)
        return outcomes
