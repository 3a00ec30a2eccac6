"""A generation's frozen inputs, as the arrays and messages that its tasks need."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np

from evohedra.history import History
from evohedra_schemas.messages import Array, ClusterModel, Population
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Generation, ModelRecord
from evohedra_worker.arrays import Floats, descending, pack
from evohedra_worker.population import Crowd
from evohedra_worker.space.layout import space_of
from evohedra_worker.space.points import encode, keys

PARENTS = 64
LEADERS = 32
MAX_PENDING = 1000


class Header(TypedDict):
    problem: Problem
    generation: int


class Frozen:
    def __init__(self, history: History, campaign: CampaignRecord, generation: Generation) -> None:
        self.history, self.number = history, generation.generation
        self.problem = campaign.problems[generation.problem_version - 1]
        self.header: Header = {"problem": self.problem, "generation": self.number}
        self.method, self.space = self.problem.search.method, space_of(self.problem)
        self.earlier = history.generations(self.number - 1)
        self.results = history.results(
            [id for g in (*self.earlier, generation) for id in g.learned]
        )
        self._pending = generation.pending

    @cached_property
    def points(self) -> Floats:
        return encode(self.space, [result.point for result in self.results])

    @cached_property
    def merits(self) -> Floats:
        objective = self.problem.objectives[0]
        return objective.sign * np.array([r.values[objective.name] for r in self.results], float)

    @cached_property
    def taken(self) -> Array:
        """Every point that was planned or made."""
        planned = [j.point for j in self.history.planned().values() if j.generation < self.number]
        both = np.vstack([encode(self.space, planned), self.points])
        return pack(np.unique(keys(self.space, both)))

    def pending(self) -> Array:
        jobs = self.history.planned()
        return pack(encode(self.space, [jobs[id].point for id in self._pending[-MAX_PENDING:]]))

    def leaders(self) -> Array:
        return pack(self.points[descending(self.merits)[:LEADERS]])

    def parents(self) -> tuple[list[str], Population]:
        """The best of all time for a search on the models; else the last generation."""
        if self.method.genetic.inner_generations:
            rows = descending(self.merits)[:PARENTS]
        else:
            rows = np.arange(len(self.results))[-self.problem.search.batch :]
        lines = np.c_[np.arange(len(rows)), np.full(len(rows), -1)]
        crowd = Crowd(self.points[rows], self.merits[rows], lines)
        return [self.results[row].individual for row in rows], crowd.message()

    def models(self, ids: Sequence[str]) -> tuple[ClusterModel, ...]:
        records = self.history.store.get(ModelRecord, self.history.name, ids)
        return tuple(records[id].trained.model for id in ids)
