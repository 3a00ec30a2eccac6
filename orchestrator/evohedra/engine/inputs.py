"""A generation's frozen inputs, as the arrays and messages that its tasks need."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np

from evohedra.runners.base import Runner, Wanted
from evohedra.state import versions
from evohedra.state.repository import Repository
from evohedra_schemas.direction import utility
from evohedra_schemas.messages import (
    Array,
    ClassifyTask,
    ClusterModel,
    Clusters,
    PackedPopulation,
    SuccessModel,
    Surrogates,
    TrainTask,
)
from evohedra_schemas.problem import Problem
from evohedra_schemas.records import CampaignRecord, Generation, Individual, Job, ModelRecord
from evohedra_worker import (
    Bools,
    Floats,
    Goals,
    Ints,
    Keys,
    Population,
    allowed,
    descending,
    encode,
    keys,
    pack,
    space_of,
    span,
)

PARENTS = 64
LEADERS = 32
BORROWED = 30
MAX_PENDING = 1000
MAX_OFFSPRING_CELLS = 600_000
"""Keeps a generation's record well inside MongoDB's 16 MiB."""


class Header(TypedDict):
    problem: Problem
    generation: int


class GenerationInputs:
    def __init__(
        self, repository: Repository, campaign: CampaignRecord, generation: Generation
    ) -> None:
        self.repository, self.number = repository, generation.generation
        self.earlier = repository.generations(self.number - 1)
        self.results = repository.results(
            [id for g in (*self.earlier, generation) for id in g.learned]
        )
        self.written = campaign.problems[generation.problem_version - 1]
        self.problem = versions.widened(
            campaign.problems[: generation.problem_version], self.results
        )
        self.header: Header = {"problem": self.problem, "generation": self.number}
        self.method, self.space = self.problem.search.method, space_of(self.problem)
        self._pending = generation.pending
        self._failed = generation.failed
        self._withdrawn = set(generation.withdrawn)
        self._success: SuccessModel | None = None

    @cached_property
    def points(self) -> Floats:
        return encode(self.space, [result.point for result in self.results])

    @cached_property
    def outcomes(self) -> Floats:
        return self._merits([result.values for result in self.results])

    @cached_property
    def made(self) -> Bools:
        """Which results are not of an unmakeable recipe."""
        return np.array([not result.unmakeable for result in self.results], bool)

    @cached_property
    def standing(self) -> Floats:
        return Goals(self.problem).standing(self.outcomes)

    @cached_property
    def taken(self) -> Array:
        """Every point that was planned or made."""
        return pack(np.unique(self._used_keys))

    def crashed_once(self) -> Array:
        """The points of the failed jobs that have no other job and no result."""
        points = self._job_points(self._failed)
        used, counts = np.unique(self._used_keys, return_counts=True)
        return pack(points[np.isin(keys(self.space, points), used[counts == 1])])

    def pending(self) -> Array:
        return pack(self._job_points(self._pending[-MAX_PENDING:]))

    def success_model(self, runner: Runner, wanted: Wanted = lambda: True) -> SuccessModel | None:
        """Where evaluations work; None if none has failed.

        It is trained once for each generation and never stored: its task always answers the same.
        """
        if self._success is None and (self._failed or not self.made.all()):
            task = ClassifyTask(
                **self.header,
                succeeded=pack(self.points[self.made]),
                crashed=pack(self._job_points(self._failed)),
                unmakeable=pack(self.points[~self.made]),
            )
            self._success = runner.run([task], wanted)[0]
        return self._success

    def training_rows(self) -> Ints:
        """The results that the models learn from: under a cap, the newest."""
        return np.arange(len(self.results))[-(self.method.control.training_cap or 0) :]

    def train_task(self, index: int, clusters: Clusters) -> TrainTask:
        everyone = self.training_rows()
        rows = everyone[list(clusters.members[index])]
        members = len(rows)
        for known in ~np.isnan(self.outcomes.T):
            if known[rows].sum() < BORROWED:  # Too few for a model, so other clusters lend theirs.
                rows = np.r_[rows, np.setdiff1d(everyone[known[everyone]], rows)[-BORROWED:]]
        arrays = {"points": pack(self.points[rows]), "outcomes": pack(self.outcomes[rows])}
        return TrainTask(
            **self.header, index=index, members=members, columns=clusters.columns, **arrays
        )

    def parents(self) -> tuple[list[str], PackedPopulation]:
        """For a search on the models the best ever; else the last generation and the elite."""
        genetic, recent = self.method.genetic, []
        made = np.flatnonzero(self.made)
        order = made[descending(self.standing[made])]
        if self.earlier and self.earlier[-1].model_only:
            recent = self.repository.find(
                Individual, states=["model-only"], generation=self.number - 1
            )
            rows = order[: genetic.elite]
        elif genetic.inner_generations:
            rows = order[:PARENTS]
        else:
            rows = np.union1d(made[-self.problem.search.batch :], order[: genetic.elite])
        points = np.vstack([self.points[rows], encode(self.space, [one.point for one in recent])])
        predicted = self._merits(
            [{name: p.mean for name, p in one.predicted.items()} for one in recent]
        )
        outcomes = np.vstack([self.outcomes[rows], predicted])
        merits = Goals(self.problem).standing(outcomes)
        lines = np.c_[np.arange(len(points)), np.full(len(points), -1)]
        ids = [self.results[row].individual for row in rows] + [one.id for one in recent]
        return ids, Population(points, merits, lines).message()

    def offspring(self, generation: Generation) -> int:
        """How many to breed: more than the batch where a model will pick among them."""
        enlarge = self.method.control.enlarge if generation.models else 1
        return max(
            generation.size, min(enlarge * generation.size, MAX_OFFSPRING_CELLS // self.space.size)
        )

    def progress(self) -> float:
        spent = sum(generation.size for generation in self.earlier if not generation.model_only)
        return min(spent / (self.problem.search.budget or math.inf), 1)

    def stored_surrogates(self, ids: Sequence[str]) -> Surrogates | None:
        records = self.repository.get(ModelRecord, ids)
        return self.surrogates([records[id].trained.model for id in ids]) if ids else None

    def surrogates(self, models: Sequence[ClusterModel]) -> Surrogates:
        # What cannot be made today sets no bar, unless there is nothing else.
        rows = np.flatnonzero(self.made & allowed(self.space, self.points, as_made=True))
        rows = rows if len(rows) else np.argsort(self.standing, kind="stable")[:1]
        leaders = rows[descending(self.standing[rows])[: LEADERS * len(self.problem.goals)]]
        return Surrogates(
            models=tuple(models),
            leaders=pack(self.points[leaders]),
            worst=pack(span(self.outcomes)[0]),
        )

    @cached_property
    def _used_keys(self) -> Keys:
        """A key for each earlier job and for each result."""
        jobs = self.repository.unchanging(Job).values()
        earlier = [j for j in jobs if j.generation < self.number and j.id not in self._withdrawn]
        planned = encode(self.space, [job.point for job in earlier])
        return keys(self.space, np.vstack([planned, self.points]))

    def _job_points(self, ids: Sequence[str]) -> Floats:
        jobs = self.repository.unchanging(Job)
        return encode(self.space, [jobs[id].point for id in ids])

    def _merits(self, rows: Sequence[Mapping[str, float]]) -> Floats:
        objectives = self.problem.objectives
        merits = [[utility(o, values.get(o.name, math.nan)) for o in objectives] for values in rows]
        return np.array(merits, float).reshape(-1, len(objectives))
