"""Evaluates the jobs of a campaign that a server runs."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.accounts import tokens
from evohedra.cli.connecting import CaFile, TokenFile
from evohedra.cli.options import (
    Command,
    Function,
    MaxFailures,
    Name,
    OnlyFidelity,
    Parallel,
    SimulatorFile,
    Timeout,
)
from evohedra.cli.progress import interruptible
from evohedra.evaluators.remote_client import DEFAULT_OUTBOX, RemoteClient
from evohedra.jobs.leases import EVALUATOR_LEASE_SECONDS
from evohedra_schemas import wording
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.simulators import Simulator


def evaluate(
    name: Name,
    url: Annotated[
        str, Option(envvar="EVOHEDRA_URL", help="The server's address.")
    ] = "http://127.0.0.1:8000",
    command: Command = None,
    function: Function = None,
    simulator_file: SimulatorFile = None,
    parallel: Parallel = None,
    timeout: Timeout = None,
    max_failures: MaxFailures = None,
    fidelity: OnlyFidelity = None,
    lease_seconds: Annotated[
        float,
        Option(
            min=1,
            max=86_400,
            help="If this program dies, the seconds after which its jobs are handed out again.",
        ),
    ] = EVALUATOR_LEASE_SECONDS,
    outbox: Annotated[
        Path, Option(help="The folder in which results wait while the server cannot be reached.")
    ] = DEFAULT_OUTBOX,
    token_file: TokenFile = None,
    ca_file: CaFile = None,
) -> None:
    """Evaluate a server's jobs with a command, function or simulator, until the campaign ends."""
    # Imported here, so that the other commands start without an HTTP client.
    from evohedra.api.remote import Remote
    from evohedra.evaluators import kinds
    from evohedra.evaluators.pool import EvaluatorPool

    simulator = Simulator.from_file(simulator_file) if simulator_file else None
    evaluator = kinds.evaluator_of(function, command, simulator)
    token = tokens.from_file(token_file) if token_file else None
    with interruptible():
        client = RemoteClient(Remote(url, token, ca_file), name, outbox, fidelity)
        if parallel is None:
            parallel = kinds.default_parallel(evaluator, client.interface().batch)
        pool = EvaluatorPool(
            client, evaluator, parallel, timeout, max_failures, _print_outcome, lease_seconds
        )
        pool.work()
    print(f"{name} has no more jobs.")


def _print_outcome(outcome: Outcome) -> None:
    if outcome.error:
        text = f"failed: {outcome.error}"
    elif outcome.unmakeable:
        text = "unmakeable"
    else:
        text = wording.pairs(outcome.values)
    print(f"{outcome.id}: {text}", flush=True)
