"""The runner interface: tasks in, their answers out, in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import cast

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import ANSWERS, MAX_MESSAGE_BYTES, Answer, AnyTask, Task

Wanted = Callable[[], bool]


class Abandoned(Exception):
    """The answers stopped being wanted before they came."""


class Runner(ABC):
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
        answers = self.execute(first, messages, wanted)
        return [cast(Answer, ANSWERS[first.step].model_validate_json(text)) for text in answers]

    @abstractmethod
    def execute(self, first: AnyTask, messages: list[str], wanted: Wanted) -> list[str]: ...

    def workers(self) -> int | None:
        """How many workers are alive; None where tasks need none."""
        return None

    @abstractmethod
    def close(self) -> None: ...
