"""Steps 2 and 3: trains all the models of some results, and keeps the last ones that still hold.

A small campaign has one cluster, and so one task. Past `max_rows`, each outcome first gets a global
model, and each cluster then learns what that leaves. Each earlier campaign and cheaper fidelity is
learned before, in the same way, or many campaigns together.
"""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from evohedra_schemas.messages import (
    ClusterTask,
    HistoryTask,
    LearnTask,
    PrepareTask,
    RunTasks,
    TrainTask,
    Unseen,
)
from evohedra_schemas.trained import (
    Centre,
    HistoryModels,
    LearnerName,
    Models,
    PackedModels,
    SourceModel,
    SourceName,
    Trained,
    TrainedGlobal,
)
from evohedra_worker.arrays import Bools, Ints, pack
from evohedra_worker.generation.global_table import (
    MIN_TRAINING_ROWS,
    GlobalTable,
    global_tables,
    outgrown_soon,
)
from evohedra_worker.generation.observations import Observations
from evohedra_worker.generation.partition import members_and_borders, place_centres
from evohedra_worker.results import Results
from evohedra_worker.surrogate.features import Features

LEARNERS: tuple[LearnerName, ...] = get_args(LearnerName)

PackedSources = tuple[PackedModels | HistoryModels, ...]


def train_models(
    observations: Observations,
    generation: int,
    last: Models,
    run: RunTasks,
    ahead: Sequence[TrainedGlobal] = (),
) -> Models:
    """The models of the observations. Those of `last` and `ahead` that hold are among them."""
    last = last if last.are_usable else Models()
    last_of: dict[SourceName | None, SourceModel] = {
        one.source: one for one in last.sources if isinstance(one, SourceModel)
    }
    trainer = _Trainer(generation, run)
    sources: list[SourceModel | HistoryModels] = []
    if observations.history:
        sources.append(trainer.history(observations.history, last))
    separate = [one for one in observations.sources if one not in observations.history]
    trained = trainer.train([(one, last_of.get(one.source)) for one in separate])
    for source, models in zip(separate, trained, strict=True):
        assert source.source
        model = SourceModel(
            source=source.source,
            clusters=models.clusters,
            global_models=models.global_models,
        )
        sources.append(model)
    (own,) = trainer.train([(observations, last)], _packed_sources(observations, sources), ahead)
    return own.model_copy(update={"sources": tuple(sources)})


def train_ahead(
    observations: Observations, generation: int, models: Models, coming: int, run: RunTasks
) -> list[TrainedGlobal]:
    """Successors to those global models of the observations that `coming` results will outgrow."""
    sources = _packed_sources(observations, models.sources)
    outcomes = outgrown_soon(observations, models.global_models, coming)
    due = [table for table in _tables(observations, sources) if table.outcome in outcomes]
    return _Trainer(generation, run).global_models(observations, due, sources, last=())


def _tables(observations: Observations, sources: PackedSources) -> list[GlobalTable]:
    return global_tables(observations, _digest(*(one.model_dump_json() for one in sources)))


def packed_models(observations: Observations, models: Models | SourceModel) -> PackedModels:
    """What a task is sent, given the observations that the models were trained on."""
    return PackedModels(
        outcomes=observations.measured,
        clusters=tuple(one.model for one in models.clusters),
        global_models=tuple(one.model for one in models.global_models),
        sources=_packed_sources(observations, models.sources if isinstance(models, Models) else ()),
        source=observations.source,
    )


def _packed_sources(
    observations: Observations, sources: Sequence[SourceModel | HistoryModels]
) -> PackedSources:
    by_name = {one.source: one for one in observations.sources}
    return tuple(
        one if isinstance(one, HistoryModels) else packed_models(by_name[one.source], one)
        for one in sources
    )


@dataclass(frozen=True)
class _Partition:
    rows: list[tuple[Ints, Ints]]
    """For each cluster its members, and those beyond its borders, among the training rows."""
    columns: tuple[int, ...] = ()
    centres: tuple[Centre, ...] = ()


@dataclass(frozen=True)
class _Trainer:
    generation: int
    run: RunTasks

    def train(
        self,
        each: Sequence[tuple[Observations, Models | SourceModel | None]],
        sources: PackedSources = (),
        ahead: Sequence[TrainedGlobal] = (),
    ) -> list[Models]:
        """The models of each set of observations, given its last. All clusters train at once."""
        global_models, tasks = [], []
        known: dict[str | None, Trained] = {}
        for observations, stored in each:
            last = stored or Models()
            tables = _tables(observations, sources)
            known_global = (*last.global_models, *ahead)
            trained = self.global_models(observations, tables, sources, known_global)
            partition = self._partition(observations, trained, last)
            global_models.append(trained)
            tasks.append(self._tasks(observations, partition, tables, trained, sources, last))
            known |= {one.digest: one for one in last.clusters}

        # A task that was run before is not run again, whatever its seed and its warm start.
        digests = [
            [
                _digest(one.model_dump_json(exclude={"generation", "hyperparameters"}))
                for one in some
            ]
            for some in tasks
        ]
        every = zip(itertools.chain(*digests), itertools.chain(*tasks), strict=True)
        due = {digest: task for digest, task in every if digest not in known}
        for digest, answer in zip(due, self.run(list(due.values())), strict=True):
            known[digest] = answer.model_copy(update={"digest": digest})
        return [
            Models(clusters=tuple(known[digest] for digest in some), global_models=tuple(trained))
            for some, trained in zip(digests, global_models, strict=True)
        ]

    def history(self, campaigns: Sequence[Observations], last: Models) -> HistoryModels:
        task = HistoryTask(
            problem=campaigns[0].problem,
            generation=self.generation,
            label=f"{len(campaigns)} earlier campaigns",
            campaigns=tuple(one.source for one in campaigns if one.source),
            counts=tuple(len(one.results) for one in campaigns),
            results=Results.join([one.results for one in campaigns]).packed(),
        )
        digest = _digest(task.model_dump_json(exclude={"generation"}))
        for one in last.sources:
            if isinstance(one, HistoryModels) and one.digest == digest:
                return one
        return self.run([task])[0].model_copy(update={"digest": digest})

    def global_models(
        self,
        observations: Observations,
        tables: Sequence[GlobalTable],
        sources: PackedSources,
        last: Sequence[TrainedGlobal],
    ) -> list[TrainedGlobal]:
        """One for each table: the latest of `last` that can be kept, or else a new one."""
        found = {table.outcome: one for table in tables for one in last if table.can_keep(one)}
        due = [table for table in tables if table.outcome not in found]
        parts = [(table, part) for table in due for part in table.parts]
        preparing = [
            PrepareTask(
                problem=observations.problem,
                generation=self.generation,
                index=index,
                label=table.outcome,
                outcome=table.outcome,
                results=part.packed(single_precision=True),
                sources=sources,
                source=observations.source,
            )
            for index, (table, part) in enumerate(parts)
        ]
        preparations = self.run(preparing)
        learning = [
            LearnTask(
                problem=task.problem,
                generation=task.generation,
                index=task.index,
                label=f"{learner} of {task.outcome}",
                points=task.results.points,
                prepared=prepared,
                learner=learner,
            )
            for task, prepared in zip(preparing, preparations, strict=True)
            for learner in LEARNERS
        ]
        answers = iter(self.run(learning))
        learned = [(one, {name: next(answers) for name in LEARNERS}) for one in preparations]
        for table in due:
            own = [one for (of, _), one in zip(parts, learned, strict=True) if of is table]
            found[table.outcome] = table.blend(own)
        return [found[table.outcome] for table in tables]

    def _partition(
        self, observations: Observations, trained: list[TrainedGlobal], last: Models | SourceModel
    ) -> _Partition:
        """With no global model to share what they know, one cluster does best."""
        problem = observations.problem
        points = observations.results.points[observations.training_rows()]
        no_border = np.empty(0, np.int64)
        if len(points) and problem.search.method.clusters.by_discrete_values:
            task = ClusterTask(problem=problem, generation=self.generation, points=pack(points))
            (clusters,) = self.run([task])
            rows = [(np.array(members), no_border) for members in clusters.members]
            return _Partition(rows, columns=clusters.columns)
        if not trained:
            return _Partition([(np.arange(len(points)), no_border)])
        x = Features(observations.space).encode(points)
        stays = trained == list(last.global_models)
        kept = tuple(one.model.centre for one in last.clusters if stays and one.model.centre)
        centres = kept or place_centres(x, [one.model for one in trained])
        return _Partition(members_and_borders(x, centres), centres=centres)

    def _tasks(
        self,
        observations: Observations,
        partition: _Partition,
        tables: Sequence[GlobalTable],
        trained: Sequence[TrainedGlobal],
        sources: PackedSources,
        last: Models | SourceModel,
    ) -> list[TrainTask]:
        """A task for each cluster."""
        fitness = observations.fitness[observations.training_rows()]
        best = int(fitness.argmax()) if len(fitness) else None
        unseen = [table.unseen(one) for table, one in zip(tables, trained, strict=True)]
        can_test = [is_unseen for is_unseen, _ in unseen]
        count = len(partition.rows)
        whose = " of a source" if observations.source else ""
        has_same_clusters = len(last.clusters) == count
        tasks = []
        for index, (members, border) in enumerate(partition.rows):
            rows = _with_borrowed_rows(observations, np.r_[members, border], can_test)
            global_models = (
                Unseen(
                    model=one.model,
                    rows=pack(np.flatnonzero(is_unseen[rows])),
                    predictions=pack(predictions[rows][is_unseen[rows]]),
                )
                for one, (is_unseen, predictions) in zip(trained, unseen, strict=True)
            )
            task = TrainTask(
                problem=observations.problem,
                generation=self.generation,
                index=index,
                label=f"cluster {index + 1} of {count}{whose}",
                results=observations.results[rows].packed(),
                sources=sources,
                source=observations.source,
                members=len(members),
                columns=partition.columns,
                centres=partition.centres,
                global_models=tuple(global_models),
                is_alone=count == 1,
                has_best=best is None or best in members,
                hyperparameters=last.clusters[index].hyperparameters if has_same_clusters else (),
            )
            tasks.append(task)
        return tasks


def _with_borrowed_rows(
    observations: Observations, members: Ints, also_needed: Sequence[Bools]
) -> Ints:
    """A cluster's results, and then those that it borrows. `members` index `training_rows`.

    It needs some results of each outcome, and some that each mask of `also_needed` marks.
    """
    everyone = observations.training_rows()
    rows = everyone[members]
    for is_of_kind in [*observations.results.known.T, *also_needed]:
        if is_of_kind[rows].sum() < MIN_TRAINING_ROWS:
            others = np.setdiff1d(everyone[is_of_kind[everyone]], rows)
            rows = np.r_[rows, others[-MIN_TRAINING_ROWS:]]
    return rows


def _digest(*texts: str) -> str:
    return hashlib.sha256("".join(texts).encode()).hexdigest()
