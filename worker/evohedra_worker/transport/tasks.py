"""Message in, message out. A task's answer depends on its message alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evohedra_schemas.base import Contract
from evohedra_schemas.messages import TASK
from evohedra_worker.analysis.descriptors import weigh_descriptors
from evohedra_worker.analysis.tables import fit, rules, screen
from evohedra_worker.arrays import Rng
from evohedra_worker.steps.allot import allot
from evohedra_worker.steps.classify import classify
from evohedra_worker.steps.cluster import cluster
from evohedra_worker.steps.evolve import evolve
from evohedra_worker.steps.history import learn_history
from evohedra_worker.steps.learn import learn, prepare
from evohedra_worker.steps.select import select
from evohedra_worker.steps.train import train
from evohedra_worker.transport.threads import single_threaded

STEPS: dict[str, Callable[[Any, Rng], Contract]] = {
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


def execute(message: str) -> str:
    task = TASK.validate_json(message)
    # Seeded by what the task is, so that no answer depends on where or when it runs.
    step_number = int.from_bytes(task.step.encode())
    seed = [task.problem.search.seed, task.generation, step_number, task.index]
    rng = np.random.default_rng(seed)
    with single_threaded():
        return STEPS[task.step](task, rng).model_dump_json()
