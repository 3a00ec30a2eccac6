"""What an orchestrator and its workers leave for each other in Redis.

Celery carries only a task's id. The message waits under that id, and the worker posts its
heartbeats and its answer to a list that the orchestrator reads. So queues stay small enough to
search, and Flower never sees a user's data.
"""

import contextlib
import json
import threading
from collections.abc import Callable, Iterable
from typing import Any, Literal

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

QUEUES = {"train": "evohedra.train", "ga": "evohedra.ga"}
BEAT_SECONDS = 1.0
KEEP_SECONDS = 120
"""How long a message or a mailbox outlives the last sign of its orchestrator."""
WORKER_SILENCE_SECONDS = 10

Notice = Literal["beat", "answer", "error"]


def queue_for(step: str) -> str:
    return QUEUES["ga" if step in ("cluster", "allot", "evolve", "select") else "train"]


class Mailroom:
    def __init__(self, url: str) -> None:
        self._redis: Any = redis.Redis.from_url(
            url,
            socket_timeout=10,
            socket_connect_timeout=3,
            decode_responses=True,
            retry=Retry(NoBackoff(), 1),
        )

    def leave(self, id: str, message: str) -> None:
        self._redis.set(f"evohedra:task:{id}", message, ex=KEEP_SECONDS)

    def keep(self, ids: Iterable[str], seconds: int = KEEP_SECONDS) -> None:
        """With 0 seconds they are withdrawn, and a worker that gets their ids does nothing."""
        with self._redis.pipeline(transaction=False) as pipeline:
            for id in ids:
                pipeline.expire(f"evohedra:task:{id}", seconds)
            pipeline.execute()

    def holds(self, id: str) -> bool:
        return bool(self._redis.exists(f"evohedra:task:{id}"))

    def queued(self, queue: str) -> set[str]:
        return {json.loads(entry)["headers"]["id"] for entry in self._redis.lrange(queue, 0, -1)}

    def receive(self, mailbox: str, seconds: float) -> tuple[str, Notice, str] | None:
        item = self._redis.blpop([f"evohedra:mailbox:{mailbox}"], seconds)
        return tuple(item[1].split(" ", 2)) if item else None

    def serve(self, id: str, mailbox: str, compute: Callable[[str], str]) -> str:
        """A worker's side of one task. Returns a few words for Flower."""
        if (message := self._redis.get(f"evohedra:task:{id}")) is None:
            return "no longer wanted"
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
        since, found = self._redis.time()[0] - WORKER_SILENCE_SECONDS, {}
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
