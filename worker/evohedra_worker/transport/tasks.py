"""Task in, answer out. An answer depends on its task alone."""

import functools
import importlib.metadata
from collections.abc import Callable, Sequence
from typing import Any, cast

import cachetools
import numpy as np

from evohedra_schemas.base import Contract
from evohedra_schemas.messages import TASK, Answer, AnyTask, GenerationResult, GenerationTask, Task
from evohedra_worker.analysis.descriptors import weigh_descriptors
from evohedra_worker.analysis.tables import fit, rules, screen
from evohedra_worker.arrays import Rng
from evohedra_worker.generation.observations import Observations
from evohedra_worker.generation.search import search
from evohedra_worker.generation.training import train_models
from evohedra_worker.steps.allot import allot
from evohedra_worker.steps.classify import classify
from evohedra_worker.steps.cluster import cluster
from evohedra_worker.steps.evolve import evolve
from evohedra_worker.steps.history import learn_history
from evohedra_worker.steps.learn import learn, prepare
from evohedra_worker.steps.select import select
from evohedra_worker.steps.train import train
from evohedra_worker.transport.threads import single_threaded

KEPT_PART_BYTES = 96 * 2**20
"""A process keeps this much of the parts that it used last. It is more than any one message."""

Step = Callable[[Any, Rng], Contract]


def _whole_generation(task: GenerationTask, rng: Rng) -> GenerationResult:
    """It runs the very tasks that would otherwise be sent, and so finds the same batch."""
    observations = Observations.unpacked(task.problem, task.observations)
    models = task.models
    if task.trains:
        models = train_models(observations, task.generation, models, _run_here)
    return GenerationResult(
        models=models, found=search(observations, models, task.request, _run_here)
    )


def _run_here(tasks: Sequence[Task[Answer]]) -> list[Answer]:
    return [execute(task) for task in tasks]


STEPS: dict[str, Step] = {
    "generation": _whole_generation,
    "cluster": cluster,
    "history": learn_history,
    "prepare": prepare,
    "learn": learn,
    "train": train,
    "classify": classify,
    "allot": allot,
    "evolve": evolve,
    "select": select,
    "fit": fit,
    "screen": screen,
    "rules": rules,
    "descriptors": weigh_descriptors,
}

_parts: cachetools.LRUCache[str, tuple[Contract, int]] = cachetools.LRUCache(
    KEPT_PART_BYTES, getsizeof=lambda entry: entry[1]
)


def execute(task: Task[Answer]) -> Answer:
    name = cast(AnyTask, task).step
    step = STEPS.get(name) or _registered_step(name)
    # Seeded by what the task is, so that no answer depends on where or when it runs.
    seed = [task.problem.search.seed, task.generation, int.from_bytes(name.encode()), task.index]
    with single_threaded():
        return cast(Answer, step(task, np.random.default_rng(seed)))


def answer(text: str, fetch: Callable[[str], str]) -> str:
    """From JSON to JSON. `fetch` gives the JSON of each part that this process does not have."""

    def read(kind: type[Contract], digest: str) -> Contract:
        if digest not in _parts:
            part = fetch(digest)
            _parts[digest] = kind.model_validate_json(part), len(part)
        return _parts[digest][0]

    task = cast(Task[Contract], TASK.validate_json(text, context=read))
    return execute(task).model_dump_json()


@functools.cache
def _registered_step(name: str) -> Step:
    """One that needs the orchestrator's code, which this package does not import."""
    step: Step = importlib.metadata.entry_points(group="evohedra.steps")[name].load()
    return step
