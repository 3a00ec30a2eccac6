"""The runner interface: tasks in, their answers out, in order."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import cast

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import ANSWERS, MAX_MESSAGE_BYTES, Answer, AnyTask, Task

Wanted = Callable[[], bool]


class Abandoned(Exception):
    """The answers stopped being wanted before they came."""


class Runner(ABC):
    """What does a campaign's computing: this machine, or the workers of a farm.

    `Campaign.open` makes one for you. To share it, give `campaign.runner` as another's `broker`.
    """

    def __init__(self) -> None:
        self.republished = 0
        self.outage = ""
        """A sentence that says why `workers` last came back empty."""
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def run(self, tasks: Sequence[Task[Answer]], wanted: Wanted = lambda: True) -> list[Answer]:
        """The tasks are of one step. A runner that waits asks `wanted` now and then."""
        if not tasks:
            return []
        first = cast(AnyTask, tasks[0])
        messages = [task.model_dump_json() for task in tasks]
        if (size := max(map(len, messages))) > MAX_MESSAGE_BYTES:
            raise TaskError(
                f"A {first.step} task has {size:,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}. "
                "Lower search.batch or search.models.max_rows."
            )
        started = time.perf_counter()
        answers = self.execute(cast(Sequence[AnyTask], tasks), messages, wanted)
        self.seconds[first.step] += time.perf_counter() - started
        return [cast(Answer, ANSWERS[first.step].model_validate_json(text)) for text in answers]

    @abstractmethod
    def execute(self, tasks: Sequence[AnyTask], messages: list[str], wanted: Wanted) -> list[str]:
        """The answers, as JSON, to the messages, which are the tasks as JSON."""

    def expect(self, seconds: float) -> None:  # noqa: B027
        """Hears that tasks of about this much computing will follow, and may get ready for them."""

    def workers(self) -> dict[str, list[str]] | None:
        """The live workers of each queue. Empty if the broker is away; None if there is none."""
        return None

    @abstractmethod
    def close(self) -> None: ...
