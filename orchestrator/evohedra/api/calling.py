"""Chooses between a store and a server, and calls operations on either like functions."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from evohedra.api.base import Operation, P, R
from evohedra.api.local import Local, Location
from evohedra.runners import Broker
from evohedra_schemas.errors import InputError


class Connection(Protocol):
    @property
    def location(self) -> str: ...

    def call(
        self,
        operation: Operation[..., R],
        campaign: str | None,
        note: str | None,
        arguments: Mapping[str, Any],
    ) -> R: ...

    def close(self) -> None: ...


def connect(
    store: Location, broker: Broker = None, token: str | None = None, ca_file: Path | None = None
) -> Connection:
    """By default to EVOHEDRA_STORE, or else to EVOHEDRA_URL, or else to evohedra.db."""
    named = store or os.environ.get("EVOHEDRA_STORE")
    url = named or os.environ.get("EVOHEDRA_URL")
    if isinstance(url, str) and url and (not named or is_server(url)):
        from evohedra.api.remote import Remote  # So that a laptop starts without an HTTP client.

        return Remote(url, token, ca_file)
    if token:
        raise InputError(
            "A token is for a server, and the store is none. Name the server's URL as the store, "
            "or set EVOHEDRA_URL and unset EVOHEDRA_STORE."
        )
    return Local(store, broker)


def is_server(store: str) -> bool:
    return store.strip().lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Operations:
    """Those of one connection, and perhaps of one campaign."""

    connection: Connection
    campaign: str | None = None

    def __call__(self, operation: Operation[P, R], note: str | None = None) -> Callable[P, R]:
        """The operation as a function. `note` is the reason, for the history."""

        def call(*given: P.args, **named: P.kwargs) -> R:
            _, *names = inspect.signature(operation.function).parameters
            arguments = dict(zip(names, given, strict=False)) | named
            return self.connection.call(operation, self.campaign, note, arguments)

        return call
