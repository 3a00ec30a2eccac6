"""The command line."""

import sys

import typer

from evohedra.cli import campaigns, farm, keeping, problems, running
from evohedra_schemas.errors import EvohedraError

app = typer.Typer(
    help="Find good recipes when every trial is expensive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in {
    "Start": [problems.demo, problems.check, campaigns.create, running.run],
    "Plates": [campaigns.ask, campaigns.tell, campaigns.jobs, campaigns.retry],
    "Results": [campaigns.status, campaigns.export],
    "Steer": [campaigns.extend, campaigns.pause, campaigns.resume, campaigns.cancel],
    "Store": [keeping.list_, keeping.dump, keeping.restore, keeping.token],
    "Farm": [farm.serve, farm.worker, farm.workers, farm.flower, farm.evaluate],
}.items():
    for command in commands:
        app.command(command.__name__.strip("_"), rich_help_panel=panel)(command)


def main() -> None:
    try:
        app()
    except EvohedraError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
