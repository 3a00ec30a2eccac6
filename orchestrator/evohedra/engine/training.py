"""Steps 2 and 3: trains all the models of some results, and keeps the last ones that still hold.

A small campaign has one cluster, and so one task. Past `max_rows`, each outcome first gets a global
model, and each cluster then learns what that leaves. Each earlier campaign and cheaper fidelity is
learned before, in a task of its own. Nothing here reads or writes the store.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar, get_args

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
    SourceModel,
    SourceTask,
    Surrogates,
    Task,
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

Digested = TypeVar("Digested", Trained, SourceModel)


@dataclass(frozen=True)
class Models:
    clusters: Sequence[Trained] = ()
    global_models: Sequence[TrainedGlobal] = ()
    sources: Sequence[SourceModel] = ()

    def surrogates(self, observations: Observations) -> Surrogates:
        """What a search or a prediction is sent."""
        return observations.surrogates(
            [one.model for one in self.clusters],
            [one.model for one in self.global_models],
            self.sources,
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
    sources = _source_models(inputs, runner, wanted, last.sources)
    trained_globals = _global_models(inputs, runner, wanted, last.global_models)
    global_models = tuple(one.model for one in trained_globals)

    settings = inputs.problem.search.method.clusters
    if not inputs.observations.results:
        nobody = np.empty(0, np.int64)
        partition = _Partition([(nobody, nobody)])
    elif global_models and not settings.by_discrete_values:
        stays = trained_globals == list(last.global_models)
        centres = [one.model.centre for one in last.clusters if stays and one.model.centre]
        partition = _by_centres(inputs.observations, global_models, centres)
    else:
        partition = _by_discrete_values(inputs, runner, wanted)

    tasks = _train_tasks(inputs, partition, global_models, sources, last.clusters)
    return Models(_unless_known(tasks, last.clusters, runner, wanted), trained_globals, sources)


def _unless_known(
    tasks: Sequence[Task[Digested]], last: Sequence[Digested], runner: Runner, wanted: Wanted
) -> list[Digested]:
    """The tasks' answers. One that was trained from the same before is not trained again."""
    digests = [_digest(task) for task in tasks]
    known = {one.digest: one for one in last}
    due = {digest: task for digest, task in zip(digests, tasks, strict=True) if digest not in known}
    for digest, trained in zip(due, runner.run(list(due.values()), wanted), strict=True):
        known[digest] = trained.model_copy(update={"digest": digest})
    return [known[digest] for digest in digests]


def _source_models(
    inputs: GenerationInputs, runner: Runner, wanted: Wanted, last: Sequence[SourceModel]
) -> list[SourceModel]:
    observations = inputs.observations
    tasks = [
        SourceTask(
            problem=inputs.problem,
            generation=inputs.number,
            index=index,
            label=f"source {index + 1} of {len(observations.sources)}",
            source=source.name,
            points=pack(source.points),
            outcomes=observations.readings(source.results, source.outcomes),
            last=next((one for one in last if one.source == source.name), None),
        )
        for index, source in enumerate(observations.sources)
    ]
    return _unless_known(tasks, last, runner, wanted)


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
    sources: Sequence[SourceModel],
    last: Sequence[Trained],
) -> list[TrainTask]:
    """A task for each cluster."""
    observations = inputs.observations
    best = observations.best_training_row() if observations.results else None
    tasks = []
    for index, (members, border) in enumerate(partition.rows):
        rows = observations.cluster_rows(np.r_[members, border])
        task = TrainTask(
            problem=inputs.problem,
            generation=inputs.number,
            index=index,
            label=f"cluster {index + 1} of {len(partition.rows)}",
            points=pack(observations.points[rows]),
            outcomes=observations.readings(
                [observations.results[row] for row in rows], observations.outcomes[rows]
            ),
            members=len(members),
            columns=partition.columns,
            centres=partition.centres,
            global_models=global_models,
            sources=tuple(sources),
            has_best=best is None or best in members,
            hyperparameters=last[index].hyperparameters if len(last) == len(partition.rows) else (),
        )
        tasks.append(task)
    return tasks


def _digest(task: Task[Digested]) -> str:
    """Of all that the models are trained from, but for the seed and where they start."""
    text = task.model_dump_json(exclude={"generation", "label", "hyperparameters", "last"})
    return hashlib.sha256(text.encode()).hexdigest()
