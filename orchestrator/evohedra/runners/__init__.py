"""Where tasks are computed."""

from evohedra.runners.base import Runner
from evohedra.runners.local import LocalRunner


def open_runner(broker: str | Runner | None = None) -> Runner:
    return broker if isinstance(broker, Runner) else LocalRunner()
