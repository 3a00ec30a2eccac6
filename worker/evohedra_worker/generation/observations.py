"""All that a generation learns from, and what can be told from it without a model.

Shapes: n results, oldest first, and k outcomes.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from evohedra_schemas.computed import used_by
from evohedra_schemas.messages import (
    PackedObservations,
    PackedSurrogate,
    PlateSpread,
    outcome_names,
)
from evohedra_schemas.objectives import Objective
from evohedra_schemas.problem import Problem
from evohedra_schemas.search import ModelSettings, Search
from evohedra_schemas.trained import PackedModels, SourceName
from evohedra_worker.acquisition.utility import Utility
from evohedra_worker.arrays import Bools, Floats, Ints, Keys, descending, pack
from evohedra_worker.models.base import differ
from evohedra_worker.results import Results
from evohedra_worker.space.keys import keys
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import as_usual

INCUMBENTS_PER_GOAL = 32
"""With noise, any of the best results may be the truly best, so a new point must beat them all."""
SOURCE_BEST = 32
MAX_SOURCE_BEST = 400
"""The best results of each source that the search also starts from, and the most of all sources."""
MAX_SEPARATE_CAMPAIGNS = 3
"""More earlier campaigns are learned together, since each model adds to every prediction's time."""
MIN_INFORMATIVE_RESULTS = 3
INFORMATIVE_SHARE_OF_BATCH = 0.6
INFORMATIVE_PER_VARIABLE = 2.5
"""Results steer a batch once they number this share of it, or this many for each variable.

From fewer, a large batch would follow a trend that is mostly chance into the corners.
"""


class Observations:
    def __init__(
        self,
        problem: Problem,
        results: Results,
        sources: Mapping[SourceName, Results] | None = None,
        source: SourceName | None = None,
        is_allowed: Bools | None = None,
        plate_spreads: Mapping[str, PlateSpread] | None = None,
    ) -> None:
        """`sources` has the nearest to this campaign last. `source` says whose the results are.

        `is_allowed` (n,) marks the results whose points may still be made. Where plates differ, the
        results are those of an average plate, and `plate_spreads` says by how much they do.
        """
        self._is_allowed = np.ones(len(results), bool) if is_allowed is None else is_allowed
        self._plate_spreads = dict(plate_spreads or {})
        self.problem = problem
        self.results = results
        self.source = source
        self._sources = sources or {}
        self.space = space_of(problem)
        self.names = outcome_names(problem)

    @classmethod
    def unpacked(cls, problem: Problem, message: PackedObservations) -> "Observations":
        results = Results.unpacked(message.results)
        sources = {name: Results.unpacked(one) for name, one in message.sources}
        is_allowed = ~np.isin(np.arange(len(results)), message.ruled_out)
        return cls(problem, results, sources, None, is_allowed, message.plate_spreads)

    def packed(self) -> PackedObservations:
        return PackedObservations(
            results=self.results.packed(),
            sources=tuple((name, one.packed()) for name, one in self._sources.items()),
            ruled_out=tuple(np.flatnonzero(~self._is_allowed).tolist()),
            plate_spreads=self._plate_spreads,
        )

    @property
    def count(self) -> int:
        """How many results there are, with those of the sources."""
        return sum(map(len, (self.results, *self._sources.values())))

    @cached_property
    def keys(self) -> Keys:
        """(n,), of the points."""
        return keys(self.space, self.results.points)

    @cached_property
    def utility(self) -> Utility:
        return Utility(self.problem)

    @cached_property
    def fitness(self) -> Floats:
        """(n,). It ranks the results on all objectives at once."""
        return self.utility.fitness(self.results.values)

    @cached_property
    def sources(self) -> list["Observations"]:
        """Those that teach anything. Values that are all alike say nothing of any recipe."""
        search = self.problem.search
        plain = Search(seed=search.seed, models=ModelSettings(max_rows=search.models.max_rows))
        problem = self.problem.model_copy(update={"search": plain})
        found = []
        for name, results in self._sources.items():
            differs = [_differ(results, column) for column in range(len(self.names))]
            differing = replace(results, values=np.where(differs, results.values, np.nan))
            found.append(Observations(problem, differing, source=name))
        return [source for source in found if source.measured]

    @cached_property
    def history(self) -> list["Observations"]:
        """The earlier campaigns that share one model. One that needs a global model has its own."""
        small = [
            one
            for one in self.sources
            if one.source
            and one.source.kind == "campaign"
            and len(one.results) <= self.problem.search.method.models.max_rows
        ]
        return small if len(small) > MAX_SEPARATE_CAMPAIGNS else []

    def idle_sources(self) -> list[str]:
        """The earlier campaigns that teach nothing."""
        teaching = {source.source for source in self.sources}
        return [one.name for one in self._sources if one.kind == "campaign" and one not in teaching]

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The learned outcomes that have any result."""
        learned = (objective.name for objective in self.problem.learned)
        return tuple(name for name in learned if not np.isnan(self.values(name)).all())

    @cached_property
    def is_informative(self) -> bool:
        """Whether anything that is known tells a better recipe from a worse one."""
        if any(map(self._is_always_missed, self.problem.searched)):
            return False
        behind_goals = set[str]().union(*map(self.learned_behind, self.problem.goals))
        if behind_goals:
            return bool(behind_goals & self._informative_outcomes)
        return bool(len(self.results) or self.sources)

    @cached_property
    def predictable(self) -> list[Objective]:
        """Those whose units are known: from results of this campaign, at any fidelity."""
        cheaper = (one for one in self.sources if one.source and one.source.kind == "fidelity")
        known = set(self.measured).union(*(source.measured for source in cheaper))
        return [one for one in self.problem.searched if self.learned_behind(one) <= known]

    def values(self, name: str) -> Floats:
        """(n,), of one outcome."""
        return self.results.values[:, self.names.index(name)]

    def spread(self, name: str) -> float:
        """The standard deviation of one outcome's results. There must be some."""
        return float(np.nanstd(self.values(name)))

    def learned_behind(self, objective: Objective) -> set[str]:
        """The outcomes with a model that an objective is, or is computed from."""
        trees = self.problem.formulas
        names = used_by(trees[objective.name], trees) if objective.formula else {objective.name}
        return names & {one.name for one in self.problem.learned}

    def training_rows(self) -> Ints:
        """The results that the models learn from: under a cap, the newest."""
        rows = np.arange(len(self.results))
        cap = self.problem.search.method.control.training_cap
        return rows[-cap:] if cap else rows

    def packed_surrogate(self, models: PackedModels) -> PackedSurrogate:
        """The models, with what the acquisition has to know of the results."""
        worst = self.utility.worst(self.results.values)
        is_unknown = ~self.results.known.any(0)
        source_best = [np.empty((0, self.space.size))]
        for source in self.sources:
            count = min(SOURCE_BEST, math.ceil(MAX_SOURCE_BEST / len(self.sources)))
            source_best.append(source.results.points[descending(source.fitness)[:count]])
            # As the model does, an outcome with no results takes the units of the last source.
            is_lent = is_unknown & source.results.known.any(0)
            worst[is_lent] = self.utility.worst(source.results.values)[is_lent]
        # Equal results leave room to improve on, but only once something else shows the way.
        counted = {
            name
            for one in (self, *self.sources)
            for name in one.measured
            if self.is_informative or _differ(one.results, self.names.index(name))
        }
        return PackedSurrogate(
            models=models,
            is_informative=self.is_informative,
            ignored=tuple(
                one.name for one in self.problem.searched if self.learned_behind(one) - counted
            ),
            incumbents=pack(as_usual(self.space, self.results.points[self._incumbents()])),
            source_best=pack(as_usual(self.space, np.vstack(source_best))),
            worst=pack(worst),
            plate_spreads=self._plate_spreads,
        )

    def _incumbents(self) -> Ints:
        """The best results, and the best of those that have all their values."""
        # What cannot be made today sets no bar, unless there is nothing else.
        rows = np.flatnonzero(self._is_allowed)
        if len(self.results) and not (len(rows) or self.sources):
            rows = np.array([self.fitness.argmin()])
        rows = rows[descending(self.fitness[rows])]
        is_complete = self.results.known[rows].all(1)
        count = INCUMBENTS_PER_GOAL * len(self.problem.goals)
        is_kept = (np.arange(len(rows)) < count) | (is_complete & (is_complete.cumsum() <= count))
        return rows[is_kept]

    @cached_property
    def _informative_outcomes(self) -> set[str]:
        """The learned outcomes that enough results show to differ between recipes."""
        for_batch = INFORMATIVE_SHARE_OF_BATCH * self.problem.search.batch
        for_space = INFORMATIVE_PER_VARIABLE * self.space.size
        enough = max(min(for_batch, for_space), MIN_INFORMATIVE_RESULTS)
        return {
            name
            for one in (self, *self.sources)
            for column, name in enumerate(self.names)
            if name in one.measured
            and one.results.known[:, column].sum() >= enough
            and _differ(one.results, column)
        }

    def _is_always_missed(self, objective: Objective) -> bool:
        """Whether most results have it and all miss its limit alike, so none shows a way inside."""
        values = self.values(objective.name)
        known = values[~np.isnan(values)]
        behind = self.learned_behind(objective)
        if 2 * len(known) <= len(values) or not behind or behind & self._informative_outcomes:
            return False
        return not any(map(objective.accepts, known.tolist()))


def _differ(results: Results, column: int) -> bool:
    known = results.known[:, column]
    return differ(results.values[known, column], results.sides[known, column])
