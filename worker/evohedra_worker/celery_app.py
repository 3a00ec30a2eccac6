"""Celery's settings, and one registered task for each step."""

import contextlib
import os
from typing import Any

import redis
from celery import Celery, signals

from evohedra_schemas.messages import ANSWERS
from evohedra_worker.mailroom import Mailroom, queue_for


def make_app(url: str) -> Celery:
    os.environ.pop(
        "CELERY_BROKER_URL", None
    )  # Another program's, which Celery would prefer to ours.
    app = Celery("evohedra", broker=url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_routes={f"evohedra.{step}": {"queue": queue_for(step)} for step in ANSWERS},
        # The orchestrator alone retries. Redelivery would run a task that kills its worker for
        # ever.
        task_acks_late=False,
        task_publish_retry=False,
        # A task that waits inside a busy worker would look lost.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_send_task_events=True,
        worker_proc_alive_timeout=60,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
        },
    )
    return app


def make_worker_app(url: str, queues: list[str]) -> Celery:
    from evohedra_worker.tasks import (
        execute,
    )  # Before the fork, so that a new child starts at once.

    app, mailroom = make_app(url), Mailroom(url)
    for step in ANSWERS:

        @app.task(name=f"evohedra.{step}", bind=True, lazy=False)
        def run(task: Any, mailbox: str) -> str:
            return mailroom.serve(task.request.id, mailbox, execute)

    def announce(worker: str, alive: bool) -> None:
        with contextlib.suppress(redis.RedisError):  # The next heartbeat tries again.
            mailroom.announce(worker, queues, alive)

    signals.heartbeat_sent.connect(
        lambda sender, **_: announce(sender.eventer.hostname, True), weak=False
    )
    signals.worker_shutdown.connect(
        lambda sender, **_: announce(sender.hostname, False), weak=False
    )
    return app
