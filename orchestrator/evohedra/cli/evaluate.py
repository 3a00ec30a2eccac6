"""Evaluates the jobs of a campaign that a server runs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evohedra.cli.options import (
    DEFAULT_TOKEN_FILE,
    CaFile,
    ClientTokenFile,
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
from evohedra.jobs.leases import EVALUATOR_LEASE_SECONDS
from evohedra.operations import tokens
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Outcome
from evohedra_schemas.simulators import Simulator

if TYPE_CHECKING:
    from evohedra.evaluators.connection import Connection

DEFAULT_OUTBOX = Path(".evohedra-outbox")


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
    token_file: ClientTokenFile = None,
    ca_file: CaFile = None,
) -> None:
    """Evaluate a server's jobs with a command, function or simulator, until the campaign ends."""
    # Imported here, so that the other commands start without an HTTP client.
    from evohedra.evaluators import kinds
    from evohedra.evaluators.pool import EvaluatorPool
    from evohedra.evaluators.remote_client import RemoteClient

    simulator = Simulator.from_file(simulator_file) if simulator_file else None
    evaluator = kinds.evaluator_of(function, command, simulator)
    with interruptible():
        client = RemoteClient(connect(url, name, token_file, ca_file), outbox, fidelity)
        if parallel is None:
            parallel = kinds.default_parallel(evaluator, client.interface().batch)
        pool = EvaluatorPool(
            client, evaluator, parallel, timeout, max_failures, _print_outcome, lease_seconds
        )
        pool.work()
    print(f"{name} has no more jobs.")


def connect(url: str, name: str, token_file: Path | None, ca_file: Path | None) -> "Connection":
    from evohedra.evaluators.connection import Connection, is_loopback

    # The token of a server here must not be sent to one elsewhere unasked. So a named file comes
    # before the variable, which `. .farm/env` may have set, and the default file stays here.
    if token_file:
        token = tokens.from_file(token_file)
    elif is_loopback(url) or os.environ.get("EVOHEDRA_TOKEN", "").strip():
        token = tokens.server_token(DEFAULT_TOKEN_FILE)
    else:
        raise InputError("No token: set EVOHEDRA_TOKEN, or give --token-file.")
    return Connection(url, name, token, ca_file)


def _print_outcome(outcome: Outcome) -> None:
    if outcome.error:
        text = f"failed: {outcome.error}"
    elif outcome.unmakeable:
        text = "unmakeable"
    else:
        text = wording.pairs(outcome.values)
    print(f"{outcome.id}: {text}", flush=True)
