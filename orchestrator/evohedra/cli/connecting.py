"""Gives every command that works on a store or a server the same options for reaching it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evohedra.accounts import tokens
from evohedra.cli.options import Broker
from evohedra.client import Client

Store = Annotated[
    str | None,
    Option(
        "--store",
        "--url",
        help="Where the campaigns are: a file, a `mongodb://` URL or a server's `https://` URL.",
        show_default="EVOHEDRA_STORE, or else EVOHEDRA_URL, or else evohedra.db",
    ),
]
TokenFile = Annotated[
    Path | None,
    Option(
        help="The file with your token for a server, to use in place of `EVOHEDRA_TOKEN`.",
        show_default="evohedra.token, only for a server on this machine",
    ),
]
CaFile = Annotated[
    Path | None,
    Option(
        help="The certificate of the authority that has signed an `https://` server's own.",
        show_default="EVOHEDRA_CA_FILE, or else the public authorities",
    ),
]
ComputingClient = Annotated[Client, "computes"]
"""The client of a command that also takes `--broker`."""


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Options take the place of its parameter `client`, if it has one."""
    parameters = dict(inspect.signature(command).parameters)
    if not (wanted := parameters.pop("client", None)):
        return command
    options: dict[str, Any] = {"store": Store, "token_file": TokenFile, "ca_file": CaFile}
    if wanted.annotation == ComputingClient:
        options["broker"] = Broker

    @functools.wraps(command)
    def connected(
        store: str | None,
        token_file: Path | None,
        ca_file: Path | None,
        broker: str | None = None,
        **arguments: Any,
    ) -> None:
        # The token of a server here must not be sent to one elsewhere unasked. So a named file
        # comes before the variable, which `. .farm/env` may have set.
        token = tokens.from_file(token_file) if token_file else None
        with Client(store, broker, token=token, ca_file=ca_file) as client:
            command(client=client, **arguments)

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in options.items()
    ]
    connected.__signature__ = inspect.Signature([*parameters.values(), *added])  # type: ignore[attr-defined]
    connected.__annotations__ = {one.name: one.annotation for one in [*parameters.values(), *added]}
    return connected
