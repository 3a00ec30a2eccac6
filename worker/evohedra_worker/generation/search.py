"""Steps 4 to 6: searches on the models, and picks the batch. `steps` has their numerics."""

from collections.abc import Sequence

import numpy as np

from evohedra_schemas.base import Point
from evohedra_schemas.messages import (
    Allotment,
    AllotTask,
    EvolveTask,
    PackedPopulation,
    PolyhedronGroup,
    RunTasks,
    SearchRequest,
    SearchResult,
    SelectTask,
)
from evohedra_schemas.trained import Models
from evohedra_worker.arrays import Ints, descending
from evohedra_worker.generation.observations import Observations
from evohedra_worker.generation.training import packed_models
from evohedra_worker.genetic.islands import Islands
from evohedra_worker.genetic.population import Population
from evohedra_worker.results import Results
from evohedra_worker.space.points import as_usual
from evohedra_worker.space.sharing import is_settled
from evohedra_worker.steps.allot import merge_allotments

PARENTS = 64
"""The best results that a search on the models starts from."""
MAX_OFFSPRING_CELLS = 600_000
"""Keeps the last step's message, and the offspring that a batch stores, to a few megabytes."""
MIN_BATCH_BRED_FOR = 60
"""A search on the models breeds as for a batch of at least this many, to hold many peaks."""
RESULTS_PER_EFFORT = 2500
MAX_EFFORT_FROM_RESULTS = 4
"""The effort grows with the results up to this factor, because the better a model knows the space,
the narrower are the places where it still expects a gain."""


def search(
    observations: Observations, models: Models, request: SearchRequest, run: RunTasks
) -> SearchResult:
    """Without models it is a plain GA, and while the results tell nothing it fills the space."""
    steps = _Steps(observations, models, request, run)
    parent_rows: list[int] = []
    offspring: list[PackedPopulation] = []
    shared = request.batch.shared
    if observations.is_informative:
        model_only = Results.unpacked(request.model_only) if request.model_only else None
        rows, parents = _parents(observations, model_only)
        parent_rows = rows.tolist()
        allotment = steps.allot(parents)
        shared = allotment.shared
        offspring = steps.evolve(allotment)
    (batch,) = run([steps.select_task(offspring, shared)])
    return SearchResult(batch=batch, shared=shared, parents=tuple(parent_rows))


def _parents(
    observations: Observations, model_only: Results | None
) -> tuple[Ints, PackedPopulation]:
    """The rows of the results that breed, and the population of all parents.

    A search on the models starts from the best results ever. A plain GA breeds from the last
    generation and the elite. If that generation ran on the model alone, `model_only` has its
    predictions, which stand in for results and come last in the population.
    """
    settings = observations.problem.search
    genetic = settings.method.genetic
    best_first = descending(observations.fitness)
    if model_only is not None:
        rows = best_first[: genetic.elite]
    elif genetic.inner_generations:
        rows = best_first[: PARENTS + genetic.elite]
    else:
        newest = np.arange(len(observations.results))[-settings.batch :]
        rows = np.union1d(newest, best_first[: genetic.elite])

    parents = observations.results[rows]
    if model_only:
        parents = Results.join([parents, model_only])
    points = as_usual(observations.space, parents.points)
    themselves = np.c_[np.arange(len(parents)), np.full(len(parents), -1)]
    fitness = observations.utility.fitness(parents.values)
    return rows, Population(points, fitness, themselves).packed()


class _Steps:
    def __init__(
        self, observations: Observations, models: Models, request: SearchRequest, run: RunTasks
    ) -> None:
        self._observations = observations
        self._problem = problem = observations.problem
        self._request = request
        self._run = run
        # The model of failures is never stored, since its task always answers the same.
        self._success = run([request.failures])[0] if request.failures else None
        self._surrogate = None
        if models.clusters:
            self._surrogate = observations.packed_surrogate(packed_models(observations, models))
        self._searches_models = bool(
            self._surrogate and problem.search.method.genetic.inner_generations
        )
        self._effort = 1
        if self._searches_models and not request.is_rough:
            factor = round(len(observations.results) / RESULTS_PER_EFFORT)
            self._effort = problem.search.effort * min(max(factor, 1), MAX_EFFORT_FROM_RESULTS)

    def allot(self, parents: PackedPopulation) -> Allotment:
        """Step 4: fixes the shared values, and chooses the polyhedra to breed in."""
        batch = self._request.batch
        # Where a model will pick among the offspring, they are more than the batch.
        enlarge = self._problem.search.method.control.enlarge if self._surrogate else 1
        batch_size = max(batch.count, MIN_BATCH_BRED_FOR) if self._searches_models else batch.count
        most = MAX_OFFSPRING_CELLS // self._observations.space.size
        task = AllotTask(
            problem=self._problem,
            generation=self._request.generation,
            surrogate=self._surrogate,
            success=self._success,
            parents=parents,
            taken=batch.taken,
            count=batch.count,
            offspring=max(batch.count, min(enlarge * batch_size, most)),
            effort=self._effort,
            shared=batch.shared,
        )
        searches = [task.model_copy(update={"index": index}) for index in range(self._effort)]
        allotments = []
        if not is_settled(task.problem, task.shared):
            # The first search chooses the shared values, and the others must keep to them.
            allotments = self._run(searches[:1])
            shared = allotments[0].shared
            others = searches[1:] if is_settled(task.problem, shared) else []
            searches = [one.model_copy(update={"shared": shared}) for one in others]
        return merge_allotments(task, allotments + self._run(searches))

    def evolve(self, allotment: Allotment) -> list[PackedPopulation]:
        """Step 5: breeds the offspring inside each polyhedron, in a task for each group."""
        labels = _polyhedra_labels(allotment.groups)
        tasks = [
            EvolveTask(
                problem=self._problem,
                generation=self._request.generation,
                index=index,
                label=labels[index],
                surrogate=self._surrogate,
                success=self._success,
                group=group,
                taken=self._request.batch.taken,
                progress=self._request.progress,
                effort=self._effort,
                shared=allotment.shared,
            )
            for index, group in enumerate(allotment.groups)
        ]
        return self._run(tasks)

    def select_task(self, offspring: Sequence[PackedPopulation], shared: Point) -> SelectTask:
        """Step 6: picks the batch from all offspring together."""
        return SelectTask(
            problem=self._problem,
            generation=self._request.generation,
            surrogate=self._surrogate,
            success=self._success,
            offspring=tuple(offspring),
            **dict(self._request.batch) | {"shared": shared},
        )


def _polyhedra_labels(groups: Sequence[PolyhedronGroup]) -> list[str]:
    """Which polyhedra each group has, by their numbers in the allotment."""
    labels = []
    last = 0
    for group in groups:
        is_first_of_polyhedron = Islands.unpacked(group).numbers == 0
        numbers = last + is_first_of_polyhedron.cumsum()
        first = numbers[0]
        last = numbers[-1]
        labels.append(f"polyhedron {first}" if first == last else f"polyhedra {first} to {last}")
    return labels
