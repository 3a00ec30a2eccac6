"""Tasks without a broker: in the orchestrator's process, or in one of its pool.

A process of the pool imports only this package, and so starts sooner than with the orchestrator's.
"""

import importlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evohedra_schemas.errors import TaskError
from evohedra_schemas.messages import Answer, Task
from evohedra_schemas.parts import Message

REUSED_BYTES = 30_000_000
"""Just below the 32 MiB up to which glibc adapts to the size of a program's arrays."""


def reuse_freed_memory() -> None:
    """For a process that mostly computes. It then holds some tens of MB more while it is idle.

    glibc gives a freed array's memory back to the system, unless it has seen a larger one freed
    (see M_MMAP_THRESHOLD in mallopt(3)). Mapping it again takes a sixth of a generation's time.
    """
    bytes(REUSED_BYTES)


def execute_locally(task: Task[Answer]) -> Answer:
    # Commands that compute nothing never load scipy.
    from evohedra_worker.transport.tasks import execute

    with _as_on_a_worker():
        return execute(task)


def answer_locally(message: Message) -> str:
    """In a process of the pool. The answer is JSON."""
    from evohedra_worker.transport.tasks import answer

    with _as_on_a_worker():
        return answer(message.text, message.parts.__getitem__)


@contextmanager
def _as_on_a_worker() -> Iterator[None]:
    """Any error stops the campaign, with the reason."""
    try:
        yield
    except Exception as error:
        raise TaskError(f"A task failed with {type(error).__name__}: {error}") from error


def set_up_process(pid: int, low_priority: bool) -> None:
    """Also has the process end when its parent, whose id this is, is killed outright."""
    import psutil  # Here, so that commands with no pool start sooner.

    if low_priority and hasattr(os, "nice"):
        os.nice(19)
    reuse_freed_memory()

    def watch() -> None:
        # On Windows a process keeps its dead parent's id.
        while os.getppid() == pid and psutil.pid_exists(pid):
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Loaded now, while the parent is still reading the store.
    importlib.import_module("evohedra_worker.transport.tasks")
