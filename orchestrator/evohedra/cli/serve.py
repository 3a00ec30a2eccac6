"""Starts the server, for a farm or for one's own browser."""

import contextlib
import logging
import os
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from evohedra.accounts import tokens
from evohedra.api.calling import is_server
from evohedra.cli.options import Broker, Host, OwnStore, Port, ServerTokenFile
from evohedra.http.scheduler import Scheduler
from evohedra.runners import open_runner
from evohedra.runners.local import LocalRunner
from evohedra.state.database import Database
from evohedra_schemas.errors import InputError
from evohedra_worker import configure_logging

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8000


def open_(
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="The port to listen on.", show_default="8000, or a free one"),
    ] = None,
    browser: Annotated[
        bool, Option(help="Whether to start a browser, or only print the link.")
    ] = True,
    token_file: ServerTokenFile = tokens.DEFAULT_FILE,
    store: OwnStore = None,
    broker: Broker = None,
) -> None:
    """Open Evohedra in your browser, signed in, to run whole campaigns there."""
    from evohedra.http import app  # Here, so that the other commands start without FastAPI.

    try:
        listener = app.listen(LOOPBACK, USUAL_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        listener = app.listen(LOOPBACK, 0)
    token = tokens.server_token(token_file, create=True)
    with _scheduler(store, broker, listener) as scheduler, contextlib.suppress(KeyboardInterrupt):
        pages = app.make_app(scheduler, token)
        link = f"http://{LOOPBACK}:{listener.getsockname()[1]}/login?code={pages.state.site.sessions.new_code()}"
        print(f"Your campaigns are kept in {scheduler.database.location}.")
        print(f"{'If no browser opens, go' if browser else 'Go'} to {link}")
        print("Keep this window open while you work. Ctrl-C stops Evohedra.", flush=True)
        with contextlib.ExitStack() as until_the_end:
            if browser:
                with contextlib.suppress(OSError):  # The printed link still serves.
                    page = until_the_end.enter_context(_page_leading_to(link))
                    threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
            app.serve(pages, listener)


def serve(
    host: Host = LOOPBACK,
    port: Port = USUAL_PORT,
    token_file: ServerTokenFile = tokens.DEFAULT_FILE,
    certificate: Annotated[
        Path | None, Option(help="A TLS certificate as PEM, to serve `https://` with.")
    ] = None,
    key: Annotated[
        Path | None, Option(help="The certificate's private key, unless it is in the same file.")
    ] = None,
    public_url: Annotated[
        str | None,
        Option(
            envvar="EVOHEDRA_PUBLIC_URL",
            help="The address that people use, with any path that a proxy serves it under.",
        ),
    ] = None,
    oidc_issuer: Annotated[
        str | None,
        Option(
            envvar="EVOHEDRA_OIDC_ISSUER",
            help="The URL of an OpenID Connect provider that people sign in through.",
        ),
    ] = None,
    oidc_client_id: Annotated[
        str | None,
        Option(
            envvar="EVOHEDRA_OIDC_CLIENT_ID",
            help="What that provider calls this server. Its secret is `EVOHEDRA_OIDC_SECRET`.",
        ),
    ] = None,
    store: OwnStore = None,
    broker: Broker = None,
) -> None:
    """Run all campaigns in the store behind a web server, for browsers and robots."""
    from evohedra.http import app, site

    public_url = site.checked_url(public_url, "--public-url") if public_url else None
    provider = site.provider_of(oidc_issuer, oidc_client_id, public_url)
    if key and not certificate:
        raise InputError("--key needs --certificate.")
    tls = app.Certificate(certificate, key) if certificate else None
    listener = app.listen(host, port)
    token = tokens.server_token(token_file, create=True)
    with _scheduler(store, broker, listener, public_url) as scheduler:
        configure_logging()
        details = {
            "url": f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}",
            "store": scheduler.database.location,
            "token_from": "EVOHEDRA_TOKEN" if os.environ.get("EVOHEDRA_TOKEN") else str(token_file),
        }
        logging.getLogger("evohedra").info("serving", extra=details)
        app.serve(app.make_app(scheduler, token, provider), listener, tls)


@contextlib.contextmanager
def _page_leading_to(link: str) -> Iterator[str]:
    """The URL of a file that only this user can read, unlike the arguments of a browser.

    It is in the working folder, since a sandboxed browser cannot read the temporary one.
    """
    handle, name = tempfile.mkstemp(".html", "evohedra-open-", Path.cwd())
    try:
        with os.fdopen(handle, "w") as file:
            file.write(f'<meta http-equiv="refresh" content="0;url={link}">')
        yield Path(name).as_uri()
    finally:
        Path(name).unlink(missing_ok=True)


@contextlib.contextmanager
def _scheduler(
    store: str | None, broker: str | None, listener: socket.socket, public_url: str | None = None
) -> Iterator[Scheduler]:
    if store and is_server(store):
        raise InputError("A server's store is a file or a mongodb:// URL, and not another server.")
    # Without a broker every task goes to the pool, where it cannot slow the answers down.
    with (
        closing(open_runner(broker or LocalRunner(heavy_seconds=0))) as runner,
        closing(Database.open(store, create=True)) as database,
    ):
        host, port, *_ = listener.getsockname()
        yield Scheduler(database, runner, f"{socket.gethostname()} {host}:{port}", public_url)
