"""`evohedra worker` with a training step that a test can count, hold still, or have kill it."""

import os
import time
from pathlib import Path

from evohedra.cli import main
from evohedra_worker.transport import tasks

train = tasks.STEPS["train"]


def rigged(task, rng):
    if task.problem.name == "poison":
        os.kill(os.getpid(), 9)
    with Path(f"trained-{task.problem.name}").open("a") as tally:
        tally.write("1")
    if (gate := Path(f"hold-{task.problem.name}")).exists():
        Path(f"held-{task.problem.name}").write_text(str(os.getpid()))
    while gate.exists():
        time.sleep(0.05)
    return train(task, rng)


tasks.STEPS["train"] = rigged
main()
