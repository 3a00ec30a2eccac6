"""Starts the server."""

import logging
import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.cli.options import DEFAULT_TOKEN_FILE, Broker, Host, Port, Store, TokenFile
from evohedra.http.scheduler import Scheduler
from evohedra.operations import tokens
from evohedra.runners import open_runner
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database
from evohedra_schemas.errors import InputError
from evohedra_worker import configure_logging


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token_file: TokenFile = DEFAULT_TOKEN_FILE,
    certificate: Annotated[
        Path | None, Option(help="A TLS certificate as PEM, to serve `https://` with.")
    ] = None,
    key: Annotated[
        Path | None, Option(help="The certificate's private key, unless it is in the same file.")
    ] = None,
    store: Store = None,
    broker: Broker = None,
) -> None:
    """Run all campaigns in the store behind a web server, for browsers and robots."""
    # Imported here, so that the other commands start without FastAPI.
    from evohedra.http import app

    if key and not certificate:
        raise InputError("--key needs --certificate.")
    tls = app.Certificate(certificate, key) if certificate else None
    listener = app.listen(host, port)
    token = tokens.server_token(token_file, create=True)
    # Without a broker every task goes to the pool, where it cannot slow the answers down.
    with (
        closing(open_runner(broker or LocalRunner(heavy_seconds=0))) as runner,
        closing(Database.open(store, create=True)) as database,
    ):
        configure_logging()
        details = {
            "url": f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}",
            "store": database.location,
            "token_from": "EVOHEDRA_TOKEN" if os.environ.get("EVOHEDRA_TOKEN") else str(token_file),
        }
        logging.getLogger("evohedra").info("serving", extra=details)
        app.serve(app.make_app(Scheduler(database, runner), token), listener, tls)
