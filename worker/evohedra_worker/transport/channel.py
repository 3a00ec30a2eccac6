"""What an orchestrator and its workers leave for each other in Redis.

Celery carries only a task's id. The message waits under that id, and its large parts under their
digests. The worker posts its heartbeats and its answer to a list that the orchestrator reads. So
Flower never sees a user's data.

Each task takes a numbered ticket for its queue. Queues are first in, first out, so a task that has
not started although a later one has, or although its queue is empty, has been lost.

Each version of Evohedra has queues of its own, since another one may not give the same answers.
"""

import contextlib
import functools
import importlib.metadata
import threading
from collections.abc import Callable, Iterable
from typing import Any, Literal

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from evohedra_schemas.parts import Message
from evohedra_worker.transport.broker import BrokerAddress

QUEUES = ("train", "ga")
BEAT_SECONDS = 1.0
KEEP_SECONDS = 120
"""How long a message, a part or a mailbox outlives the last sign of its orchestrator."""
WORKER_SILENCE_SECONDS = 10

Notice = Literal["beat", "answer", "error"]
Compute = Callable[[str, Callable[[str], str]], str]
"""From a task's JSON, and a function that fetches the JSON of a part, to its answer's."""


class _PartIsGone(Exception):
    """Redis has lost it. The task then goes silent, and is published again with its parts."""


@functools.cache
def version() -> str:
    return importlib.metadata.version("evohedra")


def queue_for(step: str) -> str:
    return "ga" if step in ("generation", "cluster", "allot", "evolve", "select") else "train"


def celery_queue(queue: str) -> str:
    return f"evohedra.{queue}.{version()}"


class TaskChannel:
    def __init__(self, broker: BrokerAddress) -> None:
        self._redis: Any = redis.Redis.from_url(
            broker.url,
            socket_timeout=10,
            socket_connect_timeout=3,
            decode_responses=True,
            retry=Retry(NoBackoff(), 1),
            **broker.tls,
        )

    def leave(self, id: str, message: Message, queue: str) -> int:
        """Leaves a task's message and the parts that Redis lacks, and returns the task's ticket."""
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.set(_task_key(id), message.text, ex=KEEP_SECONDS)
        pipeline.incr(f"evohedra:last-ticket:{celery_queue(queue)}")
        for digest in message.parts:
            pipeline.expire(_part_key(digest), KEEP_SECONDS)
        _, ticket, *are_there = pipeline.execute()
        for (digest, text), is_there in zip(message.parts.items(), are_there, strict=True):
            if not is_there:
                pipeline.set(_part_key(digest), text, ex=KEEP_SECONDS)
        pipeline.execute()
        return int(ticket)

    def keep(self, ids: Iterable[str], parts: Iterable[str]) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for key in (*map(_task_key, ids), *map(_part_key, parts)):
            pipeline.expire(key, KEEP_SECONDS)
        pipeline.execute()

    def withdraw(self, ids: Iterable[str]) -> None:
        """A worker that gets their ids then does nothing."""
        if keys := list(map(_task_key, ids)):
            self._redis.delete(*keys)

    def length(self, queue: str) -> int:
        """How many tasks are in the queue, of any orchestrator."""
        return int(self._redis.llen(celery_queue(queue)))

    def waiting(self, queue: str, tickets: dict[str, int]) -> list[str]:
        """Of these tasks, each with its ticket, the ids of those whose turn is still to come."""
        if not (tickets and self.length(queue)):
            return []
        last_started = int(self._redis.get(f"evohedra:last-started:{celery_queue(queue)}") or 0)
        return [
            id
            for id, ticket in tickets.items()
            if ticket > last_started and self._redis.exists(_task_key(id))
        ]

    def receive(self, mailbox: str, seconds: float) -> tuple[str, Notice, str] | None:
        """The next post: a task's id, a notice and its text. Waits for so long at most."""
        key = f"evohedra:mailbox:{mailbox}"
        if seconds > 0.01:  # Redis 6 rounds a very short wait down to 0, which means "for ever".
            _, post = self._redis.blpop([key], seconds) or (key, None)
        else:
            post = self._redis.lpop(key)
        return tuple(post.split(" ", 2)) if post else None

    def serve(self, id: str, mailbox: str, queue: str, ticket: int, compute: Compute) -> str:
        """A worker's side of one task. Returns a few words for Flower."""
        if (text := self._redis.get(_task_key(id))) is None:
            return "no longer wanted"
        self._redis.set(f"evohedra:last-started:{celery_queue(queue)}", ticket)
        done = threading.Event()

        def beat() -> None:
            while not done.wait(BEAT_SECONDS):
                with contextlib.suppress(redis.RedisError):  # The orchestrator allows for outages.
                    self._post(mailbox, id, "beat", "")

        self._post(mailbox, id, "beat", "")
        threading.Thread(target=beat, daemon=True).start()
        try:
            answer = compute(text, self._part)
        except _PartIsGone:
            return "a part is gone"
        except Exception as error:  # Passed on, so that the campaign stops with the reason.
            self._post(mailbox, id, "error", f"{type(error).__name__}: {error}"[:1000])
            raise
        finally:
            done.set()
        self._post(mailbox, id, "answer", answer)
        self.withdraw([id])
        return f"{len(answer):,} bytes"

    def announce(self, worker: str, queues: Iterable[str], alive: bool = True) -> None:
        seen = self._redis.time()[0] if alive else 0  # Redis's clock, since hosts' clocks differ.
        for queue in queues:
            self._redis.zadd(_workers_key(queue), {f"{worker} {version()}": seen})

    def workers(self) -> dict[str, dict[str, str]]:
        """For each queue its live workers of any version, with that version if they give one."""
        since = self._redis.time()[0] - WORKER_SILENCE_SECONDS
        pipeline = self._redis.pipeline(transaction=False)
        for key in map(_workers_key, QUEUES):
            pipeline.zremrangebyscore(key, "-inf", since).zrange(key, 0, -1)
        return {
            queue: dict(entry.partition(" ")[::2] for entry in sorted(entries))
            for queue, entries in zip(QUEUES, pipeline.execute()[1::2], strict=True)
        }

    def close(self) -> None:
        self._redis.close()

    def _part(self, digest: str) -> str:
        try:
            text: str | None = self._redis.get(_part_key(digest))
        except redis.RedisError:
            raise _PartIsGone from None
        if text is None:
            raise _PartIsGone
        return text

    def _post(self, mailbox: str, id: str, notice: Notice, text: str) -> None:
        key = f"evohedra:mailbox:{mailbox}"
        self._redis.pipeline().rpush(key, f"{id} {notice} {text}").expire(
            key, KEEP_SECONDS
        ).execute()


def _task_key(id: str) -> str:
    return f"evohedra:task:{id}"


def _part_key(digest: str) -> str:
    return f"evohedra:part:{digest}"


def _workers_key(queue: str) -> str:
    return f"evohedra:workers:evohedra.{queue}"
