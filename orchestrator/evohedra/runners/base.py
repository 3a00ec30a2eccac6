"""The runner interface: tasks in, their answers out."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from evohedra_schemas.base import Contract
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import ANSWERS, MAX_MESSAGE_BYTES, Answer, AnyTask, Task
from evohedra_schemas.parts import Message

Wanted = Callable[[], bool]
Answers = Iterator[tuple[int, Contract]]
"""As they come, each with the place of its task."""


class Abandoned(Exception):
    """The answers stopped being wanted before they came."""


class Runner(ABC):
    """What does a campaign's computing: this machine, or the workers of a farm.

    `Campaign.open` makes one for you. To share it, give `campaign.runner` as another's `broker`.
    """

    def __init__(self) -> None:
        self.republished = 0
        self.outage = ""
        """A sentence that says why `workers` last lacked some."""
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def run(
        self,
        tasks: Sequence[Task[Answer]],
        wanted: Wanted = lambda: True,
        on_answer: Callable[[], None] = lambda: None,
    ) -> list[Answer]:
        """The tasks are of one step. A runner that waits asks `wanted` now and then."""
        if not tasks:
            return []
        of_one_step = cast(Sequence[AnyTask], tasks)
        started = time.perf_counter()
        answers = {}
        for index, answer in self.execute(of_one_step, wanted):
            answers[index] = cast(Answer, answer)
            on_answer()
        self.seconds[of_one_step[0].step] += time.perf_counter() - started
        return [answers[index] for index in range(len(tasks))]

    @abstractmethod
    def execute(self, tasks: Sequence[AnyTask], wanted: Wanted) -> Answers:
        """Gives one answer for each task."""

    def expect(self, seconds: float) -> None:  # noqa: B027
        """Hears that tasks of about this much computing will follow, and may get ready for them."""

    def workers(self) -> dict[str, list[str]] | None:
        """The live workers of each queue. Empty if the broker is away; None if there is none."""
        return None

    def waiting(self) -> dict[str, int]:
        """For each queue of a farm, how many of this runner's tasks no worker has started."""
        return {}

    @abstractmethod
    def close(self) -> None: ...


def as_message(task: AnyTask) -> Message:
    message = Message.of(task)
    if message.size > MAX_MESSAGE_BYTES:
        raise TaskError(
            f"A {task.step} task has {message.size:,} bytes, and the limit is "
            f"{MAX_MESSAGE_BYTES:,}. Lower search.batch or search.models.max_rows."
        )
    return message


def as_answer(task: AnyTask, text: str) -> Contract:
    return ANSWERS[task.step].model_validate_json(text)
