"""Runs tasks on Celery workers, and publishes again those that go silent or vanish.

Campaigns take turns. While a queue is not empty, each has only one task in it, and adds its next
when that has started. So no step waits behind all the tasks of another, whichever server has it.
"""

import contextlib
import functools
import logging
import os
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import redis
from kombu.exceptions import OperationalError

from evohedra.runners.base import Abandoned, Answers, Runner, Wanted, as_answer, as_message
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import AnyTask
from evohedra_worker import QUEUES, BrokerAddress, TaskChannel, queue_for, version

if TYPE_CHECKING:
    from celery import Celery

CHECK_SECONDS = 1.0
"""How often a step asks whether it is still wanted."""
WATCHES_PER_SILENCE = 3
MAX_DEATHS = 3
MAX_LOSSES = 20
OUTAGES = (redis.RedisError, OperationalError, OSError)

log = logging.getLogger("evohedra")


class CeleryRunner(Runner):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.broker = BrokerAddress.parse(url)
        self.channel = TaskChannel(self.broker)
        self.silence = float(os.environ.get("EVOHEDRA_SILENCE_SECONDS", 10))
        self._stages: set[_Stage] = set()

    @functools.cached_property
    def app(self) -> "Celery":
        from evohedra_worker import make_app  # `status` has no use for Celery.

        return make_app(self.broker)

    def execute(self, tasks: Sequence[AnyTask], wanted: Wanted) -> Answers:
        self._stages.add(stage := _Stage(self, tasks))
        try:
            yield from stage.run(wanted)
        finally:
            self._stages.remove(stage)

    def workers(self) -> dict[str, list[str]]:
        try:
            found = self.channel.workers()
        except OUTAGES as error:
            self.outage = f"The broker {self.explain(error)}."
            return {}
        versions = {name: one for some in found.values() for name, one in some.items()}
        self.outage = " ".join(
            f"The worker {name} gets no tasks, since it has "
            f"{f'Evohedra {one}' if one else 'an earlier Evohedra'} and this is {version()}."
            for name, one in versions.items()
            if one != version()
        )
        return {
            queue: [name for name, one in some.items() if one == version()]
            for queue, some in found.items()
        }

    def waiting(self) -> dict[str, int]:
        counts = dict.fromkeys(QUEUES, 0)
        for stage in list(self._stages):
            counts[stage.queue] += stage.waiting()
        return counts

    def explain(self, error: Exception) -> str:
        """The broker's location, and why it cannot be used."""
        location = self.broker.location
        if isinstance(error, redis.AuthenticationError):
            return f"{location} refuses the login: the password is wrong or missing"
        detail = self.broker.without_password(str(error)).rstrip(". ")
        if isinstance(error, redis.ResponseError):
            return f"{location} refuses a command: {detail}"
        return f"{location} cannot be reached: {detail}"

    def close(self) -> None:
        self.channel.close()


@dataclass
class _Attempt:
    index: int
    ticket: int
    heard: float
    started: bool = False


class _Stage:
    """The tasks of one step of one generation, until each has an answer."""

    def __init__(self, runner: CeleryRunner, tasks: Sequence[AnyTask]) -> None:
        self.runner = runner
        self.tasks = tasks
        self.first = tasks[0]
        self.channel = runner.channel
        self.queue = queue_for(self.first.step)
        self.mailbox = uuid.uuid4().hex
        self.unanswered = set(range(len(tasks)))
        self.attempts: dict[str, _Attempt] = {}
        self.indices: dict[str, int] = {}
        """For every attempt, also those that were given up, the place of its task."""
        self.parts: set[str] = set()
        self.failures: Counter[tuple[int, bool]] = Counter()
        self.warn: Callable[[str], None] = functools.cache(self._warn)

    def run(self, wanted: Wanted) -> Answers:
        check_at = time.monotonic() + CHECK_SECONDS
        watch_at = time.monotonic() + self.runner.silence / WATCHES_PER_SILENCE
        try:
            while self.unanswered:
                if time.monotonic() >= check_at:
                    if not wanted():
                        raise Abandoned
                    check_at = time.monotonic() + CHECK_SECONDS
                try:
                    self._publish()
                    wait = min(check_at, watch_at) - time.monotonic()
                    if post := self.channel.receive(self.mailbox, wait):
                        yield from self._read(*post)
                    elif time.monotonic() >= watch_at:
                        # Only now, so that nobody is judged silent while their word is unread.
                        self._watch()
                        watch_at = time.monotonic() + self.runner.silence / WATCHES_PER_SILENCE
                except OUTAGES as error:
                    self.warn(f"the broker {self.runner.explain(error)}")
                    time.sleep(0.5)
                    for attempt in self.attempts.values():
                        attempt.heard = time.monotonic()
        finally:
            with contextlib.suppress(*OUTAGES):  # They expire by themselves.
                self.channel.withdraw(self.attempts)

    def waiting(self) -> int:
        return len(self.unanswered) - sum(one.started for one in list(self.attempts.values()))

    def _publish(self) -> None:
        for index in sorted(self.unanswered - {one.index for one in self.attempts.values()}):
            has_its_turn = any(not one.started for one in self.attempts.values())
            if has_its_turn and self.channel.length(self.queue):
                return
            id = str(uuid.uuid4())
            self.indices[id] = index
            message = as_message(self.tasks[index])
            self.parts.update(message.parts)
            ticket = self.channel.leave(id, message, self.queue)
            self.runner.app.send_task(
                f"evohedra.{self.first.step}",
                [self.mailbox, self.queue, ticket],
                task_id=id,
                argsrepr=self._label(index),
                ignore_result=True,
            )
            self.attempts[id] = _Attempt(index, ticket, time.monotonic())

    def _read(self, id: str, notice: str, text: str) -> Answers:
        index = self.indices[id]
        if notice == "error":
            raise TaskError(f"A task failed with {text}")
        # The first answer is final, also from an attempt that was given up.
        if notice == "answer" and index in self.unanswered:
            self.unanswered.remove(index)
            self.attempts = {id: one for id, one in self.attempts.items() if one.index != index}
            yield index, as_answer(self.tasks[index], text)
        elif attempt := self.attempts.get(id):
            attempt.heard = time.monotonic()
            attempt.started = True

    def _watch(self) -> None:
        self.channel.keep(self.attempts, self.parts)
        tickets = {id: one.ticket for id, one in self.attempts.items() if not one.started}
        waiting = self.channel.waiting(self.queue, tickets)
        now = time.monotonic()
        for id, attempt in list(self.attempts.items()):
            if id in waiting:
                attempt.heard = now
            elif now - attempt.heard > self.runner.silence:
                self._give_up(id)
        if len(waiting) == len(self.attempts) and self.runner.workers().get(self.queue) == []:
            advice = f"no worker is running. {self.runner.outage} Start one with `evohedra worker`"
            self.warn(" ".join(advice.split()))

    def _give_up(self, id: str) -> None:
        attempt = self.attempts.pop(id)
        self.failures[attempt.index, attempt.started] += 1
        if (count := self.failures[attempt.index, attempt.started]) >= (
            MAX_DEATHS if attempt.started else MAX_LOSSES
        ):
            what = "its worker died" if attempt.started else "it vanished from the queue"
            raise TaskError(
                f"A task was tried {count} times, and each time {what}. "
                "Look at the workers' logs and memory."
            )
        self.runner.republished += 1
        log.warning(
            "task published again",
            extra={"task": self._label(attempt.index), "started": attempt.started},
        )

    def _label(self, index: int) -> str:
        task = self.tasks[index]
        place = f"{task.step} {index + 1}/{len(self.tasks)}"
        parts = [task.problem.name, f"generation {task.generation}", place, task.label]
        return ", ".join(filter(None, parts))

    def _warn(self, text: str) -> None:
        log.warning("The work on %r is waiting: %s.", self.first.problem.name, text)
