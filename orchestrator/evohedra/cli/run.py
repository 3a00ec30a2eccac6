"""Runs a campaign with an evaluator on this machine."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from evohedra.api import problems
from evohedra.campaign import Campaign
from evohedra.cli import display
from evohedra.cli.check import read_problem
from evohedra.cli.connecting import ComputingClient
from evohedra.cli.options import (
    Command,
    Function,
    InGroup,
    MaxFailures,
    OnlyFidelity,
    Parallel,
    SimulatorFile,
    Timeout,
)
from evohedra.cli.progress import RunProgress, interruptible
from evohedra.client import Client
from evohedra.jobs import views
from evohedra.operations import arguments
from evohedra.state.repository import now
from evohedra_schemas.errors import ConflictError, NotFoundError, StoreError, located
from evohedra_schemas.names import full_name
from evohedra_schemas.problem import Problem
from evohedra_schemas.simulators import Simulator


def run(
    client: ComputingClient,
    problem: Annotated[str, Argument(help="A problem file, or the name of a stored campaign.")],
    command: Command = None,
    function: Function = None,
    simulator_file: SimulatorFile = None,
    parallel: Parallel = None,
    timeout: Timeout = None,
    max_failures: MaxFailures = None,
    fidelity: OnlyFidelity = None,
    group: InGroup = None,
) -> None:
    """Optimise with a program: a command, a Python function or a simulator that uses files.

    If it is interrupted, the same command goes on from where it was.
    """
    from evohedra.evaluators import kinds  # The other commands start without the evaluators.

    simulator = Simulator.from_file(simulator_file) if simulator_file else None
    # Refuses a missing evaluator before a campaign is created.
    kinds.evaluator_of(function, command, simulator)
    with _open_or_create(client, problem, simulator, group) as campaign:
        progress = RunProgress(campaign)
        with interruptible(), progress.bar:
            status = campaign.run(
                function,
                command=command,
                simulator=simulator,
                parallel=parallel,
                timeout=timeout,
                max_failures=max_failures,
                on_outcome=progress.record,
                fidelity=fidelity,
            )
        display.status(campaign.problem, status)


def _open_or_create(
    client: Client, file_or_name: str, simulator: Simulator | None, group: str | None
) -> Campaign:
    from evohedra.evaluators.job_folders import JobFolders

    path = Path(file_or_name)
    if not (path.is_file() or path.suffix.lower() in (".toml", ".json")):
        return Campaign(client, full_name(group, file_or_name))
    problem = Problem.from_file(path)
    name = full_name(group, problem.name)
    try:
        campaign = Campaign(client, name)
    except (NotFoundError, StoreError):  # Whatever is wrong with the store is said just below.
        if simulator:  # Refuses a template that does not fit, before the problem is stored.
            JobFolders(simulator, views.interface(read_problem(path), now()))
        with contextlib.suppress(ConflictError), located(path):  # Another run may have been first.
            campaign = Campaign.create(problem, client, group=group)
            print(f"Created {name}.", file=sys.stderr)
            return campaign
        campaign = Campaign(client, name)
    with located(path):
        if campaign.operation(problems.adopt_search)(arguments.with_files(problem)):
            print(f"Using the new [search] settings in {path}.", file=sys.stderr)
    return campaign
