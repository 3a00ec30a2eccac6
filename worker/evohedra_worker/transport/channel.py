"""What an orchestrator and its workers leave for each other in Redis.

Celery carries only a task's id. The message waits under that id, and the worker posts its
heartbeats and its answer to a list that the orchestrator reads. So Flower never sees a user's data.

Each task takes a numbered ticket for its queue. Queues are first in, first out, so a task that has
not started although a later one has, or although its queue is empty, has been lost.
"""

import contextlib
import threading
from collections.abc import Callable, Iterable
from typing import Any, Literal

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from evohedra_worker.transport.broker import BrokerAddress

QUEUES = {"train": "evohedra.train", "ga": "evohedra.ga"}
BEAT_SECONDS = 1.0
KEEP_SECONDS = 120
"""How long a message or a mailbox outlives the last sign of its orchestrator."""
WORKER_SILENCE_SECONDS = 10

Notice = Literal["beat", "answer", "error"]


def queue_for(step: str) -> str:
    return QUEUES["ga" if step in ("cluster", "allot", "evolve", "select") else "train"]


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

    def leave(self, id: str, message: str, queue: str) -> int:
        """Leaves a task's message for a worker, and returns the task's ticket."""
        self._redis.set(f"evohedra:task:{id}", message, ex=KEEP_SECONDS)
        return int(self._redis.incr(f"evohedra:last-ticket:{queue}"))

    def keep(self, ids: Iterable[str], seconds: int = KEEP_SECONDS) -> None:
        """With 0 seconds they are withdrawn, and a worker that gets their ids does nothing."""
        with self._redis.pipeline(transaction=False) as pipeline:
            for id in ids:
                pipeline.expire(f"evohedra:task:{id}", seconds)
            pipeline.execute()

    def waiting(self, queue: str, tickets: dict[str, int]) -> list[str]:
        """Of these tasks, each with its ticket, the ids of those whose turn is still to come."""
        if not self._redis.llen(queue):
            return []
        last_started = int(self._redis.get(f"evohedra:last-started:{queue}") or 0)
        return [
            id
            for id, ticket in tickets.items()
            if ticket > last_started and self._redis.exists(f"evohedra:task:{id}")
        ]

    def receive(self, mailbox: str, wait: bool) -> tuple[str, Notice, str] | None:
        """The next post: a task's id, a notice and its text. Waits for half a second at most."""
        key = f"evohedra:mailbox:{mailbox}"
        if wait:
            _, post = self._redis.blpop([key], 0.5) or (key, None)
        else:  # Not a very short wait, which Redis 6 rounds down to 0 and so to "for ever".
            post = self._redis.lpop(key)
        return tuple(post.split(" ", 2)) if post else None

    def serve(
        self, id: str, mailbox: str, queue: str, ticket: int, compute: Callable[[str], str]
    ) -> str:
        """A worker's side of one task. Returns a few words for Flower."""
        if (message := self._redis.get(f"evohedra:task:{id}")) is None:
            return "no longer wanted"
        self._redis.set(f"evohedra:last-started:{queue}", ticket)
        done = threading.Event()

        def beat() -> None:
            while not done.wait(BEAT_SECONDS):
                with contextlib.suppress(redis.RedisError):  # The orchestrator allows for outages.
                    self._post(mailbox, id, "beat", "")

        self._post(mailbox, id, "beat", "")
        threading.Thread(target=beat, daemon=True).start()
        try:
            answer = compute(message)
        except Exception as error:  # Passed on, so that the campaign stops with the reason.
            self._post(mailbox, id, "error", f"{type(error).__name__}: {error}"[:1000])
            raise
        finally:
            done.set()
        self._post(mailbox, id, "answer", answer)
        return f"{len(answer):,} bytes"

    def announce(self, worker: str, queues: Iterable[str], alive: bool = True) -> None:
        seen = self._redis.time()[0] if alive else 0  # Redis's clock, since hosts' clocks differ.
        for queue in queues:
            self._redis.zadd(f"evohedra:workers:{queue}", {worker: seen})

    def workers(self) -> dict[str, list[str]]:
        """The live workers of each queue."""
        since = self._redis.time()[0] - WORKER_SILENCE_SECONDS
        found = {}
        for name, queue in QUEUES.items():
            self._redis.zremrangebyscore(f"evohedra:workers:{queue}", "-inf", since)
            found[name] = sorted(self._redis.zrange(f"evohedra:workers:{queue}", 0, -1))
        return found

    def close(self) -> None:
        self._redis.close()

    def _post(self, mailbox: str, id: str, notice: Notice, text: str) -> None:
        key = f"evohedra:mailbox:{mailbox}"
        self._redis.pipeline().rpush(key, f"{id} {notice} {text}").expire(
            key, KEEP_SECONDS
        ).execute()
