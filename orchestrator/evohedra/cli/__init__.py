"""The command line."""

import io
import signal
import sys
from collections.abc import Callable

import typer

from evohedra.cli import backup, campaigns, farm, learning, plates, problems, results, running
from evohedra_schemas.errors import EvohedraError
from evohedra_worker import redact

app = typer.Typer(
    help="Find good recipes when every trial is expensive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "Start": [problems.demo, problems.check, campaigns.create, running.run],
    "Plates": [
        plates.ask,
        plates.tell,
        plates.add,
        plates.replicate,
        plates.reject,
        plates.jobs,
        plates.retry,
    ],
    "Results": [
        results.status,
        results.best,
        results.report,
        results.export,
        plates.import_,
        results.correct,
        results.confirm,
        results.exclude,
        results.revisions,
    ],
    "Models": [learning.models, learning.fit, learning.screen, learning.rules],
    "Steer": [
        campaigns.update,
        campaigns.extend,
        campaigns.pause,
        campaigns.resume,
        campaigns.cancel,
    ],
    "Store": [backup.list_, backup.dump, backup.restore, backup.token],
    "Farm": [farm.serve, farm.worker, farm.workers, farm.flower, farm.evaluate],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.strip("_"), rich_help_panel=panel)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # As an exception, the signal lets each command close its store and remove its drafts.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app()
    except EvohedraError as error:
        print(redact(str(error)), file=sys.stderr)
        sys.exit(1)
