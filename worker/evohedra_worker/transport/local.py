"""Tasks without a broker: in the orchestrator's process, or in one of its pool.

A process of the pool imports only this package, and so starts sooner than with the orchestrator's.
"""

import importlib
import os
import threading
import time

from evohedra_schemas.errors import TaskError


def execute_locally(message: str) -> str:
    # Commands that compute nothing never load scipy.
    from evohedra_worker.transport.tasks import execute

    try:
        return execute(message)
    except Exception as error:  # As on a worker: the campaign stops, with the reason.
        raise TaskError(f"A task failed with {type(error).__name__}: {error}") from error


def set_up_process(pid: int, low_priority: bool) -> None:
    """Also has the process end when its parent, whose id this is, is killed outright."""
    if low_priority and hasattr(os, "nice"):
        os.nice(19)

    def watch() -> None:
        while os.getppid() == pid:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Loaded now, while the parent is still reading the store.
    importlib.import_module("evohedra_worker.transport.tasks")
