"""Commands that start the parts of a farm. Each imports its own heavy libraries."""

import logging
import os
import socket
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from evohedra.cli.options import (
    Broker,
    Command,
    Function,
    MaxFailures,
    Name,
    Parallel,
    Store,
    Timeout,
)
from evohedra.cli.running import interruptible
from evohedra.evaluators.pool import LEASE_SECONDS, EvaluatorPool
from evohedra.evaluators.slots import ExternalEvaluator
from evohedra.http.scheduler import Scheduler
from evohedra.operations import tokens
from evohedra.runners import open_runner
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database
from evohedra_schemas import wording
from evohedra_schemas.errors import InputError
from evohedra_schemas.exchange import Outcome
from evohedra_worker import BrokerAddress, configure_logging

TOKEN_FILE = Path("evohedra.token")

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(min=0, max=65535)]
TokenFile = Annotated[Path, Option(help="Holds the token, unless EVOHEDRA_TOKEN is set.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token_file: TokenFile = TOKEN_FILE,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Drive all campaigns in the store, and serve the HTTP API."""
    from evohedra.http import app

    listener = app.listen(host, port)
    token = tokens.server_token(token_file, create=True)
    # Without a broker every task goes to the pool, where it cannot slow the answers down.
    with (
        closing(open_runner(broker or LocalRunner(heavy_seconds=0))) as runner,
        closing(Database.open(store, create=True)) as opened,
    ):
        configure_logging()
        facts = {
            "url": f"http://{host}:{listener.getsockname()[1]}",
            "store": opened.location,
            "token_from": "EVOHEDRA_TOKEN" if os.environ.get("EVOHEDRA_TOKEN") else str(token_file),
        }
        logging.getLogger("evohedra").info("serving", extra=facts)
        app.serve(Scheduler(opened, runner), token, listener)


def worker(
    concurrency: Annotated[
        int, Option("--concurrency", "-c", min=1, help="Processes.", show_default="one a core")
    ] = os.cpu_count() or 1,
    queues: Annotated[str, Option(help="train, ga or both.")] = "train,ga",
    device: Annotated[
        str, Option(envvar="EVOHEDRA_DEVICE", help="Where torch trains: cpu, cuda, cuda:1.")
    ] = "cpu",
    broker: Broker = None,
) -> None:
    """Compute tasks from the broker. A worker needs no store."""
    # Before numpy loads: threads that exist at a fork can hang the children.
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", EVOHEDRA_DEVICE=device
    )
    from evohedra_worker import QUEUES, clear_celery_variables, make_worker_app

    if not (names := {name.strip() for name in queues.split(",")}) <= QUEUES.keys():
        raise InputError(f"The queues are {' and '.join(QUEUES)}, not {queues!r}.")
    chosen = [QUEUES[name] for name in sorted(names)]
    clear_celery_variables()
    app = make_worker_app(BrokerAddress.parse(_required(broker)), chosen)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--concurrency={concurrency}",
            f"--queues={','.join(chosen)}",
            "--loglevel=INFO",
            f"--hostname={os.getpid()}@{socket.gethostname()}",
            "--without-mingle",
            "--without-gossip",
        ]
    )


def workers(broker: Broker = None) -> None:
    """List the live workers of each queue. Fails if a queue has none."""
    with closing(open_runner(_required(broker))) as runner:
        found = runner.workers()
    for queue, names in (found or {}).items():
        print(f"{queue}: {', '.join(names) or 'none'}")
    if not found:
        print(runner.outage, file=sys.stderr)
    if not (found and all(found.values())):
        raise Exit(1)


def flower(
    host: Host = "127.0.0.1",
    port: Port = 5555,
    token_file: TokenFile = TOKEN_FILE,
    broker: Broker = None,
) -> None:
    """Watch tasks in Flower, as evohedra with EVOHEDRA_FLOWER_PASSWORD or else the token."""
    from evohedra_worker import clear_celery_variables, make_app

    clear_celery_variables()
    app = make_app(BrokerAddress.parse(_required(broker)))
    password = os.environ.get("EVOHEDRA_FLOWER_PASSWORD") or tokens.server_token(
        token_file, create=True
    )
    if "," in password:
        raise InputError("Flower takes no password with a comma. Set EVOHEDRA_FLOWER_PASSWORD.")
    # Not an argument, which `ps` would show.
    os.environ["FLOWER_BASIC_AUTH"] = f"evohedra:{password}"
    app.start(["flower", f"--address={host}", f"--port={port}"])


def evaluate(
    name: Name,
    url: Annotated[
        str, Option(envvar="EVOHEDRA_URL", help="The server.")
    ] = "http://127.0.0.1:8000",
    command: Command = None,
    function: Function = None,
    parallel: Parallel = 1,
    timeout: Timeout = None,
    max_failures: MaxFailures = None,
    lease_seconds: Annotated[
        float,
        Option(
            min=1, max=86_400, help="How soon the jobs of a dead evaluator are given to another."
        ),
    ] = LEASE_SECONDS,
    outbox: Annotated[Path, Option(help="Where results wait while the server is away.")] = Path(
        ".evohedra-outbox"
    ),
    token_file: Annotated[
        Path | None, Option(help="Holds the token, unless EVOHEDRA_TOKEN is set.")
    ] = None,
) -> None:
    """Evaluate a server's jobs with a command or a Python function, until the campaign ends."""
    from evohedra.evaluators.remote_client import RemoteClient, is_loopback

    evaluator = ExternalEvaluator.of(function, command)
    # The token of a server here must not be sent to one elsewhere unasked.
    if not (is_loopback(url) or token_file or os.environ.get("EVOHEDRA_TOKEN")):
        raise InputError("No token: set EVOHEDRA_TOKEN, or give --token-file.")

    def show(outcome: Outcome) -> None:
        print(
            f"{outcome.id}: "
            f"{f'failed: {outcome.error}' if outcome.error else wording.pairs(outcome.values)}",
            flush=True,
        )

    with interruptible():
        client = RemoteClient(url, name, tokens.server_token(token_file or TOKEN_FILE), outbox)
        EvaluatorPool(
            client, evaluator, parallel, timeout, max_failures, show, lease_seconds
        ).work()
    print(f"{name} has no more jobs.")


def _required(broker: str | None) -> str:
    if not broker:
        raise InputError("This needs a broker: set EVOHEDRA_BROKER to its redis:// URL.")
    return broker
