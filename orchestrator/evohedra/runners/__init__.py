"""Where tasks are computed."""

import os

from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner

Broker = str | Runner | None


def open_runner(broker: Broker = None) -> Runner:
    """A redis:// URL, by default what EVOHEDRA_BROKER names. Without one, tasks run here."""
    if isinstance(broker, Runner):
        return broker
    if url := broker or os.environ.get("EVOHEDRA_BROKER"):
        from evohedra.runners.celery import CeleryRunner

        return CeleryRunner(url)
    return LocalRunner()
