"""Runs tasks on Celery workers, and publishes again those that go silent or vanish."""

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

from evohedra.runners.base import Abandoned, Runner, Wanted
from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import AnyTask
from evohedra_worker import BrokerAddress, TaskChannel, queue_for

if TYPE_CHECKING:
    from celery import Celery

MAX_OUTSTANDING = 32
"""Tasks of one campaign in the queue or running, so that a large stage holds up no other."""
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

    @functools.cached_property
    def app(self) -> "Celery":
        from evohedra_worker import make_app  # `status` has no use for Celery.

        return make_app(self.broker)

    def execute(self, tasks: Sequence[AnyTask], messages: list[str], wanted: Wanted) -> list[str]:
        return _Stage(self, tasks, messages).run(wanted)

    def workers(self) -> dict[str, list[str]]:
        try:
            return self.channel.workers()
        except OUTAGES as error:
            self.outage = f"The broker {self.explain(error)}."
            return {}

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

    def __init__(self, runner: CeleryRunner, tasks: Sequence[AnyTask], messages: list[str]) -> None:
        self.runner = runner
        self.tasks = tasks
        self.first = tasks[0]
        self.messages = messages
        self.channel = runner.channel
        self.queue = queue_for(self.first.step)
        self.mailbox = uuid.uuid4().hex
        self.answers: dict[int, str] = {}
        self.attempts: dict[str, _Attempt] = {}
        self.indices: dict[str, int] = {}
        self.failures: Counter[tuple[int, bool]] = Counter()
        self.warn: Callable[[str], None] = functools.cache(self._warn)

    def run(self, wanted: Wanted) -> list[str]:
        due = time.monotonic() + 1
        try:
            while len(self.answers) < len(self.messages):
                if (checking := time.monotonic() >= due) and not wanted():
                    raise Abandoned
                due = time.monotonic() + 1 if checking else due
                try:
                    self._publish()
                    while self._receive(wait=not checking) and checking:
                        pass  # Nobody is judged silent while their word is still unread.
                    if checking:
                        self._watch()
                except OUTAGES as error:
                    self.warn(f"the broker {self.runner.explain(error)}")
                    time.sleep(0.5)
                    for attempt in self.attempts.values():
                        attempt.heard = time.monotonic()
        finally:
            with contextlib.suppress(*OUTAGES):  # They expire by themselves.
                self.channel.keep(self.indices, 0)
        return [self.answers[index] for index in range(len(self.messages))]

    def _publish(self) -> None:
        covered = {attempt.index for attempt in self.attempts.values()} | self.answers.keys()
        waiting = [index for index in range(len(self.messages)) if index not in covered]
        for index in waiting[: MAX_OUTSTANDING - len(self.attempts)]:
            id = str(uuid.uuid4())
            self.indices[id] = index
            ticket = self.channel.leave(id, self.messages[index], self.queue)
            self.runner.app.send_task(
                f"evohedra.{self.first.step}",
                [self.mailbox, self.queue, ticket],
                task_id=id,
                argsrepr=self._label(index),
                ignore_result=True,
            )
            self.attempts[id] = _Attempt(index, ticket, time.monotonic())

    def _receive(self, wait: bool) -> bool:
        if not (post := self.channel.receive(self.mailbox, wait)):
            return False
        id, notice, text = post
        if notice == "error":
            raise TaskError(f"A task failed with {text}")
        if notice == "answer":  # The first is final, also from an attempt that was given up.
            self.answers.setdefault(self.indices[id], text)
            self.attempts = {i: a for i, a in self.attempts.items() if a.index not in self.answers}
        elif attempt := self.attempts.get(id):
            attempt.heard = time.monotonic()
            attempt.started = True
        return True

    def _watch(self) -> None:
        self.channel.keep(self.attempts)
        tickets = {id: one.ticket for id, one in self.attempts.items() if not one.started}
        waiting = self.channel.waiting(self.queue, tickets)
        now = time.monotonic()
        for id, attempt in list(self.attempts.items()):
            if id in waiting:
                attempt.heard = now
            elif now - attempt.heard > self.runner.silence:
                self._give_up(id)
        if not self.channel.workers()[self.queue.removeprefix("evohedra.")]:
            self.warn("no worker is running. Start one with `evohedra worker`")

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
        log.warning("%s is waiting: %s.", self.first.problem.name, text)
