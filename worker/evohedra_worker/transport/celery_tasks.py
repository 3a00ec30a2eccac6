"""One Celery task for each step.

A pool process that is spawned rather than forked, as on macOS and Windows, finds them by
importing this module.
"""

import functools

from celery import Celery, Task, shared_task, signals

from evohedra_schemas.messages import ANSWERS
from evohedra_worker.transport import logs
from evohedra_worker.transport.broker import BrokerAddress
from evohedra_worker.transport.channel import TaskChannel
from evohedra_worker.transport.tasks import answer


def run_step(task: "Task[..., str]", mailbox: str, queue: str, ticket: int) -> str:
    return _channel(task.app).serve(str(task.request.id), mailbox, queue, ticket, answer)


@functools.cache
def _channel(app: Celery) -> TaskChannel:
    return TaskChannel(BrokerAddress(app.conf["broker_url"], app.conf["broker_use_ssl"] or {}))


for step in ANSWERS:
    shared_task(name=f"evohedra.{step}", bind=True)(run_step)


@signals.setup_logging.connect
def _log_as_json(**_: object) -> None:
    logs.configure_logging()
