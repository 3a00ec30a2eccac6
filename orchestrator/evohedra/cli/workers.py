"""Commands that start and watch a farm's workers. Each imports Celery only when it runs."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from typing import Annotated

from typer import Exit, Option

from evohedra.accounts import tokens
from evohedra.cli.options import Broker, Host, Port, ServerTokenFile
from evohedra.runners import open_runner
from evohedra_schemas.errors import InputError

CORES = os.cpu_count() or 1


def worker(
    concurrency: Annotated[
        int,
        Option(
            "--concurrency",
            "-c",
            min=1,
            help="How many processes compute at once.",
            show_default="one for each core",
        ),
    ] = CORES,
    queues: Annotated[
        str,
        Option(help="The tasks to take: `train` for models and analyses, `ga` for the search."),
    ] = "train,ga",
    device: Annotated[
        str,
        Option(
            envvar="EVOHEDRA_DEVICE",
            help="Where neural networks are trained: `cpu`, or a GPU such as `cuda` or `cuda:1`.",
        ),
    ] = "cpu",
    broker: Broker = None,
) -> None:
    """Compute for a farm: train its models and search for recipes. A worker needs no store."""
    os.environ["EVOHEDRA_DEVICE"] = device
    from evohedra_worker import (
        QUEUES,
        BrokerAddress,
        celery_queue,
        clear_celery_variables,
        make_worker_app,
    )

    names = {name.strip() for name in queues.split(",")}
    if names - set(QUEUES):
        raise InputError(f"The queues are {' and '.join(QUEUES)}, not {queues!r}.")
    if device != "cpu":
        _require_device(device)
    celery_queues = [celery_queue(name) for name in sorted(names)]
    clear_celery_variables()
    app = make_worker_app(BrokerAddress.parse(_require_broker(broker)), sorted(names))
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--concurrency={concurrency}",
            f"--queues={','.join(celery_queues)}",
            "--loglevel=INFO",
            f"--hostname={os.getpid()}@{socket.gethostname()}",
            "--without-mingle",
            "--without-gossip",
        ]
    )


def workers(broker: Broker = None) -> None:
    """List the running workers of each queue. The exit code is 1 if a queue has none."""
    with closing(open_runner(_require_broker(broker))) as runner:
        workers_by_queue = runner.workers()
    if runner.outage:
        print(runner.outage, file=sys.stderr)
    if not workers_by_queue:
        raise Exit(1)
    for queue, names in workers_by_queue.items():
        print(f"{queue}: {', '.join(names) or 'none'}")
    if not all(workers_by_queue.values()):
        raise Exit(1)


def flower(
    host: Host = "127.0.0.1",
    port: Port = 5555,
    token_file: ServerTokenFile = tokens.DEFAULT_FILE,
    broker: Broker = None,
) -> None:
    """Start Flower, a web page that shows the workers and their tasks.

    Sign in as `evohedra`. The password is `EVOHEDRA_FLOWER_PASSWORD`, or else the server's token.
    """
    from evohedra_worker import BrokerAddress, clear_celery_variables, make_app

    clear_celery_variables()
    app = make_app(BrokerAddress.parse(_require_broker(broker)))
    password = os.environ.get("EVOHEDRA_FLOWER_PASSWORD")
    if not password:
        password = tokens.server_token(token_file, create=True)
    if "," in password:
        raise InputError("Flower takes no password with a comma. Set EVOHEDRA_FLOWER_PASSWORD.")
    # Not an argument, which `ps` would show.
    os.environ["FLOWER_BASIC_AUTH"] = f"evohedra:{password}"
    app.start(["flower", f"--address={host}", f"--port={port}"])


def _require_device(device: str) -> None:
    """A worker that took tasks without it would fail their campaigns."""
    # In a process of its own, since CUDA does not survive the fork of the worker's pool.
    program = "import sys, torch; torch.ones(1, device=sys.argv[1]).item()"
    trial = subprocess.run([sys.executable, "-c", program, device], capture_output=True, text=True)
    if trial.returncode:
        errors = [line for line in trial.stderr.splitlines() if "Error: " in line]
        raise InputError(f"PyTorch cannot use the device {device!r}. {' '.join(errors[-1:])}")


def _require_broker(broker: str | None) -> str:
    if not broker:
        raise InputError("This needs a broker: set EVOHEDRA_BROKER to its redis:// URL.")
    return broker
