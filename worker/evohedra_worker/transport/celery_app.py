"""Celery's settings, which no variable that is set for another program can change."""

import contextlib
import os
from typing import Any

import redis
from celery import Celery, signals

from evohedra_schemas.messages import ANSWERS
from evohedra_worker.transport.broker import BrokerAddress
from evohedra_worker.transport.channel import TaskChannel, celery_queue, queue_for

_COMMAND_LINE_VARIABLES = ("APP", "BROKER_URL", "RESULT_BACKEND", "LOADER", "CONFIG_MODULE")
"""What Celery's command line reads besides the variables that begin with CELERY_."""


class _App(Celery):
    """Connects to its own broker, where Celery would prefer one from the environment.

    The environment itself must stay as it is in a user's program, which may use Celery too.
    """

    backend_cls = "disabled"

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(url or self.conf["broker_url"], **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(url or self.conf["broker_url"], **options)


def clear_celery_variables() -> None:
    """For a process of our own, before it starts Celery's command line."""
    for name in list(os.environ):
        if name.startswith("CELERY_") or name in _COMMAND_LINE_VARIABLES:
            del os.environ[name]


def make_app(broker: BrokerAddress) -> Celery:
    # The loader, the configuration and Django's fixup would otherwise follow the environment.
    app = _App(
        "evohedra",
        broker=broker.url,
        loader="app",
        config_source={"broker_url": broker.url},
        fixups=[],
        set_as_current=False,
    )
    app.conf.update(
        broker_use_ssl=broker.tls or False,
        accept_content=["json"],
        task_ignore_result=True,
        task_routes={
            f"evohedra.{step}": {"queue": celery_queue(queue_for(step))} for step in ANSWERS
        },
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


def make_worker_app(broker: BrokerAddress, queues: list[str]) -> Celery:
    app = make_app(broker)
    app.conf.imports = ["evohedra_worker.transport.celery_tasks"]
    channel = TaskChannel(broker)

    def announce(worker: str, alive: bool) -> None:
        with contextlib.suppress(redis.RedisError):  # The next heartbeat tries again.
            channel.announce(worker, queues, alive)

    signals.heartbeat_sent.connect(
        lambda sender, **_: announce(sender.eventer.hostname, True), weak=False
    )
    signals.worker_shutdown.connect(
        lambda sender, **_: announce(sender.hostname, False), weak=False
    )
    return app
