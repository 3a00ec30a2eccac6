"""Steps 2 and 3: trains all the models of some results, and keeps the last ones that still hold.

A small campaign has one cluster, and so one task. Past `max_rows`, each outcome first gets a global
model, and each cluster then learns what that leaves. Nothing here reads or writes the store.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from evohedra.engine.inputs import GenerationInputs
from evohedra.runners.base import Runner, Wanted
from evohedra_schemas.messages import (
    Centre,
    ClusterTask,
    GlobalModel,
    LearnerName,
    LearnTask,
    Prepared,
    PrepareTask,
    Surrogates,
    Trained,
    TrainedGlobal,
    TrainTask,
)
from evohedra_worker import (
    Features,
    GlobalTable,
    Ints,
    Observations,
    global_tables,
    members_and_borders,
    pack,
    place_centres,
)

LEARNERS: tuple[LearnerName, ...] = get_args(LearnerName)


@dataclass(frozen=True)
class Models:
    clusters: Sequence[Trained] = ()
    global_models: Sequence[TrainedGlobal] = ()

    def surrogates(self, observations: Observations) -> Surrogates:
        """What a search or a prediction is sent."""
        return observations.surrogates(
            [one.model for one in self.clusters], [one.model for one in self.global_models]
        )


@dataclass(frozen=True)
class _Partition:
    rows: list[tuple[Ints, Ints]]
    """For each cluster its members, and those beyond its borders, among the training rows."""
    columns: tuple[int, ...] = ()
    centres: tuple[Centre, ...] = ()


def train_models(
    inputs: GenerationInputs,
    runner: Runner,
    wanted: Wanted = lambda: True,
    last: Models | None = None,
) -> Models:
    """The models of the inputs' results. Those of `last` that still hold are among them."""
    last = last or Models()
    trained_globals = _global_models(inputs, runner, wanted, last.global_models)
    global_models = tuple(one.model for one in trained_globals)

    settings = inputs.problem.search.method.clusters
    if global_models and not settings.by_discrete_values:
        stays = trained_globals == list(last.global_models)
        centres = [one.model.centre for one in last.clusters if stays and one.model.centre]
        partition = _by_centres(inputs.observations, global_models, centres)
    else:
        partition = _by_discrete_values(inputs, runner, wanted)

    tasks = _train_tasks(inputs, partition, global_models, last.clusters)
    digests = [_digest(task) for task in tasks]
    known = {one.digest: one for one in last.clusters}
    due = {digest: task for digest, task in zip(digests, tasks, strict=True) if digest not in known}
    for digest, trained in zip(due, runner.run(list(due.values()), wanted), strict=True):
        known[digest] = trained.model_copy(update={"digest": digest})
    return Models([known[digest] for digest in digests], trained_globals)


def _global_models(
    inputs: GenerationInputs, runner: Runner, wanted: Wanted, last: Sequence[TrainedGlobal]
) -> list[TrainedGlobal]:
    tables = global_tables(inputs.observations)
    found = {table.outcome: one for table in tables for one in last if table.can_keep(one)}
    due = [table for table in tables if table.outcome not in found]

    preparing = [_prepare_task(inputs, index, table) for index, table in enumerate(due)]
    preparations = runner.run(preparing, wanted)
    learning = [
        _learn_task(task, prepared, learner)
        for task, prepared in zip(preparing, preparations, strict=True)
        for learner in LEARNERS
    ]
    answers = iter(runner.run(learning, wanted))
    for table, prepared in zip(due, preparations, strict=True):
        found[table.outcome] = table.blend(prepared, {name: next(answers) for name in LEARNERS})
    return [found[table.outcome] for table in tables]


def _prepare_task(inputs: GenerationInputs, index: int, table: GlobalTable) -> PrepareTask:
    return PrepareTask(
        problem=inputs.problem,
        generation=inputs.number,
        index=index,
        label=table.outcome,
        outcome=table.outcome,
        points=pack(table.points, single_precision=True),
        values=pack(table.values),
    )


def _learn_task(task: PrepareTask, prepared: Prepared, learner: LearnerName) -> LearnTask:
    same = {name: value for name, value in task if name not in ("step", "label")}
    label = f"{learner} of {task.outcome}"
    return LearnTask(**same, label=label, prepared=prepared, learner=learner)


def _by_centres(
    observations: Observations, global_models: Sequence[GlobalModel], centres: Sequence[Centre]
) -> _Partition:
    """Around the given centres, or around new ones if there are none."""
    x = Features(observations.space).encode(observations.points[observations.training_rows()])
    centres = centres or place_centres(x, global_models)
    return _Partition(members_and_borders(x, centres), centres=tuple(centres))


def _by_discrete_values(inputs: GenerationInputs, runner: Runner, wanted: Wanted) -> _Partition:
    observations = inputs.observations
    points = observations.points[observations.training_rows()]
    task = ClusterTask(problem=inputs.problem, generation=inputs.number, points=pack(points))
    (clusters,) = runner.run([task], wanted)
    rows = [(np.array(members), np.empty(0, np.int64)) for members in clusters.members]
    return _Partition(rows, columns=clusters.columns)


def _train_tasks(
    inputs: GenerationInputs,
    partition: _Partition,
    global_models: tuple[GlobalModel, ...],
    last: Sequence[Trained],
) -> list[TrainTask]:
    """A task for each cluster."""
    observations = inputs.observations
    best = observations.best_training_row()
    tasks = []
    for index, (members, border) in enumerate(partition.rows):
        rows = observations.cluster_rows(np.r_[members, border])
        task = TrainTask(
            problem=inputs.problem,
            generation=inputs.number,
            index=index,
            label=f"cluster {index + 1} of {len(partition.rows)}",
            points=pack(observations.points[rows]),
            outcomes={name: pack(observations.values(name)[rows]) for name in observations.names},
            members=len(members),
            columns=partition.columns,
            centres=partition.centres,
            global_models=global_models,
            has_best=best in members,
            hyperparameters=last[index].hyperparameters if len(last) == len(partition.rows) else (),
        )
        tasks.append(task)
    return tasks


def _digest(task: TrainTask) -> str:
    """Of all that a cluster's models are trained from, but for the seed and where they start."""
    text = task.model_dump_json(exclude={"generation", "hyperparameters"})
    return hashlib.sha256(text.encode()).hexdigest()
